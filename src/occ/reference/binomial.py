"""The binomial log-likelihood of a rate function, for many parameter vectors at once.

A rate is a sum of products of factors, and each constant factor starts a new product. ``kinds``
names the factors, and ``coefficients`` (vector, factor, 4) holds their a, b, c and d.
``points`` has the rows x, y, log(1 + x) and log(1 + y).
"""

import numpy as np

from occ._core.factor_kinds import Kind
from occ.support.types import Integers, Matrix, Vector

# No single outcome counts as less likely than this, so that a product of eight cannot underflow.
LEAST_CHANCE = 1e-37
_LARGEST_EXPONENT = 200.0


def _exp(exponent: Matrix) -> Matrix:
    return np.exp(np.clip(exponent, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))


def _factor(kind: int, coefficients: Matrix, points: Matrix) -> Matrix:
    a, b, c, d = coefficients.T[:, :, None]
    x, y = points[:2]
    if kind == Kind.LOGISTIC:
        exponent = a + b * x + c * y
        if np.all(d == 1):
            return 1 / (1 + _exp(exponent))
        return _exp(-d * (np.maximum(exponent, 0) + np.log(1 + _exp(-np.abs(exponent)))))
    if kind == Kind.GAUSSIAN:
        return _exp(-0.5 * ((c * (x - a)) ** 2 + (d * (y - b)) ** 2))
    distance = points[2 if kind == Kind.BROKEN_X else 3] - a
    return _exp(distance * np.where(distance < 0, b, c))


def rates(kinds: Integers, coefficients: Matrix, points: Matrix) -> Matrix:
    """Shape (vector, point), and not held within [0, 1]."""
    terms: list[Matrix] = []
    for kind, own in zip(kinds, coefficients.swapaxes(0, 1), strict=True):
        if kind == Kind.CONSTANT:
            terms.append(own[:, :1])
        else:
            terms[-1] = terms[-1] * _factor(kind, own, points)
    return sum(terms, np.zeros((len(coefficients), points.shape[1])))


def log_likelihood_of_rates(rate: Matrix, successes: Vector, failures: Vector) -> Vector:
    """Without the binomial coefficients, and -inf for a vector whose rate leaves [0, 1]."""
    total = np.log(np.clip(rate, LEAST_CHANCE, 1)) @ successes
    total += np.log(np.clip(1 - rate, LEAST_CHANCE, 1)) @ failures
    return np.where(((rate >= 0) & (rate <= 1)).all(axis=1), total, -np.inf)


def log_likelihood(
    kinds: Integers, coefficients: Matrix, points: Matrix, successes: Vector, failures: Vector
) -> Vector:
    """``log_likelihood_of_rates`` for each vector's rates."""
    return log_likelihood_of_rates(rates(kinds, coefficients, points), successes, failures)
