"""The corner plot of a posterior: each parameter's histogram, and each pair's density."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from occ.support.types import Matrix, Vector
from occ.survey.estimates import PERCENTILES
from occ.survey.plotting import COLOURS, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_BINS = 20
_PERCENTILES_SHOWN = (0.25, 99.75)
_SHARES_IN_CONTOURS = (0.95, 0.68)
_SMOOTHING = 0.8  # in bins
# In inches.
_PANEL, _ROOM_FOR_LABELS, _MARGIN = 1.4, 1.0, 0.15


def plot_corner(draws: pd.DataFrame, figure: "Figure | None") -> "Figure":
    """Draw the table's columns, none of them constant, on an empty Figure or on a new one."""
    count = draws.shape[1]
    if figure is None:
        import matplotlib.pyplot as plt

        inches = _ROOM_FOR_LABELS + _PANEL * max(count, 2) + _MARGIN
        figure = plt.figure(figsize=(inches, inches))
    width, height = figure.get_size_inches()
    places = figure.add_gridspec(
        count,
        count,
        left=min(_ROOM_FOR_LABELS / width, 0.4),
        bottom=min(_ROOM_FOR_LABELS / height, 0.4),
        right=max(1 - _MARGIN / width, 0.9),
        top=max(1 - _MARGIN / height, 0.9),
        wspace=0.05,
        hspace=0.05,
    )
    names, columns = [plain(str(name)) for name in draws], draws.to_numpy().T
    edges = [_bin_edges(values) for values in columns]
    # Axes and ticks are slow to make, so there are none above the diagonal or between panels.
    for row, column in np.transpose(np.tril_indices(count)).tolist():
        ax = figure.add_subplot(places[row, column])
        if row == column:
            _histogram(ax, columns[row], edges[row])
        else:
            _density(ax, columns[column], columns[row], edges[column], edges[row])
        _label(ax.xaxis, names[column] if row == count - 1 else None)
        _label(ax.yaxis, names[row] if column == 0 and row > 0 else None)
    figure.align_labels()
    return figure


def _bin_edges(values: Vector) -> Vector:
    low, high = np.percentile(values, _PERCENTILES_SHOWN)
    if low == high:
        low, high = values.min(), values.max()
    return np.linspace(low, high, _BINS + 1)


def _label(side: "Axis", name: str | None) -> None:
    from matplotlib.ticker import MaxNLocator

    if name is None:
        side.set_ticks([])
        side.set_visible(False)
        return
    side.set_major_locator(MaxNLocator(3, prune="lower"))
    side.set_tick_params(labelrotation=45)
    side.set_label_text(name)


def _histogram(ax: "Axes", values: Vector, edges: Vector) -> None:
    counts = np.histogram(values, edges)[0]
    top = 1.1 * counts.max()
    ax.set(xlim=edges[[0, -1]], ylim=(0, top))
    ax.plot(edges.repeat(2), np.r_[0, counts.repeat(2), 0], color=COLOURS[0], linewidth=1)
    ax.vlines(np.percentile(values, PERCENTILES), 0, top, color=COLOURS[0], linestyles="dashed")


def smoothed_counts(x: Vector, y: Vector, x_edges: Vector, y_edges: Vector) -> Matrix:
    """The draws in each bin, shape (y, x), after each has been shared with its neighbours."""
    counts = np.histogram2d(y, x, (y_edges, x_edges))[0]
    bins = np.arange(_BINS)
    shares = np.exp(-0.5 * ((bins[:, None] - bins) / _SMOOTHING) ** 2)
    shares /= shares.sum(axis=1, keepdims=True)
    smoothed: Matrix = shares @ counts @ shares.T
    return smoothed


def contour_levels(counts: Matrix) -> Vector:
    """The counts above which the bins hold each of the contours' shares of the draws."""
    falling = np.sort(counts, axis=None)[::-1]
    held = np.cumsum(falling) / falling.sum()
    return np.unique(falling[np.searchsorted(held, _SHARES_IN_CONTOURS)])


def _density(ax: "Axes", x: Vector, y: Vector, x_edges: Vector, y_edges: Vector) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    counts = smoothed_counts(x, y, x_edges, y_edges)
    ax.set(xlim=x_edges[[0, -1]], ylim=y_edges[[0, -1]])
    shades = LinearSegmentedColormap.from_list("density", ["white", COLOURS[0]])
    ax.pcolormesh(x_edges, y_edges, counts, cmap=shades, vmin=0)
    # The outermost bins are repeated at the frame, so that a contour runs right up to it.
    x_points, y_points = (
        np.r_[edges[0], (edges[:-1] + edges[1:]) / 2, edges[-1]] for edges in (x_edges, y_edges)
    )
    padded = np.pad(counts, 1, mode="edge")
    ax.contour(x_points, y_points, padded, contour_levels(counts), colors=COLOURS[0])
