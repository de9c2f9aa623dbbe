# The sums by which damage to a noise store is seen, and the noise that its records hold.

cdef extern from *:
    """
    #ifdef __GNUC__
    #define prefetch(address) __builtin_prefetch(address, 0, 2)
    #else
    #define prefetch(address)
    #endif
    """
    void prefetch(const void* address) noexcept nogil


cdef inline void sum_blocks(
    const uint32_t[:, ::1] words,
    const Py_ssize_t[::1] rows,
    Py_ssize_t s,
    const Py_ssize_t[::1] blocks,
    const uint32_t[::1] weights,
    uint32_t[:, ::1] out,
) noexcept nogil:
    """Fill one star's row of `out`. The next star's record lies far off, so it is sent for now."""
    cdef Py_ssize_t following = rows[min(s + 1, rows.shape[0] - 1)], b, i, start, length
    cdef Py_ssize_t words_in_line = CACHE_LINE // sizeof(uint32_t)
    cdef const uint32_t* block
    cdef uint32_t total
    for b in range(blocks.shape[0]):
        start = blocks[b] * weights.shape[0]
        length = min(weights.shape[0], words.shape[1] - start)
        for i in range(length // words_in_line):
            prefetch(&words[following, start + i * words_in_line])
        block, total = &words[rows[s], start], 0
        for i in range(length):
            total += (block[i] ^ (block[i] >> 16)) * weights[i]
        out[s, b] = total


def block_sums(
    const uint32_t[:, ::1] words,
    const Py_ssize_t[::1] rows,
    const Py_ssize_t[::1] blocks,
    const uint32_t[::1] weights,
):
    cdef Py_ssize_t s
    result = np.empty((rows.shape[0], blocks.shape[0]), dtype=np.uint32)
    cdef uint32_t[:, ::1] out = result
    with nogil:
        for s in range(rows.shape[0]):
            sum_blocks(words, rows, s, blocks, weights, out)
    return result


cdef enum:
    # The records of this many stars stay in the cache from their check to their last period.
    RECORD_BLOCK = 32

cdef struct Neighbours:
    # The stored numbers around each star's period and duration, in the records' own order:
    # [earlier, later period][depth, window], and [shorter, longer duration][depth, window].
    uint16_t fine[RECORD_BLOCK][4]
    int16_t earlier[RECORD_BLOCK][4]
    int16_t later[RECORD_BLOCK][4]


cdef inline void place_durations(
    const real* hours, const double[::1] durations, real* place
) noexcept nogil:
    """Each of RECORD_BLOCK durations as a fractional index. A sum of ramps needs no search."""
    cdef real start, per_hour, zero = 0, one = 1
    cdef Py_ssize_t s, d
    for s in range(RECORD_BLOCK):
        place[s] = 0
    for d in range(durations.shape[0] - 1):
        start, per_hour = durations[d], 1 / (durations[d + 1] - durations[d])
        for s in range(RECORD_BLOCK):
            place[s] += at_most(at_least((hours[s] - start) * per_hour, zero), one)


cdef inline bint is_blind(
    const Neighbours* near, Py_ssize_t s, int entry, bint is_later_nearer, int blind
) noexcept nogil:
    cdef int earlier = near.earlier[s][entry], later = near.later[s][entry]
    return earlier + is_later_nearer * (later - earlier) == blind


def stored_noise(
    const uint16_t[:, :, ::view.contiguous] fine,
    const int16_t[:, :, :, ::view.contiguous] coarse,
    const Py_ssize_t[::1] rows,
    const double[:, :] fine_place,
    const double[:, :] coarse_place,
    const double[::1] durations,
    const real[::1] star_hours,
    const real[::1, :] period_hours,
    const double[::1] steps,
    int blind,
    const uint32_t[:, ::1] words,
    const Py_ssize_t[::1] blocks,
    const uint32_t[::1] weights,
):
    cdef Py_ssize_t stars = star_hours.shape[0], periods = period_hours.shape[1]
    cdef Py_ssize_t block, first, count, s, p, k, row, at, i = 0, j = 0
    cdef int last_cell = durations.shape[0] - 2
    cdef real fine_depth = steps[0], fine_window = steps[1]
    cdef real coarse_depth = steps[2], coarse_window = steps[3]
    cdef real shared, zero = 0, one = 1, half = 0.5
    cdef int is_short_blind, is_long_blind
    cdef Neighbours near
    cdef real hours[RECORD_BLOCK]
    cdef int cell[RECORD_BLOCK]
    # The upper neighbour's share, among the fine periods, the coarse ones and the durations.
    cdef real along[RECORD_BLOCK]
    cdef real across[RECORD_BLOCK]
    cdef real longer[RECORD_BLOCK]
    cdef real offset[4][RECORD_BLOCK]
    cdef real level[RECORD_BLOCK]
    cdef real window[RECORD_BLOCK]
    result = np.empty((stars, periods, 2), np.asarray(star_hours).dtype, order="F")
    cdef real[::1, :, :] out = result
    checks = np.empty((stars, blocks.shape[0]), dtype=np.uint32)
    cdef uint32_t[:, ::1] sums = checks
    # Whole blocks are computed, so the lanes past the last star must hold harmless numbers.
    memset(&near, 0, sizeof(near))
    for s in range(RECORD_BLOCK):
        hours[s] = along[s] = across[s] = 0
    with nogil:
        for block in range((stars + RECORD_BLOCK - 1) // RECORD_BLOCK):
            first = block * RECORD_BLOCK
            count = min(<Py_ssize_t>RECORD_BLOCK, stars - first)
            for s in range(first, first + count):
                sum_blocks(words, rows, s, blocks, weights, sums)
            for p in range(periods):
                fill_product(star_hours, period_hours, first, count, p, &hours[0])
                place_durations(&hours[0], durations, &longer[0])
                for s in range(RECORD_BLOCK):
                    cell[s] = min(<int>longer[s], last_cell)
                    longer[s] -= <real>cell[s]
                for s in range(count):
                    if s == 0 or fine_place.shape[0] > 1:
                        at = first + s if fine_place.shape[0] > 1 else 0
                        i = min(<Py_ssize_t>fine_place[at, p], fine.shape[1] - 2)
                        j = min(<Py_ssize_t>coarse_place[at, p], coarse.shape[1] - 2)
                        along[s], across[s] = fine_place[at, p] - i, coarse_place[at, p] - j
                    else:
                        along[s], across[s] = along[0], across[0]
                    row = rows[first + s]
                    memcpy(near.fine[s], &fine[row, i, 0], sizeof(near.fine[s]))
                    memcpy(near.earlier[s], &coarse[row, j, cell[s], 0], sizeof(near.earlier[s]))
                    memcpy(near.later[s], &coarse[row, j + 1, cell[s], 0], sizeof(near.later[s]))
                for s in range(RECORD_BLOCK):
                    for k in range(4):
                        offset[k][s] = mix(<real>near.earlier[s][k], near.later[s][k], across[s])
                for s in range(RECORD_BLOCK):
                    shared = fine_depth * mix(<real>near.fine[s][0], near.fine[s][2], along[s])
                    level[s] = mix(
                        exponential(shared + coarse_depth * offset[0][s]),
                        exponential(shared + coarse_depth * offset[2][s]),
                        longer[s],
                    )
                for s in range(RECORD_BLOCK):
                    shared = fine_window * mix(<real>near.fine[s][1], near.fine[s][3], along[s])
                    shared += coarse_window * mix(offset[1][s], offset[3][s], longer[s])
                    window[s] = at_most(at_least(shared, zero), one)
                for s in range(RECORD_BLOCK):
                    is_short_blind = is_blind(&near, s, 1, across[s] > half, blind)
                    is_long_blind = is_blind(&near, s, 3, across[s] > half, blind)
                    is_short_blind &= longer[s] < one
                    is_long_blind &= longer[s] > zero
                    window[s] *= 1 - (is_short_blind | is_long_blind)
                for s in range(count):
                    out[first + s, p, 0], out[first + s, p, 1] = level[s], window[s]
    return result[..., 0], result[..., 1], checks
