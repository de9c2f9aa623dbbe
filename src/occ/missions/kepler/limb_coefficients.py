"""Each star's limb darkening, from its table's columns."""

import numpy as np
import pandas as pd

from occ.selection.geometry import star_values
from occ.support.columns import refuse_rows
from occ.support.notes import counted, note
from occ.support.types import Vector
from occ.tables.stars import LIMB_COEFFICIENTS

_LINEAR_LIMB_LAW = (0.0, 0.6, 0.0, 0.0)


def limb_darkening(stars: pd.DataFrame) -> list[Vector]:
    """Each of the four coefficients, for every star."""
    if not any(column in stars for column in LIMB_COEFFICIENTS):
        note(
            "The table has no limb darkening, so the linear law with u = 0.6 is assumed for "
            f"{counted(len(stars), 'star')}."
        )
        return [np.broadcast_to(value, len(stars)) for value in _LINEAR_LIMB_LAW]

    limb = [star_values(stars, column, -20, 20) for column in LIMB_COEFFICIENTS]
    dark = limb[0] / 5 + limb[1] * (2 / 6) + limb[2] * (3 / 7) + limb[3] * (4 / 8) >= 1
    refuse_rows(stars, dark, "limbdark_coeff1 to 4 that leave the star no light", noun="star")
    return limb
