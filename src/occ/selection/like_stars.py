"""Sorts stars into groups so alike that each can share one efficiency curve and one histogram.

The sample is cut into slices by radius, each slice into tiers by sensitivity, and each tier into
groups by the shape of its stars' curves.
"""

import math

import numpy as np

from occ import kernels
from occ.support.types import Integers, Vector

# A sample or a slice no larger than these is summed star by star, which is exact and as quick.
FEW_STARS, FEW_IN_SLICE = 1024, 128
_LEAST_SLICES, MOST_IN_SLICE = 8, 8192
# In ln(radius). A slice's stars share the way that depth grows with the planet's size.
_WIDEST_SLICE = 0.3
# The smallest planets are found around a few stars only, whose errors would not average out. So
# the most sensitive stars of a slice stand alone, and each later tier is some times larger.
LONE_STARS = 32
_TIER_GROWTH = 4


def _order(values: Vector) -> Integers:
    """Nearly the order that sorts them. Sorting 16-bit keys is stable, and ten times as fast."""
    low, high = values.min(), values.max()
    keys = (values - low) * (65535 / max(high - low, 1e-9))
    return np.argsort(keys.astype(np.uint16), kind="stable")


def radius_slices(radius: Vector) -> list[Integers]:
    """The positions of the stars in each slice."""
    size = min(math.ceil(len(radius) / _LEAST_SLICES), MOST_IN_SLICE)
    logs = np.log(radius)
    order, slices = _order(logs), []
    for part in kernels.slices(len(radius), size):
        rows = order[part]
        low, high = logs[rows[[0, -1]]]
        if high - low > _WIDEST_SLICE:
            edges = np.linspace(low, high, 1 + math.ceil((high - low) / _WIDEST_SLICE))
            slices += np.split(rows, np.searchsorted(logs[rows], edges[1:-1]))
        else:
            slices.append(rows)
    # In the table's own order, which makes reading its columns five times as fast.
    return [np.sort(rows) for rows in slices if len(rows)]


def groups_in_slice(log_sensitivity: Vector, curve_class: Integers) -> Integers:
    """Each star's group, from 0 with no gaps. The first ``LONE_STARS`` hold one star each."""
    best_first, classes = _order(-log_sensitivity), curve_class.max() + 1
    label = curve_class + LONE_STARS
    tier_start = LONE_STARS
    while (tier_start := tier_start * _TIER_GROWTH) < len(label):
        label[best_first[tier_start:]] += classes
    label[best_first[:LONE_STARS]] = np.arange(LONE_STARS)
    is_used = np.bincount(label) > 0
    group: Integers = (np.cumsum(is_used) - 1)[label]
    return group
