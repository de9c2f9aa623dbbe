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
