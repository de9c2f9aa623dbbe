"""A population model: F0 planets per star, spread over its region as a product of factors."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from occ import kernels
from occ._core.shape_kinds import Shape
from occ.sampling.priors import Prior
from occ.support.errors import InputError
from occ.support.types import Matrix, Vector
from occ.survey.axes import axis
from occ.survey.boxes import Box, Range

_GAUSS_POINTS, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(4)
_VALUES_PER_CHUNK = 2**16


def quadrature(name: str, limits: Range, step: float) -> tuple[Vector, Vector]:
    """Logarithms and weights that integrate over a planet's axis, or average over a stellar one.

    Equal limits give the value at that point.
    """
    low, high = axis(name).log(limits)
    if low == high:
        return np.array([low]), np.ones(1)
    panels = math.ceil((high - low) / step / len(_GAUSS_POINTS))
    width = (high - low) / panels
    logs = low + width * (np.arange(panels)[:, None] + (1 + _GAUSS_POINTS) / 2).ravel()
    weights = np.tile(_GAUSS_WEIGHTS * width / 2, panels)
    if axis(name).stellar:
        weights *= 1 if axis(name).in_dex else np.exp(logs)
        weights /= weights.sum()
    return logs, weights


def product_nodes(logs: list[Vector], weights: list[Vector]) -> tuple[Matrix, Vector]:
    """Every combination of some axes' nodes, shape (axis, node), and their joint weights."""
    grids = np.meshgrid(*logs, indexing="ij")
    return np.reshape(grids, (len(logs), -1)), reduce(np.multiply.outer, weights).ravel()


def kernel_log_shape(
    backend: kernels.Backend, shape: Shape, parameters: Matrix, logs: Matrix
) -> Matrix:
    """``Factor.log_shape`` of a built-in shape."""
    (nodes,) = np.ascontiguousarray(logs, dtype=np.float64)
    columns = np.ascontiguousarray(parameters, dtype=np.float64)
    values: Matrix = kernels.load("poisson", backend).log_shape(shape, columns, nodes)
    return values


@dataclass(frozen=True)
class FactorRecord:
    """The name of a built-in shape, or None for a user's own, and its region."""

    shape: str | None
    region: Box


class Factor(ABC):
    """One shape in a model. For one of your own, use ``Density``, or subclass ``OneAxisFactor``.

    On the planets' axes it is scaled to integrate to 1 over its region. On a stellar axis it is
    scaled to average 1, so F0 is the rate of stars spread evenly over that range.
    """

    # The spacing, in the logarithm, of nodes that resolve the shape.
    step = 0.05

    def __init__(self, region: Box, priors: Mapping[str, Prior]) -> None:
        self.region = region
        self.priors = dict(priors)
        self.stellar = any(axis(name).stellar for name in region)

    @abstractmethod
    def log_shape(self, parameters: Matrix, logs: Matrix) -> Matrix:
        """The log of the rate per unit logarithm, up to a constant, as a new (vector, node) array.

        ``parameters`` is (vector, parameter), and ``logs`` is (axis, node).
        """

    @property
    def kernel_shape(self) -> Shape | None:
        """This factor as the kernel knows it, or None if only its ``log_shape`` does."""
        return None

    def log_shape_by(self, backend: kernels.Backend, parameters: Matrix, logs: Matrix) -> Matrix:
        """``log_shape``, by a backend's kernel if that knows this shape."""
        if (shape := self.kernel_shape) is None:
            return self.log_shape(parameters, logs)
        return kernel_log_shape(backend, shape, parameters, logs)

    def log_amount(self, parameters: Matrix, box: Box) -> Vector:
        """The log of the unscaled shape's integral over a box, for each parameter vector."""
        rules = [quadrature(name, box[name], self.step) for name in self.region]
        logs, weights = product_nodes(*map(list, zip(*rules, strict=True)))

        def amounts(rows: slice) -> Vector:
            shape = self.log_shape(parameters[rows], logs)
            top = np.maximum(shape.max(axis=1), -1e300)
            with np.errstate(divide="ignore"):
                amount: Vector = top + np.log(np.exp(shape - top[:, None]) @ weights)
            return amount

        chunks = kernels.slices(len(parameters), 1 + _VALUES_PER_CHUNK // len(weights))
        return np.concatenate([amounts(rows) for rows in chunks])

    def record(self) -> FactorRecord:
        """What a saved fit keeps of this factor."""
        return FactorRecord(None, self.region)

    def __mul__(self, other: "Factor | Model") -> "Model":
        return Model([self]) * other

    def __repr__(self) -> str:
        return type(self).__name__


class Model:
    """A product of factors, each on its own axes. Make one by multiplying them."""

    def __init__(self, factors: list[Factor]) -> None:
        self.factors = factors
        self.region: Box = {}
        priors: dict[str, Prior] = {}
        for factor in factors:
            shared = self.region.keys() & factor.region or {*priors, "f0"} & factor.priors.keys()
            if shared:
                raise InputError(f'The model uses "{min(shared)}" twice.')
            if taken := {"chain", "draw"} & factor.priors.keys():
                raise InputError(f'"{min(taken)}" numbers the draws. Rename that parameter.')
            self.region |= factor.region
            priors |= factor.priors
        # Size, orbit, host: the order of (alpha, beta, gamma), however the factors were written.
        ordered = sorted(factors, key=lambda factor: min(axis(n).slope for n in factor.region))
        self.priors = {name: priors[name] for factor in ordered for name in factor.priors}
        names = list(self.priors)
        starts = [names.index(next(iter(f.priors))) if f.priors else 0 for f in factors]
        self.columns = [slice(i, i + len(f.priors)) for i, f in zip(starts, factors, strict=True)]

    def split(self, parameters: Matrix) -> list[tuple[Factor, Matrix]]:
        """Each factor, with its own columns of some parameter vectors."""
        pairs = zip(self.factors, self.columns, strict=True)
        return [(factor, parameters[:, columns]) for factor, columns in pairs]

    def __mul__(self, other: "Factor | Model") -> "Model":
        return Model(self.factors + as_model(other).factors)

    def __repr__(self) -> str:
        return " * ".join(map(repr, self.factors))


def as_model(model: Factor | Model) -> Model:
    """A model as it is, or a lone factor as a model."""
    if not isinstance(model, Factor | Model):
        raise InputError(
            f"Expected a model, such as occ.PowerLaw(...) * occ.PowerLaw(...), not {model!r}."
        )
    return model if isinstance(model, Model) else Model([model])
