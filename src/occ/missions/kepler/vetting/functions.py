"""The 17 rate functions in Table 5 of Bryson et al. (2020)."""

from dataclasses import dataclass

import numpy as np

from occ.missions.kepler.vetting.components import (
    BrokenPower,
    Component,
    Constant,
    Gaussian,
    Logistic,
)
from occ.sampling.priors import Angle, LogUniform, Prior, Uniform
from occ.support.types import Array, Integers, Mask, Matrix, Vector
from occ.survey.boxes import Range


@dataclass(frozen=True)
class Domain:
    """The periods and MES that a rate is fitted on, and that its function scales to [0, 1].

    ``cell`` is the size of the paper's cells, and ``steepness`` the prior on each k.
    """

    period: Range
    mes: Range
    cell: tuple[float, float]
    steepness: Prior

    def holds(self, period: Vector, mes: Vector) -> Mask:
        """Which points lie inside."""
        scaled = self.points(period, mes)[:2]
        return np.asarray(((scaled >= 0) & (scaled <= 1)).all(axis=0))

    def grid(self, size: int) -> tuple[Matrix, Matrix]:
        """Evenly spread periods and MES that span the domain, each of shape (size, size)."""
        # Not quite from 0, where a user's function may have no value.
        sides = (np.linspace(max(low, 1e-3), high, size) for low, high in (self.period, self.mes))
        period, mes = np.meshgrid(*sides)
        return period, mes

    def points(self, period: Vector, mes: Vector) -> Matrix:
        """What the binomial kernel takes as points."""
        x = (period - self.period[0]) / (self.period[1] - self.period[0])
        y = (mes - self.mes[0]) / (self.mes[1] - self.mes[0])
        return np.array([x, y, *np.log(np.maximum([1 + x, 1 + y], 1e-300))])


RADIUS_RANGE = (0.5, 15.0)
DOMAINS = {
    # The paper's prior is flat on this range. It then holds almost nothing but sharp steps, and a
    # small sample gets a confident, wrong rate.
    "vetting": Domain((0, 500), (0, 30), cell=(10, 1), steepness=LogUniform(1e-4, 1e4)),
    "false_alarm": Domain((50, 600), (7, 30), cell=(20, 1), steepness=Uniform(1e-4, 100)),
}


class RateFunction:
    """A sum of products of factors, in which each constant starts a new product."""

    def __init__(self, parameters: str, *factors: Component) -> None:
        self.parameters = tuple(parameters.split())
        self.factors = factors
        self.kinds: Integers = np.array([factor.kind for factor in factors], dtype=np.intc)

    def priors(self, domain: Domain) -> dict[str, Prior]:
        """The default priors, which go by the kind of parameter that each name begins with."""
        kinds: dict[tuple[str, ...], Prior] = {
            ("x0", "y0", "y1", "a0", "b0", "b_"): Uniform(-1, 2),
            ("k",): domain.steepness,
            ("phi",): Angle(),
            ("nu",): Uniform(0.01, 100),
            ("sigma",): Uniform(1e-3, 3),
            ("alpha", "beta"): Uniform(-10, 10),
            ("gamma",): Uniform(-1, 1),
            ("A", "b", "c"): Uniform(0, 1),
        }
        return {
            name: next(prior for starts, prior in kinds.items() if name.startswith(starts))
            for name in self.parameters
        }

    def coefficients(self, vectors: Matrix) -> Array:
        """Parameter vectors as the binomial kernel takes them."""
        values = dict(zip(self.parameters, vectors.T, strict=True))
        table = np.zeros((len(vectors), len(self.factors), 4))
        for row, factor in enumerate(self.factors):
            for column, coefficient in enumerate(factor.coefficients(values)):
                table[:, row, column] = coefficient
        return table


_A, _B = Constant("A"), Constant("b")
_X, _Y = Logistic("x", "x0", "k_x"), Logistic("y", "y0", "k_y")
_ROTATED_X, _ROTATED_Y = Logistic("x", "x0", "k", "phi"), Logistic("y", "y0", "k", "phi")

FUNCTIONS = {
    "constant": RateFunction("c", Constant("c")),
    "gaussian": RateFunction("x0 y0 sigma_x sigma_y A b", _A, Gaussian("x0", "y0"), _B),
    "dualBrokenPowerLaw": RateFunction(
        "b_x b_y alpha_x beta_x alpha_y beta_y A",
        _A,
        BrokenPower("x", "b_x", "alpha_x", "beta_x"),
        BrokenPower("y", "b_y", "alpha_y", "beta_y"),
    ),
    "logisticY0": RateFunction("y0 k A", _A, Logistic("y", "y0", "k")),
    "logisticY": RateFunction("y0 k A b", _A, Logistic("y", "y0", "k"), _B),
    "rotatedLogisticY": RateFunction("y0 k phi A b", _A, _ROTATED_Y, _B),
    "rotatedLogisticX0": RateFunction("x0 k phi A", _A, _ROTATED_X),
    "rotatedLogisticX02": RateFunction("x0 k phi nu A", _A, Logistic("x", "x0", "k", "phi", "nu")),
    "rotatedLogisticX0+gaussian": RateFunction(
        "x0 k phi a0 b0 sigma_x sigma_y gamma A",
        _A,
        _ROTATED_X,
        Constant("gamma"),
        Gaussian("a0", "b0"),
    ),
    "logisticX0xlogisticY0": RateFunction("x0 y0 k_x k_y A", _A, _X, _Y),
    "logisticX0xlogisticY02": RateFunction(
        "x0 y0 k_x k_y nu_x nu_y A",
        _A,
        Logistic("x", "x0", "k_x", shape="nu_x"),
        Logistic("y", "y0", "k_y", shape="nu_y"),
    ),
    "logisticX0xRotatedLogisticY0": RateFunction(
        "x0 y0 k_x k_y phi A", _A, _X, Logistic("y", "y0", "k_y", "phi")
    ),
    "logisticX0xRotatedLogisticY02": RateFunction(
        "x0 y0 k_x k_y nu phi A", _A, _X, Logistic("y", "y0", "k_y", "phi", "nu")
    ),
    "rotatedLogisticYXLogisticY": RateFunction(
        "y0 y1 k0 k1 phi A b", _A, Logistic("y", "y0", "k0", "phi"), Logistic("y", "y1", "k1"), _B
    ),
    "rotatedLogisticX0xlogisticY0": RateFunction(
        "x0 y0 k_x k_y phi_x phi_y A",
        _A,
        Logistic("x", "x0", "k_x", "phi_x"),
        Logistic("y", "y0", "k_y", "phi_y"),
    ),
    "rotatedLogisticX0xlogisticY02": RateFunction(
        "x0 y0 k_x k_y nu_x nu_y phi_x phi_y A",
        _A,
        Logistic("x", "x0", "k_x", "phi_x", "nu_x"),
        Logistic("y", "y0", "k_y", "phi_y", "nu_y"),
    ),
    "rotatedLogisticYXFixedLogisticY": RateFunction(
        "y0 k phi A b", _A, _ROTATED_Y, Logistic("y", -0.25, 33.331), _B
    ),
}
