import random

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy import units
from shared_files import ROOT

import occ
from occ.support import limits

MATRIX = ROOT / "tests/tables/faults/17-matrix.csv"
POINTS = {"period": [10.0, 20, 40], "radius": [1.0, 2, 4]}
EDGES = {"period": [10.0, 20, 40, 80], "radius": [1.0, 2, 4, 8]}
TOTAL = np.array([[0.010, 0.040, 0.050], [0.004, 0.022, 0.031], [0.001, 0.011, 0.019]])
ARRAY = xr.DataArray(TOTAL, POINTS)
PIVOT = ARRAY.to_pandas()
CELLS = pd.DataFrame(TOTAL, *map(pd.IntervalIndex.from_breaks, EDGES.values()))
LONG = CELLS.rename_axis(index="period", columns="radius").stack().rename("total").reset_index()
MESH = dict(zip(POINTS, np.meshgrid(*POINTS.values()), strict=True))


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.update({"total": TOTAL, **POINTS})


def assert_is_the_map(eta, has_cells=False):
    np.testing.assert_allclose(eta["total"].transpose("period", "radius"), 1000 * TOTAL)
    for name in POINTS:
        np.testing.assert_allclose(eta[f"{name}_min" if has_cells else name], POINTS[name])


def test_a_matrix():
    eta = occ.read_completeness(MATRIX, 1000)
    assert eta["total"].sel(period=20, radius=2) == pytest.approx(22)
    assert_is_the_map(eta)


FILES = {
    "pivot.csv": PIVOT.to_csv,
    "turned.csv": PIVOT.T.to_csv,
    "commas.csv": lambda path: PIVOT.to_csv(path, sep=";", decimal=","),
    "hours.csv": lambda path: PIVOT.set_axis(PIVOT.index * 24).to_csv(
        path, index_label="Period (h)"
    ),
    "trailing.csv": lambda path: path.write_text(MATRIX.read_text().replace("\n", ",\n")),
    "pivot.xlsx": PIVOT.to_excel,
    "points.npz": lambda path: np.savez(path, eta=TOTAL, **POINTS),
    "mesh.npz": lambda path: np.savez(path, total=TOTAL.T, **MESH),
    "points.h5": hdf5,
    "cells.csv": CELLS.to_csv,
    "cells_long.csv": LONG.to_csv,
    "cells.npz": lambda path: np.savez(
        path, total=TOTAL, **{f"{n}_edges": EDGES[n] for n in EDGES}
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_files(tmp_path, name):
    FILES[name](tmp_path / name)
    assert_is_the_map(occ.read_completeness(tmp_path / name, 1000), name.startswith("cells"))


def test_in_memory():
    for source in (ARRAY, ARRAY.T, PIVOT, PIVOT.T, PIVOT.T.rename_axis(index=None)):
        assert_is_the_map(occ.read_completeness(source, 1000))
    for source in (CELLS, LONG):
        assert_is_the_map(occ.read_completeness(source, 1000), has_cells=True)
    assert_is_the_map(
        occ.read_completeness(ARRAY.rename(period="P"), 1000, columns={"period": "P"})
    )
    assert_is_the_map(occ.read_completeness(TOTAL, 1000, axes=EDGES), has_cells=True)
    hours = POINTS | {"period": [240, 480, 960] * units.hour}
    assert_is_the_map(occ.read_completeness(TOTAL, 1000, axes=hours))
    narrow = occ.read_completeness(TOTAL[:2].T, 1000, axes=POINTS | {"period": [10, 20]})
    np.testing.assert_allclose(narrow["total"], 1000 * TOTAL[:2])


def test_with_a_transit_probability_a_matrix_is_detection():
    eta = occ.read_completeness(MATRIX, 1000, transit_probability={"radius": 1, "mass": 1})
    np.testing.assert_allclose(eta["detection"], 1000 * TOTAL)
    assert (eta["total"] < 0.06 * eta["detection"]).all()


def test_a_matrix_that_is_the_wrong_way_round_is_refused():
    turned = PIVOT.T.rename_axis(index=None, columns=None)
    for source, options in [(turned, {}), (TOTAL.T, {"axes": POINTS})]:
        with pytest.raises(occ.InputError, match="If radius runs down the rows"):
            occ.read_completeness(source, 1000, **options)
    assert_is_the_map(occ.read_completeness(turned, 1000, axes=("radius", "period")))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (TOTAL, {}, "no array gives the points or edges of period"),
        (TOTAL, {"axes": POINTS | {"radius": [1, 2]}}, "3 x 3 cannot have 3 of period and 2 of"),
        (TOTAL[0], {"axes": POINTS}, "one 2-D array"),
        (np.ma.masked_less(TOTAL, 0.002), {"axes": POINTS}, "no total"),
        (100 * PIVOT, {}, "above 1"),
        (PIVOT, {"axes": POINTS}, "labels of its own"),
        (xr.DataArray(TOTAL), {}, "each with its coordinates"),
    ],
)
def test_bad_maps(source, options, message):
    with pytest.raises(occ.InputError, match=message):
        occ.read_completeness(source, 1000, **options)


def test_a_vast_array_is_refused_before_it_is_copied():
    side = np.arange(1.0, 1 + limits.MAP_SIDE)
    vast = np.broadcast_to(0.1, (len(side), len(side)))
    with pytest.raises(occ.InputError, match="Too many map cells"):
        occ.read_completeness(vast, 1, axes={"period": side, "radius": side})


def test_any_damaged_matrix_gives_a_map_or_an_input_error(tmp_path):
    chance, maps = random.Random(1), 0
    for _ in range(150):
        text = chance.choice([PIVOT, CELLS, LONG]).to_csv()
        start = chance.randrange(len(text))
        piece = chance.choice([*',"(]\\/\n-0 x', "", "inf", "radius"])
        (tmp_path / "map").write_text(
            text[:start] + piece + text[start + chance.choice([0, 1, 9]) :]
        )
        try:
            maps += occ.read_completeness(tmp_path / "map", 1)["total"].ndim == 2
        except occ.InputError:
            continue
    assert maps > 0
