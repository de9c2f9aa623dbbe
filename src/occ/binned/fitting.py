"""The standard occurrence table: a rate in each bin, with no model across bins.

With n planets and exposure N, a bin's rate is Gamma(n + 1, rate N). A box of K parts adds up
Gamma(n + 1/K) for each, so that its prior is one planet's worth however finely it is cut.
"""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import gammaincinv

from occ import kernels
from occ.sampling.ensemble import CHAINS
from occ.support.errors import InputError
from occ.support.export import latex_text
from occ.support.notes import counted, note
from occ.support.progress import track
from occ.support.seeds import generator
from occ.support.types import Array, Matrix, Vector
from occ.survey.axes import axis
from occ.survey.boxes import EDGE_TOLERANCE, Box, contains, describe
from occ.survey.catalog_draws import Catalogs
from occ.survey.cells import CellFit, share_inside, tabulate
from occ.survey.estimates import PERCENTILES, format_interval, format_summary
from occ.survey.maps import cell_coordinates

_DRAWS = 2500
# A table of very many bins gets fewer draws of each, to keep to about this many in all.
_TABLE_VALUES, _LEAST_DRAWS = 5_000_000, 250
_PARTS_PER_CHUNK = 64


@lru_cache(maxsize=128)
def _even_quantiles(planets: int, size: int) -> Vector:
    """Of Gamma(planets + 1). In a random order they give one part's limits with no noise."""
    return np.asarray(gammaincinv(planets + 1.0, (np.arange(size) + 0.5) / size))


