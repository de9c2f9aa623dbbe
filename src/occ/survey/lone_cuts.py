"""Finds a cut that was made on the candidates alone, and so is missing from their completeness.

``planets[planets.teff < 5300]`` with the map of all the stars gives a fraction of the true rate.
Such a cut shows as a clean edge: of the candidates that were read, all beyond it are gone.
"""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from occ.support.columns import source_of
from occ.support.errors import InputError
from occ.support.types import Integers, Mask, Vector
from occ.survey.boxes import Box, describe
from occ.survey.identity import star_ids, star_keys
from occ.survey.provenance import HOST_COLUMNS, STAR_SAMPLE, rosters_of
from occ.survey.star_sets import StarSet

# Fewer than this may be a user's own false positives, and move a rate by little.
_FEWEST_LOST, _LEAST_LOST_SHARE = 10, 0.02
_LOG_CHANCE = np.log(1e-9)


def _inside(table: pd.DataFrame, region: Box) -> Mask:
    inside = np.ones(len(table), dtype=bool)
    for name, (low, high) in region.items():
        values = pd.to_numeric(table[name], errors="coerce").to_numpy(float, na_value=np.nan)
        inside &= (values >= low) & (values <= high)
    return inside


def _lost_end(values: Vector, kept: Vector) -> str | None:
    """The end of ``values`` that ``kept`` lacks, if a blind choice would not have lost it."""
    values, kept = values[np.isfinite(values)], kept[np.isfinite(kept)]
    if not len(kept):
        return None
    ends = {
        f"below {kept.min():.4g}": values < kept.min(),
        f"above {kept.max():.4g}": values > kept.max(),
    }
    for end, is_lost in ends.items():
        total, lost = len(values), int(is_lost.sum())
        chosen = min(len(kept), total - lost)
        # The chance that so many, picked at random, all miss that end.
        ways = gammaln(np.array([total - lost, total - chosen, total, total - lost - chosen]) + 1)
        is_many = lost >= max(_FEWEST_LOST, _LEAST_LOST_SHARE * total)
        if is_many and ways[:2].sum() - ways[2:].sum() < _LOG_CHANCE:
            return end
    return None


def _check_roster(planets: pd.DataFrame, roster: pd.DataFrame, region: Box) -> None:
    def refuse(name: str, end: str, advice: str) -> InputError:
        return InputError(
            f"{source_of(planets)}: within {describe(region)}, all the candidates with {name} "
            f"{end} have been cut since they were read, so the rate would be too low. {advice} "
            f"If they really are not planets, drop the column {STAR_SAMPLE}."
        )

    for name in region:
        if end := _lost_end(roster[name].to_numpy(), planets[name].to_numpy(float)):
            raise refuse(name, end, "Keep them, or fit only the range that is left.")
    key = roster.columns[0]
    if key not in star_keys(planets):
        return
    hosts = roster.drop_duplicates(key)
    ids: Integers = star_ids(hosts, key)
    is_kept = np.isin(ids, star_ids(planets, key))
    for name in hosts.columns.intersection(HOST_COLUMNS):
        values = hosts[name].to_numpy()
        if end := _lost_end(values, values[is_kept]):
            raise refuse(name, end, "Cut the stars in the same way, and make the map of those.")


def refuse_lone_cuts(planets: pd.DataFrame, stars: StarSet | None, region: Box) -> None:
    """Raise if a part of the region, or a kind of the map's stars, has lost all its candidates."""
    for roster in rosters_of(planets):
        if stars is None or not all(name in roster and name in planets for name in region):
            continue
        wanted, hosts = _inside(roster, region), stars.rows_of(roster)
        wanted &= True if hosts is None else hosts >= 0
        _check_roster(planets[_inside(planets, region)], roster[wanted], region)
