"""Runs the CAR kernel: warms up, picks the moves, and thins until every parameter has mixed.

The kernel runs many short, independent Markov chains side by side, which we call runs. Each chain
that the user sees is several runs end to end, and holds every catalog equally.
"""

import math
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from occ import kernels
from occ._core.car_inputs import CarModel, Runs, Scalars, Tallies, Tuning
from occ.spatial import tuning as tune
from occ.spatial.mixing import autocorrelation_time, least_draws
from occ.support import limits
from occ.support.progress import track
from occ.support.types import Array, Integers, Matrix

_LEAST_RUNS = 16
# The runs start between these values of log sigma and the logit.
_LOWEST_FIRST_HYPER, _HIGHEST_FIRST_HYPER = (-1.5, -1), (0, 4)
# One kernel call updates about this many cells, and so returns soon enough for Ctrl-C.
_CELLS_PER_CALL = {"compiled": 2_000_000, "numpy": 300_000}
_RUNS_PER_CALL = {"compiled": 8, "numpy": 16}

# Site moves alone are the quicker up to this autocorrelation time, in iterations.
_SITES_SUFFICE = 16
_MOST_CELLS_FOR_SITES = 200
# Autocorrelation times in draws. Site moves cost so little that they are thinned further.
_AIM_FOR_SITES, _AIM_FOR_BLOCKS, _TIME_ALLOWED = 1.3, 2.0, 3.5
# A short pilot's time is often too low by a third, and a second attempt costs more than thinning.
_TIME_TO_START_THINNING = 2.5
# The warm-up's lengths, in draws.
_BLOCK_ROUNDS = (8, 10, 14)
_SITE_PILOT, _BLOCK_PILOTS = 64, (32, 64, 64)
_TUNING_DRAWS = 256
_REFLECTIONS_PAY, _REFLECTIONS_SUFFICE = 0.6, 0.7  # above these acceptances
# The hyperparameters' spread may mix this many times slower than their means must.
_LEEWAY_FOR_SPREADS = 2
_ATTEMPTS = 5


class Draws(NamedTuple):
    """Arrays of shape (chain, draw, ...), and how they were made."""

    log_rate: Array
    beta: Array
    sigma2: Array
    phi: Array
    log_posterior: Array
    converged: bool
    about: dict[str, Any]


class Observed(NamedTuple):
    """The counts and the exposure of each catalog, both of shape (catalog, cell)."""

    counts: Matrix
    exposure: Matrix

    def select(self, rows: Integers) -> "Observed":
        return Observed(self.counts[rows], self.exposure[rows])


class _Layout(NamedTuple):
    """How the runs are ordered: each chain has ``repeats`` runs of each catalog."""

    chains: int
    catalogs: int
    repeats: int

    @property
    def runs(self) -> int:
        return self.chains * self.catalogs * self.repeats

    def catalog_of_each_run(self) -> Integers:
        return np.arange(self.runs) // self.repeats % self.catalogs


