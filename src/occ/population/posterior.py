"""A population model's log posterior, for any sampler."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from occ import kernels
from occ.population.amplitude import AMPLITUDE_PRIORS, AmplitudePrior, amplitude_prior
from occ.population.likelihood import Likelihood
from occ.population.models import Factor, Model, as_model
from occ.sampling.priors import Normal, Prior, Uniform
from occ.support.constants import DEFAULT_SEED
from occ.support.errors import InputError, choose
from occ.support.notes import note
from occ.support.seeds import generator
from occ.support.types import Matrix, Vector
from occ.survey.catalog_draws import Catalogs, as_catalogs
from occ.survey.completeness_map import CompletenessMap
from occ.survey.map_draws import DRAW, MODE, as_modes
from occ.survey.survey import Survey


def choose_priors(
    model: Model, prior: str, priors: Mapping[str, Prior] | None
) -> tuple[AmplitudePrior, dict[str, Prior]]:
    """The prior on F0 and those on the shape, with a user's own in place of the defaults."""
    amplitude, shape = choose("prior", prior, AMPLITUDE_PRIORS), dict(model.priors)
    for name, own in (priors or {}).items():
        default = choose("parameter", name, {"f0": None} | model.priors)
        if not hasattr(own, "log_density"):
            raise InputError(f"The prior on {name} must be occ.Uniform, LogUniform or Normal.")
        if default is None:
            amplitude = amplitude_prior(own)
            continue
        if isinstance(own, Normal) and (own.low, own.high) == (-np.inf, np.inf):
            own = Normal(own.mean, own.sd, default.low, default.high)
        if own.low < 0 <= default.low or own.low <= 0 < default.low:
            raise InputError(f"{name} is positive, so its prior cannot reach down to {own.low:g}.")
        shape[name] = own
    return amplitude, shape


class PoissonPosterior:
    """The log posterior of one catalog, as a picklable function of a parameter vector.

    The vector is F0 and then the shape, in the order of ``names``: ``(f0, alpha, beta)`` for power
    laws in period and radius. Called on shape (n, ndim) it returns n values, as emcee's
    ``vectorize=True`` expects. Outside the priors it is -inf. The arguments are those of
    ``fit_population``, but ``planets`` is a plain table.
    """

    def __init__(
        self,
        planets: pd.DataFrame | Catalogs,
        completeness: xr.Dataset,
        model: Model | Factor,
        *,
        prior: str = "jeffreys",
        priors: Mapping[str, Prior] | None = None,
        errors: str | None = None,
        backend: kernels.Backend = "compiled",
    ) -> None:
        catalogs, model = as_catalogs(planets), as_model(model)
        if isinstance(planets, pd.DataFrame) and "reliability" in catalogs.table:
            note(
                "A posterior is that of one catalog, so it keeps every candidate, however reliable."
            )
        if CompletenessMap(completeness).draws is not None:
            note("A posterior is that of one map, so it leaves out the map's own uncertainty.")
            completeness = as_modes(completeness).drop_dims([DRAW, MODE])
        survey = Survey(catalogs, completeness)
        if len(catalogs) > 1:
            raise InputError(
                "A posterior is that of one catalog. Pass a table, or pool the draws with "
                "occ.fit_population."
            )
        self._amplitude, self._priors = choose_priors(model, prior, priors)
        self._likelihood = Likelihood(survey, model, errors, backend)
        self.names = ("f0", *self._priors)
        self.ndim = len(self.names)
        self.planets = int(self._likelihood.planets[0])
        bounds = [(self._amplitude.low, self._amplitude.high)]
        self._low, self._high = np.transpose(
            bounds + [(p.low, p.high) for p in self._priors.values()]
        )
        self._low[0] = max(self._low[0], np.finfo(float).tiny)
        self._high = np.minimum(self._high, np.finfo(float).max)
        # A flat prior only adds a constant.
        self._sloped = [
            (1 + i, p) for i, p in enumerate(self._priors.values()) if not isinstance(p, Uniform)
        ]

    def _log_posterior(self, vectors: Matrix) -> Vector:
        allowed = (vectors >= self._low) & (vectors <= self._high)
        if not allowed.all():
            inside, values = allowed.all(axis=1), np.full(len(vectors), -np.inf)
            values[inside] = self._log_posterior(vectors[inside])
            return values
        f0 = vectors[:, 0]
        values, expected = self._likelihood.terms(vectors[:, 1:], self._likelihood.statistics[0])
        values += (self.planets + self._amplitude.power) * np.log(f0) - f0 * expected
        for column, prior in self._sloped:
            values += prior.log_density(vectors[:, column])
        return values

    def __call__(self, theta: ArrayLike) -> Vector | float:
        vectors = np.asarray(theta, dtype=np.float64)
        if vectors.ndim not in (1, 2) or vectors.shape[-1] != self.ndim:
            raise InputError(f"Expected ({', '.join(self.names)}), not shape {vectors.shape}.")
        if vectors.ndim == 1:
            return float(self._log_posterior(vectors[None])[0])
        return self._log_posterior(vectors)

    def start(self, walkers: int, seed: int | None = DEFAULT_SEED) -> Matrix:
        """Starting points for a sampler: the likeliest of many draws from the prior."""
        random = generator(seed, "start")
        size = max(4096, 16 * walkers)
        shapes = np.reshape([p.draw(random, size) for p in self._priors.values()], (-1, size)).T
        expected = self._likelihood.terms(shapes, self._likelihood.statistics[0])[1]
        f0 = self._amplitude.draw(random, np.full(size, float(self.planets)), expected)
        vectors = np.column_stack([f0, shapes])
        return vectors[np.argsort(self(vectors))[-walkers:]]
