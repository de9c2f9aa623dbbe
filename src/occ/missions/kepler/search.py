"""Completeness maps from Kepler's model, summed over a sample of stars."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from occ import kernels
from occ.missions.kepler import smearing
from occ.missions.kepler.searched_stars import CurvePeriods, Survey
from occ.missions.kepler.vetting.published import RateLike, vetting_function
from occ.selection.orbit_axes import InstellationAxis, OrbitAxis, PeriodAxis
from occ.selection.star_groups import StarGroups, sample_attributes
from occ.support import limits
from occ.support.columns import numbers
from occ.support.errors import choose
from occ.support.files import PathLike
from occ.support.progress import track
from occ.support.types import Array, Vector
from occ.survey import orbits
from occ.survey.axes import check_grid
from occ.survey.maps import point_coordinates

# A chunk of this many (star, period, radius) cells takes a few hundredths of a second.
_CELLS_PER_CHUNK = 2**25
# A sum over this many stars is so smooth in radius that a cubic through points this far apart in
# ln(radius) follows it to about 1e-5 of its peak.
_SMOOTH_STARS, _SMOOTH_STEP = 1000, 0.01

Beyond = Literal["zero", "constant"]


@dataclass(frozen=True)
class _Chunk:
    """Some stars of one group, with all that another machine needs to sum them."""

    group: int
    survey: Survey
    orbit: OrbitAxis
    radius: Vector
    curve_periods: CurvePeriods
    backend: kernels.Backend


def _sum_chunk(chunk: _Chunk) -> tuple[int, Array]:
    period, weight = chunk.orbit.periods(chunk.survey.mass)
    sums = chunk.survey.summed(period, chunk.radius, chunk.curve_periods, chunk.backend, weight)
    return chunk.group, sums


def _grid(name: str, points: ArrayLike) -> Vector:
    grid = check_grid(name, points, "grid", least=1)
    limits.check_limit(f"{name} points", len(grid), limits.MAP_SIDE)
    return grid


def _computed_radii(radius: Vector, stars: int) -> Vector:
    """The radii at which to sum: the user's own, unless a cubic through fewer serves as well."""
    enough = 4 + math.ceil(math.log(radius[-1] / radius[0]) / _SMOOTH_STEP)
    if stars < _SMOOTH_STARS or len(radius) < 2 * enough:
        return radius
    return np.geomspace(radius[0], radius[-1], enough)


def _summed_map(
    stars: pd.DataFrame,
    survey: Survey,
    orbit: OrbitAxis,
    radius: ArrayLike,
    vetting: str | RateLike | None,
    by: Mapping[str, ArrayLike] | None,
    workers: kernels.Workers,
    backend: kernels.Backend,
) -> xr.Dataset:
    radius, groups, periods = _grid("radius", radius), StarGroups.of(stars, by), len(orbit.points)
    limits.check_limit("map cells", len(groups) * periods * len(radius), limits.MAP_CELLS)
    ends, _ = replace(orbit, points=orbit.points[[0, -1]]).periods(survey.mass)
    survey.note_uncalibrated(ends.max(axis=1))
    curves = CurvePeriods.covering(ends.min(), ends.max(), vetting_function(vetting, backend))
    computed = _computed_radii(radius, min(len(rows) for rows in groups.members))
    size = _CELLS_PER_CHUNK // (periods * max(len(computed), 32))
    size = min(survey.noise.stars_per_chunk, max(size, 8))
    if survey.smear:
        smearing.smearing_matrices()  # Once here, rather than once in each thread.

    # Stars with one slope share a smearing matrix, so they go together.
    ordered = (rows[np.argsort(survey.slope[rows], kind="stable")] for rows in groups.members)
    parts = [
        (group, rows[part])
        for group, rows in enumerate(ordered)
        for part in kernels.slices(len(rows), size)
    ]
    chunks = (
        _Chunk(group, survey.take(rows), orbit.take(rows), computed, curves, backend)
        for group, rows in parts
    )
    sums = np.zeros((2, len(groups), periods, len(computed)))
    # Ctrl-C between two chunks would otherwise leave the pool open while its traceback lives.
    with closing(kernels.map_chunks(_sum_chunk, chunks, workers)) as results:
        for group, part in track(results, "Completeness", len(parts)):
            sums[:, group] += part
    if computed is not radius:
        from scipy.interpolate import PchipInterpolator

        sums = PchipInterpolator(np.log(computed), sums, axis=-1)(np.log(radius))
    coordinates = point_coordinates(orbit.name, orbit.points) | point_coordinates("radius", radius)
    completeness = groups.as_map(np.maximum(sums, 0, out=sums), coordinates)
    completeness.attrs |= sample_attributes(stars)
    # A user's own function, like no vetting at all, says nothing of a cut.
    if vetting == "bryson2020" or hasattr(vetting, "score_cut"):
        completeness.attrs["score_cut"] = getattr(vetting, "score_cut", None) or 0.0
    return completeness


def summed_completeness(
    stars: pd.DataFrame,
    period: ArrayLike,
    radius: ArrayLike,
    efficiency: str = "dr25",
    vetting: str | RateLike | None = "bryson2020",
    smear: bool = True,
    noise: PathLike | None = None,
    workers: kernels.Workers = None,
    backend: kernels.Backend = "compiled",
    *,
    by: Mapping[str, ArrayLike] | None = None,
) -> xr.Dataset:
    """The chance of finding a planet at each period and radius, summed over the stars.

    Parameters
    ----------
    stars
        A table from ``read_stars``. With one row, the map is that star's own completeness.
    period, radius
        Rising grid points, in days and Earth radii. ``completeness_grid`` makes good ones.
    efficiency
        "dr25", the per-star model, or "gamma", one curve that needs no files.
    vetting
        "bryson2020", None, a fit from ``fit_vetting``, or any function of (period, MES).
    smear
        Whether to average over impact parameters, rather than use their mean MES.
    noise
        None for the table's columns, a folder of the archive's FITS files, or a noise store.
    workers
        A number of threads (None is all cores), or an Executor. The result does not depend on it.
    by
        Edges on one stellar axis, as in ``{"teff": [3900, 4800, 5400, 6000]}``, to sum each bin
        apart. Every star must lie within them.

    Returns
    -------
    A map with ``detection``, and ``total``, which includes the transit probability.
    """
    survey = Survey.of(stars, efficiency, smear, noise)
    orbit = PeriodAxis(_grid("period", period))
    return _summed_map(stars, survey, orbit, radius, vetting, by, workers, backend)


def instellation_completeness(
    stars: pd.DataFrame,
    instellation: ArrayLike,
    radius: ArrayLike,
    efficiency: str = "dr25",
    vetting: str | RateLike | None = "bryson2020",
    smear: bool = True,
    noise: PathLike | None = None,
    workers: kernels.Workers = None,
    backend: kernels.Backend = "compiled",
    *,
    by: Mapping[str, ArrayLike] | None = None,
    beyond: Beyond = "zero",
) -> xr.Dataset:
    """As ``summed_completeness``, over instellation (the Earth's is 1) in place of period.

    Completeness was not measured ``beyond`` 500 days. Taking it as "zero" there and as "constant"
    brackets the truth (Bryson et al. 2021).
    """
    hold = choose("extrapolation", beyond, {"zero": False, "constant": True})
    survey = Survey.of(stars, efficiency, smear, noise)
    light = orbits.luminosity(survey.radius, numbers(stars, "teff", 1000, 1e5, noun="star"))
    orbit = InstellationAxis(_grid("instellation", instellation), light, hold)
    return _summed_map(stars, survey, orbit, radius, vetting, by, workers, backend)
