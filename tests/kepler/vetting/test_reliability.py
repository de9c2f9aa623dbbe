import pickle

import numpy as np
import pandas as pd
import pytest

import occ
from occ.missions.kepler.vetting.published import vetting_function
from occ.support.notes import collect_notes


@pytest.fixture
def planets():
    columns = {"period": [365.0, 200.0], "mes": [8.0, 25.0], "fpp": [0.5, 0.0]}
    return pd.DataFrame(columns, index=[7, 3])


def test_matches_the_tutorial(shared):
    expected = pd.read_csv(shared / "expected/reliability_tutorial.csv")
    pair = tuple(
        occ.Rate(
            "rotatedLogisticX0", dict(zip(["x0", "k", "phi", "A"], v, strict=True)), "false_alarm"
        )
        for v in [
            (1.47292995, 6.66085819, 140.68621128, 0.99759893),
            (0.67930436, 12.74464893, -158.40251066, 0.97895015),
        ]
    )
    planets = expected[["kepoi_name", "period", "mes"]].assign(fpp=expected["fpp_prob"])
    table = occ.reliability(planets, pair).table
    for column in ["effectiveness", "observed_rate", "false_alarm_reliability", "reliability"]:
        np.testing.assert_allclose(table[column], expected[column], atol=1e-6, rtol=0)


def test_published_fits_with_and_without_fpp(planets):
    alone = occ.reliability(planets, astrophysical=False)
    # By hand, from the printed medians: E = 0.9908 and F = 0.9794 at 365 d and MES 8.
    np.testing.assert_allclose(alone, [0.56, 1.0], atol=0.002)
    np.testing.assert_allclose(occ.reliability(planets), np.array(alone) * [0.5, 1])
    np.testing.assert_allclose(occ.reliability(planets, None), [0.5, 1])
    assert list(alone.table.index) == [7, 3]


def test_absent_and_missing_fpp_are_reported(planets):
    with collect_notes() as notes:
        assert occ.reliability(planets.drop(columns="fpp"), None).sum() == 2
        assert occ.reliability(planets.assign(fpp=[np.nan, 0]), None).sum() == 1
    assert "no FPP" in notes[0]
    assert "1 candidate" in notes[1]


def test_own_column_is_honoured_unless_a_model_is_named(planets):
    own = planets.assign(reliability=[0.1, 0.2])
    np.testing.assert_array_equal(occ.reliability(own), [0.1, 0.2])
    np.testing.assert_array_equal(occ.reliability(own, "bryson2020"), occ.reliability(planets))
    with pytest.raises(occ.InputError, match="impossible reliability"):
        occ.reliability(planets.assign(reliability=[10, 20]))


def test_published_fits_are_refused_with_a_score_cut(planets):
    planets["score_cut"] = 0.9
    with pytest.raises(occ.InputError, match=r"score cut of 0\.9.*published"):
        occ.reliability(planets)
    assert occ.reliability(planets, None).sum() == 1.5


def test_no_candidates(planets):
    assert occ.reliability(planets.iloc[:0]).sum() == 0


def test_vetting_function_broadcasts_and_pickles():
    published = pickle.loads(pickle.dumps(vetting_function("bryson2020")))
    rates = published(np.array([[50.0], [365.0]]), [10, 25, 300])
    assert rates.shape == (2, 3)
    assert rates[1, 0] < rates[0, 1] < 0.98
    assert vetting_function(None) is None
    assert vetting_function(lambda period, mes: 0.5)([1, 2], 3).tolist() == [0.5, 0.5]
    with pytest.raises(occ.InputError, match="between 0 and 1"):
        vetting_function(lambda period, mes: mes)(10, 80)
    with pytest.raises(occ.InputError, match='mean "bryson2020"'):
        vetting_function("bryson")
