import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import occ
from occ.missions.kepler.star_plots import ruwe_fit
from occ.support.notes import collect_notes
from occ.survey.orbits import stellar_mass
from occ.tables.stars import LIMB_COEFFICIENTS

GOOD = {
    **{"teff": 3900, "radius": 1.4, "mass": 1, "GOF": 0.99, "RUWE": 1.2, "Bin": 2, "Evol": 0},
    **{"dutycycle": 0.6, "dutycycle_post": 0.45, "dataspan": 1000, "timeoutsumry": 1},
    **dict.fromkeys(LIMB_COEFFICIENTS, 0.1),
}
FAULTS = {
    "fit_quality": {"GOF": 0.98},
    "ruwe": {"RUWE": 1.21},
    "binary": {"Bin": 3},
    "evolved": {"Evol": 1},
    "noisy": {"kepid": 99},
    "limb_darkening": {"limbdark_coeff3": np.nan},
    "dutycycle_given": {"dutycycle": np.nan},
    "dutycycle_drop": {"dutycycle_post": 0.41},
    "dutycycle": {"dutycycle": 0.59},
    "dataspan": {"dataspan": 999},
    "timeout": {"timeoutsumry": 0},
    "teff": {"teff": 6000},
    "usable": {"mass": 0},
}


@pytest.fixture
def stars():
    changes = [{}, {"radius": 1.35}, *FAULTS.values()]
    return pd.DataFrame([{"kepid": i, **GOOD, **change} for i, change in enumerate(changes)])


def test_each_cut_removes_its_own_star(stars):
    sample = occ.cut_stars(stars, noisy=[99])
    assert sample.stars["kepid"].tolist() == [0, 1]
    assert sample.cuts.index.tolist() == ["all", *FAULTS]
    assert sample.cuts["left"].tolist() == list(range(15, 1, -1))
    assert "2 stars, of 15" in repr(sample)
    assert "RUWE &lt;= 1.2" in sample._repr_html_()
    assert occ.cut_stars(stars, "dr25", noisy=[99]).stars["kepid"].tolist() == [1]


def test_own_cuts(stars):
    sample = occ.cut_stars(stars, skip="ruwe", teff=(3000, 7000), where="radius > 1.35", noisy=[])
    assert sample.stars["kepid"].tolist() == [0, 3, 99, 13]
    assert len(occ.cut_stars(stars, None)) == len(stars)
    assert len(occ.cut_stars(stars, None, teff=(5000, 7000))) == 1


def test_an_absent_column_must_be_skipped_by_name(stars):
    bare = stars.drop(columns=["GOF", "RUWE"])
    with pytest.raises(occ.InputError, match=r'GOF, RUWE.*skip = \["fit_quality", "ruwe"\]'):
        occ.cut_stars(bare)
    assert len(occ.cut_stars(bare, skip=["fit_quality", "ruwe", "noisy"])) == 5
    with pytest.raises(occ.InputError, match='Did you mean "ruwe"'):
        occ.cut_stars(bare, skip=["ruve"])
    with pytest.raises(occ.InputError, match='"teff > 9000" leaves none of 15'):
        occ.cut_stars(stars, None, where=["teff > 9000"])


GAPS = {
    "teff": [{"teff": 0}, {"teff": np.nan}],
    "radius": [{"radius": 0}, {"radius": np.nan}],
    "mass or logg": [{"mass": 0, "logg": 0}, {"mass": np.nan, "logg": np.nan}],
    "limb darkening": [{"limbdark_coeff2": np.nan}],
    "dataspan": [{"dataspan": 0}, {"dataspan": np.nan}],
    "dutycycle": [{"dutycycle": 0}, {"dutycycle": np.nan}],
    "CDPP": [{"rrmscdpp01p5": 0}, {"rrmscdpp15p0": np.nan}, {"rrmscdpp06p0": -1}],
    "CDPP slope": [{"cdppslplong": np.nan}, {"cdppslpshrt": np.nan}],
}


