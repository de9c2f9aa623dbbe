"""Draws the rate in each bin of a grid."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from occ.binned.result import DRAWS, BinnedFit
from occ.sampling.ensemble import CHAINS
from occ.support.constants import DEFAULT_SEED
from occ.support.errors import InputError
from occ.support.notes import counted, note
from occ.survey.catalog_draws import Catalogs
from occ.survey.cell_fits import tabulate
from occ.survey.maps import grid_coordinates
from occ.survey.survey import Survey

# A table of very many bins gets fewer draws of each, to keep to about this many in all.
_TABLE_VALUES, _LEAST_DRAWS = 5_000_000, 250


def _cautions(fit: BinnedFit) -> list[str]:
    cautions = []
    if blind := int(np.sum(fit.filled_shares() < 1 - 1e-12)):
        cautions.append(
            f"The survey has no exposure in all or part of {counted(blind, 'bin')}. A box that "
            "holds such a part gives it the rate of the rest, and is marked as an extrapolation."
        )
    if unknown := int(np.sum(fit.table()["upper"] > fit.rate().interval(0.95)[1])):
        cautions.append(
            f"The survey could hardly see {counted(unknown, 'bin')}, which may hold more planets "
            "than the whole grid's total: a larger box assumes that they hold few. Narrow the grid."
        )
    return cautions


def fit_binned(
    planets: Catalogs | pd.DataFrame,
    completeness: xr.Dataset,
    edges: Mapping[str, ArrayLike],
    *,
    subdivide: int | None = None,
    seed: int | None = DEFAULT_SEED,
    workers: int | None = None,
) -> BinnedFit:
    """The rate in each bin of ``edges``, as in ``{"period": [10, 20, 40], "radius": [1, 2, 4]}``.

    Each bin is cut into ``subdivide`` parts a side, whose rates are added up, because a mean
    exposure biases a bin in which completeness varies. By default no part is wider than a factor
    of 1.2.
    """
    data, facts = tabulate(Survey(planets, completeness, seed=seed), edges, subdivide, seed)
    if not data["exposure"].any():
        raise InputError("The survey has no exposure in any bin.")
    undrawn = BinnedFit(xr.Dataset(), data, facts)
    draws = int(np.clip(_TABLE_VALUES // (CHAINS * len(undrawn.boxes())), _LEAST_DRAWS, DRAWS))
    rates = undrawn.cell_count_draws(CHAINS * draws, workers)
    posterior = xr.Dataset(
        {"rate": (("chain", "draw", *facts.edges), rates.reshape(CHAINS, draws, *rates.shape[1:]))},
        grid_coordinates(undrawn.edges),
    )
    fit = BinnedFit(posterior, data, facts)
    fit.facts = replace(facts, warnings=tuple(_cautions(fit)))
    for warning in fit.warnings:
        note(warning)
    return fit
