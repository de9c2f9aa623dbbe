"""Draws the rate in each bin of a grid."""

import math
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
from occ.support.types import Array
from occ.survey.catalog_draws import Catalogs
from occ.survey.cell_fits import tabulate
from occ.survey.estimates import PERCENTILES
from occ.survey.maps import grid_coordinates
from occ.survey.survey import Survey

# A table of very many bins gets fewer draws of each, to keep to about this many in all.
_TABLE_VALUES, _LEAST_DRAWS = 5_000_000, 250


def _cautions(fit: BinnedFit, rates: Array) -> list[str]:
    """``rates`` is (x, y, draw)."""
    cautions = []
    if blind := int(np.sum(fit.filled_shares() < 1 - 1e-12)):
        cautions.append(
            f"The survey has no exposure in all or part of {counted(blind, 'bin')}. A box that "
            "holds such a part gives it the rate of the rest, and is marked as an extrapolation."
        )
    most = np.percentile(fit.grid_count_draws(_LEAST_DRAWS * CHAINS), 97.5)
    if unknown := int(np.sum(np.mean(rates > most, axis=-1) > PERCENTILES[0] / 100)):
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
    bins = math.prod(len(values) - 1 for values in facts.edges.values())
    draws = int(np.clip(_TABLE_VALUES // (CHAINS * bins), _LEAST_DRAWS, DRAWS))
    rates = undrawn.cell_count_draws(CHAINS * draws, workers)
    by_chain = rates.reshape(*rates.shape[:2], CHAINS, draws).transpose(2, 3, 0, 1)
    variables = {"rate": (("chain", "draw", *facts.edges), by_chain)}
    facts = replace(facts, warnings=tuple(_cautions(undrawn, rates)))
    fit = BinnedFit(xr.Dataset(variables, grid_coordinates(undrawn.edges)), data, facts)
    for warning in fit.warnings:
        note(warning)
    return fit
