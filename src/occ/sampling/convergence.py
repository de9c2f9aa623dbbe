"""Convergence checks for draws of shape (chain, draw, ...), after Vehtari et al. (2021).

They give ArviZ's numbers, and a test holds them to that. ArviZ itself takes longer to import than
most fits take to run.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from occ.support.types import Array, Matrix, Vector

# Stands for an R-hat that is infinite or cannot be computed, so that it still fails any check.
_WORST_RHAT = 99.0
_FEWEST_DRAWS = 4


def ess(draws: ArrayLike) -> Array:
    """The bulk effective sample size of each quantity. Whatever we call an ESS comes from here.

    A constant has as many as it has draws. Chains too short to judge count as one draw each.
    """
    values = np.asarray(draws, dtype=np.float64)
    sizes = _of_each_quantity(_bulk_ess, values)
    return np.where(np.isfinite(sizes), sizes, len(values))


def rhat(draws: ArrayLike) -> Array:
    """The rank-normalised split R-hat of each quantity: 1 for a constant, and 99 at worst."""
    values = np.asarray(draws, dtype=np.float64)
    half = values.shape[1] // 2
    if len(values) == 1 and half:
        # R-hat compares chains, so a lone one stands in as two.
        values = values[0, : 2 * half].reshape(2, half, *values.shape[2:])
    ratios = _of_each_quantity(_rank_rhat, values)
    return np.where(np.ptp(values, axis=(0, 1)) == 0, 1.0, np.fmin(ratios, _WORST_RHAT))


def _of_each_quantity(check: Callable[[Matrix], float], values: Array) -> Array:
    """Apply a check to each quantity's half-chains. It is NaN where they cannot be judged."""
    results, length = np.full(values.shape[2:], np.nan), values.shape[1]
    if length < _FEWEST_DRAWS:
        return results
    half = length // 2
    with np.errstate(invalid="ignore", divide="ignore"):
        for index in np.ndindex(results.shape):
            chains = values[:, :, *index]
            if not np.isnan(chains).any():
                # A chain that drifts then shows as two that disagree.
                results[index] = check(np.vstack([chains[:, :half], chains[:, -half:]]))
    return results


def _normal_scores(chains: Matrix) -> Matrix:
    """Each draw's rank, as a quantile of the unit normal. Equal draws share their mean rank."""
    _, place, repeats = np.unique(chains.ravel(), return_inverse=True, return_counts=True)
    ranks = np.cumsum(repeats) - (repeats - 1) / 2
    scores: Vector = ndtri((ranks - 3 / 8) / (chains.size + 1 / 4))
    return scores[place].reshape(chains.shape)


def _variances(chains: Matrix) -> tuple[np.float64, np.float64]:
    """The variance within a chain, and that of the posterior as all the chains estimate it."""
    length = chains.shape[1]
    within = chains.var(axis=1, ddof=1).mean()
    return within, within * (length - 1) / length + chains.mean(axis=1).var(ddof=1)


def _rank_rhat(chains: Matrix) -> float:
    """The worse of two ratios: one sees chains that differ in place, and the other in spread."""
    ratios = []
    for values in chains, np.abs(chains - np.median(chains)):
        within, overall = _variances(_normal_scores(values))
        ratios.append(math.sqrt(overall / within))
    return max(ratios)


def _autocorrelation(chains: Matrix) -> Vector:
    """At each lag. It stays high if the chains disagree, however well each of them mixes."""
    length = chains.shape[1]
    # Padded, so that a chain's end does not wrap round to its start, and to a quick length.
    padded = 2 ** math.ceil(math.log2(2 * length))
    spectra = np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), padded)
    power = np.mean(spectra.real**2 + spectra.imag**2, axis=0)
    covariance = np.fft.irfft(power, padded)[:length] / length
    within, overall = _variances(chains)
    correlation: Vector = 1 - (within - covariance) / overall
    correlation[0] = 1
    return correlation


def _bulk_ess(chains: Matrix) -> float:
    if chains.min() == chains.max():
        return chains.size
    correlation = _autocorrelation(_normal_scores(chains))
    # Geyer (1992): the true sums of pairs of lags are positive and falling. The rest is noise.
    count = max((len(correlation) - 1) // 2, 1)
    even, odd = correlation[: 2 * count].reshape(count, 2).T
    pairs = even + odd
    end = int(np.argmax(pairs <= 0)) if (pairs <= 0).any() else count - 1
    # One more lag steadies the estimate for chains that alternate.
    last_lag = even[end] if pairs[end] >= 0 else max(even[end], 0)
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + last_lag
    return float(chains.size / max(time, 1 / math.log10(chains.size)))
