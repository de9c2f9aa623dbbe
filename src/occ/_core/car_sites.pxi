# Moves that suit cells with many planets: each log rate given its neighbours, and then all the
# other parameters given the log rates.

# The logistic of this scale is the one that a unit Gaussian accepts most often.
cdef double LOGISTIC_SCALE = 0.58


cdef enum:
    SITE_BATCH = 16


cdef struct Site:
    Py_ssize_t cell
    # Log rates are measured from `origin`, their prior mean given the neighbours.
    lanes around, origin, centre, scale, new, logistic


cdef inline void guess_mode(const Sampler* s, Site* site) noexcept nogil:
    """The guess ignores the present value, so that no chain can stick far from the mode."""
    cdef lanes count = s.counts[site.cell], precision = s.hyper.precision
    site.centre = least(
        (count + 0.5) * (s.guess[site.cell] - site.origin) / (count + 0.5 + precision),
        count / precision,
    )


cdef inline void match_logistic(const Sampler* s, Site* site) noexcept nogil:
    """Take one Newton step, and allow for the skew."""
    cdef lanes count = s.counts[site.cell], precision = s.hyper.precision, mode = site.centre
    cdef lanes expected = s.exposure[site.cell] * exp(site.origin + mode)
    mode += (count - expected - precision * mode) / (expected + precision)
    expected = most(count - precision * mode, splat(0))
    cdef lanes variance = splat(1) / (expected + precision)
    site.centre = mode - 0.5 * expected * variance * variance
    site.scale = LOGISTIC_SCALE * sqrt(variance)


cdef inline void draw_logistic(const Sampler* s, Site* site) noexcept nogil:
    cdef lanes u = uniform_at(s.key, s.position + 2 * site.cell)
    site.new = site.centre + site.scale * log(u / (1.0 - u))
    site.logistic = u * (1.0 - u)


cdef inline void test_site(Sampler* s, const Site* site) noexcept nogil:
    cdef Py_ssize_t i = site.cell
    cdef lanes new = site.new, old = s.now.delta[i] - site.around
    cdef lanes expected = s.exposure[i] * exp(site.origin + new)
    cdef lanes distance = magnitude(old - site.centre) / site.scale, tail = 1.0 + exp(-distance)
    cdef lanes odds = exp(
        (new - old) * (s.counts[i] - 0.5 * s.hyper.precision * (new + old))
        - (expected - s.now.expected[i]) - distance
    )
    cdef lanes bar = uniform_at(s.key, s.position + 2 * i + 1) * site.logistic * tail * tail
    s.now.delta[i] = if_less(bar, odds, new + site.around, s.now.delta[i])
    s.now.expected[i] = if_less(bar, odds, expected, s.now.expected[i])


cdef void update_sites(Sampler* s, Site* sites, Py_ssize_t count) noexcept nogil:
    """Metropolis-Hastings from a logistic that is matched to each site's conditional.

    One update is a long chain of slow operations. Taken stage by stage, several overlap.
    """
    cdef Py_ssize_t k
    for k in range(count):
        guess_mode(s, sites + k)
    for k in range(count):
        match_logistic(s, sites + k)
    for k in range(count):
        draw_logistic(s, sites + k)
    for k in range(count):
        test_site(s, sites + k)


cdef void sweep(Sampler* s) noexcept nogil:
    """Update the black squares and then the white: those of one colour are independent."""
    cdef Py_ssize_t colour, row, column, waiting
    cdef Site[SITE_BATCH] sites
    cdef Site* site
    trend(s, s.now.gamma, s.spare)
    for colour in range(2):
        waiting = 0
        for row in range(s.rows):
            for column in range((row + colour) % 2, s.columns, 2):
                site = &sites[waiting]
                site.cell = row * s.columns + column
                site.around = s.hyper.phi * neighbours(s, row, column)
                site.origin = s.spare[site.cell] + site.around
                waiting += 1
                if waiting == SITE_BATCH:
                    update_sites(s, sites, waiting)
                    waiting = 0
        update_sites(s, sites, waiting)
    s.position += 2 * s.cells


