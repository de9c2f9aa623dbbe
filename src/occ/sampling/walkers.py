"""Moves all the walkers at once, under emcee."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from occ.sampling.mixture import Mixture
from occ.sampling.target import Target
from occ.support.progress import track
from occ.support.types import Array, Mask, Matrix, Vector

_JUMP_SHARE = 0.6
_REMEMBERED_STEPS = 32
_FEWEST_SCOUTS = 30
# The longest step over the shortest.
_RANGE_OF_LENGTHS = 20
_LONGEST_ON_AN_AXIS = 4.0


class MixedMove:
    """An emcee move that either jumps anywhere in a mixture, or steps by differential evolution.

    Both kinds are built from ``guide``, points that resemble the target, and then stay fixed. So
    the walkers are independent Markov chains, and one call of the likelihood serves them all.
    """

    def __init__(
        self, target: Target, guide: Matrix, random: np.random.Generator, rounds: int
    ) -> None:
        self.target, self._guide, self._random = target, guide, random
        self._mixture = Mixture(guide, random, rounds)
        self._jumps_tried = self._jumps_made = 0
        self._tried: deque[tuple[Matrix, Vector]] = deque(maxlen=_REMEMBERED_STEPS)

    @property
    def jump_rate(self) -> float:
        """The share of its jumps that were accepted."""
        return (self._jumps_made + 1) / (self._jumps_tried + 1)

    def scouted(self, size: int) -> Matrix:
        """Recent jumps, accepted or not, drawn by importance weight.

        They show at once where the target has mass that the walkers are slow to reach.
        """
        jumps, log_weights = (np.concatenate(parts) for parts in zip(*self._tried, strict=True))
        weights = np.exp(np.maximum(log_weights - np.maximum(log_weights.max(), -1e300), -100))
        # Capped, so that a few points cannot take over.
        weights = np.minimum(weights, np.partition(weights, -_FEWEST_SCOUTS)[-_FEWEST_SCOUTS])
        return self._random.choice(jumps, size, p=weights / weights.sum())

    def _steps(self, size: int) -> Matrix:
        """Differences between the guide's points, of many lengths.

        Half are along one axis. Those follow the long, flat tail that a parameter has near a bound.
        """
        random, ndim = self._random, self._guide.shape[1]
        first, second = self._guide[random.integers(len(self._guide), size=(2, size))]
        along = random.integers(-ndim, ndim, (size, 1))
        longest = np.where(along < 0, 2.38 / np.sqrt(ndim), _LONGEST_ON_AN_AXIS)
        lengths = longest / _RANGE_OF_LENGTHS ** random.random((size, 1))
        steps: Matrix = lengths * (first - second) * ((along < 0) | (along == np.arange(ndim)))
        return steps

    def propose(self, model: object, state: Any) -> tuple[Any, Mask]:
        """One Metropolis-Hastings update of every walker, as emcee asks of a move."""
        random, points = self._random, state.coords
        size = len(points)
        jumping = random.random(size) < _JUMP_SHARE
        jumps = self._mixture.draw(random, int(jumping.sum()))
        proposed = points.copy()
        proposed[jumping] = jumps
        proposed[~jumping] += self._steps(size - len(jumps))

        # Not through `model`, whose wrapper checks each walker's result in a Python loop.
        terms = self.target.terms(proposed)
        log_prob = self.target.log_density(terms)
        log_ratio = log_prob - state.log_prob
        log_ratio[jumping] += self._mixture.log_density(points[jumping])
        log_ratio[jumping] -= (log_chance := self._mixture.log_density(jumps))
        self._tried.append((jumps, log_prob[jumping] - log_chance))
        accepted = log_ratio > -random.standard_exponential(size)
        state.coords[accepted] = proposed[accepted]
        state.log_prob[accepted] = log_prob[accepted]
        state.blobs[accepted] = terms[accepted]
        self._jumps_tried += len(jumps)
        self._jumps_made += int(accepted[jumping].sum())
        return state, accepted


@dataclass(frozen=True)
class Path:
    """Where the walkers have been, and ``Target.terms`` there, each (record, walker, ...).

    There are ``thin`` steps to a record.
    """

    points: Array
    terms: Array
    thin: int

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, records: slice) -> "Path":
        return Path(self.points[records], self.terms[records], self.thin * (records.step or 1))

    def __add__(self, later: "Path") -> "Path":
        points, terms = np.vstack([self.points, later.points]), np.vstack([self.terms, later.terms])
        return Path(points, terms, self.thin)

    @property
    def steps(self) -> int:
        return len(self) * self.thin

    def halved(self) -> "Path":
        """Every other record, the last among them."""
        return self[(len(self) - 1) % 2 :: 2]

    def quick_ess(self) -> float:
        """The smallest ESS, from how far the means of the independent walkers differ."""
        between = self.points.mean(axis=0).var(axis=0) + 1e-300
        return len(self.points[0]) * float(np.min(self.points.var(axis=(0, 1)) / between))

    def drift(self) -> float:
        """The most that a coordinate or the log-likelihood moves between halves, in its errors."""
        values = np.concatenate([self.points, self.terms[:, :, 2:]], axis=2)
        change = values[len(self) // 2 :].mean(axis=0) - values[: len(self) // 2].mean(axis=0)
        error = change.std(axis=0) / np.sqrt(len(change)) + 1e-10
        return float(np.max(np.abs(change.mean(axis=0)) / error))

    def pooled(self) -> tuple[Matrix, Matrix]:
        """The points and the terms of every step together, the latest last."""
        return np.concatenate(self.points), np.concatenate(self.terms)


def walk(move: MixedMove, points: Matrix, terms: Matrix, records: int, thin: int = 1) -> Path:
    """Take ``records x thin`` steps from these points."""
    import emcee

    sampler = emcee.EnsembleSampler(*points.shape, move.target, moves=move, vectorize=True)
    start = emcee.State(points, move.target.log_density(terms), blobs=terms)
    steps = sampler.sample(start, iterations=records, thin_by=thin, skip_initial_state_check=True)
    for _ in track(steps, "Sampling", records):
        pass
    return Path(sampler.get_chain(), sampler.get_blobs(), thin)
