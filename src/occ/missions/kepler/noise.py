"""What a noise source gives, and the default one: the stellar table's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pandas as pd

from occ import kernels
from occ.selection.geometry import CUT_ADVICE
from occ.support.columns import numbers, require_columns
from occ.support.interpolation import place_in
from occ.support.notes import counted, note
from occ.support.types import Integers, Matrix, Vector
from occ.tables.catalogs import CDPP_COLUMNS, KEPLER_DURATIONS

DURATIONS = np.array(KEPLER_DURATIONS)
_LONG = slice(8, None)
# The pipeline's extra tests reject some signals with just three transits. This share survives;
# it is fitted to the tabulated window of KIC 3429335.
_THREE_TRANSIT_WEIGHT = 0.72


class Noise(Protocol):
    """The noise of some stars. It is small and picklable, so that a cluster can take it."""

    @property
    def stars_per_chunk(self) -> int:
        """Few enough that a chunk ends promptly."""

    def take(self, stars: Integers | slice) -> Self:
        """The same source, for some of its stars."""

    def at(
        self, period: Matrix, duration: Matrix, backend: kernels.Backend
    ) -> tuple[Matrix, Matrix]:
        """The one-sigma depth in ppm, and the window, shape (star, period)."""


def duration_place(duration: Matrix) -> Matrix:
    """Each duration as a fractional index into the searched ones, held at the ends."""
    return place_in(DURATIONS, duration)


def observing_time(stars: pd.DataFrame) -> tuple[Vector, Vector]:
    """Each star's data span in days, and the share of it that was observed."""
    return (
        numbers(stars, "dataspan", 0, 1e5, positive=True, noun="star", advice=CUT_ADVICE),
        numbers(stars, "dutycycle", 0, 1, positive=True, noun="star", advice=CUT_ADVICE),
    )


def _cdpp(stars: pd.DataFrame, columns: Sequence[str]) -> Matrix:
    require_columns(stars, columns)
    values = [numbers(stars, c, positive=True, noun="star", advice=CUT_ADVICE) for c in columns]
    return np.array(values).T.copy()


def long_slope(stars: pd.DataFrame) -> Vector:
    """The slope of log CDPP against log duration from 7.5 to 15 hours."""
    if "cdppslplong" in stars:
        return numbers(stars, "cdppslplong", noun="star", advice=CUT_ADVICE)
    centred = np.log(DURATIONS[_LONG]) - np.log(DURATIONS[_LONG]).mean()
    slope: Vector = np.log(_cdpp(stars, CDPP_COLUMNS[_LONG])) @ centred / (centred @ centred)
    note(
        "The table has no cdppslplong, so it is computed from the CDPP of "
        f"{counted(len(stars), 'star')}."
    )
    return slope


@dataclass(frozen=True)
class TableNoise:
    """Noise from the CDPP, the data span and the duty cycle."""

    cdpp: Matrix
    span: Vector
    duty: Vector
    stars_per_chunk = 512

    @classmethod
    def of(cls, stars: pd.DataFrame) -> Self:
        return cls(_cdpp(stars, CDPP_COLUMNS), *observing_time(stars))

    def take(self, stars: Integers | slice) -> Self:
        return type(self)(self.cdpp[stars], self.span[stars], self.duty[stars])

    def at(
        self, period: Matrix, duration: Matrix, backend: kernels.Backend
    ) -> tuple[Matrix, Matrix]:
        one_sigma, window = kernels.load("completeness", backend).table_noise(
            self.cdpp, DURATIONS, self.span, self.duty, period, duration, _THREE_TRANSIT_WEIGHT
        )
        return one_sigma, window
