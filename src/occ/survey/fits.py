"""The questions that every fit answers."""

import json
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from occ.support.display import Displayed
from occ.support.errors import InputError, choose
from occ.support.export import csv_text, write_text
from occ.support.files import PathLike
from occ.support.types import Array
from occ.survey.boxes import Box, complete_box, contains, describe
from occ.survey.estimates import PERCENTILES, Estimate, format_summary
from occ.survey.plotting import COLOURS, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# With fewer planets than this, the prior dominates a fit.
FEW_PLANETS = 10
_MOST_IN_CORNER = 8


class Posterior(Displayed):
    """Posterior draws by name, with whatever else is needed to use them.

    A result is nothing but these three members, so saving and loading need no code of its own:
    ``posterior`` has dimensions (chain, draw, ...), ``data`` holds the arrays that it was fitted
    to, and ``about`` holds plain JSON values.
    """

    def __init__(self, posterior: xr.Dataset, data: xr.Dataset, about: dict[str, Any]) -> None:
        self.posterior = posterior
        self.data = data
        self.about = about

    def draws(self, name: str) -> Array:
        """One quantity's draws, with the chains joined along the first axis."""
        known = {str(key): values for key, values in self.posterior.data_vars.items()}
        values = choose("parameter", name, known).to_numpy()
        return values.reshape(-1, *values.shape[2:])

    def draws_table(self) -> pd.DataFrame:
        """One row for each draw, and one column for each number."""
        chains, draws = np.indices((self.posterior.sizes["chain"], self.posterior.sizes["draw"]))
        parts = [pd.DataFrame({"chain": chains.ravel(), "draw": draws.ravel()})]
        for name in map(str, self.posterior.data_vars):
            values = self.draws(name)
            labels = [f"{name}{list(i) if i else ''}" for i in np.ndindex(values.shape[1:])]
            parts.append(pd.DataFrame(values.reshape(len(values), -1), columns=labels))
        return pd.concat(parts, axis=1)

    def to_csv(self, path: PathLike) -> None:
        """Write ``draws_table`` to a file."""
        write_text(csv_text(self.draws_table()), path)

    def to_datatree(self) -> xr.DataTree:
        """Everything, in the layout that ArviZ opens."""
        root = xr.Dataset(attrs={"kind": type(self).__name__, "about": json.dumps(self.about)})
        return xr.DataTree.from_dict(
            {"/": root, "posterior": self.posterior, "constant_data": self.data}
        )

    @classmethod
    def from_datatree(cls, tree: xr.DataTree) -> Self:
        """The inverse of ``to_datatree``."""
        return cls(
            tree["posterior"].to_dataset(),
            tree["constant_data"].to_dataset(),
            json.loads(tree.attrs["about"]),
        )

    def plot_corner(self, figure: "Figure | None" = None) -> "Figure":
        """Each pair of the scalar parameters, on an empty Figure or on a new one."""
        from corner import corner

        few = [
            str(k) for k, values in self.posterior.items() if values[0, 0].size <= _MOST_IN_CORNER
        ]
        table = type(self)(self.posterior[few], self.data, self.about).draws_table()
        table = table.drop(columns=["chain", "draw", "log_posterior"], errors="ignore")
        table = table.loc[:, table.nunique() > 1]
        if table.empty:
            raise InputError("This fit has no scalar parameters to plot.")
        drawn: Figure = corner(
            table.to_numpy(),
            labels=[plain(str(name)) for name in table],
            range=[0.995] * table.shape[1],
            quantiles=np.divide(PERCENTILES, 100),
            levels=(0.68, 0.95),
            smooth=0.8,
            color=COLOURS[0],
            plot_datapoints=False,
            max_n_ticks=3,
            labelpad=0.15,
            quiet=True,
            fig=figure,
        )
        return drawn

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """Plain JSON values: an entry for each quantity, and facts about the fit."""

    @abstractmethod
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The result's main figure, on the given Axes or on new ones."""


class Fit(Posterior):
    """An occurrence-rate estimate over a region.

    ``about`` has at least ``region``, ``planets`` (the candidates inside it), ``corrections``
    (from the catalog draws) and ``warnings`` (sentences on why not to trust the fit).
    """

    @property
    def region(self) -> Box:
        """The fitted range of each axis."""
        return {name: (low, high) for name, (low, high) in self.about["region"].items()}

    @property
    def warnings(self) -> list[str]:
        """Reasons for caution; empty for a sound fit."""
        return list(self.about["warnings"])

    @abstractmethod
    def _rate_draws(self, box: Box) -> Array:
        """Planets per star in a checked box, shape (chain, draw)."""

    def _is_extrapolated(self, box: Box) -> bool:
        return not contains(self.region, box)

    def _is_upper_limit(self, box: Box) -> bool:
        return False

    def rate(self, **box: ArrayLike) -> Estimate:
        """Planets per star in a box, as in ``rate(period=(50, 200), radius=(1, 2))``.

        A planet's axis that is left out takes its whole fitted range. The rate is that of the
        sample's stars or, given a stellar range, of stars spread evenly over it. A box that leaves
        the fitted region is marked as an extrapolation.
        """
        whole = complete_box(box, self.region)
        return self._estimate(self._rate_draws(whole), whole, "planets per star")

    def estimates(self) -> dict[str, Estimate]:
        """The fit's headline quantities, by name."""
        return {"total": self.rate()}

    def _estimate(self, draws: Array, box: Box, unit: str) -> Estimate:
        return Estimate(
            draws,
            unit,
            (describe(box), *self.about["corrections"]),
            extrapolated=self._is_extrapolated(box),
            is_upper_limit=self._is_upper_limit(box),
        )


def quantities(summary: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The entries of a fit's summary that are estimates, rather than facts about it."""
    return {
        k: entry for k, entry in summary.items() if isinstance(entry, dict) and "upper" in entry
    }


def summary_table(summary: dict[str, Any]) -> pd.DataFrame:
    """The quantities in a fit's summary as text, one row each."""
    rows = {
        name: {
            "estimate": format_summary(entry),
            "ESS": f"{entry['ess']:,.0f}" if entry.get("ess") else "",
            "": "extrapolated" if entry.get("extrapolated") else "",
        }
        for name, entry in quantities(summary).items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")
