"""A fit tries independent draws first and a chain second. Both must give the same posterior."""

import numpy as np
import pytest
from scipy import stats
from small_surveys import draw_planets, smooth_map

import occ
from occ.population import pooling
from occ.sampling.importance import propose

ETA = smooth_map()
BOX = {"period": (2, 100), "radius": (1, 4)}
PERIODS, RADII = (("period", *BOX["period"]), ("radius", *BOX["radius"]))
BROKEN = occ.BrokenPowerLaw(*PERIODS) * occ.PowerLaw(*RADII)
VALLEY = occ.CutoffPowerLaw(*PERIODS) * occ.TwoPeaks(*RADII)


def catalogs_of(scale):
    def density(period, radius):
        peaks = sum(stats.norm.pdf(np.log(radius / peak), scale=0.15) for peak in (1.3, 2.5))
        return scale * peaks * -np.expm1(-((period / 8) ** 2))

    planets = draw_planets(density, BOX)
    errors = 0.05 * planets["radius"]
    planets = planets.assign(radius_err1=errors, radius_err2=-errors)
    return occ.draw_catalogs(planets, np.full(len(planets), 0.9), catalogs=100)


@pytest.mark.parametrize(
    ("model", "scale", "errors"),
    [(BROKEN, 0.03, None), (BROKEN, 0.002, None), (VALLEY, 0.03, None), (VALLEY, 0.03, "radius")],
)
def test_independent_draws_agree_with_a_chain(monkeypatch, model, scale, errors):
    def fit_without(route):
        with monkeypatch.context() as patch:
            patch.setattr(pooling, route, lambda *arguments: None)
            return occ.fit_population(catalogs, ETA, model, errors=errors, target_ess=2000)

    catalogs = catalogs_of(scale)
    quick, chain = fit_without("_by_chains"), fit_without("_by_independent_draws")
    for name in ("f0", *model.priors):
        # Two samples of 2,000 from one distribution differ by more once in a thousand times.
        assert stats.ks_2samp(quick.draws(name), chain.draws(name)).statistic < 0.062, name


def test_a_shortfall_is_topped_up_with_equal_shares_for_the_catalogs(monkeypatch):
    monkeypatch.setattr(pooling, "_DRAWS_PER_TARGET", 0.8)
    monkeypatch.setattr(pooling, "sample", None)
    fit = occ.fit_population(catalogs_of(0.03), ETA, BROKEN)
    assert fit.about["runs"] > 1
    assert min(fit.summary()[name]["ess"] for name in BROKEN.priors) >= 4000
    assert np.ptp(np.bincount(fit._catalog_of_draws().ravel())) == 0


def test_weighted_proposals_follow_a_posterior_that_piles_up_at_a_bound():
    priors = {"edge": occ.Uniform(0, 100), "round": occ.Uniform(-9, 9)}

    def log_likelihood(values):
        return -values[:, 0] - values[:, 1] ** 2 / 2

    values, log_tilt = propose(log_likelihood, priors, np.random.default_rng(0), 20_000)
    weights = np.exp(log_likelihood(values) - log_tilt)
    levels = [0.01, 0.16, 0.5, 0.84, 0.99]
    for column, truth in zip(values.T, (stats.expon, stats.norm), strict=True):
        below = np.average(column[:, None] < truth.ppf(levels), axis=0, weights=weights)
        np.testing.assert_allclose(stats.norm.ppf(below), stats.norm.ppf(levels), atol=0.08)
