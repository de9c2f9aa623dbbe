"""Convergence checks for draws of shape (chain, draw, ...), after Vehtari et al. (2021)."""

import numpy as np
from numpy.typing import ArrayLike

from occ.support.types import Array

# Stands for an R-hat that is infinite or cannot be computed, so that it still fails any check.
_WORST_RHAT = 99.0


def ess(draws: ArrayLike) -> Array:
    """The bulk effective sample size of each quantity. Whatever we call an ESS comes from here.

    A constant has as many as it has draws. Chains too short to judge count as one draw each.
    """
    from arviz_stats.base import array_stats

    values = np.asarray(draws, dtype=np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        sizes = array_stats.ess(values, chain_axis=0, draw_axis=1)
    return np.where(np.isfinite(sizes), sizes, len(values))


def rhat(draws: ArrayLike) -> Array:
    """The rank-normalised split R-hat of each quantity: 1 for a constant, and 99 at worst."""
    from arviz_stats.base import array_stats

    values = np.asarray(draws, dtype=np.float64)
    half = values.shape[1] // 2
    if len(values) == 1 and half:
        # R-hat compares chains, so a lone one stands in as two.
        values = values[0, : 2 * half].reshape(2, half, *values.shape[2:])
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios = array_stats.rhat(values, chain_axis=0, draw_axis=1)
    return np.where(np.ptp(values, axis=(0, 1)) == 0, 1.0, np.fmin(ratios, _WORST_RHAT))
