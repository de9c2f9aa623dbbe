"""The sampler of the spatial Poisson (CAR) model, vectorised over runs and cells.

It draws the same random numbers as the compiled kernel, so the two agree to rounding.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from occ._core.car_inputs import CarModel, Floats, Runs, Tuning

_LIMITS = np.array([20.0, 25.0])  # of log sigma, and of the logit
_LOGISTIC_SCALE = 0.58


def _exp(x: Floats) -> Floats:
    return np.exp(np.clip(x, -300, 300))


def _dot(a: Floats, b: Floats) -> Floats:
    products: Floats = np.einsum("ri,ri->r", a, b)
    return products


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _keep(accept: NDArray[np.bool_], trial: tuple[Floats, ...], state: tuple[Floats, ...]) -> None:
    for new, old in zip(trial, state, strict=True):
        old[accept] = new[accept]


class _Stream:
    """SplitMix64, with one key for each run."""

    def __init__(self, keys: NDArray[np.uint64], iteration: int) -> None:
        self.keys, self.position = keys[:, None], iteration << 24

    def uniforms(self, size: int) -> Floats:
        positions = np.arange(self.position, self.position + size).astype(np.uint64)
        self.position += size
        bits = self.keys + positions * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> 31
        uniforms: Floats = ((bits >> 12) | np.uint64(0x3FF0000000000001)).view(np.float64) - 1
        return uniforms

    def normals(self, size: int) -> Floats:
        pairs = self.uniforms(size + size % 2)
        points = np.sqrt(-2 * np.log(pairs[:, ::2])) * np.exp(2j * np.pi * pairs[:, 1::2])
        normals: Floats = points.view(np.float64)[:, :size]
        return normals

    def accepts(self, log_ratio: Floats) -> NDArray[np.bool_]:
        return np.log(self.uniforms(1)[:, 0]) < log_ratio


class _Whitening(NamedTuple):
    """The tuned Gaussian at some hyperparameters."""

    prior: Floats  # the precision of each entry
    inverse: Floats  # of the dense part's Cholesky factor
    inverse_root: Floats  # of the diagonal part
    normalisation: Floats

    def solve(self, vector: Floats, transposed: bool = False) -> Floats:
        dense, rest = np.split(vector, [self.inverse.shape[1]], axis=1)
        inverse = self.inverse.mT if transposed else self.inverse
        return np.hstack([_apply(inverse, dense), rest * self.inverse_root])

    def multiply(self, vector: Floats) -> Floats:
        dense, rest = np.split(vector, [self.inverse.shape[1]], axis=1)
        solved = np.linalg.solve(self.inverse.mT, dense[..., None])[..., 0]
        return np.hstack([solved, rest / self.inverse_root])


class _Sampler:
    def __init__(self, model: CarModel, tuning: Tuning, runs: Runs) -> None:
        self.model, self.tuning, self.runs = model, tuning, runs
        self.cells, self.terms = model.design.shape
        log_exposure = np.log(np.maximum(runs.exposure, 1e-100))
        self.guess = np.log(runs.counts + 0.5) - log_exposure
        self.pull = self.project(runs.counts - tuning.expected * log_exposure) + tuning.pull
        self.black = np.indices(model.shape).sum(axis=0).ravel() % 2 == 0

    def neighbours(self, field: Floats) -> Floats:
        grid = field.reshape(-1, *self.model.shape)
        total = np.zeros_like(grid)
        total[:, 1:] += grid[:, :-1]
        total[:, :-1] += grid[:, 1:]
        total[:, :, 1:] += grid[:, :, :-1]
        total[:, :, :-1] += grid[:, :, 1:]
        return total.reshape(field.shape)

    def transform(self, field: Floats) -> Floats:
        grid = field.reshape(-1, *self.model.shape)
        return (self.model.row_sines @ grid @ self.model.column_sines).reshape(field.shape)

    def project(self, field: Floats) -> Floats:
        return np.hstack([field @ self.model.design, self.transform(field)[:, self.model.order]])

    def split(self, vector: Floats) -> tuple[Floats, Floats]:
        amplitudes = np.zeros_like(self.runs.delta)
        amplitudes[:, self.model.order] = vector[:, self.terms :]
        return vector[:, : self.terms], self.transform(amplitudes)

    def log_rate(self, gamma: Floats, delta: Floats) -> Floats:
        return gamma @ self.model.design.T + delta

    def log_likelihood(self, gamma: Floats, delta: Floats) -> Floats:
        log_rate = self.log_rate(gamma, delta)
        return _dot(self.runs.counts, log_rate) - _dot(self.runs.exposure, _exp(log_rate))

    def beta_correction(self, gamma: Floats) -> ArrayLike:
        if self.model.beta_limit == np.inf:
            return 0.0
        beta = gamma @ self.model.rotation.T
        inside = (np.abs(beta) < self.model.beta_limit).all(axis=1)
        return np.where(inside, 0.5 * self.model.beta_precision * _dot(beta, beta), -np.inf)

    def complete(self, hyper: Floats) -> tuple[Floats, Floats, Floats]:
        """1 / sigma2 and phi, as columns, and the log prior."""
        log_sigma, logit = np.clip(hyper, -_LIMITS, _LIMITS).T
        precision, share = np.exp(-2 * log_sigma), 1 / (1 + np.exp(-logit))
        a, b, c = self.model.sigma_prior
        log_prior = a * log_sigma - b / precision - c * precision + 2 * np.log(share) - logit
        log_prior[(np.abs(hyper) >= _LIMITS).any(axis=1)] = -np.inf
        return precision[:, None], self.model.phi_max * share[:, None], log_prior

    def propose(
        self, random: _Stream, hyper: Floats, leap_chance: float, sigma_step: float
    ) -> tuple[Floats, Floats]:
        centre, scale = self.tuning.centre, self.tuning.scale
        u, turn, pick = random.uniforms(3).T
        step = (np.sqrt(4 / np.sqrt(u) - 4) * np.exp(2j * np.pi * turn))[:, None].view(np.float64)
        leap = pick < leap_chance
        walked = hyper + step * [sigma_step, scale[1, 1]]
        old = (hyper - centre) @ np.linalg.inv(scale).T
        hastings = -3 * np.log((1 + _dot(old, old) / 4) * np.sqrt(u))
        return np.where(leap[:, None], centre + step @ scale.T, walked), hastings * leap

    def sweep(self, random: _Stream) -> None:
        runs = self.runs
        precision, phi, _ = self.complete(runs.hyper)
        uniforms = random.uniforms(2 * self.cells)
        trend = runs.gamma @ self.model.design.T
        for cells in np.flatnonzero(self.black), np.flatnonzero(~self.black):
            count, exposure = runs.counts[:, cells], runs.exposure[:, cells]
            around = phi * self.neighbours(runs.delta)[:, cells]
            origin, old = trend[:, cells] + around, runs.delta[:, cells] - around
            mode = (count + 0.5) * (self.guess[:, cells] - origin) / (count + 0.5 + precision)
            mode = np.minimum(mode, count / precision)
            expected = exposure * _exp(origin + mode)
            mode += (count - expected - precision * mode) / (expected + precision)
            expected = np.maximum(count - precision * mode, 0)
            variance = 1 / (expected + precision)
            centre, scale = mode - expected * variance**2 / 2, _LOGISTIC_SCALE * np.sqrt(variance)

            u = uniforms[:, 2 * cells]
            new = centre + scale * np.log(u / (1 - u))
            distance = np.abs(old - centre) / scale
            change = exposure * (_exp(origin + new) - _exp(origin + old))
            odds = _exp((new - old) * (count - precision * (new + old) / 2) - change - distance)
            bar = uniforms[:, 2 * cells + 1] * u * (1 - u) * (1 + _exp(-distance)) ** 2
            runs.delta[:, cells] = np.where(bar < odds, new + around, runs.delta[:, cells])

    def field_density(self, hyper: Floats, squares: Floats, products: Floats) -> Floats:
        precision, phi, log_prior = self.complete(hyper)
        log_determinant = np.log(1 - phi * self.model.eigenvalues).sum(axis=1)
        energy = precision[:, 0] * (squares - phi[:, 0] * products)
        field: Floats = (log_determinant - energy) / 2 - self.cells * hyper[:, 0]
        return field + log_prior

    def centred_moves(self, random: _Stream) -> None:
        model, gamma, delta = self.model, self.runs.gamma, self.runs.delta
        around = self.neighbours(delta)
        sums = _dot(delta, delta), _dot(delta, around)
        own, crossed = delta @ model.design, around @ model.design
        ridge = model.beta_precision * np.eye(self.terms)

        def collapse(hyper: Floats) -> tuple[Floats, Floats, Floats]:
            precision, phi, _ = self.complete(hyper)
            matrix = precision[..., None] * (model.gram - phi[..., None] * model.cross) + ridge
            inverse, log_determinant = _inverse_factor(matrix)
            shift = _apply(inverse, precision * (own - phi * crossed) - gamma @ ridge)
            density = self.field_density(hyper, *sums) + _dot(shift, shift) / 2 + log_determinant
            return density, inverse, shift

        hyper = self.runs.hyper.copy()
        density = collapse(hyper)[0]
        for _ in range(self.tuning.centred_moves):
            new, hastings = self.propose(random, hyper, 0.5, (self.cells + 1) ** -0.5)
            proposed = collapse(new)[0]
            accept = random.accepts(proposed - density + hastings)
            _keep(accept, (new, proposed), (hyper, density))
        _, inverse, shift = collapse(hyper)
        change = _apply(inverse.mT, shift + random.normals(self.terms))
        accept = random.accepts(
            np.subtract(self.beta_correction(gamma + change), self.beta_correction(gamma))
        )
        trial = hyper, gamma + change, delta - change @ model.design.T
        _keep(accept, trial, (self.runs.hyper, gamma, delta))

    def factorise(self, hyper: Floats) -> _Whitening:
        precision, phi, log_prior = self.complete(hyper)
        ridge = np.full((len(hyper), self.terms), self.model.beta_precision)
        prior = np.hstack([ridge, precision * (1 - phi * self.model.eigenvalues)])
        size = len(self.tuning.dense)
        matrix = self.tuning.dense + prior[:, :size, None] * np.eye(size)
        inverse, log_determinant = _inverse_factor(matrix)
        inverse_root = 1 / np.sqrt(prior[:, size:] + self.tuning.diagonal[size:])
        log_determinant += np.log(inverse_root).sum(axis=1) + np.log(prior).sum(axis=1) / 2
        return _Whitening(prior, inverse, inverse_root, log_prior + log_determinant)

    def colour(self, gaussian: _Whitening, white: Floats) -> tuple[Floats, Floats, Floats]:
        """The vector, gamma and delta."""
        vector = gaussian.solve(white + gaussian.solve(self.pull), transposed=True)
        return vector, *self.split(vector)

    def density(self, gaussian: _Whitening, vector: Floats, gamma: Floats, delta: Floats) -> Floats:
        prior = gaussian.normalisation - _dot(gaussian.prior * vector, vector) / 2
        return np.add(self.log_likelihood(gamma, delta) + prior, self.beta_correction(gamma))

    def force(self, gaussian: _Whitening, vector: Floats, gamma: Floats, delta: Floats) -> Floats:
        excess = self.runs.counts - self.runs.exposure * _exp(self.log_rate(gamma, delta))
        return gaussian.solve(self.project(excess) - gaussian.prior * vector)

    def mirror(self, mean_log_sigma: Floats) -> tuple[Floats, Floats]:
        """The hyperparameters' image, of which they are the image in turn; and the log Jacobian."""
        tuning, (log_sigma, logit) = self.tuning, self.runs.hyper.T
        tilt = tuning.scale[1, 0] / tuning.scale[0, 0]
        new_log_sigma = 2 * mean_log_sigma - log_sigma
        median, new_median = (
            tuning.logit_median + tilt * (x - tuning.centre[0]) for x in (log_sigma, new_log_sigma)
        )
        shrinkage = 1 + tuning.logit_bend * (logit - median)
        new_logit = new_median - (logit - median) / shrinkage
        return np.column_stack([new_log_sigma, new_logit]), -np.log(shrinkage**2)

    def block_moves(self, random: _Stream) -> None:
        runs, tuning = self.runs, self.tuning
        gaussian = self.factorise(runs.hyper)
        vector = np.hstack([runs.gamma, self.transform(runs.delta)[:, self.model.order]])
        white = gaussian.multiply(vector) - gaussian.solve(self.pull)
        point = vector, runs.gamma, runs.delta
        density = self.density(gaussian, *point)

        if tuning.leapfrogs:
            angle = tuning.angle * np.minimum(1, 0.1 + 3 * random.uniforms(1))
            cosine, sine = np.cos(angle), np.sin(angle)
            moved, momentum = white, random.normals(white.shape[1])
            start = density - _dot(momentum, momentum) / 2
            for step in range(tuning.leapfrogs):
                momentum += (angle if step else angle / 2) * (self.force(gaussian, *point) + moved)
                moved, momentum = cosine * moved + sine * momentum, cosine * momentum - sine * moved
                point = self.colour(gaussian, moved)
            momentum += angle / 2 * (self.force(gaussian, *point) + moved)
            proposed = self.density(gaussian, *point)
            accept = random.accepts(proposed - _dot(momentum, momentum) / 2 - start)
            _keep(accept, (*point[1:], moved, proposed), (runs.gamma, runs.delta, white, density))
            runs.tallies[:, 0] += accept

        def try_hyper(hyper: Floats) -> tuple[Floats, Floats, Floats]:
            gaussian = self.factorise(hyper)
            point = self.colour(gaussian, white)
            return *point[1:], self.density(gaussian, *point)

        def test_hyper(hyper: Floats, hastings: Floats) -> NDArray[np.bool_]:
            trial = try_hyper(hyper)
            accept = random.accepts(trial[2] - density + hastings)
            _keep(accept, (hyper, *trial), (runs.hyper, runs.gamma, runs.delta, density))
            return accept

        stride = tuning.scale[:, 0]
        for _ in range(tuning.whitened_moves):
            test_hyper(*self.propose(random, runs.hyper, 0.75, stride[0]))
        for _ in range(tuning.reflections):
            below, above = (
                try_hyper(np.broadcast_to(anchor, runs.hyper.shape))[2]
                for anchor in (tuning.centre - stride, tuning.centre + stride)
            )
            slope = np.fmin(np.fmax((above - below) / 2, -10), 10) / stride[0]
            mirrored, log_jacobian = self.mirror(tuning.centre[0] + tuning.sigma_variance * slope)
            runs.tallies[:, 1] += test_hyper(mirrored, log_jacobian)
            runs.tallies[:, 2] += slope**2

    def record(self, draw: int) -> None:
        gamma, delta, hyper = self.runs.gamma, self.runs.delta, self.runs.hyper
        density = np.add(self.log_likelihood(gamma, delta), self.beta_correction(gamma))
        density -= self.model.beta_precision * _dot(gamma, gamma) / 2
        if self.model.order.size:
            sums = _dot(delta, delta), _dot(delta, self.neighbours(delta))
            jacobian = 2 * (hyper[:, 0] - np.logaddexp(0, -hyper[:, 1])) - hyper[:, 1]
            density += self.field_density(hyper, *sums) - jacobian
        self.runs.log_rate[:, draw] = self.log_rate(gamma, delta)
        self.runs.scalars[:, draw] = np.column_stack([gamma, hyper, density])


