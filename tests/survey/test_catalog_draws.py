import tracemalloc

import numpy as np
import pandas as pd
import pytest
from small_surveys import BOX, smooth_map, some_planets

import occ

PLANETS = pd.DataFrame(
    {"period": [10.0, 20, 30], "radius": 2.0, "radius_err1": 0.4, "radius_err2": -0.1}
)


def test_candidates_are_kept_as_often_as_they_are_reliable():
    kept = occ.draw_catalogs(PLANETS, [0, 0.3, 1], catalogs=20_000, seed=1).kept
    np.testing.assert_allclose(kept.mean(axis=0), [0, 0.3, 1], atol=0.01)


def test_each_catalog_takes_one_draw_of_an_uncertain_reliability():
    draws = np.array([[0.0, 0, 0], [1, 1, 1]])
    reliability = occ.Reliability(PLANETS.assign(reliability=0.5), draws)
    counts = occ.draw_catalogs(PLANETS, reliability, seed=1).kept.sum(axis=1)
    assert np.bincount(counts).tolist() == [500, 0, 0, 500]


def test_reliabilities_follow_their_candidates_through_a_selection():
    reliability = pd.Series([0.0, 1, 0])
    kept = occ.draw_catalogs(PLANETS.iloc[[1, 0]], reliability, catalogs=1, seed=1).kept
    assert kept.tolist() == [[True, False]]


def test_resampling_keeps_errors_asymmetric():
    radii = occ.draw_catalogs(PLANETS, resample="radius", catalogs=20_000, seed=1).scattered
    np.testing.assert_allclose(
        np.percentile(radii["radius"], [16, 50, 84]), [1.9, 2, 2.4], atol=0.01
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reliability": [0.5, 0.5]}, "2 reliabilities for 3"),
        ({"reliability": [50, 90, 99]}, "impossible reliability"),
        ({"reliability": [0.5, np.nan, 1]}, r"no reliability \(row 1\)"),
        ({"reliability": pd.Series([1.0, 1, 1], index=[7, 8, 9])}, "other candidates"),
        ({"resample": "period"}, "no column period_err1"),
        ({"catalogs": 10**9}, "Too many catalogs"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(occ.InputError, match=message):
        occ.draw_catalogs(PLANETS, **options)


@pytest.mark.parametrize("resample", [None, "radius"])
def test_many_catalogs_take_memory_in_proportion(resample):
    planets = some_planets(scale=1).assign(radius_err1=0.1, radius_err2=-0.1, reliability=0.9)
    tracemalloc.start()
    catalogs = occ.draw_catalogs(planets, catalogs=20_000, resample=resample)
    occ.fit_binned(catalogs, smooth_map(), BOX, subdivide=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # A byte for each candidate in each catalog, and eight more for a scattered radius.
    assert peak < (9 if resample else 1) * catalogs.kept.size + 60e6
