"""Every public step, on a tenth of the paper's sample, on all of it, and on ten times as much."""

import matplotlib
import numpy as np
import pytest
from timing import best_of

import occ
from occ.analysis.demo import REGION, TRUTH, survey_settings

matplotlib.use("Agg")
SIZES = (5_700, 57_000, 570_000)
MODEL = occ.PowerLaw("period", *REGION["period"]) * occ.PowerLaw("radius", *REGION["radius"])
GRID = [occ.completeness_grid(*axis) for axis in REGION.items()]
EDGES = {name: np.geomspace(*limits, 7) for name, limits in REGION.items()}


def time_each_step(size, folder):
    times = {}

    def step(function, *args, name=None, **kwargs):
        results = []
        (times[name or function.__name__],) = best_of(
            1, lambda: results.append(function(*args, **kwargs))
        )
        return results[0]

    survey = step(occ.simulate_survey, MODEL, TRUTH, size, seed=3)
    tces = survey.tces
    survey.stars.round(4).to_csv(folder / "stars.csv", index=False)
    tces.injected.to_csv(folder / "injected.csv", index=False)
    stars = step(occ.read_stars, folder / "stars.csv")
    injected = step(occ.read_tces, folder / "injected.csv")
    step(
        occ.merge_stars, stars, berger2020=stars[["kepid", "teff", "radius", "mass", "logg", "feh"]]
    )
    step(occ.recompute_limb_darkening, stars)
    step(occ.cut_stars, stars, None, teff=(4000, 5900), where="logg > 4.2")
    planets = step(occ.read_candidates, survey.candidates, stars)
    vetting = step(occ.fit_vetting, injected, stars, seed=1)
    alarms = step(occ.fit_false_alarms, tces.observed, tces.inverted, tces.scrambled, stars, seed=1)
    step(occ.compare_rates, alarms.observed_rate, ["constant", "rotatedLogisticY"], seed=1)
    eta = step(occ.summed_completeness, stars, *GRID, vetting=vetting)
    step(occ.instellation_completeness, stars, np.geomspace(0.2, 2.2, 49), GRID[1])
    trials = injected.assign(recovered=injected["disposition"] == "PC")
    coarse = {"period": [50, 200, 400], "radius": [1.5, 2, 3]}
    step(occ.completeness_from_injections, trials, size, coarse, transit_probability=stars)
    step(occ.read_completeness, (eta["total"] / size).to_dataframe().reset_index(), size)
    catalogs = step(occ.draw_catalogs, planets, step(occ.reliability, planets, alarms), seed=1)
    fit = step(occ.fit_population, catalogs, eta, MODEL, seed=1)
    step(fit.summary)
    step(fit.rate, period=(50, 200), radius=(1, 2))
    step(occ.PoissonPosterior, planets, eta, MODEL)
    step(occ.fit_binned, catalogs, eta, EDGES, seed=1)
    spatial = step(occ.fit_spatial_rates, catalogs, eta, EDGES)
    step(occ.compare_spatial, {"one": occ.fit_spatial_rates(planets, eta, EDGES)})
    step(spatial.diagnostics)
    analysis = step(occ.run, survey_settings(survey, seed=1) | {"population": REGION})
    step(analysis.write, folder / "plain", report=False)
    step(analysis.write, folder / "report", name="write, with the report")
    step(occ.load, folder / "plain")
    return times


@pytest.mark.usefixtures("shared")
def test_every_step_at_three_sizes(record, tmp_path_factory):
    # The first pass pays for the imports.
    _, *runs = (
        time_each_step(size, tmp_path_factory.mktemp("size")) for size in (SIZES[0], *SIZES)
    )
    for name, usual in runs[1].items():
        sizes = " / ".join(f"{run[name]:.2g}" for run in runs)
        record(f"{name}: {sizes} s; at ten times the stars", runs[2][name] / usual, "x")
