"""Gives a table's columns our names, our units and a numeric type."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from occ.support.columns import numbers, refuse_rows, require_columns, source_of
from occ.support.errors import InputError
from occ.support.types import Mask, Vector
from occ.tables import catalogs
from occ.tables.layout import GROUPED
from occ.tables.units import convert, split_header

ERRORS = ("_err1", "_err2")
_WIDE = 80


@dataclass(frozen=True)
class Known:
    """A column that we use: its names in other catalogs, and our unit in astropy's spelling."""

    aliases: tuple[str, ...] = ()
    unit: str | None = None
    numeric: bool = True


KEPLER_NUMBER = Known(("KIC", "KIC_ID", "kicid"), numeric=False)
HOSTNAME = Known(numeric=False)
STAR_NAMES = {catalogs.KEPLER_KEY: KEPLER_NUMBER, "hostname": HOSTNAME}
# The quantities that can be an axis of a survey's planets.
COORDINATES = {
    "period": Known(("Per", "pl_orbper"), "d"),
    "radius": Known(("Rp", "pl_rade"), "earthRad"),
    "au": Known(("pl_orbsmax",), "AU"),
    "msini": Known(("pl_msinie",), "earthMass"),
    "mass": Known(("Mp", "pl_masse"), "earthMass"),
}


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", split_header(name)[0].casefold())


def find(table: pd.DataFrame, *names: str) -> str | None:
    """The column under the first of these names that the table has, in any letter case."""
    for name in names:
        if name in table:
            return name
        key = _folded(name)
        # The first test spares most columns the second, which may have to parse a unit.
        alike = [c for c in table.columns if c[:1].lower() == key[:1] and _folded(c) == key]
        if len(alike) > 1:
            raise InputError(
                f"{source_of(table)}: {' and '.join(alike)} could each be {names[0]}. "
                f'Say which with columns = {{"{names[0]}": "{alike[0]}"}}.'
            )
        if alike:
            return alike[0]
    return None


def _error_columns(table: pd.DataFrame, ours: str, theirs: str) -> dict[str, str]:
    """The errors that go with a column, by our names for them."""
    stem = split_header(theirs)[0]
    found = {end: find(table, stem + end, stem + end[1:]) for end in (*ERRORS, "_err")}
    # In CDS tables case matters: E_ is the upper error, and e_ the lower or the only one.
    if not any(found.values()) and f"e_{stem}" in table:
        both = f"E_{stem}" in table
        found = {"_err1": f"E_{stem}", "_err2": f"e_{stem}"} if both else {"_err": f"e_{stem}"}
    return {ours + end: column for end, column in found.items() if column}