@pytest.mark.parametrize(("value", "gap"), [(name, gap) for name in GAPS for gap in GAPS[name]])
def test_a_star_that_lacks_a_needed_value_is_cut_and_named(value, gap):
    whole = occ.simulate_stars(3, seed=1).assign(kepid=[1, 2, 3], logg=4.4)
    stars = whole.assign(**{name: [*whole[name][:2], cell] for name, cell in gap.items()})
    with collect_notes() as notes:
        sample = occ.cut_stars(stars, "usable")
    assert sample.cuts.loc["usable", ["removed", "left"]].tolist() == [1, 2]
    assert f"Left out 1 star, and any candidates: 1 with no {value} (kepid 3)." in notes
    assert occ.summed_completeness(sample.stars, [100], [2], efficiency="gamma")["total"] > 0


def test_a_mass_of_0_comes_from_logg():
    stars = pd.DataFrame({"kepid": [1, 2], "radius": 2.0, "mass": [0, 1.5], "logg": [4.437, 0]})
    for table in (stars, occ.cut_stars(stars, "usable").stars):
        with collect_notes() as notes:
            np.testing.assert_allclose(stellar_mass(table), [4, 1.5])
        assert notes == ["Mass is derived from logg and radius for 1 star."]
    assert stars["mass"].tolist() == [0, 1.5]
    with pytest.raises(occ.InputError, match="no mass, and a logg of 0"):
        stellar_mass(stars.assign(mass=0))


def test_an_absent_column_makes_no_star_unusable(shared):
    stars = occ.read_stars(shared / "data/awkward/f_stars_no_logg_no_slopes.csv.gz")
    for table in (stars, stars[["kepid", "radius"]]):
        assert len(occ.cut_stars(table, "usable")) == len(stars)


@pytest.fixture
def catalogs():
    base = {"teff": 5000.0, "teff_err1": 99.0, "radius": 1.0, "radius_err1": 0.5, "mass": 1.0}
    results = {"Teff": 5300, "Rad": [1.3, 1.4], "E_Rad": 0.03, "e_Rad": -0.02, "Mass": 0.9}
    return {
        "dr25": pd.DataFrame({"kepid": [1, 2, 3, 4], **base, "dutycycle": 0.8}),
        "supplement": pd.DataFrame({"kepid": [2], "teff": 5100.0, "dutycycle": np.nan}),
        "berger2018": pd.DataFrame(
            {"KIC": [3, 2, 1], "Teff": 5200, "R*": 1.2, "E_R*": 0.2, "e_R*": 0.1, "Bin": [3, 2, 1]}
        ),
        "berger2020": [
            pd.DataFrame({"KIC": [2, 3], "[Fe/H]": np.nan, "RUWE": [1.0, 1.5]}),
            pd.DataFrame({"KIC": [3, 2], **results, "logg": 4.4, "[Fe/H]": 0.1, "GOF": 1}),
        ],
    }


def test_merge_takes_the_newest_properties_and_every_flag(catalogs):
    stars = occ.merge_stars(**catalogs)
    assert stars.attrs["dropped"] == {"not in berger2018": 1, "not in berger2020": 1}
    expected = {"kepid": 2, "teff": 5300, "radius": 1.4, "radius_err1": 0.03, "radius_err2": -0.02}
    expected |= {"feh": 0.1, "mass": 0.9, "RUWE": 1, "Bin": 2, "dutycycle": 0.8, "teff_DR25": 5100}
    assert stars.iloc[0][list(expected)].to_dict() == expected
    assert "teff_err1" not in stars


def test_merge_with_older_properties(catalogs):
    names = ["teff", "radius", "mass", "RUWE"]
    stars = occ.merge_stars(**catalogs, properties="berger2018")
    assert stars.iloc[1][[*names, "radius_err2"]].tolist() == [5200, 1.2, 1, 1.5, -0.1]
    stars = occ.merge_stars(**catalogs, properties="dr25")
    assert stars[names].to_numpy().tolist() == [[5100, 1, 1, 1], [5000, 1, 1, 1.5]]
    assert len(occ.cut_stars(stars, None, where="in_supplement")) == 1
    with pytest.raises(occ.InputError, match="needs the table berger2020"):
        occ.merge_stars(catalogs["dr25"], properties="berger2020")


