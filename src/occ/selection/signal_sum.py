"""The fast sum, for any search whose efficiency is a curve in depth over noise (the MES).

A star's ln MES is a term for the star and the period, plus one for the planet's size. So stars
with like curves can go into one histogram at each period, and need not be visited for each radius.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from occ import kernels
from occ._core.knots import KNOTS, knot_place
from occ.selection.cubic import LEAST_POINTS, cubic_at
from occ.selection.geometry import Product
from occ.selection.like_stars import FEW_IN_SLICE, copies_of_few, equal_cells, groups_in_slice
from occ.selection.transits import Transits
from occ.support.interpolation import split_place
from occ.support.types import Array, Integers, Matrix, Singles, Vector

# The width of a histogram's bins, in ln MES.
_STEP = 0.045
# The bins' errors cancel only if the stars spread across them. So where this share of the stars
# lies within a quarter of a bin, as in a simulated sample of a few kinds, the bins are narrower.
_CLUMP, _STEP_FOR_CLUMPS = 0.1, _STEP / 16
# Floors that keep logarithms finite and histograms short. Nothing so weak is ever found.
_LEAST_DEPTH, _LEAST_MES = 1e-9, 1e-6
_TYPICAL_STARS = 32
# Each star's own depth is taken at one radius. Far below this, in Earth radii, rounding spoils it.
_LEAST_ANCHOR = 0.1


class SignalStars(Protocol):
    """Some stars whose detection is a window, times a curve read at depth / one-sigma depth.

    Curves are linear between the MES of ``KNOTS``, and between a few periods. They come in layers:
    the curve itself, then any modes of its uncertainty.
    """

    @property
    def radius(self) -> Vector: ...

    @property
    def mass(self) -> Vector: ...

    @property
    def backend(self) -> kernels.Backend: ...

    @property
    def curve_class(self) -> Integers:
        """A small number from 0, which stars share only if their curves are alike."""

    def depth(self, rows: Integers, radius: Vector) -> Matrix:
        """For some of the stars, in ppm, shape (row, radius)."""

    def noise_at(self, period: Matrix, duration: Product) -> tuple[Matrix, Matrix]:
        """The one-sigma depth and the window, (star, period), as precise as ``duration``."""

    def curves(self, group: Integers) -> Array:
        """The mean over the stars of each group, shape (group, layer, period, knot)."""

    def curve_place(self, period: Matrix) -> Matrix:
        """Each period as a fractional index into those of the curves."""


class _Cells(NamedTuple):
    """Arrays over (star, column). The ``place`` among the curves may have one row for all."""

    one_sigma: Matrix
    window: Matrix
    probability: Product
    place: Matrix


def sum_signals(stars: SignalStars, transits: Transits, radius: Vector) -> Array:
    """Detection, total and the total's modes, shape (layer, column, radius).

    More than a few stars must be one of ``radius_slices``, unless the backend is the reference.
    """
    is_exact = stars.backend == "numpy" or len(stars.radius) <= FEW_IN_SLICE
    precision = np.float64 if is_exact else np.float32
    probability, duration = transits.geometry(stars.radius, stars.mass, precision)
    one_sigma, window = stars.noise_at(transits.period, duration)
    if (transits.weight != 1).any():
        window *= transits.weight
    cells = _Cells(one_sigma, window, probability, stars.curve_place(transits.period))
    if is_exact:
        rows = np.arange(len(stars.radius))
        sums = _star_by_star(stars, rows, stars.curves(rows), cells, transits, radius)
    else:
        sums = _by_histogram(stars, cells, transits, radius)
    return np.concatenate([sums[0], sums[1:, 1]])


def _star_by_star(
    stars: SignalStars,
    rows: Integers,
    curves: Array,
    cells: _Cells,
    transits: Transits,
    radius: Vector,
) -> Array:
    """The sum over the stars in these rows, shape (layer, detection or total, column, radius)."""
    sums: Array = kernels.load("completeness", stars.backend).sum_stars(
        stars.depth(rows, radius),
        cells.one_sigma[rows].astype(np.float64),
        cells.window[rows].astype(np.float64),
        cells.probability.whole(rows),
        transits.widening(stars.radius[rows], radius),
        curves,
        cells.place if len(cells.place) == 1 else cells.place[rows],
    )
    return sums


def _by_histogram(stars: SignalStars, cells: _Cells, transits: Transits, radius: Vector) -> Array:
    """As ``_star_by_star``, for one whole slice of stars. It writes over the window."""
    # The histograms are of the smallest planet, and the others are shifts from it.
    log_growth = _log_growth(stars, radius)
    anchor = min(int(np.searchsorted(radius, _LEAST_ANCHOR)), len(radius) - 1)
    own_depth = stars.depth(np.arange(len(stars.radius)), radius[[anchor]])[:, 0]
    smallest = np.maximum(own_depth, _LEAST_DEPTH) / math.exp(log_growth[anchor])
    log_weakest = np.maximum(
        np.log(smallest / cells.one_sigma.max(axis=1)), math.log(_LEAST_MES) - log_growth.max()
    )
    if (copies := copies_of_few(log_weakest, stars.radius, cells.window)) is not None:
        first, kind, count = copies
        cells.window[first] *= count[:, None]
        return _star_by_star(stars, first, stars.curves(kind), cells, transits, radius)
    group, alone = groups_in_slice(log_weakest, stars.curve_class, _rarely_counted(transits))
    curves = stars.curves(group)

    lone = np.flatnonzero(group < alone)
    sums = _star_by_star(stars, lone, curves[group[lone]], cells, transits, radius)
    if alone == len(group):
        return sums
    cells.window[lone] = 0

    step = _step_for(log_weakest)
    log_first, log_last = min(log_weakest.min(), 0), math.log(KNOTS[-1])
    bins = 2 + math.ceil((log_last - log_first) / step)
    shifts = LEAST_POINTS + int(log_growth.max() / step)
    shifted = kernels.load("completeness", stars.backend).sum_histograms(
        (smallest / math.exp(log_first)).astype(np.float32),
        np.asfortranarray(cells.one_sigma),
        np.asfortranarray(cells.window),
        cells.probability.of_star,
        cells.probability.of_period,
        np.maximum(group - alone, 0).astype(np.intc),
        _even_in_log(curves[alone:], log_first, step, bins + shifts),
        np.asfortranarray(cells.place),
        step,
        shifts,
    )
    grouped = cubic_at(shifted, log_growth / step)
    if transits.grazing:
        grouped[:, 1] *= _mean_widening(stars, transits, radius, cells.probability)
    return sums + grouped


def _step_for(log_mes: Vector) -> float:
    """The width of the bins that suits these stars."""
    crowds = np.bincount(equal_cells(log_mes, _STEP / 4))
    return _STEP_FOR_CLUMPS if crowds.max() > _CLUMP * len(log_mes) else _STEP


def _rarely_counted(transits: Transits) -> Integers:
    """The stars of any column in which few have weight, as where most periods are too long."""
    if len(transits.weight) == 1:
        return np.empty(0, np.intp)
    is_counted = transits.weight > 0
    return np.flatnonzero(is_counted[:, is_counted.sum(axis=0) <= FEW_IN_SLICE].any(axis=1))


def _log_growth(stars: SignalStars, radius: Vector) -> Vector:
    """ln of each planet's depth over the smallest one's, for typical stars."""
    typical = np.linspace(0, len(stars.radius) - 1, _TYPICAL_STARS).astype(np.intp)
    logs = np.log(np.maximum(stars.depth(typical, radius), _LEAST_DEPTH)).mean(axis=0)
    growth: Vector = np.maximum(logs - logs[0], 0)
    return growth


def _even_in_log(curves: Array, log_first: float, step: float, points: int) -> Singles:
    """The curves at points that are one step apart in ln MES."""
    mes = np.exp(log_first + step * np.arange(-1, points + 1))
    low, share = split_place(knot_place(mes), len(KNOTS))
    reading = np.zeros((len(KNOTS), points), np.float32)
    # Sharing each star between two points blurs a curve by 1/12 of its second difference, on
    # average. Taking that off beforehand is worth far more than narrower bins.
    for neighbour, weight in enumerate([-1 / 12, 14 / 12, -1 / 12]):
        near = slice(neighbour, neighbour + points)
        reading[low[near], np.arange(points)] += weight * (1 - share[near])
        reading[low[near] + 1, np.arange(points)] += weight * share[near]
    table = curves.reshape(-1, len(KNOTS)).astype(np.float32) @ reading
    return table.reshape(*curves.shape[:-1], points)


def _mean_widening(
    stars: SignalStars, transits: Transits, radius: Vector, probability: Product
) -> Matrix:
    """The factor by which grazing planets add to a slice's total, shape (column, radius)."""
    widening = transits.widening(stars.radius.mean(keepdims=True), radius)
    mean_chance = np.minimum(probability.whole(), 1).mean(axis=0)
    held: Matrix = np.minimum(widening, 1 / mean_chance[:, None])
    return held
