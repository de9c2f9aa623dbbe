"""Each move keeps the joint distribution (Geweke 2004), and every build agrees with its twin."""

import json

import numpy as np
import pytest
from scipy import stats

from occ import SpatialPriors, fit_spatial, kernels
from occ._core.car_inputs import Runs
from occ.reference import car as twin
from occ.spatial import tuning as tune
from occ.spatial.lattice import build_model

MOVES = {"sweeps": 2, "centred_moves": 2, "leapfrogs": 2, "whitened_moves": 2, "reflections": 1}
PRIORS = {
    "normal": SpatialPriors(beta_sd=0.7, sigma_scale=0.7),
    "uniform": SpatialPriors(beta_limit=1, sigma2_shape=3, sigma2_scale=0.5),
}
# A mistake that each move could plausibly make, put in through the numbers that it is given.
FAULTS = {
    "sweeps": lambda model: model._replace(phi_max=model.phi_max / 2),
    "centred_moves": lambda model: model._replace(eigenvalues=0 * model.eigenvalues),
    "leapfrogs": lambda model: model._replace(order=np.roll(model.order, 1)),
    "whitened_moves": lambda model: model._replace(sigma_prior=(0, *model.sigma_prior[1:])),
    "reflections": lambda model: model._replace(sigma_prior=(0, *model.sigma_prior[1:])),
}
RUNS = {"compiled": 10_000, "numpy": 2_500}
LARGEST_Z = 4.5


def adjacency(rows, columns):
    row, column = np.indices((rows, columns)).reshape(2, -1)
    return np.abs(row[:, None] - row) + np.abs(column[:, None] - column) == 1


class Joint:
    """Exact draws of the parameters and the counts, made without the sine basis."""

    def __init__(self, shape, priors, count, spatial=True):
        self.random = random = np.random.default_rng(1)
        design = np.dstack([np.ones(shape), random.normal(0.3, 0.5, shape)])
        cells = shape[0] * shape[1]
        typical = random.uniform(0.2, 4, (1, cells))
        typical[:, 1:2] = 0
        exposure = typical * random.uniform(0.7, 1.3, (count, cells))
        self.model = model = build_model(design, priors, spatial)
        self.adjacency = adjacency(*shape)
        if priors.beta_limit:
            beta = random.uniform(-priors.beta_limit, priors.beta_limit, (count, 2))
            sigma2 = priors.sigma2_scale / random.gamma(priors.sigma2_shape, size=count)
        else:
            beta = random.normal(0, priors.beta_sd, (count, 2))
            sigma2 = random.normal(0, priors.sigma_scale, count) ** 2
        share = random.random(count)
        values, vectors = np.linalg.eigh(self.adjacency.astype(float))
        variance = sigma2[:, None] / (1 - np.outer(share / max(values.max(), 1), values))
        self.runs = Runs(
            counts=np.zeros(variance.shape),
            exposure=exposure,
            keys=np.zeros(count, np.uint64),
            gamma=beta @ model.rotation,
            delta=random.normal(0, np.sqrt(variance)) @ vectors.T * spatial,
            hyper=np.column_stack([np.log(sigma2) / 2, np.log(share / (1 - share))]),
            tallies=np.zeros((count, 3)),
            log_rate=np.zeros((count, 3, cells)),
            scalars=np.zeros((count, 3, 5)),
        )
        self.redraw()
        zeros = np.zeros((1, 1, cells)), np.zeros((1, 1, 2))
        self.tuning = tune.fit_quadratic(model, tune.untuned(model), typical, *zeros)._replace(
            **dict.fromkeys(MOVES, 0),
            scale=np.array([[0.6, 0], [0.3, 1.5]]),
            sigma_variance=0.05,
            logit_median=-0.1,
            logit_bend=0.15,
            angle=0.5,
        )

    def expected(self):
        log_rate = self.runs.gamma @ self.model.design.T + self.runs.delta
        return self.runs.exposure * np.exp(np.minimum(log_rate, 20))

    def redraw(self):
        self.runs.counts[:] = self.random.poisson(self.expected())
        self.runs.keys[:] = self.random.integers(2**63, size=len(self.runs.keys))

    def statistics(self):
        """Bounded functions, of which some tie the parameters to each other and to the counts."""
        runs, expected = self.runs, self.expected()
        sigma, phi = np.exp(runs.hyper[:, :1]), self.model.phi_max * stats.logistic.cdf(runs.hyper)
        around = runs.delta @ self.adjacency
        innovations = (runs.delta - phi[:, 1:] * around) / sigma
        residuals = (runs.counts - expected) / np.sqrt(expected + 1)
        fields = [innovations, residuals, runs.delta, innovations * around / sigma]
        means = [np.tanh(x / 2).mean(axis=1) for field in fields for x in (field, field**2)]
        scalars = np.hstack([runs.gamma, runs.hyper + np.array([1, 0])])
        return np.column_stack([*means, np.tanh(scalars / 2), np.tanh(scalars**2 / 4)])


