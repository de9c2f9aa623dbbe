import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from small_surveys import smooth_map

import occ
from occ.survey.maps import cell_coordinates


def test_points_are_linear_in_the_logarithm():
    period, radius = np.array([1.0, 7, 100]), np.array([1.0, 2, 3, 10])
    total = np.outer(1 + np.log(period), 2 + np.log(radius))
    eta = xr.Dataset({"total": (("period", "radius"), total)}, {"period": period, "radius": radius})
    means = occ.mean_over_cells(eta, {"radius": [1.5, 8], "period": [2, 5, 50]})
    expected = (2 + np.log(12) / 2) * (1 + np.log([[10, 250]]) / 2)
    np.testing.assert_allclose(means, expected)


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
