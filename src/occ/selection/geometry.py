"""The chance and the length of a transit."""

import math

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from occ.support.columns import numbers, require_columns, source_of
from occ.support.constants import AU_PER_SOLAR_RADIUS
from occ.support.errors import InputError
from occ.support.types import Array, Matrix, Vector
from occ.survey.orbits import semi_major_axis, stellar_mass

CUT_ADVICE = 'Remove them, or apply the cuts "usable" or "bryson2020", which do.'


def star_values(
    stars: pd.DataFrame,
    column: str,
    low: float = -np.inf,
    high: float = np.inf,
    *,
    positive: bool = False,
) -> Vector:
    """A checked column of the stars. It may be the table's own memory, so do not keep it."""
    require_columns(stars, [column])
    values = stars[column].to_numpy()
    # A sum reads some thirty columns, and the full check of each would take longer than the sum.
    if values.dtype == np.float64 and values.ndim == 1 and len(values):
        least, most = values.min(), values.max()
        is_in_range = low <= least and most <= high and (least > 0 or not positive)
        if is_in_range and math.isfinite(least) and math.isfinite(most):
            return values
    return numbers(stars, column, low, high, positive=positive, noun="star", advice=CUT_ADVICE)


def star_sizes(stars: pd.DataFrame) -> tuple[Vector, Vector]:
    """Each star's radius and mass."""
    require_columns(stars, ["radius"])
    if stars.empty:
        raise InputError(f"{source_of(stars)}: there are no stars in the sample.")
    return star_values(stars, "radius", 0, 5000, positive=True), stellar_mass(stars)


def transit_geometry(
    radius: Vector,
    mass: Vector,
    period: Matrix,
    boost: float = 1.0,
    duration_factor: Array | float = 1.0,
    precision: DTypeLike = np.float64,
) -> tuple[Matrix, Matrix]:
    """The chance of a transit, and a central one's duration in hours, shape (star, period).

    Orbits are circular, unless a ``boost`` to the chance and a ``duration_factor`` say otherwise.
    """
    # R / a is a factor for the star times one for the period, so few cube roots are needed.
    of_star = (radius * AU_PER_SOLAR_RADIUS / np.cbrt(mass)).astype(precision)[:, None]
    of_period = 1 / semi_major_axis(period, np.ones(1))
    likelier = (boost * of_period).astype(precision)
    hours = (of_period * period * (24 / np.pi * duration_factor)).astype(precision)
    # The kernels run along the stars, which Fortran's order puts side by side.
    chance = np.multiply(of_star, likelier, order="F")
    if of_star.max(initial=0) * likelier.max(initial=0) > 1:
        np.minimum(chance, 1, out=chance)
    return chance, np.multiply(of_star, hours, order="F")
