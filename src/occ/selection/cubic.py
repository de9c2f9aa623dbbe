"""Cubic interpolation between evenly spaced points."""

import numpy as np

from occ import kernels
from occ.support.types import Array, Vector

LEAST_POINTS = 4
_PLACES_AT_ONCE = 256


def cubic_at(values: Array, place: Vector) -> Array:
    """The values at some fractional indices into their last axis, from the nearest four."""
    table = values.reshape(-1, values.shape[-1])
    result = np.empty((len(table), len(place)))
    # Nearby places need few of the points, which keeps each matrix product small.
    for part in kernels.slices(len(place), _PLACES_AT_ONCE):
        first = np.clip(place[part].astype(np.intp) - 1, 0, table.shape[1] - LEAST_POINTS)
        x, start, stop = place[part] - first, first.min(), first.max() + LEAST_POINTS
        weights = np.zeros((stop - start, len(x)))
        weights[first - start + np.arange(LEAST_POINTS)[:, None], np.arange(len(x))] = [
            -(x - 1) * (x - 2) * (x - 3) / 6,
            x * (x - 2) * (x - 3) / 2,
            -x * (x - 1) * (x - 3) / 2,
            x * (x - 1) * (x - 2) / 6,
        ]
        np.matmul(table[:, start:stop], weights, out=result[:, part])
    return result.reshape(*values.shape[:-1], len(place))
