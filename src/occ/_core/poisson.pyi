from occ.support.types import Array, Matrix, Vector

def poisson_terms(
    first: Matrix, second: Matrix, third: Matrix, measure: Vector, counts: Vector, exposure: Array
) -> tuple[Vector, Vector]: ...