def _inverse_factor(matrices: Floats) -> tuple[Floats, Floats]:
    """The inverse of each Cholesky factor, and the log of its determinant."""
    factors = np.linalg.cholesky(matrices)
    log_determinant = -np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    return np.asarray(np.linalg.inv(factors), dtype=np.float64), log_determinant


def advance(model: CarModel, tuning: Tuning, runs: Runs, start: int, stop: int, thin: int) -> None:
    """Take the runs through iterations ``start`` to ``stop``, and record every ``thin``-th.

    Iteration thin - 1 gives the first draw; those below zero give none.
    """
    if not len(runs.keys):
        return
    sampler = _Sampler(model, tuning, runs)
    # A wild proposal may overflow, and is then rejected.
    with np.errstate(over="ignore", invalid="ignore"):
        for iteration in range(start, stop):
            random = _Stream(runs.keys, iteration)
            for _ in range(tuning.sweeps):
                sampler.sweep(random)
            if tuning.centred_moves:
                sampler.centred_moves(random)
            if tuning.leapfrogs or tuning.whitened_moves or tuning.reflections:
                sampler.block_moves(random)
            draw, phase = divmod(iteration, thin)
            if phase == thin - 1 and 0 <= draw < runs.scalars.shape[1]:
                sampler.record(draw)
