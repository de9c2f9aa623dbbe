"""Checks that some candidates and a completeness map describe the same survey."""

import numpy as np
import pandas as pd
import xarray as xr

from occ.support.errors import InputError
from occ.support.notes import counted, note
from occ.survey.boxes import Box
from occ.survey.catalog_draws import Catalogs, as_catalogs, draw_catalogs
from occ.survey.maps import check_coverage
from occ.survey.provenance import score_cut_of

# Between points further apart than this factor, a straight line misses completeness by percents.
_WIDEST_STEP = 1.3


def _check_score_cut(table: pd.DataFrame, completeness: xr.Dataset) -> None:
    theirs = score_cut_of(table)
    if (own := completeness.attrs.get("score_cut", theirs)) != theirs:
        raise InputError(
            f"The candidates have a score cut of {theirs:g}, but the map's vetting completeness is "
            f"for one of {own:g}. Fit it again: occ.fit_vetting(..., score_cut={theirs:g})."
        )


def _on_the_maps_stars(catalogs: Catalogs, completeness: xr.Dataset) -> tuple[Catalogs, list[str]]:
    table, stars = catalogs.table, completeness.attrs.get("stars", 0)
    cautions: list[str] = []
    if "kepids" not in completeness.attrs:
        return catalogs, cautions
    if table.attrs.get("stars", stars) < stars:
        cautions.append(
            f"The candidates were read for {counted(table.attrs['stars'], 'star')}, but the map is "
            f"of {stars:,}, so the rates are too low. Give both the same stars."
        )
    if "kepid" not in table:
        return catalogs, cautions
    ours = table["kepid"].isin(np.ravel(completeness.attrs["kepids"])).to_numpy()
    if ours.all():
        return catalogs, cautions
    if not ours.any():
        return catalogs, [*cautions, "No candidate's host is among the map's stars."]
    note(f"Left out {counted(int((~ours).sum()), 'candidate')} of stars that are not the map's.")
    return catalogs.of_rows(ours), cautions


def _coarse_axes(completeness: xr.Dataset, region: Box) -> list[str]:
    cautions = []
    for name, (low, high) in region.items():
        points = completeness[name].to_numpy()
        steps = (points[1:] / points[:-1])[(points[1:] > low) & (points[:-1] < high)]
        if f"{name}_min" not in completeness.coords and steps.max(initial=1) > _WIDEST_STEP:
            cautions.append(
                f"The map's {name} points are up to a factor of {steps.max():.2g} apart, which "
                "can bias the rates. Use a finer grid, such as occ.completeness_grid gives."
            )
    return cautions


def match(
    planets: Catalogs | pd.DataFrame, completeness: xr.Dataset, region: Box, seed: int | None
) -> tuple[Catalogs, list[str]]:
    """The catalogs to fit with this map over the planets' axes, and any reasons for caution.

    A plain table's own ``reliability`` column is honoured. Candidates of other stars than the
    map's are left out, since their completeness is not in it.
    """
    check_coverage(completeness, region)
    if isinstance(planets, pd.DataFrame) and "reliability" in planets:
        planets = draw_catalogs(planets, seed=seed)
    catalogs, cautions = _on_the_maps_stars(as_catalogs(planets), completeness)
    table = catalogs.table
    _check_score_cut(table, completeness)
    if "kepoi_name" in table and (repeats := int(table["kepoi_name"].dropna().duplicated().sum())):
        cautions.append(f"A kepoi_name is repeated in {counted(repeats, 'row')}, and each counts.")
    cautions += _coarse_axes(completeness, region)
    for caution in cautions:
        note(caution)
    return catalogs, cautions
