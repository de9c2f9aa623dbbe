import numpy as np
import pandas as pd
import pytest
from scipy import stats

import occ
from occ.missions.kepler.vetting.published import EFFECTIVENESS


@pytest.fixture(scope="module")
def large(stars, detected_planets):
    return occ.simulate_tces(stars, detected_planets(8000, 1), scrambled_sets=1, seed=1)


def test_false_alarms_share_one_distribution_that_peaks_near_a_year(large):
    observed = large.observed.query("false_alarm")
    for table in (large.inverted, *large.scrambled):
        assert len(table) == pytest.approx(len(observed), rel=0.03)
        for column in ("period", "mes", "radius"):
            assert stats.ks_2samp(table[column], observed[column]).pvalue > 1e-3
    counts, edges = np.histogram(observed["period"], np.arange(50, 500, 10))
    assert edges[counts.argmax()] in (360, 370)
    assert observed["mes"].median() < 12
    leaks = np.sum(1 - EFFECTIVENESS(observed["period"], observed["mes"]))
    assert abs(len(large.leaked) - leaks) < 3 * np.sqrt(leaks)
    assert large.leaked["radius"].between(0.75, 2.5).mean() > 0.9


def test_fitted_reliability_counts_the_leaked_false_alarms(large, stars):
    fit = occ.fit_false_alarms(
        large.observed, large.inverted, large.scrambled, stars, cells="paper", seed=1
    )
    for periods in ("period < 250", "period >= 250"):
        candidates = large.observed.query(f"disposition == 'PC' and {periods}")
        predicted = (1 - occ.reliability(candidates, fit, astrophysical=False).draws).sum(axis=1)
        leaked = candidates["false_alarm"].sum()
        assert leaked > 50
        assert abs(predicted.mean() - leaked) < 3 * np.sqrt(leaked + predicted.var())


def test_planets_come_first_and_a_seed_repeats(stars, detected_planets):
    planets = detected_planets(3, 0).assign(passed=[True, False, True])
    first, again = (occ.simulate_tces(stars, planets, seed=5) for _ in range(2))
    pd.testing.assert_frame_equal(first.observed, again.observed)
    assert first.observed["disposition"][:3].tolist() == ["PC", "FP", "PC"]
    np.testing.assert_array_equal(first.observed["period"][:3], planets["period"])
    assert first.observed["tce_id"].is_unique


def test_a_survey_without_false_alarms(stars, detected_planets):
    tces = occ.simulate_tces(stars, detected_planets(20, 0), observed_rate=lambda p, m: 0, seed=1)
    assert (len(tces.observed), len(tces.inverted), len(tces.leaked)) == (20, 0, 0)


@pytest.mark.parametrize(
    ("change", "message"), [({"mes": 5.0}, "at least 7"), ({"passed": False}, "there are none")]
)
def test_refusals(stars, detected_planets, change, message):
    with pytest.raises(occ.InputError, match=message):
        occ.simulate_tces(stars, detected_planets(20, 0).assign(**change))
