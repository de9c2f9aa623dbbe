"""Finds the separator, the header and the decimal mark of a text table, from its first lines."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from occ.support.errors import InputError
from occ.tables.units import is_familiar

# In order of trust. A space stands for any run of blanks.
SEPARATORS = ("\t", ";", "|", ",", " ")
# A spreadsheet's #N/A, #DIV/0! and the like are cells.
COMMENT = re.compile(rb'^[ \t]*"?#(?!N/A|[A-Z/0]+[!?]).*', re.MULTILINE)
MISSING = (
    *("", "NaN", "nan", "NAN", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"),
    *("-", "--", "---", "..."),
)
NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
# As 5,778 and 1.234.567 are: decimals to some people, and thousands to others.
GROUPED = r"[+-]?[1-9]\d{0,2}([.,]\d{3})+"

_RULE = re.compile(r"[-=:]*")
_SAMPLE_LINES = 200

Rows = dict[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """How to read the lines from number ``start`` (counted from 0) onward."""

    separator: str
    names: list[str]
    units: list[str]
    start: int
    decimal: str = "."
    titles: int = 0


def decode(data: bytes) -> str:
    """Text, in which a byte that is not UTF-8 stays visible as an escape."""
    return data.decode("utf-8", "backslashreplace")


def split(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    """Each line's cells."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(split(iter([line]), separator))]


def _filled(cells: list[str]) -> int:
    return sum(cell not in MISSING for cell in cells)


def _has_number(cells: list[str]) -> bool:
    return any(map(NUMBER.fullmatch, cells))


def _is_rule(cells: list[str]) -> bool:
    return all(map(_RULE.fullmatch, cells)) and any(len(cell) > 1 for cell in cells)


def _is_units(cells: list[str]) -> bool:
    return _filled(cells) > 0 and all(is_familiar(cell.strip("[]")) for cell in cells)


def _header_line(rows: Rows, width: int) -> int | None:
    """The fullest line of words above the data. Of equals, the lower: the upper is a title."""
    best = None
    for line, cells in rows.items():
        if _has_number(cells) or _is_rule(cells) or (best == line - 1 and _is_units(cells)):
            if best is not None:
                return best
        elif _filled(cells) >= (width if best is None else _filled(rows[best])):
            best = line
    # With no numbers below it, that line may be one of the data.
    if best is not None:
        return next(line for line in rows if _filled(rows[line]) == _filled(rows[best]))
    return None


def _decimal_mark(rows: list[list[str]]) -> str:
    numbers = [cell for cells in rows for cell in cells if NUMBER.fullmatch(cell)]
    plain = [cell for cell in numbers if not re.fullmatch(GROUPED, cell)]
    commas = sum(cell.rfind(",") > cell.rfind(".") for cell in plain)
    points = sum(cell.rfind(".") > cell.rfind(",") for cell in plain)
    return "," if commas > points else "."


def _layout_with(separator: str, lines: dict[int, str], comment: str) -> Layout | None:
    rows = {line: _cells(text, separator) for line, text in lines.items()}
    rows = {line: cells for line, cells in rows.items() if any(cells)}
    if not rows or (separator != " " and median_high(map(len, rows.values())) < 2):
        return None
    width = median_high(map(_filled, rows.values()))
    order = list(rows)
    header = _header_line(rows, width)
    names, first = _cells(comment, separator), rows[order[0]]
    if header is None and len(names) == len(first) and _has_number(first):
        # numpy.savetxt writes the header as a comment.
        return Layout(separator, names, [], order[0], _decimal_mark(list(rows.values())))
    if header is None:
        header = order[0]
        words = [cell for cell in first if cell and not NUMBER.fullmatch(cell)]
        if 2 * len(words) <= width:
            return None
    if separator != " " and len(rows[header]) < 2:
        return None

    # VizieR and astropy put the names, then perhaps the units, then a rule.
    end = next((i for i in (header + 1, header + 2) if _is_rule(rows.get(i, []))), header)
    units: list[str] = []
    if end > header and len(rows.get(end - 2, [])) == len(rows[end]):
        header, units = end - 2, rows.get(end - 1, [])
    if end == header + 2 and _has_number(units):
        end, units = header, []
    if end == header and _is_units(rows.get(header + 1, [])):
        end, units = header + 1, [cell.strip("[]") for cell in rows[header + 1]]
    decimal = _decimal_mark([cells for line, cells in rows.items() if line > end])
    return Layout(separator, rows[header], units, end + 1, decimal, order.index(header))


def find_layout(data: bytes) -> Layout:
    """The layout of a table with Unix line endings."""
    comment, lines = "", {}
    numbered = ((number, line) for number, line in enumerate(io.BytesIO(data)) if line.strip())
    for number, line in numbered:
        if not COMMENT.match(line):
            lines[number] = decode(line)
            break
        comment = decode(line).strip().lstrip("#")
    lines |= {n: decode(x) for n, x in islice(numbered, _SAMPLE_LINES) if not COMMENT.match(x)}
    if not lines:
        raise InputError("the file holds no table.")
    for separator in SEPARATORS:
        if layout := _layout_with(separator, lines, comment):
            return layout
    raise InputError("there is no header. Name the columns in a line above the data.")
