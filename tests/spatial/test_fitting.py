import numpy as np
import pytest
from scipy import stats

import occ
from occ.sampling.convergence import ess
from occ.spatial import sampler
from occ.spatial.mixing import autocorrelation_time
from occ.support.notes import collect_notes

EDGES = {"period": np.geomspace(10, 160, 5), "radius": np.geomspace(1, 8, 4)}
COUNTS = np.array([[60, 31, 4], [40, 45, 7], [12, 30, 2], [0, 9, 3]])
EXPOSURE = np.outer([1600, 1000, 600, 300], [0.6, 0.9, 1.0])


def assert_converged(fit):
    checks = fit.diagnostics()
    assert fit.about["converged"]
    assert checks["ess"].min() > 800
    assert checks["rhat"].max() < 1.01


def test_layout():
    fit = occ.fit_spatial(COUNTS, EXPOSURE, np.log(EXPOSURE) - 6, chains=3, draws=250)
    assert fit.posterior["log_rate"].sizes == {"chain": 3, "draw": 250, "period": 4, "radius": 3}
    assert list(fit.posterior["term"]) == ["intercept", "x1"]
    assert set(fit.posterior) == {"log_rate", "beta", "sigma2", "phi", "log_posterior"}
    assert len(fit.diagnostics()) == 12 + 2 + 3
    assert fit.summary()["planets"] == COUNTS.sum()
    assert set(fit.summary()["total"]) >= {"median", "lower", "upper", "ess", "rhat"}


@pytest.mark.parametrize("shape", [(4, 3), (20, 12)])
def test_a_seed_repeats_for_any_number_of_threads(shape):
    counts = np.random.default_rng(0).poisson(3, (5, *shape))
    one, many, other = (
        occ.fit_spatial(counts, 100, draws=200, seed=seed, workers=workers).posterior
        for seed, workers in [(1, 1), (1, 3), (2, 1)]
    )
    assert one.identical(many)
    assert not one.identical(other)


def test_the_sampler_picks_its_moves():
    sparse = np.random.default_rng(0).poisson(0.5, (10, 10))
    assert occ.fit_spatial(COUNTS, EXPOSURE).about["sampler"]["moves"] == ["site"]
    assert occ.fit_spatial(sparse, 100).about["sampler"]["moves"] == ["site", "block"]


@pytest.mark.parametrize("count", [0, 7, 3_000_000])
@pytest.mark.parametrize("spatial", [True, False])
def test_one_cell_matches_quadrature(count, spatial):
    fit = occ.fit_spatial([[count]], 50, spatial=spatial)
    width = 8 / np.sqrt(count) if count > 10 else 60
    x = np.log((count + 0.5) / 50) + np.linspace(-width, min(width, 5), 8001)
    sigma = stats.halfnorm.ppf(np.linspace(0.01, 0.99, 50)) * spatial
    prior = stats.norm.pdf(x[:, None], scale=np.hypot(10, sigma)).mean(axis=1)
    cdf = np.cumsum(prior * stats.poisson.pmf(count, 50 * np.exp(x)))
    levels = np.interp(fit.draws("log_rate").ravel(), x, cdf / cdf[-1])
    assert_converged(fit)
    assert stats.kstest(levels[::10], "uniform").pvalue > 1e-3


@pytest.mark.parametrize("spatial", [True, False])
def test_an_empty_grid_gives_only_a_limit(spatial):
    fit = occ.fit_spatial(0 * COUNTS, EXPOSURE, "log", edges=EDGES, spatial=spatial)
    assert_converged(fit)
    assert fit.rate().is_upper_limit
    assert 0 < fit.summary()["total"]["upper_limit"] < 3 / EXPOSURE.min()
    assert (fit.table()["upper_limit"] > 0).all()
    assert "limits from counts alone" in fit.warnings[0]


