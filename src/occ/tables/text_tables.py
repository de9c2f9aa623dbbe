"""Reads delimited and IPAC tables with pandas, and refuses what it would misread."""

import csv
import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from occ.support import limits
from occ.support.errors import InputError
from occ.support.notes import counted, note, own_warning_filters
from occ.tables.layout import COMMENT, MISSING, NUMBER, Layout, decode, find_layout, split

_LARGEST_EXACT_FLOAT = 2**53
_POINT_GROUPS = r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"


def _refuse_ragged(data: bytes, layout: Layout) -> None:
    """A lost cell shifts its neighbours into the wrong columns, and pandas would pad the row."""
    width = len(layout.names)
    named = max((place + 1 for place, name in enumerate(layout.names) if name), default=0)
    lines = map(decode, islice(io.BytesIO(data), layout.start, None))
    for line, cells in enumerate(split(lines, layout.separator), layout.start + 1):
        if (len(cells) < named and "".join(cells).strip()) or "".join(cells[width:]).strip():
            causes = (
                "Is a cell missing, is the line a remark (start it with #), or is the file cut off?"
                if len(cells) < width
                else "Is there a decimal comma or a separator in a cell that has no quotes?"
            )
            found = f"line {line:,} has {counted(len(cells), 'cell')}, but the header has {width}"
            raise InputError(f"{found}. {causes}")


def _exact(cells: "pd.Series[Any]", parsed: "pd.Series[Any]") -> "pd.Series[Any]":
    """A column that was read again as text, with any long IDs as integers."""
    if parsed.dtype.kind != "f":
        return cells
    digits = cells.str.strip()
    if not digits.dropna().str.isdecimal().all():
        return parsed
    return pd.Series([int(x) if isinstance(x, str) else None for x in digits], dtype="Int64")


def _needs_text(column: "pd.Series[Any]") -> bool:
    # A Gaia ID changes as a float. And pandas picks a type for each block of rows by itself.
    if column.dtype.kind == "f":
        return bool(_LARGEST_EXACT_FLOAT <= np.fmax.reduce(column.to_numpy(), initial=0) < 2**63)
    return column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed")


