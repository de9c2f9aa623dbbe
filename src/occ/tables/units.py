"""Converts columns to our units. astropy is imported only where a unit is not ours already."""

import re
from typing import Any

import numpy as np
import pandas as pd

from occ.support.columns import source_of
from occ.support.errors import InputError
from occ.support.types import Vector

# astropy's name for a unit, and how catalogs spell it, in lower case without punctuation.
_SPELLINGS = {
    "d": "d|days?",
    "h": "h|hrs?|hours?",
    "yr": "yrs?|years?",
    "K": "k|kelvin",
    "AU": "au",
    "solRad": "rsun|rsol|r☉|r⊙|sol(ar)?rad(ius|ii)?",
    "earthRad": "re|rearth|rgeo|r⊕|earthrad(ius|ii)?",
    "jupiterRad": "rj|rjup(iter)?|jup(iter)?rad(ius|ii)?",
    "solMass": "msun|msol|m☉|m⊙|sol(ar)?mass(es)?",
    "earthMass": "me|mearth|mgeo|m⊕|earthmass(es)?",
    "jupiterMass": "mj|mjup(iter)?|jup(iter)?mass(es)?",
    "dex(cm/s2)": "dex|.*cgs|.*cms.*2",
    "1e-6": "ppm",
    "1e-3": "ppt",
    "%": "%|percent",
    "": "|none|null|unitless|fraction",
}
_IN_HEADER = re.compile(r"(.{1,80}?) ?(?:\((.{1,40})\)|\[(.{1,40})\])")


def _standard(text: str) -> str:
    """astropy's spelling of a unit, where we know it."""
    if (text := text.strip()) in _SPELLINGS:
        return text
    # CDS writes a logarithm in brackets.
    if (logarithm := re.fullmatch(r"\[(.+)\]|(?:dex|log|log10)\((.+)\)", text)) is not None:
        inner = _standard(logarithm[1] or logarithm[2])
        return inner if inner.startswith("dex") else f"dex({inner})"
    bare = re.sub(r"[\s_()*./^-]", "", text.lower())
    return next((unit for unit, forms in _SPELLINGS.items() if re.fullmatch(forms, bare)), text)


def is_familiar(text: str) -> bool:
    """Whether this is blank, or one of the units that planets and stars come in."""
    return not text[:1].isdigit() and _standard(text) in _SPELLINGS


def _parsed(text: str) -> Any:
    from astropy import units

    unit = units.Unit(text, parse_strict="silent")
    return None if isinstance(unit, units.UnrecognizedUnit) else unit


def split_header(name: str) -> tuple[str, str | None]:
    """A header such as "Period (days)" as its name and its unit."""
    if match := _IN_HEADER.fullmatch(name):
        unit = _standard(match[2] or match[3])
        if is_familiar(unit) or _parsed(unit) is not None:
            return match[1].rstrip(), unit
    return name, None


def convert(table: pd.DataFrame, column: str, values: Vector, given: str, ours: str) -> Vector:
    """A column's values, from the unit that its table gives to ours."""
    unit = _standard(given)
    if unit in ("", ours):
        return values
    from astropy import units

    parsed = _parsed(unit)
    # An error bar in dex has no single size in linear units.
    if parsed is not None and not ("_err" in column and unit.startswith("dex")):
        try:
            return np.asarray((values * parsed).to_value(units.Unit(ours)), dtype=np.float64)
        except units.UnitsError:
            pass
    raise InputError(
        f'{source_of(table)}: {column} is in "{given}", which cannot be converted to '
        f"{ours or 'a fraction'}. Correct the unit, or name another column with `columns`."
    )
