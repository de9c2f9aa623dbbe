"""Applies a user's ``where`` to candidates, without parting them from their stars."""

from collections.abc import Iterable

import pandas as pd

from occ.tables.catalogs import KOI_COPIES
from occ.tables.conditions import Condition
from occ.tables.meaning import Meaning
from occ.tables.names import with_columns
from occ.tables.reading import drop_rows

Where = str | Iterable[str] | None
# What a candidate takes from its host, and the name of each among the stars.
_FROM_HOST = {"teff": "teff", "feh": "feh", "star_mass": "mass", "star_radius": "radius"}


def conditions_of(where: Where) -> list[Condition]:
    """A user's one or more conditions."""
    if where is None:
        return []
    texts = where if isinstance(where, Iterable) and not isinstance(where, str) else [where]
    conditions = [Condition(text) for text in texts]
    for condition in conditions:
        if {"score", KOI_COPIES["score"]} & set(condition.columns):
            raise condition.error("changes the completeness, which must know of it. Use score_cut")
    return conditions


def is_about_hosts(condition: Condition, meaning: Meaning) -> bool:
    """Whether a condition selects stars. It may not select among their planets too."""
    published = (name for c in meaning.catalogs for names in c.stars.values() for name in names)
    of_stars = {column for name in ("logg", *published) for column in meaning.header.alike(name)}
    if named := [name for name in condition.columns if name in of_stars - {*_FROM_HOST}]:
        raise condition.error(
            f"drops planets by their star's {named[0]}, but those stars would still count. Cut the "
            "stars instead"
        )
    about_hosts = [name in _FROM_HOST for name in condition.columns]
    if any(about_hosts) and not all(about_hosts):
        raise condition.error("is about both stars and planets. Give a list, with one cut for each")
    return all(about_hosts)


def stars_meeting(stars: pd.DataFrame, condition: Condition) -> pd.DataFrame:
    """The stars that a condition on hosts leaves. A rate is per star, so the others must go too."""
    names = {ours: stars[name] for ours, name in _FROM_HOST.items() if name in stars}
    properties = pd.DataFrame(names, index=stars.index)
    properties.attrs = dict(stars.attrs)
    return stars[condition(properties)]


def rows_meeting(
    table: pd.DataFrame, conditions: list[Condition], as_written: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The rows that meet every condition, which may also name columns ``as_written``."""
    view = table
    if conditions and as_written is not None:
        view = with_columns(
            table, {c: as_written[c].array for c in as_written.columns if c not in table}
        )
    for condition in conditions:
        meets = condition(view)
        table, view = drop_rows(table, ~meets, f'fails "{condition.text}"'), view[meets]
    return table
