"""Picks a file's format by its signature, and hands it to the library that parses it."""

import codecs
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from occ.support.errors import InputError
from occ.support.notes import own_warning_filters
from occ.tables import astropy_tables, binary_tables, latex
from occ.tables.cells import decode, printable
from occ.tables.text_tables import read_delimited, read_ipac
from occ.tables.unpacking import unpack

WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)", re.IGNORECASE)
_SERVER_ERROR = re.compile(rb'\s*(ERROR(<br>|:)|\{\s*")')
# How a TAP service or VizieR says that it stopped at a limit on rows.
_OVERFLOW = re.compile(rb"[#<:]INFO\b[^>\n]{0,200}?(OVERFLOW|truncated result)")
_SIGNATURE_BYTES = 200_000
_TEXT_FORMATS = {
    rb"\A\s*<(\?xml|VOTABLE)": astropy_tables.read_votable,
    rb"\A# %ECSV": astropy_tables.read_ecsv,
    rb"(?im)^Byte-by-byte Description of file": astropy_tables.read_cds,
    # The second row holds types, and the data have no bars, unlike those of a Markdown table.
    rb"\A(?:\\.*\n|[ \t]*\n)*+\|[^|\n]++\|.*+\n"
    rb"(?:\|(?=.*[A-Za-z])[^\d\n]*+\n(?:\|.*+\n){0,2}+)?+(?!\|)": read_ipac,
}


def as_text(data: bytes) -> bytes:
    """A text file with no byte-order mark, and with Unix line endings."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if WEB_PAGE.match(data) or _SERVER_ERROR.match(data):
        words = printable(re.sub(r"<[^<>]*>", " ", decode(data[:_SIGNATURE_BYTES])))
        raise InputError(f'this is a web page or a server\'s message, not a table: "{words}".')
    if b"\0" in data:
        raise InputError("this is UTF-16 text, a binary file or damaged. Save it as UTF-8 CSV.")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _parse_text(data: bytes, path: Path) -> pd.DataFrame:
    start, end = data[:_SIGNATURE_BYTES], data[-_SIGNATURE_BYTES:]
    if _OVERFLOW.search(start) or _OVERFLOW.search(end):
        raise InputError(
            "the server cut off this table at its limit on rows. Ask again with a higher MAXREC "
            "or, at VizieR, with -out.max=unlimited."
        )
    for signature, read in _TEXT_FORMATS.items():
        if re.search(signature, start):
            return read(data)
    if re.search(latex.SIGNATURE, start):
        return latex.read_latex(data, path.name)
    return read_delimited(data, path.name)


def parse(data: bytes, path: Path) -> pd.DataFrame:
    """The table in a file's unpacked bytes."""
    if data.startswith(b"SIMPLE  ="):
        return astropy_tables.read_fits(data)
    if data.startswith(b"PAR1"):
        return binary_tables.read_parquet(data)
    if binary_tables.is_workbook(data):
        return read_delimited(binary_tables.workbook_as_text(data), path.name)
    if binary_tables.holds_arrays(data):
        return binary_tables.arrays_as_table(binary_tables.read_arrays(data))
    return _parse_text(astropy_tables.with_description(as_text(data), path), path)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever a parser raises about a file into one error that names it."""
    try:
        with own_warning_filters():
            # These warn of every departure from a standard. We check what we use.
            warnings.filterwarnings("ignore", module="astropy|openpyxl")
            yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise InputError(f"{path.name}: cannot be read as a table ({printable(error)}).") from error


def read_file(path: Path) -> pd.DataFrame:
    """The table in a file of any known format, with any units in ``attrs``."""
    with naming(path):
        return parse(unpack(path), path)
