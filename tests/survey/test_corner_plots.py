import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from occ.survey.corner_plots import contour_levels, plot_corner, smoothed_counts


@pytest.fixture(scope="module")
def draws():
    values = np.random.default_rng(0).normal([0, 100, -5], [1, 10, 0.1], (50_000, 3))
    return pd.DataFrame(values, columns=["a", r"$\b{", "c"])


def test_each_panel_shows_its_own_pair_and_only_the_outer_ones_have_labels(draws):
    figure = plot_corner(draws, Figure())
    figure.draw_without_rendering()
    _, b_on_a, _, c_on_a, c_on_b, c = figure.axes
    for ax, middle in (b_on_a, (0, 100)), (c_on_a, (0, -5)), (c_on_b, (100, -5)):
        assert (np.mean(ax.get_xlim()), np.mean(ax.get_ylim())) == pytest.approx(middle, 0.01, 0.1)
    assert [ax.get_xlabel() for ax in figure.axes] == ["", "", "", "a", r"\$\b{", "c"]
    assert [ax.get_ylabel() for ax in figure.axes] == ["", r"\$\b{", "", "c", "", ""]
    dashes = [segment[0, 0] for segment in c.collections[0].get_segments()]
    assert dashes == pytest.approx([-5.1, -5, -4.9], abs=0.003)


def test_the_contours_hold_68_and_95_percent_of_a_tilted_gaussian(draws):
    x, y = draws["a"].to_numpy(), (draws["c"] + 5).to_numpy() * 10
    y = 0.6 * x + 0.8 * y + 1
    edges = np.linspace(-3, 3, 21), np.linspace(-2.4, 4, 21)
    counts = smoothed_counts(x, y, *edges)
    raw = np.histogram2d(x, y, edges)[0].T
    held = [raw[counts >= level].sum() / len(x) for level in contour_levels(counts)]
    assert held == pytest.approx([0.95, 0.68], abs=0.05)


def test_a_parameter_that_hardly_ever_moves_is_still_drawn(draws):
    stuck = draws.assign(c=np.arange(len(draws)) == 0).astype(float)
    assert plot_corner(stuck, None).axes[-1].get_xlim() == (0, 1)
