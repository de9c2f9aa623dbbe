"""How often each estimator's intervals hold the truth, over many simulated surveys.

Every survey has the same stars and a truth of its own, and is observed three ways: with false
alarms and false positives, whose rates are fitted to its own TCEs; with those and 20% radius
errors; and with a radius valley and a short-period cut-off.
"""

import multiprocessing
import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from occ import kernels
from occ.analysis.demo import REGION
from occ.binned.fitting import fit_binned
from occ.missions.kepler.grids import completeness_grid
from occ.missions.kepler.search import summed_completeness
from occ.missions.kepler.simulated_stars import simulate_stars
from occ.missions.kepler.vetting.published import RateLike
from occ.missions.kepler.vetting.reliability import reliability
from occ.missions.kepler.vetting.robovetter import fit_false_alarms, fit_vetting
from occ.population.factors import CutoffPowerLaw, PowerLaw, TwoPeaks
from occ.population.fitting import fit_population
from occ.simulate.survey import SimulatedSurvey, simulate_survey
from occ.spatial.fitting import fit_spatial_rates
from occ.support import limits
from occ.support.constants import DEFAULT_SEED
from occ.support.notes import collect_notes
from occ.support.progress import track
from occ.support.seeds import generator
from occ.survey.boxes import Box, describe
from occ.survey.catalog_draws import Catalogs, draw_catalogs
from occ.survey.estimates import Estimate
from occ.survey.fits import AnyFit

LEVELS = (0.68, 0.95)
_POWER_LAW = PowerLaw("period", *REGION["period"]) * PowerLaw("radius", *REGION["radius"])
_EDGES = {"period": [50, 100, 200, 400], "radius": [0.75, 1, 1.5, 2, 2.5]}
_BOXES: list[Box] = [
    {"period": (50, 200), "radius": (1, 2)},
    {"period": (200, 400), "radius": (1.5, 2.5)},
]
_VALLEY = CutoffPowerLaw("period", 2, 50) * TwoPeaks("radius", 1, 4)
_VALLEY_EDGES = {"period": np.geomspace(2, 50, 5), "radius": np.geomspace(1, 4, 9)}
_VALLEY_BOXES: list[Box] = [
    {"period": (2, 50), "radius": (1, 2)},
    {"period": (10, 50), "radius": (2**0.75, 2)},
    {"period": (10, 50), "radius": (2**1.75, 4)},
]
_PARAMETERS = ("f0", "alpha", "beta", "gamma_earth")
# Enough to place the ends of a 95% interval, which is all that a trial needs.
_QUICK: dict[str, Any] = {"target_ess": 1000, "workers": 1}

Trial = tuple[str, str, Estimate, float]


@cache
def _stars() -> pd.DataFrame:
    return simulate_stars(seed=0)


def _completeness(period: Any, radius: Any, vetting: str | RateLike = "bryson2020") -> xr.Dataset:
    grid = completeness_grid("period", period), completeness_grid("radius", radius)
    return summed_completeness(_stars(), *grid, "gamma", vetting, workers=1)


_true_completeness = cache(_completeness)


def _parameters(name: str, fit: AnyFit, survey: SimulatedSurvey) -> Iterator[Trial]:
    found, truth = fit.estimates(), survey.truth.estimates()
    return ((name, key, found[key], truth[key].median) for key in _PARAMETERS)


def _rates(fits: dict[str, AnyFit], survey: SimulatedSurvey, boxes: list[Box]) -> Iterator[Trial]:
    for name, fit in fits.items():
        for box in boxes:
            yield name, describe(box), fit.rate(**box), survey.truth.rate(**box).median


def _on_cells(
    catalogs: Catalogs | pd.DataFrame, completeness: xr.Dataset, edges: Any, seed: int
) -> dict[str, AnyFit]:
    return {
        "binned": fit_binned(catalogs, completeness, edges, seed=seed, workers=1),
        "spatial": fit_spatial_rates(catalogs, completeness, edges, seed=seed, workers=1),
    }


def _power_law_truth(seed: int) -> dict[str, float]:
    values = generator(seed, "truth").uniform([0.3, -0.5, -1.1], [0.7, 1.5, -0.5])
    return dict(zip(_PARAMETERS, values.tolist(), strict=False))


