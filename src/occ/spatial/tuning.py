"""Where the sampler starts, and what it learns from its warm-up."""

import math

import numpy as np

from occ._core.car_inputs import CarModel, Tuning
from occ.spatial.lattice import LEAST_EXPOSURE
from occ.support.types import Array, Matrix, Vector

_NEWTON_STEPS = 100
_MOST_DENSE_MODES = 128
_MOST_LEAPFROGS = 8
# In radians. A quarter turn makes a Gaussian's draws independent; more makes up for rejections.
_TRAJECTORY = 1.6
_LONGEST_TRAJECTORY = 1.9
_REJECTION_AIMED_AT = 0.25


def untuned(model: CarModel) -> Tuning:
    """Site moves alone, which need to know nothing."""
    terms = model.design.shape[1]
    zeros = np.zeros(terms + model.order.size)
    return Tuning(
        sweeps=1,
        centred_moves=6,
        leapfrogs=0,
        whitened_moves=0,
        reflections=0,
        sigma_variance=0.0,
        angle=_TRAJECTORY / 2,
        centre=np.array([-0.7, 1.0]),
        scale=np.diag([1.0, 2.0]),
        dense=np.eye(terms),
        diagonal=zeros,
        pull=zeros,
    )


def plain_regression(model: CarModel, counts: Vector) -> Vector:
    """The most probable gamma without the spatial term, inside the limits on beta."""
    seen = model.exposure >= LEAST_EXPOSURE
    design, counts = model.design[seen.ravel()], counts[seen.ravel()]
    exposure = model.exposure[seen]
    ridge = model.beta_precision * np.eye(design.shape[1])
    expected = counts + (counts.sum() + 1) * exposure / (10 * exposure.sum() or 1)
    log_rate = np.log(expected / exposure)
    for _ in range(_NEWTON_STEPS):
        expected = exposure * np.exp(log_rate)
        curvature = design.T * expected @ design + ridge
        gamma = np.linalg.solve(curvature, (expected * (log_rate - 1) + counts) @ design)
        step = design @ gamma - log_rate
        # A full step upwards can overshoot by many factors of e.
        log_rate += step / max(1, step.max(initial=0) / 2)
        if expected @ step**2 < 1e-4:
            break
    limit = 0.99 * model.beta_limit
    inside: Vector = np.clip(model.rotation @ gamma, -limit, limit) @ model.rotation
    return inside


def fit_proposal(tuning: Tuning, hyper: Array) -> Tuning:
    """Match the hyperparameters' proposal to their draws."""
    points = hyper.reshape(-1, 2)
    # The floor keeps the proposal alive if no chain has moved.
    covariance = np.cov(points.T) + np.diag([1e-5, 1e-2])
    return tuning._replace(centre=points.mean(axis=0), scale=0.9 * np.linalg.cholesky(covariance))


def fit_quadratic(model: CarModel, tuning: Tuning, log_rate: Matrix, gamma: Matrix) -> Tuning:
    """Match a quadratic to the log-likelihood's mean slope and curvature over some draws."""
    first, second, order = model.row_sines, model.column_sines, model.order
    shape, terms = model.exposure.shape, model.design.shape[1]

    def amplitudes(field: Array, power: int = 1) -> Array:
        whole: Array = first**power @ field @ second**power
        return whole.reshape(*field.shape[:-2], -1)[..., order]

    weights = model.exposure * np.exp(np.minimum(log_rate, 300)).mean(axis=0).reshape(shape)
    weighted = model.design.T * weights.ravel()
    mixed = amplitudes(weighted.reshape(terms, *shape))
    smooth = min(order.size, 8 + math.isqrt(order.size), _MOST_DENSE_MODES)
    a, b = np.unravel_index(order[:smooth], shape)
    # Modes are products of two sines, so a pair's curvature can be summed one axis at a time.
    low, narrow = first[: a.max(initial=0) + 1], second[: b.max(initial=0) + 1]
    pairs = np.inner(low[:, None] * low @ weights, narrow[:, None] * narrow)
    dense = np.block(
        [
            [weighted @ model.design, mixed[:, :smooth]],
            [mixed[:, :smooth].T, pairs[a[:, None], a, b[:, None], b]],
        ]
    )
    # The trend and the smooth modes are nearly alike; rounding must not make that singular.
    dense += 1e-11 * np.diag(np.diag(dense))
    diagonal = np.concatenate([np.zeros(terms), amplitudes(weights, power=2)])

    mean_gamma = gamma.mean(axis=0)
    mean_delta = log_rate.mean(axis=0) - model.design @ mean_gamma
    centre = np.concatenate([mean_gamma, amplitudes(mean_delta.reshape(shape))])
    pull = diagonal * centre
    pull[: len(dense)] = dense @ centre[: len(dense)]
    pull -= np.concatenate([weighted.sum(axis=1), amplitudes(weights)])
    return tuning._replace(dense=dense, diagonal=diagonal, pull=pull)


def fit_angle(tuning: Tuning, acceptance: float) -> Tuning:
    """Set the leapfrog's size, given that rejections grow as its square."""
    factor = math.sqrt(_REJECTION_AIMED_AT / max(1 - acceptance, 0.05))
    angle = tuning.angle * (factor if acceptance > 0.2 else 0.3)
    leapfrogs = min(max(round(_TRAJECTORY / angle), 1), _MOST_LEAPFROGS)
    return tuning._replace(angle=min(angle, _LONGEST_TRAJECTORY / leapfrogs), leapfrogs=leapfrogs)


def fit_reflection(tuning: Tuning, log_sigma: Array, squared_slope: float) -> Tuning:
    """Find the conditional variance v of log sigma.

    Its conditional mean is v x slope from the centre, so its mean square is v + v^2 slope^2.
    """
    total = float(np.mean((log_sigma - tuning.centre[0]) ** 2))
    variance = 2 * total / (1 + math.sqrt(1 + 4 * total * squared_slope))
    return tuning._replace(sigma_variance=variance)
