"""The first axis of a search's map, as the periods at which to take each star's completeness."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from occ.support.types import Integers, Matrix, Vector
from occ.survey import orbits
from occ.survey.boxes import Range


@dataclass(frozen=True)
class PeriodAxis:
    """The same periods for every star."""

    points: Vector
    name = "period"

    def take(self, stars: Integers) -> Self:
        """The same axis, for some of the stars."""
        return self

    def periods(self) -> tuple[Matrix, Matrix]:
        """The periods and a weight on their completeness, with one row or one for each star."""
        return self.points[None, :], np.ones((1, len(self.points)))


@dataclass(frozen=True)
class InstellationAxis:
    """The periods at which each star's planets receive some instellations.

    Past the ``measured`` periods, completeness is 0 or, with ``hold_beyond``, constant.
    """

    points: Vector
    mass: Vector
    luminosity: Vector
    measured: Range
    hold_beyond: bool
    name = "instellation"

    def take(self, stars: Integers) -> Self:
        return replace(self, mass=self.mass[stars], luminosity=self.luminosity[stars])

    def periods(self) -> tuple[Matrix, Matrix]:
        period = orbits.period_at(self.points, self.mass[:, None], self.luminosity[:, None])
        longest = self.measured[1]
        return np.minimum(period, longest), ((period <= longest) | self.hold_beyond).astype(float)


OrbitAxis = PeriodAxis | InstellationAxis