class BinnedFit(CellFit):
    """What ``fit_binned`` returns. ``posterior["rate"]`` is planets per star in each bin."""

    @cached_property
    def _arrays(self) -> tuple[dict[str, Vector], Array, Matrix]:
        """Taken from the Dataset once, since a table asks for every bin."""
        return self.part_edges, self.data["counts"].to_numpy(), self.data["exposure"].to_numpy()

    def _parts(self, box: Box) -> tuple[Matrix, Vector, Vector, float]:
        """The counts, exposures and shares of the box's seen parts, and how much they fill."""
        shares, widths, chosen = [], [], []
        part_edges, counts, exposure = self._arrays
        for name, edges in part_edges.items():
            share = share_inside(name, edges, box)
            inside = np.flatnonzero(share > min(EDGE_TOLERANCE * 100, share.max() / 2))
            chosen.append(inside)
            shares.append(share[inside])
            widths.append((share * np.diff(np.log(edges)))[inside])
        rows, columns = np.ix_(*chosen)
        exposure = exposure[rows, columns]
        seen, area = exposure > 0, np.outer(*widths)
        counts = counts[:, rows, columns][:, seen]
        return counts, exposure[seen], np.outer(*shares)[seen], float(area[seen].sum() / area.sum())

    def _draws(self, box: Box, size: int) -> Array:
        """Draws for a box, or none where it has no exposure. Blind parts take the rest's rate."""
        counts, exposure, shares, filled = self._parts(box)
        if not filled:
            return np.empty(0)
        random = generator(self.about["seed"], describe(box))
        catalog, scale = np.arange(size) % len(counts), shares / exposure / filled
        if len(scale) == 1 and not np.ptp(counts):
            return random.permutation(scale * _even_quantiles(int(counts[0, 0]), size))
        total = np.zeros(size)
        for parts in kernels.slices(len(scale), _PARTS_PER_CHUNK):
            total += random.standard_gamma(counts[catalog, parts] + 1 / len(scale)) @ scale[parts]
        return total

    def _rate_draws(self, box: Box) -> Array:
        if not contains(self.region, box):
            raise InputError(
                f"Bins say nothing outside {describe(self.region)}. For {describe(box)}, widen "
                "the edges or fit a model."
            )
        draws = self._draws(box, CHAINS * _DRAWS)
        if not len(draws):
            raise InputError(f"The survey has no exposure in {describe(box)}.")
        return draws.reshape(CHAINS, _DRAWS)

    def _is_upper_limit(self, box: Box) -> bool:
        return not self._parts(box)[0].any()

    def _is_extrapolated(self, box: Box) -> bool:
        return self._parts(box)[3] < 1 - 1e-12

    def table(self) -> pd.DataFrame:
        """One row for each bin. ``status`` is "measured", "upper limit" or "no exposure"."""
        planets, filled = (self.data[name].to_numpy().ravel() for name in ("planets", "filled"))
        draws = self.draws("rate").reshape(-1, len(planets))
        lower, median, upper, limit = np.percentile(draws, [*PERCENTILES, 95], axis=0)
        found, seen = planets > 0, filled > 0
        return self._cell_limits().assign(
            planets=planets,
            lower=np.where(found, lower, 0),
            median=np.where(found, median, np.nan),
            upper=np.where(seen, upper, np.nan),
            upper_limit=np.where(seen & ~found, limit, np.nan),
            status=np.select([found, seen], ["measured", "upper limit"], "no exposure"),
            extrapolated=seen & (filled < 1 - 1e-12),
        )

    def _per_hundred(self) -> pd.DataFrame:
        """Each bin's summary in planets per 100 stars, the second axis down the side."""
        cells = 100 * self.table()[["lower", "median", "upper", "upper_limit"]]
        entries = [row.dropna().to_dict() for _, row in cells.iterrows()]
        (x_name, x), (y_name, y) = self.edges.items()
        columns, index = (
            pd.Index([f"{a:.4g}-{b:.4g}" for a, b in pairwise(e)], name=axis(n).title)
            for n, e in [(x_name, x), (y_name, y)]
        )
        return pd.DataFrame(np.array(entries).reshape(len(columns), -1).T, index, columns)

    def to_latex(self) -> str:
        """The table in planets per 100 stars, with 68% intervals and 95% upper limits."""

        def typeset(entry: dict[str, float]) -> str:
            if "median" in entry:
                parts = format_interval(entry["lower"], entry["median"], entry["upper"])
                return "${}^{{{}}}_{{{}}}$".format(*parts)
            return f"$<{entry['upper_limit']:.3g}$" if "upper_limit" in entry else "--"

        grid = self._per_hundred()
        width = len(grid.columns)
        across, down = latex_text(str(grid.columns.name)), latex_text(str(grid.index.name))
        lines = [
            "% Planets per 100 stars, with 68% intervals and 95% upper limits.",
            rf"\begin{{tabular}}{{l{'c' * width}}}",
            r"\hline",
            rf" & \multicolumn{{{width}}}{{c}}{{{across}}} \\",
            " & ".join([down, *(label.replace("-", "--") for label in grid.columns)]) + r" \\",
            r"\hline",
            *(
                " & ".join([str(label).replace("-", "--"), *map(typeset, row)]) + r" \\"
                for label, row in grid.iterrows()
            ),
            r"\hline",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def summary(self) -> dict[str, Any]:
        facts = {name: self.about[name] for name in ("planets", "warnings")}
        return {"total": self.rate().summary()} | facts

    def display(self) -> tuple[str, pd.DataFrame, list[str]]:
        source = f"Planets per 100 stars, from {counted(self.about['planets'], 'candidate')}"
        grid = self._per_hundred().map(
            lambda e: format_summary(e) if "upper" in e else "no exposure"
        )
        return ", ".join([source, *self.about["corrections"]]), grid, self.warnings


def fit_binned(
    planets: Catalogs | pd.DataFrame,
    completeness: xr.Dataset,
    edges: Mapping[str, ArrayLike],
    *,
    subdivide: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
) -> BinnedFit:
    """The rate in each bin of ``edges``, as in ``{"period": [10, 20, 40], "radius": [1, 2, 4]}``.

    Each bin is cut into ``subdivide`` parts a side, whose rates are added up, because a mean
    exposure biases a bin in which completeness varies. By default no part is wider than a factor
    of 1.2.
    """
    data, about = tabulate(planets, completeness, edges, subdivide, seed)
    about["seed"] = int(generator(seed, "binned").integers(2**62))
    if not data["exposure"].any():
        raise InputError("The survey has no exposure in any bin.")
    fit = BinnedFit(xr.Dataset(), data, about)
    boxes, shape = fit.boxes(), tuple(len(values) - 1 for values in fit.edges.values())
    draws = int(np.clip(_TABLE_VALUES // (CHAINS * len(boxes)), _LEAST_DRAWS, _DRAWS))
    rates, found, filled = np.zeros((CHAINS * draws, len(boxes))), [], []

    def estimate(box: Box) -> tuple[Array, float, float]:
        counts, _, _, share = fit._parts(box)
        return fit._draws(box, len(rates)), counts.sum(axis=1).mean(), share

    results = track(kernels.map_chunks(estimate, boxes, workers), "Bins", len(boxes))
    for index, (values, count, share) in enumerate(results):
        rates[: len(values), index] = values
        found.append(count)
        filled.append(share)
    if blind := sum(share < 1 - 1e-12 for share in filled):
        about["warnings"].append(
            f"The survey has no exposure in all or part of {counted(blind, 'bin')}. A box that "
            "holds such a part gives it the rate of the rest, and is marked as an extrapolation."
        )
        note(about["warnings"][-1])
    if unknown := int(np.sum(np.percentile(rates, 84, axis=0) > fit.rate().interval(0.95)[1])):
        about["warnings"].append(
            f"The survey could hardly see {counted(unknown, 'bin')}, which may hold more planets "
            "than the whole grid's total: a larger box assumes that they hold few. Narrow the grid."
        )
        note(about["warnings"][-1])
    bins = tuple(f"{name}_bin" for name in fit.edges)
    fit.data = data.assign(
        planets=(bins, np.reshape(found, shape)), filled=(bins, np.reshape(filled, shape))
    )
    fit.posterior = xr.Dataset(
        {"rate": (("chain", "draw", *fit.edges), rates.reshape(CHAINS, draws, *shape))},
        {k: v for item in fit.edges.items() for k, v in cell_coordinates(*item).items()},
    )
    return fit
