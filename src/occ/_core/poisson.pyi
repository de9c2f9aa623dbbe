from typing import final

from occ._core.shape_kinds import PosteriorInputs, Shape
from occ.support.types import Array, Matrix, Vector

def log_shape(shape: Shape, parameters: Matrix, logs: Vector) -> Matrix: ...
def poisson_terms(
    first: Matrix, second: Matrix, third: Matrix, measure: Vector, counts: Vector, exposure: Array
) -> tuple[Vector, Vector]: ...

@final
class LogPosterior:
    def __init__(self, inputs: PosteriorInputs) -> None: ...
    def __call__(self, vector: Vector) -> float: ...
