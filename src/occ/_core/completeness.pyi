import numpy as np
from numpy.typing import NDArray

from occ.support.types import Array, Integers, Matrix, Singles, Vector

def transit_depth(star_radius: Vector, limb: Matrix, planet_radius: Vector) -> Matrix: ...
def table_noise(
    cdpp: Matrix,
    durations: Vector,
    span: Vector,
    duty: Vector,
    period: Matrix,
    star_hours: Vector,
    period_hours: Matrix,
    three_weight: float,
) -> tuple[Matrix, Matrix]: ...
def stored_noise(
    fine: NDArray[np.uint16],
    coarse: NDArray[np.int16],
    rows: Integers,
    fine_place: Matrix,
    coarse_place: Matrix,
    durations: Vector,
    star_hours: Vector,
    period_hours: Matrix,
    steps: Vector,
    blind: int,
    words: NDArray[np.uint32],
    blocks: Integers,
    weights: NDArray[np.uint32],
) -> tuple[Matrix, Matrix, NDArray[np.uint32]]: ...
def block_sums(
    words: NDArray[np.uint32], rows: Integers, blocks: Integers, weights: NDArray[np.uint32]
) -> NDArray[np.uint32]: ...
def smeared_curves(
    efficiency: Array, bins: Integers, vetting: Matrix, matrices: Array, place: Vector
) -> Array: ...
def sum_stars(
    depth: Matrix,
    one_sigma: Matrix,
    window: Matrix,
    probability: Matrix,
    widening: Matrix,
    curves: Array,
    place: Matrix,
) -> Array: ...
def sum_histograms(
    signal: Singles,
    one_sigma: Singles,
    window: Singles,
    star_chance: Singles,
    period_chance: Singles,
    group: NDArray[np.intc],
    curves: Singles,
    place: Matrix,
    step: float,
    shifts: int,
) -> Array: ...
