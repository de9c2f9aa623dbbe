import numpy as np
import pandas as pd
import pytest

import occ
from occ.support.notes import collect_notes

SOLAR = 695700 / 6378.1


@pytest.fixture
def stars():
    return pd.DataFrame(
        {
            "kepid": [20, 10],
            "teff": [5778.0, 5778.0],
            "radius": [2.0, 1.0],
            "radius_err1": [0.4, 0.4],
            "radius_err2": [-0.1, -0.12],
            "mass": [np.nan, 1.0],
            "logg": [4.437, 4.0],
        }
    )


@pytest.fixture
def kois():
    return pd.DataFrame(
        {
            "kepid": [10, 20, 10, 30, 10],
            "kepoi_name": ["K1.01", "K2.01", "K1.02", "K3.01", "K1.03"],
            "koi_pdisposition": ["CANDIDATE", "candidate", "FALSE POSITIVE", *["CANDIDATE"] * 2],
            "koi_period": [365.25, 10, 20, 30, 40],
            "koi_score": [0.9, 0.5, 0, 1, 1],
            "koi_max_mult_ev": 12.0,
            "koi_ror": [0.01, 0.02, 0.5, 0.1, np.nan],
            "koi_ror_err1": 0.003,
            "koi_ror_err2": -0.0005,
            "koi_prad": [1.5, 2.5, 3, 4, np.nan],
            "koi_prad_err1": 0.2,
            "koi_prad_err2": -0.1,
        }
    )


def test_radii_hosts_and_dropped_rows(kois, stars):
    with collect_notes() as notes:
        planets = occ.read_candidates(kois, stars)
    first = planets.iloc[0]
    assert planets["radius"].tolist() == pytest.approx([0.01 * SOLAR, 0.04 * SOLAR])
    assert first["radius_err1"] == pytest.approx(0.005 * SOLAR)
    assert first["radius_err2"] == pytest.approx(-0.0013 * SOLAR)
    assert first[["instellation", "mes", "score"]].tolist() == pytest.approx([1, 12, 0.9])
    assert planets["star_mass"].tolist() == pytest.approx([1, 4])
    assert "fpp" not in planets
    dropped = {"not a candidate": 1, "host not in the sample": 1, "no koi_ror": 1}
    assert planets.attrs["dropped"] == dropped
    assert "score_cut" not in planets
    assert len(notes) == 3
    assert "K1.03" in notes[-1]


def test_catalog_radii(kois, stars):
    planets = occ.read_candidates(kois, stars, radius="catalog")
    assert planets.iloc[1][["radius", "radius_err1", "radius_err2"]].tolist() == [2.5, 0.2, -0.1]
    with collect_notes() as notes:
        assert occ.read_candidates(kois)["radius"].tolist() == [1.5, 2.5, 4]
    assert "koi_prad" in notes[-1]


def test_a_radius_that_the_user_names_wins(kois, stars):
    planets = occ.read_candidates(kois.assign(mine=7.0), stars, columns={"radius": "mine"})
    assert planets["radius"].tolist() == [7, 7, 7]


def test_score_cut_is_applied_and_remembered(kois, stars):
    planets = occ.read_candidates(kois, stars, score_cut=0.9)
    assert planets["kepoi_name"].tolist() == ["K1.01"]
    assert planets.attrs["dropped"]["score below 0.9"] == 1
    again = occ.read_candidates(planets)
    assert again["score_cut"].tolist() == [0.9]
    pd.testing.assert_frame_equal(again, planets)


def test_fpp_counts_as_one_where_missing_or_for_another_period(kois):
    fpp = pd.DataFrame(
        {
            "kepoi_name": ["K2.01", "K1.01"],
            "fpp_koi_period": [10.02, 365.245],
            "fpp_prob": [0.1, 0.2],
        }
    )
    with collect_notes() as notes:
        assert occ.read_candidates(kois, fpp=fpp, radius="catalog")["fpp"].tolist() == [0.2, 1, 1]
    assert sum("as 1 for 1 candidate" in sentence for sentence in notes) == 2
    for bad, message in [
        (fpp.assign(kepoi_name="K1.01"), "duplicate kepoi_name"),
        (fpp.assign(fpp_prob=20), "impossible fpp"),
        (fpp.assign(kepoi_name=[2.01, 1.01]), "no kepoi_name is one of"),
    ]:
        with pytest.raises(occ.InputError, match=message):
            occ.read_candidates(kois, fpp=bad)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"kepoi_name": "K1.01"}, {}, "duplicate kepoi_name"),
        ({"koi_period": -1.0}, {}, r"impossible period \(kepoi_name K1.01, K2.01"),
        ({"koi_period": np.nan}, {}, "2 candidates have no period"),
        ({"koi_ror": 0.0}, {}, "impossible koi_ror"),
        ({"koi_score": 90}, {}, "impossible score"),
        ({"reliability": 95}, {}, "impossible reliability"),
        ({"koi_pdisposition": "maybe"}, {}, 'unknown koi_pdisposition.*"maybe"'),
        ({}, {"radius": "catalogue"}, 'Did you mean "catalog"'),
        ({}, {"score_cut": 90}, "from 0 to 1"),
        ({}, {"stars": pd.DataFrame({"radius": [1]})}, "both need the same one of kepid"),
    ],
)
def test_bad_input(kois, stars, changes, options, message):
    with pytest.raises(occ.InputError, match=message):
        occ.read_candidates(kois.assign(**changes), **{"stars": stars} | options)


