# Each star's efficiency curves, with vetting and smearing.

cdef struct Smearing:
    double matrix[KNOTS][KNOTS]
    double source[SMEAR_CURVES][KNOTS]
    double sums[SMEAR_CURVES][KNOTS]


cdef inline void add_rows(Smearing* w, Py_ssize_t curve, Py_ssize_t knot) noexcept nogil:
    # The factors of a few curves and a few rows of the matrix stay in registers.
    cdef double factors[CURVES][ROWS]
    cdef double sums[CURVES]
    cdef Py_ssize_t c, k, m
    for c in range(CURVES):
        for k in range(ROWS):
            factors[c][k] = w.source[curve + c][knot + k]
    # Smearing only lowers the MES, so the matrix is triangular.
    for m in range(knot // LANES * LANES, KNOTS):
        for c in range(CURVES):
            sums[c] = w.sums[curve + c][m]
            for k in range(ROWS):
                sums[c] += factors[c][k] * w.matrix[knot + k][m]
        for c in range(CURVES):
            w.sums[curve + c][m] = sums[c]


cdef inline void smear(Smearing* w, Py_ssize_t curves) noexcept nogil:
    cdef Py_ssize_t groups = (curves + CURVES - 1) // CURVES, block, group
    memset(w.sums, 0, groups * CURVES * sizeof(w.sums[0]))
    for block in range(KNOTS // ROWS):
        for group in range(groups):
            add_rows(w, group * CURVES, block * ROWS)


def smeared_curves(
    const double[:, :, ::1] efficiency,
    const Py_ssize_t[::1] bins,
    const double[:, ::1] vetting,
    const double[:, :, ::1] matrices,
    const double[::1] place,
):
    cdef Py_ssize_t stars = efficiency.shape[0], curves = bins.shape[0]
    cdef Py_ssize_t i, s, group, first, count, c, k, m, low
    cdef double weight
    cdef const double* term
    cdef bint smearing = matrices.shape[0] > 0
    # In this order, the next matrix is the same one or is already in the cache.
    cdef const Py_ssize_t[::1] order = np.argsort(place)
    result = aligned_empty((stars, curves, KNOTS))
    cdef double[:, :, ::1] out = result
    cdef unsigned char[::1] memory = np.zeros(sizeof(Smearing) + CACHE_LINE, dtype=np.uint8)
    cdef Smearing* w = <Smearing*>aligned(&memory[0])
    with nogil:
        for i in range(stars):
            s = order[i]
            if smearing and (i == 0 or place[s] != place[order[i - 1]]):
                low = min(<Py_ssize_t>place[s], matrices.shape[0] - 2)
                for k in range(KNOTS):
                    term, weight = &matrices[low, k, 0], place[s] - low
                    for m in range(k // LANES * LANES, KNOTS):
                        w.matrix[k][m] = mix(term[m], term[KNOTS * KNOTS + m], weight)
            for group in range((curves + SMEAR_CURVES - 1) // SMEAR_CURVES):
                first = group * SMEAR_CURVES
                count = min(<Py_ssize_t>SMEAR_CURVES, curves - first)
                for c in range(first, first + count):
                    for k in range(KNOTS):
                        w.source[c - first][k] = efficiency[s, bins[c], k] * vetting[c, k]
                if smearing:
                    smear(w, count)
                term = &w.sums[0][0] if smearing else &w.source[0][0]
                memcpy(&out[s, first, 0], term, count * sizeof(w.sums[0]))
    return result
