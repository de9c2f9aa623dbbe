"""Continues the lattice, and the random field on it, a little way beyond the fitted cells."""

import math
from collections.abc import Mapping

import numpy as np

from occ.spatial.lattice import line_eigenvalues, sines
from occ.support.types import Array, Matrix, Vector

# Each side reaches this share of the grid's logarithmic span, or this factor if it is further.
_REACH, _LEAST_FACTOR = 0.5, 2.0
_CELLS_ALWAYS_ALLOWED = 32


def widen(edges: Mapping[str, Vector]) -> tuple[dict[str, Vector], tuple[slice, ...]]:
    """Edges that repeat the outermost cells on each side, and where the given cells lie in them."""
    wide, inner = {}, []
    for name, values in edges.items():
        cells = len(values) - 1
        reach = max(_REACH * math.log(values[-1] / values[0]), math.log(_LEAST_FACTOR))
        sides = []
        for end, ratio in (values[0], values[0] / values[1]), (values[-1], values[-1] / values[-2]):
            wanted = math.ceil(reach / abs(math.log(ratio)) - 1e-6)
            added = min(wanted, max(cells, _CELLS_ALWAYS_ALLOWED))
            sides.append(end * ratio ** np.arange(1, added + 1))
        wide[name] = np.concatenate([sides[0][::-1], values, sides[1]])
        inner.append(slice(len(sides[0]), len(sides[0]) + cells))
    return wide, tuple(inner)


def log_areas(edges: Mapping[str, Vector]) -> Matrix:
    """The log of each cell's area in the logarithms of both axes."""
    first, second = (np.log(np.diff(np.log(values))) for values in edges.values())
    return np.add.outer(first, second)


def _outwards(
    edge: Matrix, rows: int, sigma2: Vector, phi: Vector, random: np.random.Generator
) -> Array:
    """Further rows, shape (draw, row, column), given the last one.

    On a lattice that goes on for ever, each sine mode along the edge is a first-order
    autoregression outwards. Where phi is too large for such a lattice, the mode is a random walk.
    """
    basis, twice = sines(edge.shape[1]), 2 * phi[:, None]
    own = np.maximum(1 - np.outer(phi, line_eigenvalues(edge.shape[1])), twice)
    denominator = own + np.sqrt(own**2 - twice**2)
    memory, spread = twice / denominator, np.sqrt(2 * sigma2[:, None] / denominator)
    modes: Array = spread[:, None] * random.standard_normal((len(edge), rows, edge.shape[1]))
    last = edge @ basis
    for row in range(rows):
        last = modes[:, row] = modes[:, row] + memory * last
    return modes @ basis


def continue_field(
    delta: Array,
    sigma2: Vector,
    phi: Vector,
    shape: tuple[int, ...],
    inner: tuple[slice, ...],
    random: np.random.Generator,
) -> Array:
    """Draws of the field (draw, x, y) on a lattice of ``shape`` that holds it at ``inner``."""
    for size, place in zip(shape, inner, strict=True):
        before = _outwards(delta[:, 0], place.start, sigma2, phi, random)
        after = _outwards(delta[:, -1], size - place.stop, sigma2, phi, random)
        delta = np.concatenate([before[:, ::-1], delta, after], axis=1).swapaxes(1, 2)
    return delta
