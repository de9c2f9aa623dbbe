"""Candidates and a map of different stars give the right rate, or are refused with the cause."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from shared_files import SHARED
from small_surveys import power_laws

import occ

BOX = {"period": (10, 100), "radius": (1.5, 4)}
GRID = [occ.completeness_grid(*axis) for axis in BOX.items()]
KOIS = SHARED / "data/dr25/dr25_kois_archive.txt"
COOL, COOL_RATE = "teff < 5400", 0.677
WARM, WARM_RATE = "teff > 5500", 0.589
ESTIMATORS = {
    "population": lambda *data: occ.fit_population(*data, power_laws(BOX), target_ess=500),
    "binned": lambda *data: occ.fit_binned(*data, BOX),
    "spatial": lambda *data: occ.fit_spatial_rates(*data, BOX, draws=200),
}
SHUFFLES = {
    "as read": lambda table: table,
    "merged": lambda table: table.merge(table[["kepoi_name"]].assign(note=1), on="kepoi_name"),
    "merged with itself": lambda table: table.merge(table, on="kepoi_name"),
    "joined": lambda table: pd.concat([table[900:], table[:900]], ignore_index=True),
    "sorted": lambda table: table.sort_values("radius").reset_index(drop=True),
    "indexed": lambda table: table.set_index("kepid"),
    "pickled": lambda table: pickle.loads(pickle.dumps(table)),
}
each_shuffle = pytest.mark.parametrize("shuffle", SHUFFLES.values(), ids=SHUFFLES)


@pytest.fixture(scope="module")
def stars(shared):
    return occ.read_stars(shared / "data/dr25/stars_gk.csv.gz")


@pytest.fixture(scope="module")
def planets(stars):
    return occ.read_candidates(KOIS, stars)


@pytest.fixture(scope="module")
def map_of(stars):
    return cache(lambda cut: occ.summed_completeness(stars.query(cut), *GRID))


def rate(planets, eta):
    return occ.fit_binned(planets, eta, BOX).rate().median


def by_name(table):
    return table.assign(hostname="Star " + table["kepid"].astype(str)).drop(columns="kepid")


def own_map(eta, stars):
    mean = (eta["total"] / eta.attrs["stars"]).reset_coords(drop=True).to_dataframe()
    return occ.read_completeness(mean.reset_index(), stars)


@each_shuffle
def test_stars_cut_after_the_candidates_were_read(planets, map_of, shuffle):
    assert rate(shuffle(planets), map_of(COOL)) == pytest.approx(COOL_RATE, rel=0.01)


@pytest.mark.parametrize("fit", ESTIMATORS.values(), ids=ESTIMATORS)
def test_every_estimator_checks(stars, planets, map_of, fit):
    few = occ.read_candidates(KOIS, stars.query(COOL))
    assert fit(planets, map_of(COOL)).summary() == fit(few, map_of(COOL)).summary()
    with pytest.raises(occ.InputError, match="sample that lacks"):
        fit(few, map_of(WARM))


@pytest.mark.parametrize("key", ["hostname", "tic", "epic"])
def test_any_key_serves(stars, key):
    def renamed(table):
        return by_name(table) if key == "hostname" else table.rename(columns={"kepid": key})

    planets = occ.read_candidates(renamed(occ.read_candidates(KOIS)), renamed(stars))
    eta = occ.summed_completeness(renamed(stars).query(COOL), *GRID)
    assert rate(planets, eta) == pytest.approx(COOL_RATE, rel=0.01)


def test_a_users_own_map_knows_its_stars_or_their_number(stars, planets, map_of):
    cool = stars.query(COOL)
    assert rate(planets, own_map(map_of(COOL), cool)) == pytest.approx(COOL_RATE, rel=0.01)
    counted = own_map(map_of(COOL), len(cool))
    assert rate(occ.read_candidates(KOIS, cool), counted) == pytest.approx(COOL_RATE, rel=0.01)
    with pytest.raises(occ.InputError, match=f"47139 stars, not for the map's {len(cool):,}"):
        rate(planets, counted)
    with pytest.raises(occ.InputError, match="does not say how many"):
        rate(planets, map_of(COOL).reset_coords(drop=True).drop_attrs())


@each_shuffle
def test_candidates_read_for_other_stars_are_refused(stars, map_of, shuffle):
    planets = occ.read_candidates(KOIS, stars.query("teff < 5700"))
    with pytest.raises(occ.InputError, match="sample that lacks"):
        rate(shuffle(planets), map_of(WARM))


def test_even_with_no_candidate_left(stars, map_of):
    none = occ.read_candidates(KOIS, stars.query(COOL)).query("radius > 1e6")
    assert occ.fit_binned(none, map_of(COOL), BOX).rate().is_upper_limit
    with pytest.raises(occ.InputError, match="sample that lacks"):
        rate(none, map_of(WARM))


def test_reading_again_cannot_bring_planets_back(stars):
    with pytest.raises(occ.InputError, match="sample that lacks"):
        occ.read_candidates(occ.read_candidates(KOIS, stars.query(COOL)), stars)


def test_samples_that_were_read_apart_can_be_joined(stars, map_of):
    parts = [occ.read_candidates(KOIS, stars.query(cut)) for cut in ("teff < 5700", "teff >= 5700")]
    assert rate(pd.concat(parts), map_of(WARM)) == pytest.approx(WARM_RATE, rel=0.01)


def test_a_saved_table_remembers_its_sample(stars, map_of, tmp_path):
    occ.read_candidates(KOIS, stars.query(WARM)).to_csv(file := tmp_path / "saved.csv")
    saved = pd.read_csv(file)
    assert rate(saved, map_of(WARM)) == pytest.approx(WARM_RATE, rel=0.01)
    with pytest.raises(occ.InputError, match="a saved table does not say"):
        rate(saved, map_of(COOL))
    hot = map_of("teff > 5800")
    again = occ.read_candidates(file, stars.query(WARM))
    assert rate(again, hot) == pytest.approx(rate(occ.read_candidates(KOIS, stars), hot), rel=1e-3)


def test_an_analysis_cuts_the_stars_of_a_saved_table(stars, planets, tmp_path):
    planets.to_csv(file := tmp_path / "saved.csv")
    edges = {f"{name}_edges": list(limits) for name, limits in BOX.items()}
    tables = {"stars": {"table": stars, "where": COOL}, "planets": {"table": file}}
    analysis = occ.run(tables | {"binned": edges, "reliability": {"false_alarm": "none"}})
    assert analysis.fit().rate().median == pytest.approx(COOL_RATE, rel=0.01)


def test_a_map_keeps_its_stars_through_a_file_and_arithmetic(planets, map_of, tmp_path):
    map_of(COOL).to_netcdf(file := tmp_path / "map.nc", engine="h5netcdf")
    halved = 0.5 * xr.load_dataset(file, engine="h5netcdf").transpose("radius", "period")
    assert rate(planets, halved) == pytest.approx(2 * COOL_RATE, rel=0.01)


def test_some_host_bins_of_a_map_are_those_stars_alone(stars, planets):
    binned = occ.summed_completeness(stars, *GRID, by={"teff": [3800, 5000, 5400, 6100]})
    assert rate(planets, binned.isel(teff=[0, 1])) == pytest.approx(COOL_RATE, rel=0.01)
    hot = occ.summed_completeness(stars.query("teff >= 5400"), *GRID)
    assert rate(planets, binned.isel(teff=2)) == pytest.approx(rate(planets, hot), rel=0.01)
    with pytest.raises(occ.InputError, match="gaps"):
        rate(planets, binned.isel(teff=[0, 2]))
    with pytest.raises(occ.InputError, match="lost its teff axis"):
        rate(planets, binned.isel(teff=[0, 1]).sum("teff"))


def test_keys_that_cannot_be_matched_are_refused(stars, map_of):
    everyone = occ.read_candidates(KOIS)
    with pytest.raises(occ.InputError, match="hosts go by hostname, but the map's stars by kepid"):
        rate(by_name(everyone), map_of(COOL))
    with pytest.raises(occ.InputError, match="no candidate's host"):
        rate(everyone.assign(kepid=-everyone["kepid"]), map_of(COOL))


@pytest.mark.parametrize("columns", [["kepoi_name"], ["kepid"], []])
def test_a_doubled_table_is_refused(stars, planets, map_of, columns):
    table = planets[[*columns, "period", "radius"]]
    with pytest.raises(occ.InputError, match="a duplicate"):
        rate(pd.concat([table, table], ignore_index=True), map_of("teff > 0"))


def test_doubled_stars_are_refused(stars, map_of):
    for table in stars[:50], by_name(stars[:50]), stars[:50].drop(columns="kepid"):
        twice = pd.concat([table, table], ignore_index=True)
        with pytest.raises(occ.InputError, match="a duplicate"):
            occ.summed_completeness(twice, *GRID)
        with pytest.raises(occ.InputError, match="a duplicate"):
            own_map(map_of(COOL), twice)


def test_rounded_values_may_repeat_by_chance(planets, map_of):
    rounded = planets[["period", "radius"]].round({"period": 0, "radius": 1}).query("period > 5")
    assert rounded.duplicated().mean() > 0.2
    assert len(occ.Survey(rounded, map_of("teff > 0")).catalogs.table) == len(rounded)


@pytest.mark.parametrize(
    "spelling", ["HD\xa010700", "hd10700", "HD\u202f10700\u200b", "HD_10700", "\uff28\uff24 10700"]
)
def test_a_name_matches_however_it_is_spelled(spelling):
    stars = pd.DataFrame({"hostname": ["HD 10700", "BD-11 4672", "BD+11 4672"], "feh": [1, 2, 3]})
    planets = pd.DataFrame({"hostname": [spelling, "BD\u221211 4672"], "au": 1.0, "msini": 9.0})
    assert occ.read_candidates(planets, stars)["feh"].tolist() == [1, 2]


def test_a_cut_on_the_stars_reaches_the_injections(shared):
    folder = shared / "data/cls"
    stars = occ.read_stars(folder / "stars.csv").query("mass > 1.1")
    injections = occ.read_table(folder / "injections.csv.gz")
    edges = {"au": [2, 4, 8], "msini": np.geomspace(30, 6000, 5)}
    own = injections[injections["hostname"].isin(stars["hostname"])]
    right = occ.completeness_from_injections(own, len(stars), edges)
    found = occ.completeness_from_injections(injections, stars, edges)
    np.testing.assert_allclose(found["total"], right["total"])
    whole = occ.completeness_from_injections(injections, 719, edges)
    assert (found["total"] / len(stars)).mean() < 0.9 * (whole["total"] / 719).mean()
    planets = occ.read_candidates(folder / "planets.csv")
    assert set(occ.Survey(planets, found).catalogs.table["hostname"]) <= set(stars["hostname"])
    with pytest.raises(occ.InputError, match="nothing tells which"):
        occ.completeness_from_injections(injections, len(stars), edges)


@each_shuffle
def test_a_score_cut_is_remembered(stars, map_of, shuffle):
    strong = shuffle(occ.read_candidates(KOIS, stars, score_cut=0.9))
    with pytest.raises(occ.InputError, match=r"score cut of 0\.9"):
        rate(strong, map_of(COOL))
    with pytest.raises(occ.InputError, match=r"score cut of 0\.9"):
        occ.reliability(strong)


def test_candidates_cut_in_different_ways_are_refused(stars, map_of):
    cool = occ.read_candidates(KOIS, stars.query(COOL), score_cut=0.9)
    both = pd.concat([cool, occ.read_candidates(KOIS, stars.query(WARM))])
    with pytest.raises(occ.InputError, match="Cut them all alike"):
        rate(both, map_of(WARM))


@each_shuffle
@pytest.mark.parametrize("dropped", [[], ["kepoi_name"], ["kepoi_name", "kepid"]])
def test_reliabilities_follow_their_candidates(planets, shuffle, dropped):
    planets = planets.reset_index(drop=True)
    reliability = occ.reliability(planets.drop(columns=dropped))
    shuffled = shuffle(planets)
    right = occ.draw_catalogs(planets, reliability, catalogs=20)
    found = occ.draw_catalogs(shuffled, reliability, catalogs=20)
    order = [np.argsort(each.measured("period")) for each in (right, found)]
    np.testing.assert_array_equal(right.kept[:, order[0]], found.kept[:, order[1]])


def test_reliabilities_can_be_assigned_but_not_to_other_candidates(planets):
    reliability = occ.reliability(planets[:500])
    shuffled = planets[:500].sort_values("radius", ignore_index=True)
    assigned = shuffled.assign(reliability=reliability)["reliability"]
    np.testing.assert_allclose(assigned, occ.reliability(shuffled))
    with pytest.raises(occ.InputError, match="100 candidates have no reliability"):
        occ.draw_catalogs(planets[100:600], reliability)


def test_a_merge_cannot_hide_a_correction(planets, map_of):
    half = planets.assign(reliability=0.5)
    same = half.merge(half[["kepoi_name", "reliability"]], on="kepoi_name")
    assert rate(same, map_of(COOL)) == pytest.approx(COOL_RATE / 2, rel=0.02)
    with pytest.raises(occ.InputError, match="reliability_x and reliability_y"):
        rate(same.assign(reliability_y=0.9), map_of(COOL))


def test_catalogs_do_not_follow_a_table_that_is_sorted_in_place(planets):
    table = planets.copy()
    catalogs = occ.draw_catalogs(table, (table["period"] < 10).astype(float), catalogs=1)
    table.sort_values("radius", inplace=True)
    assert catalogs.measured("period")[catalogs.kept[0]].max() < 10


@pytest.mark.parametrize("name", ["variant", "teff", "mass"])
def test_an_unknown_dimension_is_refused(planets, map_of, name):
    stacked = xr.concat([map_of(COOL)] * 2, pd.Index([1, 2], name=name))
    with pytest.raises(occ.InputError, match=f"is over {name}, period, radius"):
        rate(planets, stacked)


@each_shuffle
@pytest.mark.parametrize("estimator", ESTIMATORS.values(), ids=ESTIMATORS)
def test_a_cut_on_the_candidates_alone_is_refused(planets, map_of, shuffle, estimator):
    cool = shuffle(planets.query(COOL))
    if "radius_x" in cool:
        cool = cool.rename(columns=lambda name: name.removesuffix("_x"))
    with pytest.raises(occ.InputError, match=r"teff above 5\d+ have been cut.*Cut the stars"):
        estimator(cool, map_of("teff > 0"))


@pytest.mark.parametrize(
    "cut", ["star_radius > 0.8", "star_mass < 0.9", "period < 70", "radius > 1.7"]
)
def test_so_is_one_on_any_host_or_fitted_axis(planets, map_of, cut):
    with pytest.raises(occ.InputError, match="have been cut"):
        occ.fit_binned(
            occ.draw_catalogs(planets.query(cut).assign(reliability=0.9)), map_of("teff > 0"), BOX
        )


def test_cuts_that_do_no_harm_pass(stars, planets, map_of):
    def rate(table, cut="teff > 0"):
        return occ.fit_binned(table, map_of(cut), BOX).rate().median

    assert rate(planets.query(COOL), COOL) == rate(planets, COOL)
    assert rate(planets.query("10 <= period <= 100 and 1.5 <= radius <= 4")) == rate(planets)
    hottest = planets.nlargest(12, "teff").index
    assert rate(planets.drop(hottest)) == pytest.approx(rate(planets), rel=0.03)
    assert rate(planets.query("mes > 9")) < rate(planets)
    for seed in range(40):
        assert rate(planets.sample(frac=0.02 + seed / 41, random_state=seed)) > 0

    by_teff = occ.summed_completeness(
        stars.query("teff >= 4800"), *GRID, by={"teff": np.linspace(4800, 6000, 5)}
    )
    model = power_laws(BOX) * occ.PowerLaw("teff", 4800, 6000)
    whole, cut = (
        occ.PoissonPosterior(p, by_teff, model) for p in (planets, planets.query("teff >= 4800"))
    )
    assert whole([0.6, -1, -1, 0]) == pytest.approx(cut([0.6, -1, -1, 0]))


@pytest.mark.parametrize(
    "cut",
    [
        lambda planets, stars: planets.query("period < 10"),
        lambda planets, stars: planets.query("teff < 4200"),
        lambda planets, stars: planets.query(COOL).drop(columns="kepid"),
        lambda planets, stars: planets.query(COOL).drop(columns="teff"),
        lambda planets, stars: occ.read_candidates(planets.query(COOL), stars),
        lambda planets, stars: occ.read_candidates(KOIS, stars, where="period < 30"),
        lambda planets, stars: occ.read_candidates(KOIS, stars, where="radius < 3"),
    ],
)
def test_a_lone_cut_is_found_however_it_was_made(stars, planets, map_of, cut):
    with pytest.raises(occ.InputError, match="have been cut"):
        occ.fit_binned(cut(planets, stars), map_of("teff > 0"), BOX)


@pytest.mark.parametrize("cut", ["feh < 0", "feh > 0", "star_mass < 0.8"])
def test_and_among_a_few_dozen_planets(shared, cut):
    data, box = shared / "data/cls", {"au": (2, 8), "msini": (30, 6000)}
    stars = occ.read_stars(data / "stars.csv")
    planets = occ.read_candidates(data / "planets.csv", stars)
    eta = occ.completeness_from_injections(data / "injections.csv.gz", stars, box)
    with pytest.raises(occ.InputError, match="Cut the stars"):
        occ.fit_binned(planets.query(cut), eta, box)


def test_maps_of_different_stars_cannot_be_added_or_joined_as_draws(planets, map_of):
    cool, warm = map_of(COOL), map_of("teff >= 5400")
    with pytest.raises(occ.InputError, match="no longer says which stars"):
        rate(occ.read_candidates(KOIS), cool + warm)
    with pytest.raises(occ.InputError, match="same star_sample"):
        rate(planets, xr.concat([cool, warm], "draw"))
    assert rate(planets, xr.concat([cool, cool], "draw", coords="all")) == rate(planets, cool)