def rename(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Give columns our names. Their errors and units follow them."""
    moves: dict[str, str] = {}
    stale: set[str] = set()
    for ours, theirs in columns.items():
        moves |= _error_columns(table, ours, theirs)
        if ours != theirs and ours in table:
            stale |= set(_error_columns(table, ours, ours).values())
    moves |= columns
    units = table.attrs.get("units", {})
    moved = {ours: units.get(old) or split_header(old)[1] for ours, old in moves.items()}
    gone = {*stale, *moves, *moves.values()}
    sources = {name: name for name in table.columns if name not in gone}
    order = {name: place for place, name in enumerate(table.columns)}
    pairs = sorted((sources | moves).items(), key=lambda pair: order[pair[1]])
    if [theirs for _, theirs in pairs] != list(order):
        table = table[[theirs for _, theirs in pairs]]
    table = table.set_axis([ours for ours, _ in pairs], axis="columns")
    table.attrs["units"] = {name: unit for name, unit in (units | moved).items() if unit}
    return table


def _floats(table: pd.DataFrame, column: str, noun: str) -> Vector:
    cells = table[column]
    if cells.dtype.kind in "mM":
        raise InputError(f"{source_of(table)}: {column} holds dates or times, not numbers.")
    if cells.dtype.kind not in "fiub":
        text = cells.astype("string").str.replace("\N{MINUS SIGN}", "-")
        unread = (pd.to_numeric(text, errors="coerce").isna() & text.notna()).to_numpy()
        if unread.any():
            first = text[unread].iloc[0]
            advice = f'The first is "{first[:40]}".'
            if re.match(GROUPED, first):
                advice += " Its separator may mark decimals or thousands: write it as 1234.5."
            problem = f"text in place of a number for {column}"
            refuse_rows(table, unread, problem, noun=noun, advice=advice)
        table = table.assign(**{column: text})
    return numbers(table, column, allow_missing=True, noun=noun)


def adopt(table: pd.DataFrame, known: Mapping[str, Known], noun: str = "row") -> pd.DataFrame:
    """The table with each known column under our name and, if numeric, as floats in our unit.

    Errors become ``_err1``, which is upward and positive, and ``_err2``, which is negative.
    """
    found = {ours: find(table, ours, *column.aliases) for ours, column in known.items()}
    table = rename(table, {ours: theirs for ours, theirs in found.items() if theirs})
    units = table.attrs.pop("units")
    changed: dict[str, Vector] = {}
    for name, column in known.items():
        if not (column.numeric and name in table):
            continue
        read: dict[str, Vector] = {}
        for end in ("", "_err", *ERRORS):
            if name + end in table:
                read[end] = _floats(table, name + end, noun)
                if column.unit is not None and (given := units.get(name + end, units.get(name))):
                    read[end] = convert(table, name + end, read[end], given, column.unit)
        for end, sign in zip(ERRORS, (1, -1), strict=True):
            if (error := read.get(end, read.get("_err"))) is not None:
                read[end] = sign * np.abs(error)
        changed |= {name + end: values for end, values in read.items()}
    return with_columns(table, changed)


def with_columns(table: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """``table.assign``, without fragmenting a wide table."""
    joined = table.assign(**{name: values for name, values in columns.items() if name in table})
    if new := {name: values for name, values in columns.items() if name not in table}:
        joined = pd.concat([joined, pd.DataFrame(new, index=table.index)], axis="columns")
        joined.attrs = dict(table.attrs)
    # pandas warns whoever adds a column to a table of 100 separate blocks. A copy joins them.
    return joined.copy() if len(joined.columns) > _WIDE else joined


def clean_star_names(table: pd.DataFrame, noun: str = "row") -> pd.DataFrame:
    """Kepler's star numbers as integers and ``hostname`` as text, whichever the table has."""
    if catalogs.KEPLER_KEY in table:
        ids = table[catalogs.KEPLER_KEY]
        refuse_rows(table, ids.isna().to_numpy(), f"no {catalogs.KEPLER_KEY}", noun=noun)
        if ids.dtype.kind not in "iuf":
            bare = ids.astype(str).str.replace(r"(?i)^(KIC|kplr)\s*", "", regex=True)
            ids = pd.to_numeric(bare, errors="coerce")
        if ids.dtype.kind == "f":
            whole = ((ids % 1 == 0) & (ids < 2**53)).to_numpy(dtype=bool, na_value=False)
            advice = "Write it in digits alone, or call the column hostname."
            refuse_rows(
                table,
                ~whole,
                f"a {catalogs.KEPLER_KEY} that is no whole number",
                noun=noun,
                advice=advice,
            )
        table = table.assign(**{catalogs.KEPLER_KEY: ids.astype(np.int64)})
    if "hostname" in table:
        names = table["hostname"]
        if catalogs.KEPLER_KEY not in table:
            refuse_rows(table, names.isna().to_numpy(), "no hostname", noun=noun)
        table = table.assign(hostname=names.astype(str).str.removesuffix(".0").where(names.notna()))
    return table


def yes_or_no(
    table: pd.DataFrame,
    column: str,
    yes: tuple[str, ...] = ("1", "TRUE", "YES", "T", "Y"),
    no: tuple[str, ...] = ("0", "FALSE", "NO", "F", "N"),
) -> Mask:
    """Which rows say yes, in any letter case. All the others must say no."""
    require_columns(table, [column])
    refuse_rows(table, table[column].isna().to_numpy(), f"no {column}")
    codes, cells = pd.factorize(table[column])
    words = np.array([" ".join(str(c).upper().split()).removesuffix(".0") for c in cells], str)
    if (unknown := ~np.isin(words, yes + no)).any():
        advice = f'The first is "{cells[unknown][0]!s:.40}"; we know {", ".join(yes + no)}.'
        refuse_rows(table, unknown[codes], f"an unknown {column}", advice=advice)
    return np.isin(words, yes)[codes]
