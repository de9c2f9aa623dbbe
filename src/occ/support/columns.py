"""Takes checked numbers out of a table, with errors that name the file, column and rows.

Readers record the file's name in ``table.attrs["source"]``, which pandas keeps through a selection.
"""

from collections.abc import Iterable
from difflib import get_close_matches

import numpy as np
import pandas as pd

from occ.support.errors import InputError
from occ.support.name_columns import PLANET_NAMES, STAR_KEYS
from occ.support.notes import counted
from occ.support.types import Mask, Vector

_NAME_COLUMNS = (*PLANET_NAMES, *STAR_KEYS)
_ROWS_NAMED = 3


def source_of(table: pd.DataFrame) -> str:
    """What to call the table in a message."""
    return str(table.attrs.get("source", "table"))


def name_rows(table: pd.DataFrame, rows: Mask) -> str:
    """The first few marked rows, by catalog name if they have one, as in "tic 757076, 757099".

    Otherwise they go by their index, which the readers count from 1 at the first row of data.
    """
    marked = table[np.asarray(rows)].head(_ROWS_NAMED)
    column = next((c for c in _NAME_COLUMNS if c in table and marked[c].notna().all()), None)
    names = ", ".join(map(str, marked[column] if column else marked.index))
    return f"{column or 'row'} {names}{', ...' if np.sum(rows) > _ROWS_NAMED else ''}"


def refuse_rows(
    table: pd.DataFrame, rows: Mask, problem: str, *, noun: str = "row", advice: str = ""
) -> None:
    """Raise if any row is marked. ``problem`` follows "3 rows have"."""
    if number := int(np.sum(rows)):
        verb = "has" if number == 1 else "have"
        found = f"{counted(number, noun)} {verb} {problem} ({name_rows(table, rows)})."
        raise InputError(f"{source_of(table)}: {found} {advice}".rstrip())


def require_columns(table: pd.DataFrame, columns: Iterable[str], advice: str = "") -> None:
    """Raise unless the table has every one of these columns."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame, not {type(table).__name__}.")
    wanted = list(columns)
    if missing := [column for column in wanted if column not in table]:
        others = [str(column) for column in table.columns if column not in wanted]
        nearest = get_close_matches(missing[0], others, n=1, cutoff=0.8)
        hint = f' Is "{nearest[0]}" meant?' if nearest else ""
        raise InputError(
            f"{source_of(table)}: no column {', '.join(missing)}.{hint} {advice}".rstrip()
        )


def numbers(
    table: pd.DataFrame,
    column: str,
    low: float = -np.inf,
    high: float = np.inf,
    *,
    positive: bool = False,
    allow_missing: bool = False,
    noun: str = "row",
    advice: str = "",
) -> Vector:
    """A column as finite floats within [low, high]; with ``allow_missing``, NaN where blank."""
    require_columns(table, [column])
    cells = table[column]
    values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (unread := np.isnan(values)).any():
        blank = cells.isna().to_numpy()
        refuse_rows(table, unread & ~blank, f"text in place of a number for {column}", noun=noun)
        if not allow_missing:
            refuse_rows(table, blank, f"no {column}", noun=noun, advice=advice)
    impossible = np.isinf(values) | (values < low) | (values > high) | (positive & (values <= 0))
    if impossible.any():
        floor = "above 0" if positive and low <= 0 else f"at least {low:g}"
        rules = [floor] if positive or low > -np.inf else []
        if high < np.inf:
            rules.append(f"at most {high:g}")
        refuse_rows(
            table,
            impossible,
            f"an impossible {column}",
            noun=noun,
            advice=f"It must be {' and '.join(rules) or 'finite'}; "
            f"the first is {values[impossible][0]:g}.",
        )
    return np.ascontiguousarray(values)
