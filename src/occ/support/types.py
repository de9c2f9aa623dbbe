"""Names for the array shapes that signatures mention."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Vector = Array
Matrix = Array
Singles = NDArray[np.float32]
Mask = NDArray[np.bool_]
Integers = NDArray[np.integer[Any]]
