"""The sum of a search's completeness over its stars, in chunks that any worker can take."""

import math
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from occ import kernels
from occ.selection.orbit_axes import OrbitAxis
from occ.support.progress import track
from occ.support.types import Array, Integers, Matrix, Vector

# A chunk of this many (star, period, radius) cells takes a few hundredths of a second.
_CELLS_PER_CHUNK = 2**25
# A sum over this many stars is so smooth in radius that a cubic through points this far apart in
# ln(radius) follows it to about 1e-5 of its peak.
_SMOOTH_STARS, _SMOOTH_STEP = 1000, 0.01


class SearchedStars(Protocol):
    """Some stars as a search sees them. It is small and picklable, for a cluster's sake."""

    @property
    def stars_per_chunk(self) -> int:
        """Few enough that a chunk ends promptly."""

    def in_best_order(self, rows: Integers) -> Integers:
        """These stars, with those that can share work side by side."""

    def take(self, rows: Integers) -> Self:
        """Some of the stars."""

    def summed(self, period: Matrix, radius: Vector, weight: Matrix) -> Array:
        """Their detection and total completeness, shape (2, period, radius).

        ``period`` and its ``weight`` have one row for each star, or one for them all.
        """


@dataclass(frozen=True)
class _Chunk:
    """Some stars of one group, with all that another machine needs to sum them."""

    group: int
    stars: SearchedStars
    orbit: OrbitAxis
    radius: Vector


def _sum_chunk(chunk: _Chunk) -> tuple[int, Array]:
    period, weight = chunk.orbit.periods()
    return chunk.group, chunk.stars.summed(period, chunk.radius, weight)


def _computed_radii(radius: Vector, stars: int) -> Vector:
    """The radii at which to sum: the user's own, unless a cubic through fewer serves as well."""
    enough = 4 + math.ceil(math.log(radius[-1] / radius[0]) / _SMOOTH_STEP)
    if stars < _SMOOTH_STARS or len(radius) < 2 * enough:
        return radius
    return np.geomspace(radius[0], radius[-1], enough)


def sum_over_stars(
    stars: SearchedStars,
    groups: list[Integers],
    orbit: OrbitAxis,
    radius: Vector,
    workers: kernels.Workers,
) -> Array:
    """Each group's detection and total completeness, shape (2, group, orbit, radius)."""
    computed = _computed_radii(radius, min(len(rows) for rows in groups))
    size = _CELLS_PER_CHUNK // (len(orbit.points) * max(len(computed), 32))
    size = min(stars.stars_per_chunk, max(size, 8))
    parts = [
        (group, rows[part])
        for group, rows in enumerate(map(stars.in_best_order, groups))
        for part in kernels.slices(len(rows), size)
    ]
    chunks = (_Chunk(group, stars.take(rows), orbit.take(rows), computed) for group, rows in parts)
    sums: Array = np.zeros((2, len(groups), len(orbit.points), len(computed)))
    # Ctrl-C between two chunks would otherwise leave the pool open while its traceback lives.
    with closing(kernels.map_chunks(_sum_chunk, chunks, workers)) as results:
        for group, part in track(results, "Completeness", len(parts)):
            sums[:, group] += part
    if computed is not radius:
        from scipy.interpolate import PchipInterpolator

        sums = PchipInterpolator(np.log(computed), sums, axis=-1)(np.log(radius))
    return np.maximum(sums, 0, out=sums)
