# The logarithms of the built-in shapes.

cdef enum:
    FLAT, POWER_LAW, BROKEN_POWER_LAW, CUTOFF_POWER_LAW, TWO_PEAKS

cdef struct Shape:
    int kind
    double jacobian
    bint in_dex

# A variable on purpose. Given a constant, gcc works out exp of the limit beforehand and passes the
# unclamped arguments to the vector exp, which is many times slower on them.
cdef double LEAST_EXPONENT = -200
cdef double LARGEST_CUTOFF_EXPONENT = 4


cdef inline Shape as_shape(shape):
    return Shape(shape.kind, shape.jacobian, shape.in_dex)


cdef inline double log_of_place(const Shape* shape, double place) noexcept nogil:
    return place * M_LN10 if shape.in_dex else log(place)


cdef inline void cutoff_power_law(
    const Shape* shape, const double* parameters, const double* logs, double* out, Py_ssize_t count
) noexcept nogil:
    cdef double slope = parameters[0] + shape.jacobian, sharpness = parameters[2]
    cdef double cutoff = log_of_place(shape, parameters[1]), y, series
    cdef double least = LEAST_EXPONENT, largest = LARGEST_CUTOFF_EXPONENT
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = exp(clamp(sharpness * (logs[i] - cutoff), least, largest))
    for i in range(count):
        # 1 - exp(-y) loses its digits as y nears 0, where its series does not.
        y = smaller(out[i], 1)
        series = y * (1 - y / 2 * (1 - y / 3 * (1 - y / 4 * (1 - y / 5))))
        y = 1 - exp(-out[i])
        out[i] = series if out[i] < 0.005 else y
    for i in range(count):
        out[i] = slope * logs[i] + log(out[i])


cdef inline void two_peaks(
    const Shape* shape, const double* parameters, const double* logs, double* out, Py_ssize_t count
) noexcept nogil:
    cdef double peak, scale, height, least = LEAST_EXPONENT
    cdef Py_ssize_t i, part
    for i in range(count):
        out[i] = 0
    for part in range(2):
        peak = log_of_place(shape, parameters[part])
        scale = -0.5 / (parameters[2 + part] * parameters[2 + part])
        height = (1 - parameters[4] if part else parameters[4]) / parameters[2 + part]
        for i in range(count):
            out[i] += height * exp(larger((logs[i] - peak) * (logs[i] - peak) * scale, least))
    for i in range(count):
        out[i] = log(out[i])
    if parameters[0] > parameters[1]:
        for i in range(count):
            out[i] = -INFINITY


cdef void fill_log_shape(
    const Shape* shape, const double* parameters, const double* logs, double* out, Py_ssize_t count
) noexcept nogil:
    cdef double below, above, place
    cdef Py_ssize_t i
    if shape.kind == CUTOFF_POWER_LAW:
        cutoff_power_law(shape, parameters, logs, out, count)
    elif shape.kind == TWO_PEAKS:
        two_peaks(shape, parameters, logs, out, count)
    elif shape.kind == BROKEN_POWER_LAW:
        below, above = parameters[0] + shape.jacobian, parameters[1] + shape.jacobian
        place = log_of_place(shape, parameters[2])
        for i in range(count):
            out[i] = (logs[i] - place) * (below if logs[i] < place else above)
    else:
        above = 0 if shape.kind == FLAT else parameters[0] + shape.jacobian
        for i in range(count):
            out[i] = above * logs[i]


def log_shape(shape, const double[:, ::1] parameters, const double[::1] logs):
    cdef Shape own = as_shape(shape)
    cdef Py_ssize_t v
    result = np.empty((parameters.shape[0], logs.shape[0]))
    cdef double[:, ::1] out = result
    with nogil:
        for v in range(parameters.shape[0]):
            fill_log_shape(&own, &parameters[v, 0], &logs[0], &out[v, 0], logs.shape[0])
    return result
