"""The sampler of the spatial Poisson (CAR) model. Each vector lane holds an independent run."""

import numpy as np

from libc.math cimport INFINITY, M_PI
from libc.stdint cimport uint64_t, uintptr_t
from libc.string cimport memcpy

from occ._core.lanes cimport (
    LANES, clamp, cos, exp, if_less, lane_bits, lanes, least, log, magnitude, most, splat, sqrt,
    uniform_at,
)

include "car_algebra.pxi"
include "car_state.pxi"
include "car_sites.pxi"
include "car_blocks.pxi"


cdef class _Memory:
    """Hands out pointers, and keeps their arrays alive."""

    cdef list arrays

    def __cinit__(self):
        self.arrays = []

    cdef const double* numbers(self, array) except? NULL:
        cdef const double[::1] flat = np.ravel(array)
        self.arrays.append(flat)
        return &flat[0] if len(flat) else NULL

    cdef lanes* zeros(self, Py_ssize_t size) except NULL:
        cdef uintptr_t start = <uintptr_t>self.numbers(np.zeros((size + 1) * LANES))
        return <lanes*>(start + sizeof(lanes) - start % sizeof(lanes))


cdef void describe(Sampler* s, _Memory memory, model, tuning):
    s.rows, s.columns = model.shape
    s.cells, s.terms = model.design.shape
    s.modes, s.dense = len(model.order), len(tuning.dense)
    s.size = s.terms + s.modes
    s.design = memory.numbers(model.design)
    s.transposed_design = memory.numbers(model.design.T)
    s.rotation = memory.numbers(model.rotation)
    s.gram = memory.numbers(model.gram)
    s.cross = memory.numbers(model.cross)
    s.row_sines = memory.numbers(_folded(model.row_sines))
    s.column_sines = memory.numbers(_folded(model.column_sines))
    s.eigenvalues = memory.numbers(model.eigenvalues)
    s.phi_max = model.phi_max
    s.beta_precision, s.beta_limit = model.beta_precision, model.beta_limit
    s.sigma_prior = model.sigma_prior
    s.angle, s.sigma_variance = tuning.angle, tuning.sigma_variance
    s.logit_median, s.logit_bend = tuning.logit_median, tuning.logit_bend
    s.centre = memory.numbers(tuning.centre)
    s.scale = memory.numbers(tuning.scale)
    s.curvature = memory.numbers(tuning.dense)
    s.diagonal = memory.numbers(tuning.diagonal)
    s.typical_counts = memory.numbers(tuning.expected)


cdef void allocate(Sampler* s, _Memory memory):
    cdef Py_ssize_t k
    cdef lanes** arrays[22]
    arrays[:] = [
        &s.counts, &s.exposure, &s.guess, &s.design_counts, &s.pull, &s.now.gamma, &s.now.delta,
        &s.now.expected, &s.trial.gamma, &s.trial.delta, &s.trial.expected, &s.vector, &s.white,
        &s.moved, &s.momentum, &s.force, &s.spare, &s.transposed, &s.folded,
        &s.gaussian.inverse_root, &s.anchors[0].inverse_root, &s.anchors[1].inverse_root,
    ]
    # An odd length keeps the arrays from competing for the same places in the cache.
    cdef Py_ssize_t length = (s.cells + 2 * s.terms + 2) | 1
    cdef lanes* block = memory.zeros(22 * length)
    for k in range(22):
        arrays[k][0] = block + k * length
    cdef Whitening* whitenings[3]
    whitenings[:] = [&s.gaussian, &s.anchors[0], &s.anchors[1]]
    for k in range(3):
        whitenings[k].factor = memory.zeros((s.dense + SPARE_ROWS) * s.dense)
        whitenings[k].shift = memory.zeros(s.dense)


cdef inline void load(
    lanes* target, const double* rows, Py_ssize_t width, Py_ssize_t used
) noexcept nogil:
    """One row into each lane. Spare lanes repeat the last."""
    cdef Py_ssize_t i, lane
    for i in range(width):
        for lane in range(LANES):
            (<double*>target)[i * LANES + lane] = rows[min(lane, used - 1) * width + i]


