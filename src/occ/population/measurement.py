"""Measurement errors for the hierarchical fit (Foreman-Mackey et al. 2014).

ln(true / measured) is half of one normal distribution above 0 and half of another below, with
widths that put its 16th and 84th percentiles at the ends of the candidate's error bars. The widths
scale with the true value, by the power that the candidates show: 0 for a constant share, and -1
for a constant error. Ignoring that would bias the slope.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from occ.support.columns import numbers
from occ.support.types import Matrix, Vector
from occ.survey.boxes import Range
from occ.survey.candidates import error_bars

# True values are followed this many widths beyond the region, for this share of the candidates.
_REACH, _SHARE_REACHED = 3.0, 0.8
_LARGEST_DOWNWARD_ERROR = 0.9
_FEWEST_FOR_A_TREND = 20


def _power_of_widths(logs: Vector, widths: Vector) -> float:
    """How the typical width differs between the smaller and the larger half of the candidates."""
    if len(logs) < _FEWEST_FOR_A_TREND:
        return 0.0
    # Medians, because a few grazing transits have errors many times their radius.
    halves = np.array_split(np.column_stack([logs, np.log(widths)])[np.argsort(logs)], 2)
    run, rise = np.median(halves[1], axis=0) - np.median(halves[0], axis=0)
    return float(np.clip(rise / max(run, 0.05), -1, 1))


@dataclass(frozen=True)
class Errors:
    """Some candidates' measured logarithms, and their upward and downward widths there."""

    logs: Vector
    up: Vector
    down: Vector
    power: float

    @classmethod
    def of(cls, candidates: pd.DataFrame, name: str) -> Self:
        measured = numbers(candidates, name, positive=True, noun="candidate")
        up, down = (np.maximum(error / measured, 1e-9) for error in error_bars(candidates, name))
        down = np.minimum(down, _LARGEST_DOWNWARD_ERROR)
        logs, up, down = np.log(measured), np.log1p(up), -np.log1p(-down)
        return cls(logs, up, down, _power_of_widths(logs, up + down))

    def true_range(self, limits: Range) -> Range:
        """The true values from which planets scatter to within the limits."""
        if not len(self.logs):
            return limits
        down, up = np.exp(_REACH * np.quantile([self.down, self.up], _SHARE_REACHED, axis=1))
        return limits[0] / down, limits[1] * up

    def _below(self, excess: Matrix) -> Matrix:
        """The chance that ln(true / measured) is below each excess, shape (candidate, excess)."""
        chance: Matrix = ndtr(excess / np.where(excess > 0, self.up[:, None], self.down[:, None]))
        return chance

    def likelihood(self, edges: Vector) -> Matrix:
        """Each measurement's likelihood, integrated over cells of the true logarithm."""
        excess = edges - self.logs[:, None]
        growth = np.exp(self.power * (excess[:, :-1] + excess[:, 1:]) / 2)
        return self._below(excess[:, 1:] / growth) - self._below(excess[:, :-1] / growth)

    @cached_property
    def _mean_below(self) -> tuple[Vector, Vector]:
        """Some excesses at a true value of 1, and the candidates' mean of ``_below`` at each."""
        # Smooth on either side of 0, so a few hundred evaluations serve every pair.
        steps = np.geomspace(1e-8, 1e5, 600)
        grid = np.r_[-steps[::-1], steps]
        return grid, self._below(grid * np.exp(self.power * self.logs[:, None])).mean(axis=0)

    def scatter(self, true: Vector, edges: Vector) -> Matrix:
        """The chance that a true logarithm is measured in each cell, shape (true, cell).

        Planets that were never seen are taken to have the errors of those that were.
        """
        excess = (true[:, None] - edges) / np.exp(self.power * true[:, None])
        below: Matrix = np.interp(excess, *self._mean_below)
        return -np.diff(below, axis=1)
