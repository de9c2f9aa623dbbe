"""Sorts stars into the stellar cells of a map."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from occ.support.columns import numbers, refuse_rows
from occ.support.errors import InputError, choose
from occ.support.types import Array, Integers, Vector
from occ.survey.axes import STELLAR_AXES, check_grid
from occ.survey.cells import cell_index
from occ.survey.maps import cell_coordinates
from occ.survey.orbits import stellar_mass


def stellar_values(stars: pd.DataFrame, name: str) -> Vector:
    """The stars' values on a stellar axis."""
    choose("stellar axis", name, dict.fromkeys(STELLAR_AXES))
    return stellar_mass(stars) if name == "star_mass" else numbers(stars, name, noun="star")


def sample_attributes(stars: pd.DataFrame) -> dict[str, Any]:
    """What a map remembers of its stars: their IDs, and how far they reach on each stellar axis."""
    attributes: dict[str, Any] = {}
    if "kepid" in stars and pd.api.types.is_integer_dtype(stars["kepid"]):
        attributes["kepids"] = np.sort(stars["kepid"].dropna().to_numpy(np.int64))
    for name in STELLAR_AXES:
        column = stars.get(name.removeprefix("star_"))
        if column is not None and (values := pd.to_numeric(column, errors="coerce")).notna().any():
            attributes |= {
                f"{name}_lowest": float(values.min()),
                f"{name}_highest": float(values.max()),
            }
    return attributes


@dataclass(frozen=True)
class StarGroups:
    """The rows of the stars in each cell. With no stellar axis, one group holds them all."""

    members: list[Integers]
    name: str | None = None
    edges: Vector | None = None
    means: Vector | None = None

    @classmethod
    def of(cls, stars: pd.DataFrame, by: Mapping[str, ArrayLike] | None) -> Self:
        if by is None:
            return cls([np.arange(len(stars))])
        if not isinstance(by, Mapping) or len(by) != 1:
            raise InputError('by must give the edges of one stellar axis, as {"teff": [...]}.')
        ((name, given),) = by.items()
        values, edges = stellar_values(stars, name), check_grid(name, given)
        # Leaving them out here would still leave their planets in the fit.
        refuse_rows(
            stars,
            (values < edges[0]) | (values > edges[-1]),
            f"a {name} outside {edges[0]:g} to {edges[-1]:g}",
            noun="star",
            advice="Widen the edges, or remove these stars before reading the candidates.",
        )
        cell = cell_index(edges, values)
        members: list[Integers] = [np.flatnonzero(cell == index) for index in range(len(edges) - 1)]
        means = [
            values[rows].mean() if len(rows) else edges[index : index + 2].mean()
            for index, rows in enumerate(members)
        ]
        return cls(members, name, edges, np.array(means))

    def __len__(self) -> int:
        return len(self.members)

    def as_map(self, sums: Array, coordinates: dict[str, Any]) -> xr.Dataset:
        """A map from detection and total sums, shape (2, group, x, y)."""
        dimensions, counts = tuple(coordinates), [len(rows) for rows in self.members]
        if self.name is None or self.edges is None:
            sums = sums[:, 0]
        else:
            dimensions = (self.name, *dimensions)
            coordinates = coordinates | cell_coordinates(self.name, self.edges)
            coordinates[f"{self.name}_mean"] = (self.name, self.means)
            coordinates[f"{self.name}_stars"] = (self.name, counts)
        variables = {"detection": (dimensions, sums[0]), "total": (dimensions, sums[1])}
        return xr.Dataset(variables, coordinates, attrs={"stars": sum(counts)})
