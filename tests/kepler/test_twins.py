"""Each build of each kernel against its NumPy twin, and the twins against plain formulas."""

import numpy as np
import pytest
from scipy import integrate, stats

from occ import kernels
from occ._core.knots import KNOTS
from occ.missions.kepler import smearing
from occ.missions.kepler.noise import DURATIONS
from occ.reference import completeness as reference

SHAPES = [(0, 3, 5), (3, 0, 5), (3, 5, 0), (1, 1, 1), (9, 7, 13), (21, 17, 131)]
shapes = pytest.mark.parametrize(("stars", "periods", "radii"), SHAPES)
shared_periods = pytest.mark.parametrize("shared_row", [True, False])


@pytest.fixture
def random():
    return np.random.default_rng(1)


def assert_twins_agree(name, *arguments, atol=1e-13):
    compiled = getattr(kernels.load("completeness", "compiled"), name)(*arguments)
    np.testing.assert_allclose(
        compiled, getattr(reference, name)(*arguments), 1e-10, atol, strict=True
    )


@shapes
def test_transit_depth(build, random, stars, periods, radii):
    star, limb = random.uniform(0.1, 2, stars), random.uniform(-0.2, 0.4, (stars, 4))
    assert_twins_agree("transit_depth", star, limb, np.geomspace(0.003, 3, radii), atol=1e-8)


@shapes
@shared_periods
def test_table_noise(build, random, stars, periods, radii, shared_row):
    period = np.exp(random.uniform(-1, 7, (1 if shared_row else stars, periods)))
    duty = np.where(np.arange(stars) % 3, random.uniform(0.05, 1, stars), 1.0)
    cdpp, span = random.uniform(20, 500, (stars, 14)), random.uniform(30, 1500, stars)
    duration = random.uniform(0.5, 20, (stars, periods))
    assert_twins_agree("table_noise", cdpp, DURATIONS, span, duty, period, duration, 0.72)


@shapes
@shared_periods
def test_stored_noise(build, random, stars, periods, radii, shared_row):
    fine = random.integers(0, 65535, (4, 9, 2), dtype=np.uint16)
    coarse = random.integers(-3, 3, (4, 5, 14, 2), dtype=np.int16)
    shape = (1 if shared_row else stars, periods)
    places = [
        np.clip(random.uniform(-2, last + 2, size), 0, last)
        for last, size in [(8, shape), (4, shape), (13, (stars, periods))]
    ]
    steps = np.array([1e-4, 1e-5, 0.1, 0.1])
    assert_twins_agree(
        "stored_noise", fine, coarse, random.integers(4, size=stars), *places, steps, -3
    )


@pytest.mark.parametrize("count", [2, 9, 20])
def test_the_kernels_take_any_number_of_durations(build, random, count):
    ones, hours = np.ones(3), random.uniform(0.5, 20, (3, 7))
    cdpp, searched = random.uniform(20, 500, (3, count)), np.linspace(1, 16, count)
    assert_twins_agree("table_noise", cdpp, searched, 900 * ones, 0.9 * ones, hours, hours, 0.72)
    fine = random.integers(0, 65535, (3, 9, 2), dtype=np.uint16)
    coarse = random.integers(-3, 3, (3, 5, count, 2), dtype=np.int16)
    places = [random.uniform(0, last, (3, 7)) for last in (8, 4, count - 1)]
    steps = np.array([1e-4, 1e-5, 0.1, 0.1])
    assert_twins_agree("stored_noise", fine, coarse, np.arange(3), *places, steps, -3)


@pytest.mark.parametrize(("stars", "blocks"), [(0, [1]), (3, []), (1, [0]), (9, [0, 2, 3, 7])])
@pytest.mark.parametrize("size", [128, 5])
def test_block_sums(build, random, stars, blocks, size):
    words = random.integers(2**32, size=(stars, 7 * size + size // 2), dtype=np.uint32)
    arguments = words, np.array(blocks, np.intp), random.integers(2**32, size=size, dtype=np.uint32)
    found = kernels.load("completeness", "compiled").block_sums(*arguments)
    np.testing.assert_array_equal(found, reference.block_sums(*arguments), strict=True)


@pytest.mark.parametrize(("stars", "curves"), [(0, 2), (3, 0), (1, 1), (7, 11), (5, 53)])
@pytest.mark.parametrize("smear", [True, False])
def test_smeared_curves(build, random, stars, curves, smear):
    basis, rows = random.uniform(-0.2, 0.7, (6, 5, 96)), random.integers(6, size=(stars, 3))
    bins, vetting = np.sort(random.integers(5, size=curves)), random.random((curves, 96))
    matrices = smearing.smearing_matrices() if smear else np.empty((0, 0, 0))
    place = random.choice([0, 3.25, 38], stars)
    assert_twins_agree(
        "smeared_curves", basis, rows, random.random((stars, 3)), bins, vetting, matrices, place
    )


@shapes
@shared_periods
def test_sum_stars(build, random, stars, periods, radii, shared_row):
    depth = np.exp(random.uniform(0, 12, (stars, radii))) * (random.random((stars, radii)) > 0.05)
    one_sigma, window, probability = random.uniform(
        [[[20]], [[0]], [[0]]], [[[90]], [[1]], [[1]]], (3, stars, periods)
    )
    place = np.clip(random.uniform(-1, 4, (1 if shared_row else stars, periods)), 0, 3)
    curves = random.random((stars, 4, 96))
    assert_twins_agree("sum_stars", depth, one_sigma, window, probability, curves, place)


def test_depth_is_the_light_behind_the_planet():
    limb = np.array([0.49, 0.05, 0.51, -0.3])

    def light(out_to):
        def ring(r):
            return r * (1 - limb @ (1 - (1 - r * r) ** (np.arange(1, 5) / 4)))

        return integrate.quad(ring, 0, out_to)[0]

    depth = reference.transit_depth(np.array([2.0]), limb[None], np.array([0.2, 2, 5]))
    np.testing.assert_allclose(depth[0], 1e6 * np.array([light(0.1) / light(1), 1, 1]), 1e-6)


@pytest.mark.parametrize("duty", [0.3, 0.87, 1.0])
def test_the_window_is_binomial(duty):
    period = np.array([[3.0, 210, 367, 480, 600, 730, 2000]])
    span, ones = np.array([1460.0]), np.ones((1, 14))
    window = reference.table_noise(ones, DURATIONS, span, np.array([duty]), period, period, 0.72)[1]
    fraction, whole = np.modf(span / period)
    fewer, more = (
        stats.binom.sf(3, n, duty) + 0.72 * stats.binom.pmf(3, n, duty) for n in (whole, whole + 1)
    )
    np.testing.assert_allclose(window, (1 - fraction) * fewer + fraction * more, atol=1e-12)


@pytest.mark.parametrize("index", [0, 17, 38])
def test_smearing_is_the_mean_over_a_beta_distribution(index, random):
    curve = np.sort(random.random(96))
    shares = stats.beta(*smearing.beta_shapes(smearing.SLOPES[index])).ppf(
        (np.arange(20_000) + 0.5) / 20_000
    )
    expected = np.interp(np.outer(KNOTS, shares), KNOTS, curve).mean(axis=1)
    np.testing.assert_allclose(curve @ smearing.smearing_matrices()[index], expected, atol=2e-5)
