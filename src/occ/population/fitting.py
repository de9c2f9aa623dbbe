"""Fits a population model to catalog draws."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from occ import kernels
from occ.population.amplitude import AmplitudePrior
from occ.population.factors import PowerLaw
from occ.population.hosts import hosts_of
from occ.population.likelihood import Likelihood
from occ.population.models import Factor, Model, as_model
from occ.population.pooling import pool
from occ.population.posterior import choose_priors
from occ.population.results import PopulationFit
from occ.sampling.ensemble import CHAINS
from occ.sampling.priors import LogUniform, Prior
from occ.support import limits
from occ.support.notes import counted, note
from occ.support.seeds import generator
from occ.support.types import Array, Matrix
from occ.survey.axes import axis
from occ.survey.boxes import planet_part
from occ.survey.catalog_draws import Catalogs
from occ.survey.fits import FEW_PLANETS
from occ.survey.matching import match

# Pressed against a bound: this share of the draws lies in this share of the range beside it.
_PRESSED_DRAWS, _PRESSED_RANGE = 0.05, 0.02
_CHECK_DRAWS = 500
# Among a few dozen bins, a right model gives a p-value this small in under one fit in 300.
_MISFIT = 1e-4
_MOST_ESS = 200_000


def _pressed(name: str, draws: Array, prior: Prior | AmplitudePrior) -> list[str]:
    bounds = np.array([prior.low, prior.high])
    if np.isinf(bounds).any():
        return []
    scale = np.log if isinstance(prior, LogUniform) else np.asarray
    low, high = scale(bounds)
    place = (scale(draws) - low) / (high - low)
    shares = np.mean(place < _PRESSED_RANGE), np.mean(place > 1 - _PRESSED_RANGE)
    return [
        f"The posterior of {name} is pressed against its prior's bound at {bound:g}; "
        "set a wider prior, or choose another model."
        for bound, share in zip(bounds, shares, strict=True)
        if share > _PRESSED_DRAWS and not (name == "f0" and bound == 0)
    ]


def _misfits(fit: PopulationFit) -> list[str]:
    worst = {name: fit.check(name)["p_value"].min() for name in fit.region}
    return [
        f"The model does not fit the counts along {name} (p = {p:.0e} in one bin), so its rates "
        "are less sure than they look. Try another shape, a smaller region, or bins."
        for name, p in worst.items()
        if p < _MISFIT
    ]


def _best_log_likelihood(
    likelihood: Likelihood, priors: Mapping[str, Prior], shapes: Matrix, random: np.random.Generator
) -> float:
    """The mean catalog's largest log-likelihood, by narrowing a cloud around its best points."""
    statistics, planets = likelihood.statistics.mean(axis=0), likelihood.planets.mean()
    low, high = (np.array([getattr(p, end) for p in priors.values()]) for end in ("low", "high"))
    best = -np.inf
    for _ in range(4 * len(priors) + 1):
        found, expected = likelihood.terms(shapes, statistics)
        values = found + planets * (np.log(planets / expected) - 1)
        best = max(best, float(values.max()))
        elite = shapes[np.argsort(values)[-32:]]
        start, one, other = elite[random.integers(len(elite), size=(3, 128))]
        shapes = np.clip(np.vstack([elite, start + 0.6 * (one - other)]), low, high)
    return best


def _count_checks(likelihood: Likelihood, draws: Matrix) -> xr.Dataset:
    """The observed and the predicted counts in bins along each axis."""
    variables: dict[str, Any] = {}
    for name, nodes in likelihood.nodes.items():
        predicted = draws[:, :1] * likelihood.expected_in_bins(draws[:, 1:], name)
        variables[f"{name}_edges"] = (f"{name}_edge", nodes.bins)
        variables[f"{name}_observed"] = (f"{name}_bin", likelihood.observed[name])
        variables[f"{name}_predicted"] = (("sample", f"{name}_bin"), predicted)
    return xr.Dataset(variables)


def _upper_limit(likelihood: Likelihood, count: int) -> tuple[Array, str]:
    """Draws for a model of power laws, held flat in the logarithm, when nothing was found."""
    model = likelihood.model
    slopes = {axis(name).slope: 0.0 if axis(name).stellar else -1.0 for name in model.region}
    shape = np.array([[slopes[name] for name in model.priors]])
    expected = likelihood.terms(shape, likelihood.statistics[0])[1]
    # Quantiles of the classical limit, which is 3.0 / exposure at 95%.
    f0 = -np.log1p(-(np.arange(CHAINS * count) + 0.5) / (CHAINS * count)) / expected
    draws = np.column_stack([f0, np.repeat(shape, len(f0), axis=0)])
    held = ", ".join(f"{name} = {slopes[name]:g}" for name in model.priors)
    return draws, f"No planets are kept in the region, so rates are only upper limits, at {held}."


