"""A quick convergence check on every parameter, by which the sampler decides how long to run.

Ranks and FFTs over thousands of cells would take longer than the sampling; this takes one pass.
It is no ESS, and must not be turned into one: that is ``sampling.convergence.ess``.
"""

import math

import numpy as np

from occ.kernels import slices
from occ.support.types import Array, Vector

_LEAST_BATCHES = 128
_SHORTEST_BATCH = 4
_DRAWS_FOR_THE_RANGE = 32
_VALUES_AT_ONCE = 100_000


def least_draws(runs: int) -> int:
    """How many draws each of this many runs needs, to be judged."""
    return _SHORTEST_BATCH * math.ceil(_LEAST_BATCHES / runs)


def autocorrelation_time(draws: Array) -> float:
    """The longest, in draws, of any parameter in (chain, catalog, run, draw, parameter).

    It is the analysis-of-variance ratio among the batches of one catalog, so runs that disagree
    count as heavily as runs that drift.
    """
    chains, catalogs, _, length, parameters = draws.shape
    runs = draws.reshape(-1, length, parameters)
    batches = math.ceil(_LEAST_BATCHES / len(runs))
    batch_length = length // batches
    means, within = _batch_moments(runs, batches, batch_length)
    if not (within > 0).all():
        return math.inf
    by_catalog = means.reshape(chains, catalogs, -1, parameters)
    between = batch_length * by_catalog.var(axis=(0, 2), ddof=1)
    return float((between.mean(axis=0) / within).max())


def _batch_moments(runs: Array, batches: int, batch_length: int) -> tuple[Array, Vector]:
    """The means (run, batch, parameter), and each parameter's variance within a batch."""
    count, _, parameters = runs.shape
    # Holding the draws to the range of a few of them does the work of ranks on heavy tails.
    low, high = _range_of_a_few(runs)
    means, squares = np.empty((count, batches, parameters)), np.zeros(parameters)
    for part in slices(count, math.ceil(_VALUES_AT_ONCE / runs[0].size)):
        # Measured from `low`, the squares keep their precision however large the mean is.
        held = runs[part, : batches * batch_length] - low
        # np.clip is several times slower with a limit for each parameter.
        np.minimum(held, high - low, out=held)
        held.clip(min=0, out=held)
        # The letters are run, batch, draw and parameter. These sums are quicker by einsum.
        by_batch = held.reshape(-1, batches, batch_length, parameters)
        means[part] = np.einsum("rbdp->rbp", by_batch) / batch_length
        squares += np.einsum("rdp,rdp->p", held, held)
    scatter = squares - batch_length * np.einsum("rbp,rbp->p", means, means)
    return means, scatter / (count * batches * (batch_length - 1))


def _range_of_a_few(runs: Array) -> tuple[Vector, Vector]:
    """Each parameter's least and greatest value among a few evenly spaced draws."""
    count, length, _ = runs.shape
    picks = np.linspace(0, count * length - 1, _DRAWS_FOR_THE_RANGE).astype(int)
    run, draw = np.divmod(picks, length)
    few = runs[run, draw]
    return few.min(axis=0), few.max(axis=0)
