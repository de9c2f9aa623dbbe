"""What the CAR kernel and its twin are given.

The sampler works with log sigma and logit(phi / phi_max), which we call the hyperparameters, and
with coefficients gamma on orthogonal columns, where beta = rotation @ gamma. Its block moves see
one vector: gamma, followed by the field's amplitudes in the sine basis, smoothest first.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class CarModel(NamedTuple):
    """The posterior, less the counts and the exposure."""

    shape: tuple[int, int]  # rows and columns
    design: Floats  # (cell, term)
    rotation: Floats  # (term, term)
    gram: Floats  # design' design
    cross: Floats  # design' C design
    row_sines: Floats  # the eigenvectors along each axis, orthonormal and symmetric
    column_sines: Floats
    order: NDArray[np.intp]  # the flat index of each mode; empty without the spatial term
    eigenvalues: Floats  # of C, in that order
    phi_max: float
    # With a finite limit beta is uniform, and the precision only shapes proposals.
    beta_precision: float
    beta_limit: float
    # The log prior of log sigma is a log sigma - b sigma^2 - c / sigma^2.
    sigma_prior: tuple[float, float, float]


class Tuning(NamedTuple):
    """The moves of one iteration. No value here changes the distribution that is sampled."""

    sweeps: int
    centred_moves: int
    leapfrogs: int
    whitened_moves: int
    reflections: int  # 0 or 1, since a second would undo the first
    angle: float  # of one leapfrog
    sigma_variance: float  # of log sigma, given the whitened values
    # The logit's mirror takes a distance d from its median to -d / (1 + bend x d). This is the
    # median at the centre; elsewhere it follows log sigma as the proposals do.
    logit_median: float
    logit_bend: float
    # The hyperparameters' proposals: a centre, and a lower-triangular scale.
    centre: Floats
    scale: Floats
    # A quadratic fit to the log-likelihood. Its curvature is `dense` on the vector's start and
    # `diagonal` on the rest; its slope at zero is `pull` plus the projection of a run's own
    # counts - expected x log(exposure).
    dense: Floats
    diagonal: Floats
    pull: Floats
    expected: Floats  # each cell's typical expected count


class Scalars(NamedTuple):
    """Views of the parts of ``Runs.scalars``, or of any array with the same last axis."""

    gamma: Floats
    hyper: Floats  # the next two, side by side
    log_sigma: Floats
    logit: Floats
    log_posterior: Floats

    @staticmethod
    def width(terms: int) -> int:
        """The length of that axis."""
        return terms + 3

    @classmethod
    def of(cls, values: Floats) -> "Scalars":
        gamma, hyper, log_posterior = values[..., :-3], values[..., -3:-1], values[..., -1]
        return cls(gamma, hyper, hyper[..., 0], hyper[..., 1], log_posterior)


class Tallies(NamedTuple):
    """The columns of ``Runs.tallies``, in order."""

    hamiltonian_accepted: float
    reflections_accepted: float
    squared_slope: float  # of the reflections


class Runs(NamedTuple):
    """Independent Markov chains, one a row. The kernel updates them in place."""

    counts: Floats  # (run, cell)
    exposure: Floats  # (run, cell)
    keys: NDArray[np.uint64]  # each run's random stream
    gamma: Floats
    delta: Floats
    hyper: Floats
    tallies: Floats  # (run, 3): sums over the iterations; see `Tallies`
    log_rate: Floats  # (run, draw, cell)
    scalars: Floats  # (run, draw, term + 3): see `Scalars`

    def select(self, rows: slice | NDArray[np.intp]) -> "Runs":
        """Some of the runs: views for a slice, and otherwise copies."""
        arrays: list[Any] = [array[rows] for array in self]
        return Runs(*arrays)
