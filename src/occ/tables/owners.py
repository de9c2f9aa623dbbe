"""Tells whether a column named just ``radius`` or ``mass`` is the planet's or its star's.

A table of stars has those very names, so a merge with one puts them beside the planet's own.
"""

import numpy as np
import pandas as pd

from occ.support.columns import source_of
from occ.support.errors import InputError
from occ.support.name_columns import STAR_KEYS
from occ.support.notes import note
from occ.support.types import Vector
from occ.survey.provenance import has_sample
from occ.tables.catalogs import KOI_RADIUS
from occ.tables.hosts import host_rows
from occ.tables.meaning import Meaning
from occ.tables.names import clean_star_names, floats
from occ.tables.units import convert, standard

_OF_A_STAR_TABLE = ("teff", "logg", "feh", "dataspan", "dutycycle")
_STELLAR_MASSES = (0.07, 5)
# Differences in the logarithm: those of rounding, and those between two papers' values.
_SAME, _SIMILAR = 0.03, 0.25
_FEWEST_SYSTEMS = 3


def _difference(values: Vector, others: Vector) -> float:
    """The typical gap between two columns, in the logarithm. Infinite if they share no row."""
    both = (values > 0) & (others > 0)
    return float(np.median(abs(np.log(values[both] / others[both])))) if both.any() else np.inf


def _is_the_hosts(name: str, meaning: Meaning, stars: pd.DataFrame | None) -> bool:
    """Whether the values are those known for the hosts, or the same for all planets of each."""
    table, values = meaning.table, floats(meaning.table, meaning.sources[name])
    if f"star_{name}" in table and table[f"star_{name}"].dtype.kind == "f":
        return _difference(values, table[f"star_{name}"].to_numpy()) < 1e-6
    keys = {key: table[meaning.sources[key]].array for key in STAR_KEYS if key in meaning.sources}
    named = pd.DataFrame(keys, index=table.index)
    named.attrs["source"] = source_of(table)
    named = clean_star_names(named, whole=False)
    if named.empty:
        return False
    if stars is not None and name in stars and (rows := host_rows(named, stars)) is not None:
        hosts = stars[name].to_numpy()[rows[rows >= 0]]
        # A lone planet may be as many Earths as its star is Suns.
        if len(hosts) > 1 and _difference(values[rows >= 0], hosts) < 1e-3:
            return True
    if any(catalog.default_flag for catalog in meaning.catalogs):
        return False  # Rows of one host may be of one planet too.
    rows_apart = named.assign(value=values, orbit=_orbits(meaning)).dropna(subset="value")
    systems = rows_apart.groupby(named.columns[0])[["value", "orbit"]].nunique()
    multiples = systems["value"][systems["orbit"] > 1]
    is_varied = rows_apart["value"].nunique() >= _FEWEST_SYSTEMS
    return len(multiples) >= _FEWEST_SYSTEMS and is_varied and bool((multiples == 1).all())


def _orbits(meaning: Meaning) -> Vector:
    columns = [meaning.sources[name] for name in ("period", "au") if name in meaning.sources]
    return floats(meaning.table, columns[0]) if columns else np.zeros(len(meaning.table))


def _rival(name: str, meaning: Meaning) -> str | None:
    """A column whose name says that it is the planet's."""
    names = [alias for alias in meaning.aliases(name) if alias != name]
    return meaning.header.find(*names, *([KOI_RADIUS] if name == "radius" else []), ours=name)


def _owner(name: str, meaning: Meaning, stars: pd.DataFrame | None) -> str | None:
    """Either "star" or "planet", or None if it is unclear."""
    table, rival = meaning.table, _rival(name, meaning)
    unit = standard(meaning.unit(name) or "")
    if unit.startswith(("earth", "jupiter")) or name in meaning.declared:
        return "planet"
    if _is_the_hosts(name, meaning, stars):
        return "star"
    if f"star_{name}" in table or has_sample(table):
        return "planet"
    has_stars = any(map(meaning.header.alike, _OF_A_STAR_TABLE))
    if unit.startswith("sol") and (rival or has_stars or name == "mass"):
        return "star"
    values = floats(table, meaning.sources[name])
    if rival:
        units = (catalog.units[rival] for catalog in meaning.catalogs if rival in catalog.units)
        ours = meaning.known[name].unit or ""
        gap = _difference(
            values, convert(table, rival, floats(table, rival), next(units, ""), ours)
        )
        if gap < _SAME or (gap < _SIMILAR and not has_stars) or np.isnan(values).all():
            return "planet"
        return "star" if has_stars and gap >= _SIMILAR else None
    if name == "mass" and has_stars and (values > 0).any():
        low, high = np.percentile(values[values > 0], [5, 95])
        if _STELLAR_MASSES[0] < low and high < _STELLAR_MASSES[1]:
            has_size = _rival("radius", meaning) or "msini" in meaning.sources
            return "star" if has_size else None
    return "planet"


def settle_owner(name: str, meaning: Meaning, stars: pd.DataFrame | None, *, is_used: bool) -> None:
    """If the plain column ``name`` is the star's, make it the source of ``star_<name>``.

    If its owner is unclear, raise, unless it is not used anyway.
    """
    if name in meaning.chosen or not meaning.is_plain(name):
        return
    column, owner = meaning.sources[name], _owner(name, meaning, stars)
    source = source_of(meaning.table)
    if owner is None and is_used:
        raise InputError(
            f"{source}: {column} could be the planet's or the star's. Say which, with "
            f'columns = {{"{name}": "{column}"}} or columns = {{"star_{name}": "{column}"}}.'
        )
    if owner == "star":
        note(f"{source}: {column} is the star's, so it becomes star_{name}.")
        meaning.sources[f"star_{name}"] = meaning.sources.pop(name)
        if (rival := _rival(name, meaning)) and rival != KOI_RADIUS:
            meaning.sources[name] = rival
