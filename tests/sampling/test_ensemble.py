import numpy as np
import pytest
from scipy import stats

import occ
from occ.sampling import mixture
from occ.sampling.convergence import ess
from occ.sampling.ensemble import sample
from occ.sampling.priors import Prior


def run(log_likelihood, priors, seed=1, **options):
    options.setdefault("target_ess", 4000)
    return sample(log_likelihood, priors, np.random.default_rng(seed), **options)


def p_value(result, column, cdf):
    """A Kolmogorov-Smirnov test on draws thinned to near independence."""
    draws = result.draws[..., column].ravel()
    return stats.kstest(draws[:: int(2 * draws.size / min(result.ess.values())) + 1], cdf).pvalue


def flat(x):
    return np.zeros(len(x))


def unit_gaussian(x):
    return -0.5 * (x**2).sum(axis=1)


def test_no_data_gives_back_each_kind_of_prior():
    cases = {
        "uniform": (occ.Uniform(-1, 2), stats.uniform(-1, 3)),
        "scale": (occ.Uniform(1e-4, 1e4), stats.uniform(1e-4, 1e4)),
        "log": (occ.LogUniform(0.1, 50), stats.loguniform(0.1, 50)),
        "normal": (occ.Normal(3, 2), stats.norm(3, 2)),
        "above": (occ.Normal(0, 2, low=0), stats.halfnorm(0, 2)),
        "below": (occ.Normal(0, 1, high=-1), stats.truncnorm(-np.inf, -1)),
        "between": (occ.Normal(0, 1, 1, 2), stats.truncnorm(1, 2)),
    }
    result = run(flat, {name: prior for name, (prior, _) in cases.items()})
    assert not result.warnings
    for column, (_, exact) in enumerate(cases.values()):
        assert p_value(result, column, exact.cdf) > 1e-3


class FromScipy(Prior):
    """As a user might write one: no dataclass, and an argument that is no number."""

    def __init__(self, distribution):
        self.distribution = distribution
        self.low, self.high = distribution.support()

    def log_density_inside(self, x):
        return self.distribution.logpdf(x)

    def draw(self, random, size):
        return self.distribution.rvs(size, random_state=random)


def test_a_users_own_priors_give_the_conjugate_posteriors():
    def counts_and_trials(x):
        return stats.poisson.logpmf(7, 2 * x[:, 0]) + stats.binom.logpmf(1, 9, x[:, 1])

    priors = {"rate": FromScipy(stats.gamma(3)), "share": FromScipy(stats.beta(4, 2))}
    assert priors["rate"] != priors["share"]
    result = run(counts_and_trials, priors)
    assert not result.warnings
    assert p_value(result, 0, stats.gamma(10, scale=1 / 3).cdf) > 1e-3
    assert p_value(result, 1, stats.beta(5, 10).cdf) > 1e-3


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"low": None}, "needs numbers low < high"),
        ({"high": 1.0}, "density is 0 or NaN"),
        ({"log_density_inside": lambda x: np.where(x > 2, np.nan, -x)}, "density is 0 or NaN"),
        ({"draw": lambda random, size: random.exponential()}, "drew shape"),
    ],
)
def test_a_mistake_in_a_users_prior_is_named(mistake, message):
    prior = FromScipy(stats.expon())
    vars(prior).update(mistake)
    with pytest.raises(occ.InputError, match=f"prior of a .*{message}"):
        run(flat, {"a": prior})


def test_the_ess_that_is_reported_is_that_of_the_draws():
    result = run(unit_gaussian, {"a": occ.Normal(0, 3), "b": occ.Uniform(-1, 9)})
    assert list(result.ess.values()) == ess(result.draws).tolist()


def test_a_narrow_correlated_gaussian_in_nine_dimensions():
    sds = np.geomspace(1e-3, 0.3, 9)
    exact = stats.multivariate_normal(np.ones(9), (0.9 + 0.1 * np.eye(9)) * np.outer(sds, sds))
    result = run(lambda x: exact.logpdf(x), {f"p{i}": occ.Uniform(-5, 5) for i in range(9)})
    assert not result.warnings
    assert min(result.ess.values()) >= 4000
    assert result.draws.shape[0] == 4
    assert result.draws[..., 0].size < 8 * 4000
    np.testing.assert_allclose(result.log_likelihood, exact.logpdf(result.draws))
    for column, sd in enumerate(sds):
        assert p_value(result, column, stats.norm(1, sd).cdf) > 1e-3


def test_a_wrong_proposal_density_is_caught(monkeypatch):
    priors = {"a": occ.Uniform(-9, 9), "b": occ.Uniform(-9, 9)}
    assert p_value(run(unit_gaussian, priors), 0, stats.norm.cdf) > 1e-3
    monkeypatch.setattr(mixture.Mixture, "log_density", lambda self, points: flat(points))
    assert p_value(run(unit_gaussian, priors), 0, stats.norm.cdf) < 1e-3


def test_separate_modes_get_their_own_mass():
    def two_modes(x):
        narrow = np.log(0.25) + stats.norm.logpdf(x, -3, 0.2).sum(axis=1)
        return np.logaddexp(narrow, np.log(0.75) + stats.norm.logpdf(x, 2, 0.4).sum(axis=1))

    result = run(two_modes, {name: occ.Uniform(-5, 5) for name in "abc"})
    assert np.mean(result.draws[..., 0] < -1) == pytest.approx(0.25, abs=0.03)


def test_an_angle_across_its_limits_stays_in_one_piece():
    def near_the_seam(x):
        assert (np.abs(x) <= 180).all()
        return 30 * np.cos(np.radians(x[:, 0] - 175))

    result = run(near_the_seam, {"phi": occ.Angle()})
    assert p_value(result, 0, lambda x: stats.vonmises.cdf(np.radians(x - 175), 30)) > 1e-3


def test_a_likelihood_that_is_zero_almost_everywhere():
    def corner(x):
        assert ((x >= 0) & (x <= 1)).all()
        return np.where(x.sum(axis=1) < 0.1, 0, -np.inf)

    result = run(corner, {"a": occ.Uniform(0, 1), "b": occ.Uniform(0, 1)})
    assert p_value(result, 0, stats.beta(1, 2, scale=0.1).cdf) > 1e-3


def test_a_run_that_cannot_converge_says_so():
    def needles(x):
        return 200 * np.cos(40 * x).sum(axis=1)

    result = run(needles, {name: occ.Uniform(-5, 5) for name in "abc"}, max_steps=60)
    assert "did not converge" in result.warnings[0]
    assert np.isfinite(result.draws).all()


def test_a_seed_repeats_and_global_state_is_untouched():
    priors = {"a": occ.Normal(0, 3)}
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (run(unit_gaussian, priors, seed).draws for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert first[0, 0] != other[0, 0]
    np.testing.assert_array_equal(before, np.random.get_state()[1])  # noqa: NPY002


@pytest.mark.parametrize(
    ("log_likelihood", "prior", "options", "message"),
    [
        (lambda x: flat(x) - np.inf, occ.Uniform(0, 1), {}, "cannot start"),
        (lambda x: flat(x) + np.nan, occ.Uniform(0, 1), {}, "log-likelihood is nan"),
        (flat, (0, 1), {}, "needs a prior"),
        (flat, occ.Uniform(0, 1), {"target_ess": 0}, "target_ess"),
        (flat, occ.Uniform(0, 1), {"target_ess": 10**9}, "limit"),
    ],
)
def test_refusals(log_likelihood, prior, options, message):
    with pytest.raises(occ.InputError, match=message):
        run(log_likelihood, {"a": prior}, **options)
