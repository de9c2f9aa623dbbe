"""Sorts stars into the stellar cells of a map."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from occ.support.columns import numbers, refuse_rows
from occ.support.errors import InputError, choose
from occ.support.types import Array, Integers, Vector
from occ.survey.axes import STELLAR_AXES, check_grid
from occ.survey.boxes import Box
from occ.survey.cells import cell_index
from occ.survey.map_axes import HostAxis
from occ.survey.maps import Coordinates, cell_centres, cell_coordinates, with_stars
from occ.survey.orbits import stellar_mass
from occ.survey.star_sets import StarSet


def stellar_values(stars: pd.DataFrame, name: str) -> Vector:
    """The stars' values on a stellar axis."""
    choose("stellar axis", name, dict.fromkeys(STELLAR_AXES))
    return stellar_mass(stars) if name == "star_mass" else numbers(stars, name, noun="star")


def stellar_ranges(stars: pd.DataFrame) -> Box:
    """How far the stars reach on each stellar axis that their table has."""
    ranges = {}
    for name in STELLAR_AXES:
        column = stars.get(name.removeprefix("star_"))
        if column is not None and (values := pd.to_numeric(column, errors="coerce")).notna().any():
            ranges[name] = float(values.min()), float(values.max())
    return ranges


@dataclass(frozen=True)
class StarGroups:
    """The rows of the stars in each cell. With no stellar axis, one group holds them all."""

    stars: StarSet
    ranges: Box
    members: list[Integers]
    host_axis: HostAxis | None = None

    @classmethod
    def of(cls, stars: pd.DataFrame, by: Mapping[str, ArrayLike] | None) -> Self:
        sample, ranges = StarSet.of(stars), stellar_ranges(stars)
        # In the order of their IDs, so that the order of the table's rows changes no sum.
        ids = next(iter(sample.ids.values()), None)
        order = np.arange(len(stars)) if ids is None else np.argsort(ids, kind="stable")
        if by is None:
            return cls(sample, ranges, [order])
        if not isinstance(by, Mapping) or len(by) != 1:
            raise InputError('by must give the edges of one stellar axis, as {"teff": [...]}.')
        ((name, given),) = by.items()
        values, edges = stellar_values(stars, name), check_grid(name, given)
        refuse_rows(
            stars,
            (values < edges[0]) | (values > edges[-1]),
            f"a {name} outside {edges[0]:g} to {edges[-1]:g}",
            noun="star",
            advice="Widen the edges, or remove these stars.",
        )
        cell = cell_index(edges, values)[order]
        members: list[Integers] = [order[cell == index] for index in range(len(edges) - 1)]
        means = [
            values[rows].mean() if len(rows) else edges[index : index + 2].mean()
            for index, rows in enumerate(members)
        ]
        counts = np.array([len(rows) for rows in members])
        return cls(sample, ranges, members, HostAxis(name, edges, np.array(means), counts))

    def __len__(self) -> int:
        return len(self.members)

    def as_map(self, sums: Array, axes: Coordinates, facts: Coordinates) -> xr.Dataset:
        """A map from detection and total sums, shape (2, group, x, y), on the planet's axes.

        ``facts`` are its scalar coordinates.
        """
        dimensions, coordinates, host_cells = tuple(axes), axes | facts, {}
        if (host := self.host_axis) is None:
            sums = sums[:, 0]
        else:
            dimensions = (host.name, *dimensions)
            coordinates |= cell_coordinates(host.name, host.edges, "host")
            coordinates[f"{host.name}_mean"] = (host.name, host.means)
            coordinates[f"{host.name}_stars"] = (host.name, host.stars)
            host_cells[host.name] = np.empty(self.stars.count)
            for rows, centre in zip(self.members, cell_centres(host.name, host.edges), strict=True):
                host_cells[host.name][rows] = centre
        detection, total = sums
        variables = {"detection": (dimensions, detection), "total": (dimensions, total)}
        return with_stars(xr.Dataset(variables, coordinates), self.stars, self.ranges, host_cells)
