"""A quick convergence check on every parameter, by which the sampler decides how long to run.

Ranks and FFTs over thousands of cells would take longer than the sampling; this takes one pass.
"""

import math

import numpy as np

from occ.kernels import slices
from occ.support.types import Array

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
    chains, catalogs, _, length, size = draws.shape
    runs = draws.reshape(-1, length, size)
    batches = math.ceil(_LEAST_BATCHES / len(runs))
    batch = length // batches
    # Holding the draws to the range of a few of them does the work of ranks on heavy tails.
    picks = np.linspace(0, len(runs) * length - 1, _DRAWS_FOR_THE_RANGE).astype(int)
    few = runs[np.divmod(picks, length)]
    low, high = few.min(axis=0), few.max(axis=0)
    means, squares = np.empty((len(runs), batches, size)), np.zeros(size)
    for part in slices(len(runs), math.ceil(_VALUES_AT_ONCE / runs[0].size)):
        held = np.clip(runs[part, : batches * batch], low, high)
        held -= low
        means[part] = np.einsum("rbdk->rbk", held.reshape(-1, batches, batch, size)) / batch
        squares += np.einsum("rdk,rdk->k", held, held)
    within = squares - batch * np.einsum("rbk,rbk->k", means, means)
    within /= len(runs) * batches * (batch - 1)
    between = batch * means.reshape(chains, catalogs, -1, size).var(axis=(0, 2), ddof=1)
    return float((between.mean(axis=0) / within).max()) if (within > 0).all() else math.inf
