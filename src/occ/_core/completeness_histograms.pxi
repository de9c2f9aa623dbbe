# The sum over many stars. At each period, the stars of a group go into one histogram of ln MES.
# A larger planet only slides that histogram along the group's curve.

cdef enum:
    # The bins that slide along a curve together, and the floats in the widest vector.
    BINS_AT_ONCE = 8
    FLOATS = 16

cdef struct Bin:
    # A star between two points of a curve is shared between them: the detection weight of the
    # lower point and of the upper, then the same for the total.
    float weights[4]

cdef struct Histograms:
    # `width` bins for each group, all empty outside `lowest` to `highest`.
    Bin* bins
    int width, lowest, highest
    # One group's weights at each point, and the stretch of its curve that they meet.
    float* detection
    float* total
    float* curve
    # The sums over all groups: (layer, detection or total, `shifts`), padded to whole vectors.
    float* sums
    Py_ssize_t shifts


cdef inline void add_stars(
    Histograms* h,
    Py_ssize_t count,
    const float* signal,
    const float* one_sigma,
    const float* weight,
    const float* probability,
    const int* group,
    float per_step,
) noexcept nogil:
    """Put up to STAR_BLOCK stars in their groups' histograms."""
    cdef float level[STAR_BLOCK]
    cdef int index[STAR_BLOCK]
    cdef float parts[STAR_BLOCK][4]
    cdef float upper, lower, zero = 0, top = h.width - 1
    cdef int point, lowest = h.lowest, highest = h.highest, width = h.width
    cdef Py_ssize_t s, k
    cdef Bin* bins = h.bins
    for s in range(count):
        level[s] = logf(signal[s] / one_sigma[s])
    for s in range(count):
        level[s] = at_most(at_least(level[s] * per_step, zero), top)
    for s in range(count):
        point = <int>level[s]
        lowest, highest = min(lowest, point), max(highest, point)
        index[s] = group[s] * width + point
        upper = weight[s] * (level[s] - <float>point)
        lower = weight[s] - upper
        parts[s][0], parts[s][1] = lower, upper
        parts[s][2], parts[s][3] = lower * probability[s], upper * probability[s]
    for s in range(count):
        for k in range(4):
            bins[index[s]].weights[k] += parts[s][k]
    h.lowest, h.highest = lowest, highest


cdef inline bint is_empty(const Bin* one) noexcept nogil:
    # No weight is negative.
    return one.weights[0] + one.weights[1] <= 0


cdef inline Py_ssize_t empty_out(Histograms* h, Py_ssize_t group, int* start) noexcept nogil:
    """Move a group's weights from its bins to its points. Gives their number, and the first."""
    cdef Bin* bins = h.bins + group * h.width
    cdef int first = h.lowest, last = h.highest
    cdef Py_ssize_t i, count
    while first <= last and is_empty(&bins[first]):
        first += 1
    if first > last:
        return 0
    while is_empty(&bins[last]):
        last -= 1
    bins, count, start[0] = bins + first, last + 1 - first, first
    h.detection[0], h.total[0] = bins[0].weights[0], bins[0].weights[2]
    for i in range(1, count):
        h.detection[i] = bins[i].weights[0] + bins[i - 1].weights[1]
        h.total[i] = bins[i].weights[2] + bins[i - 1].weights[3]
    for i in range(BINS_AT_ONCE):
        h.detection[count + i] = h.total[count + i] = 0
    h.detection[count], h.total[count] = bins[count - 1].weights[1], bins[count - 1].weights[3]
    memset(bins, 0, count * sizeof(Bin))
    return count + 1