@kernels.serial_blas()
def fit_population(
    planets: Catalogs | pd.DataFrame,
    completeness: xr.Dataset,
    model: Model | Factor,
    *,
    prior: str = "jeffreys",
    priors: Mapping[str, Prior] | None = None,
    errors: str | None = None,
    target_ess: int = 4000,
    seed: int | None = None,
    workers: int | None = None,
    backend: kernels.Backend = "compiled",
) -> PopulationFit:
    """Fit a Poisson process to each catalog, and pool the fits with equal weight.

    Parameters
    ----------
    planets
        Catalog draws, or a plain table. Candidates outside the model's region are ignored.
    completeness
        A map that covers the region.
    model
        A product of factors, such as ``PowerLaw("period", 50, 400) * PowerLaw("radius", 1, 2)``.
    prior
        On F0: "jeffreys" is F0^(-1/2) with no cap, and "bryson2020" is flat on [0, 5].
    priors
        Priors by parameter name, in place of the defaults.
    errors
        An axis, such as "radius", whose measurement errors the likelihood integrates over. The
        map must then reach beyond the region, since planets scatter in from there.
    target_ess
        The effective sample size to reach for every parameter. ``warnings`` says if it was not.
    workers
        The number of threads; None is all cores. The result does not depend on it.
    """
    model = as_model(model)
    catalogs, cautions = match(planets, completeness, planet_part(model.region), seed)
    limits.check_count("target_ess", target_ess, _MOST_ESS, least=100)
    kernels.thread_count(workers)
    amplitude, shape_priors = choose_priors(model, prior, priors)
    likelihood = Likelihood(catalogs, completeness, model, errors, backend)
    random = generator(seed, "population")
    about: dict[str, Any] = {"upper_limit": not likelihood.planets.any(), "errors": errors}

    if about["upper_limit"]:
        model = Model([PowerLaw(name, *ends) for name, ends in model.region.items()])
        likelihood = Likelihood(catalogs, completeness, model, None, backend)
        vectors, reason = _upper_limit(likelihood, target_ess)
        draws, warnings = random.permutation(vectors).reshape(CHAINS, target_ess, -1), [reason]
    else:
        pooled = pool(likelihood, amplitude, shape_priors, random, target_ess, workers)
        draws, warnings, about["runs"] = pooled.draws, pooled.warnings, pooled.runs
        if (mean := likelihood.planets.mean()) < FEW_PLANETS:
            warnings.append(f"With only {mean:.3g} planets, the fit is prior-dominated.")
        defaults: dict[str, Prior | AmplitudePrior] = {"f0": amplitude, **shape_priors}
        for column, (name, used) in enumerate(defaults.items()):
            warnings += [] if name in (priors or {}) else _pressed(name, draws[..., column], used)

    flat = draws.reshape(-1, draws.shape[-1])
    some = flat[np.linspace(0, len(flat) - 1, _CHECK_DRAWS).astype(int)]
    if not about["upper_limit"]:
        about["log_likelihood"] = _best_log_likelihood(
            likelihood, shape_priors, some[:, 1:], random
        )
    inside = int(catalogs.measured_inside(model.region).sum())
    if outside := len(catalogs.table) - inside:
        left_out = counted(outside, "candidate")
        note(f"The population fit leaves out {left_out} outside its region.", routine=True)
    about |= {
        "region": {name: list(ends) for name, ends in model.region.items()},
        "model": repr(model),
        "hosts": hosts_of(completeness, model),
        "factors": [factor.specification() for factor in model.factors],
        "planets": inside,
        "mean_planets": float(likelihood.planets.mean()),
        "catalogs": len(catalogs),
        "prior_dominated": bool(likelihood.planets.mean() < FEW_PLANETS),
        "corrections": [*catalogs.corrections, *([f"{errors} errors fitted"] if errors else [])],
        "warnings": cautions,
    }
    names = ["f0", *model.priors]
    posterior = xr.Dataset(
        {name: (("chain", "draw"), draws[..., i].copy()) for i, name in enumerate(names)},
        {"chain": np.arange(CHAINS), "draw": np.arange(draws.shape[1])},
    )
    fit = PopulationFit(posterior, _count_checks(likelihood, some), about)
    fit.model = model
    for warning in warnings + ([] if about["upper_limit"] else _misfits(fit)):
        about["warnings"].append(warning)
        note(warning)
    return fit