def test_the_supplements_zeros_replace_nothing_but_metallicity():
    values = {"teff": 5000.0, "radius": 0.8, "mass": 0.9, "mass_err1": 0.1, "logg": 4.5, "feh": 0.2}
    dr25 = pd.DataFrame({"kepid": [1, 2], **values})
    newer = dict.fromkeys(values, 1) | {"teff": 5500}
    supplement = pd.DataFrame({"kepid": [1, 2], **{name: (0, newer[name]) for name in values}})
    with collect_notes() as notes:
        stars = occ.merge_stars(dr25, supplement=supplement)
    assert stars[list(values)].to_dict("records") == [values | {"feh": 0}, newer]
    assert "DR25's own mass stands for 1 star with none in the supplement." in notes


def test_limb_darkening_is_linear_between_models_and_held_beyond():
    rows = [
        (teff, logg, feh, xi, teff / 1e4, logg, feh, xi)
        for teff in (4000, 6000)
        for logg in (4, 5)
        for feh in (-1, 1)
        for xi in (1, 2)
    ]
    table = pd.DataFrame(rows, columns=["teff", "logg", "feh", "xi", "a1", "a2", "a3", "a4"])
    stars = pd.DataFrame({"teff": [4500, 9000, np.nan], "logg": 4.2, "feh": [0.3, np.nan, 0]})
    with collect_notes() as notes:
        found = occ.recompute_limb_darkening(stars, table)[list(LIMB_COEFFICIENTS)]
    expected = [[0.45, 4.2, 0.3, 2], [0.6, 4.2, 0, 2], [np.nan] * 4]
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert [" 1 star " in sentence for sentence in notes] == [True] * 3
    zeros = pd.DataFrame({"teff": [0, 4500], "logg": [4.2, 0]})
    assert occ.recompute_limb_darkening(zeros, table)["limbdark_coeff1"].isna().all()


def test_real_k_dwarfs(shared):
    stars = occ.read_stars(shared / "data/dr25/dr25_stellar_supp_gaia_clean_K.txt.zip")
    merged = occ.merge_stars(stars, berger2018=shared / "data/dr25/berger2018.csv.gz")
    np.testing.assert_allclose(merged["radius"], stars["radius"])
    assert len(occ.cut_stars(stars, skip=["fit_quality", "ruwe"])) == len(stars)
    names = list(LIMB_COEFFICIENTS)
    ours, archive = occ.recompute_limb_darkening(stars)[names], stars[names]
    assert (ours - archive).abs().median().max() < 0.01
    assert (ours - archive.to_numpy()[::-1]).abs().median().min() > 0.01


def test_ruwe_fit_finds_the_single_stars():
    random = np.random.default_rng(1)
    ruwe = np.append(random.normal(1, 0.05, 50_000), random.uniform(1.2, 1.6, 5000))
    counts, gaussian = ruwe_fit(ruwe)
    assert gaussian.sum() == pytest.approx(50_000, rel=0.01)
    assert counts.sum() == 55_000


def test_every_view_draws_on_the_given_axes(stars):
    sample = occ.cut_stars(stars, noisy=[])
    assert sample.views == ["cuts", "hr", "luminosity", "duration", "ruwe", "ruwe_excess"]
    for show in sample.views:
        ax = plt.subplots()[1]
        assert sample.plot(ax, show=show) is ax
        assert ax.has_data()
        assert ax.get_xlabel()
        ax.figure.canvas.draw()
    # The Sun's transit at a year lasts 13 hours.
    ax = occ.plot_stars(pd.DataFrame({"radius": [1], "logg": [4.437]}), show="duration")
    bar = max(ax.patches, key=lambda patch: patch.get_height())
    assert bar.get_x() == pytest.approx(13 * (400 / 365.25) ** (1 / 3), abs=0.05)
