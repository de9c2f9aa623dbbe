"""The formats that astropy reads: FITS, VOTable, ECSV, and those of the journals and the CDS."""

import io
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from occ.support.errors import InputError
from occ.support.notes import note
from occ.tables.cells import MISSING, check_size, decode, only_table, printable
from occ.tables.text_tables import refuse_cut_line
from occ.tables.unpacking import unpack

# The files that a part of a ReadMe describes, and that part, which holds three rules.
_DESCRIPTION = re.compile(
    r"^Byte-by-byte Description of files?:(.*(?:\n(?!-----).*)*+)\n"
    r"((?:-----.*\n(?:(?!-----).*\n)*+){2}-----.*)",
    re.IGNORECASE | re.MULTILINE,
)


def from_astropy(table: Any) -> pd.DataFrame:
    """An astropy Table, with masked values as missing and its units in ``attrs``."""
    flat = [name for name in table.colnames if len(table[name].shape) == 1]
    if arrays := [name for name in table.colnames if name not in flat]:
        note(f"Left out the columns that hold arrays: {', '.join(arrays)}.")
        table = table[flat]
    frame: pd.DataFrame = table.to_pandas(index=False)
    units = {}
    # A position is no longer among these: it has become two columns.
    for name in frame.columns.intersection(flat):
        column = table[name]
        if frame[name].hasnans and isinstance(column, np.ndarray) and column.dtype.kind in "iu":
            # to_pandas can pass these through floats, which changes a Gaia ID.
            digits = np.array(column, dtype=column.dtype.newbyteorder("="))
            frame[name] = pd.arrays.IntegerArray(digits, frame[name].isna().to_numpy(copy=True))
        elif pd.api.types.infer_dtype(frame[name]) == "bytes":
            frame[name] = frame[name].map(decode, na_action="ignore")
        if getattr(column, "unit", None) is not None:
            units[name] = str(column.unit)
    frame.attrs["units"] = units
    return frame


def read_fits(data: bytes) -> pd.DataFrame:
    from astropy.io import fits
    from astropy.table import Table

    with fits.open(io.BytesIO(data)) as units:
        last = units[-1].fileinfo()
        end = last["datLoc"] + last["datSpan"]
        if last["datLoc"] + units[-1].size > len(data) or data[end:].startswith(b"XTENSION"):
            raise InputError("the FITS file is cut off. Download it again.")
        unit = only_table([u for u in units if isinstance(u, fits.BinTableHDU | fits.TableHDU)])
        check_size(unit.header["NAXIS2"])
        return from_astropy(Table.read(unit))


def read_votable(data: bytes) -> pd.DataFrame:
    from astropy.io import votable

    declared = map(int, re.findall(rb'nrows="(\d+)"', data))
    check_size(max([data.count(b"<TR"), *declared]))
    document = votable.parse(io.BytesIO(data), verify="ignore")
    for info in document.iter_info():
        if "ERROR" in (str(info.name).upper(), str(info.value).upper()):
            raise InputError(f'the query failed: "{printable(info.content or info.value)}".')
    return from_astropy(only_table(list(document.iter_tables())).to_table(use_names_over_ids=True))


def _read_ascii(data: bytes, **options: Any) -> pd.DataFrame:
    from astropy.io import ascii

    check_size(data.count(b"\n"))
    return from_astropy(ascii.read(decode(data).splitlines(), guess=False, **options))


def read_ecsv(data: bytes) -> pd.DataFrame:
    return _read_ascii(data, format="ecsv")


def read_cds(data: bytes) -> pd.DataFrame:
    """A table that follows its byte-by-byte description, as the journals' tables do."""
    refuse_cut_line(data)
    return _read_ascii(data, format="cds", fill_values=[(word, "0") for word in MISSING])


def with_description(data: bytes, path: Path) -> bytes:
    """A CDS ``.dat`` file after its part of the ReadMe. Any other file is returned as it is."""
    readme, name = path.with_name("ReadMe"), path.name.removesuffix(".gz")
    if ".dat" not in path.suffixes or not readme.is_file():
        return data
    text = "\n".join(decode(unpack(readme)).splitlines())
    for files, description in _DESCRIPTION.findall(text):
        if any(fnmatchcase(name, pattern) for pattern in re.split(r"[\s,]+", files)):
            summary = re.search(rf"(?m)^{re.escape(name)} +\d+ +(\d+) ", text)
            if summary and (rows := len(data.splitlines())) < int(summary[1]):
                raise InputError(
                    f"it has {rows:,} of the {int(summary[1]):,} rows that its ReadMe lists, so "
                    "it seems cut off. Download it again."
                )
            return f"Byte-by-byte Description of file: {name}\n{description}\n".encode() + data
    return data
