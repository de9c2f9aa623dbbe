"""The MES at which the kernels hold an efficiency curve.

They are 0, then DR25's 81 evenly spaced knots, then a tail that is even in 1 / MES. So finding a
value's place among them takes no search and no logarithm.
"""

import numpy as np

from occ.support.interpolation import place_in
from occ.support.types import Vector

EVEN_KNOTS = (9.5 + np.arange(81)) / 3
TAIL_STEPS = 15
_TAIL = EVEN_KNOTS[-1] * TAIL_STEPS / np.arange(TAIL_STEPS - 1, 0, -1)
KNOTS: Vector = np.r_[0, EVEN_KNOTS, _TAIL]


def knot_place(mes: Vector) -> Vector:
    """Each MES's place among the knots, held at the last."""
    last_even = EVEN_KNOTS[-1]
    in_tail = len(EVEN_KNOTS) + place_in(
        -1 / KNOTS[len(EVEN_KNOTS) :], -1 / np.maximum(mes, last_even)
    )
    return np.where(mes > last_even, in_tail, place_in(KNOTS, mes))
