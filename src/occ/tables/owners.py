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
# Differences in the logarithm: of a copy, of rounded values, and of two papers' values.
_IDENTICAL, _SAME, _SIMILAR = 1e-4, 0.03, 0.25
_FEWEST_SYSTEMS = 3


def _difference(values: Vector, others: Vector) -> float:
    """The typical gap between two columns, in the logarithm. Infinite if they share no row."""
    both = (values > 0) & (others > 0)
    return float(np.median(abs(np.log(values[both] / others[both])))) if both.any() else np.inf


def _is_the_hosts(name: str, meaning: Meaning, stars: pd.DataFrame | None) -> bool:
    """Whether the values are those that we know for the hosts."""
    table, values = meaning.table, floats(meaning.table, meaning.sources[name])
    if f"star_{name}" in table:
        return _difference(values, floats(table, f"star_{name}")) < _IDENTICAL
    if stars is None or name not in stars:
        return False
    keys = {key: table[meaning.sources[key]].array for key in STAR_KEYS if key in meaning.sources}
    named = pd.DataFrame(keys, index=table.index)
    named.attrs["source"] = source_of(table)
    if (rows := host_rows(clean_star_names(named, whole=False), stars)) is None:
        return False
    found, hosts = values[rows >= 0], stars[name].to_numpy()[rows[rows >= 0]]
    # By chance, one planet may be as many Earths as its star is Suns.
    return len(set(found)) > 1 and _difference(found, hosts) < _IDENTICAL


def _is_shared_by_siblings(name: str, meaning: Meaning) -> bool:
    """Whether all the planets of a star have one value, which differs from star to star."""
    key = next((meaning.sources[key] for key in STAR_KEYS if key in meaning.sources), None)
    orbit = next((meaning.sources[n] for n in ("period", "au") if n in meaning.sources), None)
    if key is None or orbit is None:
        return False
    host, orbits = (pd.factorize(meaning.table[column])[0] for column in (key, orbit))
    order = np.argsort(host)
    values = floats(meaning.table, meaning.sources[name])[order]
    is_sibling = (np.diff(host[order]) == 0) & (np.diff(orbits[order]) != 0)
    is_sibling &= np.isfinite(np.diff(values))
    shared = values[1:][is_sibling]
    return len(set(shared)) >= _FEWEST_SYSTEMS and np.array_equal(shared, values[:-1][is_sibling])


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
    if _is_the_hosts(name, meaning, stars) or _is_shared_by_siblings(name, meaning):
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
