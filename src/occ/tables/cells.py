"""What a table's cells may hold, in any format, and the limits on their number."""

import re
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from occ.support import limits
from occ.support.constants import LARGEST_EXACT_FLOAT
from occ.support.errors import InputError

MISSING = (
    *("", "NaN", "nan", "NAN", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"),
    *("-", "--", "---", "..."),
)
NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
# As 5,778 and 1.234.567 are: decimals to some people, and thousands to others.
GROUPED = r"[+-]?[1-9]\d{0,2}([.,]\d{3})+"

_MOST_COLUMNS = 20_000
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
    limits.check_limit("columns", columns, _MOST_COLUMNS)
    limits.check_limit("rows x columns", rows * columns, limits.ARRAY_VALUES)


def only_table(tables: list[Found]) -> Found:
    """The one table of a file that could hold several."""
    if len(tables) != 1:
        raise InputError(
            f"there are {len(tables)} tables, not one. Save the one that you mean by itself, or "
            "read it with astropy or pandas and pass that."
        )
    return tables[0]


def plain_type(column: "pd.Series[Any]") -> Any:
    """A nullable column's values in pandas's everyday type, unless that would change a long ID."""
    cells, kind = column.array, column.dtype.kind
    if isinstance(column.dtype, pd.StringDtype):
        return cells.astype(_TEXT)
    if isinstance(column.dtype, np.dtype) or kind not in "iufb":
        return cells
    if kind != "f" and not column.hasnans:
        return cells.to_numpy(column.dtype.type)
    values = cells.to_numpy(object if kind == "b" else np.float64, na_value=np.nan)
    is_long = kind in "iu" and np.fmax.reduce(abs(values)) >= LARGEST_EXACT_FLOAT
    return cells if is_long else values
