"""The shapes that the Poisson kernel knows. ``occ.reference.poisson`` has their formulas."""

from enum import IntEnum
from typing import NamedTuple

from occ.support.types import Array, Matrix, Vector


class ShapeKind(IntEnum):
    FLAT = 0
    POWER_LAW = 1
    BROKEN_POWER_LAW = 2
    CUTOFF_POWER_LAW = 3
    TWO_PEAKS = 4


class Shape(NamedTuple):
    """A kind of shape on one axis.

    ``jacobian`` is added to each slope. A place on an axis ``in_dex`` is a logarithm already.
    """

    kind: int
    jacobian: float = 0.0
    in_dex: bool = False


class PosteriorInputs(NamedTuple):
    """One catalog's posterior under a product of three shapes, over vectors that start with F0.

    Each shape has its nodes' ``logs``, and its parameters from entry ``starts`` of the vector on.
    ``measure``, ``counts`` and ``exposure`` are as for ``poisson_terms``. Each row of ``priors`` is
    a parameter's (low, high, power, mean, precision): between its limits, the log posterior gains
    power ln(x) - precision (x - mean)^2 / 2. F0's power includes the number of planets.
    """

    shapes: tuple[Shape, ...]
    logs: tuple[Vector, ...]
    starts: tuple[int, ...]
    measure: Vector
    counts: Vector
    exposure: Array
    priors: Matrix
