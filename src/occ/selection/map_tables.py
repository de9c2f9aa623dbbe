"""Completeness maps for any survey, from a user's grid or from injections and recoveries."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from occ.selection.map_building import (
    SAY_WHICH,
    Hosts,
    coordinate,
    empty_map,
    filled,
    refuse_holes,
    two_axes,
)
from occ.support.columns import numbers, refuse_rows, require_columns, source_of
from occ.support.errors import InputError
from occ.support.notes import counted, note
from occ.support.types import Integers, Vector
from occ.survey.axes import check_grid
from occ.survey.cells import cell_index
from occ.survey.identity import star_ids, star_keys
from occ.survey.maps import cell_coordinates, point_coordinates
from occ.tables.names import (
    COORDINATES,
    HOSTNAME,
    KEPID,
    Known,
    adopt,
    clean_star_names,
    yes_or_no,
)
from occ.tables.reading import Columns, Source, drop_rows, read_table

_CHANCES = {"detection": Known(("completeness",), ""), "total": Known(unit="")}
# Edges that were rounded when written may miss each other by this share of a cell.
_EDGE_TOLERANCE = 0.02


def _grid_axis(table: pd.DataFrame, name: str) -> tuple[dict[str, Any], Integers]:
    """One axis's coordinates, and each row's place along it."""
    if f"{name}_min" not in table and f"{name}_max" not in table:
        require_columns(table, [name], f"Give points as {name}, or cells as {name}_min and _max.")
        points, place = np.unique(coordinate(table, name, name), return_inverse=True)
        return point_coordinates(
            name, check_grid(name, points, f"points of {source_of(table)}")
        ), place
    low, high = (coordinate(table, name, name + end) for end in ("_min", "_max"))
    refuse_rows(table, high <= low, f"a {name}_max that is not above {name}_min")
    starts, place = np.unique(low, return_inverse=True)
    edges = check_grid(name, np.append(starts, high.max()))
    miss = (high - edges[place + 1]) / (high - low)
    refuse_rows(table, miss > _EDGE_TOLERANCE, f"a cell that overlaps the next in {name}")
    refuse_rows(table, miss < -_EDGE_TOLERANCE, f"a gap in {name} before the next cell")
    return cell_coordinates(name, edges), place


def _chance(table: pd.DataFrame, column: str) -> Vector:
    values = numbers(table, column, 0)
    advice = "Is it in percent, or summed over stars? Give one star's mean, from 0 to 1."
    refuse_rows(table, values > 1 + 1e-6, f"a {column} above 1", advice=advice)
    return np.minimum(values, 1)


def read_completeness(
    source: Source,
    stars: int | pd.DataFrame,
    *,
    axes: Sequence[str] = ("period", "radius"),
    columns: Columns = None,
    transit_probability: Hosts = None,
) -> xr.Dataset:
    """Read one star's mean completeness, and return the map summed over this many ``stars``.

    Each row is a grid point (``period``) or a cell (``period_min``, ``period_max``), in any order.
    Its ``total`` is the chance of finding a planet there. A table with only ``detection`` needs
    ``transit_probability``: the typical host as ``{"radius": R, "mass": M}``, a table of stars,
    or False if no such factor applies.
    """
    names = two_axes(axes)
    known = {name: COORDINATES.get(name, Known()) for name in names}
    known |= {n + end: Known(unit=known[n].unit) for n in names for end in ("_min", "_max")}
    table = adopt(read_table(source, columns), known | _CHANCES)
    if table.empty:
        raise InputError(f"{source_of(table)}: the map has no rows.")
    chances = {key: _chance(table, key) for key in _CHANCES if key in table}
    if transit_probability is not None and transit_probability is not False:
        advice = "transit_probability multiplies it; a total already includes that chance."
        require_columns(table, ["detection"], advice)
        if "total" in table:
            note(f"{source_of(table)}: total is replaced by detection x transit probability.")
    elif "detection" not in table:
        require_columns(table, ["total"], "Name it, or detection, with `columns`.")
    elif transit_probability is None and "total" not in table:
        raise InputError(f"{source_of(table)} has detection, but no total. {SAY_WHICH}")
    if len(chances) == 2:
        above = chances["total"] > 1.001 * chances["detection"] + 1e-6
        refuse_rows(table, above, "a total above its detection", advice="Is total in percent?")

    coordinates, places = zip(*(_grid_axis(table, name) for name in names), strict=True)
    grid = empty_map(coordinates, stars)
    shape = [grid.sizes[name] for name in names]
    cell = places[0] * shape[1] + places[1]
    refuse_rows(table, pd.Index(cell).duplicated(), "the same place on the map as an earlier row")
    refuse_holes(grid, names, cell, source_of(table), "The grid must have no holes.")
    ordered = {key: values[np.argsort(cell)].reshape(shape) for key, values in chances.items()}
    return filled(grid, names, ordered, transit_probability)


def _equal_star_weights(star: Integers, cell: Integers, injections: Vector) -> Vector:
    """Weights with which every star counts equally in every cell, however many ``injections``.

    A star's injections in a cell share one vote. Where they are sparse, a star with few is more
    often absent from a cell, so its vote is divided by its chance of being there.
    """
    pair = pd.factorize(cell * len(injections) + star)[0]
    share = np.bincount(cell, 1 / injections[star]) / len(injections)
    present = 1 - (1 - np.minimum(share[cell], 1)) ** injections[star]
    weights: Vector = 1 / (np.bincount(pair)[pair] * present)
    return weights


def completeness_from_injections(
    source: Source,
    stars: int | pd.DataFrame,
    edges: Mapping[str, ArrayLike],
    *,
    columns: Columns = None,
    transit_probability: Hosts = None,
) -> xr.Dataset:
    """The share of injected planets recovered in each cell, as a map summed over ``stars``.

    ``edges`` maps two axes to their edges. The table has a column for each (``au`` or ``inj_au``),
    and ``recovered``. With a ``hostname`` or ``kepid``, each star counts equally. A map over radius
    needs ``transit_probability``, as in ``read_completeness``.
    """
    names = two_axes(edges)
    if transit_probability is None and "radius" in names:
        raise InputError(f"Injected transits give detection, but not total. {SAY_WHICH}")
    bounds = {name: check_grid(name, edges[name]) for name in names}
    grid = empty_map([cell_coordinates(*item) for item in bounds.items()], stars)
    known = {"kepid": KEPID, "hostname": HOSTNAME, "recovered": Known(("detected",), numeric=False)}
    for name in names:
        unit = COORDINATES.get(name, Known()).unit
        # The injected value comes first: a plain name beside it is likely the recovered one.
        known |= {f"inj_{name}": Known((f"{name}_inj", f"injected_{name}", name), unit)}
    table = clean_star_names(adopt(read_table(source, _as_injected(columns, names)), known))

    column = next(iter(star_keys(table)), None)
    star = pd.factorize(star_ids(table, column))[0] if column else np.zeros(len(table), np.intp)
    injections = np.bincount(star).astype(np.float64)
    if column and len(injections) != grid.attrs["stars"]:
        note(
            f"{source_of(table)}: injections into {counted(len(injections), 'star')} "
            f"stand for {counted(grid.attrs['stars'], 'star')}."
        )
    values = {name: coordinate(table, name, f"inj_{name}") for name in names}
    within = [(values[n] >= bounds[n][0]) & (values[n] <= bounds[n][-1]) for n in names]
    inside = within[0] & within[1]
    recovered = yes_or_no(drop_rows(table, ~inside, "outside the map"), "recovered")
    shape = [grid.sizes[name] for name in names]
    places = [cell_index(bounds[n], values[n][inside]) for n in names]
    cell = places[0] * shape[1] + places[1]
    refuse_holes(grid, names, cell, source_of(table), "Each needs injections: widen them.")
    weights = _equal_star_weights(star[inside], cell, injections)
    detection = np.bincount(cell, weights * recovered) / np.bincount(cell, weights)
    return filled(grid, names, {"detection": detection.reshape(shape)}, transit_probability)


def _as_injected(columns: Columns, names: list[str]) -> Columns:
    return columns and {f"inj_{k}" if k in names else k: theirs for k, theirs in columns.items()}
