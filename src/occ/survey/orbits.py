"""Kepler's law for circular orbits, in days, au and solar units. Arguments broadcast."""

import numpy as np
import pandas as pd

from occ.support.columns import numbers, refuse_rows, source_of
from occ.support.constants import DAYS_PER_YEAR, SOLAR_LOGG, SOLAR_TEFF
from occ.support.errors import InputError
from occ.support.notes import counted, note
from occ.support.types import Array, Vector


def semi_major_axis(period: Array, mass: Array) -> Array:
    """In au."""
    distance: Array = np.cbrt(mass) * np.cbrt(period / DAYS_PER_YEAR) ** 2
    return distance


def luminosity(radius: Array, teff: Array) -> Array:
    """In solar luminosities."""
    return radius**2 * (teff / SOLAR_TEFF) ** 4


def instellation(period: Array, mass: Array, luminosity: Array) -> Array:
    """The starlight that a planet receives, in units of the Earth's."""
    return luminosity / semi_major_axis(period, mass) ** 2


def period_at(instellation: Array, mass: Array, luminosity: Array) -> Array:
    """The period at which a planet receives this instellation."""
    return DAYS_PER_YEAR * luminosity**0.75 / np.sqrt(mass) * instellation**-0.75


def stellar_mass(stars: pd.DataFrame) -> Vector:
    """The table's ``mass`` or, for a star without one, the mass that its ``logg`` implies.

    A mass of 0 is DR25's way to say none.
    """
    mass = np.full(len(stars), np.nan)
    if "mass" in stars:
        given = numbers(stars, "mass", 0, 300, allow_missing=True, noun="star")
        mass = np.where(given == 0, np.nan, given)
    elif "logg" not in stars:
        raise InputError(f"{source_of(stars)}: no column mass, and no logg to derive it from.")
    if (absent := np.isnan(mass)).any():
        if "logg" not in stars:
            refuse_rows(stars, absent, "no mass, and no logg to derive it from", noun="star")
        rest = stars[absent]
        logg = numbers(rest, "logg", -2, 10, noun="star", advice="They have no mass either.")
        refuse_rows(rest, logg == 0, "no mass, and a logg of 0", noun="star")
        radius = numbers(rest, "radius", positive=True, noun="star")
        mass[absent] = 10 ** (logg - SOLAR_LOGG) * radius**2
        note(f"Mass is derived from logg and radius for {counted(len(rest), 'star')}.")
    return mass
