"""Draws from the equal mixture of many catalogs' posteriors.

A run for each catalog is far too slow. One run on a widened posterior of their mean serves them
all, reweighted for each by a matrix product. Catalogs that it serves badly are run afresh.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from occ import kernels
from occ.population.amplitude import AmplitudePrior
from occ.population.likelihood import Likelihood
from occ.sampling.convergence import ess
from occ.sampling.ensemble import CHAINS, sample
from occ.sampling.priors import Prior
from occ.support import limits
from occ.support.types import Integers, Matrix, Singles, Vector
from occ.survey.map_draws import drawn

# Reweighting and resampling each lose part of a run's effective size; these leave a margin.
_RUN_ESS_PER_TARGET, _DRAWS_PER_TARGET = 2.2, 5
_KEPT_PER_ESS = 2
# A catalog with fewer effective draws than this would be biased by over 1% of its width.
_LEAST_EFFECTIVE_DRAWS = 100
_LEAST_RUN_ESS = 1000
_WEIGHTS_PER_CHUNK = 2**20


@dataclass(frozen=True)
class Pool:
    """``draws`` is (chain, draw, parameter), with F0 first. Each is of one ``catalog``."""

    draws: Matrix
    catalog: Integers
    runs: int
    warnings: list[str]


@dataclass(frozen=True)
class _Picks:
    """Draws of the shape, each with its catalog, its expected count and its place in its run."""

    catalog: Integers
    shapes: Matrix
    expected: Vector
    place: Vector


@dataclass
class _Pooler:
    likelihood: Likelihood
    amplitude: AmplitudePrior
    priors: dict[str, Prior]
    random: np.random.Generator
    each: int
    workers: int | None

    def run(
        self, group: Integers, power: float, wanted: float
    ) -> tuple[Matrix, Vector, float, list[str]]:
        """Sample the mean catalog's likelihood to a power: draws, values, efficiency, warnings."""
        statistics = self.likelihood.statistics[group].mean(axis=0)
        planets = np.asarray(self.likelihood.planets[group].mean())
        exposure = self.likelihood.exposure_of(group)

        def log_likelihood(shapes: Matrix) -> Vector:
            found, expected = self.likelihood.terms(shapes, statistics, self.workers, exposure)
            return power * (found + self.amplitude.log_marginal(planets, expected))

        if not self.priors:
            return np.empty((CHAINS, 0)), np.zeros(CHAINS), np.inf, []
        run = sample(log_likelihood, self.priors, self.random, target_ess=math.ceil(wanted))
        total, effective = run.log_likelihood.size, min(run.ess.values())
        # Draws beyond a few for each independent one would only slow the reweighting.
        some = np.linspace(0, total - 1, min(total, int(_KEPT_PER_ESS * effective))).astype(int)
        shapes = run.draws.reshape(total, -1)[some]
        return shapes, run.log_likelihood.ravel()[some], effective / len(some), list(run.warnings)

    def reweight(
        self, group: Integers, shapes: Matrix, values: Vector
    ) -> tuple[Integers, Vector, Matrix, Matrix]:
        """Each catalog's picks among the draws, effective draws, mean, and picks' ``expected``."""
        likelihood, statistics = self.likelihood, self.likelihood.statistics[group]
        found, expected = likelihood.terms(shapes, statistics.mean(axis=0), self.workers)
        numbers, which = np.unique(likelihood.planets[group], return_inverse=True)
        common = found - values + self.amplitude.log_marginal(numbers[:, None], expected)
        common = (common - common.max(axis=1, keepdims=True)).astype(np.float32)

        # How each catalog differs from the mean one is small, so single precision holds it.
        varying = np.flatnonzero(np.ptp(statistics, axis=0))
        excess = (statistics - statistics.mean(axis=0))[:, varying].astype(np.float32)
        features = np.empty((len(shapes), len(varying)), np.float32)
        typical = likelihood.features(shapes[:1])[:, varying]

        def fill(rows: slice) -> None:
            features[rows] = likelihood.features(shapes[rows]).take(varying, axis=1) - typical

        list(kernels.map_chunks(fill, likelihood.chunks(len(shapes)), self.workers))
        spots = (np.arange(self.each) + self.random.random((len(group), self.each))) / self.each
        singles = shapes.astype(np.float32)
        growth = self.expected_growth(group, shapes, expected)

        def pick(rows: slice) -> tuple[Any, ...]:
            weights = excess[rows] @ features.T
            weights += common[which[rows]]
            if growth is not None:
                ratios = growth(rows)
                planets = likelihood.planets[group[rows]]
                weights += self.amplitude.log_marginal_change(planets, expected, ratios)
            weights -= weights.max(axis=1, keepdims=True)
            np.exp(np.maximum(weights, -40, out=weights), out=weights)
            totals = np.cumsum(weights, axis=1, dtype=np.float64)
            picks = np.array(
                [t.searchsorted(t[-1] * s) for t, s in zip(totals, spots[rows], strict=True)]
            )
            own = 1 if growth is None else np.take_along_axis(ratios, picks, axis=1)
            return (
                picks,
                totals[:, -1] ** 2 / np.einsum("cs,cs->c", weights, weights),
                weights @ singles / totals[:, -1:],
                expected[picks] * own,
            )

        chunks = kernels.slices(len(group), 1 + _WEIGHTS_PER_CHUNK // len(values))
        parts = zip(*kernels.map_chunks(pick, chunks, self.workers), strict=True)
        picks, effective, means, picked_expected = map(np.concatenate, parts)
        return picks, effective, means, picked_expected

    def expected_growth(
        self, group: Integers, shapes: Matrix, expected: Vector
    ) -> Callable[[slice], Singles] | None:
        """For some of the group: how ``expected`` grows from the map to each one's own draw."""
        if (weights := self.likelihood.mode_weights) is None:
            return None
        shares = self.likelihood.expected_of_modes(shapes, self.workers).T / expected
        own, shares = weights[group].astype(np.float32), shares.astype(np.float32)
        return lambda rows: drawn(np.ones(1, np.float32), shares, own[rows])


def _halves(group: Integers, means: Matrix, scale: Vector) -> list[Integers]:
    """Split catalogs across the direction in which their posteriors differ most."""
    centred = (means - means.mean(axis=0)) / scale
    order = np.argsort(centred @ np.linalg.svd(centred, full_matrices=False)[2][0], kind="stable")
    return [half for half in np.array_split(group[order], 2) if len(half)]


def _pool_once(pooler: _Pooler, run_ess: float) -> Pool:
    likelihood, priors, random, each = pooler.likelihood, pooler.priors, pooler.random, pooler.each
    count = len(likelihood.planets)
    # Half the log-likelihood suits two parameters; more need less widening for the same loss.
    widened = 1 - 0.5 * math.sqrt(2 / max(len(priors), 2))
    groups: list[Integers] = [np.arange(count)]
    kept: list[_Picks] = []
    warnings: list[str] = []
    while groups:
        group = groups.pop()
        alike = not np.ptp(likelihood.statistics[group], axis=0).any()
        if likelihood.mode_weights is not None:
            alike = alike and not np.ptp(likelihood.mode_weights[group], axis=0).any()
        wanted = max(run_ess * len(group) / count, _LEAST_RUN_ESS)
        shapes, values, efficiency, trouble = pooler.run(group, 1 if alike else widened, wanted)
        picks, effective, means, expected = pooler.reweight(group, shapes, values)
        # A run that did not converge would not do so for a part of its catalogs either.
        served = (effective * efficiency >= _LEAST_EFFECTIVE_DRAWS) | alike | bool(trouble)
        if not served.all():
            groups += _halves(group[~served], means[~served], shapes.std(axis=0))
        picks = picks[served].ravel()
        catalog = np.repeat(group[served], each)
        kept.append(_Picks(catalog, shapes[picks], expected[served].ravel(), picks / len(shapes)))
        warnings += trouble

    catalog, shapes, expected, place = (
        np.concatenate([getattr(part, name) for part in kept])
        for name in ("catalog", "shapes", "expected", "place")
    )
    f0 = pooler.amplitude.draw(random, likelihood.planets[catalog], expected)
    # In the runs' own order, repeats and autocorrelation count against the ESS, as they should.
    order = np.lexsort([random.random(len(place)), place])
    draws = np.column_stack([f0, shapes])[order].reshape(CHAINS, -1, 1 + len(priors))
    return Pool(draws, catalog[order].reshape(CHAINS, -1), len(kept), list(dict.fromkeys(warnings)))


def pool(
    likelihood: Likelihood,
    amplitude: AmplitudePrior,
    priors: dict[str, Prior],
    random: np.random.Generator,
    target_ess: int,
    workers: int | None,
) -> Pool:
    """Equally many draws from each catalog's posterior, with a warning if they fall short."""
    varying = np.count_nonzero(np.ptp(likelihood.statistics, axis=0))
    reweighted = _KEPT_PER_ESS * _RUN_ESS_PER_TARGET * target_ess * varying
    limits.check_limit("values to reweight at this target_ess", reweighted, limits.ARRAY_VALUES)
    for aim in (target_ess, 2.5 * target_ess):
        each = CHAINS * math.ceil(_DRAWS_PER_TARGET * aim / len(likelihood.planets) / CHAINS)
        pooler = _Pooler(likelihood, amplitude, priors, random, each, workers)
        pooled = _pool_once(pooler, _RUN_ESS_PER_TARGET * aim)
        reached = float(np.min(ess(pooled.draws)))
        if reached >= target_ess or pooled.warnings:
            break
    if reached < target_ess:
        pooled.warnings.append(
            f"The fit reached an ESS of only {reached:,.0f}, not {target_ess:,}."
        )
    return pooled
