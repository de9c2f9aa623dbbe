"""MES smearing: an off-centre transit has only a share B ~ Beta(a, b) of the central MES.

The shapes depend on the star's long-duration CDPP slope (Burke & Catanzarite 2017).
"""

import math
from functools import cache

import numpy as np

from occ import kernels
from occ._core.knots import KNOTS
from occ.support.interpolation import place_in
from occ.support.types import Array, Matrix, Vector

# The model's range of slopes. Matrices this close together interpolate to about 1e-4.
SLOPES = np.linspace(-0.55, 0.4, 39)
# Each term of the series below is under half the last, so these reach full precision.
_TERMS = 56


def beta_shapes(slope: Array) -> tuple[Array, Array]:
    """a and b."""
    return (
        5.32468744 * slope**2 + 3.62297627 * slope + 2.75368232,
        -0.28824989 * slope**2 - 0.11846282 * slope + 0.45067858,
    )


def mean_share(slope: Vector) -> Vector:
    """The mean of B."""
    a, b = beta_shapes(slope)
    return a / (a + b)


def matrix_place(slope: Vector) -> Vector:
    """Each slope's place among the matrices, rounded so that many stars can share one."""
    return np.round(place_in(SLOPES, slope) * 32) / 32


def _area_from_zero(a: Matrix, b: Matrix, x: Vector) -> Matrix:
    """The integral of t^(a - 1) (1 - t)^(b - 1) from 0 to x <= 1/2, shape (slope, x)."""
    n = np.arange(_TERMS)
    binomial = np.cumprod(np.where(n > 0, (n - b) / np.maximum(n, 1), 1), axis=1)
    area: Matrix = x**a * ((binomial / (a + n)) @ np.vander(x, _TERMS, increasing=True).T)
    return area


def _mean_excess(a: Matrix, b: Matrix, x: Vector) -> Matrix:
    """The mean of max(B - x, 0) for rising x, shape (slope, x).

    It needs the incomplete beta function. As a series, that is one matrix product, where SciPy's
    would take longer than the whole sum over stars.
    """
    whole = np.vectorize(lambda a, b: math.gamma(a) * math.gamma(b) / math.gamma(a + b))(a, b)
    is_low = x < 0.5
    low, high = whole - _area_from_zero(a, b, x[is_low]), _area_from_zero(b, a, 1 - x[~is_low])
    above = np.hstack([low, high]) / whole
    edge = x**a * (1 - x) ** b / whole
    excess: Matrix = (a * above + edge) / (a + b) - x * above
    return excess


@cache
@kernels.serial_blas()
def smearing_matrices() -> Array:
    """Shape (slope, knot, knot): a curve's values times one give its mean at each MES x B.

    A piecewise-linear curve is a sum of hinges max(x - knot, 0), and a hinge's mean has a closed
    form in the incomplete beta function.
    """
    hinge, mes = np.triu_indices(len(KNOTS), 1)
    ratio, repeat = np.unique(np.round(KNOTS[hinge] / KNOTS[mes], 14), return_inverse=True)
    excess = _mean_excess(*beta_shapes(SLOPES[:, None]), ratio)
    hinge_means = np.zeros((len(SLOPES), len(KNOTS), len(KNOTS)))
    hinge_means[:, hinge, mes] = KNOTS[mes] * excess[:, repeat]
    # The mean of the ramp that climbs from 0 to 1 between each knot and the next.
    ramps = -np.diff(hinge_means, axis=1) / np.diff(KNOTS)[:, None]
    matrices: Array = -np.diff(ramps, axis=1, prepend=1, append=0)
    return matrices
