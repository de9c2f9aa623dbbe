# One vector's log posterior, for samplers that ask for one at a time. All that does not change
# between calls is unpacked once, since that would take longer than the sums.

cdef enum:
    LOW, HIGH, POWER, MEAN, PRECISION


cdef inline double contract_one(
    const double* exposure,
    Py_ssize_t rows,
    Py_ssize_t columns,
    const double* second,
    const double* third,
    double* sums,
) noexcept nogil:
    """second . exposure . third, by adding up rows, which leaves just one sum across a vector."""
    cdef Py_ssize_t i, k
    cdef const double* row
    cdef double total = 0
    for k in range(columns):
        sums[k] = 0
    for i in range(rows // 4):
        row = exposure + 4 * i * columns
        for k in range(columns):
            sums[k] += (
                second[4 * i] * row[k] + second[4 * i + 1] * row[columns + k]
                + second[4 * i + 2] * row[2 * columns + k]
                + second[4 * i + 3] * row[3 * columns + k]
            )
    for i in range(rows // 4 * 4, rows):
        for k in range(columns):
            sums[k] += second[i] * exposure[i * columns + k]
    for k in range(columns):
        total += sums[k] * third[k]
    return total


@cython.final
cdef class LogPosterior:
    cdef Shape shapes[3]
    cdef Py_ssize_t starts[3]
    cdef Py_ssize_t first_nodes[4]
    cdef const double[::1] logs, measure, counts
    cdef const double[:, :, ::1] exposure
    cdef const double[:, ::1] priors
    # The call holds the GIL throughout, so no other thread can write to these.
    cdef double[::1] log_density, density, sums

    def __init__(self, inputs):
        cdef Py_ssize_t factor
        self.first_nodes[0] = 0
        for factor in range(3):
            self.shapes[factor] = as_shape(inputs.shapes[factor])
            self.starts[factor] = inputs.starts[factor]
            self.first_nodes[factor + 1] = self.first_nodes[factor] + len(inputs.logs[factor])
        self.logs = np.concatenate(inputs.logs)
        self.measure, self.counts = inputs.measure, inputs.counts
        self.exposure, self.priors = inputs.exposure, inputs.priors
        self.log_density, self.density, self.sums = np.zeros((3, self.first_nodes[3] + LANES))

    def __call__(self, const double[::1] vector):
        cdef const double* prior
        cdef double total = 0, expected = 0, x
        cdef Py_ssize_t i, at, count
        if vector.shape[0] != self.priors.shape[0]:
            raise ValueError("the vector has the wrong length")
        for i in range(vector.shape[0]):
            prior, x = &self.priors[i, 0], vector[i]
            if not (prior[LOW] <= x <= prior[HIGH]):
                return -INFINITY
            if prior[POWER] != 0:
                total += prior[POWER] * log(x)
            if prior[PRECISION] != 0:
                total -= 0.5 * prior[PRECISION] * (x - prior[MEAN]) * (x - prior[MEAN])
        for i in range(3):
            at, count = self.first_nodes[i], self.first_nodes[i + 1] - self.first_nodes[i]
            fill_log_shape(
                &self.shapes[i], &vector[self.starts[i]], &self.logs[at], &self.log_density[at],
                count,
            )
            total += normalise(
                &self.log_density[at], &self.density[at], count, &self.measure[at],
                &self.counts[at],
            )
        for i in range(self.exposure.shape[0]):
            expected += self.density[i] * contract_one(
                &self.exposure[i, 0, 0], self.exposure.shape[1], self.exposure.shape[2],
                &self.density[self.first_nodes[1]], &self.density[self.first_nodes[2]],
                &self.sums[0],
            )
        return total - vector[0] * expected if total > -INFINITY else -INFINITY
