"""The MES at which the kernels hold an efficiency curve.

They are 0, then DR25's 81 evenly spaced knots, then a tail that is even in 1 / MES. So finding a
value's place among them takes no search and no logarithm.
"""

import numpy as np

from occ.support.types import Vector

EVEN_KNOTS = (9.5 + np.arange(81)) / 3
TAIL_STEPS = 15
_TAIL = EVEN_KNOTS[-1] * TAIL_STEPS / np.arange(TAIL_STEPS - 1, 0, -1)
KNOTS: Vector = np.r_[0, EVEN_KNOTS, _TAIL]
