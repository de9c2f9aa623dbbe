# Moves that suit cells with few planets. In the sine basis the prior is diagonal; with the tuned
# quadratic in place of the likelihood, the posterior is a Gaussian that we can whiten.


cdef inline void transform(Sampler* s, const lanes* source, lanes* target) noexcept nogil:
    """Between cells and modes; it is its own inverse, and may work in place."""
    sine_pass(s.column_sines, source, s.transposed, s.rows, s.columns, s.folded)
    sine_pass(s.row_sines, s.transposed, target, s.columns, s.rows, s.folded)


cdef void to_modes(Sampler* s, const lanes* field, lanes* vector) noexcept nogil:
    """Fills the vector's modes, and leaves its gamma alone."""
    cdef Py_ssize_t k
    if s.modes:
        transform(s, field, s.spare)
    for k in range(s.modes):
        vector[s.terms + k] = s.spare[s.order[k]]


cdef void project(Sampler* s, const lanes* field, lanes* vector) noexcept nogil:
    """Turn a gradient by cell into one by entry of the vector."""
    to_terms(s, field, vector)
    to_modes(s, field, vector)


cdef inline lanes prior_precision(const Sampler* s, const Hyper* h, Py_ssize_t k) noexcept nogil:
    if k < s.terms:
        return splat(s.beta_precision)
    return h.precision * (1.0 - h.phi * s.eigenvalues[k - s.terms])


cdef void factorise(Sampler* s, const Hyper* h, Whitening* g) noexcept nogil:
    """Set up the whitening for these hyperparameters."""
    cdef Py_ssize_t j, k, n = s.dense
    cdef lanes prior
    for j in range(n):
        for k in range(j + 1):
            g.factor[j * n + k] = splat(s.curvature[j * n + k])
        g.factor[j * n + j] += prior_precision(s, h, j)
        g.shift[j] = s.pull[j]
    cholesky(g.factor, n)
    solve_lower(g.factor, n, g.shift)
    for k in range(n):
        s.spare[k] = prior_precision(s, h, k) * g.factor[k * n + k] * g.factor[k * n + k]
    for k in range(n, s.size):
        prior = prior_precision(s, h, k)
        g.inverse_root[k] = splat(1) / sqrt(prior + s.diagonal[k])
        s.spare[k] = prior * g.inverse_root[k] * g.inverse_root[k]
    g.normalisation = h.log_prior + 0.5 * log_product(s.spare, s.size, 1, 8)
    g.hyper = h[0]


cdef void whiten(Sampler* s, const Whitening* g) noexcept nogil:
    """Set `vector` and `white` from the present point."""
    cdef Py_ssize_t j, k, n = s.dense
    memcpy(s.vector, s.now.gamma, s.terms * sizeof(lanes))
    to_modes(s, s.now.delta, s.vector)
    for j in range(n):
        s.white[j] = s.vector[j] / g.factor[j * n + j] - g.shift[j]
        for k in range(j):
            s.white[k] += g.factor[j * n + k] * s.vector[j]
    for k in range(n, s.size):
        s.white[k] = s.vector[k] / g.inverse_root[k] - s.pull[k] * g.inverse_root[k]


cdef void colour(Sampler* s, const Whitening* g, const lanes* white) noexcept nogil:
    """Set `vector` and the trial point from whitened values."""
    cdef Py_ssize_t k
    for k in range(s.dense):
        s.vector[k] = white[k] + g.shift[k]
    solve_upper(g.factor, s.dense, s.vector)
    memcpy(s.trial.gamma, s.vector, s.terms * sizeof(lanes))
    for k in range(s.terms, s.size):
        if k >= s.dense:
            s.vector[k] = (white[k] + s.pull[k] * g.inverse_root[k]) * g.inverse_root[k]
        s.trial.delta[s.order[k - s.terms]] = s.vector[k]
    if s.modes:
        transform(s, s.trial.delta, s.trial.delta)
    predict(s, &s.trial)


cdef lanes point_density(const Sampler* s, const Hyper* h, const Point* point) noexcept nogil:
    """The rest of the log density, for the point that `vector` holds."""
    cdef Py_ssize_t k
    cdef lanes squares = splat(0)
    for k in range(s.size):
        squares += prior_precision(s, h, k) * s.vector[k] * s.vector[k]
    return log_likelihood(s, point) - 0.5 * squares + beta_correction(s, point.gamma)


cdef void kick(Sampler* s, const Point* point, lanes time) noexcept nogil:
    """Apply the force that the Gaussian leaves out."""
    cdef Py_ssize_t k
    cdef const Whitening* g = &s.gaussian
    for k in range(s.cells):
        s.spare[k] = s.counts[k] - point.expected[k]
    project(s, s.spare, s.force)
    for k in range(s.dense):
        s.force[k] -= prior_precision(s, &s.hyper, k) * s.vector[k]
    solve_lower(g.factor, s.dense, s.force)
    for k in range(s.dense):
        s.momentum[k] += time * (s.force[k] + s.moved[k])
    for k in range(s.dense, s.size):
        s.momentum[k] += time * (
            (s.force[k] - prior_precision(s, &s.hyper, k) * s.vector[k]) * g.inverse_root[k]
            + s.moved[k]
        )


