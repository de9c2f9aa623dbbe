import json
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import occ
from occ.missions.kepler.vetting import fitting
from occ.missions.kepler.vetting.published import VETTING, check_score_cut, vetting_function
from occ.support.notes import collect_notes


def offsets(fit, values):
    """How far each of these values is from the posterior median, in sd."""
    draws = {name: fit.draws(name) for name in values}
    return np.array([(np.median(x) - values[name]) / x.std() for name, x in draws.items()])


def ramp(period, mes, floor, rise):
    return floor + rise * mes / 30


RAMP_PRIORS = {"floor": occ.Uniform(0, 1), "rise": occ.Uniform(-1, 1)}


@pytest.fixture(scope="module")
def rows():
    mes = np.arange(1.0, 30)
    successes = np.random.default_rng(0).binomial(100, ramp(0, mes, 0.2, 0.6))
    return pd.DataFrame({"period": 100.0, "mes": mes, "trials": 100, "successes": successes})


@pytest.fixture(scope="module")
def own_fit(rows):
    return occ.fit_rate(rows, ramp, priors=RAMP_PRIORS, seed=1)


@pytest.mark.parametrize("cells", [None, "paper"])
def test_injections_give_back_the_published_function(tces, stars, vetting, cells):
    fit = occ.fit_vetting(tces.injected, stars, cells=cells, seed=2)
    assert not fit.warnings
    assert np.abs(offsets(fit, VETTING.parameters)).max() < 3
    period, mes = np.meshgrid([20, 200, 400], [8, 12, 25])
    np.testing.assert_allclose(fit(period, mes), VETTING(period, mes), atol=0.02)
    assert np.abs(offsets(fit, vetting.central)).max() < 0.2


def test_automatic_cells_are_dropped_where_they_would_shift_the_fit():
    random = np.random.default_rng(0)
    mes = random.uniform(9, 11, 4000)
    sharp = occ.Rate("logisticY0", {"y0": 10.25 / 30, "k": 400, "A": 0.9}, "vetting")
    successes = random.random(4000) < sharp(1, mes)
    rows = pd.DataFrame({"period": 100, "mes": mes, "successes": successes})
    with collect_notes() as notes:
        fit = occ.fit_rate(rows, "logisticY0", cells="auto", seed=1)
    assert "uses none" in notes[0]
    assert np.abs(offsets(fit, sharp.parameters)).max() < 3


@pytest.mark.parametrize("backend", ["compiled", "numpy"])
@pytest.mark.parametrize("successes", [0, 7, 20])
def test_a_constant_has_the_exact_beta_posterior_and_empty_cells_are_harmless(backend, successes):
    rows = pd.DataFrame(
        {"period": [90, np.nan], "mes": [9, 12], "trials": [20, 0], "successes": [successes, 0]}
    )
    draws = occ.fit_rate(rows, "constant", seed=1, backend=backend).draws("c")[::8]
    exact = stats.beta(successes + 1, 21 - successes)
    assert stats.kstest(draws, exact.cdf).pvalue > 1e-3
    assert stats.kstest(1 - 1.2 * (1 - draws), exact.cdf).pvalue < 1e-3


def test_a_few_injections_give_a_wide_posterior_or_a_refusal(tces, stars):
    fit = occ.fit_vetting(tces.injected[:200], stars, seed=1)
    assert any("poorly constrained" in text for text in fit.warnings)
    low, high = np.percentile(fit.rate_draws(450, 6), [2.5, 97.5])
    assert low < VETTING(450, 6) < high
    assert high - low > 0.3
    with pytest.raises(occ.InputError, match="needs 100"):
        occ.fit_vetting(tces.injected[:40], stars)


def test_a_modest_sample_covers_the_truth_where_the_papers_flat_prior_does_not(stars):
    def covered(priors):
        tables = (occ.simulate_injections(stars, count=1500, seed=seed) for seed in range(6))
        fits = (occ.fit_vetting(table, stars, priors=priors, seed=1) for table in tables)
        ends = (np.percentile(fit.rate_draws(450, 20), [2.5, 97.5]) for fit in fits)
        return sum(low < VETTING(450, 20) < high for low, high in ends)

    assert covered(dict.fromkeys(["k_x", "k_y"], occ.Uniform(1e-4, 1e4))) <= 3 < covered(None)


def test_no_failures_give_a_rate_near_one_at_any_strength(tces, stars):
    fit = occ.fit_vetting(tces.injected[:1000].assign(disposition="PC"), stars, seed=1)
    assert "much on the priors" in fit.warnings[0]
    assert fit([[10], [400]], [8, 30, 500]).min() > 0.99
    assert np.percentile(fit.rate_draws(100, 500), 5) > 0.99


def test_medians_between_two_modes_are_not_used(rows):
    def mirrored(period, mes, u):
        return ramp(period, mes, 0.2, u**2)

    fit = occ.fit_rate(rows, mirrored, priors={"u": occ.Uniform(-1, 1)}, seed=1)
    assert 0.4 < np.mean(fit.draws("u") > 0) < 0.6
    assert fit(100, 15) == pytest.approx(0.5, abs=0.02)


def test_a_score_cut_fails_the_injections_below_it(tces, stars):
    fit = occ.fit_vetting(tces.injected, stars, function="constant", score_cut=0.9, seed=1)
    used = tces.injected.query("expected_mes <= 30")
    assert fit.summary()["successes"] == len(used.query("disposition == 'PC' and score >= 0.9"))
    check_score_cut(fit, 0.9)
    for rate, cut in [(fit, None), (fit, 0.5), ("bryson2020", 0.9)]:
        with pytest.raises(occ.InputError, match="score cut"):
            check_score_cut(rate, cut)


