"""Counts and exposures on a grid of cells: what the binned and the spatial estimators share."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from occ.support import limits
from occ.support.columns import refuse_rows
from occ.support.errors import InputError, choose
from occ.support.types import Integers, Matrix, Vector
from occ.survey.axes import axis, check_grid
from occ.survey.boxes import Box, span
from occ.survey.catalog_draws import Catalogs
from occ.survey.estimates import format_interval
from occ.survey.fits import Fit
from occ.survey.maps import cell_coordinates, knots, mean_over_cells, overlap
from occ.survey.matching import match
from occ.survey.plotting import SEQUENTIAL, given_or_new, label_axis, plain_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A mean exposure biases a cell in which completeness varies; parts this narrow hardly vary.
_WIDEST_PART = 1.2
_MOST_LABELLED_CELLS = 36


def split_cells(edges: Vector, subdivide: int | None) -> Vector:
    """Edges that cut each cell into parts of equal ratio; None picks how many."""
    parts = [
        np.geomspace(low, high, 1 + (subdivide or math.ceil(math.log(high / low, _WIDEST_PART))))
        for low, high in pairwise(edges)
    ]
    return np.concatenate([part[:-1] for part in parts] + [edges[-1:]])


def cell_index(edges: Vector, values: Vector) -> Integers:
    """The cell of each value. One on an inner edge belongs to the higher cell."""
    return np.clip(np.searchsorted(edges, values, side="right") - 1, 0, len(edges) - 2)


def share_inside(name: str, edges: Vector, box: Box) -> Vector:
    """The share of each cell's logarithmic width that lies inside the box."""
    logs = axis(name).log(edges)
    return overlap(logs, axis(name).log(box[name]))[:, 0] / np.diff(logs)


def two_axes(edges: Mapping[str, ArrayLike]) -> Mapping[str, ArrayLike]:
    """A user's edges, which must name two axes."""
    if not isinstance(edges, Mapping) or len(edges) != 2:
        raise InputError('edges must name two axes, as in {"period": [...], "radius": [...]}.')
    return edges


def refuse_unfindable(catalogs: Catalogs, edges: Mapping[str, Vector], exposure: Matrix) -> None:
    """Raise if a candidate lies in a cell where, by the map, nothing can be found."""
    cell = tuple(cell_index(values, catalogs.measured(name)) for name, values in edges.items())
    refuse_rows(
        catalogs.table,
        catalogs.measured_inside(span(edges)) & catalogs.kept.any(axis=0) & (exposure[cell] == 0),
        "a place in a cell with no exposure",
        noun="candidate",
        advice="The completeness map says that no planet could be found there.",
    )


def tabulate(
    planets: Catalogs | pd.DataFrame,
    completeness: xr.Dataset,
    edges: Mapping[str, ArrayLike],
    subdivide: int | None,
    seed: int | None,
    most_catalogs: int = limits.CATALOGS,
) -> tuple[xr.Dataset, dict[str, Any]]:
    """A ``CellFit``'s ``data`` and the start of its ``about``.

    The data are ``counts`` (catalog, x, y) and ``exposure`` (x, y) on the split cells.
    """
    whole = {name: check_grid(name, values) for name, values in two_axes(edges).items()}
    catalogs, cautions = match(planets, completeness, span(whole), seed)
    catalogs = catalogs.first(most_catalogs)
    if subdivide is not None:
        limits.check_count("subdivide", subdivide, limits.GRID_CELLS)
    least = math.prod((len(values) - 1) * (subdivide or 1) for values in whole.values())
    limits.check_limit("cells", least, limits.GRID_CELLS)
    parts = {name: split_cells(values, subdivide) for name, values in whole.items()}
    shape = (len(catalogs), *(len(values) - 1 for values in parts.values()))
    limits.check_limit("cells", math.prod(shape[1:]), limits.GRID_CELLS)
    limits.check_limit("catalogs x cells", math.prod(shape), limits.ARRAY_VALUES)
    exposure = mean_over_cells(completeness, parts)

    region = span(whole)
    refuse_unfindable(catalogs, parts, exposure)
    catalog, _, found = catalogs.members(region)
    cell = tuple(cell_index(parts[name], found[name]) for name in parts)
    # Resampling can scatter a candidate to where it could not have been found.
    flat = np.ravel_multi_index((catalog, *cell), shape)[exposure[cell] > 0]
    counts = np.bincount(flat, minlength=math.prod(shape)).reshape(shape).astype(np.int32)
    data = xr.Dataset(
        {"counts": (("catalog", *parts), counts), "exposure": (tuple(parts), exposure)},
        {k: v for item in parts.items() for k, v in cell_coordinates(*item).items()},
    )
    about = {
        "region": {name: list(ends) for name, ends in region.items()},
        "edges": {name: values.tolist() for name, values in whole.items()},
        "planets": int(catalogs.measured_inside(region).sum()),
        "corrections": list(catalogs.corrections),
        "warnings": cautions,
    }
    return data, about


