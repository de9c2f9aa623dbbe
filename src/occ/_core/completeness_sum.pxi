# The sum star by star, for the few stars that a histogram would not follow closely enough.

cdef inline double place_of_mes(double mes) noexcept nogil:
    cdef double even = larger(mes * (1 / FIRST_KNOT), 1 + KNOTS_PER_MES * (mes - FIRST_KNOT))
    cdef double tail = EVEN_KNOTS + TAIL_STEPS * (1 - LAST_EVEN_KNOT / larger(mes, LAST_EVEN_KNOT))
    return clamp(smaller(even, tail), 0, KNOTS - 1)


def sum_stars(
    const double[:, ::1] depth,
    const double[:, :] one_sigma,
    const double[:, :] window,
    const double[:, :] probability,
    const double[:, ::1] widening,
    const double[:, :, :, ::1] curves,
    const double[:, :] place,
):
    cdef Py_ssize_t stars = depth.shape[0], radii = depth.shape[1], periods = window.shape[1]
    cdef Py_ssize_t layers = curves.shape[1], block, start, width, s, p, r, k, low, layer
    cdef double here, per_ppm, seen, chance, found
    cdef const double* earlier
    cdef double* detection
    cdef double* total
    cdef double curve[KNOTS + 1]
    cdef double among_knots[RADIUS_BLOCK]
    cdef double ends[2 * RADIUS_BLOCK]
    cdef int knot[RADIUS_BLOCK]
    result = np.zeros((layers, 2, periods, radii))
    cdef double[:, :, :, ::1] out = result
    curve[KNOTS] = 0
    with nogil:
        for block in range((radii + RADIUS_BLOCK - 1) // RADIUS_BLOCK):
            start = block * RADIUS_BLOCK
            width = min(<Py_ssize_t>RADIUS_BLOCK, radii - start)
            for p in range(periods):
                for s in range(stars):
                    here = place[s if place.shape[0] > 1 else 0, p]
                    low = min(<Py_ssize_t>here, curves.shape[2] - 2)
                    per_ppm, seen, chance = 1 / one_sigma[s, p], window[s, p], probability[s, p]
                    for r in range(width):
                        among_knots[r] = place_of_mes(depth[s, start + r] * per_ppm)
                    for r in range(width):
                        knot[r] = <int>among_knots[r]
                    for layer in range(layers):
                        earlier = &curves[s, layer, low, 0]
                        for k in range(KNOTS):
                            curve[k] = seen * mix(earlier[k], earlier[KNOTS + k], here - low)
                        # One copy fetches both ends of a segment, which beats a vector gather.
                        for r in range(width):
                            memcpy(&ends[2 * r], &curve[knot[r]], 2 * sizeof(double))
                        detection, total = &out[layer, 0, p, start], &out[layer, 1, p, start]
                        for r in range(width):
                            found = mix(ends[2 * r], ends[2 * r + 1], among_knots[r] - knot[r])
                            detection[r] += found
                            total[r] += found * smaller(chance * widening[s, start + r], 1)
    return result
