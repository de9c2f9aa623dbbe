import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy import constants

import occ

SUN = {"radius": 1, "mass": 1}
AT_ONE_AU = constants.R_sun.to_value("au")


@pytest.fixture
def cells():
    rows = [(p, 2 * p, r, 2 * r, r / p) for p in (10, 20, 40) for r in (1, 2)]
    names = ["period_min", "period_max", "radius_min", "radius_max", "total"]
    return pd.DataFrame(rows, columns=names, dtype=float)


def test_cells_and_points_in_any_order(cells):
    expected = 100 * np.outer([1 / 10, 1 / 20, 1 / 40], [1, 2])
    shuffled = cells.sample(frac=1, random_state=1)
    eta = occ.read_completeness(shuffled, 100)
    assert eta.attrs["stars"] == 100
    edges = {"period": [10, 20, 40, 80], "radius": [1, 2, 4]}
    np.testing.assert_allclose(occ.mean_over_cells(eta, edges), expected)
    points = shuffled[["period_min", "radius_min", "total"]].set_axis(["a", "m", "total"], axis=1)
    eta = occ.read_completeness(
        points, 100, axes=("au", "msini"), columns={"au": "a", "msini": "m"}
    )
    assert (eta["total"].dims, eta["au"].values.tolist()) == (("au", "msini"), [10, 20, 40])
    np.testing.assert_allclose(eta["total"], expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(total=100 * t["total"]), "in percent"),
        (lambda t: t.assign(detection=0.1), "total above its detection"),
        (lambda t: t.drop(3), "no row in 1 of the map's 6 cells.*period 20-40, radius 2-4"),
        (lambda t: t.drop([2, 3]), "gap in period"),
        (lambda t: t.replace({"period_max": {20: 25}}), "overlaps the next in period"),
        (lambda t: t.replace({"period_max": {20: 5}}), "not above period_min"),
        (lambda t: pd.concat([t, t.tail(1)]), "same place"),
        (lambda t: t.replace({"total": {0.2: np.nan}}), r"no total \(row 1"),
        (lambda t: t.rename(columns={"total": "completeness"}), "detection, but no total"),
        (lambda t: t.drop(columns="total"), "no column total"),
        (lambda t: t.head(0), "no rows"),
    ],
)
def test_bad_maps_are_caught(cells, change, message):
    with pytest.raises(occ.InputError, match=message):
        occ.read_completeness(change(cells), 100)


def test_transit_probability(cells):
    with pytest.raises(occ.InputError, match="already includes"):
        occ.read_completeness(cells, 1, transit_probability=SUN)
    cells = cells.drop(columns="total").assign(detection=0.5)
    assert (occ.read_completeness(cells, 4, transit_probability=False)["total"] == 2).all()
    low = np.array([10, 20, 40]) / 365.25
    exact = AT_ONE_AU * low ** (-2 / 3) * (1 - 2 ** (-2 / 3)) / (2 / 3 * np.log(2))
    eta = occ.read_completeness(cells, 2, transit_probability=SUN)
    np.testing.assert_allclose(eta["total"], np.transpose([exact, exact]), rtol=1e-5)
    # The giant's chance is held at 1.
    hosts = pd.DataFrame({"radius": [500, 1], "mass": [1, 8]})
    eta = occ.read_completeness(cells, hosts, transit_probability=hosts)
    np.testing.assert_allclose(eta["total"][:, 0], (1 + exact / 2) / 2, rtol=1e-5)


def test_transit_probability_at_points_of_the_second_axis():
    points = pd.DataFrame({"radius": [1, 1, 2, 2], "au": [1, 2, 1, 2], "detection": 1})
    eta = occ.read_completeness(points, 1, axes=("radius", "au"), transit_probability=SUN)
    np.testing.assert_allclose(eta["total"], [[AT_ONE_AU, AT_ONE_AU / 2]] * 2)


@pytest.mark.parametrize(("few", "many", "cells"), [(200, 2000, 2), (2, 20, 20)])
def test_stars_count_equally_however_many_injections(few, many, cells):
    random = np.random.default_rng(1)
    star = np.repeat(np.arange(40_000 // many), np.resize([few, many], 40_000 // many))
    table = pd.DataFrame({"kepid": star, "inj_au": 1 + random.random(len(star)), "inj_msini": 1.5})
    table["recovered"] = star % 2
    edges = {"au": np.linspace(1, 2, cells + 1), "msini": [1, 2]}
    assert table["recovered"].mean() > 0.9
    eta = occ.completeness_from_injections(table, 1, edges)
    assert float(eta["total"].mean()) == pytest.approx(0.5, abs=0.01)


def test_injections():
    table = pd.DataFrame({"P": [1, 2, 3, 4, 9], "radius": 2, "recovered": [*"YNYY", "no"]})
    edges, columns = {"period": [1, 3, 4], "radius": [1, 2]}, {"period": "P"}
    options = {"columns": columns, "transit_probability": False}
    eta = occ.completeness_from_injections(table, 10, edges, **options)
    np.testing.assert_allclose(eta["total"], [[5], [10]])
    with pytest.raises(occ.InputError, match="transit_probability"):
        occ.completeness_from_injections(table, 10, edges, columns=columns)
    with pytest.raises(occ.InputError, match=r"period 5-6, radius 1-2\. Each needs injections"):
        occ.completeness_from_injections(table, 10, edges | {"period": [1, 5, 6]}, **options)


def test_real_maps(shared):
    path = shared / "data/petigura2013/completeness.csv"
    eta = occ.read_completeness(path, 42_557)
    np.testing.assert_allclose(np.ravel(eta["total"]), 42_557 * pd.read_csv(path)["total"])
    backward = occ.read_completeness(pd.read_csv(path)[::-1], 42_557)
    xr.testing.assert_identical(eta, backward)

    edges = {"au": [2, 8], "msini": np.geomspace(30, 6000, 5)}
    eta = occ.completeness_from_injections(shared / "data/cls/injections.csv.gz", 719, edges)
    planets = occ.read_candidates(shared / "data/cls/planets.csv")
    counts = np.histogram2d(planets["au"], planets["msini"], list(edges.values()))[0]
    assert 0.12 < float((counts / eta["total"]).sum()) < 0.18