def drift(move, priors, backend, fault=None, spatial=True):
    """The largest z-score of any statistic's change, when counts and move take turns."""
    joint = Joint((5, 4), PRIORS[priors], RUNS[backend], spatial)
    model = fault(joint.model) if fault else joint.model
    before, tuning = joint.statistics(), joint.tuning._replace(**{move: MOVES[move]})
    start, moved = np.hstack([joint.runs.delta, joint.runs.gamma]), False
    for _ in range(8):
        joint.redraw()
        kernels.load("car", backend).advance(model, tuning, joint.runs, 0, 1, 1)
        moved |= np.abs(np.hstack([joint.runs.delta, joint.runs.gamma]) - start).max(axis=1) > 1e-6
    assert moved.mean() > 0.5, "a move that never moves keeps any distribution"
    change = joint.statistics() - before
    return np.abs(change.mean(axis=0) / (stats.sem(change) + 1e-12)).max()


@pytest.mark.parametrize("backend", RUNS)
@pytest.mark.parametrize("move", MOVES)
class TestEachMove:
    @pytest.mark.parametrize("priors", PRIORS)
    def test_keeps_the_joint_distribution(self, move, priors, backend):
        assert drift(move, priors, backend) < LARGEST_Z

    def test_is_caught_when_broken(self, move, backend):
        assert drift(move, "normal", backend, FAULTS[move]) > LARGEST_Z


@pytest.mark.parametrize("backend", RUNS)
@pytest.mark.parametrize("priors", PRIORS)
def test_the_hamiltonian_move_without_a_field(priors, backend):
    assert drift("leapfrogs", priors, backend, spatial=False) < LARGEST_Z


def test_a_missing_hastings_ratio_is_caught(monkeypatch):
    propose = twin._Sampler.propose
    monkeypatch.setattr(twin._Sampler, "propose", lambda *given: (propose(*given)[0], 0))
    assert drift("whitened_moves", "normal", "numpy") > LARGEST_Z


def test_a_missing_jacobian_of_the_bent_mirror_is_caught(monkeypatch):
    mirror = twin._Sampler.mirror
    monkeypatch.setattr(twin._Sampler, "mirror", lambda *given: (mirror(*given)[0], 0))
    assert drift("reflections", "normal", "numpy") > LARGEST_Z


def test_the_mirror_swaps_the_quantiles_of_a_skewed_logit():
    random = np.random.default_rng(0)
    log_sigma, rest = random.normal(-1, 0.1, 20_000), -np.log(random.gamma(3, size=20_000))
    hyper = np.column_stack([log_sigma, rest - 3 * (log_sigma + 1)])
    tuning = tune.fit_proposal(Joint((2, 2), PRIORS["normal"], 1).tuning, hyper)
    tuning = tune.fit_logit_mirror(tuning, hyper)
    low, high = np.percentile(rest, [5, 95]) - tuning.logit_median
    assert -high / (1 + tuning.logit_bend * high) == pytest.approx(low, rel=0.03)


@pytest.mark.parametrize("priors", PRIORS)
@pytest.mark.parametrize(
    ("shape", "count", "spatial"),
    [
        ((7, 10), 11, True),
        ((1, 9), 3, True),
        ((1, 1), 1, True),
        ((3, 2), 0, True),
        ((4, 3), 9, False),
    ],
)
def test_every_build_follows_its_twin(build, shape, count, spatial, priors):
    results = []
    for backend in RUNS:
        joint = Joint(shape, PRIORS[priors], count, spatial)
        tuning = joint.tuning._replace(**(MOVES if spatial else {"leapfrogs": 2}))
        for start, stop in (-1, 3), (3, 6):
            kernels.load("car", backend).advance(joint.model, tuning, joint.runs, start, stop, 2)
        results.append(joint.runs)
    assert results[0].log_rate.all()
    for compiled, reference in zip(*results, strict=True):
        np.testing.assert_allclose(compiled, reference, rtol=1e-7, atol=1e-7)


def test_every_build_finds_petiguras_total(build, shared):
    """Against an independent sampler. A compiler that regroups the kernel's exp is far off."""
    known = json.loads((shared / "expected/spatial/corrected_6x4.json").read_bytes())
    counts, exposure = (np.reshape(known[name], (6, 4)) for name in ("counts", "exposure"))
    covariates = np.reshape(known["X"], (6, 4, -1))[..., 1:]
    total = fit_spatial(counts, exposure, covariates, draws=4000, seed=1).rate().draws
    assert total.mean() == pytest.approx(sum(known["posterior"]["rate"]["mean"]), rel=0.005)


def test_the_log_posterior_is_the_models_density():
    priors = PRIORS["normal"]
    joint = Joint((3, 4), priors, 6)
    model, runs = joint.model, joint.runs
    kernels.load("car", "compiled").advance(model, joint.tuning, runs, 0, 1, 1)
    for run in range(6):
        sigma, phi = np.exp(runs.hyper[run, 0]), stats.logistic.cdf(runs.hyper[run, 1])
        covariance = sigma**2 * np.linalg.inv(np.eye(12) - phi * model.phi_max * joint.adjacency)
        density = (
            runs.counts[run] @ runs.log_rate[run, 0]
            - joint.expected()[run].sum()
            + stats.multivariate_normal.logpdf(runs.delta[run], cov=covariance)
            + stats.norm.logpdf(model.rotation @ runs.gamma[run], scale=priors.beta_sd).sum()
            + stats.gamma.logpdf(sigma**2, 0.5, scale=2 * priors.sigma_scale**2)
        )
        runs.scalars[run, 0, -1] -= density
    assert np.ptp(runs.scalars[:, 0, -1]) < 1e-8
