"""Catalog draws: the seam through which uncertainty about the candidates reaches the estimators."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike

from occ.support import limits
from occ.support.columns import numbers, require_columns
from occ.support.display import Displayed
from occ.support.errors import InputError, choose
from occ.support.notes import counted
from occ.support.seeds import generator
from occ.support.types import Integers, Mask, Matrix, Vector
from occ.survey.axes import axis
from occ.survey.boxes import Box


@dataclass(frozen=True, repr=False, eq=False)
class Reliability(Displayed):
    """Each candidate's chance of being a planet. It acts as an array of those chances.

    ``table`` has the candidates' index, a ``reliability`` column, and the parts that make it up.
    ``draws``, shape (draw, candidate), holds its posterior where it is itself uncertain.
    """

    table: pd.DataFrame
    draws: Matrix | None = None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Vector:
        return np.array(self.table["reliability"], dtype=dtype)

    def __len__(self) -> int:
        return len(self.table)

    def sum(self) -> float:
        """The expected number of real planets."""
        return float(self.table["reliability"].sum())

    def display(self) -> tuple[str, pd.DataFrame, list[str]]:
        heading = f"Reliability of {counted(len(self), 'candidate')}, summing to {self.sum():.1f}"
        least = self.table.nsmallest(10, "reliability")
        return heading, least, ["These are the least reliable; `table` has them all."]


@dataclass(frozen=True, repr=False, eq=False)
class Catalogs:
    """Plausible versions of a planet catalog, to be fitted one by one and pooled equally.

    ``kept``, shape (catalog, candidate), marks the rows of ``table`` in each. ``scattered`` holds,
    in the same shape, the coordinates that differ among them.
    """

    table: pd.DataFrame
    kept: Mask
    scattered: dict[str, Matrix] = field(default_factory=dict)
    corrections: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.kept)

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'catalog')} of {counted(len(self.table), 'candidate')}"
        return ", ".join([size, *self.corrections])

    def first(self, number: int) -> "Catalogs":
        """At most this many of the catalogs."""
        scattered = {name: values[:number] for name, values in self.scattered.items()}
        return replace(self, kept=self.kept[:number], scattered=scattered)

    def of_rows(self, rows: Mask) -> "Catalogs":
        """The same catalogs, of only the marked candidates."""
        scattered = {name: values[:, rows] for name, values in self.scattered.items()}
        return replace(self, table=self.table[rows], kept=self.kept[:, rows], scattered=scattered)

    def measured(self, name: str) -> Vector:
        """The table's own values on an axis."""
        return numbers(self.table, name, positive=not axis(name).in_dex, noun="candidate")

    def measured_inside(self, region: Box) -> Mask:
        """Which rows of the table lie in the region, as measured."""
        return _inside({name: self.measured(name) for name in region}, region)

    def members(self, region: Box) -> tuple[Integers, Integers, dict[str, Vector]]:
        """The catalog, the row and the coordinates of every kept candidate in the region."""
        values = {name: self.scattered.get(name, self.measured(name)) for name in region}
        catalog, row = np.nonzero(self.kept & _inside(values, region))
        found = {name: x[catalog, row] if x.ndim == 2 else x[row] for name, x in values.items()}
        return catalog, row, found


def _inside(values: Mapping[str, Matrix], region: Box) -> Mask:
    inside: Mask = np.array(True)
    for name, (low, high) in region.items():
        inside = inside & (values[name] >= low) & (values[name] <= high)
    return inside


def as_catalogs(planets: Catalogs | pd.DataFrame) -> Catalogs:
    """Catalog draws as they are, or a plain table as the one catalog that keeps every row."""
    if isinstance(planets, Catalogs):
        return planets
    if not isinstance(planets, pd.DataFrame):
        raise InputError(
            f"The planets must be a DataFrame or catalog draws, not {type(planets).__name__}."
        )
    return Catalogs(planets, np.ones((1, len(planets)), dtype=bool))


def error_bars(table: pd.DataFrame, name: str) -> tuple[Vector, Vector]:
    """The sizes of the upward and downward errors on a column."""
    columns = [f"{name}_err1", f"{name}_err2"]
    require_columns(table, columns, f"Using the errors on {name} needs both.")
    up, down = (np.abs(numbers(table, column, noun="candidate")) for column in columns)
    return up, down


def _chances(planets: pd.DataFrame, reliability: Reliability | ArrayLike) -> Matrix:
    """Shape (draw, candidate), matched to the candidates by index where there is one."""
    index = None
    if isinstance(reliability, Reliability):
        index = reliability.table.index
        reliability = reliability if reliability.draws is None else reliability.draws
    elif isinstance(reliability, pd.Series):
        index = reliability.index
    chances = np.atleast_2d(np.asarray(reliability, dtype=np.float64))
    if index is not None and not index.equals(planets.index):
        if not (index.is_unique and planets.index.isin(index).all()):
            raise InputError("The reliabilities belong to other candidates: their index differs.")
        chances = chances[:, index.get_indexer(planets.index)]
    if chances.ndim != 2 or chances.shape[1] != len(planets):
        raise InputError(
            f"There are {chances.shape[-1]:,} reliabilities for {len(planets):,} candidates."
        )
    # The extreme of each candidate's draws stands for them all.
    worst = np.where(chances.min(axis=0) < 0, chances.min(axis=0), chances.max(axis=0))
    numbers(planets.assign(reliability=worst), "reliability", 0, 1, noun="candidate")
    return chances


def draw_catalogs(
    planets: pd.DataFrame,
    reliability: Reliability | ArrayLike | None = "auto",
    *,
    catalogs: int = 1000,
    resample: str | None = None,
    seed: int | None = None,
) -> Catalogs:
    """Draw catalogs that each keep a candidate with chance equal to its reliability.

    By default that is the table's own ``reliability`` column, if it has one; None keeps them all.
    Where the reliability is itself uncertain, each catalog uses another of its draws.
    ``resample="radius"`` also scatters that column by its error bars, each side with equal chance,
    as in section 6.3.1 of Bryson et al. (2020). That measures how much the errors matter, but
    does not correct for them: ``fit_population(..., errors="radius")`` does.
    """
    require_columns(planets, [])
    shape = limits.check_count("catalogs", catalogs, limits.CATALOGS), len(planets)
    limits.check_limit("catalogs x candidates", shape[0] * shape[1], limits.ARRAY_VALUES)
    random = generator(seed, "catalogs")
    kept, scattered, corrections = np.ones(shape, dtype=bool), {}, []
    if isinstance(reliability, str):
        own = (
            numbers(planets, "reliability", noun="candidate") if "reliability" in planets else None
        )
        reliability = choose("reliability", reliability, {"auto": own})
    if reliability is not None:
        chances = _chances(planets, reliability)
        rows = random.permutation(len(chances))[np.arange(catalogs) % len(chances)]
        kept = random.random(shape) < (chances[rows] if len(chances) > 1 else chances)
        corrections.append("corrected for reliability")
    if resample is not None:
        up, down = error_bars(planets, resample)
        steps = random.standard_normal(shape)
        measured = numbers(planets, resample, noun="candidate")
        scattered[resample] = measured + steps * np.where(steps > 0, up, down)
        corrections.append(f"{resample} resampled")
    return Catalogs(planets, kept, scattered, tuple(corrections))
