"""A distribution of eccentricities, as its effect on the chance and the length of a transit.

With eccentricity e and argument of periastron w, a transit is (1 + e sin w) / (1 - e^2) times as
likely as on a circle, and sqrt(1 - e^2) / (1 + e sin w) times as long. The likelier transits are
the shorter ones, so the gain in chance alone would overstate the completeness.
"""

import re
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from occ.support.errors import InputError, choose
from occ.support.types import Vector

LARGEST_ECCENTRICITY = 0.95
# Five durations in place of three change a rate by under 0.01%.
_DURATIONS = 3
_ECCENTRICITY_CELLS, _ANGLES = 500, 32
_MOST_BELOW_ZERO, _MOST_TOO_LARGE = 0.001, 0.5
_EXAMPLE = "such as scipy.stats.beta(0.867, 3.03)"


class Distribution(Protocol):
    """Any scipy distribution with its arguments, such as ``scipy.stats.rayleigh(scale=0.25)``."""

    def cdf(self, x: Any, /) -> Any: ...


@dataclass(frozen=True)
class OrbitShapes:
    """A few kinds of transit that stand for all those of some orbits.

    Each lasts ``duration_factors`` times as long as on a circle, and makes up ``shares`` of the
    transits. Together they are ``boost`` times as likely.
    """

    duration_factors: Vector
    shares: Vector
    boost: float

    @classmethod
    def of(cls, eccentricity: Distribution | None) -> Self:
        """None is circular orbits."""
        if eccentricity is None:
            return cls(np.ones(1), np.ones(1), 1.0)
        e, share = (values[:, None] for values in _cells(eccentricity))
        # Half a turn holds each value of sin w once.
        sine = np.cos(np.pi * (np.arange(_ANGLES) + 0.5) / _ANGLES)
        chance = share / _ANGLES * (1 + e * sine) / (1 - e**2)
        log_factor = np.log(np.sqrt(1 - e**2) / (1 + e * sine))
        nodes, shares = _gauss_rule(log_factor.ravel(), chance.ravel() / chance.sum())
        return cls(np.exp(nodes), shares, float(chance.sum()))


def named_distribution(text: str) -> Distribution:
    """The scipy distribution that a text such as "rayleigh(scale=0.25)" names. No code is run."""
    from scipy import stats

    families = {
        name: family
        for name, family in vars(stats).items()
        if isinstance(family, stats.rv_continuous)
    }
    wrong = InputError(
        'eccentricity must name a scipy distribution and its arguments, as "beta(0.867, 3.03)" or '
        f'"rayleigh(scale=0.25)", not {text!r}.'
    )
    if not (call := re.fullmatch(r"(\w+)\((.+)\)", text.strip())):
        raise wrong
    family = choose("scipy distribution", call[1], families)
    arguments = [argument.rpartition("=") for argument in call[2].split(",")]
    try:
        positional = [float(value) for name, _, value in arguments if not name]
        keywords = {name.strip(): float(value) for name, _, value in arguments if name}
        distribution: Distribution = family(*positional, **keywords)
    except (TypeError, ValueError):
        raise wrong from None
    _cells(distribution)  # Refuses now what a map would refuse later.
    return distribution


def _cells(distribution: Distribution) -> tuple[Vector, Vector]:
    """Eccentricities up to the largest, and the share of those orbits that lies around each."""
    # Narrow near 0, where many distributions pile up. The first cell holds 0 itself.
    edges = LARGEST_ECCENTRICITY * np.linspace(0, 1, _ECCENTRICITY_CELLS + 1) ** 2
    edges[0] = -1e-12
    try:
        below = np.asarray(distribution.cdf(edges), dtype=np.float64)
    except (AttributeError, TypeError, ValueError):
        below = np.full(1, np.nan)
    if below.shape != edges.shape or not np.isfinite(below).all():
        raise InputError(
            f"eccentricity must be one scipy distribution with valid arguments, {_EXAMPLE}."
        )
    if below[0] > _MOST_BELOW_ZERO or 1 - below[-1] > _MOST_TOO_LARGE:
        raise InputError(
            f"Of these eccentricities, {below[0]:.1%} are negative and {1 - below[-1]:.1%} are "
            f"above {LARGEST_ECCENTRICITY}. Give a distribution from 0 to 1, {_EXAMPLE}."
        )
    shares = np.maximum(np.diff(below), 0)
    return (edges[:-1] + edges[1:]) / 2, shares / shares.sum()


def _gauss_rule(values: Vector, shares: Vector) -> tuple[Vector, Vector]:
    """A few nodes and weights with the same first moments as these (Golub & Welsch 1969)."""
    powers = np.vander(values, _DURATIONS, increasing=True)
    polynomials = np.linalg.qr(np.sqrt(shares)[:, None] * powers).Q
    nodes, vectors = np.linalg.eigh(polynomials.T @ (values[:, None] * polynomials))
    return nodes, vectors[0] ** 2
