"""Finds the separator, the header and the decimal mark of a text table, from its first lines.

pandas and astropy must be told these, or else guess them wrongly for a file with a title, a row of
units or decimal commas.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from statistics import median_high

from occ.support.errors import InputError
from occ.tables.cells import GROUPED, MISSING, NUMBER, check_size, decode, printable
from occ.tables.units import is_unit

# A spreadsheet's #N/A, #DIV/0! and the like are cells.
COMMENT = re.compile(rb'^[ \t]*"?#(?!N/A|[A-Z/0]+[!?]).*', re.MULTILINE)
# In order of trust. Failing these, runs of blanks separate the cells.
_SEPARATORS = ("\t", ";", "|", ",")
# A line of dashes, or the column types of an RDB file, such as 10N.
_RULE = re.compile(r"(?=.*[-=:]{2})[-=: ]+|(\d*[NS] ?){2,}")
_NUMBERED_NAME = re.compile(r"\s*(\d+): (.+)")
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


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Each line's cells."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(split([line], separator))]


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell not in MISSING]


def _is_words(cells: list[str]) -> bool:
    return not any(map(NUMBER.fullmatch, cells))


def _is_rule(cells: list[str]) -> bool:
    return bool(_RULE.fullmatch(" ".join(cells)))


def _is_units(cells: list[str]) -> bool:
    return 2 * sum(is_unit(cell.strip("[]()")) for cell in _filled(cells)) > len(_filled(cells))


def _is_row_of_units(cells: list[str], rows: Rows) -> bool:
    """A star may be called A or K, so there must be numbers under some of the units."""
    if not _is_words(cells):
        return False
    places = [place for place, cell in enumerate(cells) if cell not in MISSING]
    under = [row[place] for row in rows.values() for place in places if place < len(row)]
    return not _is_words(under) and _is_units(cells)


def _decimal_mark(rows: Rows) -> str:
    cells = list(chain.from_iterable(rows.values()))
    if "," not in "".join(cells):
        return "."
    plain = [cell for cell in cells if NUMBER.fullmatch(cell) and not re.fullmatch(GROUPED, cell)]
    commas = sum(cell.rfind(",") > cell.rfind(".") for cell in plain)
    points = sum(cell.rfind(".") > cell.rfind(",") for cell in plain)
    return "," if commas > points else "."


def _is_matrix_top(cells: list[str]) -> bool:
    """A matrix's columns are named by numbers, after a corner that is blank or names the axes."""
    corner, labels = cells[0], _filled(cells[1:])
    is_corner = corner in (*MISSING, "0") or re.fullmatch(r"\D+", corner)
    return bool(is_corner) and len(labels) > 1 and all(map(NUMBER.fullmatch, labels))


def _header_line(rows: Rows, separator: str) -> int | None:
    """The first line of words, above the data, that is as full as they are."""
    width = median_high(len(_filled(cells)) for cells in rows.values())
    full = [line for line, cells in rows.items() if len(_filled(cells)) >= width]
    # A title may hold a number, such as its year, so the header need not be the first of these.
    header = next((line for line in full[:3] if _is_words(rows[line])), None)
    if header is None:
        top = next(line for line in rows if len(_filled(rows[line])) >= width - 1)
        if _is_matrix_top(rows[top]):
            return top
        # Some of the names are blank, or numbers.
        counts = {n: sum(_is_words([c]) for c in _filled(rows[n])) for n in rows if n <= top}
        wordiest = max(counts, key=lambda line: counts[line])
        return wordiest if 2 * counts[wordiest] > width else None
    # A fuller line below it shows that this one is a title. So does an equal one, if the cells
    # end at spaces, as a title's words do.
    words = list(takewhile(lambda line: _is_words(rows[line]), full[full.index(header) :]))
    if separator == " " and words[-1] != full[-1]:
        lower = [n for n in words[1:] if not (_is_rule(rows[n]) or _is_units(rows[n]))]
        return lower[-1] if lower else header
    return max(words, key=lambda line: len(_filled(rows[line])))


def _names_in_comments(comments: list[str], separator: str, width: int) -> list[str] | None:
    """Names from the last comment, as numpy.savetxt writes them, or from a numbered list."""
    numbered = [match[2].strip() for line in comments if (match := _NUMBERED_NAME.match(line))]
    last = _cells(comments[-1], separator) if comments else []
    return next((names for names in (numbered, last) if len(names) == width), None)


def _layout_with(separator: str, rows: Rows, comments: list[str]) -> Layout | None:
    first = next(iter(rows))
    if not _is_words(rows[first]) and not any(map(_is_words, islice(rows.values(), 4))):
        names = _names_in_comments(comments, separator, len(rows[first]))
        if names and _is_words(names):
            return Layout(separator, names, [], first, _decimal_mark(rows))
    if (header := _header_line(rows, separator)) is None:
        return None
    names, below = rows[header], [rows.get(header + step, []) for step in (1, 2)]
    units: list[str] = []
    end = header
    if _is_rule(below[0]):
        end += 1
    elif _is_rule(below[1]) and _is_words(below[0]):
        # This is VizieR's layout, in which brackets mean a logarithm.
        end, units = header + 2, below[0]
    elif len(below[0]) == len(names) and _is_row_of_units(below[0], rows):
        end, units = header + 1, [cell.strip("[]") for cell in below[0]]
    data = {line: cells for line, cells in rows.items() if line > end}
    return Layout(separator, names, units, end + 1, _decimal_mark(data), list(rows).index(header))


def _likely_separators(lines: Iterable[str]) -> list[str]:
    """Those that most lines have outside quotes, the most regular first."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    regularity = {}
    for separator in _SEPARATORS:
        counts = Counter(line.count(separator) for line in bare if separator in line)
        if 2 * counts.total() >= len(bare):
            regularity[separator] = max(counts.values())
    return [*sorted(regularity, key=lambda separator: -regularity[separator]), " "]


def find_layout(data: bytes) -> Layout:
    """The layout of a table with Unix line endings."""
    comments: list[str] = []
    lines: dict[int, str] = {}
    for number, line in enumerate(io.BytesIO(data)):
        if not COMMENT.match(line):
            lines |= {number: decode(line)} if line.strip(b' \t\n,;"') else {}
        elif not lines:
            comments.append(decode(line).strip().lstrip("#"))
        if len(lines) == _SAMPLE_LINES:
            break
    if not lines:
        raise InputError("the file holds no table.")
    for separator in _likely_separators(lines.values()):
        rows = {number: _cells(line, separator) for number, line in lines.items()}
        rows = {number: cells for number, cells in rows.items() if any(cells)}
        check_size(0, max(map(len, rows.values()), default=0))
        if rows and (layout := _layout_with(separator, rows, comments)):
            return layout
    raise InputError(
        "there is no header. Name the columns in a line above the data, which start with "
        f'"{printable(next(iter(lines.values())), 80)}".'
    )
