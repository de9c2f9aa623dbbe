"""A fitted spatial model."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from occ.kernels import serial_blas, slices
from occ.sampling.convergence import ess, rhat
from occ.spatial.extrapolation import continue_field, log_areas, widen
from occ.support.errors import InputError, choose
from occ.support.notes import counted
from occ.support.progress import track
from occ.support.seeds import generator
from occ.support.types import Array, Vector
from occ.survey.boxes import Box, contains, describe, span
from occ.survey.cells import CellFit, share_inside
from occ.survey.estimates import PERCENTILES, Estimate
from occ.survey.fits import summary_table
from occ.survey.plotting import COLOURS, given_or_new, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VALUES_AT_ONCE = 1_000_000
# Only the prior, in cells with no exposure, reaches rates that would overflow.
_LARGEST_LOG_RATE = 300.0


def _rates(log_rate: Array) -> Array:
    return np.exp(np.minimum(log_rate, _LARGEST_LOG_RATE))


class SpatialFit(CellFit):
    """Planets per star in each cell, from the spatial Poisson model.

    ``posterior`` holds ``log_rate`` for each part of a cell, ``beta``, ``log_posterior`` and, with
    the spatial term, ``sigma2`` and ``phi``.
    """

    @property
    def part_edges(self) -> dict[str, Vector]:
        return super().part_edges if self.about["has_edges"] else self.edges

    def rate(self, **box: ArrayLike) -> Estimate:
        """Planets per star in a box, as in ``rate(period=(50, 200), radius=(1, 2))``.

        Cells are split by their logarithmic area. An axis that is left out takes its whole range.
        A box just outside the grid is predicted, and marked as an extrapolation.
        """
        if box and not self.about["has_edges"]:
            raise InputError("The rate in a box needs the cells' edges: give fit_spatial edges=.")
        return super().rate(**box)

    def _is_upper_limit(self, box: Box) -> bool:
        return not self.data["counts"].to_numpy().any()

    @serial_blas()
    def _rate_draws(self, box: Box) -> Array:
        edges, log_rate = self.part_edges, self.draws("log_rate")
        if contains(self.region, box):
            size = _VALUES_AT_ONCE // log_rate[0].size
            chunks: Iterator[Array] = (log_rate[part] for part in slices(len(log_rate), size))
        else:
            edges = widen(edges)[0]
            self._check_reach(span(edges), box)
            chunks = self._wide_log_rates()
        x, y = (share_inside(name, values, box) for name, values in edges.items())
        rates = np.concatenate([_rates(chunk) @ y @ x for chunk in chunks])
        return rates.reshape(self.posterior.sizes["chain"], -1)

    def _check_reach(self, reach: Box, box: Box) -> None:
        if "wide_design" not in self.data:
            raise InputError(
                f"{describe(box)} leaves the grid ({describe(self.region)}), where the covariates "
                "are unknown. Give them as a function of the cell centres that holds there too."
            )
        if not contains(reach, box):
            raise InputError(
                f"{describe(box)} is too far outside the grid ({describe(self.region)}). The "
                f"spatial model predicts only within {describe(reach)}."
            )

    def _wide_log_rates(self) -> Iterator[Array]:
        """Chunks of draws on the widened grid. They are the same each time, so that rates add."""
        edges, inner = widen(self.part_edges)
        areas, design = log_areas(edges), self.data["wide_design"].to_numpy()
        offset = areas - areas[inner].mean()
        beta, fitted = self.draws("beta"), self.draws("log_rate")
        random = generator(self.about["prediction_seed"], "extrapolation")
        for part in slices(len(beta), _VALUES_AT_ONCE // areas.size):
            log_rate = np.inner(beta[part], design) + offset
            if self.about["spatial"]:
                delta = fitted[part] - log_rate[(slice(None), *inner)]
                sigma2, phi = self.draws("sigma2")[part], self.draws("phi")[part]
                log_rate += continue_field(delta, sigma2, phi, areas.shape, inner, random)
            yield log_rate

    @cached_property
    def _table(self) -> pd.DataFrame:
        rows, columns = map(np.searchsorted, self.part_edges.values(), self.edges.values())
        counts, log_rate = self.data["counts"].to_numpy().mean(axis=0), self.draws("log_rate")
        planets = np.add.reduceat(np.add.reduceat(counts, rows[:-1]), columns[:-1], axis=1)
        levels = []
        for start, stop in pairwise(rows):
            strip = sum(_rates(log_rate[:, row]) for row in range(start, stop))
            cells = np.add.reduceat(strip, columns[:-1], axis=1)
            levels.append(np.percentile(cells, (*PERCENTILES, 95), axis=0))
        lower, median, upper, limit = np.hstack(levels)
        table = self._cell_limits().assign(planets=planets.ravel())
        if self._is_upper_limit(self.region):
            return table.assign(lower=np.nan, median=np.nan, upper=np.nan, upper_limit=limit)
        return table.assign(lower=lower, median=median, upper=upper)

    def table(self) -> pd.DataFrame:
        """One row for each cell: its limits, its planets, and the percentiles of its rate."""
        return self._table.copy()

    def _scalars(self, *others: str, waves: bool = False) -> dict[str, Array]:
        beta = self.posterior["beta"].to_numpy()
        terms = self.data["term"][~self.data["is_wave"] | waves].to_numpy()
        scalars = {f"beta_{term}": beta[..., k] for k, term in enumerate(terms)}
        names = [name for name in ("sigma2", "phi", *others) if name in self.posterior]
        return scalars | {name: self.posterior[name].to_numpy() for name in names}

    def _checks(self, draws: Array) -> dict[str, Array]:
        """ESS and R-hat, on each catalog's own mean and scale: that catalogs differ is no fault."""
        split = draws.reshape(len(draws), self.about["catalogs"], -1, *draws.shape[2:])
        split = split - split.mean(axis=(0, 2), keepdims=True)
        spread = split.std(axis=(0, 2), keepdims=True)
        draws = (split / np.where(spread > 0, spread, 1)).reshape(draws.shape)
        return {"ess": ess(draws), "rhat": rhat(draws)}

    def diagnostics(self) -> pd.DataFrame:
        """The bulk ESS and the R-hat of every parameter, each cell's log rate included."""
        log_rate = self.posterior["log_rate"].to_numpy()
        scalars = self._scalars("log_posterior", waves=True)
        parts = [pd.DataFrame(self._checks(np.stack([*scalars.values()], -1)), index=[*scalars])]
        rows, columns = log_rate.shape[2:]
        for row in track(range(rows), "Checking each cell", rows):
            names = [f"log_rate[{row}, {column}]" for column in range(columns)]
            parts.append(pd.DataFrame(self._checks(log_rate[:, :, row]), index=names))
        return pd.concat(parts)

    @cached_property
    def _summary(self) -> dict[str, Any]:
        estimates = {"total": self.rate()} | {k: Estimate(v) for k, v in self._scalars().items()}
        checks = self._checks(np.stack([each.draws for each in estimates.values()], axis=-1))
        return {
            name: estimate.summary() | {key: float(values[k]) for key, values in checks.items()}
            for k, (name, estimate) in enumerate(estimates.items())
        } | {key: self.about[key] for key in ("planets", "catalogs", "converged", "warnings")}

    def summary(self) -> dict[str, Any]:
        """An entry for the ``total`` rate over the grid and for each scalar parameter."""
        return deepcopy(self._summary)

    def display(self) -> tuple[str, pd.DataFrame, list[str]]:
        cells = " x ".join(str(len(values) - 1) for values in self.edges.values())
        facts = [counted(self.about["planets"], "planet"), f"{cells} cells"]
        facts += [describe(self.region)] * self.about["has_edges"] + self.about["corrections"]
        title = "Spatial Poisson model" if self.about["spatial"] else "Poisson regression"
        return f"{title} ({', '.join(facts)})", summary_table(self.summary()), self.warnings

    def plot_trace(self, ax: "Axes | None" = None, name: str = "log_posterior") -> "Axes":
        """Each chain's draws of the log posterior, or of a scalar that ``summary`` names."""
        traces = self._scalars("log_posterior")
        ax = given_or_new(ax)
        for chain, trace in enumerate(choose("parameter", name, traces)):
            colour = COLOURS[chain % len(COLOURS)]
            ax.plot(trace, color=colour, linewidth=0.5, alpha=0.7)
        pooled = self.about["catalogs"]
        order = f" ({pooled:,} catalogs in turn)" if pooled > 1 else ""
        title = "Log posterior, up to a constant" if name == "log_posterior" else name
        ax.set(xlabel=f"Draw{order}", ylabel=plain(title))
        return ax
