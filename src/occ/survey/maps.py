"""Completeness maps: the seam between a survey and the estimators.

A map is a Dataset whose ``total`` is the chance of finding a planet, summed over
``attrs["stars"]`` stars. Its last two dimensions are named axes. An axis holds points, between
which the map is linear in the logarithm of the axis, or cells, with coordinates ``<axis>_min`` and
``<axis>_max``, in which it is constant. A first dimension of stellar cells is optional.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from occ.support.errors import InputError
from occ.support.types import Array, Matrix, Vector
from occ.survey.axes import axis, check_grid
from occ.survey.boxes import Box, contains, describe, span


def point_coordinates(name: str, points: Vector) -> dict[str, Any]:
    """A Dataset's coordinates for an axis of points."""
    return {name: (name, points, {"units": axis(name).unit, "long_name": axis(name).label})}


def cell_coordinates(name: str, edges: Vector) -> dict[str, Any]:
    """A Dataset's coordinates for an axis of cells, labelled by their geometric centres."""
    low, high = edges[:-1], edges[1:]
    centres = (low + high) / 2 if axis(name).in_dex else np.sqrt(low * high)
    ends = {f"{name}_min": (name, low), f"{name}_max": (name, high)}
    return point_coordinates(name, centres) | ends


def map_axes(completeness: xr.Dataset) -> tuple[str, ...]:
    """The names of the map's dimensions: a stellar one if it has that, then the planets' two."""
    if not (
        isinstance(completeness, xr.Dataset)
        and "total" in completeness
        and completeness["total"].ndim in (2, 3)
    ):
        raise InputError(
            "Expected a completeness map, such as occ.summed_completeness or "
            "occ.read_completeness returns."
        )
    return tuple(map(str, completeness["total"].dims))


def knots(data: xr.Dataset, name: str) -> Vector:
    """An axis's cell edges, or its points."""
    if f"{name}_min" in data.coords:
        return np.append(data[f"{name}_min"], data[f"{name}_max"][-1])
    return data[name].to_numpy().astype(np.float64)


def overlap(edges: Vector, others: Vector) -> Matrix:
    """The length that each cell shares with each of the others, shape (cell, other)."""
    low = np.maximum.outer(edges[:-1], others[:-1])
    shared: Matrix = np.maximum(np.minimum.outer(edges[1:], others[1:]) - low, 0)
    return shared


def _averaging_matrix(completeness: xr.Dataset, name: str, edges: Vector) -> Matrix:
    """Weights, shape (cell, map value), that average the map evenly in the axis's logarithm."""
    own = axis(name).log(knots(completeness, name))
    # Within the tolerance of `contains`, the map's ends stretch to the cells'.
    edges = axis(name).log(edges)
    own[[0, -1]] = min(own[0], edges[0]), max(own[-1], edges[-1])
    weights = overlap(edges, own)
    if len(own) == completeness.sizes[name]:
        # A line's mean over a stretch is its value at the middle of that stretch.
        middle = np.maximum.outer(edges[:-1], own[:-1]) + weights / 2
        upper = weights * np.clip((middle - own[:-1]) / np.diff(own), 0, 1)
        weights = np.pad(weights - upper, ((0, 0), (0, 1))) + np.pad(upper, ((0, 0), (1, 0)))
    return weights / np.diff(edges)[:, None]


def check_coverage(completeness: xr.Dataset, region: Box) -> None:
    """Raise unless the region is on the map's own two axes, and inside the map."""
    names = map_axes(completeness)[-2:]
    if set(region) != set(names):
        raise InputError(
            f"The completeness map is over {' and '.join(names)}, "
            f"but the fit is over {' and '.join(region)}."
        )
    covered = span({name: check_grid(name, knots(completeness, name), "grid") for name in names})
    if not contains(covered, region):
        raise InputError(
            f"The completeness map covers {describe(covered)}, which does not hold "
            f"{describe(region)}. Widen the map, or narrow the fit."
        )


def mean_over_cells(
    completeness: xr.Dataset,
    edges: Mapping[str, ArrayLike],
    *,
    by_star: bool = False,
    variable: str = "total",
) -> Array:
    """Each cell's exposure: the map's mean over it, evenly in the logarithm of both axes.

    The result's axes follow the order of ``edges``. With ``by_star``, the map's stellar cells
    stay as a first axis instead of being added up.
    """
    checked = {name: check_grid(name, values) for name, values in edges.items()}
    check_coverage(completeness, span(checked))
    values = completeness[variable].transpose(..., *checked).to_numpy()
    if not (np.isfinite(values).all() and (values >= 0).all()):
        raise InputError(f"The completeness map's {variable} has missing or negative values.")
    if values.ndim == 3 and not by_star:
        values = values.sum(axis=0)
    first, second = (_averaging_matrix(completeness, *item) for item in checked.items())
    means: Array = first @ values @ second.T
    return means
