"""Turns a map of any shape into a table with a row for each point or cell.

People keep maps as a labelled matrix, as named arrays, or as a table already.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from occ.support import limits
from occ.support.columns import source_of
from occ.support.errors import InputError
from occ.survey.axes import in_our_unit
from occ.survey.identity import star_keys
from occ.tables import binary_tables, formats
from occ.tables.cells import GROUPED, NUMBER, printable
from occ.tables.names import find, floats, folded, rename
from occ.tables.reading import Columns, Source, as_read_from, chosen_columns, read_table
from occ.tables.unpacking import unpack

MapSource = Source | np.ndarray[Any, Any] | xr.DataArray | Mapping[str, Any]

_CHANCES = ("total", "detection", "completeness")
_AXIS_NAMES = ("{}", "{}_edges", "{}_bin_edges", "{}_bins", "{}_grid", "{}s")
# As pandas.cut writes it: (1.0, 10.0].
_INTERVAL = r"^[(\[]\s*([^,\s]+)\s*,\s*([^,\s]+)\s*[)\]]$"
_ORBITS, _SIZES = ("period", "au"), ("radius", "mass", "msini")


def _is_label(name: object) -> bool:
    return bool(NUMBER.fullmatch(str(name)) or re.match(_INTERVAL, str(name)))


def is_matrix(table: pd.DataFrame) -> bool:
    """Whether the columns, but for a first that labels the rows, are named by points or cells."""
    return len(table.columns) > 1 and all(map(_is_label, table.columns[1:]))


def _rows(source: str, axes: Mapping[str, Any], chances: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each element of the chances, to whose shape the axes broadcast."""
    shape = np.shape(next(iter(chances.values())))
    limits.check_limit("map cells", np.prod(shape, dtype=float), limits.MAP_CELLS)
    # A masked value is missing, whatever lies under the mask.
    unmasked = {name: np.where(np.ma.getmaskarray(v), np.nan, v) for name, v in chances.items()}
    arrays = {**axes, **unmasked}
    table = pd.DataFrame({name: np.broadcast_to(arrays[name], shape).ravel() for name in arrays})
    table.index += 1
    table.attrs["source"] = source
    return table


def _refuse_transposed(source: str, names: list[str], chance: str, table: pd.DataFrame) -> None:
    """Nothing but the values shows which way round an unlabelled matrix is."""
    values = pd.Series(floats(table, chance))

    def trend(kinds: tuple[str, ...]) -> float:
        found = (c for name in names if name in kinds for c in (name, f"{name}_min") if c in table)
        if (column := next(found, None)) is None:
            return 0.0
        means = values.groupby(floats(table, column)).mean()
        return float(means.iloc[-1] - means.iloc[0]) if len(means) else 0.0

    if trend(_ORBITS) > 0 > trend(_SIZES):
        raise InputError(
            f"{source}: with {names[0]} down the rows, small planets on wide orbits would be the "
            f"easiest to find. If {names[1]} runs down the rows, transpose it, or give the axes in "
            "that order."
        )


