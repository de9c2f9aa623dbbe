import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_surveys import assert_sums_agree, power_laws

import occ
from occ.support.notes import collect_notes
from occ.survey import orbits
from occ.tables.stars import LIMB_COEFFICIENTS

PERIOD, RADIUS = np.geomspace(0.3, 900, 23), np.geomspace(0.3, 25, 19)
STARS = occ.simulate_stars(1500, seed=1)


def completeness(stars, period=PERIOD, radius=RADIUS, **options):
    return occ.summed_completeness(stars, period, radius, **{"efficiency": "gamma"} | options)


@pytest.fixture(scope="module")
def real_stars(shared):
    return occ.read_stars(shared / "data/dr25/stars_gk.csv.gz")


def test_one_star_matches_keplerports(shared, build):
    expected = pd.read_csv(shared / "expected/completeness_kic3429335.csv")
    star = occ.read_stars(shared / "data/dr25/star_kic3429335.csv")
    grid = expected["period"].unique(), expected["radius"].unique()
    eta = occ.summed_completeness(star, *grid, vetting=None, noise=shared / "data/dr25")
    tolerance = np.where(expected["expected_mes"] < 29.8, 0.002, 0.025)
    assert (np.abs(eta["detection"].values.ravel() - expected["detection"]) < tolerance).all()
    seen = expected["detection"] > 0.01
    probability = (eta["total"].values.ravel() / np.maximum(eta["detection"].values.ravel(), 1e-9))[
        seen
    ]
    np.testing.assert_allclose(probability, (expected["total"] / expected["detection"])[seen], 1e-3)


def test_the_sum_matches_an_independent_program(shared, real_stars, build):
    expected = pd.read_csv(shared / "expected/completeness_gk.csv")
    eta = occ.summed_completeness(
        real_stars, expected["period"].unique(), expected["radius"].unique()
    )
    assert eta.attrs["stars"] == 47_139
    for name in ("detection", "total"):
        np.testing.assert_allclose(eta[name].values.ravel(), expected[name], rtol=0.005)


@pytest.mark.parametrize("smear", [True, False])
def test_backends_agree_on_real_stars(real_stars, build, smear):
    compiled, twin = (
        completeness(real_stars[:300], efficiency="dr25", smear=smear, backend=backend)["total"]
        for backend in ("compiled", "numpy")
    )
    np.testing.assert_allclose(compiled, twin, 1e-9, 1e-12)


@pytest.mark.parametrize("box", [((50, 400), (0.75, 2.5)), ((0.5, 500), (0.5, 16))])
def test_halving_the_default_grid_hardly_moves_the_expected_count(real_stars, box):
    grids = [occ.completeness_grid(*axis) for axis in zip(("period", "radius"), box, strict=True)]
    halved = [np.union1d(grid, np.sqrt(grid[1:] * grid[:-1])) for grid in grids]
    model, counts = power_laws(dict(zip(("period", "radius"), box, strict=True))), []
    for axes in (grids, halved):
        eta = occ.summed_completeness(real_stars[::20], *axes)
        empty = pd.DataFrame({"period": [], "radius": []})
        # With no planets and a flat prior, the log posterior is minus the expected count.
        log_prob = occ.PoissonPosterior(empty, eta, model, prior="bryson2020")
        counts.append(log_prob([[1, 0.8, -0.8], [1, -1.5, 0], [1, -3, -2]]))
    np.testing.assert_allclose(*counts, rtol=0.003)


def test_stars_without_logg_or_slopes_work_and_say_what_was_assumed(shared):
    stars = occ.read_stars(shared / "data/awkward/f_stars_no_logg_no_slopes.csv.gz")
    with collect_notes() as notes:
        eta = completeness(stars, efficiency="dr25")
    assert np.isfinite(eta["total"]).all()
    assert eta["total"].max() > 0
    for words in ("no cdppslplong", "-0.62", "1.35 solar radii", "15 hours"):
        assert any(words in note for note in notes), words


def test_the_long_slope_can_be_recovered_from_the_cdpp():
    derived = completeness(STARS.drop(columns="cdppslplong"))
    np.testing.assert_allclose(derived["total"], completeness(STARS)["total"], 1e-9)


def test_absent_mass_and_limb_darkening_fall_back_with_a_note():
    linear = STARS.assign(**dict(zip([*LIMB_COEFFICIENTS], (0, 0.6, 0, 0), strict=True)))
    with collect_notes() as notes:
        assumed = completeness(STARS.drop(columns=["mass", *[*LIMB_COEFFICIENTS]]))
    np.testing.assert_allclose(assumed["total"], completeness(linear)["total"], 1e-9, 1e-12)
    assert sum("1,500 stars" in note for note in notes) >= 2


