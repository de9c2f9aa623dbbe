"""A map's own uncertainty reaches every estimator, and a result says what it adds."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from small_surveys import BOX, draw_planets, power_laws, smooth_map, some_planets

import occ
from occ.survey.cell_fits import catalog_exposures

ETA, PLANETS = smooth_map((40, 500), (0.5, 4), 81), some_planets(scale=0.4)
ESTIMATORS = {
    "population": lambda *data, **options: occ.fit_population(*data, power_laws(), **options),
    "binned": lambda *data: occ.fit_binned(*data, BOX),
    "spatial": lambda *data: occ.fit_spatial_rates(*data, BOX),
}
each_estimator = pytest.mark.parametrize("fit", ESTIMATORS.values(), ids=ESTIMATORS)
SMALL = {"radius": (0.75, 1.2)}


def tilted(power):
    return ETA * (ETA["radius"] / 2) ** power


def half_width(estimate):
    return (estimate.upper - estimate.lower) / 2


def assert_same_distribution(found, expected):
    levels = [np.percentile(draws, [5, 16, 35, 65, 84, 95]) for draws in (found, expected)]
    np.testing.assert_allclose(*levels, atol=0.1 * np.std(expected))


@each_estimator
def test_draws_give_the_mixture_of_separate_fits(fit):
    maps = [tilted(power) for power in (-0.3, 0, 0.1, 0.4)]
    together = fit(PLANETS, xr.concat(maps, "draw")).rate(**SMALL)
    apart = [
        np.quantile(fit(PLANETS, eta).rate(**SMALL).draws, np.linspace(0, 1, 999)) for eta in maps
    ]
    assert_same_distribution(together.draws, apart)
    assert "with the map's uncertainty" in repr(together)


@pytest.mark.parametrize(
    "options", [{"prior": "bryson2020"}, {"priors": {"f0": occ.Uniform(1, 1.5)}}]
)
def test_so_they_do_under_a_bounded_prior(options):
    maps, fit = [tilted(power) for power in (-0.3, 0.4)], ESTIMATORS["population"]
    together = fit(PLANETS, xr.concat(maps, "draw"), **options)
    apart = [fit(PLANETS, eta, **options) for eta in maps]
    for name in ("f0", "alpha"):
        quantiles = [np.quantile(each.draws(name), np.linspace(0, 1, 999)) for each in apart]
        assert_same_distribution(together.draws(name), quantiles)


@each_estimator
def test_catalog_i_is_fitted_with_draw_i(fit):
    kept = np.array([np.ones(len(PLANETS), bool), np.arange(len(PLANETS)) % 2 == 0])
    rate = fit(occ.Catalogs(PLANETS, kept), xr.concat([ETA, ETA / 2], "draw")).rate()
    plain = fit(PLANETS, ETA).rate()
    assert rate.median == pytest.approx(plain.median, rel=0.05)
    assert half_width(rate) < 1.5 * half_width(plain)


@each_estimator
def test_an_error_on_the_level_adds_in_quadrature(fit):
    plain, uncertain = (fit(PLANETS, eta).rate() for eta in (ETA, occ.with_errors(ETA, level=0.1)))
    assert uncertain.median == pytest.approx(plain.median, rel=0.02)
    expected = np.hypot(half_width(plain), 0.1 * plain.median)
    assert half_width(uncertain) == pytest.approx(expected, rel=0.12)
    assert plain.budget == {"counting": half_width(plain), "reliability": 0, "completeness": 0}


@each_estimator
def test_the_budget_is_what_each_source_adds_by_itself(fit):
    doubtful = PLANETS.assign(reliability=0.5)
    counting = half_width(fit(occ.draw_catalogs(doubtful, catalogs=1), ETA).rate())
    pooled = half_width(fit(doubtful, ETA).rate())
    found = fit(doubtful, occ.with_errors(ETA, level=0.06))
    rate = found.rate()
    assert rate.budget["counting"] == pytest.approx(counting, rel=0.15)
    assert rate.budget["reliability"] == pytest.approx(np.sqrt(pooled**2 - counting**2), rel=0.25)
    assert rate.budget["completeness"] == pytest.approx(0.06 * rate.median, rel=0.2)
    assert np.linalg.norm(list(rate.budget.values())) == pytest.approx(half_width(rate))
    assert next(iter(found.summary().values()))["budget"] == rate.budget
    assert "comes from counting" in repr(found)


@each_estimator
def test_a_limit_allows_for_the_draws(fit):
    plain, uncertain = (
        fit(PLANETS[:0], eta).rate() for eta in (ETA, xr.concat([ETA, ETA / 4], "draw"))
    )
    assert uncertain.is_upper_limit
    assert uncertain.budget == {}
    # Half of the draws have a quarter of the exposure, so their 90% point is the limit.
    assert uncertain.interval(0.95)[1] == pytest.approx(4 * plain.interval(0.9)[1], rel=0.12)


STARS = occ.simulate_stars(5000)


@pytest.mark.parametrize("orbit", ["period", "instellation"])
def test_a_draw_of_the_radii_is_the_survey_of_larger_stars(orbit):
    box = {orbit: (3, 100), "radius": (1, 4)}
    grid = [occ.completeness_grid(*axis) for axis in box.items()]
    summed = occ.summed_completeness if orbit == "period" else occ.instellation_completeness
    eta = occ.with_errors(summed(STARS, *grid, "gamma"), star_radius=0.04)
    planets = pd.DataFrame({orbit: [10.0], "radius": 2.0})
    edges = {name: np.geomspace(*limits, 4) for name, limits in box.items()}
    survey, fit = occ.Survey(planets, eta), occ.fit_binned(planets, eta, edges, subdivide=1)
    moved = survey.catalogs.coordinates(box)
    scales = moved["radius"][:, 0] / 2
    assert np.std(np.log(scales)) == pytest.approx(0.04, rel=0.01)
    np.testing.assert_allclose(moved[orbit].ravel(), 10 * scales**2 if orbit != "period" else 10)
    for draw in np.argsort(scales)[[50, 300, 950]]:
        larger = summed(STARS.assign(radius=scales[draw] * STARS["radius"]), *grid, "gamma")
        np.testing.assert_allclose(
            catalog_exposures(fit.data)[draw], occ.mean_over_cells(larger, edges), rtol=0.025
        )


@pytest.mark.parametrize("errors", [None, "radius"])
def test_a_fit_with_an_error_on_the_radii_is_the_mixture_of_rescaled_surveys(errors):
    def radius_fit(planets, eta):
        model = occ.PowerLaw("period", 50, 400) * occ.TwoPeaks("radius", 1, 3)
        fit = occ.fit_population(planets, eta, model, errors=errors, target_ess=1000)
        return np.log(fit.draws("radius_peak2"))

    def peaks(period, radius):
        return sum(np.exp(-0.5 * (np.log(radius / peak) / 0.1) ** 2) for peak in (1.3, 2.2))

    wide = {"period": (50, 400), "radius": (0.7, 4)}
    planets = draw_planets(peaks, wide).drop_duplicates()
    planets = planets.assign(
        radius_err1=0.04 * planets["radius"], radius_err2=-0.04 * planets["radius"]
    )
    plain, moved = (
        radius_fit(planets, eta) for eta in (ETA, occ.with_errors(ETA, star_radius=0.03))
    )
    assert np.median(moved) == pytest.approx(np.median(plain), abs=0.004)
    assert moved.std() == pytest.approx(np.hypot(plain.std(), 0.03), rel=0.1)


def test_errors_keep_the_draws_that_a_map_has():
    drawn = xr.concat([tilted(power) for power in np.linspace(-0.2, 0.2, 200)], "draw")
    both = occ.with_errors(drawn, level=0.05)
    exposures = [
        np.log(catalog_exposures(occ.fit_binned(PLANETS, eta, BOX).data)[:, 0, 0])
        for eta in (drawn, both)
    ]
    assert np.std(exposures[1] - np.tile(exposures[0], 5)) == pytest.approx(0.05, rel=0.02)


def test_draws_follow_a_selection_and_a_coarse_map():
    fine, coarse = (
        occ.with_errors(eta, level=0.2) for eta in (ETA, ETA.isel(period=slice(None, None, 5)))
    )
    for eta in fine.isel(draw=slice(300)), 2 * coarse.transpose("radius", ...):
        data = occ.fit_binned(PLANETS, eta, BOX).data
        ratios = catalog_exposures(data) / data["exposure"].values
        assert np.ptp(ratios, axis=(1, 2)).max() < 1e-5
        assert np.log(ratios).std() == pytest.approx(0.2, rel=0.1)
    with pytest.raises(occ.InputError, match="lost a part of its draws"):
        occ.Survey(PLANETS, fine.isel(draw=0))


def test_a_posterior_for_your_own_sampler_is_that_of_the_map_itself():
    ours, plain = (
        occ.PoissonPosterior(PLANETS, eta, power_laws())
        for eta in (occ.with_errors(ETA, level=0.2), ETA)
    )
    assert ours([1, 0, -1]) == plain([1, 0, -1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 10}, "share from 0 to"),
        ({"star_radius": "4%"}, "share"),
        ({"level": -0.1}, "share"),
    ],
)
def test_bad_errors_are_refused(options, message):
    with pytest.raises(occ.InputError, match=message):
        occ.with_errors(ETA, **options)


def test_radii_cannot_move_a_map_of_masses():
    with pytest.raises(occ.InputError, match="map of transits"):
        occ.with_errors(ETA.rename(radius="msini"), star_radius=0.04)


def binned(completeness, planets=PLANETS):
    return occ.fit_binned(planets, completeness, BOX).rate()


def test_draws_follow_a_change_to_the_total_alone_and_a_transpose():
    eta = occ.with_errors(ETA, level=0.2, star_radius=0.1)
    assert_same_distribution(
        binned(eta.assign(total=eta["total"] / 4)).draws, binned(eta / 4).draws
    )
    assert_same_distribution(binned(eta.transpose()).draws, binned(eta).draws)


def test_errors_on_a_few_draws_of_your_own_take_many_values():
    two = xr.concat([0.99 * ETA, 1.01 * ETA], "draw")
    ours, plain = (binned(occ.with_errors(eta, level=0.3)) for eta in (two, ETA))
    assert_same_distribution(ours.draws, plain.draws)


@each_estimator
def test_a_few_catalogs_meet_all_of_some_sorted_draws(fit):
    levels = xr.DataArray(np.linspace(0.6, 1.4, 200), dims="draw")
    catalogs = occ.Catalogs(PLANETS, np.ones((3, len(PLANETS)), bool))
    expected = np.random.default_rng(0).choice(fit(PLANETS, ETA).rate().draws.ravel(), (100, 200))
    assert_same_distribution(fit(catalogs, ETA * levels).rate().draws, expected / levels.values)


def test_draws_are_never_lost_in_silence():
    eta = occ.with_errors(smooth_map((40, 500), (0.5, 4), 12), level=0.3)
    with pytest.raises(occ.InputError, match="draws of their own"):
        binned(xr.concat([eta, 0.9 * eta], "draw", data_vars="all"))
    for broken in eta + eta.drop_dims(["draw", "mode"])[["total"]], eta.isel(draw=0):
        with pytest.raises(occ.InputError, match="lost a part of its draws"):
            binned(broken)
