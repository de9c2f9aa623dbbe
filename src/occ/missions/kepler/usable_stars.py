"""The gaps in real stellar tables, and the stars that they leave without a completeness."""

import pandas as pd

from occ.support.columns import name_rows
from occ.support.notes import counted
from occ.support.types import Mask
from occ.tables.catalogs import CDPP_COLUMNS
from occ.tables.stars import LIMB_COEFFICIENTS

# For feh and av, 0 is a measurement.
_NEVER_ZERO = ("teff", "radius", "mass", "logg", "dens", "dist")


def zeros_as_missing(stars: pd.DataFrame) -> pd.DataFrame:
    """The table with a blank for each property of 0, which is DR25's way to say none."""
    columns = [name for name in _NEVER_ZERO if name in stars and (stars[name] == 0).any()]
    return stars.assign(**{name: stars[name].mask(stars[name] == 0) for name in columns})


def _lacks_positive(stars: pd.DataFrame, *columns: str) -> Mask:
    values = stars.filter(columns)
    return (values.isna() | (values <= 0)).any(axis="columns").to_numpy()


def _lacks(stars: pd.DataFrame, *columns: str) -> Mask:
    return stars.filter(columns).isna().any(axis="columns").to_numpy()


def _gaps(stars: pd.DataFrame) -> dict[str, Mask]:
    """The stars that lack each value.

    A column that is absent altogether is no gap: it may have a fallback, or not be needed.
    """
    masses = stars.filter(["mass", "logg"])
    return {
        "teff": _lacks_positive(stars, "teff"),
        "radius": _lacks_positive(stars, "radius"),
        "mass or logg": masses.isna().all(axis="columns").to_numpy() & (not masses.empty),
        "limb darkening": _lacks(stars, *LIMB_COEFFICIENTS),
        "dataspan": _lacks_positive(stars, "dataspan"),
        "dutycycle": _lacks_positive(stars, "dutycycle"),
        "CDPP": _lacks_positive(stars, *CDPP_COLUMNS),
        "CDPP slope": _lacks(stars, "cdppslplong", "cdppslpshrt"),
    }


def is_usable(stars: pd.DataFrame) -> Mask:
    """Which stars have all that their completeness and their planets' properties need."""
    return ~pd.DataFrame(_gaps(stars)).any(axis="columns").to_numpy()


def describe_unusable(stars: pd.DataFrame) -> str:
    """A sentence that counts these stars by what they lack."""
    reasons = [
        f"{rows.sum():,} with no {value} ({name_rows(stars, rows)})"
        for value, rows in _gaps(stars).items()
        if rows.any()
    ]
    return f"Left out {counted(len(stars), 'star')}, and any candidates: {'; '.join(reasons)}."
