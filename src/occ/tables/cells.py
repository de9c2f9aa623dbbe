"""What a table's cells may hold, in any format, and the limits on their number."""

import re
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from occ.support import limits
from occ.support.errors import InputError
from occ.tables.exact import LARGEST_EXACT_FLOAT

MISSING = (
    *("", "NaN", "nan", "NAN", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"),
    *("-", "--", "---", "..."),
)
NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
# As 5,778 and 1.234.567 are: decimals to some people, and thousands to others.
GROUPED = r"[+-]?[1-9]\d{0,2}([.,]\d{3})+"

_TEXT = pd.Series(["whichever type this version of pandas gives to text"]).dtype
Found = TypeVar("Found")


def decode(data: bytes) -> str:
    """Text, in which a byte that is not UTF-8 stays visible as an escape."""
    return data.decode("utf-8", "backslashreplace")


def printable(text: object, longest: int = 200) -> str:
    """The start of someone's text, on one line, with nothing that a terminal would obey."""
    line = " ".join(str(text).split())[:longest]
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def check_size(rows: int, columns: int = 1) -> None:
    """Refuse a table that is past our limits, before it is read."""
    limits.check_limit("rows", rows, limits.TABLE_ROWS)
    limits.check_limit("rows x columns", rows * columns, limits.ARRAY_VALUES)


def only_table(tables: list[Found]) -> Found:
    """The one table of a file that could hold several."""
    if len(tables) != 1:
        raise InputError(
            f"there are {len(tables)} tables, not one. Save the one that you mean by itself, or "
            "read it with astropy or pandas and pass that."
        )
    return tables[0]


def plain_type(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """A nullable column in pandas's everyday type, unless that would change a long ID."""
    if isinstance(cells.dtype, pd.StringDtype):
        return cells.astype(_TEXT)
    if isinstance(cells.dtype, np.dtype) or cells.dtype.kind not in "iufb":
        return cells
    if cells.dtype.kind != "f" and not cells.hasnans:
        return cells.astype(cells.dtype.type)
    if cells.dtype.kind == "b":
        return cells.astype(object).where(cells.notna(), np.nan)
    values = cells.to_numpy(np.float64, na_value=np.nan)
    if cells.dtype.kind != "f" and np.fmax.reduce(abs(values)) >= LARGEST_EXACT_FLOAT:
        return cells
    return pd.Series(values, index=cells.index, copy=False)
