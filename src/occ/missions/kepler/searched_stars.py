"""Kepler's completeness model for a checked sample of stars, as plain arrays."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from occ import kernels
from occ._core.knots import EVEN_KNOTS, KNOTS
from occ.missions.kepler import smearing
from occ.missions.kepler.efficiency import (
    EFFICIENCY_MODELS,
    PERIOD_STEPS,
    SEARCHED_PERIODS,
    Efficiency,
)
from occ.missions.kepler.limb_coefficients import limb_darkening
from occ.missions.kepler.noise import DURATIONS, Noise, TableNoise, long_slope
from occ.missions.kepler.noise_files import FileNoise
from occ.missions.kepler.noise_store import Store, StoredNoise
from occ.missions.kepler.vetting.published import CheckedRate
from occ.selection.geometry import transit_geometry
from occ.support.constants import EARTH_RADII_PER_SOLAR_RADIUS
from occ.support.errors import InputError
from occ.support.files import PathLike
from occ.support.interpolation import place_in, split_place
from occ.support.notes import counted, note
from occ.support.types import Array, Integers, Matrix, Vector

_LARGEST_CALIBRATED_STAR = 1.35
# The pipeline's expected MES over depth / one-sigma depth (Burke & Catanzarite 2017).
_MES_CORRECTION = 1.003
_PLANETS_AT_ONCE = 512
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
class KeplerStars:
    """Everything about some stars, and the search, that their completeness depends on."""

    radius: Vector
    mass: Vector
    limb: Matrix
    slope: Vector
    efficiency: Efficiency
    noise: Noise
    curve_periods: CurvePeriods
    smear: bool
    backend: kernels.Backend

    @classmethod
    def of(
        cls,
        stars: pd.DataFrame,
        sizes: tuple[Vector, Vector],
        efficiency: str,
        curve_periods: CurvePeriods,
        smear: bool,
        noise: PathLike | None,
        backend: kernels.Backend,
    ) -> Self:
        slope = np.clip(long_slope(stars), smearing.SLOPES[0], smearing.SLOPES[-1])
        limb, model = limb_darkening(stars), EFFICIENCY_MODELS[efficiency](stars, slope)
        source = _noise_source(stars, noise)
        if smear:
            smearing.smearing_matrices()  # Once here, rather than once in each thread.
        return cls(*sizes, limb, slope, model, source, curve_periods, smear, backend)

    @property
    def stars_per_chunk(self) -> int:
        return self.noise.stars_per_chunk

    def in_best_order(self, rows: Integers) -> Integers:
        """Stars with one slope share a smearing matrix, so they go together."""
        return rows[np.argsort(self.slope[rows], kind="stable")]

    def take(self, rows: Integers) -> Self:
        """Some of the stars."""
        shared = self.efficiency
        return replace(
            self,
            radius=self.radius[rows],
            mass=self.mass[rows],
            limb=self.limb[rows],
            slope=self.slope[rows],
            efficiency=Efficiency(shared.basis, shared.rows[rows], shared.weights[rows]),
            noise=self.noise.take(rows),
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

    def _depth(self, star_radius: Vector, radius: Vector) -> Matrix:
        """The central depth that gives the expected MES, in ppm, shape (star, radius)."""
        solar = radius / EARTH_RADII_PER_SOLAR_RADIUS
        kernel = kernels.load("completeness", self.backend)
        depth: Matrix = kernel.transit_depth(star_radius, self.limb, solar)
        return _MES_CORRECTION * depth

    def _noise_at(self, period: Matrix, duration: Matrix) -> tuple[Matrix, Matrix]:
        """The one-sigma depth, and the chance that the search had enough transits to go on."""
        one_sigma, window = self.noise.at(period, duration, self.backend)
        return one_sigma, window * (period >= SEARCHED_PERIODS[0])

    def _curves(self, *, smear: bool) -> Array:
        """Efficiency times vetting against MES, shape (star, curve period, knot)."""
        model = self.efficiency
        curves: Array = kernels.load("completeness", self.backend).smeared_curves(
            model.basis,
            model.rows,
            model.weights,
            self.curve_periods.bins,
            self.curve_periods.vetting,
            smearing.smearing_matrices() if smear else np.empty((0, 0, 0)),
            smearing.matrix_place(self.slope),
        )
        return curves

    def summed(self, period: Matrix, radius: Vector, weight: Matrix) -> Array:
        """Detection and total completeness, shape (2, period, radius)."""
        probability, duration = transit_geometry(self.radius, self.mass, period)
        one_sigma, window = self._noise_at(period, duration)
        window *= weight
        depth = self._depth(self.radius, radius)
        if not self.smear:
            depth *= smearing.mean_share(self.slope)[:, None]
        curves, place = self._curves(smear=self.smear), self.curve_periods.place(period)
        kernel = kernels.load("completeness", self.backend)
        sums: Array = kernel.sum_stars(depth, one_sigma, window, probability, curves, place)
        return sums

    def signal(self, period: Vector, radius: Vector) -> tuple[Vector, Vector]:
        """A central transit's expected MES, and its window, for one planet of each star."""
        periods = np.ascontiguousarray(period[:, None])
        one_sigma, window = self._noise_at(
            periods, transit_geometry(self.radius, self.mass, periods)[1]
        )
        # Depth depends only on the ratio of the radii, so each star is scaled to its own planet.
        depth = self._depth(self.radius / radius, np.ones(1))
        return (depth / one_sigma)[:, 0], window[:, 0]

    def detection(self, period: Vector, radius: Vector, own_mes: Vector | None) -> Vector:
        """The chance of finding one planet of each star, whose own expected MES may be known."""
        mes, window = self.signal(period, radius)
        if own_mes is not None:
            mes = own_mes
        elif not self.smear:
            mes = mes * smearing.mean_share(self.slope)
        curve, later = split_place(
            self.curve_periods.place(period), len(self.curve_periods.periods)
        )
        knot, higher = split_place(knot_place(mes), len(KNOTS))
        efficiency = np.empty(len(mes))
        order = self.in_best_order(np.arange(len(mes)))
        for rows in (order[part] for part in kernels.slices(len(mes), _PLANETS_AT_ONCE)):
            curves = self.take(rows)._curves(smear=self.smear and own_mes is None)
            planet = np.arange(len(rows))
            at_period = _between(
                curves[planet, curve[rows]], curves[planet, curve[rows] + 1], later[rows, None]
            )
            efficiency[rows] = _between(
                at_period[planet, knot[rows]], at_period[planet, knot[rows] + 1], higher[rows]
            )
        return np.clip(window * efficiency, 0, 1)


def _between(low: Array, high: Array, share: Array) -> Array:
    return low + share * (high - low)


def knot_place(mes: Vector) -> Vector:
    """Each MES's place among the knots, whose tail is even in 1 / MES."""
    last_even = EVEN_KNOTS[-1]
    in_tail = len(EVEN_KNOTS) + place_in(
        -1 / KNOTS[len(EVEN_KNOTS) :], -1 / np.maximum(mes, last_even)
    )
    return np.where(mes > last_even, in_tail, place_in(KNOTS, mes))
