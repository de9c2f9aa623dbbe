"""Starts the walkers: from the priors, the likelihood is brought in by degrees.

At each degree the walkers are drawn again by weight, and then moved. They end up in the modes that
hold the posterior's mass, and stay as wide as the priors where the data say nothing. A mode can be
missed if it is a needle, with no slope leading to it from any of the first few thousand draws.
"""

import math

import numpy as np

from occ.sampling.target import Target
from occ.sampling.walkers import MixedMove, Path, walk
from occ.support.errors import InputError
from occ.support.types import Integers, Matrix, Vector

_FIRST_DRAWS_PER_WALKER = 8
_MOST_FIRST_DRAWS = 500_000
_FEWEST_POSSIBLE_POINTS = 50
_MOST_DEGREES = 300
# The share of the points that each degree's weights leave effective.
_SURVIVING_SHARE = 0.4
_FEWEST_STEPS, _MOST_STEPS = 4, 16
_MOST_DRIFT = 3.0


def _first_points(
    target: Target, random: np.random.Generator, walkers: int
) -> tuple[Matrix, Matrix]:
    """Draws from the priors at which the likelihood is not 0."""
    size, found = _FIRST_DRAWS_PER_WALKER * walkers, []
    for _ in range(math.ceil(_MOST_FIRST_DRAWS / size)):
        points = target.draw_start(random, size)
        terms = target.terms(points)
        found.append(np.hstack([points, terms])[np.isfinite(terms[:, 1])])
        if sum(map(len, found)) >= 2 * walkers:
            break
    rows = np.vstack(found)
    if len(rows) < _FEWEST_POSSIBLE_POINTS:
        raise InputError(
            f"The fit cannot start: the data are possible under only {len(rows)} of "
            f"{size * len(found):,} draws from the priors. Check the model and its priors."
        )
    return rows[:, : points.shape[1]], rows[:, points.shape[1] :]


def _weights(log_ratio: Vector, rise: float) -> Vector:
    weights: Vector = np.exp(np.maximum(rise * (log_ratio - log_ratio.max()), -100))
    weights /= weights.sum()
    return weights


def _next_rise(log_ratio: Vector, most: float) -> float:
    """The largest rise in power that enough points survive, by bisection in its logarithm."""

    def is_gentle(rise: float) -> bool:
        return bool(1 / np.mean(_weights(log_ratio, rise) ** 2) > _SURVIVING_SHARE * size**2)

    size = len(log_ratio)
    if is_gentle(most):
        return most
    low, high = -700.0, math.log(most)
    while high - low > 0.05:
        middle = (low + high) / 2
        low, high = (middle, high) if is_gentle(math.exp(middle)) else (low, middle)
    return math.exp(low)


def _resample(weights: Vector, random: np.random.Generator, size: int) -> Integers:
    """Systematic resampling, in a random order."""
    marks = (random.permutation(size) + random.random()) / size
    return np.searchsorted(np.cumsum(weights)[:-1], marks)


def temper(target: Target, random: np.random.Generator, walkers: int) -> tuple[MixedMove, Path]:
    """Raise the target's power to 1, and return the move and the walkers' last few steps there."""
    points, terms = _first_points(target, random, walkers)
    steps, is_settled = _FEWEST_STEPS, True
    for _ in range(_MOST_DEGREES):
        # Walkers that are still on their way somewhere get another turn at the same power.
        most = 1 - target.power
        rise = _next_rise(terms[:, 1], most) if is_settled else 0.0
        target.power = 1.0 if rise == most else target.power + rise
        chosen = _resample(_weights(terms[:, 1], rise), random, 3 * walkers)
        points, terms = target.recentre(points[chosen]), terms[chosen]
        move = MixedMove(target, points, random, rounds=5)
        path = walk(move, points[:walkers], terms[:walkers], steps)
        if target.power == 1:
            return move, path
        points, terms = path[steps // 4 :].pooled()
        is_settled = path.drift() < _MOST_DRIFT
        steps = int(np.clip(2 / move.jump_rate, _FEWEST_STEPS, _MOST_STEPS))
    raise InputError(
        "The fit cannot start: the likelihood is too sharp for priors this wide. Narrow them."
    )
