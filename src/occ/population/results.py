"""A fitted population model."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp, pdtr, pdtrc

from occ import kernels
from occ.population import habitable_zone, plots
from occ.population.factors import SHAPES
from occ.population.hosts import leaves_sample
from occ.population.models import Factor, Model
from occ.sampling.convergence import ess, rhat
from occ.support.constants import DAYS_PER_YEAR
from occ.support.errors import InputError, OccError, choose
from occ.support.notes import counted
from occ.support.types import Array, Integers, Matrix, Vector
from occ.survey.axes import axis, check_grid
from occ.survey.boxes import Box, complete_box, contains, describe, planet_part
from occ.survey.estimates import PERCENTILES, Estimate
from occ.survey.fits import Fit, summary_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EARTH = {"period": DAYS_PER_YEAR, "radius": 1.0}
# The boxes of Bryson et al. (2020), section 6.
STANDARD_BOXES: dict[str, Box] = {
    "f1": {"period": (50, 200), "radius": (1, 2)},
    "zeta_earth": {name: (0.8 * value, 1.2 * value) for name, value in EARTH.items()},
    "eta_earth_sag13": {"period": (237, 860), "radius": (0.5, 1.5)},
}


class PopulationFit(Fit):
    """What ``fit_population`` returns. ``posterior`` has ``f0`` and the shape's parameters."""

    @cached_property
    def model(self) -> Model:
        """The fitted model. A loaded fit with a ``Density`` needs it assigned again."""
        factors = self.about["factors"]
        if any(factor["shape"] is None for factor in factors):
            raise OccError(
                f"A user's own function is not saved. Set fit.model = {self.about['model']}."
            )
        return Model(
            [SHAPES[f["shape"]](name, *ends) for f in factors for name, ends in f["region"].items()]
        )

    @cached_property
    def _shapes(self) -> tuple[Matrix, Integers]:
        """The distinct draws of the shape, and which of them each draw is."""
        draws = np.column_stack([self.draws(name) for name in ["f0", *self.model.priors]])[:, 1:]
        fresh = np.r_[True, np.diff(draws, axis=0).any(axis=1)]
        return draws[fresh], (np.cumsum(fresh) - 1).reshape(self.posterior["f0"].shape)

    @cached_property
    def _log_wholes(self) -> list[Vector]:
        return [
            factor.log_amount(self._shapes[0][:, columns], factor.region)
            for factor, columns in zip(self.model.factors, self.model.columns, strict=True)
        ]

    @kernels.serial_blas()
    def _rate_draws(self, box: Box) -> Array:
        shapes, which = self._shapes
        log_share = np.zeros(len(shapes))
        parts = zip(self.model.factors, self.model.columns, self._log_wholes, strict=True)
        for factor, columns, log_whole in parts:
            if not factor.region.keys() <= box.keys():
                log_share += self._log_mean_over_sample(factor, shapes[:, columns]) - log_whole
            elif any(box[name] != ends for name, ends in factor.region.items()):
                log_share += factor.log_amount(shapes[:, columns], box) - log_whole
        rate: Array = self.posterior["f0"].to_numpy() * np.exp(log_share)[which]
        return rate

    def _log_mean_over_sample(self, factor: Factor, parameters: Matrix) -> Vector:
        (name,) = factor.region
        hosts = self.about["hosts"][name]
        shape = factor.log_shape(parameters, axis(name).log([hosts["values"]]))
        return np.asarray(
            logsumexp(shape, axis=1, b=np.divide(hosts["stars"], sum(hosts["stars"])))
        )

    def _is_extrapolated(self, box: Box) -> bool:
        fitted = {name: ends for name, ends in box.items() if name in self.region}
        return not contains(self.region, fitted) or leaves_sample(self.about["hosts"], box)

    def _is_upper_limit(self, box: Box) -> bool:
        return bool(self.about["upper_limit"])

    def density(self, **point: float) -> Estimate:
        """Planets per star and per unit logarithm of the named axes, over the whole of the rest.

        ``density(period=365.25, radius=1)`` is Gamma-Earth. At a stellar value, it is the rate of
        such stars.
        """
        box = planet_part(self.region)
        for name, value in point.items():
            choose("axis", name, self.region)
            (checked,) = check_grid(name, [value], "value", least=1)
            box[name] = checked, checked
        return self._estimate(self._rate_draws(box), box, "planets per star per unit logarithm")

    def eta_earth(
        self,
        zone: str = "conservative",
        *,
        radius: tuple[float, float] = (0.5, 1.5),
        teff: tuple[float, float] = (4800, 6300),
    ) -> Estimate:
        """Planets in the "conservative" or "optimistic" habitable zone, averaged over ``teff``.

        The model must be over instellation and radius. The defaults are Bryson et al. (2021)'s.
        """
        if not {"instellation", "radius"} <= self.region.keys():
            raise InputError("eta_earth needs a model over instellation and radius.")
        whole = complete_box({"radius": radius}, self.region)
        boxes, weights = habitable_zone.zone_boxes(zone, teff)
        draws = sum(
            w * self._rate_draws(whole | box) for w, box in zip(weights, boxes, strict=True)
        )
        reached = [whole | box for box in [*boxes, {"teff": teff}]]
        return Estimate(
            np.asarray(draws),
            "planets per star",
            (
                f"{zone} zone",
                describe({"radius": whole["radius"], "teff": teff}),
                *self.about["corrections"],
            ),
            extrapolated=any(map(self._is_extrapolated, reached)),
            is_upper_limit=self._is_upper_limit(whole),
        )

    def estimates(self) -> dict[str, Estimate]:
        """The parameters, then the customary rates that the model's axes allow."""
        return dict(self._estimates)

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        found = {"f0": self.rate(**self.region)}
        if planet_part(self.region) != self.region:
            # F0 is for stars spread evenly over the stellar range. This is for the sample's own.
            found = {"total": self.rate()} | found
        if not self.about["upper_limit"]:
            found |= {n: Estimate(self.posterior[n].to_numpy()) for n in self.model.priors}
        rates: dict[str, Callable[[], Estimate]] = {}
        if EARTH.keys() <= self.region.keys():
            rates["gamma_earth"] = partial(self.density, **EARTH)
            rates |= {name: partial(self.rate, **box) for name, box in STANDARD_BOXES.items()}
        if {"instellation", "radius"} <= self.region.keys():
            rates |= {f"eta_earth_{z}": partial(self.eta_earth, z) for z in habitable_zone.ZONES}
        for name, rate in rates.items():
            # A user's own density need not be defined beyond its region.
            with suppress(InputError), np.errstate(invalid="ignore"):
                found[name] = rate()
        return found

    @property
    def aic(self) -> float:
        """Akaike's criterion for the mean catalog, which counts candidates by their reliability."""
        if self.about["upper_limit"]:
            raise InputError("A fit with no planets has no AIC.")
        return float(2 * len(self.posterior.data_vars) - 2 * self.about["log_likelihood"])

    def check(self, axis: str) -> pd.DataFrame:
        """Observed against predicted counts, in bins along one axis.

        ``p_value`` is the two-sided chance of a count as far out, under the posterior.
        """
        choose("axis", axis, self.region)
        edges, observed, predicted = (
            self.data[f"{axis}_{part}"].to_numpy() for part in ("edges", "observed", "predicted")
        )
        count = np.rint(observed)
        at_least = np.where(count > 0, pdtrc(np.maximum(count - 1, 0), predicted), 1)
        tail = np.minimum(pdtr(count, predicted).mean(axis=0), at_least.mean(axis=0))
        lower, median, upper = np.percentile(predicted, PERCENTILES, axis=0)
        columns = {f"{axis}_min": edges[:-1], f"{axis}_max": edges[1:], "observed": observed}
        columns |= {"lower": lower, "predicted": median, "upper": upper}
        return pd.DataFrame(columns | {"p_value": np.minimum(2 * tail, 1)})

    @cached_property
    def _entries(self) -> dict[str, dict[str, Any]]:
        estimates = self.estimates()
        draws = np.stack([estimate.draws for estimate in estimates.values()], axis=-1)
        checks = zip(estimates.items(), ess(draws), rhat(draws), strict=True)
        return {
            name: estimate.summary() | {"ess": float(size), "rhat": float(mixing)}
            for (name, estimate), size, mixing in checks
        }

    def summary(self) -> dict[str, Any]:
        facts = ("planets", "mean_planets", "catalogs", "model", "prior_dominated", "warnings")
        summary = {name: dict(entry) for name, entry in self._entries.items()}
        aic = {} if self.about["upper_limit"] else {"aic": self.aic}
        return summary | {name: self.about[name] for name in facts} | aic

    def display(self) -> tuple[str, pd.DataFrame, list[str]]:
        fitted = f"{self.about['model']} fitted to {counted(self.about['planets'], 'candidate')}"
        heading = ", ".join([fitted, *self.about["corrections"]])
        return heading, summary_table(self.summary()), self.warnings

    def plot(
        self, ax: "Axes | None" = None, axis: str | None = None, show: str = "counts"
    ) -> "Axes":
        """Along one axis: predicted against observed "counts", or the marginal "rate"."""
        views = {"counts": plots.plot_counts, "rate": plots.plot_marginal_rate}
        name = axis or next(iter(self.region))
        choose("axis", name, self.region)
        return choose("view", show, views)(self, name, ax)


