"""Where the sampler starts, and what it learns from its warm-up."""

import math
from typing import NamedTuple

import numpy as np

from occ._core.car_inputs import CarModel, Tuning
from occ.spatial.lattice import LEAST_EXPOSURE
from occ.support.types import Array, Matrix, Vector

_NEWTON_STEPS = 100
_MOST_DENSE_MODES = 128
_MOST_LEAPFROGS = 8
_MOST_SKEWNESS = 1.0
_VARIANCE_MARGIN = 1.15


class _Trajectory(NamedTuple):
    """What the Hamiltonian move aims at. The angles are in radians."""

    least_angle: float
    largest_angle: float
    rejection: float


# A quarter turn makes a Gaussian's draws independent; more makes up for rejections.
_SHORT = _Trajectory(least_angle=1.4, largest_angle=1.9, rejection=0.2)
# This mixes the field twice as fast, which is of use only if reflections let sigma keep up.
# Nearer a half turn, the field's spread would stop mixing.
_LONG = _Trajectory(least_angle=2.0, largest_angle=2.3, rejection=0.16)


def untuned(model: CarModel) -> Tuning:
    """Site moves alone, which need to know nothing."""
    cells, terms = model.design.shape
    zeros = np.zeros(terms + model.order.size)
    return Tuning(
        sweeps=1,
        centred_moves=6,
        leapfrogs=0,
        whitened_moves=0,
        reflections=0,
        sigma_variance=0.0,
        logit_median=0.0,
        logit_bend=0.0,
        angle=_SHORT.least_angle / 2,
        centre=np.array([-0.7, 1.0]),
        scale=np.diag([1.0, 2.0]),
        dense=np.eye(terms),
        diagonal=zeros,
        pull=zeros,
        expected=np.zeros(cells),
    )


def plain_regression(model: CarModel, counts: Vector, exposure: Vector) -> Vector:
    """The most probable gamma without the spatial term, inside the limits on beta."""
    seen = exposure >= LEAST_EXPOSURE
    design, counts, exposure = model.design[seen], counts[seen], exposure[seen]
    ridge = model.beta_precision * np.eye(design.shape[1])
    # Start from the counts, with a tenth as many again spread by exposure so that none is 0.
    total_exposure = exposure.sum() if seen.any() else 1.0
    expected = counts + (counts.sum() + 1) * exposure / (10 * total_exposure)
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
    return _within_the_prior(model, gamma)


def follow_exposure(
    model: CarModel, gamma: Array, counts: Vector, old: Array, new: Matrix
) -> Matrix:
    """Each run's gamma, moved so that it expects about the same counts under a new exposure.

    With many planets, a small change of exposure would leave a run far out in the tail.
    """
    change = _log_exposure(new) - _log_exposure(old)
    weighted_design = model.design.T * counts
    curvature = weighted_design @ model.design + model.beta_precision * np.eye(len(weighted_design))
    step = np.linalg.solve(curvature, weighted_design @ change.T).T
    return _within_the_prior(model, gamma - step)


def _log_exposure(exposure: Array) -> Array:
    return np.log(np.maximum(exposure, LEAST_EXPOSURE))


def _within_the_prior(model: CarModel, gamma: Array) -> Array:
    limit = 0.99 * model.beta_limit
    inside: Array = np.clip(gamma @ model.rotation.T, -limit, limit) @ model.rotation
    return inside


def fit_proposal(tuning: Tuning, hyper: Array) -> Tuning:
    """Match the hyperparameters' proposal to their draws."""
    points = hyper.reshape(-1, 2)
    # The floor keeps the proposal alive if no chain has moved.
    covariance = np.cov(points.T) + np.diag([1e-5, 1e-2])
    return tuning._replace(centre=points.mean(axis=0), scale=0.9 * np.linalg.cholesky(covariance))


def fit_quadratic(
    model: CarModel, tuning: Tuning, exposure: Matrix, log_rate: Array, gamma: Array
) -> Tuning:
    """Match a quadratic to the log-likelihood's mean slope and curvature over some draws.

    It is a quadratic in the block moves' vector: gamma, and then the amplitudes of the modes.
    ``exposure`` is (run, cell), and the draws are (run, draw, value).
    """
    shape, terms = model.shape, model.design.shape[1]
    # A Poisson cell's curvature in its log rate is its expected count.
    mean_rates = np.exp(np.minimum(log_rate, 300)).mean(axis=1)
    expected = (exposure * mean_rates).mean(axis=0).reshape(shape)
    weighted_design = model.design.T * expected.ravel()
    dense = _dense_curvature(model, expected, weighted_design)
    diagonal = np.concatenate([np.zeros(terms), _amplitudes(model, expected, power=2)])

    mean_gamma = gamma.mean(axis=(0, 1))
    mean_delta = log_rate.mean(axis=(0, 1)) - model.design @ mean_gamma
    centre = np.concatenate([mean_gamma, _amplitudes(model, mean_delta.reshape(shape))])
    # Carry the slope from the centre back to zero. The kernel adds each run's own part of it.
    pull = diagonal * centre
    pull[: len(dense)] = dense @ centre[: len(dense)]
    # A run with more exposure than these have has its log rates lower by as much.
    slope = expected * (_log_exposure(exposure).mean(axis=0).reshape(shape) - 1)
    pull += np.concatenate([slope.ravel() @ model.design, _amplitudes(model, slope)])
    return tuning._replace(dense=dense, diagonal=diagonal, pull=pull, expected=expected.ravel())


