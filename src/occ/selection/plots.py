"""The figure of a completeness map."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from occ.survey.boxes import Box, span
from occ.survey.completeness_map import CompletenessMap
from occ.survey.maps import knots
from occ.survey.plotting import SEQUENTIAL, given_or_new, label_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DECADES_SHOWN = 4
_MOST_ERROR_BARS = 300


def plot_completeness(
    completeness: xr.Dataset,
    planets: pd.DataFrame | None = None,
    ax: "Axes | None" = None,
    *,
    region: Box | None = None,
) -> "Axes":
    """One star's mean total completeness, under the candidates (Bryson et al. 2020, figure 24).

    A ``reliability`` column colours them. ``region`` limits the view.
    """
    from matplotlib.colors import LinearSegmentedColormap, LogNorm

    checked = CompletenessMap(completeness)
    names = list(checked.planet_axes)
    mean = checked.values.sum(axis=0).T / (checked.stars.count if checked.stars else 1)
    x, y = (knots(completeness, name) for name in names)
    view = span(dict(zip(names, (x, y), strict=True))) | (region or {})
    top = mean.max() or 1.0
    floor = max(mean.min(), top / 10**_DECADES_SHOWN)
    ax = given_or_new(ax)
    mesh = ax.pcolormesh(
        x,
        y,
        np.maximum(mean, floor),
        norm=LogNorm(min(floor, top / 2), top),
        cmap=LinearSegmentedColormap.from_list("greys", ["0.45", "white"]),
        shading="gouraud" if mean.shape == (len(y), len(x)) else "flat",
        rasterized=True,
    )
    ax.figure.colorbar(mesh, ax=ax, label="One star's chance of showing a planet")
    if planets is not None:
        seen = planets[np.all([planets[name].between(*view[name]) for name in names], axis=0)]
        _draw_candidates(ax, seen, *names)
    ax.set(xlim=view[names[0]], ylim=view[names[1]])
    label_axis(ax, "x", names[0])
    label_axis(ax, "y", names[1])
    return ax


def _draw_candidates(ax: "Axes", planets: pd.DataFrame, x: str, y: str) -> None:
    errors = planets.filter([f"{y}_err2", f"{y}_err1"]).abs().fillna(0).to_numpy().T
    few = len(planets) <= _MOST_ERROR_BARS
    if len(errors) == 2 and few:
        ax.errorbar(planets[x], planets[y], errors, fmt="none", color="0.25", linewidth=0.4)
    style = {"s": 28 if few else 8, "edgecolors": "black", "linewidths": 0.4, "zorder": 3}
    if "reliability" not in planets:
        ax.scatter(planets[x], planets[y], color="white", **style)  # type: ignore[arg-type]
        return
    colours = {"c": planets["reliability"], "vmin": 0, "vmax": 1, "cmap": SEQUENTIAL}
    points = ax.scatter(planets[x], planets[y], **style, **colours)  # type: ignore[arg-type]
    ax.figure.colorbar(points, ax=ax, label="Candidate's reliability", location="top", aspect=35)
