"""Each build of each kernel against its NumPy twin, and the twins against plain formulas."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from occ import kernels
from occ._core.knots import KNOTS
from occ.missions.kepler import smearing
from occ.missions.kepler.noise import DURATIONS
from occ.reference import completeness as reference

SHAPES = [(0, 3, 5), (3, 0, 5), (3, 5, 0), (1, 1, 1), (9, 7, 13), (21, 17, 131), (300, 3, 270)]
shapes = pytest.mark.parametrize(("stars", "periods", "radii"), SHAPES)
shared_periods = pytest.mark.parametrize("shared_row", [True, False])
precisions = pytest.mark.parametrize("precision", [np.float64, np.float32])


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


def assert_noise_agrees(name, arguments, precision):
    """The twin takes the same numbers in double precision."""
    found = getattr(kernels.load("completeness", "compiled"), name)(*arguments)
    doubled = [x.astype(float) if getattr(x, "dtype", None) == np.float32 else x for x in arguments]
    expected = getattr(reference, name)(*doubled)
    tolerances = (1e-10, 1e-13) if precision is np.float64 else (1e-4, 5e-6)
    for ours, twins in zip(found[:2], expected[:2], strict=True):
        assert (ours.dtype, ours.shape) == (precision, twins.shape)
        np.testing.assert_allclose(ours, twins, *tolerances)
    np.testing.assert_array_equal(found[2:], expected[2:])


def table_arguments(random, stars, periods, rows, durations, precision):
    period = np.exp(random.uniform(-1, 7, (rows, periods)))
    duty = np.where(np.arange(stars) % 3, random.uniform(0.05, 1, stars), 1.0)
    cdpp, span = random.uniform(100, 500, (stars, len(durations))), random.uniform(30, 1500, stars)
    hours = random.uniform(0.5, 2, stars), random.uniform(0.5, 12, (rows, periods))
    cdpp, *rest = (np.asfortranarray(x, precision) for x in (cdpp, span, duty, period, *hours))
    return cdpp, durations, *rest, 0.72


def store_arguments(random, stars, periods, rows, durations, precision):
    fine = random.integers(0, 65535, (4, 9, 2), dtype=np.uint16)
    coarse = random.integers(-3, 3, (4, 5, len(durations), 2), dtype=np.int16)
    places = [np.clip(random.uniform(-2, last + 2, (rows, periods)), 0, last) for last in (8, 4)]
    hours = random.uniform(0.5, 2, stars), random.uniform(0.5, 12, (rows, periods))
    hours = [np.asfortranarray(x, precision) for x in hours]
    steps, chosen = np.array([1e-4, 1e-5, 0.1, 0.1]), random.integers(4, size=stars)
    words, weights = (random.integers(2**32, size=n, dtype=np.uint32) for n in ((4, 70), 32))
    checked = words, np.array([0, 2]), weights
    return fine, coarse, chosen, *places, durations, *hours, steps, -3, *checked


NOISE_ARGUMENTS = {"table_noise": table_arguments, "stored_noise": store_arguments}
noise_kernels = pytest.mark.parametrize("name", NOISE_ARGUMENTS)


@noise_kernels
@shapes
@shared_periods
@precisions
def test_noise(build, random, name, stars, periods, radii, shared_row, precision):
    rows = 1 if shared_row else stars
    arguments = NOISE_ARGUMENTS[name](random, stars, periods, rows, DURATIONS, precision)
    assert_noise_agrees(name, arguments, precision)


@noise_kernels
@pytest.mark.parametrize("count", [2, 9, 20])
def test_the_kernels_take_any_number_of_durations(build, random, name, count):
    arguments = NOISE_ARGUMENTS[name](random, 3, 7, 3, np.linspace(1, 16, count), np.float64)
    assert_noise_agrees(name, arguments, np.float64)


@pytest.mark.parametrize(("stars", "blocks"), [(0, [1]), (3, []), (1, [0]), (9, [0, 2, 3, 7])])
@pytest.mark.parametrize("size", [128, 5])
def test_block_sums(build, random, stars, blocks, size):
    words = random.integers(2**32, size=(5, 7 * size + size // 2), dtype=np.uint32)
    weights = random.integers(2**32, size=size, dtype=np.uint32)
    arguments = words, random.integers(5, size=stars), np.array(blocks, np.intp), weights
    found = kernels.load("completeness", "compiled").block_sums(*arguments)
    np.testing.assert_array_equal(found, reference.block_sums(*arguments), strict=True)


@pytest.mark.parametrize(("stars", "curves"), [(0, 2), (3, 0), (1, 1), (7, 11), (5, 53)])
@pytest.mark.parametrize("smear", [True, False])
def test_smeared_curves(build, random, stars, curves, smear):
    bins, vetting = random.integers(5, size=curves), random.uniform(-1, 1, (curves, 96))
    matrices = smearing.smearing_matrices() if smear else np.empty((0, 0, 0))
    place = random.choice([0, 3.25, 38], stars)
    assert_twins_agree(
        "smeared_curves", random.random((stars, 5, 96)), bins, vetting, matrices, place
    )


@shapes
@shared_periods
def test_sum_stars(build, random, stars, periods, radii, shared_row):
    depth = np.exp(random.uniform(0, 12, (stars, radii))) * (random.random((stars, radii)) > 0.05)
    one_sigma, window, probability = random.uniform(
        [[[20]], [[0]], [[0]]], [[[90]], [[1]], [[1]]], (3, stars, periods)
    )
    widening = random.uniform(1, 2, (stars, radii))
    place = np.clip(random.uniform(-1, 4, (1 if shared_row else stars, periods)), 0, 3)
    curves = random.random((stars, 2, 4, 96))
    assert_twins_agree("sum_stars", depth, one_sigma, window, probability, widening, curves, place)


@pytest.mark.parametrize(
    ("stars", "periods", "shifts"), [(0, 2, 4), (3, 0, 4), (1, 1, 1), (9, 7, 16), (600, 3, 45)]
)
@shared_periods
def test_sum_histograms(build, random, stars, periods, shifts, shared_row):
    rows = 1 if shared_row else stars
    # Some stars fall off each end of the curves, and some have no window.
    signal = np.exp(random.uniform(-1, 6, stars))
    one_sigma, window = random.uniform(1, 2, (stars, periods)), random.random((stars, periods))
    window[window < 0.2] = 0
    chances = random.uniform(0, 1.2, stars), random.random((rows, periods))
    singles = [np.asfortranarray(x, np.float32) for x in (signal, one_sigma, window, *chances)]
    group = random.choice(np.array([0, 1, 3], np.intc), stars)
    curves = random.uniform(-1, 1, (4, 2, 4, 90 + shifts)).astype(np.float32)
    place = np.asfortranarray(np.clip(random.uniform(-1, 4, (rows, periods)), 0, 3))
    arguments = *singles, group, curves, place, 0.05, shifts
    assert_twins_agree("sum_histograms", *arguments, atol=5e-5 * np.sqrt(stars))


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
    arguments = ones, DURATIONS, span, np.array([duty]), period, np.ones(1), period, 0.72
    window = reference.table_noise(*arguments)[1]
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


def test_the_smearing_series_is_the_incomplete_beta_function():
    a, b = smearing.beta_shapes(smearing.SLOPES[:, None])
    x = np.linspace(0, 0.999, 200)
    expected = a / (a + b) * special.betaincc(a + 1, b, x) - x * special.betaincc(a, b, x)
    np.testing.assert_allclose(smearing._mean_excess(a, b, x), expected, atol=1e-13)
