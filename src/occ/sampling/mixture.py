"""A heavy-tailed mixture that imitates a cloud of points, to propose from."""

import numpy as np

from occ.support.types import Array, Matrix, Vector

_MOST_COMPONENTS = 16
_POINTS_PER_COMPONENT_AND_DIMENSION = 32
# Two wide components keep the tails, and any thinly sampled mode, within reach.
_WIDE_SHARES = np.array([0.1, 0.08])
_WIDE_VARIANCES = np.array([1.5, 6.0])


class Mixture:
    """Student's t components, placed by a few rounds of expectation-maximisation."""

    def __init__(self, points: Matrix, random: np.random.Generator, rounds: int) -> None:
        size, ndim = points.shape
        self._centre = points.mean(axis=0)
        spread = np.atleast_2d(np.cov(points.T))
        self._root = np.linalg.cholesky(spread + np.diag(1e-10 * np.diag(spread) + 1e-24))
        self._whiten = np.linalg.inv(self._root)
        self._freedom = 4.0 + ndim

        white = self._white(points)
        count = min(size // (_POINTS_PER_COMPONENT_AND_DIMENSION * ndim), 2 * ndim + 2)
        seeds = white.T[random.choice(size, np.clip(count, 1, _MOST_COMPONENTS), replace=False)]
        shares = _softmax(seeds @ white - 0.5 * (seeds**2).sum(axis=1)[:, None])[0]
        products = _products(white)
        for _ in range(rounds):
            self._set(*_moments(shares, products, ndim))
            shares = _softmax(self._log_heights - 0.5 * self._forms @ products)[0]
        weights, means, covariances = _moments(shares, products, ndim)
        self._set(
            np.append(weights * (1 - _WIDE_SHARES.sum()), _WIDE_SHARES),
            np.vstack([means, np.zeros((len(_WIDE_SHARES), ndim))]),
            np.concatenate([covariances, np.multiply.outer(_WIDE_VARIANCES, np.eye(ndim))]),
        )

    def _white(self, points: Matrix) -> Matrix:
        """Coordinates in which the cloud is round, shape (coordinate, point)."""
        white: Matrix = self._whiten @ (points - self._centre).T
        return white

    def _set(self, weights: Vector, means: Matrix, covariances: Array) -> None:
        self._cumulative = np.cumsum(weights)[:-1]
        self._means, self._roots = means, np.linalg.cholesky(covariances)
        log_volumes = np.log(np.diagonal(self._roots, axis1=1, axis2=2)).sum(axis=1)
        self._log_heights = (np.log(weights) - log_volumes)[:, None]
        # Each squared distance is linear in `_products`, so one matrix product gives them all.
        inverse = np.linalg.inv(self._roots)
        affine = np.concatenate([inverse, -inverse @ means[:, :, None]], axis=2)
        self._forms = (affine.mT @ affine).reshape(len(means), -1)

    def draw(self, random: np.random.Generator, size: int) -> Matrix:
        """Independent points."""
        component = np.searchsorted(self._cumulative, random.random(size))
        steps = random.standard_normal((size, len(self._centre)))
        steps *= np.sqrt(self._freedom / random.chisquare(self._freedom, (size, 1)))
        white = self._means[component] + np.einsum("nij,nj->ni", self._roots[component], steps)
        points: Matrix = self._centre + white @ self._root.T
        return points

    def log_density(self, points: Matrix) -> Vector:
        """Up to a constant."""
        distances = np.abs(self._forms @ _products(self._white(points)))
        power = (self._freedom + len(self._centre)) / 2
        return _softmax(self._log_heights - power * np.log(1 + distances / self._freedom))[1]


def _products(white: Matrix) -> Matrix:
    """The product of each pair among the coordinates and 1, shape (pair, point)."""
    rows = np.vstack([white, np.ones(white.shape[1])])
    products: Matrix = (rows[:, None] * rows).reshape(len(rows) ** 2, -1)
    return products


def _softmax(logs: Matrix) -> tuple[Matrix, Vector]:
    """Each component's share of each point, and the log of their sum."""
    top = logs.max(axis=0)
    # The floor avoids underflow, which is many times slower.
    values = np.exp(np.maximum(logs - top, -100))
    total = values.sum(axis=0)
    return values / total, top + np.log(total)


def _moments(shares: Matrix, products: Matrix, ndim: int) -> tuple[Vector, Matrix, Array]:
    """The weights, means and covariances of the components that hold enough points."""
    sums = (shares @ products.T).reshape(-1, ndim + 1, ndim + 1)
    sums = sums[sums[:, -1, -1] >= min(2 * ndim + 2, sums[:, -1, -1].max())]
    counts = sums[:, -1, -1]
    moments = sums / counts[:, None, None]
    means = moments[:, :-1, -1]
    covariances = moments[:, :-1, :-1] - means[:, :, None] * means[:, None, :]
    # Widen a component in keeping with how few points it rests on.
    covariances += np.eye(ndim) * (covariances / counts[:, None, None] + 1e-8)
    return counts / counts.sum(), means, covariances
