"""Converts columns to our units. astropy is imported only where a unit is not ours already."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from occ.support.columns import source_of
from occ.support.errors import InputError
from occ.support.types import Vector
from occ.tables.catalogs import BODIES, UNIT_SPELLINGS

# A name and then, in round or square brackets, what may be its unit. log(g) has none.
_IN_HEADER = re.compile(
    r"(.{1,80}?)(?<!log) ?(?:\(((?:[^()]|\([^()]*\)){1,40})\)|\[(.{1,40})\])", re.IGNORECASE
)
_LOGARITHM = re.compile(r"\[(.+)\]|(?:dex|log|log10)\((.+)\)")


@lru_cache(maxsize=1000)
def standard(text: str, ours: str = "") -> str:
    """astropy's spelling of a unit, where we know it. ``ours`` tells what "solar" measures."""
    if (text := text.strip()) in UNIT_SPELLINGS or len(text) > 80:
        return text
    # The CDS writes a logarithm in brackets.
    if logarithm := _LOGARITHM.fullmatch(text):
        inner = standard(logarithm[1] or logarithm[2], ours)
        return inner if inner.startswith("dex") else f"dex({inner})"
    bare = re.sub(r"[\s_()*./^-]", "", text.lower())
    for body, spellings in BODIES.items():
        if re.fullmatch(rf"({spellings})(units?)?", bare):
            return body + ("Mass" if ours.endswith("Mass") else "Rad")
    matching = (unit for unit, spellings in UNIT_SPELLINGS.items() if re.fullmatch(spellings, bare))
    return next(matching, text)


def _parsed(text: str) -> Any:
    from astropy import units

    for spelling in ("generic", "cds"):
        unit = units.Unit(text, format=spelling, parse_strict="silent")
        if not isinstance(unit, units.UnrecognizedUnit):
            return unit
    return None


def is_unit(text: str) -> bool:
    """Whether this is blank, or a unit that we or astropy know."""
    unit = standard(text)
    return unit in UNIT_SPELLINGS or (
        bool(re.match(r"[^\W\d]", text)) and _parsed(unit) is not None
    )


def before_brackets(name: str) -> str:
    """A header less any brackets at its end, whether or not they hold a unit."""
    return match[1].rstrip() if (match := _IN_HEADER.fullmatch(name)) else name


def split_header(name: str) -> tuple[str, str | None]:
    """A header such as "Period (days)" as its name and its unit."""
    if (match := _IN_HEADER.fullmatch(name)) and is_unit(unit := match[2] or match[3]):
        return match[1].rstrip(), unit
    return name, None


def unit_in_name(name: str) -> str | None:
    """The unit of a header such as "Period (days)" or "radius_rjup"."""
    # One letter is more often a planet's or a band's.
    suffix = re.search(r"_([A-Za-z]{2,})$", name)
    if suffix and re.fullmatch(r"\w+(Rad|Mass)|h|yr", standard(suffix[1])):
        return suffix[1]
    return split_header(name)[1]


def convert(table: pd.DataFrame, column: str, values: Vector, given: str, ours: str) -> Vector:
    """A column's values, from the unit that its table gives to ours."""
    unit = standard(given, ours)
    if unit in ("", ours):
        return values
    from astropy import units

    parsed = _parsed(unit)
    # An error bar in dex has no single size in linear units.
    if parsed is not None and not ("_err" in column and unit.startswith("dex")):
        try:
            with np.errstate(over="raise", divide="raise", invalid="raise"):
                return np.asarray((values * parsed).to_value(units.Unit(ours)), dtype=np.float64)
        except (units.UnitsError, FloatingPointError):
            pass
    raise InputError(
        f'{source_of(table)}: {column} is in "{given}", which cannot be converted to '
        f"{ours or 'a fraction'}. Declare its unit with `units`, or name another column with "
        "`columns`."
    )
