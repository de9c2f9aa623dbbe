"""Priors on one parameter each."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from occ.support.errors import InputError
from occ.support.types import Array

Size = int | tuple[int, ...]


@dataclass(frozen=True)
class _Checked:
    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
                raise InputError(f"{self!r}: {name} must be a number.")
            object.__setattr__(self, name, float(value))

    def _require(self, condition: bool, rule: str) -> None:
        if not condition:
            raise InputError(f"{self!r}: {rule}.")


class Prior(_Checked, ABC):
    """A normalised density between ``low`` and ``high``."""

    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.low < self.high, "low must be below high")

    def log_density(self, x: ArrayLike) -> Array:
        """The log of the density at each value, and -inf outside the bounds."""
        values = np.asarray(x, dtype=np.float64)
        inside = (values >= self.low) & (values <= self.high)
        return np.where(inside, self._log_density(np.clip(values, self.low, self.high)), -np.inf)

    @abstractmethod
    def _log_density(self, x: Array) -> Array | float:
        """For values within the bounds."""

    @abstractmethod
    def draw(self, random: np.random.Generator, size: Size) -> Array:
        """Independent draws."""


@dataclass(frozen=True)
class Uniform(Prior):
    """Flat between two limits."""

    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(math.isfinite(self.high - self.low), "the limits must be finite")

    def _log_density(self, x: Array) -> float:
        return -math.log(self.high - self.low)

    def draw(self, random: np.random.Generator, size: Size) -> Array:
        return random.uniform(self.low, self.high, size)


@dataclass(frozen=True)
class Angle(Uniform):
    """Flat on a circle, whose two limits are the same point.

    A posterior that straddles that point is reported in one piece, so it may pass a limit.
    """

    low: float = -180.0
    high: float = 180.0

    def wrap(self, x: ArrayLike, centre: float | None = None) -> Array:
        """The same angles, within half a turn of ``centre``, or else within the limits."""
        turn = self.high - self.low
        start = self.low if centre is None else centre - turn / 2
        return start + (np.asarray(x, dtype=np.float64) - start) % turn

    def mean(self, x: Array) -> float:
        """The circular mean, within the limits."""
        radians = 2 * math.pi / (self.high - self.low)
        return float(self.wrap(np.angle(np.exp(1j * radians * x).mean()) / radians))


@dataclass(frozen=True)
class LogUniform(Prior):
    """Flat in the logarithm, between two positive limits."""

    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.low > 0 and self.high < math.inf, "the limits must be finite, above 0")

    def _log_density(self, x: Array) -> Array:
        return -np.log(x) - math.log(math.log(self.high) - math.log(self.low))

    def draw(self, random: np.random.Generator, size: Size) -> Array:
        logs = random.uniform(math.log(self.low), math.log(self.high), size)
        return np.clip(np.exp(logs), self.low, self.high)


@dataclass(frozen=True)
class Normal(Prior):
    """A Gaussian, cut off at ``low`` and ``high`` if they are given."""

    mean: float
    sd: float
    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(math.isfinite(self.mean), "mean must be finite")
        self._require(0 < self.sd < math.inf, "sd must be finite and above 0")
        self._require(self._share_kept() > 0, "the limits leave none of the Gaussian")

    def _standard_limits(self) -> tuple[float, float]:
        return (self.low - self.mean) / self.sd, (self.high - self.mean) / self.sd

    def _share_kept(self) -> float:
        low, high = self._standard_limits()
        # erfc keeps its precision in the upper tail, so mirror the limits into that.
        low, high = (-high, -low) if high < 0 else (low, high)
        return (math.erfc(low / math.sqrt(2)) - math.erfc(high / math.sqrt(2))) / 2

    def _log_density(self, x: Array) -> Array:
        area = self.sd * math.sqrt(2 * math.pi) * self._share_kept()
        return -0.5 * ((x - self.mean) / self.sd) ** 2 - math.log(area)

    def draw(self, random: np.random.Generator, size: Size) -> Array:
        from scipy.stats import truncnorm

        values = truncnorm(*self._standard_limits(), self.mean, self.sd).ppf(random.random(size))
        return np.asarray(values, dtype=np.float64)
