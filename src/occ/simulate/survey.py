"""A Kepler-like survey of a known population.

Each planet is followed through transit, detection and vetting on its own. No completeness map is
involved, so a fit that finds the truth checks the map too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from occ.missions.kepler import smearing
from occ.missions.kepler.efficiency import gamma_curve
from occ.missions.kepler.searched_stars import Survey
from occ.missions.kepler.simulated_stars import KEPLER_STARS, simulate_stars
from occ.missions.kepler.simulated_tces import SimulatedTCEs, simulate_tces
from occ.missions.kepler.vetting.published import VETTING
from occ.population.models import Factor, Model, as_model, product_nodes
from occ.population.results import PopulationFit
from occ.reference.completeness import transit_depth
from occ.selection import geometry
from occ.selection.star_groups import stellar_values
from occ.support import limits
from occ.support.errors import InputError
from occ.support.seeds import generator
from occ.support.types import Matrix, Vector
from occ.survey import orbits
from occ.survey.axes import axis
from occ.survey.boxes import Box

_THRESHOLD = 7.1
# With radius errors, the population goes on this many of them beyond the model's region.
_ERRORS_BEYOND = 4
_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class SimulatedSurvey:
    """The tables that a survey would publish, and the ``truth``, which answers like a fit.

    Its completeness is ``efficiency="gamma"`` with the published vetting function. ``real`` marks
    the ``candidates`` that are planets.
    """

    stars: pd.DataFrame
    candidates: pd.DataFrame
    tces: SimulatedTCEs | None
    truth: PopulationFit


def _truth(model: Model, values: Mapping[str, float], stars: pd.DataFrame) -> PopulationFit:
    names = ["f0", *model.priors]
    if set(values) != set(names):
        raise InputError(f"The truth needs a value for each of {', '.join(names)}.")
    posterior = xr.Dataset({name: (("chain", "draw"), [[float(values[name])]]) for name in names})
    about: dict[str, Any] = {
        "region": model.region,
        "corrections": ["the truth"],
        "warnings": [],
        "upper_limit": False,
    }
    about["hosts"] = {
        name: {"values": stellar_values(stars, name), "stars": np.ones(len(stars))}
        for name in model.region
        if axis(name).stellar
    }
    truth = PopulationFit(posterior, xr.Dataset(), about)
    truth.model = model
    return truth


def _scatter_planets(
    factor: Factor, parameters: Matrix, region: Box, count: int, random: np.random.Generator
) -> dict[str, Vector]:
    """Coordinates drawn from one factor, evaluated on very fine cells."""
    cells = round(_CELLS ** (1 / len(factor.region))) if len(factor.region) > 1 else 4096
    edges = [np.log(np.geomspace(*region[name], cells + 1)) for name in factor.region]
    logs, _ = product_nodes([(e[:-1] + e[1:]) / 2 for e in edges], [np.diff(e) for e in edges])
    shape = factor.log_shape(parameters, logs)[0]
    chance = np.exp(shape - shape.max())
    chosen = logs[:, random.choice(len(chance), count, p=chance / chance.sum())]
    return {
        name: np.exp(row + (e[1] - e[0]) * (random.random(count) - 0.5))
        for name, row, e in zip(factor.region, chosen, edges, strict=True)
    }


def _planets(
    truth: PopulationFit, stars: pd.DataFrame, region: Box, random: np.random.Generator
) -> pd.DataFrame:
    """Every planet in the region, seen or not, with the row of its ``host``."""
    model = truth.model
    shape = np.array([[truth.draws(name)[0] for name in model.priors]])
    per_star = np.full(len(stars), truth.rate(**region).median)
    parts = list(zip(model.factors, model.columns, strict=True))
    for factor, columns in (part for part in parts if part[0].stellar):
        (name,) = factor.region
        logs = axis(name).log(stellar_values(stars, name))[None, :]
        whole = factor.log_amount(shape[:, columns], factor.region)
        per_star *= np.exp(factor.log_shape(shape[:, columns], logs)[0] - whole)
    limits.check_limit("simulated planets", per_star.sum(), limits.TABLE_ROWS)
    planets: dict[str, Any] = {"host": np.repeat(np.arange(len(stars)), random.poisson(per_star))}
    for factor, columns in (part for part in parts if not part[0].stellar):
        planets |= _scatter_planets(factor, shape[:, columns], region, len(planets["host"]), random)
    return pd.DataFrame(planets)


def _detected(
    planets: pd.DataFrame, stars: pd.DataFrame, survey: Survey, random: np.random.Generator
) -> pd.DataFrame:
    """The planets that transit and cross the threshold, with whether the vetter ``passed`` each."""
    host = planets["host"].to_numpy()
    if "period" not in planets:
        light = orbits.luminosity(survey.radius, stellar_values(stars, "teff"))[host]
        period = orbits.period_at(planets["instellation"].to_numpy(), survey.mass[host], light)
        planets = planets.assign(period=period)
    period = planets[["period"]].to_numpy()
    chance, duration = orbits.transit_geometry(survey.radius[host], survey.mass[host], period)
    transits = random.random(len(planets)) < chance[:, 0]
    planets, period, hosts = planets[transits], period[transits], survey.take(host[transits])

    one_sigma, window = hosts.noise.at(period, duration[transits], "numpy")
    size = planets["radius"].to_numpy() * geometry.SOLAR_RADII_PER_EARTH_RADIUS
    depth = geometry.MES_CORRECTION * transit_depth(hosts.radius / size, hosts.limb, np.ones(1))
    mes = (depth / one_sigma)[:, 0] * random.beta(*smearing.beta_shapes(hosts.slope))
    found = random.random(len(mes)) < window[:, 0] * gamma_curve(mes)
    return planets.assign(
        kepid=stars["kepid"].to_numpy()[host[transits]],
        mes=np.maximum(mes + random.standard_normal(len(mes)), _THRESHOLD),
        passed=random.random(len(mes)) < VETTING(period[:, 0], mes),
    )[found]


def _published(
    found: pd.DataFrame, stars: pd.DataFrame, error: float, random: np.random.Generator
) -> pd.DataFrame:
    """The candidates as a catalog lists them: measured, and with their hosts' properties."""
    hosts = stars.set_index("kepid", drop=False).loc[found["kepid"]]
    period, mass = found["period"].to_numpy(), orbits.stellar_mass(hosts)
    light = orbits.luminosity(hosts["radius"].to_numpy(), stellar_values(hosts, "teff"))
    radius = found["radius"].to_numpy() * random.lognormal(0, error, len(found))
    table = found[["kepid", "period", "mes", "fpp", "real"]].assign(
        radius=radius,
        radius_err1=radius * np.expm1(error),
        radius_err2=radius * np.expm1(-error),
        instellation=orbits.instellation(period, mass, light),
        star_mass=mass,
        **{str(name): column.to_numpy() for name, column in hosts.filter(["teff", "feh"]).items()},
    )
    table = table.sort_values(["kepid", "period"], ignore_index=True)
    table.attrs = {"source": "simulated candidates"}
    return table


