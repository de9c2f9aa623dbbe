"""Slips that would otherwise give a wrong rate in silence."""

import numpy as np
import pandas as pd
import pytest
from astropy import units
from small_surveys import BOX, draw_planets, power_laws, smooth_map, some_planets

import occ

ETA, PLANETS = smooth_map(), some_planets()
ESTIMATORS = {
    "population": lambda *data: occ.fit_population(*data, power_laws(), target_ess=500, seed=1),
    "binned": lambda *data: occ.fit_binned(*data, BOX, seed=1),
    "spatial": lambda *data: occ.fit_spatial_rates(*data, BOX, catalogs=10, seed=1),
}
each_estimator = pytest.mark.parametrize("fit", ESTIMATORS.values(), ids=ESTIMATORS)


@each_estimator
def test_candidates_and_a_map_of_different_stars(fit):
    truth = {"f0": 9, "alpha": 0, "beta": -1}
    survey = occ.simulate_survey(power_laws(), truth, 3000, impostors=False, seed=1)
    grid = [occ.completeness_grid(*axis) for axis in BOX.items()]
    samples = survey.stars.query("teff < 5500"), survey.stars
    few, every = (occ.read_candidates(survey.candidates, stars) for stars in samples)
    small, large = (occ.summed_completeness(stars, *grid, "gamma") for stars in samples)
    assert fit(every, small).summary() == fit(few, small).summary()
    assert "too low" in fit(few, large).warnings[0]


@each_estimator
def test_a_tables_own_reliability_is_honoured(fit):
    halved, plain = (fit(table, ETA).rate() for table in (PLANETS.assign(reliability=0.5), PLANETS))
    assert halved.median == pytest.approx(plain.median / 2, rel=0.1)
    assert "corrected for reliability" in repr(halved)


@each_estimator
def test_a_coarse_map_is_reported(fit):
    assert "radius points are up to a factor of 1.7" in " ".join(
        fit(PLANETS, smooth_map(points=10)).warnings
    )


def test_repeated_candidates_are_reported():
    named = PLANETS.assign(kepoi_name=PLANETS.index.astype(str))
    assert "repeated" in ESTIMATORS["binned"](pd.concat([named, named]), ETA).warnings[0]


def test_quantities_are_converted():
    fit = ESTIMATORS["population"](PLANETS, ETA)
    plain = fit.rate(period=(73.05, 365.25)).median
    for period in [0.2, 1] * units.yr, (0.2 * units.yr, 365.25 * units.d):
        assert fit.rate(period=period).median == pytest.approx(plain)
    with pytest.raises(occ.InputError, match="period cannot be in km"):
        fit.rate(period=[1, 2] * units.km)


def test_a_model_that_the_counts_reject_is_reported():
    planets = draw_planets(lambda period, radius: np.where(abs(radius - 1.6) < 0.2, 2, 0.1))
    (warning,) = ESTIMATORS["population"](planets, ETA).warnings
    assert "does not fit the counts along radius" in warning


def test_bins_that_a_total_takes_for_empty_are_reported():
    dim = ETA.where(ETA["period"] < 500, ETA * 1e-5)
    edges = {"period": [50, 400, 520, 540], "radius": [0.75, 2.5]}
    assert "could hardly see 1 bin" in occ.fit_binned(PLANETS, dim, edges, seed=1).warnings[0]