@given(st.integers(0, 2**32), st.integers(1, 39), st.booleans())
def test_completeness_is_a_chance_that_adds_over_stars_in_any_order(seed, split, smear):
    stars = occ.simulate_stars(40, seed=seed)
    whole, shuffled, first, rest, one = (
        completeness(part, smear=smear).to_dataarray().values
        for part in (
            stars,
            stars.sample(frac=1, random_state=0),
            stars[:split],
            stars[split:],
            stars[:1],
        )
    )
    assert ((one[1] >= 0) & (one[1] <= one[0]) & (one[0] <= 1)).all()
    np.testing.assert_allclose(first + rest, whole, 1e-10, 1e-14)
    np.testing.assert_allclose(shuffled, whole, 1e-10, 1e-14)


def test_any_number_of_threads_gives_the_same_bits():
    one, *others = (completeness(STARS, workers=workers) for workers in (1, 2, 7))
    assert all(one.identical(other) for other in others)


def test_the_order_of_the_rows_changes_no_bit(real_stars):
    stars = real_stars[::10]
    shuffled = stars.sample(frac=1, random_state=0)
    first, second = (completeness(each, efficiency="dr25")["total"] for each in (stars, shuffled))
    np.testing.assert_array_equal(first, second)


def test_vetting_applies_even_to_the_deepest_transits():
    plain = completeness(STARS, vetting=None)
    halved = completeness(STARS, vetting=lambda period, mes: 0.5)
    np.testing.assert_allclose(halved["total"], plain["total"] / 2)


def test_stellar_bins_add_up_to_the_whole():
    binned = completeness(STARS, by={"teff": [3800, 3850, 5000, 6000]})
    cool = STARS.query("teff < 5000")
    assert binned["teff_stars"].values.tolist() == [0, len(cool), len(STARS) - len(cool)]
    np.testing.assert_allclose(binned["total"][1], completeness(cool)["total"], 1e-10, 1e-14)
    assert_sums_agree(binned["total"].sum("teff"), completeness(STARS)["total"])


def test_instellation_is_each_stars_own_period():
    stars, flux = STARS[:3], np.array([0.05, 2.0, 50])
    zero, held = (
        occ.instellation_completeness(stars, flux, RADIUS, "gamma", beyond=beyond)["total"]
        for beyond in ("zero", "constant")
    )
    expected = 0
    for _, star in stars.groupby("kepid"):
        light = orbits.luminosity(star["radius"].item(), star["teff"].item())
        period = np.minimum(orbits.period_at(flux, star["mass"].item(), light), 500)
        expected = expected + completeness(star, period[::-1])["total"].values[::-1]
    np.testing.assert_allclose(held, expected, 1e-9, 1e-14)
    np.testing.assert_allclose(zero[1:], held[1:])
    assert not zero[0].any()


def spoiled(column, value):
    stars = STARS[:10].astype({column: object})
    stars.loc[[2, 4], column] = value
    return stars


@pytest.mark.parametrize(
    ("stars", "message"),
    [
        (
            spoiled("dutycycle", np.nan),
            r"simulated stars: 2 stars have no dutycycle \(kepid 1000002, 1000004\)",
        ),
        (spoiled("dutycycle", 87.0), "impossible dutycycle.*at most 1; the first is 87"),
        (spoiled("radius", 0), "impossible radius"),
        (spoiled("rrmscdpp04p5", np.inf), "impossible rrmscdpp04p5"),
        (spoiled("mass", "heavy"), "text in place of a number for mass"),
        (spoiled("limbdark_coeff2", 9), "no light"),
        (spoiled("kepid", 7), r"duplicate kepid \(kepid 7\)"),
        (STARS.drop(columns="dataspan"), "no column dataspan"),
        (STARS.drop(columns=["mass", "logg"]), "no column mass, and no logg"),
        (STARS[:0], "no stars"),
    ],
)
def test_bad_stars_are_named(stars, message):
    with pytest.raises(occ.InputError, match=message):
        completeness(stars)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"efficiency": "gama"}, 'Did you mean "gamma"'),
        ({"period": [50, 10]}, "must increase"),
        ({"period": np.arange(1, 10**4), "radius": np.arange(1, 10**4)}, "Too many map cells"),
        ({"workers": 0}, "workers"),
        ({"noise": "nowhere"}, "not a folder"),
        ({"by": {"teff": [5000, 6000]}}, "teff outside 5000 to 6000"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(occ.InputError, match=message):
        completeness(STARS, **options)


def test_a_users_vetting_function_is_followed_closely_and_only_where_it_matters():
    def step(period, mes):
        return np.where(period < 2, 0.2, 1) + 0 * np.log(period * mes)

    period = [1.5, 2.5, 25]
    own, none = (completeness(STARS, period, [9], vetting=v)["total"] for v in (step, None))
    np.testing.assert_allclose((own / none)[:, 0], [0.2, 1, 1])
