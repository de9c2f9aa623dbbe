"""The transits whose chance and detection are summed over some stars."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from occ.selection.eccentricity import OrbitShapes
from occ.selection.geometry import Product, transit_factors
from occ.selection.orbit_axes import OrbitAxis
from occ.support.constants import EARTH_RADII_PER_SOLAR_RADIUS
from occ.support.types import Array, Matrix, Vector


@dataclass(frozen=True)
class Transits:
    """A column for each point of a map's first axis and, within it, each duration of transit.

    ``period`` and the ``weight`` on its completeness have one row for each star, or one for all.
    """

    period: Matrix
    weight: Matrix
    shapes: OrbitShapes
    grazing: bool

    @classmethod
    def on(cls, orbit: OrbitAxis, shapes: OrbitShapes, grazing: bool) -> Self:
        period, weight = orbit.periods()
        if (durations := len(shapes.shares)) > 1:
            period, weight = period.repeat(durations, axis=1), weight.repeat(durations, axis=1)
        return cls(period, weight, shapes, grazing)

    @property
    def duration_factor(self) -> Vector:
        """Each column's duration, over that on a circular orbit."""
        factors = self.shapes.duration_factors
        return np.tile(factors, self.period.shape[1] // len(factors))

    def geometry(
        self, radius: Vector, mass: Vector, precision: DTypeLike = np.float64
    ) -> tuple[Product, Product]:
        """The chance that a point transits these stars, not yet held to 1; and the duration."""
        return transit_factors(
            radius, mass, self.period, self.shapes.boost, self.duration_factor, precision
        )

    def widening(self, star_radius: Vector, planet_radius: Vector) -> Matrix:
        """How much likelier a planet is to transit than a point, shape (star, radius)."""
        if not self.grazing:
            return np.ones((len(star_radius), len(planet_radius)))
        return 1 + planet_radius / EARTH_RADII_PER_SOLAR_RADIUS / star_radius[:, None]

    def averaged(self, sums: Array) -> Array:
        """Sums of shape (layer, column, radius), with each point's durations merged into one."""
        shares = self.shapes.shares
        if len(shares) == 1:
            return sums
        return shares @ sums.reshape(len(sums), -1, len(shares), sums.shape[-1])