cdef inline void keep_trial(Sampler* s, lanes verdict) noexcept nogil:
    keep(verdict, s.trial.gamma, s.now.gamma, s.terms)
    keep(verdict, s.trial.delta, s.now.delta, s.modes)
    keep(verdict, s.trial.expected, s.now.expected, s.cells)


cdef lanes hamiltonian_move(Sampler* s, int leapfrogs, lanes density) noexcept nogil:
    """Rotate through the Gaussian exactly, with kicks between. Returns the new `point_density`."""
    cdef Py_ssize_t step, k
    cdef lanes position, proposed
    # A varied angle lets a chain out of places that are too stiff for the usual one.
    cdef lanes angle = s.angle * least(splat(1), 0.1 + 3.0 * uniform(s))
    cdef lanes cosine = cos(angle), sine = cos(angle - M_PI / 2)
    normals(s, s.momentum, s.size)
    memcpy(s.moved, s.white, s.size * sizeof(lanes))
    cdef lanes start = density - 0.5 * dot(s.momentum, s.momentum, s.size)
    for step in range(leapfrogs):
        if step == 0:
            kick(s, &s.now, 0.5 * angle)
        else:
            kick(s, &s.trial, angle)
        for k in range(s.size):
            position = s.moved[k]
            s.moved[k] = cosine * position + sine * s.momentum[k]
            s.momentum[k] = cosine * s.momentum[k] - sine * position
        colour(s, &s.gaussian, s.moved)
    proposed = point_density(s, &s.hyper, &s.trial)
    kick(s, &s.trial, 0.5 * angle)
    cdef lanes verdict = margin(s, proposed - 0.5 * dot(s.momentum, s.momentum, s.size) - start)
    keep_trial(s, verdict)
    keep(verdict, s.moved, s.white, s.size)
    s.tallies[0] += indicator(verdict)
    return if_less(splat(0), verdict, proposed, density)


cdef inline lanes density_under(Sampler* s, const Whitening* g) noexcept nogil:
    """The log density of its hyperparameters, at the present whitened values."""
    colour(s, g, s.white)
    return g.normalisation + point_density(s, &g.hyper, &s.trial)


cdef inline lanes test_hyper(
    Sampler* s, const Hyper* new, lanes hastings, lanes* density
) noexcept nogil:
    factorise(s, new, &s.gaussian)
    cdef lanes proposed = density_under(s, &s.gaussian)
    cdef lanes verdict = margin(s, proposed - density[0] + hastings)
    keep_trial(s, verdict)
    keep_hyper(verdict, new, &s.hyper)
    keep(verdict, &proposed, density, 1)
    return verdict


cdef void place_anchors(Sampler* s) noexcept nogil:
    cdef Py_ssize_t side
    cdef Hyper h
    for side in range(2):
        h.log_sigma = splat(s.centre[0] + (2 * side - 1) * s.scale[0])
        h.logit = splat(s.centre[1] + (2 * side - 1) * s.scale[2])
        complete(s, &h)
        factorise(s, &h, &s.anchors[side])


cdef inline lanes median_logit(const Sampler* s, lanes log_sigma) noexcept nogil:
    return s.logit_median + s.scale[2] / s.scale[0] * (log_sigma - s.centre[0])


cdef void reflect(Sampler* s, lanes* density) noexcept nogil:
    """Overrelax: mirror the hyperparameters in their conditional means.

    Uneven exposure ties sigma to the whitened values, so that even exact draws would mix slowly.
    Its mean is estimated from the density at two anchors. The logit follows sigma, and is skewed,
    so its mirror is tilted and bent.
    """
    cdef Hyper new
    cdef lanes below = density_under(s, &s.anchors[0]), above = density_under(s, &s.anchors[1])
    # Next to a limit on beta the slope may be infinite, or undefined.
    cdef lanes slope = clamp(0.5 * (above - below), 10) / splat(s.scale[0])
    new.log_sigma = 2.0 * (s.centre[0] + s.sigma_variance * slope) - s.hyper.log_sigma
    cdef lanes distance = s.hyper.logit - median_logit(s, s.hyper.log_sigma)
    cdef lanes shrinkage = 1.0 + s.logit_bend * distance
    new.logit = median_logit(s, new.log_sigma) - distance / shrinkage
    cdef lanes log_jacobian = -log(shrinkage * shrinkage)
    complete(s, &new)
    s.tallies[1] += indicator(test_hyper(s, &new, log_jacobian, density))
    s.tallies[2] += slope * slope


cdef void block_moves(
    Sampler* s, int leapfrogs, int whitened_moves, int reflections
) noexcept nogil:
    """One Hamiltonian move, then moves of the hyperparameters at fixed whitened values."""
    cdef Py_ssize_t _
    cdef Hyper new
    cdef lanes hastings
    factorise(s, &s.hyper, &s.gaussian)
    whiten(s, &s.gaussian)
    cdef lanes density = point_density(s, &s.hyper, &s.now)
    if leapfrogs:
        density = hamiltonian_move(s, leapfrogs, density)
    density += s.gaussian.normalisation
    for _ in range(whitened_moves):
        hastings = propose(s, &s.hyper, &new, 0.75, s.scale[0])
        test_hyper(s, &new, hastings, &density)
    for _ in range(reflections):
        reflect(s, &density)
