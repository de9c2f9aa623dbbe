import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from small_surveys import BOX, power_laws, smooth_map

import occ
from occ.survey.maps import cell_coordinates


def test_close_points_are_linear_in_the_logarithm():
    period, radius = np.geomspace(1, 100, 99), np.geomspace(1, 10, 49)
    total = np.outer(1 + np.log(period), 2 + np.log(radius))
    eta = xr.Dataset({"total": (("period", "radius"), total)}, {"period": period, "radius": radius})
    means = occ.mean_over_cells(eta, {"radius": [1.5, 8], "period": [2, 5, 50]})
    expected = (2 + np.log(12) / 2) * (1 + np.log([[10, 250]]) / 2)
    np.testing.assert_allclose(means, expected)


def test_a_power_law_needs_few_points():
    period, radius = np.array([1.0, 7, 100]), np.array([1.0, 2, 3, 10])
    total = np.outer(1000 / period, radius**2)
    eta = xr.Dataset({"total": (("period", "radius"), total)}, {"period": period, "radius": radius})
    mean = occ.mean_over_cells(eta, {"period": [2, 5], "radius": [1.5, 8]})
    expected = 300 / np.log(2.5) * (8**2 - 1.5**2) / 2 / np.log(8 / 1.5)
    np.testing.assert_allclose(mean, [[expected]], rtol=1e-4)


def test_a_coarse_map_gives_the_same_gamma_earth_or_is_refused(shared):
    stars = occ.read_stars(shared / "data/dr25/stars_gk.csv.gz")
    planets = occ.read_candidates(shared / "data/dr25/dr25_kois_archive.txt", stars)

    def gamma_earth(points):
        eta = occ.summed_completeness(stars, *(np.geomspace(*x, points) for x in BOX.values()))
        fit = occ.fit_population(planets, eta, power_laws(), target_ess=50_000)
        return fit.estimates()["gamma_earth"].median

    right = gamma_earth(61)
    assert gamma_earth(9) == pytest.approx(right, rel=0.01)
    assert gamma_earth(5) == pytest.approx(right, rel=0.025)
    for points in (2, 3, 4):
        with pytest.raises(occ.InputError, match="too coarse"):
            gamma_earth(points)


def test_cells_are_constant():
    coordinates = cell_coordinates("au", np.array([1.0, 2, 8])) | cell_coordinates(
        "mass", np.array([1.0, 9])
    )
    eta = xr.Dataset({"total": (("au", "mass"), [[3.0], [6.0]])}, coordinates)
    np.testing.assert_allclose(occ.mean_over_cells(eta, {"au": [1, 8], "mass": [2, 3]}), [[5]])


@given(st.floats(11, 299))
def test_integrals_add_over_cells(cut):
    eta = smooth_map(points=20)
    whole = occ.mean_over_cells(eta, {"period": [10, 300], "radius": [1, 2]}) * np.log(30)
    parts = occ.mean_over_cells(eta, {"period": [10, cut, 300], "radius": [1, 2]})[:, 0]
    np.testing.assert_allclose(parts @ np.diff(np.log([10, cut, 300])), whole[0, 0])


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ({"period": [0.5, 10], "radius": [1, 2]}, "covers 1-1000 d"),
        ({"period": [10, 5], "radius": [1, 2]}, "must increase"),
        ({"period": [0, 5], "radius": [1, 2]}, "above 0"),
        ({"period": [5, np.nan], "radius": [1, 2]}, "finite"),
        ({"period": [5, 10], "mass": [1, 2]}, "is over period and radius"),
    ],
)
def test_bad_edges_are_refused(edges, message):
    with pytest.raises(occ.InputError, match=message):
        occ.mean_over_cells(smooth_map(points=5), edges)
