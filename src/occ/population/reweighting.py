"""Turns one set of draws of the shape into draws from each of many catalogs' posteriors."""

from typing import Any, NamedTuple

import numpy as np

from occ import kernels
from occ.population.amplitude import AmplitudePrior
from occ.population.likelihood import Likelihood
from occ.sampling.importance import Proposals
from occ.support.types import Integers, Matrix, Singles, Vector
from occ.survey.map_draws import drawn

_WEIGHTS_PER_CHUNK = 2**19


class Reweighted(NamedTuple):
    """Each has a row for each catalog."""

    # Some draws, picked by weight, and the count that each expects of one planet per star.
    picks: Integers
    expected: Matrix
    # How many equal weights would be as uneven as the catalog's.
    worth: Vector
    means: Matrix


def reweight(
    likelihood: Likelihood,
    amplitude: AmplitudePrior,
    catalogs: Integers,
    proposals: Proposals,
    spots: Matrix,
    workers: int | None,
) -> Reweighted:
    """Pick the draws at some ``spots`` (catalog, pick), from 0 to 1, of each catalog's weights."""
    shapes, evaluator = proposals.parameters, likelihood.evaluator
    statistics, planets = likelihood.statistics[catalogs], likelihood.planets[catalogs]
    # How each catalog differs from the mean one is small, so single precision holds it.
    mean = statistics.mean(axis=0)
    varying = np.flatnonzero(np.ptp(statistics, axis=0))
    excess = (statistics[:, varying] - mean[varying]).astype(np.float32)
    features = np.empty((len(shapes), len(varying)), np.float32)

    def keep(rows: slice, values: Singles) -> None:
        values.take(varying, axis=1, out=features[rows], mode="clip")

    found, expected = evaluator.terms(shapes, mean, workers, keep)
    features -= features[0].copy()
    counts, which = np.unique(planets, return_inverse=True)
    common = found - proposals.log_tilt + amplitude.log_marginal(counts[:, None], expected)
    common = (common - common.max(axis=1, keepdims=True)).astype(np.float32)
    if (modes := likelihood.modes) is not None:
        mode_weights = modes.weights[catalogs].astype(np.float32)
        mode_shares = evaluator.expected_on(modes.exposures, shapes, workers).T
        mode_shares /= expected
    singles = shapes.astype(np.float32)

    def pick(rows: slice) -> tuple[Any, ...]:
        logs = excess[rows] @ features.T
        logs += common[which[rows]]
        if modes is not None:
            # How much more each catalog's draw of the map expects than the map itself.
            growth = drawn(np.ones(1, np.float32), mode_shares, mode_weights[rows])
            logs += amplitude.log_marginal_change(planets[rows], expected, growth)
        logs -= logs.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(logs, -40, out=logs), out=logs)
        totals = np.cumsum(weights, axis=1, dtype=np.float64)
        pairs = zip(totals, spots[rows], strict=True)
        picks = np.array([own.searchsorted(own[-1] * places) for own, places in pairs])
        return (
            picks,
            expected[picks] * (1 if modes is None else np.take_along_axis(growth, picks, axis=1)),
            totals[:, -1] ** 2 / np.vecdot(weights, weights),
            weights @ singles / totals[:, -1:],
        )

    chunks = kernels.slices(len(catalogs), 1 + _WEIGHTS_PER_CHUNK // len(shapes))
    parts = zip(*kernels.map_chunks(pick, chunks, workers), strict=True)
    return Reweighted(*map(np.concatenate, parts))