def test_dropped_tces_are_counted(tces, stars):
    injected = tces.injected[:500].assign(expected_mes=10.0, kepid=1000)
    injected.loc[:2, "kepid"], injected.loc[3:4, "radius"], injected.loc[5, "period"] = 1, 20, None
    with collect_notes() as notes:
        occ.fit_vetting(injected, stars, function="constant", seed=1)
    assert "494 of 500 TCEs are used; 3 are on other stars, and 2 lie outside" in notes[0]
    assert "left out 1 TCE" in notes[1]


def test_threads_and_row_order_do_not_change_a_fit(tces, stars):
    first, second = (
        occ.fit_vetting(table, stars, function="logisticY0", cells=None, seed=1, workers=workers)
        for table, workers in [(tces.injected[:6000], 1), (tces.injected[:6000][::-1], 3)]
    )
    xr.testing.assert_identical(first.posterior, second.posterior)


def test_a_users_function_and_priors(own_fit, rows):
    assert np.abs(offsets(own_fit, {"floor": 0.2, "rise": 0.6})).max() < 3
    assert vetting_function(own_fit)(100, [15]) == pytest.approx(0.5, abs=0.02)
    narrowed = occ.fit_rate(rows, "constant", priors={"c": occ.Uniform(0, 0.3)}, seed=1)
    assert 0.29 < narrowed(1, 1) < 0.3


def test_saved_fits_load_back(vetting, own_fit, tmp_path):
    for fit in (vetting, own_fit):
        fit.to_datatree().to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
        with xr.open_datatree(tmp_path / "fit.nc", engine="h5netcdf") as tree:
            loaded = occ.RateFit.from_datatree(tree.load())
        assert json.dumps(loaded.summary(), allow_nan=False) == json.dumps(fit.summary())
        assert repr(loaded) == repr(fit)
        if fit is own_fit:
            with pytest.raises(occ.InputError, match="attach"):
                loaded(100, 10)
            loaded.attach(ramp)
        assert loaded(100, 10) == fit(100, 10)
    assert pickle.loads(pickle.dumps(vetting_function(vetting)))(100, 10) == vetting(100, 10)


def test_residuals_are_standard_for_the_right_function_only(tces, stars, vetting):
    right = vetting.residuals()
    assert right["trials"].sum() == vetting.summary()["trials"]
    assert right["residual"].std() == pytest.approx(1, abs=0.1)
    assert right["residual"].mean() == pytest.approx(0, abs=0.1)
    wrong = occ.fit_vetting(tces.injected, stars, function="constant", seed=1)
    assert wrong.residuals((100, 5))["residual"].std() > 3


def test_plots(vetting):
    assert vetting.plot().get_ylabel() == "Expected MES"
    cells = vetting.plot(show="residuals").collections[0]
    np.testing.assert_array_equal(cells.get_array(), vetting.residuals()["residual"])


def test_comparison_ranks_and_flags(own_fit, rows, vetting):
    table = occ.compare_rates(own_fit, ["constant", "logisticX0xlogisticY0"], seed=1)
    table = table.set_index("function")
    assert list(table.index) == ["ramp", "logisticX0xlogisticY0", "constant"]
    assert table.loc["ramp", "relative_likelihood"] == 1
    assert "x0" in table.loc["logisticX0xlogisticY0", "unconstrained"]
    best = stats.binom.logpmf(rows["successes"], 100, rows["successes"].mean() / 100).sum()
    assert table.loc["constant", "minimum_aic"] == pytest.approx(2 - 2 * best, abs=0.01)
    with pytest.raises(occ.InputError, match="same TCEs"):
        occ.compare_rates(own_fit, [vetting])


def test_comparison_flags_a_fit_that_did_not_converge(own_fit, monkeypatch):
    monkeypatch.setattr(fitting, "sample", partial(fitting.sample, max_steps=1))
    table = occ.compare_rates(own_fit, ["constant"], seed=1, target_ess=50_000)
    assert table["converged"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"successes": 101}, {}, "more successes than trials"),
        ({"successes": 0.5}, {}, "not whole"),
        ({"successes": 0, "trials": 0}, {}, "no trials"),
        ({"mes": np.nan}, {}, "no mes"),
        ({}, {"function": "logisticY1"}, "Did you mean"),
        ({}, {"function": ramp}, "needs a prior"),
        ({}, {"function": ramp, "priors": {"a": occ.Uniform(0, 1)}}, "must take"),
        (
            {},
            {"function": ramp, "priors": RAMP_PRIORS | {"floor": occ.Uniform(5, 6)}},
            "cannot start",
        ),
        ({}, {"priors": {"k": occ.Uniform(0, 1)}}, "parameter of constant"),
        ({}, {"cells": (0, 1)}, "pair of sizes"),
        ({}, {"cells": "papers"}, "Did you mean"),
        ({}, {"score_cut": 90}, "from 0 to 1"),
    ],
)
def test_bad_rows_and_settings(rows, change, options, message):
    with pytest.raises(occ.InputError, match=message):
        occ.fit_rate(rows.assign(**change), **{"function": "constant"} | options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kepid": 1}, "no injected TCEs"),
        ({"disposition": "CANDIDATE"}, r"disposition other than PC or FP \(tce_id"),
        ({"score": np.nan}, "needs every score"),
    ],
)
def test_bad_tces(tces, stars, change, message):
    with pytest.raises(occ.InputError, match=message):
        occ.fit_vetting(tces.injected.assign(**change), stars, score_cut=0.5)
