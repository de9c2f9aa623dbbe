"""Runs the CAR kernel: warms up, picks the moves, and thins until every parameter has mixed.

The kernel runs many short, independent Markov chains side by side, which we call runs. Each chain
that the user sees is several runs end to end, and holds every catalog equally.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from occ import kernels
from occ._core.car_inputs import CarModel, Runs, Tuning
from occ.spatial import tuning as tune
from occ.spatial.mixing import autocorrelation_time, least_draws
from occ.support import limits
from occ.support.progress import track
from occ.support.types import Array, Matrix

_LEAST_RUNS = 16
# One kernel call updates about this many cells, and so returns soon enough for Ctrl-C.
_CELLS_PER_CALL = {"compiled": 2_000_000, "numpy": 300_000}
_RUNS_PER_CALL = {"compiled": 8, "numpy": 16}

# Site moves alone are the quicker up to this autocorrelation time, in iterations.
_SITES_SUFFICE = 16
_MOST_CELLS_FOR_SITES = 200
# Autocorrelation times in draws. Site moves cost so little that they are thinned further.
_AIM_FOR_SITES, _AIM_FOR_BLOCKS, _TIME_ALLOWED = 1.3, 2.0, 3.5
# The warm-up's lengths, in draws.
_BLOCK_ROUNDS = (8, 10, 14)
_SITE_PILOT, _BLOCK_PILOTS = 64, (32, 64, 64)
_TUNING_DRAWS = 256
_REFLECTIONS_PAY = 0.7  # above this acceptance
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


@dataclass
class _Sampler:
    """Some runs and their latest draws. ``layout`` is the runs' shape: (chain, catalog, run)."""

    model: CarModel
    tuning: Tuning
    random: np.random.Generator
    workers: kernels.Workers
    backend: kernels.Backend
    runs: Runs
    layout: tuple[int, int, int]

    @property
    def spatial(self) -> bool:
        return bool(self.model.order.size)

    def advance(self, draws: int, thin: int = 1, settle: int = 0) -> None:
        """Replace the draws with new ones."""
        kernel = kernels.load("car", self.backend)
        count, cells = self.runs.counts.shape
        self.runs = runs = self.runs._replace(
            keys=np.frombuffer(self.random.bytes(8 * count), np.uint64),
            tallies=np.zeros((count, 3)),
            log_rate=np.empty((count, draws, cells)),
            scalars=np.empty((count, draws, self.runs.scalars.shape[2])),
        )
        # Long sides make the transforms dearer, and many terms the factorisations.
        sides, terms = sum(self.model.exposure.shape), runs.gamma.shape[1]
        cost = (cells + 20) * (1 + sides / 200 + terms / 20) + terms**3 / 20
        updates, together = _CELLS_PER_CALL[self.backend] / cost, _RUNS_PER_CALL[self.backend]
        iterations = settle + draws * thin
        stops = [*range(-settle, draws * thin, math.ceil(updates / together)), draws * thin]
        # Short runs share a call, but there is still work for several threads.
        together *= max(1, int(updates / 4 / together / iterations))
        chunks = [runs.select(part) for part in kernels.slices(count, together)]
        for start, stop in track(pairwise(stops), "Sampling the spatial model", len(stops) - 1):

            def step(chunk: Runs, start: int = start, stop: int = stop) -> None:
                kernel.advance(self.model, self.tuning, chunk, start, stop, thin)

            list(kernels.map_chunks(step, chunks, self.workers))
        runs.tallies[:] /= iterations

    def mixing_time(self) -> float:
        """The longest autocorrelation time of any parameter, in draws."""
        runs = self.runs
        scalars = runs.scalars if self.spatial else np.delete(runs.scalars, [-3, -2], axis=2)
        return max(
            autocorrelation_time(draws.reshape(*self.layout, *draws.shape[1:]))
            for draws in (runs.log_rate, scalars)
        )

    def learn(self) -> None:
        """Tune the moves that are in use to the later half of the draws."""
        runs, tuning = self.runs, self.tuning
        draws = runs.log_rate.shape[1]
        acceptance, _, squared_slope = runs.tallies.mean(axis=0)
        tuning = tune.fit_reflection(tuning, runs.scalars[..., -3], squared_slope)
        self.tuning = tune.fit_proposal(tuning, runs.scalars[:, draws // 2 :, -3:-1])
        if tuning.leapfrogs:
            self.tuning = tune.fit_angle(self.tuning, acceptance)
            self.learn_quadratic()

    def learn_quadratic(self) -> None:
        count, draws, cells = self.runs.log_rate.shape
        rows = slice(None, None, math.ceil(count / _TUNING_DRAWS))
        some = rows, slice(draws // 2, None, math.ceil(count * draws / 2 / _TUNING_DRAWS))
        gamma = self.runs.scalars[some][..., :-3].reshape(-1, self.runs.gamma.shape[1])
        log_rate = self.runs.log_rate[some].reshape(-1, cells)
        self.tuning = tune.fit_quadratic(self.model, self.tuning, log_rate, gamma)

    def warm_up_sites(self) -> float:
        """Returns the site moves' autocorrelation time in iterations; infinity on a large grid."""
        self.advance(8, thin=2)
        self.learn()
        if self.model.exposure.size > _MOST_CELLS_FOR_SITES:
            return math.inf
        self.advance(_SITE_PILOT, thin=2, settle=32)
        self.learn()
        return 2 * self.mixing_time()

    def warm_up_blocks(self) -> float:
        """Add the block moves. Returns the autocorrelation time in iterations."""
        if self.spatial:
            self.learn_quadratic()
            self.tuning = self.tuning._replace(
                centred_moves=12, leapfrogs=2, whitened_moves=2, reflections=1
            )
        for iterations in _BLOCK_ROUNDS:
            self.advance(iterations)
            self.learn()
        if self.spatial:
            # Reflections pay only where log sigma is close to Gaussian.
            pay = int(self.runs.tallies[:, 1].mean() > _REFLECTIONS_PAY)
            self.tuning = self.tuning._replace(whitened_moves=3 - 2 * pay, reflections=pay)
        # Slow mixing may only mean that the runs have not yet settled.
        for draws in _BLOCK_PILOTS:
            self.advance(draws)
            self.learn()
            if (time := self.mixing_time()) <= _TIME_ALLOWED:
                break
        return time

    def branch(self, catalogs: Matrix, layout: tuple[int, int, int]) -> None:
        """Carry on from the present states, with as many runs as the layout has."""
        count, had = math.prod(layout), len(self.runs.keys)
        # Without their draws, which would be copied for nothing.
        bare = self.runs._replace(
            log_rate=self.runs.log_rate[:, :0], scalars=self.runs.scalars[:, :0]
        )
        runs = bare.select(np.arange(count) % had)
        self.runs = runs._replace(counts=catalogs[np.indices(layout)[1].ravel()])
        self.layout = layout


def _start(
    model: CarModel, catalogs: Matrix, random: np.random.Generator
) -> tuple[Tuning, Runs, tuple[int, int, int]]:
    """The warm-up's runs: pairs on the first few catalogs, with scattered hyperparameters."""
    layout = (_LEAST_RUNS, 1, 1) if len(catalogs) == 1 else (2, _LEAST_RUNS // 2, 1)
    counts = catalogs[np.indices(layout)[1].ravel() % len(catalogs)]
    gamma = tune.plain_regression(model, counts.mean(axis=0))[None]
    tuning = tune.untuned(model)
    if not model.order.size:
        tuning = tune.fit_quadratic(model, tuning, gamma @ model.design.T, gamma)
        tuning = tuning._replace(sweeps=0, centred_moves=0, leapfrogs=2)
    runs = Runs(
        counts=counts,
        keys=np.zeros(_LEAST_RUNS, np.uint64),
        gamma=gamma.repeat(_LEAST_RUNS, axis=0),
        delta=np.zeros(counts.shape),
        hyper=random.uniform([-1.5, -1], [0, 4], (_LEAST_RUNS, 2)),
        tallies=np.zeros((_LEAST_RUNS, 3)),
        log_rate=np.empty((_LEAST_RUNS, 0, counts.shape[1])),
        scalars=np.empty((_LEAST_RUNS, 0, gamma.size + 3)),
    )
    return tuning, runs, layout


def sample(
    model: CarModel,
    catalogs: Matrix,
    chains: int,
    draws: int,
    random: np.random.Generator,
    workers: int | None,
    backend: kernels.Backend,
) -> Draws:
    """Pool the posteriors of the counts ``catalogs``, of shape (catalog, cell).

    Each chain takes the catalogs in order, so ``draws`` is rounded up to a multiple of them.
    """
    number, cells = catalogs.shape
    repeats = max(math.ceil(_LEAST_RUNS / chains / number), math.ceil(2 / chains))
    count, share = number * chains * repeats, math.ceil(draws / number)
    length = max(math.ceil(share / repeats), least_draws(count))
    limits.check_limit("chains x draws x cells", count * length * cells, limits.ARRAY_VALUES)

    tuning, runs, layout = _start(model, catalogs, random)
    sampler = _Sampler(model, tuning, random, workers, backend, runs, layout)
    time = sampler.warm_up_sites() if sampler.spatial else math.inf
    aim = _AIM_FOR_SITES
    if time > _SITES_SUFFICE:
        time, aim = sampler.warm_up_blocks(), _AIM_FOR_BLOCKS
    thin, most_thin = 1, min(max(500_000 // cells, 16), 2000)
    for attempt in range(_ATTEMPTS):
        if attempt:
            sampler.learn()
        # A long time is poorly measured, so approach it in stages.
        thin = min(max(round(thin * min(time / aim, 16)), 1), most_thin)
        sampler.branch(catalogs, (chains, number, repeats))
        sampler.advance(length, thin, settle=10 + 8 * thin)
        time = sampler.mixing_time()
        if time <= _TIME_ALLOWED or thin == most_thin:
            break

    def pooled(values: Array) -> Array:
        by_chain = values.reshape(chains, number, repeats * length, -1)[:, :, :share]
        return by_chain.reshape(chains, number * share, -1)

    scalars = pooled(sampler.runs.scalars)
    moves = {"site": sampler.tuning.sweeps, "block": sampler.tuning.leapfrogs}
    return Draws(
        log_rate=pooled(sampler.runs.log_rate),
        beta=scalars[..., :-3] @ model.rotation.T,
        sigma2=np.exp(2 * scalars[..., -3]),
        phi=model.phi_max / (1 + np.exp(-scalars[..., -2])),
        log_posterior=scalars[..., -1],
        converged=time <= _TIME_ALLOWED,
        about={
            "moves": [name for name, used in moves.items() if used],
            "thin": thin,
            "autocorrelation_time": min(time, chains * number * share),
        },
    )