cdef inline void store(
    const lanes* source, double* rows, Py_ssize_t width, Py_ssize_t used, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t i, lane
    for lane in range(used):
        for i in range(width):
            rows[lane * stride + i] = (<const double*>source)[i * LANES + lane]


cdef void prepare(Sampler* s, const double* pull) noexcept nogil:
    """Work out what follows from newly loaded runs."""
    cdef Py_ssize_t i
    cdef lanes log_exposure
    complete(s, &s.hyper)
    predict(s, &s.now)
    for i in range(s.cells):
        log_exposure = log(most(s.exposure[i], splat(1e-100)))
        s.guess[i] = log(s.counts[i] + 0.5) - log_exposure
        s.spare[i] = s.counts[i] - s.typical_counts[i] * log_exposure
    project(s, s.spare, s.pull)
    to_terms(s, s.counts, s.design_counts)
    for i in range(s.size):
        s.pull[i] += pull[i]


cdef lanes log_posterior(Sampler* s) noexcept nogil:
    """As a density in beta, delta, sigma2 and phi, up to a constant."""
    cdef Hyper* h = &s.hyper
    cdef lanes total = log_likelihood(s, &s.now) + beta_correction(s, s.now.gamma)
    total -= 0.5 * s.beta_precision * dot(s.now.gamma, s.now.gamma, s.terms)
    if s.modes:
        field_sums(s, s.moved, s.force)
        total += field_density(s, h, s.moved)
        total -= 2.0 * (h.log_sigma + log(h.phi / splat(s.phi_max))) - h.logit
    return total


cdef void gather_draw(Sampler* s) noexcept nogil:
    """Put the log rates in `spare`, and the scalars in `vector`."""
    cdef Py_ssize_t i
    trend(s, s.now.gamma, s.spare)
    for i in range(s.cells):
        s.spare[i] += s.now.delta[i]
    memcpy(s.vector, s.now.gamma, s.terms * sizeof(lanes))
    s.vector[s.terms] = s.hyper.log_sigma
    s.vector[s.terms + 1] = s.hyper.logit
    s.vector[s.terms + 2] = log_posterior(s)


def advance(model, tuning, runs, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t thin):
    """Take the runs through iterations `start` to `stop`, and record every `thin`-th.

    Iteration thin - 1 gives the first draw; those below zero give none.
    """
    cdef Sampler s
    cdef _Memory memory = _Memory()
    describe(&s, memory, model, tuning)
    allocate(&s, memory)
    cdef const Py_ssize_t[::1] order = model.order
    s.order = &order[0] if s.modes else NULL
    cdef const double* pull = memory.numbers(tuning.pull)
    cdef int sweeps = tuning.sweeps, centred = tuning.centred_moves
    cdef int leapfrogs = tuning.leapfrogs, whitened = tuning.whitened_moves
    cdef int reflections = tuning.reflections
    cdef const double[:, ::1] counts = runs.counts, exposure = runs.exposure
    cdef const uint64_t[::1] keys = runs.keys
    cdef double[:, ::1] gamma = runs.gamma, delta = runs.delta, hyper = runs.hyper
    cdef double[:, ::1] tallies = runs.tallies
    cdef double[:, :, ::1] log_rate = runs.log_rate, scalars = runs.scalars
    cdef Py_ssize_t draws = log_rate.shape[1], width = s.terms + 3
    cdef Py_ssize_t _, group, first, used, lane, iteration, draw

    with nogil:
        for group in range((keys.shape[0] + LANES - 1) // LANES):
            first = group * LANES
            used = min(<Py_ssize_t>LANES, keys.shape[0] - first)
            for lane in range(LANES):
                memcpy(<char*>&s.key + 8 * lane, &keys[first + min(lane, used - 1)], 8)
            load(s.counts, &counts[first, 0], s.cells, used)
            load(s.exposure, &exposure[first, 0], s.cells, used)
            load(s.now.gamma, &gamma[first, 0], s.terms, used)
            load(s.now.delta, &delta[first, 0], s.cells, used)
            load(<lanes*>&s.hyper, &hyper[first, 0], 2, used)
            load(s.tallies, &tallies[first, 0], 3, used)
            prepare(&s, pull)
            if reflections:
                place_anchors(&s)
            for iteration in range(start, stop):
                s.position = <uint64_t>iteration << 24
                for _ in range(sweeps):
                    sweep(&s)
                if centred:
                    centred_moves(&s, centred)
                if leapfrogs or whitened or reflections:
                    block_moves(&s, leapfrogs, whitened, reflections)
                draw = iteration // thin
                if iteration >= 0 and iteration % thin == thin - 1 and draw < draws:
                    gather_draw(&s)
                    store(s.spare, &log_rate[first, draw, 0], s.cells, used, draws * s.cells)
                    store(s.vector, &scalars[first, draw, 0], width, used, draws * width)
            store(s.now.gamma, &gamma[first, 0], s.terms, used, s.terms)
            store(s.now.delta, &delta[first, 0], s.cells, used, s.cells)
            store(<lanes*>&s.hyper, &hyper[first, 0], 2, used, 2)
            store(s.tallies, &tallies[first, 0], 3, used, 3)
