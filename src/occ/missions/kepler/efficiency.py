"""Detection efficiency against expected MES, before vetting and smearing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import pandas as pd

from occ._core.knots import KNOTS
from occ.missions.kepler.noise import observing_time
from occ.missions.kepler.public_files import fetch
from occ.selection.geometry import star_values
from occ.support.notes import counted, note
from occ.support.types import Array, Integers, Matrix, Vector

# The pipeline searched from the first of these periods, and injections reached the second.
SEARCHED_PERIODS = (0.5, 500.0)
# DR25 tabulates efficiency in period bins, so completeness steps at each of these periods.
PERIOD_STEPS = np.array([50.0, 100.0, 200.0, 400.0])
DR25_FILES = (
    "dr25/detectEffData_alpha_base_02272017.txt",
    "dr25/detectEffData_alpha12_SlopeLongShort_02272017.txt",
    "dr25/detectEffData_alpha12_02272017.h5",
)
_TYPICAL_SHORT_SLOPE = -0.62


class Efficiency(Protocol):
    """The efficiency of some stars."""

    def take(self, stars: Integers) -> Self:
        """The same model, for some of its stars."""

    def curves(self, group: Integers) -> Array:
        """The curves of each group of like stars, shape (group, period bin, knot)."""


def gamma_curve(mes: Vector) -> Vector:
    """The mean efficiency of Christiansen (2017, KSCI-19110)."""
    from scipy.special import gammainc

    return np.asarray(0.940 * gammainc(30.87, mes / 0.271), dtype=np.float64)


@dataclass(frozen=True)
class GammaEfficiency:
    """One curve for every star and period."""

    curve: Vector

    @classmethod
    def of(cls, stars: pd.DataFrame, long_slope: Vector) -> Self:
        return cls(gamma_curve(KNOTS))

    def take(self, stars: Integers) -> Self:
        return self

    def curves(self, group: Integers) -> Array:
        return np.tile(self.curve, (group.max() + 1, len(PERIOD_STEPS) + 1, 1))


def _bracket(grid: Vector, values: Vector) -> tuple[Integers, Vector]:
    """Linear interpolation's lower entry and upper share; the edge cells extend outwards."""
    # On so short a grid, counting is several times as fast as searching.
    low = (values >= grid[1:-1, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
    return low, (values - grid[low]) / np.diff(grid)[low]


def _read_table(path: Path, mes: Vector) -> tuple[list[Vector], Matrix]:
    """A table's other axes, and its values at these MES, shape (other entries, MES)."""
    *columns, values = np.loadtxt(path, unpack=True)
    own_mes, *axes = (np.unique(column) for column in columns)
    values = values[np.lexsort(columns[::-1])].reshape(len(own_mes), -1).T
    low, share = _bracket(own_mes, mes)
    return axes, values[:, low] * (1 - share) + values[:, low + 1] * share


@cache
def _dr25_basis(base_path: Path, slope_path: Path, fit_path: Path) -> tuple[Array, list[Vector]]:
    """Rows for the observing time, each stellar radius and each pair of slopes; and their axes."""
    import h5py

    with h5py.File(fit_path) as fit:
        mes, middles = fit["mesValues"][:], fit["midPers"][:]
        per_transit, per_correction, constant = np.moveaxis(fit["fitCoeffs"][:], -1, 0)
        full_order = fit["fitOrder"][:] != 1
    radii, base = _read_table(base_path, mes)
    slopes, correction = _read_table(slope_path, mes)
    even = np.concatenate(
        [
            [full_order * per_transit / middles[:, None]],
            base[:, None] + constant,
            correction[:, None] * full_order * per_correction,
        ]
    )
    basis = np.pad(even, [(0, 0), (0, 0), (1, len(KNOTS) - len(mes) - 1)])
    # A star's two radius weights add up to 1, which makes its curve 1 past the last even knot.
    basis[1 : 1 + len(base), :, 1 + len(mes) :] = 1
    return basis, radii + slopes


@dataclass(frozen=True)
class DR25Efficiency:
    """The per-star model of Burke & Catanzarite (2017, KSCI-19111).

    A star's curves are a weighted sum of a few rows of ``basis`` (row, period bin, knot), which is
    tabulated at the radii, long slopes and short slopes in ``axes``.
    """

    basis: Array
    axes: list[Vector]
    radius: Vector
    long_slope: Vector
    short_slope: Vector
    days_observed: Vector

    @classmethod
    def of(cls, stars: pd.DataFrame, long_slope: Vector) -> Self:
        basis, axes = _dr25_basis(*map(fetch, DR25_FILES))
        if "cdppslpshrt" in stars:
            short_slope = star_values(stars, "cdppslpshrt")
        else:
            short_slope = np.broadcast_to(_TYPICAL_SHORT_SLOPE, len(stars))
            note(
                f"The table has no cdppslpshrt, so the dwarfs' typical {_TYPICAL_SHORT_SLOPE} is "
                f"assumed for {counted(len(stars), 'star')}."
            )
        span, duty = observing_time(stars)
        return cls(basis, axes, star_values(stars, "radius"), long_slope, short_slope, span * duty)

    def take(self, stars: Integers) -> Self:
        return replace(
            self,
            radius=self.radius[stars],
            long_slope=self.long_slope[stars],
            short_slope=self.short_slope[stars],
            days_observed=self.days_observed[stars],
        )

    def curves(self, group: Integers) -> Array:
        sizes = np.bincount(group)
        weights = np.zeros(len(sizes) * len(self.basis))
        first_row = group * len(self.basis)
        for row, weight in self._terms():
            np.add.at(weights, first_row + row, weight)
        means = weights.reshape(len(sizes), -1) / sizes[:, None]
        is_used = means.any(axis=0)
        raw = np.tensordot(means[:, is_used], self.basis[is_used], axes=1)
        # The tables reach 2 at high MES, so clip before vetting or the vetting loss disappears.
        return np.clip(raw, 0, 1, out=raw)

    def _terms(self) -> list[tuple[Integers, Vector]]:
        """Pairs of a row of the basis and its weight, with an entry for each star."""
        radii, long_slopes, short_slopes = self.axes
        i, larger = _bracket(radii, np.clip(self.radius, 0.1, 1.25))
        j, steeper = _bracket(long_slopes, self.long_slope)
        k, shorter = _bracket(short_slopes, np.clip(self.short_slope, -0.8, 1.2))
        corner = 1 + len(radii) + j * len(short_slopes) + k
        return [
            (np.zeros_like(i), self.days_observed),
            (1 + i, 1 - larger),
            (2 + i, larger),
            (corner, (1 - steeper) * (1 - shorter)),
            (corner + 1, (1 - steeper) * shorter),
            (corner + len(short_slopes), steeper * (1 - shorter)),
            (corner + len(short_slopes) + 1, steeper * shorter),
        ]


EFFICIENCY_MODELS: dict[str, Callable[[pd.DataFrame, Vector], Efficiency]] = {
    "dr25": DR25Efficiency.of,
    "gamma": GammaEfficiency.of,
}
