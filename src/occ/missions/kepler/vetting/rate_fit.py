"""The posterior of one rate function."""

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from occ.kernels import Backend
from occ.missions.kepler.vetting import plots
from occ.missions.kepler.vetting.functions import DOMAINS, FUNCTIONS, Domain
from occ.missions.kepler.vetting.models import (
    NamedModel,
    RateModel,
    UserFunction,
    UserModel,
    chances,
    vector_chunks,
)
from occ.missions.kepler.vetting.trials import CellSize, Trials, check_cell_size
from occ.support import limits
from occ.support.errors import InputError, choose
from occ.support.notes import counted
from occ.support.types import Array, Matrix
from occ.survey.estimates import Estimate
from occ.survey.fits import Posterior, summary_table
from occ.survey.plotting import given_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def spread_evenly(vectors: Matrix, number: int) -> Matrix:
    """This many draws, far enough apart to be nearly independent."""
    return vectors[np.arange(number) * len(vectors) // number]


class RateFit(Posterior):
    """A fitted rate. ``fit(period, mes)`` gives it at the posterior median.

    Above MES 30, vetting completeness and effectiveness stay at their values there.

    A file holds no code. So a loaded fit of a user's own function has its draws and its summary,
    and gives rates again after ``fit.attach(function)``.
    """

    _own_function: UserFunction | None = None

    def attach(self, function: UserFunction) -> Self:
        """Give a loaded fit the user's function that it was made with."""
        self._own_function = function
        return self

    def model(self, backend: Backend = "compiled") -> RateModel:
        """The function that was fitted."""
        if not self.about["own_function"]:
            return NamedModel(FUNCTIONS[self.about["function"]], self.domain, backend)
        if self._own_function is None:
            raise InputError(
                f"This fit is of your own function {self.about['function']}, which is not saved "
                "with it. Call fit.attach(function) first."
            )
        return UserModel(self._own_function, self.about["parameters"])

    @property
    def domain(self) -> Domain:
        """The periods and MES that the function is scaled to."""
        return DOMAINS[self.about["domain"]]

    @property
    def score_cut(self) -> float | None:
        """The score below which a TCE counted as a false alarm."""
        cut: float | None = self.about["score_cut"]
        return cut

    @property
    def warnings(self) -> list[str]:
        """Reasons for caution; empty for a sound fit."""
        return list(self.about["warnings"])

    @property
    def central(self) -> dict[str, float]:
        """The parameters' medians or, if those together fit the data badly, the most typical draw.

        That happens where the posterior is curved or has several modes.
        """
        return dict(zip(self.about["parameters"], self.about["central"], strict=True))

    def __call__(
        self, period: ArrayLike, mes: ArrayLike, *, backend: Backend = "compiled"
    ) -> Array:
        return self._chances(np.array([self.about["central"]]), period, mes, backend)[0, ...]

    def _chances(
        self, vectors: Matrix, period: ArrayLike, mes: ArrayLike, backend: Backend
    ) -> Array:
        # With few failures, nothing stops the function from falling to 0 just past the fitted MES,
        # which would take the strongest signals for the worst.
        highest = self.domain.mes[1] if self.about["saturates"] else np.inf
        return chances(self.model(backend), vectors, period, mes, highest)

    def _vectors(self, draws: int) -> Matrix:
        vectors = np.column_stack([self.draws(name) for name in self.about["parameters"]])
        return spread_evenly(vectors, limits.check_count("draws", draws, limits.DRAWS))

    def rate_draws(
        self, period: ArrayLike, mes: ArrayLike, draws: int = 1000, *, backend: Backend = "compiled"
    ) -> Array:
        """The rate's posterior at some points, shape (draw, ...)."""
        return self._chances(self._vectors(draws), period, mes, backend)

    def residuals(
        self, cells: CellSize | None = None, *, backend: Backend = "compiled"
    ) -> pd.DataFrame:
        """One row for each cell that holds a trial; by default the cells are the paper's.

        ``expected`` and ``sd`` are the posterior-predictive mean and spread of its ``successes``,
        and ``residual`` is their difference in units of that spread.
        """
        size = self.domain.cell if cells is None else check_cell_size(cells)
        rows, model = Trials.from_dataset(self.data), self.model(backend)
        corners, cell = rows.cells(self.domain, size)
        limits.check_limit("cells", len(corners), limits.GRID_CELLS)
        means, variances = [], []
        for vectors in vector_chunks(self._vectors(500), len(rows)):
            for rate in chances(model, vectors, rows.period, rows.mes):
                means.append(np.bincount(cell, rows.trials * rate))
                variances.append(np.bincount(cell, rows.trials * rate * (1 - rate)))
        totals = rows.merged(self.domain, size)
        expected = np.mean(means, axis=0)
        sd = np.sqrt(np.mean(variances, axis=0) + np.var(means, axis=0))
        return pd.DataFrame(
            {
                "period_min": corners[:, 0],
                "period_max": corners[:, 0] + size[0],
                "mes_min": corners[:, 1],
                "mes_max": corners[:, 1] + size[1],
                "trials": totals.trials.astype(int),
                "successes": totals.successes.astype(int),
                "expected": expected,
                "sd": sd,
                "residual": (totals.successes - expected) / np.maximum(sd, 1e-12),
            }
        )

    def summary(self) -> dict[str, Any]:
        entries = {
            name: Estimate(self.draws(name)).summary()
            | {"ess": self.about["ess"][name], "rhat": self.about["rhat"][name]}
            for name in self.about["parameters"]
        }
        facts = "function", "score_cut", "aic", "minimum_aic", "unconstrained", "warnings"
        totals = {name: int(self.data[name].sum()) for name in ("trials", "successes")}
        return {name: self.about[name] for name in facts} | totals | entries

    def display(self) -> tuple[str, pd.DataFrame, list[str]]:
        summary = self.summary()
        heading = (
            f"{self.about['quantity']}: {summary['function']}, from {summary['successes']:,} "
            f"successes in {counted(summary['trials'], 'trial')}"
        )
        return heading, summary_table(summary), self.warnings

    def plot(
        self, ax: "Axes | None" = None, show: Literal["surface", "residuals"] = "surface"
    ) -> "Axes":
        """The rate's contours over each cell's measured rate, or a map of the residuals."""
        views = {"surface": plots.surface, "residuals": plots.residuals}
        draw = choose("view", show, views)
        draw(ax := given_or_new(ax), self)
        return ax
