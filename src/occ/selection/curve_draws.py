"""Turns the posterior of an efficiency curve into a few modes of the map.

A map is linear in the curve, so each mode of the curve's draws is summed over the stars just once.
"""

import numpy as np

from occ.support.types import Array, Matrix
from occ.survey.map_draws import principal_modes

# Draws are smooth, so this many points tell their modes apart.
_TELLING_POINTS = 200
# A point's relative error counts for less where the map is under this share of its period's peak.
_FAINT = 0.01
# Each mode costs every estimator time. Losing this share narrows the draws by only 0.05%.
_VARIANCE_LEFT_OUT = 1e-3


def curve_modes(deviations: Array, telling: Matrix) -> tuple[Matrix, Array]:
    """Weights (draw, mode) and modes (mode, ...) for the draws' ``deviations`` (draw, ...).

    The modes are chosen to suit ``telling``: the same draws, at the points that matter.
    """
    points = np.linspace(0, telling.shape[1] - 1, min(telling.shape[1], _TELLING_POINTS))
    weights, _ = principal_modes(telling[:, points.astype(np.intp)])
    # The weights are orthogonal, with a mean square of 1, so this is the least-squares fit.
    return weights, np.tensordot(weights.T, deviations, axes=1) / len(weights)


def fewer_modes(total: Array, modes: Array, weights: Matrix) -> tuple[Matrix, Array]:
    """Nearly the same draws of a map, whose last axis is radius, from the modes that it needs."""
    scale = np.maximum(total, _FAINT * total.max(axis=-1, keepdims=True))
    scale[scale <= 0] = 1
    mixing, fewer = principal_modes(modes.reshape(len(modes), -1), scale.ravel())
    # The weakest come last, so each sum is what would be lost without the modes from there on.
    variances = np.square(fewer / scale.ravel()).sum(axis=1)
    is_kept = np.cumsum(variances[::-1])[::-1] > _VARIANCE_LEFT_OUT * variances.sum()
    # This gives the weights a mean square of 1 again.
    size = np.sqrt(len(modes))
    return weights @ mixing[:, is_kept] / size, fewer[is_kept].reshape(-1, *total.shape) * size
