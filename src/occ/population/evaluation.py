"""Evaluates a model on its nodes, against an exposure there."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from occ import kernels
from occ.population.models import Factor
from occ.support.interpolation import place_in, split_place
from occ.support.types import Array, Matrix, Singles, Vector

# The kernel always takes this many factors.
KERNEL_FACTORS = 3
# Work is counted in multiply-adds. A chunk takes about a millisecond.
_PRODUCTS_PER_NODE, _PRODUCTS_PER_CHUNK = 30, 12_000_000
_SUMS_PER_CHUNK = 2**19
# A rough copy keeps every third node of a factor that has this many.
_ROUGH_STRIDE, _MANY_NODES = 3, 60


class Placed(NamedTuple):
    """A factor, its ``columns`` of the parameters, and its nodes' ``logs``, shape (axis, node).

    Where a model has too few factors for the kernel, the first are None, with one node.
    """

    factor: Factor | None
    columns: slice
    logs: Matrix


class Blur(NamedTuple):
    """How some candidates' errors spread them over one factor's nodes; shape (node, candidate)."""

    factor: int
    matrix: Singles


@dataclass(frozen=True, eq=False)
class Evaluator:
    """Gives the two terms of the log-likelihood that depend on the shape's parameters.

    One is ``statistics . features``. The features are the log density at each factor's nodes, and
    then at each blurred candidate. The other is the count ``expected`` of one planet per star.
    ``measure`` has the weights with which each factor's nodes normalise it.
    """

    factors: tuple[Placed, ...]
    measure: Vector
    exposure: Array
    blur: Blur | None
    backend: kernels.Backend

    def _evaluate(
        self, parameters: Matrix, counts: Vector, exposure: Array
    ) -> tuple[list[Matrix], Vector, Vector]:
        """Each factor's normalised log density; the nodes' part of the first term; the second."""
        logs = [
            np.zeros((len(parameters), 1))
            if factor is None
            else factor.log_shape_by(self.backend, parameters[:, columns], nodes)
            for factor, columns, nodes in self.factors
        ]
        kernel = kernels.load("poisson", self.backend)
        planets, expected = kernel.poisson_terms(*logs, self.measure, counts, exposure)
        return logs, planets, expected

    def _blurred_logs(self, logs: list[Matrix]) -> Singles:
        """Each candidate's log density, averaged over its error. Single precision is ample."""
        if self.blur is None:
            return np.empty((len(logs[0]), 0), np.float32)
        density = np.exp(np.maximum(logs[self.blur.factor], -50), dtype=np.float32)
        averaged: Singles = density @ self.blur.matrix
        return np.log(averaged, out=averaged)

    @cached_property
    def _vectors_per_chunk(self) -> int:
        """Few enough to fit in the cache, yet enough to be worth a thread."""
        blur = 0 if self.blur is None else self.blur.matrix.size // 4
        work = self.exposure.size + blur + _PRODUCTS_PER_NODE * len(self.measure)
        return int(2 ** np.clip(int(math.log2(_PRODUCTS_PER_CHUNK / work)), 5, 10))

    def terms(
        self,
        parameters: Matrix,
        statistics: Vector,
        workers: int | None = 1,
        keep: Callable[[slice, Singles], None] | None = None,
    ) -> tuple[Vector, Vector]:
        """Both terms for each vector. ``keep`` is handed the features of each chunk of vectors."""
        counts, kept = statistics[: len(self.measure)], statistics[len(self.measure) :]

        def of_chunk(rows: slice) -> tuple[Vector, Vector]:
            logs, planets, expected = self._evaluate(parameters[rows], counts, self.exposure)
            blurred = self._blurred_logs(logs)
            if keep is not None:
                keep(rows, np.concatenate([*logs, blurred], axis=1, dtype=np.float32))
            return planets + blurred @ kept if len(kept) else planets, expected

        if len(parameters) <= self._vectors_per_chunk:
            return of_chunk(slice(None))
        chunks = kernels.slices(len(parameters), self._vectors_per_chunk)
        planets, expected = zip(*kernels.map_chunks(of_chunk, chunks, workers), strict=True)
        return np.concatenate(planets), np.concatenate(expected)

    def expected_on(
        self, exposures: Singles, parameters: Matrix, workers: int | None = 1
    ) -> Singles:
        """``expected`` on each of several other exposures, shape (vector, exposure)."""

        def of_chunk(rows: slice) -> Singles:
            logs = self._evaluate(parameters[rows], self.measure, self.exposure[:0])[0]
            # The floor keeps the products clear of the slow subnormal numbers.
            first, second, third = (
                np.exp(np.maximum(values[:, :size], -25), dtype=np.float32)
                for values, size in zip(logs, exposures.shape[1:], strict=True)
            )
            vectors = len(first)
            sums = third @ exposures.reshape(-1, third.shape[1]).T
            sums = sums.reshape(vectors, -1, second.shape[1]) @ second[:, :, None]
            sums = sums.reshape(vectors, len(exposures), -1) @ first[:, :, None]
            return np.asarray(sums[..., 0], dtype=np.float32)

        chunks = kernels.slices(len(parameters), max(_SUMS_PER_CHUNK // exposures[..., 0].size, 16))
        return np.concatenate(list(kernels.map_chunks(of_chunk, chunks, workers)))

    def rough(self, statistics: Vector) -> tuple[Self, Vector]:
        """A copy on fewer nodes, with like candidates merged; and these statistics for it.

        It is many times cheaper, and moves a posterior by a fraction of its width. So it can guide
        a sampler, whose draws are then weighted by the true likelihood.
        """
        ends = np.cumsum([placed.logs.shape[1] for placed in self.factors])
        *counts, kept = np.split(statistics, ends)
        measures, factors = np.split(self.measure, ends[:-1]), list(self.factors)
        exposure, blur = self.exposure, self.blur
        for index, (factor, _, logs) in enumerate(self.factors):
            if factor is None or factor.stellar or len(logs) > 1 or logs.size < _MANY_NODES:
                continue
            fewer = np.linspace(logs[0, 0], logs[0, -1], logs.size // _ROUGH_STRIDE)
            shares = _linear_shares(fewer, logs[0])
            factors[index] = factors[index]._replace(logs=fewer[None])
            counts[index], measures[index] = counts[index] @ shares, measures[index] @ shares
            exposure = np.moveaxis(np.tensordot(exposure, shares, (index, 0)), -1, index)
            if blur is not None and blur.factor == index:
                blur = blur._replace(matrix=shares.T.astype(np.float32) @ blur.matrix)
        if blur is not None:
            blur, kept = _merged(blur, kept)
        copy = replace(
            self,
            factors=tuple(factors),
            measure=np.concatenate(measures),
            exposure=np.ascontiguousarray(exposure),
            blur=blur,
        )
        return copy, np.concatenate([*counts, kept])


def _linear_shares(nodes: Vector, points: Vector) -> Matrix:
    """Shape (point, node): how each point is shared between the two nodes around it."""
    low, upper = split_place(place_in(nodes, points), len(nodes))
    shares, rows = np.zeros((len(points), len(nodes))), np.arange(len(points))
    shares[rows, low], shares[rows, low + 1] = 1 - upper, upper
    return shares


def _merged(blur: Blur, weights: Vector) -> tuple[Blur, Vector]:
    """One candidate for all those of like place and spread, and how many each stands for."""
    nodes = np.arange(len(blur.matrix))
    centre = nodes @ blur.matrix
    spread = np.sqrt(np.maximum(nodes**2 @ blur.matrix - centre**2, 0.25))
    level = np.round(2 * np.log2(spread))
    # Merged candidates lie within half a spread of each other, which hardly widens them.
    _, group = np.unique(level + 1j * np.round(2 * centre / 2 ** (level / 2)), return_inverse=True)
    members = np.zeros((len(group), group.max() + 1), np.float32)
    members[np.arange(len(group)), group] = np.abs(weights) + 1e-9
    matrix = blur.matrix @ (members / members.sum(axis=0))
    return blur._replace(matrix=matrix), np.bincount(group, weights).astype(np.float64)