def _with_cells(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each column of intervals as two, of their lower and upper edges."""
    for name in table.columns:
        if len(table) and re.match(_INTERVAL, str(table[name].iloc[0])):
            codes, labels = pd.factorize(table[name], use_na_sentinel=False)
            text = pd.Series([str(label) for label in labels])
            # What is no interval stays as it is, to be refused as text.
            edges = text.str.extract(_INTERVAL).apply(pd.Series.fillna, value=text).to_numpy()
            stem, unit = re.findall(r"(?s)(.*?)( ?[(\[].*|$)", name)[0]
            ends = {f"{stem}_min{unit}": edges[codes, 0], f"{stem}_max{unit}": edges[codes, 1]}
            table = table.drop(columns=name).assign(**ends)
    return table


def _with_decimal_point(label: str) -> str:
    is_decimal = NUMBER.fullmatch(label) and not re.fullmatch(GROUPED, label)
    return label.replace(",", ".") if is_decimal else label


def _from_matrix(table: pd.DataFrame, names: list[str], chance: str) -> pd.DataFrame:
    """The first column labels the rows. Its name, such as radius\\period, may give their axis."""
    source, corner = source_of(table), re.split(r"[\\/]", table.columns[0])
    starts = [name for name in names if folded(corner[0].strip()).startswith(name)]
    down, across = names[::-1] if starts == names[1:] else names
    # With its unit, as in "period (yr)", a label is the better name.
    headers = {name: name for name in names}
    for name, label in zip((down, across), corner, strict=False):
        if re.fullmatch(rf"{re.escape(name)} ?[(\[].+", label.strip(), re.IGNORECASE):
            headers[name] = label.strip()
    labels = [_with_decimal_point(label) for label in table.columns[1:]]
    axes = {
        headers[down]: table.iloc[:, 0].to_numpy()[:, None],
        headers[across]: np.array(labels, dtype=object),
    }
    values = np.column_stack([floats(table, column) for column in table.columns[1:]])
    rows = _with_cells(_rows(source, axes, {chance: values}))
    if not starts:
        _refuse_transposed(source, names, chance, rows)
    return rows


def _from_arrays(
    source: str, arrays: Mapping[str, Any], names: list[str], chance: str
) -> pd.DataFrame:
    """Chances in 2-D arrays, with each axis as points, as edges, or as ``meshgrid`` gives it."""
    keys = {folded(str(key)): key for key in arrays}
    axes = {}
    for name in names:
        key = next((keys[p.format(name)] for p in _AXIS_NAMES if p.format(name) in keys), None)
        if key is None:
            raise InputError(
                f"{source}: no array gives the points or edges of {name}; there are "
                f"{printable(', '.join(keys))}. Name one with `columns` or, in a script, give axes "
                f'= {{"{names[0]}": [...], "{names[1]}": [...]}}.'
            )
        axes[name] = np.asarray(in_our_unit(name, arrays[key]))
        del keys[folded(str(key))]
    planes = {name: arrays[key] for name, key in keys.items() if np.ndim(arrays[key]) == 2}
    chances = {name: planes[name] for name in _CHANCES if name in planes}
    if not chances and len(planes) == 1:
        chances = {chance: next(iter(planes.values()))}
    if len({np.shape(values) for values in chances.values()}) != 1:
        raise InputError(f"{source}: a map needs one 2-D array, or a total and a detection.")
    shape = np.shape(next(iter(chances.values())))
    if all(values.shape == shape for values in axes.values()):
        return _rows(source, axes, chances)

    def fits(order: list[str]) -> bool:
        lengths = [axes[name].shape for name in order]
        return any(lengths == [(size + extra,) for size in shape] for extra in (0, 1))

    if not (orders := [order for order in (names, names[::-1]) if fits(order)]):
        lengths = " and ".join(f"{axes[name].size:,} of {name}" for name in names)
        raise InputError(
            f"{source}: a map of {shape[0]:,} x {shape[1]:,} cannot have {lengths}. Give the "
            "points of both axes, or the edges of both."
        )
    columns: dict[str, Any] = {}
    for name, size, new_axis in zip(orders[0], shape, (1, 0), strict=True):
        values = axes[name]
        pairs = np.sort([values[:-1], values[1:]], axis=0)
        ends = {"": values} if len(values) == size else {"_min": pairs[0], "_max": pairs[1]}
        columns |= {name + end: np.expand_dims(part, new_axis) for end, part in ends.items()}
    rows = _rows(source, columns, chances)
    if len(orders) == 2:
        _refuse_transposed(source, names, next(iter(chances)), rows)
    return rows


def _from_labelled(array: xr.DataArray, chance: str) -> pd.DataFrame:
    if array.ndim != 2 or not set(array.dims) <= set(array.coords):
        raise InputError("A map's DataArray needs two dimensions, each with its coordinates.")
    limits.check_limit("map cells", array.size, limits.MAP_CELLS)
    table = array.to_dataframe(array.name if array.name in _CHANCES else chance).reset_index()
    units = {name: part.attrs.get("units") for name, part in array.coords.items()}
    table.attrs = {"source": "the map", "units": {name: u for name, u in units.items() if u}}
    return table


def _opened(path: Path) -> pd.DataFrame | Mapping[str, Any]:
    with formats.naming(path):
        data = unpack(path)
        if binary_tables.holds_arrays(data):
            arrays = binary_tables.read_arrays(data)
            if any(np.ndim(values) > 1 for values in arrays.values()):
                return arrays
            table = binary_tables.arrays_as_table(arrays)
        else:
            table = formats.parse(data, path)
    return as_read_from(path, table)


def holds_a_map(path: Path) -> bool:
    """Whether a file has the shape of a map, or a column of its chances."""
    held = _opened(path)
    if not isinstance(held, pd.DataFrame):
        return True
    return is_matrix(held) or (find(held, *_CHANCES) is not None and not star_keys(held))


def map_rows(
    source: MapSource, names: list[str], grid: Mapping[str, Any], columns: Columns, chance: str
) -> pd.DataFrame:
    """The map as a table. ``grid`` gives a bare array its axes, and ``chance`` its name."""
    label: str = "the map"
    given: Any = source
    if isinstance(source, str | os.PathLike):
        label, given = Path(source).name, _opened(Path(source).expanduser())
    if isinstance(given, xr.Dataset):
        raise InputError("Give one variable of the Dataset. A map that occ made needs no reading.")
    if isinstance(given, np.ndarray) or (grid and isinstance(given, list)):
        given = {chance: given}
    if isinstance(given, Mapping):
        arrays = dict(given)
        for ours, theirs in (columns or {}).items():
            if theirs not in given:
                raise InputError(f"{label}: no array {theirs}; there are {printable(list(given))}.")
            arrays[ours] = arrays.pop(theirs, given[theirs])
        return _from_arrays(label, {**arrays, **grid}, names, chance)
    if grid:
        raise InputError(f"{label} has labels of its own, so give only the names of its axes.")

    if isinstance(given, xr.DataArray):
        table = _from_labelled(given, chance)
    elif isinstance(given, pd.DataFrame) and is_matrix(given) and _is_label(given.columns[0]):
        # A pivot table, whose index labels the rows.
        is_turned = given.columns.name == names[0]
        corner = str(given.index.name or (names[1] if is_turned else "label"))
        table = read_table(given.rename_axis(index=corner).set_axis(list(given), axis="columns"))
    else:
        table = read_table(given)
    if is_matrix(table):
        return _from_matrix(table, names, chance)
    return _with_cells(rename(table, chosen_columns(table, columns)))
