"""Transits of circular orbits."""

import numpy as np
import pandas as pd

from occ.support.columns import numbers, require_columns, source_of
from occ.support.constants import AU_PER_SOLAR_RADIUS
from occ.support.errors import InputError
from occ.support.types import Matrix, Vector
from occ.survey.orbits import semi_major_axis, stellar_mass

CUT_ADVICE = 'Remove them, or apply the cuts "usable" or "bryson2020", which do.'


def star_sizes(stars: pd.DataFrame) -> tuple[Vector, Vector]:
    """Each star's radius and mass."""
    require_columns(stars, ["radius"])
    if stars.empty:
        raise InputError(f"{source_of(stars)}: there are no stars in the sample.")
    radius = numbers(stars, "radius", 0, 5000, positive=True, noun="star", advice=CUT_ADVICE)
    return radius, stellar_mass(stars)


def transit_geometry(radius: Vector, mass: Vector, period: Matrix) -> tuple[Matrix, Matrix]:
    """The chance of a transit, and a central one's duration in hours, shape (star, period)."""
    ratio = radius[:, None] * AU_PER_SOLAR_RADIUS / semi_major_axis(period, mass[:, None])
    return np.minimum(ratio, 1), ratio * (24 / np.pi * period)
