import numpy as np
from numpy.typing import NDArray

from occ.support.types import Integers

def read_rows(file: int, rows: Integers, spans: Integers, out: NDArray[np.uint8]) -> None: ...
