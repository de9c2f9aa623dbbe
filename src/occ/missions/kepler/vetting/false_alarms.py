"""False-alarm reliability, from the vetter's effectiveness and the observed false-alarm rate."""

from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from occ.kernels import Backend
from occ.missions.kepler.vetting import plots
from occ.missions.kepler.vetting.functions import DOMAINS
from occ.missions.kepler.vetting.models import flat_points
from occ.missions.kepler.vetting.published import CheckedRate, RateLike
from occ.missions.kepler.vetting.rate_fit import RateFit
from occ.sampling.ensemble import CHAINS
from occ.support.display import Displayed
from occ.support.errors import InputError
from occ.support.types import Array
from occ.survey.estimates import PERCENTILES, Estimate, format_summary
from occ.survey.plotting import given_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The periods and MES in figure 23 of Bryson et al. (2020).
_EXAMPLES = ((365, 10), (365, 8), (200, 25))


def false_alarm_reliability(effectiveness: Array, observed_rate: Array) -> Array:
    """Equation 8 of Bryson et al. (2020), held within [0, 1]."""
    leaked, passed = observed_rate * (1 - effectiveness), (1 - observed_rate) * effectiveness
    return 1 - np.minimum(leaked / np.maximum(passed, 1e-300), 1)


First = TypeVar("First", bound=RateLike, covariant=True)
Second = TypeVar("Second", bound=RateLike, covariant=True)


class FalseAlarms(Displayed, Generic[First, Second]):
    """The vetter's effectiveness E against false alarms, and their observed rate F.

    Each is a ``RateFit``, whose uncertainty carries over, or any function of period and MES.
    """

    def __init__(self, effectiveness: First, observed_rate: Second) -> None:
        if not (callable(effectiveness) and callable(observed_rate)):
            raise InputError("Both false-alarm rates must be fits, or functions of period and MES.")
        self.effectiveness, self.observed_rate = effectiveness, observed_rate

    @property
    def fits(self) -> dict[str, RateFit]:
        """Those of the two rates that were fitted, by name."""
        rates = {"effectiveness": self.effectiveness, "observed_rate": self.observed_rate}
        return {name: rate for name, rate in rates.items() if isinstance(rate, RateFit)}

    @property
    def warnings(self) -> list[str]:
        """Reasons for caution; empty for sound fits."""
        fits = self.fits.values()
        return [f"{fit.facts.quantity}: {text}" for fit in fits for text in fit.warnings]

    def rates(
        self,
        period: ArrayLike,
        mes: ArrayLike,
        draws: int | None = None,
        *,
        backend: Backend = "compiled",
    ) -> tuple[Array, Array]:
        """E and F: at the posterior median or, along a new first axis, for ``draws`` draws."""

        def evaluate(rate: RateLike) -> Array:
            if isinstance(rate, RateFit) and draws is not None:
                return rate.rate_draws(period, mes, draws, backend=backend)
            values = CheckedRate(rate, backend)(period, mes)
            return values if draws is None else np.broadcast_to(values, (draws, *values.shape))

        return evaluate(self.effectiveness), evaluate(self.observed_rate)

    @overload
    def reliability(self, period: float, mes: float, *, backend: Backend = ...) -> Estimate: ...
    @overload
    def reliability(
        self, period: ArrayLike, mes: ArrayLike, *, backend: Backend = ...
    ) -> Estimate | pd.DataFrame: ...
    def reliability(
        self, period: ArrayLike, mes: ArrayLike, *, backend: Backend = "compiled"
    ) -> Estimate | pd.DataFrame:
        """The chance that a candidate here is not a false alarm, with its uncertainty.

        One point gives an ``Estimate``. Arrays give a table of ``lower``, ``median`` and ``upper``.
        """
        periods, strengths, shape = flat_points(period, mes)
        rates = self.rates(periods, strengths, 1000 if shape else 4000, backend=backend)
        draws = false_alarm_reliability(*rates)
        if not shape:
            where = f"false-alarm reliability at {periods[0]:g} d and MES {strengths[0]:g}"
            outside = not DOMAINS["false_alarm"].holds(periods, strengths)[0]
            return Estimate(draws.reshape(CHAINS, -1), remarks=(where,), extrapolated=outside)
        lower, median, upper = np.percentile(draws, PERCENTILES, axis=0)
        return pd.DataFrame(
            {"period": periods, "mes": strengths, "lower": lower, "median": median, "upper": upper}
        )

    def summary(self) -> dict[str, Any]:
        """The TCE counts, each fit's parameters, and the reliability at three points."""
        summary: dict[str, Any] = {"tces": {}, "passed_as_candidates": {}}
        for name, fit in self.fits.items():
            summary["tces"] |= fit.facts.tces
            summary["passed_as_candidates"] |= fit.facts.passed_as_candidates
            draws = {parameter: fit.draws(parameter) for parameter in fit.central}
            summary[name] = fit.summary() | {
                "median": {key: float(np.median(values)) for key, values in draws.items()},
                "sd": {key: float(values.std()) for key, values in draws.items()},
            }
        summary["false_alarm_reliability"] = [
            {"period": period, "mes": mes} | self.reliability(period, mes).summary()
            for period, mes in _EXAMPLES
        ]
        return summary | {"warnings": self.warnings}

    def display(self) -> tuple[str, pd.DataFrame, list[str]]:
        summary = self.summary()
        counts = ", ".join(f"{number:,} {name}" for name, number in summary["tces"].items())
        rows = {
            f"{entry['period']} d, MES {entry['mes']}": format_summary(entry)
            for entry in summary["false_alarm_reliability"]
        }
        heading = "False-alarm reliability" + (f", from {counts} TCEs" if counts else "")
        return heading, pd.Series(rows).to_frame("reliability"), self.warnings

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Contours of the reliability's posterior median, over period and MES."""
        period, mes = DOMAINS["false_alarm"].grid(80)
        median = np.median(false_alarm_reliability(*self.rates(period, mes, 200)), axis=0)
        plots.reliability(ax := given_or_new(ax), period, mes, median)
        return ax
