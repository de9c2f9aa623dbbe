"""Rates from counts and exposures alone, with no model across cells.

With n planets and exposure N, a cell's rate is Gamma(n + 1, rate N). A box of K parts adds up
Gamma(n + 1/K) for each, so that its prior is one planet's worth however finely it is cut.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import gammaincinv

from occ import kernels
from occ.support.seeds import generator
from occ.support.types import Array, Integers, Matrix, Vector
from occ.survey.boxes import EDGE_TOLERANCE, Box, describe
from occ.survey.cells import share_inside
from occ.survey.exposures import Exposures

_PARTS_PER_CHUNK = 64


@lru_cache(maxsize=128)
def _even_quantiles(planets: int, size: int) -> Vector:
    """Of Gamma(planets + 1). In a random order they give one part's limits with no noise."""
    return np.asarray(gammaincinv(planets + 1.0, (np.arange(size) + 0.5) / size))


@dataclass(frozen=True, eq=False)
class CountedBox:
    """The parts of a box that have exposure, and the share of its area that they have ``filled``.

    ``counts`` is (catalog, part), and ``shares`` says how much of each part lies in the box.
    """

    box: Box
    counts: Integers
    exposure: Vector
    shares: Vector
    filled: float

    @classmethod
    def of(cls, box: Box, exposures: Exposures, counts: Integers) -> Self:
        """From ``counts`` of shape (catalog, x, y) on the parts of ``exposures``."""
        shares, chosen = [], []
        for name, edges in exposures.edges.items():
            share = share_inside(name, edges, box)
            # A sliver that a rounded edge cuts from the next part is no part of the box.
            inside = np.flatnonzero(share > min(EDGE_TOLERANCE * 100, share.max() / 2))
            chosen.append(slice(inside[0], inside[-1] + 1))
            shares.append(share[inside])
        rows, columns = chosen
        exposure, share = exposures.values[rows, columns], np.outer(*shares)
        seen, area = exposure > 0, share * exposures.areas[rows, columns]
        filled = float(area[seen].sum() / area.sum())
        return cls(box, counts[:, rows, columns][:, seen], exposure[seen], share[seen], filled)

    @property
    def empty_share(self) -> float:
        """The share of the catalogs that have no planet here."""
        return 1 - np.count_nonzero(self.counts.any(axis=1)) / len(self.counts)

    def draws(self, seed: int, size: int) -> Array:
        """Planets per star, or no draws without exposure. Blind parts take the rest's rate."""
        if not self.filled:
            return np.empty(0)
        random = generator(seed, describe(self.box))
        scale = self.shares / self.exposure / self.filled
        if len(scale) == 1 and not np.ptp(self.counts):
            return random.permutation(scale * _even_quantiles(int(self.counts[0, 0]), size))
        catalog, prior = np.arange(size) % len(self.counts), 1 / len(scale)
        total = np.zeros(size)
        for parts in kernels.slices(len(scale), _PARTS_PER_CHUNK):
            total += random.standard_gamma(self.counts[catalog, parts] + prior) @ scale[parts]
        return total


def mean_rates(mean_counts: Matrix, exposure: Matrix, parts: Array | int) -> Matrix:
    """Each part's posterior mean, as one of so many ``parts`` of a box; 0 where it is blind."""
    planets = mean_counts + 1 / np.maximum(parts, 1)
    rates: Matrix = np.divide(planets, exposure, out=np.zeros(exposure.shape), where=exposure > 0)
    return rates