def test_kois_need_their_disposition(kois):
    with pytest.raises(occ.InputError, match="no column koi_pdisposition"):
        occ.read_candidates(kois.drop(columns="koi_pdisposition"))


def test_header_only_table_is_empty(kois, stars, tmp_path):
    kois.head(0).to_csv(tmp_path / "none.csv", index=False)
    fpp = pd.DataFrame({"kepoi_name": ["K1.01"], "fpp_prob": [0.1]})
    planets = occ.read_candidates(tmp_path / "none.csv", stars, fpp)
    assert planets.empty
    assert (planets.dtypes[["period", "radius", "radius_err1", "mes", "fpp"]] == np.float64).all()


def test_a_delivery_without_radii_still_gives_its_periods(kois, stars):
    planets = occ.read_candidates(kois.assign(koi_ror=np.nan, koi_prad=np.nan), stars)
    assert planets["period"].tolist() == [365.25, 10, 40]
    assert "radius" not in planets


def test_hosts_by_name():
    planets = pd.DataFrame({"hostname": ["HD 1", "hd2", "HD 3"], "au": 2.0, "msini": 300.0})
    stars = pd.DataFrame({"hostname": ["HD 2", "HD1"], "teff": 5778, "radius": [2, 1]})
    assert occ.read_candidates(planets, stars)["instellation"].tolist() == [0.25, 1]
    with pytest.raises(occ.InputError, match="duplicate hostname and au"):
        occ.read_candidates(planets.assign(hostname="HD 1"))


@pytest.mark.parametrize(
    ("name", "count"), [("stars_gk.csv.gz", 102), ("dr25_stellar_supp_gaia_clean_K.txt.zip", 43)]
)
def test_real_samples(shared, name, count):
    folder = shared / "data/dr25"
    planets = occ.read_candidates(
        folder / "dr25_kois_archive.txt", folder / name, folder / "q1_q17_dr25_koifpp.txt"
    )
    assert len(planets.query("50 <= period <= 400 and 0.75 <= radius <= 2.5")) == count
    assert len(planets) + sum(planets.attrs["dropped"].values()) == 8054
    assert not planets.isna().any(axis=None)


@pytest.mark.filterwarnings("error")
def test_wide_tables_take_new_columns_quietly(shared):
    stars = occ.read_stars(shared / "data/dr25/dr25_stellar_supp_gaia_clean_K.txt.zip")
    planets = occ.read_candidates(shared / "data/awkward/koi_first_200_rows.tbl", stars)
    stars["mine"] = planets["mine"] = 1
    assert planets["kepid"].isin(stars["kepid"]).all()
    assert len(planets)


def test_other_real_tables(shared):
    folder = shared / "data"
    every = occ.read_candidates(folder / "dr25/dr25_kois_archive.txt", radius="catalog")
    assert every.attrs["dropped"] == {"not a candidate": 4020, "no koi_prad": 5}
    ipac = occ.read_candidates(folder / "awkward/koi_first_200_rows.tbl").set_index("kepoi_name")
    same = every.set_index("kepoi_name").loc[ipac.index]
    np.testing.assert_allclose(ipac[["period", "radius"]], same[["period", "radius"]])
    plain = occ.read_candidates(folder / "petigura2013/planets.csv")
    assert len(plain) == 603
    assert (plain["radius_err2"] == -plain["radius_err"]).all()
    assert occ.read_candidates(folder / "cls/planets.csv").shape == (178, 3)


def test_where_may_name_a_column_as_read_as_written_or_as_derived(kois, stars):
    for where in (
        "period < 100",
        "koi_period < 100",
        ["mes > 1", "radius > 2"],
        "instellation > 2",
    ):
        planets = occ.read_candidates(kois, stars, where=where)
        assert planets["kepoi_name"].tolist() == ["K2.01"]
        assert len(planets) + sum(planets.attrs["dropped"].values()) == len(kois)
    broken = kois.assign(koi_period=[-1, 10, 20, 30, 40])
    assert len(occ.read_candidates(broken, stars, where="period > 0")) == 1


def test_where_on_hosts_cuts_the_sample_too(kois, stars):
    planets = occ.read_candidates(kois, stars, where="star_radius < 1.5")
    same = occ.read_candidates(kois, stars[stars["radius"] < 1.5])
    pd.testing.assert_frame_equal(planets, same)
    with pytest.raises(occ.InputError, match="lacks 1 of"):
        occ.read_candidates(planets, stars)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("score > 0.9", "Use score_cut"),
        ("koi_steff < 5000", "Cut the stars instead"),
        ("teff < 5000 and period < 9", "one cut for each"),
        ("periode < 9", 'Is "period" meant'),
    ],
)
def test_where_may_not_change_the_survey_unseen(kois, stars, where, message):
    with pytest.raises(occ.InputError, match=message):
        occ.read_candidates(kois.assign(koi_steff=5000), stars, where=where)


@pytest.mark.parametrize("write", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
def test_the_sample_and_the_score_cut_survive_a_file(kois, stars, tmp_path, write):
    planets = occ.read_candidates(kois, stars, score_cut=0.5)
    assert occ.read_table(planets)["star_sample"].dtype.categories[0].stars.count == 2
    write(planets, tmp_path / "planets", index=False)
    again = occ.read_candidates(tmp_path / "planets", stars)
    for name in ("star_sample", "score_cut", "radius"):
        assert again[name].tolist() == pytest.approx(planets[name].tolist())
    with pytest.raises(occ.InputError, match="read for 2 stars"):
        occ.read_candidates(tmp_path / "planets", stars.assign(kepid=[10, 30]))
