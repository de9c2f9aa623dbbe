"""The rate functions against the paper's formulas, and the kernel against its twin."""

import numpy as np
import pytest
from scipy.stats import binom

import occ
from occ import kernels
from occ.missions.kepler.vetting.functions import DOMAINS, FUNCTIONS
from occ.missions.kepler.vetting.models import NamedModel
from occ.missions.kepler.vetting.trials import Trials

X, Y = np.random.default_rng(0).random((2, 50))


def logistic(x, centre, k, nu=1):
    return (1 + np.exp(-k * (x - centre))) ** (-1 / nu)


def turn(own, other, phi):
    return (own - 0.5) * np.cos(np.radians(phi)) - (other - 0.5) * np.sin(np.radians(phi)) + 0.5


def falling(x0, k, phi=0, nu=1):
    return logistic(turn(X, Y, phi), x0, -k, nu)


def rising(y0, k, phi=0, nu=1):
    return logistic(turn(Y, X, phi), y0, k, nu)


def broken(x, b, alpha, beta):
    return ((x + 1) / (b + 1)) ** np.where(x < b, alpha, beta)


def bump(x0, y0, sx, sy):
    return np.exp(-((X - x0) ** 2) / (2 * sx**2) - (Y - y0) ** 2 / (2 * sy**2))


TABLE_5 = {
    "constant": lambda c: c + 0 * X,
    "gaussian": lambda x0, y0, sx, sy, a, b: a * bump(x0, y0, sx, sy) + b,
    "dualBrokenPowerLaw": lambda bx, by, ax, cx, ay, cy, a: (
        a * broken(X, bx, ax, cx) * broken(Y, by, ay, cy)
    ),
    "logisticY0": lambda y0, k, a: a * rising(y0, k),
    "logisticY": lambda y0, k, a, b: a * rising(y0, k) + b,
    "rotatedLogisticY": lambda y0, k, phi, a, b: a * rising(y0, k, phi) + b,
    "rotatedLogisticX0": lambda x0, k, phi, a: a * falling(x0, k, phi),
    "rotatedLogisticX02": lambda x0, k, phi, nu, a: a * falling(x0, k, phi, nu),
    "rotatedLogisticX0+gaussian": lambda x0, k, phi, a0, b0, sx, sy, gamma, a: (
        a * falling(x0, k, phi) + gamma * bump(a0, b0, sx, sy)
    ),
    "logisticX0xlogisticY0": lambda x0, y0, kx, ky, a: a * falling(x0, kx) * rising(y0, ky),
    "logisticX0xlogisticY02": lambda x0, y0, kx, ky, nx, ny, a: (
        a * falling(x0, kx, 0, nx) * rising(y0, ky, 0, ny)
    ),
    "logisticX0xRotatedLogisticY0": lambda x0, y0, kx, ky, phi, a: (
        a * falling(x0, kx) * rising(y0, ky, phi)
    ),
    "logisticX0xRotatedLogisticY02": lambda x0, y0, kx, ky, nu, phi, a: (
        a * falling(x0, kx) * rising(y0, ky, phi, nu)
    ),
    "rotatedLogisticYXLogisticY": lambda y0, y1, k0, k1, phi, a, b: (
        a * rising(y0, k0, phi) * rising(y1, k1) + b
    ),
    "rotatedLogisticX0xlogisticY0": lambda x0, y0, kx, ky, px, py, a: (
        a * falling(x0, kx, px) * rising(y0, ky, py)
    ),
    "rotatedLogisticX0xlogisticY02": lambda x0, y0, kx, ky, nx, ny, px, py, a: (
        a * falling(x0, kx, px, nx) * rising(y0, ky, py, ny)
    ),
    "rotatedLogisticYXFixedLogisticY": lambda y0, k, phi, a, b: (
        a * rising(y0, k, phi) * rising(-0.25, 33.331) + b
    ),
}


def prior_draws(name, domain, size):
    random = np.random.default_rng(1)
    priors = FUNCTIONS[name].priors(DOMAINS[domain])
    return np.column_stack([prior.draw(random, size) for prior in priors.values()])


def random_rows(size, most_trials):
    random = np.random.default_rng(size)
    trials = random.integers(1, most_trials + 1, size)
    columns = 500 * random.random(size), 30 * random.random(size), trials
    return Trials(*np.array([*columns, random.binomial(trials, 0.6)], dtype=float))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_is_the_papers(name):
    assert len(FUNCTIONS) == 17
    for vector in prior_draws(name, "false_alarm", 20):
        rate = occ.Rate(
            name, dict(zip(FUNCTIONS[name].parameters, vector, strict=True)), "false_alarm"
        )
        expected = np.clip(TABLE_5[name](*vector), 0, 1)
        np.testing.assert_allclose(rate(50 + 550 * X, 7 + 23 * Y), expected, atol=1e-11)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("domain", DOMAINS)
def test_every_build_agrees_with_the_twin(build, name, domain):
    compiled, twin = (kernels.load("binomial", backend) for backend in ("compiled", "numpy"))
    function = FUNCTIONS[name]
    for vectors, size, most_trials in [(0, 5, 1), (3, 0, 1), (1, 1, 1), (9, 519, 1), (9, 1037, 4)]:
        rows = random_rows(size, most_trials).in_kernel_order()
        coefficients = function.coefficients(prior_draws(name, domain, vectors))
        shared = function.kinds, coefficients, DOMAINS[domain].points(rows.period, rows.mes)
        np.testing.assert_allclose(
            compiled.rates(*shared), twin.rates(*shared), rtol=1e-8, atol=1e-15
        )
        counts = rows.successes, rows.failures
        np.testing.assert_allclose(
            compiled.log_likelihood(*shared, *counts), twin.log_likelihood(*shared, *counts), 1e-9
        )


@pytest.mark.parametrize("most_trials", [1, 30])
def test_the_likelihood_is_binomial_and_zero_where_a_rate_leaves_its_range(most_trials):
    rows = random_rows(700, most_trials)
    model = NamedModel(FUNCTIONS["logisticY"], DOMAINS["vetting"], "compiled")
    vectors = np.array([[0.4, 5, 0.7, 0.2], [0.4, 5, 0.7, 0.5]])
    rate = 0.7 * logistic(rows.mes / 30, 0.4, 5) + 0.2
    expected = binom.logpmf(rows.successes, rows.trials, rate).sum()
    found = model.log_likelihood(rows)(vectors) + rows.log_combinations()
    np.testing.assert_allclose(found, [expected, -np.inf])
