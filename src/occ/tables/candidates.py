"""Reads planet candidates, and joins them to their hosts and false-positive probabilities."""

from typing import Any

import numpy as np
import pandas as pd

from occ.support.columns import numbers, refuse_rows, require_columns, source_of
from occ.support.errors import InputError, choose
from occ.support.notes import counted, note
from occ.support.types import Vector
from occ.survey.identity import refuse_repeated_planets
from occ.survey.provenance import checked_score_cut, with_score_cut
from occ.tables import catalogs
from occ.tables.hosts import host_columns, in_sample, optional, radius_from_ratio
from occ.tables.names import (
    COORDINATES,
    ERRORS,
    HOSTNAME,
    KEPLER_NUMBER,
    Known,
    adopt,
    clean_star_names,
    with_columns,
    yes_or_no,
)
from occ.tables.reading import Columns, Source, drop_rows, read_table
from occ.tables.stars import read_stars

FPP_PERIOD_TOLERANCE = 0.01

_TEXT = Known(numeric=False)
_FPP = Known(("fpp_prob",), "")
_KNOWN = {
    catalogs.KEPLER_KEY: KEPLER_NUMBER,
    "hostname": HOSTNAME,
    catalogs.KOI_NAME: _TEXT,
    catalogs.KEPLERS_VERDICT: _TEXT,
    "disposition": Known(("Disp", "tfopwg_disp"), numeric=False),
    catalogs.ARCHIVES_VERDICT: _TEXT,
    catalogs.KOI_PERIOD: Known(unit="d"),
    catalogs.KOI_RADIUS: Known(unit="earthRad"),
    **dict.fromkeys(
        (catalogs.KOI_RATIO, catalogs.KOI_SCORE, catalogs.KOI_MES, "mes", "score"), Known()
    ),
    **COORDINATES,
    "fpp": _FPP,
    "reliability": Known(unit=""),
}
_FPP_KNOWN = {catalogs.KOI_NAME: _TEXT, "fpp": _FPP, "period": Known((catalogs.FPP_PERIOD,), "d")}
_FROM_ARCHIVE = {
    "period": catalogs.KOI_PERIOD,
    "mes": catalogs.KOI_MES,
    "score": catalogs.KOI_SCORE,
}
# Kepler's own verdict comes first: the archive's also uses follow-up, which is not uniform.
_DISPOSITIONS = (catalogs.KEPLERS_VERDICT, "disposition", catalogs.ARCHIVES_VERDICT)
_PLANET = ("CANDIDATE", "CONFIRMED", "PC", "CP", "KP")
_NOT_PLANET = ("FALSE POSITIVE", "NOT DISPOSITIONED", "REFUTED", "FP", "FA")
# For each choice of radius, the columns to take it from, best first.
_RADIUS_SOURCES = {
    "ratio": (catalogs.KOI_RATIO, "radius", catalogs.KOI_RADIUS),
    "catalog": (catalogs.KOI_RADIUS, "radius"),
}


def _with_fpp(table: pd.DataFrame, source: Source, names: "pd.Series[Any]") -> pd.DataFrame:
    """The table with each candidate's FPP. ``names`` are all its KOIs, before any were dropped."""
    found = adopt(read_table(source), _FPP_KNOWN)
    require_columns(
        found, [catalogs.KOI_NAME, "fpp"], "The archive calls the probability fpp_prob."
    )
    keys = pd.Index(found[catalogs.KOI_NAME].astype("string").str.upper())
    refuse_rows(found, found[catalogs.KOI_NAME].isna().to_numpy(), f"no {catalogs.KOI_NAME}")
    refuse_rows(found, keys.duplicated(), f"a duplicate {catalogs.KOI_NAME}")
    if len(names) and not names.astype("string").str.upper().isin(keys).any():
        raise InputError(
            f"{source_of(found)}: no {catalogs.KOI_NAME} is one of {source_of(table)}'s."
        )
    place = keys.get_indexer(pd.Index(table[catalogs.KOI_NAME].astype("string").str.upper()))
    fpp = np.where(place < 0, np.nan, optional(found, "fpp", low=0, high=1)[place])
    gap = np.abs(optional(found, "period")[place] - optional(table, "period"))
    if (other := (gap > FPP_PERIOD_TOLERANCE) & np.isfinite(fpp)).any():
        note(
            f"FPP counts as 1 for {counted(int(other.sum()), 'candidate')} whose period in "
            f"{source_of(found)} is more than {FPP_PERIOD_TOLERANCE} d off."
        )
    return table.assign(fpp=np.where(other, 1, fpp))