def _with_decimal_points(name: str, cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """A column that stayed text in a file of decimal commas."""
    dotted = cells[cells.str.contains(".", regex=False, na=False)]
    if len(dotted) and dotted.str.fullmatch(_POINT_GROUPS).all():
        raise InputError(
            f'the file has decimal commas, so "{dotted.iloc[0]}" in {name} is ambiguous. '
            "Save it without thousands separators."
        )
    return cells.mask(cells.str.fullmatch(NUMBER.pattern, na=False), cells.str.replace(",", "."))


def _numbers_among_padded_nulls(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """pandas takes "null  " for text, and so the rest of its column too."""
    first = cells[cells.first_valid_index()].strip()
    if not (first in MISSING or NUMBER.fullmatch(first)):
        return cells
    bare = cells.str.strip()
    bare = bare.mask(bare.isin(MISSING))
    values = pd.to_numeric(bare, errors="coerce").astype(np.float64)
    if values.count() < bare.count():
        return cells
    return _exact(bare, values) if _needs_text(values) else values


def _parse(data: bytes, layout: Layout, **options: Any) -> pd.DataFrame:
    width, lines = len(layout.names), data.count(b"\n") + 1 - layout.start
    limits.check_limit("rows", lines - 1, limits.TABLE_ROWS)
    limits.check_limit("rows x columns", lines * width, limits.ARRAY_VALUES)
    stream = io.BytesIO(data)
    offset = sum(map(len, islice(stream, layout.start)))
    read: Callable[..., pd.DataFrame] = partial(  # type: ignore[assignment]
        pd.read_csv,
        stream,
        sep=r"\s+" if layout.separator == " " else layout.separator,
        names=range(width),
        index_col=False,
        decimal=layout.decimal,
        skipinitialspace=True,
        encoding_errors="backslashreplace",
        keep_default_na=False,
        **{"na_values": MISSING} | options,
    )
    with own_warning_filters():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            table = read()
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            _refuse_ragged(data, layout)
            # The cells past the header's last are all empty.
            stream.seek(offset)
            read = partial(read, usecols=range(width))
            table = read()
    if again := [place for place in table if _needs_text(table[place])]:
        stream.seek(offset)
        for place, cells in read(usecols=again, dtype=str).items():
            table[place] = _exact(cells, table[place])

    if table.iloc[:, -1].isna().any() and "quoting" not in options:
        separators = data.count(layout.separator.encode(), offset)
        if layout.separator == " " or separators != (width - 1) * len(table):
            _refuse_ragged(data, layout)
    return _label(table, layout)


def _label(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    for place, name in enumerate(layout.names):
        if pd.api.types.infer_dtype(table[place]) == "string" and table[place].notna().any():
            if layout.decimal == ",":
                table[place] = _with_decimal_points(name, table[place].str.strip())
            table[place] = _numbers_among_padded_nulls(table[place])
    kept = [place for place, name in enumerate(layout.names) if name or table[place].notna().any()]
    if len(kept) < len(layout.names):
        table = table[kept]
    table.columns = pd.Index([layout.names[place] or f"column_{place + 1}" for place in kept])
    table.attrs["units"] = {n: u for n, u in zip(layout.names, layout.units, strict=False) if u}
    return table


def read_delimited(data: bytes, name: str) -> pd.DataFrame:
    """A table separated by commas, semicolons, tabs, bars or spaces."""
    layout = find_layout(data)
    if layout.titles:
        note(f"{name}: skipped {counted(layout.titles, 'line')} above the header.", routine=True)
    # pandas would also take a # inside a line for the start of a comment.
    offset = sum(map(len, islice(io.BytesIO(data), layout.start)))
    if data.find(b"#", offset) >= 0:
        body, remarks = COMMENT.subn(b"", data[offset:])
        data = data[:offset] + body
        if remarks:
            note(
                f"{name}: skipped {counted(remarks, 'line')} of comment in the data.", routine=True
            )
    table = _parse(data, layout)
    if table.iloc[:, 0].isna().any() and table.isna().all(axis="columns").any():
        # Rows of bare separators have turned whole numbers into floats.
        blank = rb"\n[ %b]+(?=\n|\Z)" % layout.separator.encode()
        return _parse(re.sub(blank, b"\n", data), layout)
    return table


def read_ipac(data: bytes) -> pd.DataFrame:
    """An IPAC table, several times faster than astropy reads it."""
    lines = data.split(b"\n")
    first = next(number for number, line in enumerate(lines) if line.startswith(b"|"))
    start = next((n for n in range(first, len(lines)) if lines[n][:1] != b"|"), len(lines))
    header = [decode(line).strip().split("|")[1:-1] for line in lines[first:start]] + [[]] * 3
    names, units = ([cell.strip(" -") for cell in header[row]] for row in (0, 2))
    nulls = [cell.strip() for cell in header[3]]
    missing = {place: MISSING + tuple(nulls[place : place + 1]) for place in range(len(names))}

    bars = [match.start() for match in re.finditer(rb"\|", lines[first])]
    if start < len(lines) and lines[-1].strip() and len(lines[-1]) < bars[-1]:
        raise InputError(f"line {len(lines):,} stops short. Is the file cut off?")
    rows = [line for line in lines[start:] if line.strip()]
    longest = max([bars[-1] + 1, *map(len, rows)])
    limits.check_limit("bytes", len(rows) * longest, limits.TABLE_BYTES)
    grid = np.array(rows, dtype=f"S{longest}").view(np.uint8).reshape(-1, longest)
    grid[grid < ord(" ")] = ord(" ")
    if (grid[:, bars] != ord(" ")).any() or (grid[:, bars[-1] :] != ord(" ")).any():
        # Some value overflows its column, so only the spaces tell the cells apart.
        return _parse(data, Layout(" ", names, units, start), na_values=missing)
    grid[:, bars[1:-1]], grid[:, bars[-1]] = ord("\t"), ord("\n")
    tabbed = grid[:, : bars[-1] + 1].tobytes()
    return _parse(tabbed, Layout("\t", names, units, 0), na_values=missing, quoting=csv.QUOTE_NONE)
