"""Detection efficiency against expected MES, before vetting and smearing.

Both models have one form: a star's curves are a weighted sum of a few rows of a shared basis.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import gammainc

from occ._core.knots import KNOTS
from occ.missions.kepler.noise import observing_time
from occ.missions.kepler.public_files import fetch
from occ.selection.geometry import CUT_ADVICE
from occ.support.columns import numbers
from occ.support.interpolation import place_in, split_place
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


@dataclass(frozen=True)
class Efficiency:
    """``basis`` is (row, period bin, knot); ``rows`` and ``weights`` are (star, term)."""

    basis: Array
    rows: Integers
    weights: Matrix


def gamma_curve(mes: Vector) -> Vector:
    """The mean efficiency of Christiansen (2017, KSCI-19110)."""
    return np.asarray(0.940 * gammainc(30.87, mes / 0.271), dtype=np.float64)


def gamma_efficiency(stars: pd.DataFrame, long_slope: Vector) -> Efficiency:
    """One curve for every star and period."""
    basis = np.tile(gamma_curve(KNOTS), (1, len(PERIOD_STEPS) + 1, 1))
    return Efficiency(basis, np.zeros((len(stars), 1), np.intp), np.ones((len(stars), 1)))


def _bracket(grid: Vector, values: Vector) -> tuple[Integers, Vector]:
    """Linear interpolation's lower entry and upper share; the edge cells extend outwards."""
    low = split_place(place_in(grid, values), len(grid))[0]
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


def dr25_efficiency(stars: pd.DataFrame, long_slope: Vector) -> Efficiency:
    """The per-star model of Burke & Catanzarite (2017, KSCI-19111)."""
    basis, (radii, long_slopes, short_slopes) = _dr25_basis(*map(fetch, DR25_FILES))
    if "cdppslpshrt" in stars:
        short_slope = numbers(stars, "cdppslpshrt", noun="star", advice=CUT_ADVICE)
    else:
        short_slope = np.full(len(stars), _TYPICAL_SHORT_SLOPE)
        note(
            f"The table has no cdppslpshrt, so the dwarfs' typical {_TYPICAL_SHORT_SLOPE} is "
            f"assumed for {counted(len(stars), 'star')}."
        )
    i, larger = _bracket(radii, np.clip(numbers(stars, "radius"), 0.1, 1.25))
    j, steeper = _bracket(long_slopes, long_slope)
    k, shorter = _bracket(short_slopes, np.clip(short_slope, -0.8, 1.2))
    corner = 1 + len(radii) + j * len(short_slopes) + k
    span, duty = observing_time(stars)
    terms = [
        (np.zeros_like(i), span * duty),
        (1 + i, 1 - larger),
        (2 + i, larger),
        (corner, (1 - steeper) * (1 - shorter)),
        (corner + 1, (1 - steeper) * shorter),
        (corner + len(short_slopes), steeper * (1 - shorter)),
        (corner + len(short_slopes) + 1, steeper * shorter),
    ]
    rows, weights = zip(*terms, strict=True)
    return Efficiency(basis, np.column_stack(rows), np.column_stack(weights))


EFFICIENCY_MODELS: dict[str, Callable[[pd.DataFrame, Vector], Efficiency]] = {
    "dr25": dr25_efficiency,
    "gamma": gamma_efficiency,
}
