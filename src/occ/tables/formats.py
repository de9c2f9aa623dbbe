"""Picks a file's format by its signature, and hands it to the library that parses it."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from occ.support import limits
from occ.support.errors import InputError
from occ.support.notes import note, own_warning_filters
from occ.tables.layout import decode
from occ.tables.text_tables import read_delimited, read_ipac
from occ.tables.unpacking import unpack

WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)", re.IGNORECASE)
_SIGNATURE_BYTES = 200_000


def from_astropy(table: Any) -> pd.DataFrame:
    """An astropy Table, with masked values as missing and its units in ``attrs``."""
    flat = [name for name in table.colnames if len(table[name].shape) == 1]
    if arrays := [name for name in table.colnames if name not in flat]:
        note(f"Left out the columns that hold arrays: {', '.join(arrays)}.")
        table = table[flat]
    frame: pd.DataFrame = table.to_pandas(index=False)
    for name in flat:
        if np.ma.is_masked(column := table[name]) and column.dtype.kind in "iu":
            # to_pandas can pass these through floats, which changes a Gaia ID.
            digits = np.array(column.filled(0), dtype=column.dtype.newbyteorder("="))
            frame[name] = pd.arrays.IntegerArray(digits, np.array(column.mask))
        elif pd.api.types.infer_dtype(frame[name]) == "bytes":
            frame[name] = frame[name].map(decode, na_action="ignore")
    units = {name: getattr(table[name], "unit", None) for name in flat}
    frame.attrs["units"] = {name: str(unit) for name, unit in units.items() if unit is not None}
    return frame


def _only(tables: list[Any]) -> Any:
    if len(tables) != 1:
        raise InputError(
            f"the file holds {len(tables)} tables, not one. Read the one you mean with astropy."
        )
    return tables[0]


def _fits(data: bytes) -> pd.DataFrame:
    from astropy.io import fits
    from astropy.table import Table

    with fits.open(io.BytesIO(data)) as units:
        last = units[-1].fileinfo()
        end = last["datLoc"] + last["datSpan"]
        if last["datLoc"] + units[-1].size > len(data) or data[end:].startswith(b"XTENSION"):
            raise InputError("the FITS file is cut off. Download it again.")
        unit = _only([u for u in units if isinstance(u, fits.BinTableHDU | fits.TableHDU)])
        limits.check_limit("rows", unit.header["NAXIS2"], limits.TABLE_ROWS)
        return from_astropy(Table.read(unit))


def _votable(data: bytes) -> pd.DataFrame:
    from astropy.io import votable

    tables = list(votable.parse(io.BytesIO(data), verify="ignore").iter_tables())
    return from_astropy(_only(tables).to_table(use_names_over_ids=True))


def _ascii(form: str) -> Callable[[bytes], pd.DataFrame]:
    def read(data: bytes) -> pd.DataFrame:
        from astropy.io import ascii

        limits.check_limit("rows", data.count(b"\n"), limits.TABLE_ROWS)
        return from_astropy(ascii.read(decode(data).splitlines(), format=form, guess=False))

    return read


def _cds_with_readme(data: bytes, path: Path) -> pd.DataFrame:
    from astropy.io import ascii

    limits.check_limit("rows", data.count(b"\n"), limits.TABLE_ROWS)
    reader = ascii.get_reader(reader_cls=ascii.Cds, readme=str(path.with_name("ReadMe")))
    reader.data.table_name = _cds_name(path)
    return from_astropy(reader.read(decode(data).splitlines()))


def _cds_name(path: Path) -> str:
    return path.name.removesuffix(".gz")


def _has_readme(path: Path) -> bool:
    readme = path.with_name("ReadMe")
    return (
        ".dat" in path.suffixes and readme.is_file() and _cds_name(path).encode() in unpack(readme)
    )


_TEXT_FORMATS = {
    rb"\A\s*<(\?xml|VOTABLE)": _votable,
    rb"\A# %ECSV": _ascii("ecsv"),
    rb"(?im)^Byte-by-byte Description of file": _ascii("cds"),
    # The second row holds types, and the data have no bars, unlike those of a Markdown table.
    rb"\A(?:\\.*\n|[ \t]*\n)*+\|.+\|.*\n(?:\|[^\d\n]*\n(?:\|.*\n){0,2}+)?+(?!\|)": read_ipac,
}


def as_text(data: bytes) -> bytes:
    """A text file with no byte-order mark, and with Unix line endings."""
    if WEB_PAGE.match(data):
        raise InputError("this is a web page, not a table. Download it again.")
    if b"\0" in data:
        raise InputError("this is UTF-16 text, a binary file or damaged. Save it as UTF-8 CSV.")
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _parse(data: bytes, path: Path) -> pd.DataFrame:
    if data.startswith(b"SIMPLE  ="):
        return _fits(data)
    data = as_text(data)
    if _has_readme(path):
        return _cds_with_readme(data, path)
    for signature, read in _TEXT_FORMATS.items():
        if re.search(signature, data[:_SIGNATURE_BYTES]):
            return read(data)
    return read_delimited(data, path.name)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever a parser raises about a file into one error that names it."""
    try:
        with own_warning_filters():
            # astropy warns of every departure from a standard. We check what we use.
            warnings.filterwarnings("ignore", module="astropy")
            yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except (ValueError, TypeError, LookupError, OSError, csv.Error) as error:
        raise InputError(f"{path.name}: cannot be read as a table ({error}).") from error


def read_file(path: Path) -> pd.DataFrame:
    """The table in a file of any known format, with any units in ``attrs``."""
    with naming(path):
        return _parse(unpack(path), path)
