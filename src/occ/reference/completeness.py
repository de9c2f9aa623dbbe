"""Completeness of many stars at once.

A *place* is a fractional index into a table, at which we interpolate linearly. An array over
(star, period) that is the same for every star may have a single row. Durations and chances of a
transit come as a factor for the star, times such an array.
"""

import numpy as np
from numpy.typing import NDArray

from occ._core.knots import EVEN_KNOTS, KNOTS, TAIL_STEPS
from occ.support.interpolation import place_in, split_place
from occ.support.types import Array, Integers, Matrix, Vector


def _mix(low: Array, high: Array, share: Array) -> Array:
    return low + share * (high - low)


def transit_depth(star_radius: Vector, limb: Matrix, planet_radius: Vector) -> Matrix:
    """Central depth in ppm under four-term limb darkening, shape (star, radius).

    Both radii are in the same unit.
    """
    weights = np.column_stack([1 - limb.sum(axis=1), limb]) / np.arange(4, 9)
    weights = weights / weights.sum(axis=1, keepdims=True)
    uncovered = np.maximum(1 - (planet_radius / star_radius[:, None]) ** 2, 0)
    root = np.sqrt(np.sqrt(uncovered))
    series = np.polynomial.polynomial.polyval(root, weights.T[:, :, None], tensor=False)
    return np.asarray(1e6 * (1 - uncovered * series), dtype=np.float64)


def _window(transits: Matrix, seen: Matrix, three_weight: float) -> Matrix:
    """P(four or more of the transits are seen) + three_weight P(exactly three are)."""
    missed = 1 - seen
    one = transits * seen
    two = one * (transits - 1) * seen / 2
    three = two * (transits - 2) * seen * (1 - three_weight) / 3
    rest_missed = np.exp(np.clip((transits - 3) * np.log(np.maximum(missed, 1e-100)), -700, 0))
    lost = rest_missed * (three + missed * (two + missed * (one + missed)))
    return np.where(transits >= 3, np.clip(1 - lost, 0, 1), 0)


def table_noise(
    cdpp: Matrix,
    durations: Vector,
    span: Vector,
    duty: Vector,
    period: Matrix,
    star_hours: Vector,
    period_hours: Matrix,
    three_weight: float,
) -> tuple[Matrix, Matrix]:
    """The one-sigma depth and the window, shape (star, period), from the stellar table."""
    duration = star_hours[:, None] * period_hours
    low, share = split_place(place_in(durations, duration), len(durations))
    noise = _mix(np.take_along_axis(cdpp, low, 1), np.take_along_axis(cdpp, low + 1, 1), share)
    transits, seen = span[:, None] / period, duty[:, None]
    whole = np.floor(transits)
    fewer, more = (_window(number, seen, three_weight) for number in (whole, whole + 1))
    return noise / np.sqrt(np.maximum(transits * seen, 3)), _mix(fewer, more, transits - whole)


def stored_noise(
    fine: NDArray[np.uint16],
    coarse: NDArray[np.int16],
    rows: Integers,
    fine_place: Matrix,
    coarse_place: Matrix,
    durations: Vector,
    star_hours: Vector,
    period_hours: Matrix,
    steps: Vector,
    blind: int,
    words: NDArray[np.uint32],
    blocks: Integers,
    weights: NDArray[np.uint32],
) -> tuple[Matrix, Matrix, NDArray[np.uint32]]:
    """The two quantities of a noise store's rows, shape (star, period); the first is unlogged.

    Each is ``fine`` (row, period, quantity) plus ``coarse`` (row, period, duration, quantity), in
    units of ``steps``. The window is 0 where the nearest coarse window is ``blind``.

    Last come the rows' ``block_sums``, so that a record need be fetched from memory only once.
    """
    row, duration = rows[:, None], star_hours[:, None] * period_hours
    i, along = split_place(fine_place, fine.shape[1])
    j, across = split_place(coarse_place, coarse.shape[1])
    d, longer = split_place(place_in(durations, duration), len(durations))
    shared = _mix(steps[:2] * fine[row, i], steps[:2] * fine[row, i + 1], along[..., None])
    short, long = (
        shared
        + _mix(steps[2:] * coarse[row, j, k], steps[2:] * coarse[row, j + 1, k], across[..., None])
        for k in (d, d + 1)
    )
    nearest = j + (across > 0.5)
    unseen = (coarse[row, nearest, d, 1] == blind) & (longer < 1)
    unseen |= (coarse[row, nearest, d + 1, 1] == blind) & (longer > 0)
    window = np.where(unseen, 0, np.clip(_mix(short[..., 1], long[..., 1], longer), 0, 1))
    level = _mix(np.exp(short[..., 0]), np.exp(long[..., 0]), longer)
    return level, window, block_sums(words, rows, blocks, weights)


