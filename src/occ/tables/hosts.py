"""What a candidate takes from its host star."""

from typing import Any

import numpy as np
import pandas as pd

from occ.support.columns import numbers, source_of
from occ.support.constants import EARTH_RADII_PER_SOLAR_RADIUS
from occ.support.errors import InputError
from occ.support.name_columns import STAR_KEYS
from occ.support.notes import collect_notes, note
from occ.support.types import Vector
from occ.survey import orbits
from occ.survey.provenance import check_sample, with_sample
from occ.survey.star_sets import StarSet
from occ.tables import catalogs
from occ.tables.names import (
    ERRORS,
)
from occ.tables.reading import drop_rows


def optional(table: pd.DataFrame, column: str, **rules: Any) -> Vector:
    """A column's checked values, all missing if it is absent."""
    if column not in table:
        return np.full(len(table), np.nan)
    return numbers(table, column, allow_missing=True, **rules)


def in_sample(table: pd.DataFrame, stars: pd.DataFrame) -> pd.DataFrame:
    """The candidates of these stars, each with its host's row number."""
    sample = StarSet.of(stars)
    if (place := sample.rows_of(table, "candidate")) is None:
        raise InputError(
            f"To match {source_of(table)} to the stars of {source_of(stars)}, both need the same "
            f"one of {', '.join(STAR_KEYS)}. Name it with `columns`."
        )
    # A table that we read before may already have lost the planets of some of these stars.
    check_sample(table, sample, "the given", exact=False)
    unmatched = place < 0
    table = with_sample(table.assign(_host=place), sample)
    return drop_rows(table, unmatched, "host not in the sample", routine=not unmatched.all())


def host_columns(table: pd.DataFrame, hosts: pd.DataFrame) -> dict[str, Vector]:
    radius = optional(hosts, "radius", positive=True, noun="star")
    teff = optional(hosts, "teff", positive=True, noun="star")
    mass = optional(hosts, "mass", positive=True, noun="star").copy()
    if (derived := np.isnan(mass) & np.isfinite(radius + optional(hosts, "logg"))).any():
        # The completeness stage reports this fallback, for the whole sample.
        with collect_notes():
            mass[derived] = orbits.stellar_mass(hosts[derived])
    light = orbits.luminosity(radius, teff)
    found = {"teff": teff, "feh": optional(hosts, "feh"), "star_mass": mass, "star_radius": radius}
    there = {"teff": "teff" in hosts, "feh": "feh" in hosts, "star_radius": "radius" in hosts}
    there["star_mass"] = "mass" in hosts or ("logg" in hosts and "radius" in hosts)
    if "period" in table and there["star_mass"]:
        found["instellation"] = orbits.instellation(table["period"].to_numpy(), mass, light)
    elif "au" in table:
        found["instellation"] = light / table["au"].to_numpy() ** 2
    there["instellation"] = there["teff"] and there["star_radius"]
    return {name: values for name, values in found.items() if there[name]}


def radius_from_ratio(table: pd.DataFrame, hosts: pd.DataFrame) -> dict[str, Vector]:
    """Section 3.2 of Bryson et al. (2020): each side's errors add in quadrature."""
    ratio = table[catalogs.KOI_RATIO].to_numpy()
    size = numbers(hosts, "radius", positive=True, noun="host")
    radii = {"radius": ratio * size}
    parts = {catalogs.KOI_RATIO: (table, size), "radius": (hosts, ratio)}
    given = [name for name, (owner, _) in parts.items() if all(name + e in owner for e in ERRORS)]
    if len(given) == 1:
        whose = "radius ratios'" if given == [catalogs.KOI_RATIO] else "stellar radii's"
        note(f"The errors on planet radii come from the {whose} alone: the other table has none.")
    for end, sign in zip(ERRORS, (1, -1), strict=True) if given else ():
        terms = [parts[name][0][name + end].to_numpy() * parts[name][1] for name in given]
        radii["radius" + end] = sign * np.linalg.norm(terms, axis=0)
    return {name: values * EARTH_RADII_PER_SOLAR_RADIUS for name, values in radii.items()}
