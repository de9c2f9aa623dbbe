"""Sorts stars into groups so alike that each can share one efficiency curve and one histogram.

The sample is cut into slices by radius, each slice into tiers by sensitivity, and each tier into
groups by the shape of its stars' curves.
"""

import math

import numpy as np

from occ import kernels
from occ.support.types import Integers, Matrix, Vector

# A sample or a slice no larger than these is summed star by star, which is exact and as quick.
FEW_STARS, FEW_IN_SLICE = 1024, 128
_LEAST_SLICES, MOST_IN_SLICE = 6, 12_000
# In ln(radius). A slice's stars share the way that depth grows with the planet's size.
_WIDEST_SLICE = 0.23
# The smallest planets are found around a few stars only, whose errors would not average out. So
# the most sensitive stars of a slice stand alone, and each later tier is some times larger.
_LONE_STARS = 32
_TIERS = 3
_FEW_KINDS = 256


def _order(values: Vector) -> Integers:
    """Nearly the order that sorts them. Sorting 16-bit keys is stable, and ten times as fast."""
    low, high = values.min(), values.max()
    keys = (values - low) * (65535 / max(high - low, 1e-9))
    return np.argsort(keys.astype(np.uint16), kind="stable")


def equal_cells(values: Vector, widest: float) -> Integers:
    """Each value's cell from 0, when their range is cut into equal cells no wider than this."""
    above = values - values.min()
    reach = max(above.max(), widest)
    cells = math.ceil(reach / widest)
    cell: Integers = np.minimum((above * (cells / reach)).astype(np.intp), cells - 1)
    return cell


def radius_slices(radius: Vector) -> list[Integers]:
    """The positions of the stars in each slice."""
    size = min(math.ceil(len(radius) / _LEAST_SLICES), MOST_IN_SLICE)
    logs = np.log(radius)
    order, sizes = _order(logs), []
    for part in kernels.slices(len(radius), size):
        sizes += np.bincount(equal_cells(logs[order[part]], _WIDEST_SLICE)).tolist()
    # Within a slice the stars keep their order, which makes reading their columns far faster.
    in_slice = np.empty(len(radius), np.uint16)
    in_slice[order] = np.arange(len(sizes)).repeat(sizes)
    slices = np.split(np.argsort(in_slice, kind="stable"), np.cumsum(sizes))
    return [rows for rows in slices if len(rows)]


def copies_of_few(
    log_sensitivity: Vector, radius: Vector, window: Matrix
) -> tuple[Integers, Integers, Integers] | None:
    """If the stars are copies of a few: each kind's first row, each star's kind, and their counts.

    The errors of copies would add up where those of other stars average out.
    """
    if len(np.unique(log_sensitivity[: 2 * _FEW_KINDS])) > _FEW_KINDS:
        return None
    traits = log_sensitivity * radius + 1j * window.sum(axis=1)
    _, first, kind, count = np.unique_all(traits)
    return (first, kind, count) if len(first) <= _FEW_KINDS else None


def groups_in_slice(
    log_sensitivity: Vector, curve_class: Integers, rare: Integers
) -> tuple[Integers, int]:
    """Each star's group, from 0 with no gaps; and how many of the first groups hold a lone star.

    The ``rare`` stars stand alone, however sensitive they are.
    """
    best_first, classes = _order(-log_sensitivity), curve_class.max() + 1
    lone = np.union1d(best_first[:_LONE_STARS], rare)
    label = curve_class + len(lone)
    for tier in range(1, _TIERS):
        start = round(_LONE_STARS * (len(label) / _LONE_STARS) ** (tier / _TIERS))
        label[best_first[start:]] += classes
    label[lone] = np.arange(len(lone))
    is_used = np.bincount(label) > 0
    return (np.cumsum(is_used) - 1)[label], len(lone)
