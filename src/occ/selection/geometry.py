"""The chance and the length of a transit."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from occ.support.columns import numbers, require_columns, source_of
from occ.support.constants import AU_PER_SOLAR_RADIUS
from occ.support.errors import InputError
from occ.support.types import Array, Integers, Matrix, Vector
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


@dataclass(frozen=True)
class Product:
    """A matrix over (star, period), kept as two factors since it would take long to write out.

    ``of_period`` has one row for each star, or one for them all. Fortran's order suits the kernels.
    """

    of_star: Vector
    of_period: Matrix

    def whole(self, rows: Integers | slice = slice(None)) -> Matrix:
        """The matrix for these stars, in double precision."""
        of_period = self.of_period if len(self.of_period) == 1 else self.of_period[rows]
        return np.multiply(self.of_star[rows, None], of_period, dtype=np.float64)


def transit_factors(
    radius: Vector,
    mass: Vector,
    period: Matrix,
    boost: float = 1.0,
    duration_factor: Array | float = 1.0,
    precision: DTypeLike = np.float64,
) -> tuple[Product, Product]:
    """R / a, which up to 1 is the chance of a transit; and a central one's duration in hours.

    Orbits are circular, unless a ``boost`` to the chance and a ``duration_factor`` say otherwise.
    """
    of_star = (radius * AU_PER_SOLAR_RADIUS / np.cbrt(mass)).astype(precision)
    of_period = 1 / semi_major_axis(period, np.ones(1))
    hours = of_period * period * (24 / np.pi * duration_factor)
    return (
        Product(of_star, np.asfortranarray(boost * of_period, precision)),
        Product(of_star, np.asfortranarray(hours, precision)),
    )


def transit_geometry(radius: Vector, mass: Vector, period: Matrix) -> tuple[Matrix, Matrix]:
    """The chance of a transit, and a central one's duration in hours, shape (star, period)."""
    ratio, duration = transit_factors(radius, mass, period)
    return np.minimum(ratio.whole(), 1), duration.whole()
