import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from occ.sampling.convergence import ess, rhat


def test_ess_of_an_autoregressive_chain():
    noise = np.random.default_rng(0).standard_normal((4, 5000, 2, 3))
    sizes = ess(lfilter([1], [1, -0.8], noise, axis=1))
    assert sizes.shape == (2, 3)
    np.testing.assert_allclose(sizes, 20000 / 9, rtol=0.2)


@pytest.mark.parametrize("shape", [(2, 4), (3, 7), (2, 11), (4, 50), (4, 1001), (40, 24)])
@pytest.mark.parametrize("memory", [-0.9, 0, 0.5, 0.99])
def test_both_agree_with_arviz(shape, memory):
    random = np.random.default_rng(0)
    smooth = lfilter([1], [1, -memory], random.standard_normal((*shape, 6)), axis=1)
    chain = np.arange(shape[0])[:, None, None]
    heavy, tied = np.exp(3 * smooth), np.round(3 * smooth)
    apart, wider = smooth + chain, smooth * (1 + chain)
    draws = np.stack([smooth, heavy, tied, apart, wider], axis=-1)
    for ours, theirs in (ess, array_stats.ess), (rhat, array_stats.rhat):
        expected = theirs(draws, chain_axis=0, draw_axis=1)
        np.testing.assert_allclose(ours(draws), expected, rtol=1e-9)


def test_a_missing_draw_fails_both_checks_of_its_own_quantity():
    draws = np.random.default_rng(0).standard_normal((4, 500, 2))
    draws[1, 7, 0] = np.nan
    assert ess(draws)[0] == 4 < 1500 < ess(draws)[1]
    assert rhat(draws)[0] == 99 > 1.01 > rhat(draws)[1]


def test_rhat_sees_a_chain_apart():
    draws = np.random.default_rng(0).standard_normal((4, 1000))
    assert rhat(draws) < 1.01
    assert rhat(draws[:1]) < 1.01
    draws[0] += 1
    assert rhat(draws) > 1.05


@pytest.mark.parametrize(
    ("draws", "converged"),
    [
        (np.ones((4, 50)), True),
        (np.ones((1, 1)), True),
        (np.arange(4.0)[:, None] * np.ones(50), False),
        (np.arange(8.0).reshape(4, 2), False),
    ],
)
def test_never_nan(draws, converged):
    assert np.isfinite([ess(draws), rhat(draws)]).all()
    assert (rhat(draws) < 1.01) == converged