def false_alarms(seed: int) -> Iterator[Trial]:
    survey = simulate_survey(_POWER_LAW, _power_law_truth(seed), _stars(), seed=seed)
    stars, planets, tces = survey.stars, survey.candidates, survey.tces
    assert tces is not None
    quick: dict[str, Any] = _QUICK | {"seed": seed}
    vetting = fit_vetting(tces.injected, stars, **quick)
    rates = fit_false_alarms(tces.observed, tces.inverted, tces.scrambled, stars, **quick)
    eta = _completeness(REGION["period"], REGION["radius"], vetting)
    catalogs = draw_catalogs(planets, reliability(planets, rates), seed=seed)
    fit = fit_population(catalogs, eta, _POWER_LAW, **quick)
    yield from _parameters("power law", fit, survey)
    yield from _rates({"power law": fit} | _on_cells(catalogs, eta, _EDGES, seed), survey, _BOXES)
    careless = fit_population(planets, eta, _POWER_LAW, **quick)
    yield from _parameters("control: no reliability", careless, survey)


def radius_errors(seed: int) -> Iterator[Trial]:
    truth = _power_law_truth(seed)
    survey = simulate_survey(_POWER_LAW, truth, _stars(), radius_error=0.2, seed=seed)
    eta = _true_completeness(REGION["period"], (0.35, 5))
    catalogs = draw_catalogs(survey.candidates, reliability(survey.candidates), seed=seed)
    for name, errors in {"hierarchical": "radius", "control: errors ignored": None}.items():
        fit = fit_population(catalogs, eta, _POWER_LAW, errors=errors, seed=seed, **_QUICK)
        yield from _parameters(name, fit, survey)


def radius_valley(seed: int) -> Iterator[Trial]:
    typical = {"f0": 0.6, "beta": -0.8, "period_cutoff": 8, "period_sharpness": 2.2}
    typical |= {"radius_peak1": 1.35, "radius_peak2": 2.45, "radius_share": 0.45}
    typical |= {"radius_width1": 0.15, "radius_width2": 0.18}
    random = generator(seed, "truth")
    truth = {name: value * random.uniform(0.9, 1.1) for name, value in typical.items()}
    survey = simulate_survey(_VALLEY, truth, _stars(), impostors=False, seed=seed)
    eta = _true_completeness(*_VALLEY.region.values())
    fit = fit_population(survey.candidates, eta, _VALLEY, seed=seed, **_QUICK)
    fits = {"cut-off x two peaks": fit} | _on_cells(survey.candidates, eta, _VALLEY_EDGES, seed)
    fits["control: spatial, no ridges"] = fit_spatial_rates(
        survey.candidates, eta, _VALLEY_EDGES, covariates="log", seed=seed, workers=1
    )
    return _rates(fits, survey, _VALLEY_BOXES)


SCENARIOS = {
    "false alarms": false_alarms,
    "20% radius errors": radius_errors,
    "radius valley": radius_valley,
}


def _held(job: tuple[str, int]) -> list[tuple[Any, ...]]:
    scenario, seed = job
    with collect_notes():
        return [
            (scenario, estimator, name, *(a <= truth <= b for a, b in map(found.interval, LEVELS)))
            for estimator, name, found, truth in SCENARIOS[scenario](seed)
        ]


@contextmanager
def _processes(count: int) -> Iterator[kernels.Workers]:
    """Processes that leave Ctrl-C to their parent, which then ends them in mid-survey."""
    if count == 1:
        yield 1
        return
    context, others = multiprocessing.get_context("spawn"), {*multiprocessing.active_children()}
    with ProcessPoolExecutor(
        count, context, signal.signal, (signal.SIGINT, signal.SIG_IGN)
    ) as pool:
        try:
            yield pool
        except KeyboardInterrupt:
            for process in {*multiprocessing.active_children()} - others:
                process.terminate()
            raise


def calibrate(
    surveys: int = 500,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    scenarios: Any = SCENARIOS,
) -> pd.DataFrame:
    """The share of surveys whose 68% and 95% intervals hold the truth, on ``workers`` processes.

    A "control" row leaves out a correction, to show that the study can tell.
    """
    limits.check_count("surveys", surveys, limits.CATALOGS)
    seeds = generator(seed, "calibration").integers(2**32, size=surveys).tolist()
    jobs = [(scenario, each) for scenario in scenarios for each in seeds]
    with (
        _processes(kernels.thread_count(workers)) as pool,
        closing(kernels.map_chunks(_held, jobs, pool)) as results,
    ):
        rows = [row for result in track(results, "Surveys", len(jobs)) for row in result]
    keys = ["scenario", "estimator", "quantity"]
    table = pd.DataFrame(rows, columns=[*keys, *(f"{level:.0%}" for level in LEVELS)])
    return table.groupby(keys, sort=False).mean()
