"""Each model finds the truth of a simulated survey."""

import numpy as np
import pytest
from scipy import integrate
from small_surveys import assert_holds, draw_planets, power_laws, smooth_map

import occ
from occ import BrokenPowerLaw, CutoffPowerLaw, PowerLaw, TwoPeaks

STARS = occ.simulate_stars(20_000, seed=1)
PERIOD, RADIUS = PowerLaw("period", 1, 100), PowerLaw("radius", 1, 4)
SLOPES = {"f0": 0.9, "alpha": -1.2, "beta": -0.4}
PEAKS = {"radius_peak1": 1.3, "radius_peak2": 2.5, "radius_width1": 0.12, "radius_width2": 0.17}
HOSTS = {"teff": (3900, 6000), "feh": (-0.6, 0.5), "star_mass": (0.4, 1.3)}


def tilted(period, radius, beta, tilt):
    return period**beta * radius ** (tilt * np.log(period) - 2)


CASES = {
    "power law": (PERIOD * RADIUS, SLOPES),
    "broken": (
        BrokenPowerLaw("period", 1, 100) * RADIUS,
        {"f0": 0.9, "alpha": -1.2, "beta1": 0.8, "beta2": -1.1, "period_break": 9},
    ),
    "cut-off": (
        CutoffPowerLaw("period", 1, 100) * RADIUS,
        SLOPES | {"beta": -0.9, "period_cutoff": 7, "period_sharpness": 2.3},
    ),
    "two peaks": (
        PERIOD * TwoPeaks("radius", 1, 4),
        {"f0": 0.9, "beta": -0.4, "radius_share": 0.45} | PEAKS,
    ),
    "own, one axis": (
        PERIOD
        * occ.Density(
            lambda radius, scale: np.exp(-radius / scale),
            {"radius": (1, 4)},
            {"scale": occ.LogUniform(0.1, 10)},
        ),
        {"f0": 0.9, "beta": -0.4, "scale": 1.1},
    ),
    "own, two axes": (
        occ.Density(
            tilted,
            {"period": (1, 100), "radius": (1, 4)},
            {"beta": occ.Uniform(-3, 3), "tilt": occ.Uniform(-2, 2)},
        ),
        {"f0": 0.9, "beta": -0.6, "tilt": 0.4},
    ),
} | {
    name: (
        PERIOD * RADIUS * PowerLaw(name, *limits),
        SLOPES | {"gamma": 1.5 if name == "feh" else -2},
    )
    for name, limits in HOSTS.items()
}


def completeness(model):
    by = {name: np.linspace(*HOSTS[name], 11) for name in model.region if name in HOSTS}
    grid = [occ.completeness_grid(name, model.region[name]) for name in ("period", "radius")]
    return occ.summed_completeness(STARS, *grid, "gamma", by=by or None)


def fit_case(name, model=None):
    true_model, truth = CASES[name]
    survey = occ.simulate_survey(true_model, truth, STARS, impostors=False, seed=2)
    model = model or true_model
    fit = occ.fit_population(survey.candidates, completeness(model), model, target_ess=1000, seed=1)
    return survey, fit


@pytest.mark.parametrize("name", CASES)
def test_each_model_recovers_its_truth(name):
    survey, fit = fit_case(name)
    assert fit.warnings == []
    found = fit.estimates()
    for quantity, truth in survey.truth.estimates().items():
        assert_holds(found[quantity], truth.median)
    assert found["f1"].upper < 2 * found["f1"].lower
    for axis in fit.region:
        check = fit.check(axis)
        assert check["observed"].sum() == len(survey.candidates)
        assert check["predicted"].sum() == pytest.approx(len(survey.candidates), rel=0.02)
        assert check["p_value"].min() > 1e-3
    totals = [float(fit.data[f"{axis}_predicted"].sum()) for axis in fit.region]
    assert totals == pytest.approx([totals[0]] * len(totals), rel=1e-3)


def test_aic_and_the_count_check_expose_a_wrong_model():
    fits = {"right": fit_case("two peaks")[1], "wrong": fit_case("two peaks", PERIOD * RADIUS)[1]}
    table = occ.compare_models(fits)
    assert list(table.index) == ["right", "wrong"]
    assert table.loc["wrong", "delta_aic"] > 50
    assert table.loc["wrong", "least_p_value"] < 1e-4
    with pytest.raises(occ.InputError, match="same catalogs"):
        occ.compare_models(fits | {"other": fit_case("power law")[1]})


def test_a_nested_model_costs_at_most_its_extra_parameters():
    simple, broken = (
        fit_case("power law", m * RADIUS)[1] for m in (PERIOD, BrokenPowerLaw("period", 1, 100))
    )
    assert -6 < broken.aic - simple.aic <= 4.02


def test_a_users_density_is_per_unit_of_its_axis():
    planets, eta = draw_planets(lambda p, r: 0.1 * r), smooth_map()
    own = occ.Density(
        lambda radius, alpha: radius**alpha, {"radius": (0.75, 2.5)}, {"alpha": occ.Uniform(-5, 5)}
    )
    vectors = [[0.4, 0.3, -1], [0.6, -1, 0]]
    values = [
        occ.PoissonPosterior(planets, eta, m)(vectors)
        for m in (PowerLaw("period", 50, 400) * own, power_laws())
    ]
    np.testing.assert_allclose(*np.diff(values), atol=0.05)