def read_candidates(
    source: Source,
    stars: Source | None = None,
    fpp: Source | None = None,
    *,
    radius: str = "ratio",
    score_cut: float | None = None,
    columns: Columns = None,
) -> pd.DataFrame:
    """Read planet candidates, from the archive's KOI table or from a plain list of planets.

    With ``stars``, only their candidates are kept, and each gains its host's ``teff``, ``feh``,
    ``star_mass``, ``star_radius`` and its own ``instellation``. A KOI's radius is its ratio times
    its host's, or the catalog's with ``radius="catalog"``. ``fpp`` is a table of false-positive
    probabilities. ``score_cut`` drops candidates whose Robovetter score is below it.
    ``attrs["dropped"]`` counts the rows left out, by reason.
    """
    sources = choose("radius", radius, _RADIUS_SOURCES)
    score_cut = checked_score_cut(score_cut)
    everything = table = clean_star_names(adopt(read_table(source, columns), _KNOWN))
    copies = {
        ours: old for ours, old in _FROM_ARCHIVE.items() if old in table and ours not in table
    }
    table = with_columns(table, {ours: table[old].to_numpy() for ours, old in copies.items()})
    table.attrs["dropped"] = {}

    if column := next((c for c in _DISPOSITIONS if c in table), None):
        table = drop_rows(table, ~yes_or_no(table, column, _PLANET, _NOT_PLANET), "not a candidate")
    elif catalogs.KOI_PERIOD in table:
        advice = "KOIs include false positives. If these have none, add it, saying CANDIDATE."
        require_columns(table, [catalogs.KEPLERS_VERDICT], advice)
    refuse_repeated_planets(table)
    sample = None if stars is None else read_stars(stars)
    if sample is not None:
        table = in_sample(table, sample)
    if score_cut is not None:
        low = numbers(table, "score", 0, 1, noun="candidate") < score_cut
        table = with_score_cut(drop_rows(table, low, f"score below {score_cut:g}"), score_cut)

    usable = [c for c in sources if c in table and (c != catalogs.KOI_RATIO or sample is not None)]
    origin = "radius" if "radius" in (columns or {}) else next(iter(usable), None)
    if origin is None and catalogs.KOI_RATIO in table:
        needs = "the stars" if radius == "ratio" else catalogs.KOI_RADIUS
        raise InputError(f'{source_of(table)}: radius = "{radius}" needs {needs}.')
    if origin in (catalogs.KOI_RATIO, catalogs.KOI_RADIUS):
        # The pipeline's transit fit failed for a few KOIs.
        unfitted = np.isnan(optional(table, origin, positive=True, noun="candidate"))
        table = drop_rows(table, unfitted, f"no {origin}", routine=False)
        table = table.drop(columns=["radius" + end for end in ("_err", *ERRORS)], errors="ignore")
    if origin == catalogs.KOI_RADIUS:
        if radius == "ratio":
            lacking = (
                "No stars are given" if sample is None else f"There is no {catalogs.KOI_RATIO}"
            )
            note(f"{lacking}, so planet radii are the {catalogs.KOI_RADIUS} of {source_of(table)}.")
        ends = [end for end in ("", *ERRORS) if origin + end in table]
        table = with_columns(table, {"radius" + end: table[origin + end].array for end in ends})
    hosts = None if sample is None else sample.iloc[table.pop("_host").to_numpy()]
    if hosts is not None and origin == catalogs.KOI_RATIO:
        table = with_columns(table, radius_from_ratio(table, hosts))
    _check_values(table)
    if hosts is not None:
        table = with_columns(table, host_columns(table, hosts))

    if fpp is not None:
        require_columns(
            table, [catalogs.KOI_NAME], "Without it, put the FPP in a column named fpp."
        )
        table = _with_fpp(table, fpp, everything[catalogs.KOI_NAME])
    return table.assign(fpp=false_positive_probability(table)) if "fpp" in table else table


def false_positive_probability(planets: pd.DataFrame) -> Vector:
    """The column ``fpp``, which counts as 1 where it is missing."""
    fpp = numbers(planets, "fpp", 0, 1, allow_missing=True, noun="candidate")
    if unknown := int(np.isnan(fpp).sum()):
        note(f"FPP counts as 1 for {counted(unknown, 'candidate')} with none given.")
    return np.nan_to_num(fpp, nan=1.0)


def _check_values(table: pd.DataFrame) -> None:
    coordinates = [name for name in COORDINATES if name in table]
    for name in coordinates:
        # Of more than two, we cannot yet tell which the fit will need.
        numbers(table, name, positive=True, allow_missing=len(coordinates) > 2, noun="candidate")
    optional(table, "mes", positive=True, noun="candidate")
    for name in ("score", "fpp"):
        optional(table, name, low=0, high=1, noun="candidate")
    if "reliability" in table:
        numbers(table, "reliability", 0, 1, noun="candidate")
