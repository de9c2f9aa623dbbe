"""A posterior in coordinates without bounds, and the path that leads to it from the priors."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from occ.sampling.priors import Angle, LogUniform, Prior, Uniform
from occ.support.errors import InputError
from occ.support.types import Array, Matrix, Vector

LogLikelihood = Callable[[Matrix], Vector]

_MANY_DECADES = 1e3
# Beyond this, a bounded parameter is on its bound for every purpose.
_FARTHEST = 300.0


class _Coordinate:
    """One parameter's map from the whole line: a logistic between bounds, or an exponential."""

    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        # Draws from a flat prior over many decades would all miss the small values.
        is_scale = type(prior) is Uniform and 0 < _MANY_DECADES * prior.low <= prior.high
        self.start = LogUniform(prior.low, prior.high) if is_scale else prior
        self.in_log = isinstance(prior, LogUniform)
        self.low, self.high = map(math.log if self.in_log else float, (prior.low, prior.high))

    def free(self, x: Vector) -> Vector:
        x = np.log(x) if self.in_log else x
        sides = (1, self.low), (-1, self.high)
        logs = [
            sign * np.log(np.maximum(sign * (x - bound), math.exp(-_FARTHEST / 2)))
            for sign, bound in sides
            if math.isfinite(bound)
        ]
        return np.sum(logs, axis=0) if logs else x

    def natural(self, z: Array) -> tuple[Array, Array]:
        """The parameter, and the log of its derivative, which is -inf where z is not allowed."""
        if math.isinf(self.low) and math.isinf(self.high):
            return z, np.zeros_like(z)
        held = np.clip(z, -_FARTHEST, _FARTHEST)
        if math.isinf(self.high):
            x, log_slope = self.low + np.exp(held), held
        elif math.isinf(self.low):
            x, log_slope = self.high - np.exp(-held), -held
        else:
            share = 1 / (1 + np.exp(-held))
            x = self.low + (self.high - self.low) * share
            log_slope = 2 * np.log(share) - held
        if self.in_log:
            x, log_slope = np.exp(x), log_slope + x
        return np.clip(x, self.prior.low, self.prior.high), np.where(held == z, log_slope, -np.inf)

    def recentre(self, z: Vector) -> Vector:
        return z


class _Circle(_Coordinate):
    """An angle as it is, on a circle that is cut open opposite the walkers."""

    def __init__(self, prior: Angle) -> None:
        super().__init__(prior)
        self.angle = prior
        self.centre = (prior.low + prior.high) / 2

    def free(self, x: Vector) -> Vector:
        return self.angle.wrap(x, self.centre)

    def natural(self, z: Array) -> tuple[Array, Array]:
        inside = np.abs(z - self.centre) <= (self.high - self.low) / 2
        return self.angle.wrap(z), np.where(inside, 0.0, -np.inf)

    def recentre(self, z: Vector) -> Vector:
        self.centre = self.angle.mean(z)
        return self.free(z)


class Target:
    """The density ``start x (posterior / start)^power``, of points in free coordinates."""

    def __init__(self, log_likelihood: LogLikelihood, priors: Iterable[Prior]) -> None:
        self._log_likelihood = log_likelihood
        self._coordinates = [
            _Circle(prior) if isinstance(prior, Angle) else _Coordinate(prior) for prior in priors
        ]
        self.power = 0.0

    def draw_start(self, random: np.random.Generator, size: int) -> Matrix:
        """Points from the density at power 0."""
        return np.column_stack([c.free(c.start.draw(random, size)) for c in self._coordinates])

    def terms(self, points: Matrix) -> Matrix:
        """Three logs for each point: of start, of posterior / start, and of the likelihood."""
        values = np.empty(points.shape)
        log_start, log_ratio = np.zeros((2, len(points)))
        for column, coordinate in enumerate(self._coordinates):
            x, log_slope = coordinate.natural(points[:, column])
            values[:, column] = x
            density = coordinate.start.log_density(x)
            log_start += density + log_slope
            if coordinate.start is not coordinate.prior:
                log_ratio += coordinate.prior.log_density(x) - density
        log_likelihood = np.full(len(points), -np.inf)
        if (allowed := np.isfinite(log_start)).any():
            log_likelihood[allowed] = self._log_likelihood(values[allowed])
        if (undefined := ~(log_likelihood < np.inf)).any():
            raise InputError(
                f"The log-likelihood is {log_likelihood[undefined][0]} at the parameters "
                f"{values[undefined][0].tolist()}. It must be a number or -inf within the priors."
            )
        return np.column_stack([log_start, log_ratio + log_likelihood, log_likelihood])

    def log_density(self, terms: Matrix) -> Vector:
        """At the present power, which must be above 0."""
        return terms[:, 0] + self.power * terms[:, 1]

    def __call__(self, points: Matrix) -> Vector:
        return self.log_density(self.terms(points))

    def recentre(self, points: Matrix) -> Matrix:
        """Cut each circle afresh, away from these points, and return them in the new terms."""
        columns = zip(self._coordinates, points.T, strict=True)
        return np.column_stack([coordinate.recentre(z) for coordinate, z in columns])

    def parameters(self, points: Array) -> Array:
        """Points as parameters, along the last axis. Angles stay in one piece."""
        columns = zip(self._coordinates, np.moveaxis(points, -1, 0), strict=True)
        return np.stack([z if isinstance(c, _Circle) else c.natural(z)[0] for c, z in columns], -1)
