"""One step of all the walkers at once."""

from collections import deque
from typing import NamedTuple

import numpy as np

from occ.sampling.mixture import Mixture
from occ.sampling.target import Logs, Target
from occ.support.types import Matrix, Vector

_JUMP_SHARE = 0.6
_REMEMBERED_STEPS = 32
_FEWEST_SCOUTS = 30
# The longest stride over the shortest.
_RANGE_OF_LENGTHS = 20
_LONGEST_ON_AN_AXIS = 4.0
# Over the root of the dimension, this is the best length for a Gaussian target.
_LONGEST_ON_ALL_AXES = 2.38


class State(NamedTuple):
    """Each walker's point, the target's log density there, and the logs that make that up."""

    points: Matrix
    log_density: Vector
    logs: Logs


class _Jumps(NamedTuple):
    """Proposed points, and at each the log of the target's density over the mixture's."""

    points: Matrix
    log_weights: Vector


class MixedMove:
    """Each walker either jumps anywhere in a mixture, or strides by differential evolution.

    Both kinds are built from ``guide``, points that resemble the target, and then stay fixed. So
    the walkers are independent Markov chains, and one call of the likelihood serves them all.
    The mixture is fitted in ``rounds`` rounds.
    """

    def __init__(
        self, target: Target, guide: Matrix, random: np.random.Generator, rounds: int
    ) -> None:
        self.target, self._guide, self._random = target, guide, random
        self._mixture = Mixture(guide, random, rounds)
        self._jumps_tried = self._jumps_made = 0
        self._recent: deque[_Jumps] = deque(maxlen=_REMEMBERED_STEPS)

    def step(self, state: State) -> None:
        """One Metropolis-Hastings update of every walker, in place."""
        random, points = self._random, state.points
        jumping = random.random(len(points)) < _JUMP_SHARE
        jumps = self._mixture.draw(random, int(jumping.sum()))
        proposed = points.copy()
        proposed[jumping] = jumps
        proposed[~jumping] += self._strides(len(points) - len(jumps))

        logs = self.target.logs(proposed)
        log_density = self.target.log_density(logs)
        log_odds = log_density - state.log_density
        # A stride is as likely as its reverse, but a jump needs Hastings's correction.
        log_jump_density = self._mixture.log_density(jumps)
        log_odds[jumping] += self._mixture.log_density(points[jumping])
        log_odds[jumping] -= log_jump_density
        log_uniform = -random.standard_exponential(len(points))
        accepted = log_odds > log_uniform

        state.points[accepted] = proposed[accepted]
        state.log_density[accepted] = log_density[accepted]
        state.logs[accepted] = logs[accepted]
        self._recent.append(_Jumps(jumps, log_density[jumping] - log_jump_density))
        self._jumps_tried += len(jumps)
        self._jumps_made += int(accepted[jumping].sum())

    @property
    def jump_rate(self) -> float:
        """The share of its jumps that were accepted."""
        return (self._jumps_made + 1) / (self._jumps_tried + 1)

    def scouts(self, size: int) -> Matrix:
        """Recent jumps, accepted or not, drawn by importance weight.

        They show at once where the target has mass that the walkers are slow to reach.
        """
        points = np.concatenate([jumps.points for jumps in self._recent])
        log_weights = np.concatenate([jumps.log_weights for jumps in self._recent])
        # Finite even if every jump was impossible.
        largest = max(log_weights.max(), -1e300)
        weights = np.exp(np.maximum(log_weights - largest, -100))
        # Capped, so that a few points cannot take over.
        cap = np.partition(weights, -_FEWEST_SCOUTS)[-_FEWEST_SCOUTS]
        weights = np.minimum(weights, cap)
        return self._random.choice(points, size, p=weights / weights.sum())

    def _strides(self, size: int) -> Matrix:
        """Differences between the guide's points, of many lengths.

        Half are along one axis. Those follow the long, flat tail that a parameter has near a bound.
        """
        random, ndim = self._random, self._guide.shape[1]
        first, second = self._guide[random.integers(len(self._guide), size=(2, size))]
        axis = random.integers(-ndim, ndim, (size, 1))
        on_all_axes = axis < 0
        changes = on_all_axes | (axis == np.arange(ndim))
        longest = np.where(on_all_axes, _LONGEST_ON_ALL_AXES / np.sqrt(ndim), _LONGEST_ON_AN_AXIS)
        lengths = longest / _RANGE_OF_LENGTHS ** random.random((size, 1))
        return np.where(changes, lengths * (first - second), 0.0)
