"""How some candidates were selected, kept in two of their columns.

``star_sample`` says which stars they were read for, and ``score_cut`` what cut they passed. Columns
survive a merge, which ``attrs`` does not. Both are categorical, so that even a table with no rows
still holds them.
"""

import re
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from occ.support.columns import source_of
from occ.support.errors import InputError
from occ.support.notes import counted
from occ.survey.identity import ORBITS, SIZES, copies_of
from occ.survey.star_sets import StarSet

STAR_SAMPLE, SCORE_CUT = "star_sample", "score_cut"
HOST_COLUMNS = ["teff", "feh", "star_mass", "star_radius"]
_ROSTER_COLUMNS = [*ORBITS, *SIZES, *HOST_COLUMNS]
_LABEL = re.compile(r"(?P<count>\d+) stars by (?P<key>\w+) (?P<checksum>[0-9a-f]{16})")
_READ_AGAIN = "Read the candidates from their whole catalog again, for those stars."


class UnknownSampleError(InputError):
    """Candidates from a file, whose label does not say if their sample holds some other stars."""


class _SampleLabel(str):
    """Text that sums up a sample, such as a file can hold.

    In memory it carries the stars too, and ``rosters`` of the candidates before any cut: their
    hosts' key, and then their places on each axis.
    """

    stars: StarSet
    rosters: tuple[pd.DataFrame, ...] = ()

    @classmethod
    def of(cls, stars: StarSet) -> Self:
        key = next(iter(stars.ids))
        label = cls(f"{stars.count} stars by {key} {stars.checksum(key):016x}")
        label.stars = stars
        return label


def _stamped(table: pd.DataFrame, name: str, value: object) -> pd.DataFrame:
    categories = pd.Index([value], dtype=object if isinstance(value, str) else float)
    column = pd.Categorical.from_codes(np.zeros(len(table), np.int8), categories)
    stamped = table.drop(columns=copies_of(table, name))
    return stamped.assign(**{name: column})


def _values(column: "pd.Series[Any]") -> list[Any]:
    if column.empty and isinstance(column.dtype, pd.CategoricalDtype):
        return list(column.dtype.categories)
    return list(column.dropna().unique())


def with_sample(planets: pd.DataFrame, stars: StarSet) -> pd.DataFrame:
    """The candidates, marked as all that these stars have."""
    return _stamped(planets, STAR_SAMPLE, _SampleLabel.of(stars))


def record_roster(planets: pd.DataFrame, uncut: pd.DataFrame, source: pd.DataFrame) -> None:
    """Add to the label that ``with_sample`` has just given: the candidates before any cut.

    The ``source`` that they were read from may itself have been read and cut before.
    """
    (label,) = planets[STAR_SAMPLE].cat.categories
    key = next(iter(label.stars.ids))
    values = {
        name: uncut[name].to_numpy(float, copy=True, na_value=np.nan)
        for name in _ROSTER_COLUMNS
        if name in uncut and uncut[name].dtype.kind in "fiu"
    }
    roster = pd.DataFrame({key: uncut[key].array.copy()} | values, copy=False)
    label.rosters = (*rosters_of(source), roster)


def rosters_of(planets: pd.DataFrame) -> list[pd.DataFrame]:
    """The candidates before any cut, as far as their labels still know."""
    labels = [each for name in copies_of(planets, STAR_SAMPLE) for each in _values(planets[name])]
    return [roster for label in labels for roster in getattr(label, "rosters", ())]


def _count_unread(labels: list[Any], stars: StarSet) -> int | None:
    """How many of the stars are in none of the labels' samples, or None if we cannot tell."""
    samples = [getattr(label, "stars", StarSet(0)) for label in labels]
    for key, ids in stars.ids.items():
        if all(key in sample.ids for sample in samples):
            return int(np.sum(~np.isin(ids, np.concatenate([each.ids[key] for each in samples]))))
    return None


def _is_same_sample(labels: list[Any], stars: StarSet) -> bool:
    """Whether the labels' text adds up to just these stars, as far as those are known."""
    matches = [match for label in labels if (match := _LABEL.fullmatch(str(label)))]
    if sum(int(match["count"]) for match in matches) != stars.count:
        return False
    if (key := matches[0]["key"]) not in stars.ids:
        return True
    return sum(int(match["checksum"], 16) for match in matches) % 2**64 == stars.checksum(key)


def check_sample(planets: pd.DataFrame, stars: StarSet, whose: str, *, exact: bool) -> None:
    """Raise if the candidates were read for a sample that lacks some of ``stars``.

    With ``exact``, that sample may hold no others either. ``whose`` is "the map's" or the like.
    """
    for column in copies_of(planets, STAR_SAMPLE):
        labels = _values(planets[column])
        if not labels or _is_same_sample(labels, stars):
            continue
        unread = _count_unread(labels, stars)
        read_for = f"{source_of(planets)}: the candidates were read for"
        theirs = f"{whose} {counted(stars.count, 'star')}"
        if unread:
            raise InputError(
                f"{read_for} a sample that lacks {unread:,} of {theirs}, whose planets are thus "
                f"missing. {_READ_AGAIN}"
            )
        sizes = " and ".join(str(label).partition(" by ")[0] for label in labels)
        if exact:
            raise InputError(
                f"{read_for} {sizes}, not for {theirs}, and no star key tells which of them "
                "belong. Give both the same table of stars, with the column that names them."
            )
        if unread is None:
            raise UnknownSampleError(
                f"{read_for} {sizes}, and a saved table does not say whether {theirs} are all "
                f"among those. {_READ_AGAIN} Or read this table for its own stars, and cut them "
                f"afterwards. If you know that no star is new, drop the column {column}."
            )


def has_sample(planets: pd.DataFrame) -> bool:
    """Whether the candidates say which stars they were read for."""
    return any(_values(planets[column]) for column in copies_of(planets, STAR_SAMPLE))


def checked_score_cut(score_cut: object) -> float | None:
    """A user's score cut."""
    if score_cut is None:
        return None
    if (
        isinstance(score_cut, bool)
        or not isinstance(score_cut, Real)
        or not 0 <= float(score_cut) <= 1
    ):
        raise InputError(f"score_cut must be a number from 0 to 1, not {score_cut!r}.")
    return float(score_cut)


def score_cut_of(planets: pd.DataFrame) -> float:
    """The score cut that the candidates have passed, which is 0 for none."""
    highest = 0.0
    for column in copies_of(planets, SCORE_CUT):
        cuts = {checked_score_cut(cut) or 0.0 for cut in _values(planets[column])}
        if planets[column].isna().any():
            cuts.add(0.0)
        if len(cuts) > 1:
            raise InputError(
                f"{source_of(planets)}: some candidates have a score cut of {max(cuts):g} and "
                f"others of {min(cuts):g}, so no one completeness fits them. Cut them all alike."
            )
        highest = max([highest, *cuts])
    return highest


def with_score_cut(planets: pd.DataFrame, score_cut: float) -> pd.DataFrame:
    """The candidates, marked as having passed this cut, or any stricter one from before."""
    earlier = [cut for column in copies_of(planets, SCORE_CUT) for cut in _values(planets[column])]
    if max(earlier, default=0) > score_cut:
        return planets
    return _stamped(planets, SCORE_CUT, score_cut)
