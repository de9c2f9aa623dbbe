"""Parquet, spreadsheets, and the files that hold named arrays: HDF5, npz and npy."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from occ.support import limits
from occ.support.errors import InputError
from occ.tables.astropy_tables import from_astropy
from occ.tables.cells import NUMBER, check_size, decode, only_table, plain_type, printable
from occ.tables.unpacking import ZIP

_HDF5, _NPY = b"\x89HDF", b"\x93NUMPY"
Arrays = dict[str, Any]


def read_parquet(data: bytes) -> pd.DataFrame:
    try:
        import pyarrow as arrow
        from pyarrow import parquet
    except ImportError:
        raise InputError('Parquet needs pyarrow: pip install "occ-rates[parquet]".') from None

    file = parquet.ParquetFile(arrow.BufferReader(data))
    about = file.metadata
    check_size(about.num_rows, about.num_columns)
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    limits.check_limit("bytes", size, limits.TABLE_BYTES)
    if b"table_meta_yaml" in (about.metadata or {}):
        from astropy.table import Table

        # Only astropy knows where it keeps the units.
        return from_astropy(Table.read(io.BytesIO(data), format="parquet"))
    # As floats, Gaia IDs with a blank among them would change.
    exact = {arrow.int64(): pd.Int64Dtype(), arrow.uint64(): pd.UInt64Dtype()}
    table = file.read().to_pandas(types_mapper=exact.get, split_blocks=True, self_destruct=True)
    plain = pd.DataFrame({name: plain_type(table[name]) for name in table}, table.index, copy=False)
    plain.attrs["units"] = table.attrs.get("units", {})
    return plain


def is_workbook(data: bytes) -> bool:
    return (
        data.startswith(ZIP)
        and "[Content_Types].xml" in zipfile.ZipFile(io.BytesIO(data)).namelist()
    )


def _has_numbers(sheet: pd.DataFrame) -> bool:
    return any(NUMBER.fullmatch(str(cell)) for cell in sheet.to_numpy().flat)


def workbook_as_text(data: bytes) -> bytes:
    """The sheet that holds a table, as text, in which we can find a title or a row of units."""
    import openpyxl

    sheets = []
    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
        check_size(sheet.max_row or 0, sheet.max_column or 0)
        # Some programs declare too small a sheet, which would lose its last rows.
        sheet.reset_dimensions()
        rows, width = [], 0
        for row in filter(None, sheet.values):
            rows.append(row)
            width = max(width, len(row))
            check_size(len(rows), width)
        padded = [[*row, *[None] * (width - len(row))] for row in rows]
        sheets.append(pd.DataFrame(padded, dtype=object).dropna(how="all"))
    used = [sheet for sheet in sheets if not sheet.empty]
    # A sheet of remarks has one column, or no numbers.
    tables = (sheet for sheet in used if sheet.shape[1] > 1 and _has_numbers(sheet))
    cells = only_table(list(tables) or used)
    return cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n").encode()


def holds_arrays(data: bytes) -> bool:
    return data.startswith((_HDF5, _NPY, ZIP)) and not is_workbook(data)


def _check_arrays(shapes: list[tuple[int, ...]], size: int) -> None:
    check_size(max((shape[0] for shape in shapes if shape), default=0))
    limits.check_limit("bytes", size, limits.TABLE_BYTES)


def _pandas_columns(group: Any) -> Arrays:
    """What DataFrame.to_hdf wrote. pandas itself would unpickle it, which can run code."""
    blocks = [f"block{number}_" for number in range(group.attrs.get("nblocks", 0))]
    if not blocks or any(group[block + "values"].dtype == object for block in blocks):
        raise InputError(
            "pandas pickled part of this file, and reading that can run code. If you trust it, "
            "pass pandas.read_hdf(path), or save that as Parquet."
        )
    columns = {}
    # pandas writes no name as a pickled None.
    if (index := decode(group["axis1"].attrs.get("name", b"N."))) != "N.":
        columns[index] = group["axis1"][()]
    for block in blocks:
        names = map(decode, group[block + "items"])
        columns |= dict(zip(names, group[block + "values"][()].T, strict=True))
    return columns


def _hdf5_arrays(data: bytes) -> Arrays:
    import h5py
    from astropy.table import Table

    with h5py.File(io.BytesIO(data)) as file:
        paths: list[str] = []
        file.visit(paths.append)
        sets = {path: file[path] for path in paths if isinstance(file[path], h5py.Dataset)}
        _check_arrays([s.shape for s in sets.values()], sum(s.nbytes for s in sets.values()))
        if frames := [file[path] for path in paths if "pandas_type" in file[path].attrs]:
            return _pandas_columns(only_table(frames))
        if tables := [path for path in sets if sets[path].dtype.names]:
            return dict(Table.read(file, path=only_table(tables), format="hdf5").columns)
        # Two groups are two tables.
        only_table(list({values.parent.name for values in sets.values()}))
        return {path.rpartition("/")[2]: values[()] for path, values in sets.items()}


def read_arrays(data: bytes) -> Arrays:
    """Each array in the file, by its name."""
    if data.startswith(_HDF5):
        return _hdf5_arrays(data)
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    arrays = dict(loaded) if isinstance(loaded, Mapping) else {"total": loaded}
    _check_arrays([values.shape for values in arrays.values()], 0)
    if records := [values for values in arrays.values() if values.dtype.names]:
        return {name: records[0][name] for name in only_table(records).dtype.names}
    return arrays


def arrays_as_table(arrays: Arrays) -> pd.DataFrame:
    from astropy.table import Table

    columns = {name: values for name, values in arrays.items() if np.ndim(values)}
    if len({len(values) for values in columns.values()}) != 1:
        shapes = ", ".join(f"{name} {np.shape(values)}" for name, values in arrays.items())
        raise InputError(f"these arrays are not the columns of one table: {printable(shapes)}.")
    return from_astropy(Table(columns, copy=False))