def test_a_shape_with_no_parameters_leaves_only_f0():
    planets, eta = draw_planets(lambda p, r: 0.1 + 0 * r), smooth_map()
    flat = occ.Density(
        lambda period, radius: 1 / period / radius, {"period": (50, 400), "radius": (0.75, 2.5)}, {}
    )
    assert_holds(
        occ.fit_population(planets, eta, flat, seed=1).rate(), 0.1 * np.log(8) * np.log(2.5 / 0.75)
    )


def test_factors_cannot_share_an_axis():
    with pytest.raises(occ.InputError, match='"period" twice'):
        PERIOD * PERIOD


def test_the_habitable_zone_has_the_published_limits():
    assert occ.habitable_zone(5780) == pytest.approx((0.356, 1.107))
    assert occ.habitable_zone(4780, "optimistic") == pytest.approx((0.2684, 1.5980), abs=1e-4)
    with pytest.raises(occ.InputError, match="2600 to 7200"):
        occ.habitable_zone(9000)


def test_eta_earth_is_recovered_and_is_the_papers_integral():
    model = (
        PowerLaw("instellation", 0.8, 20)
        * PowerLaw("radius", 0.5, 2.5)
        * occ.HabitableZoneTeff("teff", 3900, 6000)
    )
    survey = occ.simulate_survey(
        model, {"f0": 3, "alpha": -0.6, "beta": -1.2, "gamma": -2}, STARS, impostors=False, seed=1
    )

    def weight(teff):
        return teff**-2.0 * np.where(
            teff <= 5117, 10**-11.839 * teff**3.16, 10**-16.769 * teff**4.49
        )

    teff = np.linspace(4800, 6300, 3001)
    outer, inner = occ.habitable_zone(teff)
    in_zone = (inner**-0.2 - outer**-0.2) / (20**-0.2 - 0.8**-0.2)
    share = (1.5**0.4 - 0.5**0.4) / (2.5**0.4 - 0.5**0.4)
    mean_weight = integrate.quad(weight, 3900, 6000, points=[5117])[0] / 2100
    truth = 3 * share * np.mean(in_zone * weight(teff)) / mean_weight
    assert survey.truth.eta_earth().median == pytest.approx(truth, rel=2e-3)

    grid = [occ.completeness_grid(name, model.region[name]) for name in ("instellation", "radius")]
    eta = occ.instellation_completeness(
        STARS, *grid, "gamma", by={"teff": np.linspace(3900, 6000, 11)}, beyond="constant"
    )
    fit = occ.fit_population(survey.candidates, eta, model, target_ess=1000, seed=1)
    assert_holds(fit.eta_earth(), truth)
    assert fit.eta_earth().extrapolated


def test_a_box_with_no_stellar_range_is_the_samples_own_rate():
    survey, fit = fit_case("feh")
    edges = {name: fit.region[name] for name in ("period", "radius")}
    binned = occ.fit_binned(survey.candidates, completeness(fit.model), edges, seed=1).rate()
    assert binned.lower < fit.rate().median < binned.upper
    assert fit.summary()["f0"]["median"] > binned.upper
    assert next(iter(fit.summary())) == "total"


@pytest.mark.parametrize("with_teff", [False, True])
def test_stars_that_the_sample_lacks_are_an_extrapolation(with_teff):
    cool, box = STARS.query("teff < 5300"), {"instellation": (0.2, 5), "radius": (0.5, 2.5)}
    model, by = power_laws(box), None
    survey = occ.simulate_survey(model, SLOPES | {"f0": 9}, cool, impostors=False, seed=1)
    if with_teff:
        model, by = model * PowerLaw("teff", 3900, 6300), {"teff": np.linspace(3900, 6300, 7)}
    grid = (occ.completeness_grid(*axis) for axis in box.items())
    eta = occ.instellation_completeness(cool, *grid, "gamma", by=by)
    # So much exposure that only the stars can make a rate an extrapolation.
    fit = occ.fit_population(survey.candidates, eta + 10, model, target_ess=500, seed=1)
    assert fit.eta_earth().extrapolated
    assert not fit.eta_earth(teff=(4800, 5300)).extrapolated
    assert not fit.rate().extrapolated
    if with_teff:
        assert fit.rate(teff=(6000, 6300)).extrapolated


def test_a_density_that_ends_at_its_region_still_prints():
    own = occ.Density(
        lambda radius, k: (radius - 1) ** k, {"radius": (1, 4)}, {"k": occ.Uniform(0, 2)}
    )
    assert "f1" in (summary := fit_case("power law", PERIOD * own)[1].summary())
    assert "zeta_earth" not in summary


def test_a_density_that_cannot_work_is_refused_before_it_is_sampled():
    def fit(function, name="edge"):
        density = occ.Density(function, {"radius": (1, 4)}, {name: occ.Uniform(1, 4)})
        occ.fit_population(draw_planets(lambda p, r: 0.1), smooth_map(), PERIOD * density)

    with pytest.raises(occ.InputError, match="where for if"):
        fit(lambda radius, edge: 1 if radius < edge else 2)
    with pytest.raises(occ.InputError, match="Rename that parameter"):
        fit(lambda radius, draw: radius**draw, "draw")
