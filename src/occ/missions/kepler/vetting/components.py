"""The few factors from which the rate functions are built.

Each turns named parameters into the four coefficients that the binomial kernel takes for its kind.
``x`` is the period and ``y`` the MES, both scaled to run from 0 to 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from occ._core.factor_kinds import Kind
from occ.support.types import Vector

Values = Mapping[str, Vector]
Coefficients = tuple[Vector | float, ...]


def _value(values: Values, source: str | float) -> Vector | float:
    return values[source] if isinstance(source, str) else source


@dataclass(frozen=True)
class Constant:
    """An amplitude. It starts a new term of the sum."""

    height: str
    kind = Kind.CONSTANT

    def coefficients(self, values: Values) -> Coefficients:
        return (values[self.height],)


@dataclass(frozen=True)
class Logistic:
    """Equation 4 of Bryson et al. (2020): it falls along x, or rises along y.

    ``angle`` turns that direction about the middle of the unit square, in degrees.
    """

    along: Literal["x", "y"]
    centre: str | float
    steepness: str | float
    angle: str | float = 0.0
    shape: str | float = 1.0
    kind = Kind.LOGISTIC

    def coefficients(self, values: Values) -> Coefficients:
        rise = _value(values, self.steepness) * (1 if self.along == "x" else -1)
        angle = np.radians(_value(values, self.angle))
        own, other = rise * np.cos(angle), -rise * np.sin(angle)
        offset = rise * (0.5 - _value(values, self.centre)) - (own + other) / 2
        slopes = (own, other) if self.along == "x" else (other, own)
        return offset, *slopes, 1 / _value(values, self.shape)


@dataclass(frozen=True)
class BrokenPower:
    """A power of 1 + x, or of 1 + y, that changes slope where it passes through 1."""

    along: Literal["x", "y"]
    position: str
    slope_below: str
    slope_above: str

    @property
    def kind(self) -> Kind:
        return Kind.BROKEN_X if self.along == "x" else Kind.BROKEN_Y

    def coefficients(self, values: Values) -> Coefficients:
        log_break = np.log(np.maximum(1 + values[self.position], 1e-300))
        return log_break, values[self.slope_below], values[self.slope_above]


@dataclass(frozen=True)
class Gaussian:
    """A bump of height 1."""

    x: str
    y: str
    width_x: str = "sigma_x"
    width_y: str = "sigma_y"
    kind = Kind.GAUSSIAN

    def coefficients(self, values: Values) -> Coefficients:
        return values[self.x], values[self.y], 1 / values[self.width_x], 1 / values[self.width_y]


Component = Constant | Logistic | BrokenPower | Gaussian