@pytest.mark.parametrize("cells", [np.s_[:1], np.s_[:, :1]])
def test_one_row(cells):
    counts, exposure = COUNTS[cells], EXPOSURE[cells]
    edges = {name: x[: n + 1] for (name, x), n in zip(EDGES.items(), counts.shape, strict=True)}
    fit = occ.fit_spatial(counts, exposure, "log", edges=edges)
    assert_converged(fit)
    assert fit.posterior.sizes["term"] == 2
    assert fit.rate().median == pytest.approx((counts / exposure).sum(), rel=0.05)


def test_a_cell_with_no_exposure_follows_its_neighbours():
    counts, exposure = np.full((5, 5), 200), np.full((5, 5), 1000.0)
    counts[2, 2] = exposure[2, 2] = 0
    fit = occ.fit_spatial(counts, exposure)
    assert_converged(fit)
    assert fit.table()["median"][12] == pytest.approx(0.2, rel=0.03)


def test_no_exposure_anywhere_gives_the_prior():
    priors = occ.SpatialPriors(beta_sd=2, sigma_scale=0.3)
    fit = occ.fit_spatial(0 * COUNTS, 0, priors=priors)
    assert stats.kstest(fit.draws("beta")[::10, 0], stats.norm(0, 2).cdf).pvalue > 1e-3
    assert stats.kstest(fit.draws("sigma2")[::10] ** 0.5, stats.halfnorm(0, 0.3).cdf).pvalue > 1e-3


@pytest.mark.parametrize("repeat", [1, 5])
def test_counts_in_the_millions(repeat):
    counts, exposure = (np.tile(x, (repeat, repeat)) for x in (COUNTS * 10**6, EXPOSURE))
    fit = occ.fit_spatial(counts, exposure)
    assert_converged(fit)
    seen = counts > 0
    z = (fit.draws("log_rate")[:, seen] - np.log(counts[seen] / exposure[seen])) * counts[
        seen
    ] ** 0.5
    assert np.abs(z.mean(axis=0)).max() < 0.1
    np.testing.assert_allclose(z.std(axis=0), 1, atol=0.08)


def test_collinear_and_badly_scaled_covariates_change_only_beta():
    x = np.indices(COUNTS.shape)[0] - 1.5
    plain = occ.fit_spatial(COUNTS, EXPOSURE, x)
    awkward = occ.fit_spatial(COUNTS, EXPOSURE, np.dstack([1e9 * x, x, 0 * x]))
    assert_converged(awkward)
    np.testing.assert_allclose(awkward.table()["median"], plain.table()["median"], rtol=0.05)
    slope = awkward.draws("beta")[:, 1:3] @ [1e9, 1]
    assert slope.std() == pytest.approx(plain.draws("beta")[:, 1].std(), rel=0.1)
    assert not plain.warnings
    assert [w.split()[5] for w in awkward.warnings] == ["beta_x2.", "beta_x3."]


def test_a_coefficient_against_its_prior_is_reported():
    fit = occ.fit_spatial(COUNTS, EXPOSURE, spatial=False, priors=occ.SpatialPriors(beta_sd=0.1))
    assert "beta_intercept is pressed" in fit.warnings[0]


