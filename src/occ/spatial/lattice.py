"""A rectangular lattice with rook adjacency C, and the model that the sampler sees on it."""

import math

import numpy as np

from occ._core.car_inputs import CarModel
from occ.spatial.priors import SpatialPriors
from occ.support.types import Array, Matrix, Vector

# Any less counts as none: a planet found there would need a rate beyond the sampler's range.
LEAST_EXPOSURE = 1e-100


def _frequencies(size: int) -> Vector:
    return np.linspace(0, np.pi, size + 2)[1:-1]


def sines(size: int) -> Matrix:
    """The eigenvectors of a line of cells. The matrix is symmetric, and its own inverse."""
    angles = np.outer(_frequencies(size), np.arange(1, size + 1))
    waves: Matrix = math.sqrt(2 / (size + 1)) * np.sin(angles)
    return waves


def line_eigenvalues(size: int) -> Vector:
    """Their eigenvalues. A lattice's are the sums of one from each of its axes."""
    return 2 * np.cos(_frequencies(size))


def build_model(design: Array, priors: SpatialPriors, spatial: bool) -> CarModel:
    """``design`` has shape (row, column, term), and includes the intercept."""
    rows, columns, terms = design.shape
    flat = design.reshape(-1, terms)
    # A rotation leaves the Gaussian prior as it is. With orthogonal columns, collinear or badly
    # scaled covariates cannot upset a Cholesky factorisation.
    rotation = np.linalg.svd(np.linalg.qr(flat, mode="r")).Vh.T
    rotated = flat @ rotation
    rounding = 1e-12 * (np.abs(flat) @ np.abs(rotation)).max(axis=0)
    rotated[:, np.abs(rotated).max(axis=0) <= rounding] = 0
    grid = rotated.reshape(design.shape)
    cross = np.einsum("ijk,ijl", grid[1:], grid[:-1])
    cross += np.einsum("ijk,ijl", grid[:, 1:], grid[:, :-1])
    eigenvalues = np.add.outer(line_eigenvalues(rows), line_eigenvalues(columns)).ravel()
    order = np.argsort(-eigenvalues, kind="stable")[: eigenvalues.size * spatial]
    return CarModel(
        shape=(rows, columns),
        design=rotated,
        rotation=np.asarray(rotation, dtype=np.float64),
        gram=rotated.T @ rotated,
        cross=cross + cross.T,
        row_sines=sines(rows),
        column_sines=sines(columns),
        order=order,
        eigenvalues=eigenvalues[order],
        # One cell has no neighbour, so that phi has no effect, and any range will do.
        phi_max=1 / max(float(eigenvalues[0]), 1.0),
        beta_precision=priors.beta_spread**-2,
        beta_limit=priors.beta_limit or math.inf,
        sigma_prior=priors.log_sigma_terms,
    )
