"""The first axis of a Kepler map, as the periods at which to take each star's completeness."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from occ.support.types import Integers, Matrix, Vector
from occ.survey import orbits

# The longest period at which DR25's completeness was measured.
LONGEST_MEASURED_PERIOD = 500.0


@dataclass(frozen=True)
class PeriodAxis:
    """The same periods for every star."""

    points: Vector
    name = "period"

    def take(self, stars: Integers) -> Self:
        """The same axis, for some of the stars."""
        return self

    def periods(self, mass: Vector) -> tuple[Matrix, Matrix | None]:
        """The periods, with one row or one for each star; and any weight on their completeness."""
        return self.points[None, :], None


@dataclass(frozen=True)
class InstellationAxis:
    """The periods at which each star's planets receive some instellations."""

    points: Vector
    luminosity: Vector
    hold_beyond: bool
    name = "instellation"

    def take(self, stars: Integers) -> Self:
        return replace(self, luminosity=self.luminosity[stars])

    def periods(self, mass: Vector) -> tuple[Matrix, Matrix | None]:
        period = orbits.period_at(self.points, mass[:, None], self.luminosity[:, None])
        weight = None if self.hold_beyond else (period <= LONGEST_MEASURED_PERIOD).astype(float)
        return np.minimum(period, LONGEST_MEASURED_PERIOD), weight


OrbitAxis = PeriodAxis | InstellationAxis