def simulate_survey(
    model: Model | Factor,
    truth: Mapping[str, float],
    stars: int | pd.DataFrame = KEPLER_STARS,
    *,
    impostors: bool = True,
    radius_error: float = 0.0,
    seed: int | None = None,
) -> SimulatedSurvey:
    """Observe a population, given as a model and a value for ``f0`` and each of its parameters.

    ``stars`` is a table, or a number of stars to simulate. With ``impostors``, false alarms and
    astrophysical false positives join the candidates, and the TCE tables are made too; the model
    must then reach past 50 days. ``radius_error`` is the scatter of each measured ln(radius).
    """
    if not isinstance(stars, pd.DataFrame):
        stars = simulate_stars(stars, seed=seed)
    known, random = _truth(as_model(model), truth, stars), generator(seed, "survey")
    region = known.region
    if "radius" not in region or len(region.keys() & {"period", "instellation"}) != 1:
        raise InputError("A transit survey needs a model over radius, and period or instellation.")
    reach = np.exp(_ERRORS_BEYOND * radius_error)
    region["radius"] = region["radius"][0] / reach, region["radius"][1] * reach
    survey = Survey.of(stars, "gamma", smear=True, noise=None)

    def observe() -> pd.DataFrame:
        return _detected(_planets(known, stars, region, random), stars, survey, random)

    def with_fpp(table: pd.DataFrame, real: bool) -> pd.DataFrame:
        return table.assign(fpp=impostors * random.beta(0.25, 1.5, len(table)) / 2, real=real)

    detected, tces = with_fpp(observe(), real=True), None
    if impostors:
        # Mimics at odds of FPP to each planet make the FPP the true chance of being one.
        mimics = with_fpp(observe(), real=False)
        mimics = mimics[random.random(len(mimics)) < mimics["fpp"] / (1 - mimics["fpp"])]
        detected = pd.concat([detected, mimics], ignore_index=True)
        tces = simulate_tces(stars, detected, seed=seed)
        passed = detected[detected["passed"]]
        # The FPP knows nothing of false alarms, which get one like any other candidate's.
        leaked = tces.leaked.assign(fpp=random.choice(passed["fpp"], len(tces.leaked)), real=False)
        detected = pd.concat([passed, leaked.assign(passed=True)], ignore_index=True)
    candidates = _published(detected[detected["passed"]], stars, radius_error, random)
    return SimulatedSurvey(stars, candidates, tces, known)
