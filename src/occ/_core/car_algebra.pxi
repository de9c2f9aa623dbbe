# Linear algebra on lanes. A Cholesky factor is stored by rows with its diagonal inverted, and has
# SPARE_ROWS more rows than it needs, so that they can be worked four at a time.

cdef enum:
    SPARE_ROWS = 3
    SINE_BLOCK = 8


cdef inline void cholesky(lanes* matrix, Py_ssize_t size) noexcept nogil:
    """Factorise the lower triangle in place."""
    cdef Py_ssize_t i, j, k, block
    cdef lanes inverse
    cdef lanes[4] sums
    cdef lanes* rows
    for j in range(size):
        for block in range((size - j + 3) // 4):
            rows = matrix + (j + 4 * block) * size
            for i in range(4):
                sums[i] = rows[i * size + j]
            for k in range(j):
                for i in range(4):
                    sums[i] -= rows[i * size + k] * matrix[j * size + k]
            if block == 0:
                inverse = splat(1) / sqrt(sums[0])
            for i in range(4):
                rows[i * size + j] = sums[i] * inverse
        matrix[j * size + j] = inverse


cdef inline void solve_lower(const lanes* factor, Py_ssize_t size, lanes* x) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef lanes total
    for i in range(size):
        total = x[i]
        for k in range(i):
            total -= factor[i * size + k] * x[k]
        x[i] = total * factor[i * size + i]


cdef inline void solve_upper(const lanes* factor, Py_ssize_t size, lanes* x) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef lanes solved
    for i in range(size - 1, -1, -1):
        solved = x[i] * factor[i * size + i]
        x[i] = solved
        for k in range(i):
            x[k] -= factor[i * size + k] * solved


cdef inline lanes log_product(
    const lanes* x, Py_ssize_t size, Py_ssize_t step, Py_ssize_t group
) noexcept nogil:
    """The sum of the logs of every `step`-th value. The product of a `group` must not overflow."""
    cdef Py_ssize_t block, i
    cdef lanes product, total = splat(0)
    for block in range((size + group - 1) // group):
        product = splat(1)
        for i in range(block * group, min((block + 1) * group, size)):
            product *= x[i * step]
        total += log(product)
    return total


cdef inline lanes dot(const lanes* a, const lanes* b, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    cdef lanes total = splat(0)
    for i in range(size):
        total += a[i] * b[i]
    return total


cdef void multiply(
    const double* matrix, Py_ssize_t rows, Py_ssize_t columns, const lanes* x, lanes* out
) noexcept nogil:
    """A plain matrix times a vector. Four rows at a time keep the processor's adders busy."""
    cdef Py_ssize_t block, i, k
    cdef lanes[4] sums
    cdef const double* row[4]
    for block in range((rows + 3) // 4):
        for i in range(4):
            row[i] = matrix + min(4 * block + i, rows - 1) * columns
            sums[i] = splat(0)
        for k in range(columns):
            for i in range(4):
                sums[i] += row[i][k] * x[k]
        for i in range(4):
            out[min(4 * block + i, rows - 1)] = sums[i]


def _folded(sines):
    """The half of a sine matrix that `sine_pass` reads, padded to whole blocks of modes."""
    size = len(sines)
    half = np.zeros(((size + 1) // 2, size + -size % SINE_BLOCK))
    half[:, :size] = sines[:len(half)]
    half[size // 2:] /= 2
    return half


cdef void sine_pass(
    const double* sines, const lanes* source, lanes* target, Py_ssize_t rows, Py_ssize_t size,
    lanes* folded,
) noexcept nogil:
    """Transform each row, and transpose.

    Modes are symmetric and antisymmetric by turns, so folding a row in two halves the work.
    """
    cdef Py_ssize_t half = (size + 1) // 2, blocks = (size + SINE_BLOCK - 1) // SINE_BLOCK
    cdef Py_ssize_t row, block, i, k
    cdef lanes[SINE_BLOCK] sums
    for row in range(rows):
        for i in range(half):
            folded[2 * i] = source[row * size + i] + source[row * size + size - 1 - i]
            folded[2 * i + 1] = source[row * size + i] - source[row * size + size - 1 - i]
        for block in range(blocks):
            for k in range(SINE_BLOCK):
                sums[k] = splat(0)
            for i in range(half):
                for k in range(SINE_BLOCK):
                    sums[k] += sines[(i * blocks + block) * SINE_BLOCK + k] * folded[2 * i + k % 2]
            for k in range(SINE_BLOCK):
                if block * SINE_BLOCK + k < size:
                    target[(block * SINE_BLOCK + k) * rows + row] = sums[k]