def compare_models(fits: Mapping[str, PopulationFit]) -> pd.DataFrame:
    """Fits of the same candidates by AIC, the best first, with each one's worst count check."""
    if not isinstance(fits, Mapping):
        raise InputError('Give the fits by name, as in {"simple": one, "broken": other}.')
    planet_regions = {
        (describe(dict(sorted(planet_part(fit.region).items()))), fit.about["errors"])
        for fit in fits.values()
    }
    planets = [fit.about["mean_planets"] for fit in fits.values()]
    if len(planet_regions) != 1 or np.ptp(planets) > 1e-9:
        raise InputError("AIC compares only fits of the same catalogs, region and errors.")
    table = pd.DataFrame(
        {
            "parameters": [len(fit.posterior.data_vars) for fit in fits.values()],
            "aic": [fit.aic for fit in fits.values()],
            "least_p_value": [
                min(fit.check(name)["p_value"].min() for name in fit.region)
                for fit in fits.values()
            ],
            "warnings": [" ".join(fit.warnings) for fit in fits.values()],
        },
        index=pd.Index(list(fits), name="model"),
    ).sort_values("aic")
    table.insert(2, "delta_aic", table["aic"] - table["aic"].min())
    table.insert(3, "relative_likelihood", np.exp(-table["delta_aic"] / 2))
    return table
