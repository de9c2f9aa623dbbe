"""Vetting completeness and the modes of its posterior, where the efficiency curves need them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from occ import kernels
from occ._core.knots import EVEN_KNOTS, KNOTS
from occ.missions.kepler.efficiency import PERIOD_STEPS
from occ.missions.kepler.vetting.published import CheckedRate
from occ.missions.kepler.vetting.rate_fit import RateFit
from occ.selection.curve_draws import curve_modes
from occ.support import limits
from occ.support.interpolation import place_in
from occ.support.types import Array, Integers, Matrix, Vector

# Vetting completeness is interpolated between these periods, and held beyond them. The paper's
# functions are smooth; a user's own may not be.
_SMOOTH_VETTING_PERIODS = np.r_[0.1, np.arange(50.0, 2001, 50)]
_OWN_VETTING_PERIODS = np.geomspace(0.1, 2000, 200)
# Nothing is detected at MES 0, so a function need not be defined there.
_MES = np.maximum(KNOTS, KNOTS[1])
# MES 5 to 30. Below, the pipeline leaves next to nothing to vet; above, vetting hardly changes.
_TELLING_KNOTS = slice(7, len(EVEN_KNOTS) + 1)


@dataclass(frozen=True)
class VettingCurves:
    """The periods at which each star gets an efficiency curve; others lie between two of them.

    Each step in efficiency has a curve on both sides, so that no interpolation crosses it.
    ``layers`` is (layer, period, knot): the vetting completeness, then the modes of its draws.
    """

    periods: Vector
    layers: Array
    draw_weights: Matrix | None = None

    @classmethod
    def covering(cls, shortest: float, longest: float, vetting: CheckedRate | None) -> Self:
        smooth = vetting is None or vetting.is_smooth
        periods = _SMOOTH_VETTING_PERIODS if smooth else _OWN_VETTING_PERIODS
        periods = np.union1d(periods, [PERIOD_STEPS, np.nextafter(PERIOD_STEPS, 0)])
        first = int(np.clip(np.searchsorted(periods, shortest, "right") - 1, 0, len(periods) - 2))
        periods = periods[first : max(int(np.searchsorted(periods, longest)) + 1, first + 2)]
        if vetting is None:
            return cls(periods, np.ones((1, len(periods), len(KNOTS))))
        return cls(periods, vetting(periods[:, None], _MES)[None])

    @kernels.serial_blas()
    def with_draws(self, fit: RateFit, draws: int, backend: kernels.Backend) -> Self:
        """The same, with the draws that ``fit.rate_draws`` gives."""
        limits.check_limit("vetting draws x points", draws * self.layers.size, limits.ARRAY_VALUES)
        deviations = np.empty((draws, *self.layers.shape[1:]))
        for index, period in enumerate(self.periods):
            rates = fit.rate_draws(period, _MES, draws, backend=backend)
            deviations[:, index] = rates - self.layers[0, index]
        telling = deviations[..., _TELLING_KNOTS].reshape(draws, -1)
        weights, modes = curve_modes(deviations, telling)
        return replace(self, layers=np.concatenate([self.layers, modes]), draw_weights=weights)

    @property
    def bins(self) -> Integers:
        """The period bin of the efficiency, for each curve of each layer in turn."""
        return np.tile(np.searchsorted(PERIOD_STEPS, self.periods, side="right"), len(self.layers))

    def place(self, period: Matrix) -> Matrix:
        return place_in(self.periods, period)
