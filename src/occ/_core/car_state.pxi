# The state of LANES runs, and the densities and proposals that all the moves share.

# Beyond these the priors hold under 1e-8 of their mass, and doubles lose the precision matrix.
cdef double LOG_SIGMA_LIMIT = 20, LOGIT_LIMIT = 25


cdef struct Hyper:
    lanes log_sigma, logit
    lanes precision, phi, log_prior


cdef struct Point:
    lanes* gamma
    lanes* delta
    lanes* expected  # exposure x rate


cdef struct Whitening:
    # The tuned Gaussian at some hyperparameters: a Cholesky factor and a whitened mean for the
    # dense entries, and a standard deviation for each of the rest.
    lanes* factor
    lanes* shift
    lanes* inverse_root
    lanes normalisation  # the part of the log density that only the hyperparameters decide
    Hyper hyper


cdef struct Sampler:
    # See `CarModel` and `Tuning`. Of the block moves' `size` entries, the first `dense` are dense.
    Py_ssize_t rows, columns, cells, terms, modes, size, dense
    const double* design
    const double* transposed_design
    const double* rotation
    const double* gram
    const double* cross
    const double* row_sines
    const double* column_sines
    const Py_ssize_t* order
    const double* eigenvalues
    double phi_max, beta_precision, beta_limit
    double[3] sigma_prior
    double angle, sigma_variance, logit_median, logit_bend
    const double* centre
    const double* scale
    const double* curvature
    const double* diagonal
    const double* typical_counts

    lane_bits key
    uint64_t position
    lanes* counts
    lanes* exposure
    lanes* guess  # the log rate that the count alone suggests
    lanes* design_counts
    lanes* pull
    Hyper hyper
    Point now, trial
    lanes[3] tallies

    Whitening[2] anchors  # on either side of the typical sigma

    # Scratch space.
    Whitening gaussian
    lanes* vector
    lanes* white
    lanes* moved
    lanes* momentum
    lanes* force
    lanes* spare
    lanes* transposed
    lanes* folded


cdef inline lanes uniform(Sampler* s) noexcept nogil:
    s.position += 1
    return uniform_at(s.key, s.position - 1)


cdef inline void on_circle(Sampler* s, lanes radius, lanes* pair) noexcept nogil:
    cdef lanes angle = 2 * M_PI * uniform(s)
    pair[0] = radius * cos(angle)
    pair[1] = radius * cos(angle - M_PI / 2)


cdef inline void normals(Sampler* s, lanes* out, Py_ssize_t size) noexcept nogil:
    """Box and Muller's pairs, so `out` needs one spare place."""
    cdef Py_ssize_t pair
    for pair in range((size + 1) // 2):
        on_circle(s, sqrt(-2.0 * log(uniform(s))), out + 2 * pair)


cdef inline void trend(const Sampler* s, const lanes* gamma, lanes* field) noexcept nogil:
    multiply(s.design, s.cells, s.terms, gamma, field)


cdef inline void to_terms(const Sampler* s, const lanes* field, lanes* sums) noexcept nogil:
    """Sum the field against each column of the design."""
    multiply(s.transposed_design, s.terms, s.cells, field, sums)


cdef inline lanes neighbours(const Sampler* s, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """The sum of the field over the cells that share a side with this one."""
    cdef const lanes* here = s.now.delta + row * s.columns + column
    cdef lanes total = splat(0)
    if row > 0:
        total += (here - s.columns)[0]
    if row < s.rows - 1:
        total += here[s.columns]
    if column > 0:
        total += (here - 1)[0]
    if column < s.columns - 1:
        total += here[1]
    return total


cdef void predict(const Sampler* s, Point* point) noexcept nogil:
    cdef Py_ssize_t i
    trend(s, point.gamma, point.expected)
    for i in range(s.cells):
        point.expected[i] = s.exposure[i] * exp(point.expected[i] + point.delta[i])


cdef lanes log_likelihood(const Sampler* s, const Point* point) noexcept nogil:
    cdef Py_ssize_t i
    cdef lanes total = dot(s.design_counts, point.gamma, s.terms)
    for i in range(s.cells):
        total += s.counts[i] * point.delta[i] - point.expected[i]
    return total


cdef inline lanes beta_correction(const Sampler* s, const lanes* gamma) noexcept nogil:
    """The log of beta's prior over the Gaussian that the moves put in its place."""
    cdef Py_ssize_t j, k
    cdef lanes beta, total = splat(0)
    if s.beta_limit < INFINITY:
        for j in range(s.terms):
            beta = splat(0)
            for k in range(s.terms):
                beta += s.rotation[j * s.terms + k] * gamma[k]
            total += if_less(
                magnitude(beta), splat(s.beta_limit),
                0.5 * s.beta_precision * beta * beta, splat(-INFINITY),
            )
    return total


cdef inline void complete(const Sampler* s, Hyper* h) noexcept nogil:
    """Fill in what follows from log sigma and the logit."""
    cdef lanes logit = clamp(h.logit, LOGIT_LIMIT)
    cdef lanes share = splat(1) / (1.0 + exp(-logit))
    cdef lanes excess = most(
        magnitude(h.log_sigma) - LOG_SIGMA_LIMIT, magnitude(h.logit) - LOGIT_LIMIT
    )
    h.precision = exp(-2.0 * clamp(h.log_sigma, LOG_SIGMA_LIMIT))
    h.phi = s.phi_max * share
    h.log_prior = (
        s.sigma_prior[0] * h.log_sigma - splat(s.sigma_prior[1]) / h.precision
        - s.sigma_prior[2] * h.precision + 2.0 * log(share) - logit
    )
    h.log_prior = if_less(excess, splat(0), h.log_prior, splat(-INFINITY))


cdef inline lanes propose(
    Sampler* s, const Hyper* h, Hyper* new, double leap_chance, double sigma_step
) noexcept nogil:
    """Leap anywhere in the tuned Student's t, or else walk by it. Returns the log Hastings ratio.

    It has four degrees of freedom, for which the radius has a closed form.
    """
    cdef lanes[2] step
    cdef lanes root = sqrt(uniform(s))
    on_circle(s, sqrt(splat(4) / root - 4.0), step)
    cdef lanes pick = uniform(s), chance = splat(leap_chance)
    cdef lanes x = (h.log_sigma - s.centre[0]) / splat(s.scale[0])
    cdef lanes y = (h.logit - s.centre[1] - s.scale[2] * x) / splat(s.scale[3])
    new.log_sigma = if_less(
        pick, chance, s.centre[0] + s.scale[0] * step[0], h.log_sigma + sigma_step * step[0]
    )
    new.logit = s.scale[3] * step[1] + if_less(
        pick, chance, s.centre[1] + s.scale[2] * step[0], h.logit
    )
    complete(s, new)
    return if_less(pick, chance, -3.0 * log((1.0 + 0.25 * (x * x + y * y)) * root), splat(0))


cdef inline lanes margin(Sampler* s, lanes log_ratio) noexcept nogil:
    """Metropolis's test: positive in the lanes that accept."""
    return log_ratio - log(uniform(s))


cdef inline lanes indicator(lanes verdict) noexcept nogil:
    return if_less(splat(0), verdict, splat(1), splat(0))


cdef inline void keep(
    lanes verdict, const lanes* new, lanes* old, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        old[i] = if_less(splat(0), verdict, new[i], old[i])


cdef inline void keep_hyper(lanes verdict, const Hyper* new, Hyper* old) noexcept nogil:
    keep(verdict, <const lanes*>new, <lanes*>old, sizeof(Hyper) // sizeof(lanes))