def sample(
    model: CarModel,
    catalogs: Observed,
    chains: int,
    draws: int,
    random: np.random.Generator,
    workers: int | None,
    backend: kernels.Backend,
) -> Draws:
    """Pool the posteriors of the ``catalogs``.

    Each chain takes the catalogs in order, so ``draws`` is rounded up to a multiple of them.
    """
    catalog_count, cells = catalogs.counts.shape
    # Enough runs to fill the vector lanes, and two of each catalog to compare.
    repeats = max(math.ceil(_LEAST_RUNS / chains / catalog_count), math.ceil(2 / chains))
    layout = _Layout(chains, catalog_count, repeats)
    per_catalog = math.ceil(draws / catalog_count)
    per_run = max(math.ceil(per_catalog / repeats), least_draws(layout.runs))
    limits.check_limit("chains x draws x cells", layout.runs * per_run * cells, limits.ARRAY_VALUES)

    # Warm up with the cheap site moves, and add the block moves only if those mix slowly.
    sampler = _start(model, catalogs, random, workers, backend)
    time = sampler.warm_up_sites() if sampler.spatial else math.inf
    aim = _AIM_FOR_SITES
    if time > _SITES_SUFFICE:
        time, aim = sampler.warm_up_blocks(), _AIM_FOR_BLOCKS

    # Draw, and draw again with more thinning until every parameter has mixed.
    thin, most_thin = 1, min(max(500_000 // cells, 16), 2000)
    for attempt in range(_ATTEMPTS):
        if attempt:
            sampler.learn()
        if attempt and sampler.tuning.reflections and not sampler.tuning.whitened_moves:
            # A lone reflection can stick, and it is the whitened move below that cures that.
            time = _TIME_ALLOWED
        # A long time is poorly measured, so approach it in stages.
        thin = round(thin * min(time / aim, 16))
        thin = min(max(thin, 2 if time > _TIME_TO_START_THINNING else 1), most_thin)
        if thin > 1:
            sampler.back_up_reflections()
        # The warm-up's own runs have settled already, unless they were slow.
        has_settled = thin == 1 and catalog_count == 1 and layout.runs == sampler.layout.runs
        sampler.branch(catalogs, layout)
        sampler.advance(per_run, thin, settle=0 if has_settled else 10 + 8 * thin)
        time = sampler.mixing_time()
        if time <= _TIME_ALLOWED or thin == most_thin:
            break

    scalars = Scalars.of(_as_chains(sampler.runs.scalars, layout, per_catalog))
    moves = {"site": sampler.tuning.sweeps, "block": sampler.tuning.leapfrogs}
    return Draws(
        log_rate=_as_chains(sampler.runs.log_rate, layout, per_catalog),
        beta=scalars.gamma @ model.rotation.T,
        sigma2=np.exp(2 * scalars.log_sigma),
        phi=model.phi_max / (1 + np.exp(-scalars.logit)),
        log_posterior=scalars.log_posterior,
        converged=time <= _TIME_ALLOWED,
        about={
            "moves": [name for name, used in moves.items() if used],
            "thin": thin,
            "autocorrelation_time": min(time, chains * catalog_count * per_catalog),
        },
    )


def _as_chains(values: Array, layout: _Layout, per_catalog: int) -> Array:
    """From (run, draw, value) to (chain, draw, value), keeping so many draws of each catalog."""
    width = values.shape[-1]
    by_catalog = values.reshape(layout.chains, layout.catalogs, -1, width)
    return by_catalog[:, :, :per_catalog].reshape(layout.chains, -1, width)


def _start(
    model: CarModel,
    catalogs: Observed,
    random: np.random.Generator,
    workers: kernels.Workers,
    backend: kernels.Backend,
) -> "_Sampler":
    """The warm-up's runs: pairs on the first few catalogs, with scattered hyperparameters."""
    if len(catalogs.counts) == 1:
        layout = _Layout(chains=_LEAST_RUNS, catalogs=1, repeats=1)
    else:
        layout = _Layout(chains=2, catalogs=_LEAST_RUNS // 2, repeats=1)
    counts, exposure = catalogs.select(layout.catalog_of_each_run() % len(catalogs.counts))
    mean_counts, mean_exposure = counts.mean(axis=0), exposure.mean(axis=0)
    gamma = tune.plain_regression(model, mean_counts, mean_exposure)
    gamma = tune.follow_exposure(model, gamma, mean_counts, mean_exposure, exposure)
    tuning = tune.untuned(model)
    if not model.order.size:
        # With no field, the Hamiltonian move of gamma is the only one.
        one_draw = gamma[:, None]
        tuning = tune.fit_quadratic(model, tuning, exposure, one_draw @ model.design.T, one_draw)
        tuning = tuning._replace(sweeps=0, centred_moves=0, leapfrogs=2)
    cells, terms = model.design.shape
    runs = Runs(
        counts=counts,
        exposure=exposure,
        keys=np.zeros(layout.runs, np.uint64),
        gamma=gamma,
        delta=np.zeros(counts.shape),
        hyper=random.uniform(_LOWEST_FIRST_HYPER, _HIGHEST_FIRST_HYPER, (layout.runs, 2)),
        tallies=np.zeros((layout.runs, len(Tallies._fields))),
        log_rate=np.empty((layout.runs, 0, cells)),
        scalars=np.empty((layout.runs, 0, Scalars.width(terms))),
    )
    return _Sampler(model, tuning, random, workers, backend, runs, layout)


@dataclass
class _Sampler:
    """Some runs and their latest draws."""

    model: CarModel
    tuning: Tuning
    random: np.random.Generator
    workers: kernels.Workers
    backend: kernels.Backend
    runs: Runs
    layout: _Layout

    @property
    def spatial(self) -> bool:
        return bool(self.model.order.size)

    def warm_up_sites(self) -> float:
        """Returns the site moves' autocorrelation time in iterations; infinity on a large grid."""
        thin = 2
        self.advance(8, thin)
        self.learn()
        if len(self.model.design) > _MOST_CELLS_FOR_SITES:
            return math.inf
        self.advance(_SITE_PILOT, thin, settle=32)
        self.learn()
        return thin * self.mixing_time()

    def warm_up_blocks(self) -> float:
        """Add the block moves. Returns the autocorrelation time in iterations."""
        if self.spatial:
            self.learn_quadratic()
            self.tuning = self.tuning._replace(
                centred_moves=10, leapfrogs=2, whitened_moves=2, reflections=1
            )
        for iterations in _BLOCK_ROUNDS:
            self.advance(iterations)
            self.learn()
        if self.spatial:
            self.choose_hyper_moves()
        # Slow mixing may only mean that the runs have not yet settled.
        for draws in _BLOCK_PILOTS:
            self.advance(draws)
            time = self.mixing_time()
            self.learn(has_settled=time <= _TIME_ALLOWED)
            if time <= _TIME_ALLOWED:
                break
            self.back_up_reflections()
        return time

    def choose_hyper_moves(self) -> None:
        """Keep the reflections, the whitened moves, or both."""
        accepted = self.mean_tallies().reflections_accepted
        if accepted < _REFLECTIONS_PAY:
            # The hyperparameters are far from Gaussian.
            self.tuning = self.tuning._replace(whitened_moves=3, reflections=0)
        elif accepted > _REFLECTIONS_SUFFICE:
            # The pilot will show if they need backing up.
            self.tuning = self.tuning._replace(whitened_moves=0, reflections=1)
        else:
            self.tuning = self.tuning._replace(whitened_moves=1, reflections=1)

    def back_up_reflections(self) -> None:
        """Give them a whitened move. Without one, those of two iterations all but cancel."""
        if self.tuning.reflections:
            self.tuning = self.tuning._replace(whitened_moves=1)

    def branch(self, catalogs: Observed, layout: _Layout) -> None:
        """Carry on from the present states, with as many runs as the layout has."""
        # Without their draws, which would be copied for nothing.
        states = self.runs._replace(
            log_rate=self.runs.log_rate[:, :0], scalars=self.runs.scalars[:, :0]
        )
        parents = states.select(np.arange(layout.runs) % self.layout.runs)
        counts, exposure = catalogs.select(layout.catalog_of_each_run())
        gamma = tune.follow_exposure(
            self.model, parents.gamma, counts.mean(axis=0), parents.exposure, exposure
        )
        self.runs = parents._replace(counts=counts, exposure=exposure, gamma=gamma)
        self.layout = layout

    def advance(self, draws: int, thin: int = 1, settle: int = 0) -> None:
        """Replace the draws with new ones, ``thin`` iterations apart, after ``settle`` others."""
        kernel = kernels.load("car", self.backend)
        count, (cells, terms) = self.layout.runs, self.model.design.shape
        self.runs = self.runs._replace(
            keys=np.frombuffer(self.random.bytes(8 * count), np.uint64),
            tallies=np.zeros_like(self.runs.tallies),
            log_rate=np.empty((count, draws, cells)),
            scalars=np.empty((count, draws, Scalars.width(terms))),
        )
        iterations = settle + draws * thin
        runs_per_call, iterations_per_call = self._size_of_a_call(iterations)
        chunks = [self.runs.select(part) for part in kernels.slices(count, runs_per_call)]
        # The kernel records nothing from iterations below zero.
        stops = [*range(-settle, draws * thin, iterations_per_call), draws * thin]
        for start, stop in track(pairwise(stops), "Sampling the spatial model", len(stops) - 1):
            step = partial(
                kernel.advance, self.model, self.tuning, start=start, stop=stop, thin=thin
            )
            list(kernels.map_chunks(step, chunks, self.workers))
        self.runs.tallies[:] /= iterations

    def _size_of_a_call(self, iterations: int) -> tuple[int, int]:
        """How many runs, and how many of their iterations, one call of the kernel takes."""
        cells, terms = self.model.design.shape
        # Long sides make the transforms dearer, and many terms the factorisations.
        sides = sum(self.model.shape)
        cost_in_cells = (cells + 20) * (1 + sides / 200 + terms / 20) + terms**3 / 20
        updates = _CELLS_PER_CALL[self.backend] / cost_in_cells
        group = _RUNS_PER_CALL[self.backend]
        # Short runs share a call, but there is still work for several threads.
        groups = max(1, int(updates / 4 / group / iterations))
        return group * groups, math.ceil(updates / group)

    def mixing_time(self) -> float:
        """The longest autocorrelation time of any parameter, in draws."""

        def time_of(draws: Array) -> float:
            return autocorrelation_time(draws.reshape(*self.layout, *draws.shape[1:]))

        scalars = Scalars.of(self.runs.scalars)
        times = [time_of(self.runs.log_rate)]
        times.append(time_of(np.dstack([scalars.gamma, scalars.log_posterior])))
        if self.spatial:
            times.append(time_of(scalars.hyper))
        if self.tuning.reflections:
            # A run that only swings from side to side has the right mean, and the wrong spread.
            distances = np.abs(scalars.hyper - np.median(scalars.hyper, axis=(0, 1)))
            times.append(time_of(distances) / _LEEWAY_FOR_SPREADS)
        return max(times)

    def mean_tallies(self) -> Tallies:
        """For one iteration of one run, over the latest draws."""
        return Tallies(*self.runs.tallies.mean(axis=0))

    def learn(self, *, has_settled: bool = False) -> None:
        """Tune the moves in use to the draws; to their later half, unless they had settled."""
        scalars, tallies = Scalars.of(self.runs.scalars), self.mean_tallies()
        hyper = scalars.hyper if has_settled else scalars.hyper[:, scalars.hyper.shape[1] // 2 :]
        self.tuning = tune.fit_reflection(self.tuning, scalars.log_sigma, tallies.squared_slope)
        self.tuning = tune.fit_proposal(self.tuning, hyper)
        self.tuning = tune.fit_logit_mirror(self.tuning, hyper)
        if self.tuning.leapfrogs:
            self.tuning = tune.fit_angle(self.tuning, tallies.hamiltonian_accepted)
            self.learn_quadratic()

    def learn_quadratic(self) -> None:
        """Fit the block moves' quadratic to a few of the later draws."""
        count, draws, _ = self.runs.log_rate.shape
        some_runs = slice(None, None, math.ceil(count / _TUNING_DRAWS))
        some_draws = slice(draws // 2, None, math.ceil(count * draws / 2 / _TUNING_DRAWS))
        log_rate = self.runs.log_rate[some_runs, some_draws]
        gamma = Scalars.of(self.runs.scalars[some_runs, some_draws]).gamma
        exposure = self.runs.exposure[some_runs]
        self.tuning = tune.fit_quadratic(self.model, self.tuning, exposure, log_rate, gamma)