def test_catalogs_are_pooled_equally_and_match_separate_fits():
    catalogs = [COUNTS, COUNTS // 3, 2 * COUNTS]
    pooled = occ.fit_spatial(catalogs, EXPOSURE)
    assert_converged(pooled)
    totals = pooled.rate().draws.reshape(4, 3, 334)
    for k, counts in enumerate(catalogs):
        alone = occ.fit_spatial(counts, EXPOSURE, seed=5).rate().draws
        assert stats.ks_2samp(totals[:, k, ::4].ravel(), alone[:, ::4].ravel()).pvalue > 1e-3


def test_a_fit_that_cannot_mix_says_so(monkeypatch):
    monkeypatch.setattr(sampler, "_ATTEMPTS", 1)
    monkeypatch.setattr(sampler._Sampler, "warm_up_blocks", lambda self: 1)
    with collect_notes() as notes:
        fit = occ.fit_spatial(np.random.default_rng(0).poisson(0.3, (16, 16)), 100)
    assert not fit.summary()["converged"]
    assert "not converged" in fit.warnings[0]
    assert notes == fit.warnings


def test_reflections_that_only_swing_are_given_a_whitened_move(monkeypatch):
    """With no data, sigma's mirror never moves: its mean mixes at once, and its spread never."""

    def insist(self):
        self.tuning = self.tuning._replace(whitened_moves=0, reflections=1)

    monkeypatch.setattr(sampler._Sampler, "choose_hyper_moves", insist)
    priors = occ.SpatialPriors(beta_sd=1, sigma2_shape=30, sigma2_scale=10)
    fit = occ.fit_spatial(np.zeros((30, 30)), 0, priors=priors)
    assert fit.facts.converged
    distances = np.abs(np.log(3 * fit.posterior["sigma2"]))
    assert ess(distances) > 500
    assert stats.kstest(fit.draws("sigma2")[::10], stats.invgamma(30, scale=10).cdf).pvalue > 1e-3


def test_the_quick_check_sees_one_slow_parameter_among_thousands():
    random = np.random.default_rng(0)
    draws = 1e9 + random.normal(size=(4, 1, 4, 64, 2000))
    assert autocorrelation_time(draws) < 2
    draws[3, 0, 3, :, 1234] = 1e9 + 4
    assert autocorrelation_time(draws) > 3.5


def changed(array, value):
    array = array.astype(float)
    array[1, 2] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"counts": changed(COUNTS, -1)}, r"negative: 1 cell, the first at \(1, 2\)"),
        ({"counts": changed(COUNTS, 0.5)}, "whole numbers"),
        ({"counts": changed(COUNTS, np.nan)}, "missing"),
        ({"counts": np.ma.masked_equal(COUNTS, 7)}, "missing"),
        ({"counts": changed(COUNTS, 1e12)}, "at most"),
        ({"counts": [[1, 2], [3]]}, "rectangular"),
        ({"counts": [1, 2]}, "must have shape"),
        ({"counts": np.zeros((0, 3))}, "at least one cell"),
        ({"counts": np.zeros((300, 300))}, "Too many cells"),
        ({"counts": np.zeros((1, 2000)), "exposure": 1}, "along one axis"),
        ({"exposure": changed(EXPOSURE, 0)}, r"no exposure: 1 cell, the first at \(1, 2\)"),
        ({"exposure": changed(EXPOSURE, -1)}, "exposure must be"),
        ({"exposure": changed(EXPOSURE, np.nan)}, "exposure must be"),
        ({"exposure": EXPOSURE.T}, r"shape \(3, 4\)"),
        ({"covariates": np.ones((3, 4, 1))}, r"shape \(4, 3\)"),
        ({"covariates": changed(EXPOSURE, np.inf)}, "finite"),
        ({"covariates": "log"}, "give edges"),
        ({"covariates": "logs", "edges": EDGES}, 'Did you mean "log"'),
        ({"edges": EDGES | {"radius": [1, 4, 2, 8]}}, "must increase, but 2 follows 4"),
        ({"edges": EDGES | {"radius": [1, 2]}}, "need 4 edges"),
        ({"edges": [1, 2]}, "two axes"),
        ({"priors": "papers"}, 'Did you mean "paper"'),
        ({"chains": 0}, "chains must be"),
        ({"draws": 9_000_000}, "Too many chains x draws x cells"),
        ({"workers": 0}, "workers must be"),
        ({"backend": "fortran"}, "Unknown backend"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(occ.InputError, match=message):
        occ.fit_spatial(**{"counts": COUNTS, "exposure": EXPOSURE} | arguments)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"beta_sd": 0}, "beta_sd must be"),
        ({"sigma_scale": "wide"}, "sigma_scale must be"),
        ({"sigma2_shape": 3}, "needs both"),
        ({"beta_sd": 3, "beta_limit": 5}, "not both"),
    ],
)
def test_bad_priors(settings, message):
    with pytest.raises(occ.InputError, match=message):
        occ.SpatialPriors(**settings)