cdef void field_sums(const Sampler* s, lanes* sums, lanes* around) noexcept nogil:
    """Put C delta in `around`, and delta' delta and delta' C delta in `sums`."""
    cdef Py_ssize_t row, column
    for row in range(s.rows):
        for column in range(s.columns):
            around[row * s.columns + column] = neighbours(s, row, column)
    sums[0] = dot(s.now.delta, s.now.delta, s.cells)
    sums[1] = dot(s.now.delta, around, s.cells)


cdef inline lanes field_density(Sampler* s, const Hyper* h, const lanes* sums) noexcept nogil:
    """The log prior of the field and the hyperparameters."""
    cdef Py_ssize_t k, pairs = s.modes // 2
    # The eigenvalues come in pairs of opposite sign. The logit's limit keeps these above 1e-11.
    for k in range(pairs):
        s.transposed[k] = 1.0 - (h.phi * h.phi) * (s.eigenvalues[k] * s.eigenvalues[k])
    return h.log_prior - <double>s.modes * h.log_sigma + 0.5 * (
        log_product(s.transposed, pairs, 1, 24) - h.precision * (sums[0] - h.phi * sums[1])
    )


cdef lanes collapsed_density(Sampler* s, const Hyper* h, const lanes* sums) noexcept nogil:
    """The hyperparameters' log density given the log rates, with gamma integrated out.

    After the `field_sums`, `sums` has design' delta and then design' C delta.
    Leaves the Gaussian of the change in gamma in the factor and shift of `gaussian`.
    """
    cdef Py_ssize_t j, k, n = s.terms
    cdef lanes* factor = s.gaussian.factor
    cdef lanes* shift = s.gaussian.shift
    cdef const lanes* own = sums + 2
    cdef const lanes* crossed = own + n
    for j in range(n):
        for k in range(j + 1):
            factor[j * n + k] = h.precision * (s.gram[j * n + k] - h.phi * s.cross[j * n + k])
        factor[j * n + j] += s.beta_precision
        shift[j] = h.precision * (own[j] - h.phi * crossed[j]) - s.beta_precision * s.now.gamma[j]
    cholesky(factor, n)
    solve_lower(factor, n, shift)
    return field_density(s, h, sums) + 0.5 * dot(shift, shift, n) + log_product(factor, n, n + 1, 8)


cdef void centred_moves(Sampler* s, int moves) noexcept nogil:
    """Move the hyperparameters and then draw gamma, all at fixed log rates."""
    cdef Py_ssize_t _, i, k
    cdef Hyper new, h = s.hyper
    cdef lanes* sums = s.moved
    cdef lanes* change = s.momentum
    cdef lanes hastings, proposed, verdict
    field_sums(s, sums, s.force)
    to_terms(s, s.now.delta, sums + 2)
    to_terms(s, s.force, sums + 2 + s.terms)
    cdef lanes density = collapsed_density(s, &h, sums)
    for _ in range(moves):
        hastings = propose(s, &h, &new, 0.5, (s.cells + 1.0) ** -0.5)
        proposed = collapsed_density(s, &new, sums)
        verdict = margin(s, proposed - density + hastings)
        keep_hyper(verdict, &new, &h)
        keep(verdict, &proposed, &density, 1)

    collapsed_density(s, &h, sums)
    normals(s, change, s.terms)
    for k in range(s.terms):
        change[k] += s.gaussian.shift[k]
    solve_upper(s.gaussian.factor, s.terms, change)
    for k in range(s.terms):
        s.trial.gamma[k] = s.now.gamma[k] + change[k]
    # All that was reversible under a Gaussian prior, so one test turns it into any other prior.
    verdict = margin(s, beta_correction(s, s.trial.gamma) - beta_correction(s, s.now.gamma))
    keep_hyper(verdict, &h, &s.hyper)
    keep(verdict, s.trial.gamma, s.now.gamma, s.terms)
    trend(s, change, s.spare)
    for i in range(s.cells):
        s.now.delta[i] -= if_less(splat(0), verdict, s.spare[i], splat(0))
