"""Each star's limb darkening, from its table's columns."""

import numpy as np
import pandas as pd

from occ.selection.geometry import CUT_ADVICE
from occ.support.columns import numbers, refuse_rows
from occ.support.notes import counted, note
from occ.support.types import Matrix
from occ.tables.stars import LIMB_COEFFICIENTS

_LINEAR_LIMB_LAW = (0.0, 0.6, 0.0, 0.0)


def limb_darkening(stars: pd.DataFrame) -> Matrix:
    """The four coefficients of each star."""
    if not any(column in stars for column in LIMB_COEFFICIENTS):
        note(
            "The table has no limb darkening, so the linear law with u = 0.6 is assumed for "
            f"{counted(len(stars), 'star')}."
        )
        return np.tile(_LINEAR_LIMB_LAW, (len(stars), 1))

    limb = np.column_stack(
        [
            numbers(stars, column, -20, 20, noun="star", advice=CUT_ADVICE)
            for column in LIMB_COEFFICIENTS
        ]
    )
    dark = limb @ (np.arange(1, 5) / np.arange(5, 9)) >= 1
    refuse_rows(stars, dark, "limbdark_coeff1 to 4 that leave the star no light", noun="star")
    return limb