def _amplitudes(model: CarModel, field: Array, power: int = 1) -> Array:
    """Sum a field (..., row, column) against a power of each mode, smoothest first."""
    by_mode: Array = model.row_sines**power @ field @ model.column_sines**power
    return by_mode.reshape(*field.shape[:-2], -1)[..., model.order]


def _dense_curvature(model: CarModel, expected: Matrix, weighted_design: Matrix) -> Matrix:
    """The curvature among gamma and the smoothest modes, which are too alike to take singly."""
    shape, modes = model.shape, model.order.size
    smooth = min(modes, 8 + math.isqrt(modes), _MOST_DENSE_MODES)
    among_terms = weighted_design @ model.design
    terms_by_modes = _amplitudes(model, weighted_design.reshape(-1, *shape))[:, :smooth]

    # Modes are products of two sines, so a pair's curvature can be summed one axis at a time.
    row_mode, column_mode = np.unravel_index(model.order[:smooth], shape)
    row_sines = model.row_sines[: row_mode.max(initial=0) + 1]
    column_sines = model.column_sines[: column_mode.max(initial=0) + 1]
    row_pairs, column_pairs = row_sines[:, None] * row_sines, column_sines[:, None] * column_sines
    by_sines = np.inner(row_pairs @ expected, column_pairs)
    among_modes = by_sines[row_mode[:, None], row_mode, column_mode[:, None], column_mode]

    dense: Matrix = np.block([[among_terms, terms_by_modes], [terms_by_modes.T, among_modes]])
    # The trend and the smooth modes are nearly alike; rounding must not make that singular.
    dense += 1e-11 * np.diag(np.diag(dense))
    return dense


def fit_angle(tuning: Tuning, acceptance: float) -> Tuning:
    """Set the leapfrog's size, given that rejections grow as its square."""
    aim = _LONG if tuning.reflections else _SHORT
    if acceptance > 0.2:
        rejection = max(1 - acceptance, 0.05)
        angle = tuning.angle * math.sqrt(aim.rejection / rejection)
    else:
        # Rejections have levelled off, and say only that the size is far too large.
        angle = tuning.angle * 0.3
    leapfrogs = min(math.ceil(aim.least_angle / angle), _MOST_LEAPFROGS)
    return tuning._replace(angle=min(angle, aim.largest_angle / leapfrogs), leapfrogs=leapfrogs)


def fit_logit_mirror(tuning: Tuning, hyper: Array) -> Tuning:
    """Bend the mirror so that it swaps the quantiles of a mildly skewed Gaussian.

    It acts on what is left of the logit once its trend with log sigma is taken out.
    """
    log_sigma, logit = hyper.reshape(-1, 2).T
    logit = logit - tuning.scale[1, 0] / tuning.scale[0, 0] * (log_sigma - tuning.centre[0])
    deviations, spread = logit - logit.mean(), logit.std()
    if spread == 0:
        return tuning
    skewness = np.clip(np.mean((deviations / spread) ** 3), -_MOST_SKEWNESS, _MOST_SKEWNESS)
    # To first order, its quantile at z is mean + spread x (z + skewness x (z^2 - 1) / 6).
    median = logit.mean() - spread * skewness / 6
    return tuning._replace(logit_median=float(median), logit_bend=float(skewness / 3 / spread))


def fit_reflection(tuning: Tuning, log_sigma: Array, squared_slope: float) -> Tuning:
    """Find the conditional variance v of log sigma.

    Its conditional mean is v x slope from the centre, so its mean square is v + v^2 slope^2.
    """
    centre_of_log_sigma, _ = tuning.centre
    mean_square = float(np.mean((log_sigma - centre_of_log_sigma) ** 2))
    variance = 2 * mean_square / (1 + math.sqrt(1 + 4 * mean_square * squared_slope))
    # Too small a value leaves runs stuck in the tails, while one as much too large does no harm.
    return tuning._replace(sigma_variance=_VARIANCE_MARGIN * variance)
