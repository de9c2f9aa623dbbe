# The one-sigma depth and the window, from the stellar table or from a noise store.

cdef inline double window_of(
    double transits, double seen, double log_missed, double three_weight
) noexcept nogil:
    cdef double missed = 1 - seen
    cdef double one = transits * seen
    cdef double two = one * (transits - 1) * seen * 0.5
    cdef double three = two * (transits - 2) * seen * ((1 - three_weight) / 3)
    cdef double lost = three + missed * (two + missed * (one + missed))
    # Given a constant floor, gcc would pass the slow, unclamped argument to the vector exp.
    lost *= exp(larger((transits - 3) * log_missed, log_missed - 450))
    return clamp(1 - lost, 0, 1) if transits >= 3 else 0


def table_noise(
    const double[:, ::1] cdpp,
    const double[::1] durations,
    const double[::1] span,
    const double[::1] duty,
    const double[:, ::1] period,
    const double[:, ::1] duration,
    double three_weight,
):
    cdef Py_ssize_t stars = duration.shape[0], periods = duration.shape[1], s, p, d, row
    cdef double start, width, slope, transits, whole, seen, log_missed, length
    result = np.empty((2, stars, periods))
    cdef double[:, :, ::1] out = result
    with nogil:
        for s in range(stars):
            # A sum of ramps needs no search, so it vectorises.
            for p in range(periods):
                out[0, s, p] = cdpp[s, 0]
            for d in range(durations.shape[0] - 1):
                start, width = durations[d], durations[d + 1] - durations[d]
                slope = (cdpp[s, d + 1] - cdpp[s, d]) / width
                for p in range(periods):
                    out[0, s, p] += slope * clamp(duration[s, p] - start, 0, width)
            row = s if period.shape[0] > 1 else 0
            seen, length = duty[s], span[s]
            log_missed = log(clamp(1 - seen, 1e-100, 1))
            for p in range(periods):
                transits = length / period[row, p]
                whole = floor(transits)
                out[0, s, p] /= sqrt(clamp(transits * seen, 3, INFINITY))
                out[1, s, p] = (
                    (whole + 1 - transits) * window_of(whole, seen, log_missed, three_weight)
                    + (transits - whole) * window_of(whole + 1, seen, log_missed, three_weight)
                )
    return result[0], result[1]


def stored_noise(
    const uint16_t[:, :, :] fine,
    const int16_t[:, :, :, :] coarse,
    const Py_ssize_t[::1] rows,
    const double[:, ::1] fine_place,
    const double[:, ::1] coarse_place,
    const double[:, ::1] duration_place,
    const double[::1] steps,
    int blind,
):
    cdef Py_ssize_t stars = duration_place.shape[0], periods = duration_place.shape[1]
    cdef Py_ssize_t s, p, q, d, i, j, row, at
    cdef double along, across, shared
    result = np.empty((2, stars, periods))
    cdef double[:, :, ::1] out = result
    # The two neighbouring durations' log one-sigma depths, and the longer one's weight.
    cdef double[:, ::1] work = np.empty((3, periods))
    cdef double value[2][2]
    with nogil:
        for s in range(stars):
            row, at = rows[s], s if fine_place.shape[0] > 1 else 0
            for p in range(periods):
                i = min(<Py_ssize_t>fine_place[at, p], fine.shape[1] - 2)
                j = min(<Py_ssize_t>coarse_place[at, p], coarse.shape[1] - 2)
                d = min(<Py_ssize_t>duration_place[s, p], coarse.shape[2] - 2)
                along, across = fine_place[at, p] - i, coarse_place[at, p] - j
                work[2, p] = duration_place[s, p] - d
                for q in range(2):
                    shared = steps[q] * mix(fine[row, i, q], fine[row, i + 1, q], along)
                    value[q][0] = shared + steps[2 + q] * mix(
                        coarse[row, j, d, q], coarse[row, j + 1, d, q], across
                    )
                    value[q][1] = shared + steps[2 + q] * mix(
                        coarse[row, j, d + 1, q], coarse[row, j + 1, d + 1, q], across
                    )
                work[0, p], work[1, p] = value[0][0], value[0][1]
                out[1, s, p] = clamp(mix(value[1][0], value[1][1], work[2, p]), 0, 1)
                j += across > 0.5
                if (coarse[row, j, d, 1] == blind and work[2, p] < 1) or (
                    coarse[row, j, d + 1, 1] == blind and work[2, p] > 0
                ):
                    out[1, s, p] = 0
            for p in range(periods):
                out[0, s, p] = mix(exp(work[0, p]), exp(work[1, p]), work[2, p])
    return result[0], result[1]