class CellFit(Fit):
    """A fit on a grid, whose ``data`` and ``about`` come from ``tabulate``."""

    @property
    def edges(self) -> dict[str, Vector]:
        """The edges that the user asked for."""
        return {name: np.array(values) for name, values in self.about["edges"].items()}

    @property
    def part_edges(self) -> dict[str, Vector]:
        """The edges of the parts that were fitted."""
        return {name: knots(self.data, name) for name in self.about["edges"]}

    def _cell_limits(self) -> pd.DataFrame:
        """The first columns of ``table``."""
        indices = np.indices([len(values) - 1 for values in self.edges.values()])
        return pd.DataFrame(
            {
                f"{name}_{end}": values[index.ravel() + step]
                for (name, values), index in zip(self.edges.items(), indices, strict=True)
                for step, end in enumerate(("min", "max"))
            }
        )

    def boxes(self) -> list[Box]:
        """Each cell as a box, in the order of ``table``."""
        sides = [pairwise(values.tolist()) for values in self.edges.values()]
        return [dict(zip(self.edges, cell, strict=True)) for cell in product(*sides)]

    @abstractmethod
    def table(self) -> pd.DataFrame:
        """One row for each cell, the second axis varying fastest.

        The columns are its limits, ``planets`` (the catalogs' mean count), and the rate's
        ``lower``, ``median`` and ``upper``. A cell with only a limit has ``upper_limit`` instead.
        """

    def plot(
        self, ax: "Axes | None" = None, show: Literal["rate", "uncertainty"] = "rate"
    ) -> "Axes":
        """A map of each cell's rate, or of its relative uncertainty. Limits are left blank."""
        from matplotlib.colors import LogNorm

        table = self.table()
        error = (table["upper"] - table["lower"]) / 2
        views = {
            "rate": (100 * table["median"], "Planets per 100 stars in the cell"),
            "uncertainty": (error / table["median"], "Half of the 68% interval / median"),
        }
        values, title = choose("view", show, views)
        (x_name, x), (y_name, y) = self.edges.items()
        grid = np.ma.masked_invalid(values.to_numpy().reshape(len(x) - 1, len(y) - 1))
        ax = given_or_new(ax)
        norm = LogNorm() if grid.count() else LogNorm(1, 10)
        mesh = ax.pcolormesh(x, y, grid.T, norm=norm, cmap=SEQUENTIAL)
        if grid.count():
            plain_ticks(ax.figure.colorbar(mesh, ax=ax, label=title).long_axis)
        label_axis(ax, "x", x_name)
        label_axis(ax, "y", y_name)
        if show == "rate" and len(table) <= _MOST_LABELLED_CELLS:
            for cell, value in zip(table.to_dict("records"), values, strict=True):
                limit = 100 * cell.get("upper_limit", np.nan)
                text = "" if np.isnan(limit) else f"<{limit:.3g}"
                if not np.isnan(value):
                    ends = (100 * cell[end] for end in ("lower", "median", "upper"))
                    text = "\n".join(format_interval(*ends))
                x_middle, y_middle = (
                    math.sqrt(cell[f"{name}_min"] * cell[f"{name}_max"]) for name in self.edges
                )
                colour = "white" if not np.isnan(value) and norm(value) < 0.6 else "black"
                ax.text(x_middle, y_middle, text, ha="center", va="center", size=8, color=colour)
        return ax
