import numpy as np
import pytest
import xarray as xr

from occ.analysis.netcdf import netcdf_bytes

EVERYTHING = xr.Dataset(
    {
        "rate": (("x", "y"), [[1.5, np.nan, np.inf], [0, -1, 2]], {"units": "1/d"}),
        "small": (("y", "x"), np.ones((3, 2), np.float32)),
        "count": ("x", np.array([2**62 + 1, -3])),
        "flag": ("y", [True, False, True]),
        "text": ("y", ["", "ü / $", "a\nb"]),
        "one": ((), 2.5),
    },
    {
        "x": [10.0, 20.0],
        "x_min": ("x", [5.0, 15.0]),
        "term": ["a", "bc"],
        "weights": (("term", "mode"), np.eye(2)),
        "cut": 0.9,
    },
    {"stars": 7, "note": "é" * 100_000, "blank": "", "range": [1.0, 2.0], "keys": ["a", "bc"]},
)
NO_ROWS = xr.Dataset({"period": ("row", np.zeros(0)), "name": ("row", np.zeros(0, str))})


@pytest.mark.parametrize("dataset", [EVERYTHING, NO_ROWS, xr.Dataset()])
def test_it_reads_back_as_xarrays_own_file_does(dataset, tmp_path):
    groups = {
        "/": xr.Dataset(attrs={"version": 2}),
        "/b/c": dataset,
        "/b/a": EVERYTHING.isel(y=[0]),
    }
    (tmp_path / "ours.nc").write_bytes(netcdf_bytes(groups))
    xr.DataTree.from_dict(groups).to_netcdf(tmp_path / "theirs.nc", engine="h5netcdf")
    ours, theirs = (
        xr.load_datatree(tmp_path / name, engine="h5netcdf") for name in ("ours.nc", "theirs.nc")
    )
    xr.testing.assert_identical(ours, theirs)
    assert list(ours["b"].children) == ["c", "a"]
    assert list(ours["b/c"].data_vars) == list(dataset.data_vars)
    for name, variable in theirs["b/c"].variables.items():
        assert ours["b/c"].variables[name].dtype == variable.dtype