def block_sums(
    words: NDArray[np.uint32], rows: Integers, blocks: Integers, weights: NDArray[np.uint32]
) -> NDArray[np.uint32]:
    """A weighted sum, modulo 2^32, of some blocks of some rows of ``words``; shape (row, block).

    A block is as long as ``weights``, but a row's last may be shorter. Each word's upper half is
    first mixed into its lower, or else changes to the top bits of two words would cancel.
    """
    size = len(weights)
    sums = np.empty((len(rows), len(blocks)), np.uint32)
    for column, block in enumerate(blocks):
        part = words[rows, block * size : (block + 1) * size]
        sums[:, column] = (part ^ (part >> 16)) @ weights[: part.shape[1]]
    return sums


def smeared_curves(
    efficiency: Array, bins: Integers, vetting: Matrix, matrices: Array, place: Vector
) -> Array:
    """Detection efficiency times vetting completeness, smeared; shape (star, curve, knot).

    Each curve has its period bin of ``efficiency`` in ``bins``, and its own row of ``vetting``. If
    there are ``matrices``, which are upper triangular, the one at the star's ``place`` then smears
    it. Stars with the same place share that work.
    """
    curves: Array = efficiency.take(bins, axis=1) * vetting
    if len(matrices):
        places = np.unique(place)
        for here, low, share in zip(places, *split_place(places, len(matrices)), strict=True):
            matrix = _mix(matrices[low], matrices[low + 1], share)
            curves[place == here] = np.tensordot(curves[place == here], matrix, axes=1)
    return curves


def _place_of_mes(mes: Matrix) -> Matrix:
    even = np.maximum(mes / EVEN_KNOTS[0], 1 + 3 * (mes - EVEN_KNOTS[0]))
    tail = len(EVEN_KNOTS) + TAIL_STEPS * (1 - EVEN_KNOTS[-1] / np.maximum(mes, EVEN_KNOTS[-1]))
    place: Matrix = np.clip(np.minimum(even, tail), 0, len(KNOTS) - 1)
    return place


def sum_stars(
    depth: Matrix,
    one_sigma: Matrix,
    window: Matrix,
    probability: Matrix,
    widening: Matrix,
    curves: Array,
    place: Matrix,
) -> Array:
    """Summed detection and total completeness, shape (layer, 2, period, radius).

    The expected MES is ``depth`` (star, radius) over ``one_sigma`` (star, period), and the chance
    of a transit is ``probability`` (star, period) times ``widening`` (star, radius). Each period
    has a ``place`` among the star's ``curves`` (star, layer, curve, knot).
    """
    stars = np.arange(len(depth))
    lows, shares = split_place(np.broadcast_to(place, window.shape), curves.shape[2])
    sums: Array = np.empty((curves.shape[1], 2, window.shape[1], depth.shape[1]))
    # One period at a time keeps the (star, radius) arrays in the cache.
    for p, (low, share) in enumerate(zip(lows.T, shares.T, strict=True)):
        knot, part = split_place(_place_of_mes(depth / one_sigma[:, p, None]), len(KNOTS))
        knot += len(KNOTS) * stars[:, None]
        transiting = np.minimum(probability[:, p, None] * widening, 1)
        for layer, own in enumerate(curves.swapaxes(0, 1)):
            curve = _mix(own[stars, low], own[stars, low + 1], share[:, None]).ravel()
            efficiency = _mix(curve[knot], curve[knot + 1], part)
            sums[layer, :, p] = window[:, p] @ efficiency, window[:, p] @ (efficiency * transiting)
    return sums


def sum_histograms(
    signal: Vector,
    one_sigma: Matrix,
    window: Matrix,
    star_chance: Vector,
    period_chance: Matrix,
    group: Integers,
    curves: Array,
    place: Matrix,
    step: float,
    shifts: int,
) -> Array:
    """As ``sum_stars``, with shifts in place of radii. This twin needs no histograms.

    Each star takes its group's ``curves`` (group, layer, curve, point). It reads them at the point
    ln(``signal`` / ``one_sigma``) / ``step``, plus the shift. Before the shift is added, that point
    is held where every shift leaves it on the curve.
    """
    sums: Array = np.zeros((curves.shape[1], 2, window.shape[1], shifts))
    probability = np.minimum(star_chance[:, None] * period_chance, 1)
    points = np.arange(curves.shape[3])
    level = np.clip(np.log(signal[:, None] / one_sigma) / step, 0, len(points) - shifts - 1)
    lows, shares = split_place(np.broadcast_to(place, window.shape), curves.shape[2])
    for star, p, layer in np.ndindex(*window.shape, curves.shape[1]):
        own, low = curves[group[star], layer], lows[star, p]
        curve = _mix(own[low], own[low + 1], shares[star, p])
        found = window[star, p] * np.interp(level[star, p] + np.arange(shifts), points, curve)
        sums[layer, :, p] += found, found * probability[star, p]
    return sums
