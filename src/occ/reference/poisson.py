"""The Poisson likelihood of a rate that is a product of three factors."""

import numpy as np

from occ.support.types import Array, Matrix, Vector

# Three factors at this floor still multiply to a normal number.
_LOG_FLOOR = -200


def poisson_terms(
    first: Matrix, second: Matrix, third: Matrix, measure: Vector, counts: Vector, exposure: Array
) -> tuple[Vector, Vector]:
    """The planets' summed log density, and the count expected of one planet per star.

    Each factor is a log density, shape (parameter vector, node), and is normalised in place.
    ``measure`` and ``counts`` give each node's integration weight and its planets, for one factor
    after another. ``exposure`` covers the leading nodes of each. A vector under which a factor
    has no finite largest value gets a log density of -inf.
    """
    factors = first, second, third
    starts = np.cumsum([first.shape[1], second.shape[1]])
    planets, densities = np.zeros(len(first)), []
    for logs, weights, found, used in zip(
        factors, np.split(measure, starts), np.split(counts, starts), exposure.shape, strict=True
    ):
        top = np.fmax.reduce(logs, axis=1, keepdims=True, initial=-np.inf)
        with np.errstate(invalid="ignore"):
            np.fmax(logs - top, _LOG_FLOOR, out=logs)
        density = np.exp(logs)
        norm = density @ weights
        logs -= np.log(norm)[:, None]
        planets += np.where(np.isfinite(top[:, 0]), logs @ found, -np.inf)
        densities.append(density[:, :used] / norm[:, None])
    partial = np.tensordot(densities[2], exposure, axes=(1, 2))
    return planets, np.einsum(
        "vi,vi->v", np.einsum("vij,vj->vi", partial, densities[1]), densities[0]
    )
