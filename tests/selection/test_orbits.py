"""Eccentric orbits and grazing planets."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from small_surveys import assert_sums_agree

import occ
from occ.selection.eccentricity import OrbitShapes, named_distribution
from occ.selection.geometry import transit_geometry
from occ.support.constants import EARTH_RADII_PER_SOLAR_RADIUS

LAWS = {
    "beta(0.867,3.03)": stats.beta(0.867, 3.03),
    "rayleigh(0.25)": stats.rayleigh(scale=0.25),
    "rayleigh(0.05)": stats.rayleigh(scale=0.05),
}
KIPPING = LAWS["beta(0.867,3.03)"]
STARS = occ.simulate_stars(2000, seed=1)
PERIOD, RADIUS = np.array([0.5, 3, 40, 300]), np.array([0.8, 1.5, 2.5, 20])
KEPLER = occ.KeplerSearch("gamma")


class AskedOneByOne(occ.Search):
    """Kepler's search, as a user's own would be."""

    periods = KEPLER.periods
    knows_durations = True

    def detection(self, stars, planets):
        return KEPLER.detection(stars, planets)


class Certain(occ.Search):
    def detection(self, stars, planets):
        return np.ones(len(planets))


@pytest.fixture(scope="module")
def expected(shared):
    return json.loads((shared / "expected/systems/eccentricity.json").read_bytes())


@pytest.mark.parametrize("law", LAWS)
def test_the_durations_and_chances_match_an_independent_program(expected, law):
    shapes, entry = OrbitShapes.of(LAWS[law]), expected["bryson"][law]
    np.testing.assert_allclose(shapes.duration_factors, entry["g"], atol=2e-4)
    np.testing.assert_allclose(shapes.shares * shapes.boost, entry["weights"], atol=2e-4)
    assert shapes.boost == pytest.approx(entry["transit_boost"], abs=1e-4)


def best_f0(planets, eta, breaks):
    """The maximum-likelihood rate of power laws, each broken at its entry of ``breaks``."""

    def terms(period, radius):
        logs = np.log(np.broadcast_arrays(period, radius))
        bends = [np.maximum(x - np.log(at), 0) for x, at in zip(logs, breaks, strict=False)]
        return np.stack([*logs, *bends], axis=-1)

    def integral(values):
        return np.trapezoid(np.trapezoid(values, np.log(eta["radius"])), np.log(eta["period"]))

    on_grid = terms(eta["period"].values[:, None], eta["radius"].values)
    mean, total = terms(planets["period"], planets["radius"]).mean(axis=0), eta["total"].values
    slopes = optimize.minimize(
        lambda slopes: np.log(integral(np.exp(on_grid @ slopes) * total)) - mean @ slopes, 0 * mean
    ).x
    density = np.exp(on_grid @ slopes)
    return len(planets) * integral(density) / integral(density * total)


@pytest.fixture(scope="module")
def kepler_sample(shared):
    stars = occ.read_stars(shared / "data/dr25/stars_gk.csv.gz")
    return stars, occ.read_candidates(shared / "data/dr25/dr25_kois_archive.txt", stars)


@pytest.mark.parametrize(("box", "breaks"), [("bryson", ()), ("wide", (10, 2.7))])
def test_the_rate_falls_as_an_independent_program_finds(expected, kepler_sample, box, breaks):
    (stars, planets), entry = kepler_sample, expected[box]
    axes = ("period", "radius")
    grid = [np.geomspace(*entry[name], n) for name, n in zip(axes, entry["grid"], strict=True)]
    for name in axes:
        planets = planets[planets[name].between(*entry[name])]
    circular = best_f0(planets, occ.summed_completeness(stars, *grid), breaks)
    for law, distribution in LAWS.items():
        eta = occ.summed_completeness(stars, *grid, eccentricity=distribution)
        ratio = best_f0(planets, eta, breaks) / circular
        assert ratio == pytest.approx(entry[law]["f0_ratio_3_nodes"], abs=5e-4)


def test_three_durations_stand_for_every_orbit():
    e = KIPPING.ppf((np.arange(60) + 0.5) / 60 * KIPPING.cdf(0.95))[:, None]
    sine = np.sin((np.arange(40) + 0.5) / 40 * 2 * np.pi)
    factor, boost = np.sqrt(1 - e**2) / (1 + e * sine), (1 + e * sine) / (1 - e**2)
    star = STARS[:1]
    planets = pd.DataFrame({"period": 40.0, "radius": 1.7, "duration_factor": factor.ravel()})
    gain = np.mean(KEPLER.detection(star, planets) * boost.ravel())
    circular, eccentric = (
        KEPLER.completeness(star, [40], [1.7], eccentricity=law) for law in (None, KIPPING)
    )
    assert 0.1 < circular["detection"].item() < 0.9
    chance = circular["total"].item() / circular["detection"].item()
    assert eccentric["total"].item() == pytest.approx(chance * gain, rel=0.01)


@pytest.mark.parametrize(
    ("law", "boost"),
    [
        (stats.Uniform(a=0, b=0.5), np.log(3)),
        (stats.rv_histogram(([1], [0, 0.5]), density=True), np.log(3)),
        (stats.rv_discrete(values=([0, 0.6], [0.5, 0.5])), (1 + 1 / 0.64) / 2),
        (stats.randint(0, 1), 1),
    ],
)
def test_any_kind_of_scipy_distribution_will_do(law, boost):
    assert OrbitShapes.of(law).boost == pytest.approx(boost, rel=2e-3)


@pytest.mark.parametrize(
    "options",
    [{"eccentricity": KIPPING}, {"grazing": True}, {"eccentricity": KIPPING, "grazing": True}],
    ids=lambda options: " and ".join(options),
)
@pytest.mark.parametrize("method", ["completeness", "instellation_completeness"])
def test_histograms_the_reference_and_a_users_search_agree(options, method):
    fast, slow = getattr(KEPLER, method), getattr(AskedOneByOne(), method)
    np.testing.assert_allclose(
        *(make(STARS[:9], PERIOD, RADIUS, **options).to_dataarray() for make in (fast, slow)),
        rtol=1e-9,
        atol=1e-14,
    )
    found, expected = (
        fast(STARS, PERIOD, RADIUS, backend=b, **options) for b in ("compiled", "numpy")
    )
    assert_sums_agree(found["total"], expected["total"])


def test_the_functions_pass_both_options_on():
    options = {"eccentricity": KIPPING, "grazing": True}
    for function, method in [
        (occ.summed_completeness, KEPLER.completeness),
        (occ.instellation_completeness, KEPLER.instellation_completeness),
    ]:
        eta = function(STARS[:9], PERIOD, RADIUS, "gamma", **options)
        assert eta.identical(method(STARS[:9], PERIOD, RADIUS, **options))


def test_a_grazing_planet_transits_from_further_out_but_never_more_than_surely():
    stars = pd.DataFrame({"radius": [2.5], "mass": [1.0]})
    ratio = transit_geometry(np.array([2.5]), np.ones(1), PERIOD[None])[0].T
    widened = ratio * (1 + RADIUS / EARTH_RADII_PER_SOLAR_RADIUS / 2.5)
    assert ratio.max() < 1 < widened.max()
    eta = Certain().completeness(stars, PERIOD, RADIUS, grazing=True)
    np.testing.assert_allclose(eta["total"], np.minimum(widened, 1))


def test_a_search_that_may_ignore_durations_refuses_eccentric_orbits():
    with pytest.raises(occ.InputError, match=r"Certain may not allow .* knows_durations = True"):
        Certain().completeness(STARS, PERIOD, RADIUS, eccentricity=KIPPING)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eccentricity": 0.3}, "must be one scipy distribution"),
        ({"eccentricity": stats.beta}, "must be one scipy distribution"),
        ({"eccentricity": stats.beta(-1, 3)}, "valid arguments"),
        ({"eccentricity": stats.beta([1, 2], 3)}, "must be one scipy distribution"),
        ({"eccentricity": stats.norm(0, 0.1)}, "50.0% are negative"),
        # Its first argument is where it starts, not its scale.
        ({"eccentricity": stats.rayleigh(0.25)}, "above 0.95"),
        ({"grazing": "yes"}, "True or False"),
    ],
)
def test_bad_orbits_are_refused(options, message):
    with pytest.raises(occ.InputError, match=message):
        KEPLER.completeness(STARS, PERIOD, RADIUS, **options)


@pytest.mark.parametrize("text", ["beta(0.867, 3.03)", " beta(867e-3,b = 3.03, scale=1) "])
def test_a_distribution_can_be_named(text):
    assert named_distribution(text).cdf(0.2) == KIPPING.cdf(0.2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("raleigh(scale=0.2)", 'Did you mean "rayleigh"'),
        ("describe(1)", "scipy distribution"),
        ("beta", "and its arguments"),
        ("beta(1)", "and its arguments"),
        ("beta(1, 1 + 2)", "and its arguments"),
        ("beta(1, abs(3))", "and its arguments"),
        ("beta(1, nan)", "valid arguments"),
    ],
)
def test_a_text_that_names_no_distribution_is_refused(text, message):
    with pytest.raises(occ.InputError, match=message):
        named_distribution(text)
