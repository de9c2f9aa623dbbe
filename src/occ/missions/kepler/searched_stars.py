"""Kepler's completeness model for a checked sample of stars, as plain arrays."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from occ import kernels
from occ._core.knots import KNOTS
from occ.missions.kepler import smearing
from occ.missions.kepler.efficiency import EFFICIENCY_MODELS, PERIOD_STEPS, Efficiency
from occ.missions.kepler.noise import CUT_ADVICE, DURATIONS, Noise, TableNoise, long_slope
from occ.missions.kepler.noise_files import FileNoise
from occ.missions.kepler.noise_store import Store, StoredNoise
from occ.missions.kepler.vetting.published import CheckedRate
from occ.selection import geometry
from occ.support.columns import numbers, refuse_rows, require_columns, source_of
from occ.support.errors import InputError, choose
from occ.support.files import PathLike
from occ.support.interpolation import place_in
from occ.support.notes import counted, note
from occ.support.types import Array, Integers, Matrix, Vector
from occ.survey.orbits import stellar_mass, transit_geometry

_LARGEST_CALIBRATED_STAR = 1.35
# Vetting completeness is interpolated between these periods, and held beyond them. The paper's
# functions are smooth; a user's own may not be.
_SMOOTH_VETTING_PERIODS = np.r_[0.1, np.arange(50.0, 2001, 50)]
_OWN_VETTING_PERIODS = np.geomspace(0.1, 2000, 200)


@dataclass(frozen=True)
class CurvePeriods:
    """The periods at which each star gets an efficiency curve; others lie between two of them.

    Each step in efficiency has a curve on both sides, so that no interpolation crosses it.
    """

    periods: Vector
    vetting: Matrix

    @classmethod
    def covering(cls, shortest: float, longest: float, vetting: CheckedRate | None) -> Self:
        smooth = vetting is None or vetting.is_smooth
        periods = _SMOOTH_VETTING_PERIODS if smooth else _OWN_VETTING_PERIODS
        periods = np.union1d(periods, [PERIOD_STEPS, np.nextafter(PERIOD_STEPS, 0)])
        first = int(np.clip(np.searchsorted(periods, shortest, "right") - 1, 0, len(periods) - 2))
        periods = periods[first : max(int(np.searchsorted(periods, longest)) + 1, first + 2)]
        if vetting is None:
            return cls(periods, np.ones((len(periods), len(KNOTS))))
        # Nothing is detected at MES 0, so a function need not be defined there.
        return cls(periods, vetting(periods[:, None], np.maximum(KNOTS, KNOTS[1])))

    @property
    def bins(self) -> Integers:
        return np.searchsorted(PERIOD_STEPS, self.periods, side="right")

    def place(self, period: Matrix) -> Matrix:
        return place_in(self.periods, period)


def _noise_source(stars: pd.DataFrame, noise: PathLike | None) -> Noise:
    if noise is None:
        return TableNoise.of(stars)
    folder = Path(noise).expanduser().absolute()
    if not folder.is_dir():
        raise InputError(f"{noise}: not a folder of FITS files, nor a noise store.")
    store = Store(folder)
    return StoredNoise.of(stars, store) if store.exists else FileNoise.of(stars, folder)


@dataclass(frozen=True)
class Survey:
    """Everything about the stars that their completeness depends on."""

    radius: Vector
    mass: Vector
    limb: Matrix
    slope: Vector
    efficiency: Efficiency
    noise: Noise
    smear: bool

    @classmethod
    def of(cls, stars: pd.DataFrame, efficiency: str, smear: bool, noise: PathLike | None) -> Self:
        model = choose("efficiency", efficiency, EFFICIENCY_MODELS)
        if not isinstance(smear, bool | np.bool_):
            raise InputError(f"smear must be True or False, not {smear!r}.")
        require_columns(stars, ["radius"])
        if stars.empty:
            raise InputError(f"{source_of(stars)}: there are no stars in the sample.")
        if "kepid" in stars:
            repeats = stars["kepid"].duplicated().to_numpy()
            refuse_rows(stars, repeats, "a duplicate kepid", advice="List each star once.")
        radius = numbers(stars, "radius", 0, 5000, positive=True, noun="star", advice=CUT_ADVICE)
        slope = np.clip(long_slope(stars), smearing.SLOPES[0], smearing.SLOPES[-1])
        return cls(
            radius,
            stellar_mass(stars),
            geometry.limb_darkening(stars),
            slope,
            model(stars, slope),
            _noise_source(stars, noise),
            smear,
        )

    def take(self, stars: Integers | slice) -> Self:
        """The same survey, of some of its stars."""
        shared = self.efficiency
        return replace(
            self,
            radius=self.radius[stars],
            mass=self.mass[stars],
            limb=self.limb[stars],
            slope=self.slope[stars],
            efficiency=Efficiency(shared.basis, shared.rows[stars], shared.weights[stars]),
            noise=self.noise.take(stars),
        )

    def note_uncalibrated(self, longest_period: Vector) -> None:
        """Count the stars and the transits that lie outside the model's calibration."""
        if large := int(np.sum(self.radius > _LARGEST_CALIBRATED_STAR)):
            note(
                f"The completeness model is not calibrated above {_LARGEST_CALIBRATED_STAR} solar "
                f"radii, and is extended to {counted(large, 'such star')}.",
                routine=large < 0.05 * len(self.radius),
            )
        duration = transit_geometry(self.radius, self.mass, longest_period[:, None])[1]
        if slow := int(np.sum(duration > DURATIONS[-1])):
            note(
                f"Transits at the longest period outlast the {DURATIONS[-1]:g} hours searched for "
                f"{counted(slow, 'star')}; they take that duration's noise.",
                routine=slow < 0.05 * len(self.radius),
            )

    def depth(self, radius: Vector, backend: kernels.Backend) -> Matrix:
        """The central depth that gives the expected MES, in ppm, shape (star, radius)."""
        solar = radius * geometry.SOLAR_RADII_PER_EARTH_RADIUS
        depth: Matrix = kernels.load("completeness", backend).transit_depth(
            self.radius, self.limb, solar
        )
        return geometry.MES_CORRECTION * depth

    def summed(
        self,
        period: Matrix,
        radius: Vector,
        curve_periods: CurvePeriods,
        backend: kernels.Backend,
        weight: Matrix | None = None,
    ) -> Array:
        """Detection and total completeness, shape (2, period, radius).

        ``period`` has one row for each star, or one for them all. ``weight`` multiplies the window.
        """
        kernel = kernels.load("completeness", backend)
        probability, duration = transit_geometry(self.radius, self.mass, period)
        one_sigma, window = self.noise.at(period, duration, backend)
        if weight is not None:
            window *= weight
        depth = self.depth(radius, backend)
        model = self.efficiency
        matrices = smearing.smearing_matrices() if self.smear else np.empty((0, 0, 0))
        place = smearing.matrix_place(self.slope)
        curves = kernel.smeared_curves(
            model.basis,
            model.rows,
            model.weights,
            curve_periods.bins,
            curve_periods.vetting,
            matrices,
            place,
        )
        if not self.smear:
            depth *= smearing.mean_share(self.slope)[:, None]
        sums: Array = kernel.sum_stars(
            depth, one_sigma, window, probability, curves, curve_periods.place(period)
        )
        return sums
