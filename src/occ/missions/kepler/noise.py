"""What a noise source gives, and the default one: the stellar table's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pandas as pd

from occ import kernels
from occ.selection.geometry import Product, star_values
from occ.selection.like_stars import MOST_IN_SLICE
from occ.support.columns import require_columns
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
        """The most that can be read at once, if a chunk is to end promptly."""

    def take(self, stars: Integers) -> Self:
        """The same source, for some of its stars."""

    def at(
        self, period: Matrix, duration: Product, backend: kernels.Backend
    ) -> tuple[Matrix, Matrix]:
        """The one-sigma depth in ppm, and the window, shape (star, period).

        Single precision is enough, if ``duration`` has no more.
        """


def observing_time(stars: pd.DataFrame) -> tuple[Vector, Vector]:
    """Each star's data span in days, and the share of it that was observed."""
    return (
        star_values(stars, "dataspan", 0, 1e5, positive=True),
        star_values(stars, "dutycycle", 0, 1, positive=True),
    )


def _cdpp(stars: pd.DataFrame, columns: Sequence[str]) -> list[Vector]:
    require_columns(stars, columns)
    return [star_values(stars, c, positive=True) for c in columns]


def long_slope(stars: pd.DataFrame) -> Vector:
    """The slope of log CDPP against log duration from 7.5 to 15 hours."""
    if "cdppslplong" in stars:
        return star_values(stars, "cdppslplong")
    centred = np.log(DURATIONS[_LONG]) - np.log(DURATIONS[_LONG]).mean()
    slope: Vector = np.zeros(len(stars))
    for cdpp, weight in zip(_cdpp(stars, CDPP_COLUMNS[_LONG]), centred, strict=True):
        slope += np.log(cdpp) * (weight / (centred @ centred))
    note(
        "The table has no cdppslplong, so it is computed from the CDPP of "
        f"{counted(len(stars), 'star')}."
    )
    return slope


@dataclass(frozen=True)
class TableNoise:
    """Noise from the CDPP, the data span and the duty cycle."""

    cdpp: list[Vector]
    span: Vector
    duty: Vector
    stars_per_chunk = MOST_IN_SLICE

    @classmethod
    def of(cls, stars: pd.DataFrame) -> Self:
        return cls(_cdpp(stars, CDPP_COLUMNS), *observing_time(stars))

    def take(self, stars: Integers) -> Self:
        return type(self)(
            [cdpp.take(stars) for cdpp in self.cdpp], self.span[stars], self.duty[stars]
        )

    def at(
        self, period: Matrix, duration: Product, backend: kernels.Backend
    ) -> tuple[Matrix, Matrix]:
        precision = duration.of_star.dtype
        one_sigma, window = kernels.load("completeness", backend).table_noise(
            np.array(self.cdpp, precision).T,
            DURATIONS,
            self.span.astype(precision),
            self.duty.astype(precision),
            np.asfortranarray(period, precision),
            duration.of_star,
            duration.of_period,
            _THREE_TRANSIT_WEIGHT,
        )
        return one_sigma, window
