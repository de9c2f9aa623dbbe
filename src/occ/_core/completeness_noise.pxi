# The one-sigma depth and the window, from the stellar table.

cdef inline real lost_share(real transits, real seen, real three_lost) noexcept nogil:
    """The chance of seeing too few transits, over that of missing all but three given ones."""
    cdef real one = 1, two = 2, half = 0.5, missed = one - seen
    cdef real single = transits * seen
    cdef real pair = single * (transits - one) * seen * half
    cdef real triple = pair * (transits - two) * seen * three_lost
    return triple + missed * (pair + missed * (single + missed))


cdef inline void fill_windows(
    Py_ssize_t count,
    const real* transits,
    const real* seen,
    const real* log_missed,
    real three_lost,
    real* window,
) noexcept nogil:
    """The window of up to STAR_BLOCK stars. Each loop is simple enough to be vectorised."""
    cdef real zero = 0, one = 1, two = 2, three = 3, negligible = 50, plenty = 1e6
    cdef real fewer, more, has_three, one_more_missed
    cdef real whole[STAR_BLOCK]
    cdef real rest_missed[STAR_BLOCK]
    cdef Py_ssize_t s
    for s in range(count):
        window[s] = at_most(transits[s], plenty)
    for s in range(count):
        whole[s] = <int>window[s]
        rest_missed[s] = at_least(whole[s] - three, zero)
    for s in range(count):
        rest_missed[s] = at_least(rest_missed[s] * log_missed[s], log_missed[s] - negligible)
    for s in range(count):
        rest_missed[s] = exponential(rest_missed[s])
    for s in range(count):
        has_three = <int>(whole[s] >= three)
        one_more_missed = rest_missed[s] * (one - has_three * seen[s])
        fewer = one - rest_missed[s] * lost_share(whole[s], seen[s], three_lost)
        more = one - one_more_missed * lost_share(whole[s] + one, seen[s], three_lost)
        more *= <int>(whole[s] >= two)
        window[s] = at_least(mix(has_three * fewer, more, window[s] - whole[s]), zero)


cdef inline void add_cdpp_gain(
    Py_ssize_t count,
    const real* hours,
    const double[::1] durations,
    const real[:, ::1] bends,
    real* cdpp,
) noexcept nogil:
    """Add what the CDPP gains past the first duration. A sum of hinges needs no search."""
    cdef real held[STAR_BLOCK]
    cdef real start, zero = 0, last = durations[durations.shape[0] - 1]
    cdef int longest = 0
    cdef Py_ssize_t s, d
    for s in range(count):
        held[s] = at_most(hours[s], last)
    for s in range(count):
        longest = max(longest, <int>held[s] + 1)
    for d in range(durations.shape[0] - 1):
        start = durations[d]
        if start < longest:
            for s in range(count):
                cdpp[s] += bends[d, s] * at_least(held[s] - start, zero)


def table_noise(
    const real[::1, :] cdpp,
    const double[::1] durations,
    const real[::1] span,
    const real[::1] duty,
    const real[::1, :] period,
    const real[::1] star_hours,
    const real[::1, :] period_hours,
    double three_weight,
):
    cdef Py_ssize_t stars = star_hours.shape[0], periods = period_hours.shape[1]
    cdef Py_ssize_t block, first, count, s, p, d
    cdef real per_hour, rise, three = 3, three_lost = (1 - three_weight) / 3
    cdef real hours[STAR_BLOCK]
    cdef real noise[STAR_BLOCK]
    cdef real slope[STAR_BLOCK]
    cdef real transits[STAR_BLOCK]
    cdef real log_missed[STAR_BLOCK]
    cdef const real* seen
    precision = np.asarray(span).dtype
    result = np.empty((stars, periods, 2), precision, order="F")
    cdef real[::1, :, :] out = result
    # How much the slope of each star's CDPP changes at each duration.
    cdef real[:, ::1] bends = aligned_empty((durations.shape[0], STAR_BLOCK), precision)
    with nogil:
        for block in range((stars + STAR_BLOCK - 1) // STAR_BLOCK):
            first = block * STAR_BLOCK
            count, seen = min(<Py_ssize_t>STAR_BLOCK, stars - first), &duty[first]
            for s in range(count):
                log_missed[s], slope[s] = log(larger(1 - seen[s], 1e-15)), 0
            for d in range(durations.shape[0] - 1):
                per_hour = 1 / (durations[d + 1] - durations[d])
                for s in range(count):
                    rise = cdpp[first + s, d + 1] - cdpp[first + s, d]
                    bends[d, s] = rise * per_hour - slope[s]
                    slope[s] += bends[d, s]
            for p in range(periods):
                if period.shape[0] > 1:
                    for s in range(count):
                        transits[s] = span[first + s] / period[first + s, p]
                else:
                    for s in range(count):
                        transits[s] = span[first + s] / period[0, p]
                fill_windows(count, transits, seen, log_missed, three_lost, &out[first, p, 1])
                memcpy(noise, &cdpp[first, 0], count * sizeof(real))
                fill_product(star_hours, period_hours, first, count, p, &hours[0])
                add_cdpp_gain(count, &hours[0], durations, bends, noise)
                for s in range(count):
                    transits[s] = at_least(transits[s] * seen[s], three)
                for s in range(count):
                    out[first + s, p, 0] = noise[s] / square_root(transits[s])
    return result[..., 0], result[..., 1]
