"""Independent draws from near a posterior, for a caller that weights them itself.

Once the tempered start has found the posterior, a mixture fitted to it is often close enough to
draw from directly. That takes a fraction of the likelihoods that a chain would. Where it is not
close enough, the weights show it.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from occ.kernels import serial_blas
from occ.sampling.ensemble import WALKERS, fit_move
from occ.sampling.mixture import Mixture
from occ.sampling.priors import Prior, check_priors
from occ.sampling.target import LogLikelihood, Target
from occ.sampling.tempering import resample, temper
from occ.sampling.walkers import walk
from occ.support.types import Matrix, Vector

_EXPLORING_STEPS = 8
_TRIAL_DRAWS = 4096
_FEWEST_TRIALS, _MOST_TRIALS = 2, 6
# A draw is worth at least this share of one from the posterior, or the mixture is fitted again.
_GOOD_WORTH = 0.25
_LEAST_WORTH = 0.08
_DRAWS_AT_ONCE = 16_384
# In standard deviations.
_STRETCH_FROM = 2.0


class Proposals(NamedTuple):
    """``parameters`` (draw, parameter), drawn from the priors times exp(``log_tilt``)."""

    parameters: Matrix
    log_tilt: Vector


class _Batch(NamedTuple):
    points: Matrix
    log_likelihood: Vector
    # Of the posterior over the mixture.
    log_weights: Vector


class _Stretched:
    """A mixture whose tails are drawn out along each coordinate.

    A posterior that piles up at a bound has a long tail in that one coordinate, which round
    components reach too seldom. A chain only lingers there, but a weight would swamp the rest.
    """

    def __init__(self, points: Matrix, random: np.random.Generator) -> None:
        self._centre, self._scale = points.mean(axis=0), _STRETCH_FROM * points.std(axis=0) + 1e-12
        self._mixture = Mixture(np.arcsinh((points - self._centre) / self._scale), random, rounds=8)

    def draw(self, random: np.random.Generator, size: int) -> tuple[Matrix, Vector]:
        """Independent points, and their log density up to a constant."""
        plain = self._mixture.draw(random, size)
        log_density = self._mixture.log_density(plain) - np.log(np.cosh(plain)).sum(axis=1)
        return self._centre + self._scale * np.sinh(plain), log_density


def _draw(target: Target, mixture: _Stretched, size: int, random: np.random.Generator) -> _Batch:
    points, log_density = mixture.draw(random, size)
    logs = target.logs(points)
    return _Batch(points, logs["likelihood"], target.log_density(logs) - log_density)


def _weights(log_weights: Vector) -> Vector:
    weights: Vector = np.exp(np.maximum(log_weights - max(log_weights.max(), -1e300), -100))
    weights /= weights.sum()
    return weights


def _worth(log_weights: Vector) -> float:
    """How many equal weights would be as uneven as these."""
    return float(1 / np.sum(_weights(log_weights) ** 2))


def _fit_mixture(target: Target, random: np.random.Generator) -> _Stretched:
    """A mixture that imitates the target, which this brings to its full power."""
    move, walkers = fit_move(*temper(target, random, WALKERS), random)
    # Strides reach along flat tails that a mixture fitted to the first walkers would leave out.
    guide = walk(move, walkers, _EXPLORING_STEPS).pooled(first=_EXPLORING_STEPS // 2).points
    guide = target.recentre(np.vstack([guide, move.scouts(len(guide) // 2)]))
    for trial in range(1, _MOST_TRIALS + 1):
        mixture = _Stretched(guide, random)
        batch = _draw(target, mixture, _TRIAL_DRAWS, random)
        if trial >= _FEWEST_TRIALS and _worth(batch.log_weights) > _GOOD_WORTH * _TRIAL_DRAWS:
            break
        # Capped, so that a few points cannot take over, but still draw the mixture their way.
        weights = np.minimum(_weights(batch.log_weights), 1 / np.sqrt(_TRIAL_DRAWS))
        fresh = batch.points[resample(weights / weights.sum(), random, _TRIAL_DRAWS // 2)]
        guide = np.vstack([random.permutation(guide)[: _TRIAL_DRAWS // 2], fresh])
    return mixture


@serial_blas()
def propose(
    log_likelihood: LogLikelihood,
    priors: Mapping[str, Prior],
    random: np.random.Generator,
    worth: float,
) -> Proposals | None:
    """Draws that, weighted, are worth about so many from the posterior; None if it is too odd."""
    check_priors(priors)
    target = Target(log_likelihood, priors)
    mixture = _fit_mixture(target, random)
    batches, drawn, reached = [], 0, 0.0
    while reached < worth:
        if drawn and reached < _LEAST_WORTH * drawn:
            return None
        needed = 1.1 * (worth - reached) * (drawn / reached if drawn else 1)
        size = int(np.clip(needed, _TRIAL_DRAWS // 4, _DRAWS_AT_ONCE))
        batches.append(_draw(target, mixture, size, random))
        drawn += size
        reached = _worth(np.concatenate([batch.log_weights for batch in batches]))
    points, log_likelihoods, log_weights = map(np.concatenate, zip(*batches, strict=True))

    # Draws of little weight would only cost the caller time. Keep some, to stand for them all.
    weights = _weights(log_weights)
    chance = np.minimum(weights * drawn, 1)
    kept = (random.random(drawn) < chance) & np.isfinite(log_weights)
    log_tilt = log_likelihoods[kept] - log_weights[kept] + np.log(chance[kept])
    return Proposals(target.parameters(points[kept]), log_tilt)