cdef inline void slide(Histograms* h, Py_ssize_t points, Py_ssize_t layer) noexcept nogil:
    """Add the weights times the curve to the sums, at each shift of one against the other."""
    cdef float* detection = h.sums + 2 * layer * h.shifts
    cdef float* total = detection + h.shifts
    cdef float weights[2][BINS_AT_ONCE]
    cdef float found, transiting
    cdef const float* curve
    cdef Py_ssize_t block, first, shift, i
    for block in range((points + BINS_AT_ONCE - 1) // BINS_AT_ONCE):
        first = block * BINS_AT_ONCE
        curve = h.curve + first
        for i in range(BINS_AT_ONCE):
            weights[0][i], weights[1][i] = h.detection[first + i], h.total[first + i]
        for shift in range(h.shifts):
            found, transiting = detection[shift], total[shift]
            for i in range(BINS_AT_ONCE):
                found += weights[0][i] * curve[shift + i]
                transiting += weights[1][i] * curve[shift + i]
            detection[shift], total[shift] = found, transiting


cdef inline void add_groups(
    Histograms* h, const float[:, :, :, ::1] curves, double place, Py_ssize_t shifts
) noexcept nogil:
    """Slide every histogram along its group's curve at this place, and leave them all empty."""
    cdef Py_ssize_t low = min(<Py_ssize_t>place, curves.shape[2] - 2), group, layer, points, i
    cdef float share = place - low
    cdef const float* earlier
    cdef const float* later
    cdef int start = 0
    for group in range(curves.shape[0]):
        points = empty_out(h, group, &start)
        if points == 0:
            continue
        for layer in range(curves.shape[1]):
            earlier = &curves[group, layer, low, start]
            later = &curves[group, layer, low + 1, start]
            for i in range(points + shifts - 1):
                h.curve[i] = mix(earlier[i], later[i], share)
            slide(h, points, layer)
    h.lowest, h.highest = h.width, 0


def sum_histograms(
    const float[::1] signal,
    const float[::1, :] one_sigma,
    const float[::1, :] window,
    const float[::1] star_chance,
    const float[::1, :] period_chance,
    const int[::1] group,
    const float[:, :, :, ::1] curves,
    const double[::1, :] place,
    double step,
    Py_ssize_t shifts,
):
    cdef Py_ssize_t stars = window.shape[0], periods = window.shape[1], layers = curves.shape[1]
    cdef Py_ssize_t p, s, c, block, first, count, layer, kind, shift, earliest, latest
    cdef bint is_shared = place.shape[0] == 1
    cdef float probability[STAR_BLOCK]
    cdef float own_weight[STAR_BLOCK]
    cdef const float* weight
    cdef Histograms h
    h.width, h.shifts = curves.shape[3] - shifts, (shifts + FLOATS - 1) // FLOATS * FLOATS
    h.lowest, h.highest = h.width, 0
    result = np.zeros((layers, 2, periods, shifts))
    cdef double[:, :, :, ::1] out = result
    cdef float[::1] bins = aligned_empty([4 * curves.shape[0] * h.width], np.float32)
    cdef float[::1] sums = aligned_empty([2 * layers * h.shifts], np.float32)
    cdef float[:, ::1] rows = np.zeros((3, h.width + h.shifts + 2 * BINS_AT_ONCE), np.float32)
    bins[:] = 0
    h.bins, h.sums = <Bin*>&bins[0], &sums[0]
    h.detection, h.total, h.curve = &rows[0, 0], &rows[1, 0], &rows[2, 0]
    with nogil:
        for p in range(periods):
            memset(h.sums, 0, 2 * layers * h.shifts * sizeof(float))
            # Stars with periods of their own are shared between the curves on either side, and
            # each of those curves gets its own histograms.
            earliest, latest = 0, 0
            if not is_shared:
                earliest = curves.shape[2]
                for s in range(stars):
                    earliest = min(earliest, <Py_ssize_t>place[s, p])
                    latest = max(latest, <Py_ssize_t>place[s, p] + 1)
            for c in range(earliest, min(latest + 1, curves.shape[2])):
                for block in range((stars + STAR_BLOCK - 1) // STAR_BLOCK):
                    first = block * STAR_BLOCK
                    count, weight = min(<Py_ssize_t>STAR_BLOCK, stars - first), &window[first, p]
                    if not is_shared:
                        for s in range(count):
                            own_weight[s] = weight[s] * larger(1 - abs(place[first + s, p] - c), 0)
                        weight = own_weight
                    fill_product(star_chance, period_chance, first, count, p, &probability[0])
                    for s in range(count):
                        probability[s] = at_most[float](probability[s], 1)
                    add_stars(
                        &h, count, &signal[first], &one_sigma[first, p], weight, probability,
                        &group[first], 1 / step,
                    )
                add_groups(&h, curves, place[0, p] if is_shared else c, shifts)
            for layer in range(layers):
                for kind in range(2):
                    for shift in range(shifts):
                        out[layer, kind, p, shift] = h.sums[(2 * layer + kind) * h.shifts + shift]
    return result
