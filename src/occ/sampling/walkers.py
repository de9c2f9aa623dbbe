"""Takes many steps of a move, and keeps the path."""

from dataclasses import dataclass

import numpy as np

from occ.sampling.move import MixedMove, State
from occ.sampling.target import Cloud, Logs
from occ.support.progress import track
from occ.support.types import Array


@dataclass(frozen=True)
class Path:
    """Where the walkers have been, with a record after every ``thin`` steps.

    ``points`` has shape (record, walker, parameter), and their ``logs`` (record, walker).
    """

    points: Array
    logs: Logs
    thin: int

    def __len__(self) -> int:
        return len(self.points)

    @property
    def steps(self) -> int:
        return len(self) * self.thin

    @property
    def end(self) -> Cloud:
        """Where the walkers are now."""
        return Cloud(self.points[-1], self.logs[-1])

    def followed_by(self, later: "Path") -> "Path":
        points = np.concatenate([self.points, later.points])
        return Path(points, np.concatenate([self.logs, later.logs]), self.thin)

    def every(self, stride: int, first: int = 0) -> "Path":
        """Only some of the records."""
        return Path(self.points[first::stride], self.logs[first::stride], self.thin * stride)

    def halved(self) -> "Path":
        """Every other record, the last among them."""
        return self.every(2, first=(len(self) - 1) % 2)

    def pooled(self, first: int) -> Cloud:
        """All the walkers' points from one record on."""
        points = self.points[first:]
        return Cloud(points.reshape(-1, points.shape[-1]), self.logs[first:].ravel())

    def mixing_gauge(self) -> float:
        """Grows as the walkers' own means draw together, in the coordinate where that is slowest.

        It is the number of walkers if none has moved. It is cheap, and only steers a run's length:
        what a run reports, and is judged by, is ``convergence.ess``.
        """
        walkers = len(self.end.points)
        variance = self.points.var(axis=(0, 1))
        variance_of_means = self.points.mean(axis=0).var(axis=0) + 1e-300
        return walkers * float(np.min(variance / variance_of_means))

    def drift(self) -> float:
        """The most that a coordinate or the log-likelihood moves between halves, in its errors."""
        values = np.dstack([self.points, self.logs["likelihood"]])
        half = len(self) // 2
        change = values[half:].mean(axis=0) - values[:half].mean(axis=0)
        error = change.std(axis=0) / np.sqrt(len(change)) + 1e-10
        return float(np.max(np.abs(change.mean(axis=0)) / error))


def walk(move: MixedMove, start: Cloud, records: int, thin: int = 1) -> Path:
    """Take ``records x thin`` steps, with a walker from each point of ``start``."""
    state = State(start.points.copy(), move.target.log_density(start.logs), start.logs.copy())
    points = np.empty((records, *start.points.shape))
    logs = np.empty((records, len(start.logs)), start.logs.dtype)
    for record in track(range(records), "Sampling", records):
        for _ in range(thin):
            move.step(state)
        points[record], logs[record] = state.points, state.logs
    return Path(points, logs, thin)
