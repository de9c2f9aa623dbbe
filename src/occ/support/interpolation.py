"""Linear interpolation by *place*: a fractional index into a table."""

import numpy as np

from occ.support.types import Array, Integers, Vector


def place_in(grid: Vector, values: Array) -> Array:
    """Each value's place among rising grid points, held at the ends."""
    return np.interp(values, grid, np.arange(len(grid)))


def split_place(place: Array, length: int) -> tuple[Integers, Array]:
    """The lower of the two entries around a place, and the upper one's share."""
    low = np.clip(place.astype(np.intp), 0, length - 2)
    return low, place - low


def chebyshev_basis(values: Vector, count: int) -> tuple[Vector, Array]:
    """Nodes that span some values, and weights (value, node) that interpolate a smooth function."""
    middle, reach = (values.max() + values.min()) / 2, np.ptp(values) / 2
    if reach == 0:
        return np.array([middle]), np.ones((len(values), 1))
    nodes = np.polynomial.chebyshev.chebpts1(count)
    at_nodes, at_values = (
        np.polynomial.chebyshev.chebvander(x, count - 1) for x in (nodes, (values - middle) / reach)
    )
    return middle + reach * nodes, at_values @ np.linalg.inv(at_nodes)
