"""The sum by histogram, against the reference's plain sum over every star."""

from functools import cache

import numpy as np
import pytest
from small_surveys import assert_sums_agree

import occ
from occ import kernels
from occ.selection import summing
from occ.tables.catalogs import CDPP_COLUMNS

GRIDS = {
    "the paper's": (np.linspace(50, 400, 8), np.linspace(0.75, 2.5, 15)),
    "wide": (np.geomspace(0.3, 700, 12), np.geomspace(0.3, 25, 25)),
    "hardly found": (np.geomspace(10, 500, 4), np.geomspace(0.4, 0.8, 6)),
    "giants": (np.geomspace(0.5, 500, 4), np.geomspace(4, 25, 8)),
}
WIDE = GRIDS["wide"]


@pytest.fixture(scope="module")
def samples(shared):
    gk = occ.read_stars(shared / "data/dr25/stars_gk.csv.gz")
    random = np.random.default_rng(0)
    small, any_size = random.uniform(0.1, 0.6, 3000), np.exp(random.uniform(-2.3, 3, 3000))
    dwarfs = gk[:3000].assign(radius=small, mass=small)
    return {
        "one star": gk.nsmallest(1, "rrmscdpp06p0"),
        "a few hundred": gk[:300],
        "just enough for histograms": gk[::44],
        "some thousands": gk[::12],
        "GK": gk,
        "F": occ.read_stars(shared / "data/awkward/f_stars_no_logg_no_slopes.csv.gz"),
        "M dwarfs": dwarfs,
        "noisy M dwarfs": dwarfs.assign(**{name: 30 * dwarfs[name] for name in CDPP_COLUMNS}),
        "dwarfs to giants": gk[:3000].assign(radius=any_size, mass=np.minimum(any_size, 1.5)),
        "one star repeated": gk.iloc[[0] * 1500].assign(kepid=1 + np.arange(1500)),
        "a few kinds of star": gk.iloc[np.arange(3000) % 40].assign(kepid=1 + np.arange(3000)),
    }


def assert_backends_agree(make, *arguments, **options):
    found, expected = (make(*arguments, backend=name, **options) for name in ("compiled", "numpy"))
    for name in ("detection", "total"):
        assert_sums_agree(found[name], expected[name])


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize(
    "sample",
    [
        "one star",
        "a few hundred",
        "just enough for histograms",
        "some thousands",
        "F",
        "M dwarfs",
        "noisy M dwarfs",
        "dwarfs to giants",
        "one star repeated",
        "a few kinds of star",
    ],
)
def test_any_sample_on_any_grid(samples, sample, grid):
    assert_backends_agree(occ.summed_completeness, samples[sample], *GRIDS[grid])


@pytest.fixture(scope="module")
def reference_for_gk(samples):
    return cache(lambda grid: occ.summed_completeness(samples["GK"], *GRIDS[grid], backend="numpy"))


@pytest.mark.parametrize("grid", ["the paper's", "wide"])
def test_the_whole_sample(samples, reference_for_gk, grid, build):
    found = occ.summed_completeness(samples["GK"], *GRIDS[grid])
    for name in ("detection", "total"):
        assert_sums_agree(found[name], reference_for_gk(grid)[name])


@pytest.mark.parametrize(
    "options",
    [
        {"smear": False},
        {"efficiency": "gamma", "smear": False, "vetting": None},
        {"vetting": lambda period, mes: np.where(period < 20, 0.5, 1) * mes / (3 + mes)},
        {"by": {"teff": [3000, 3500, 4500, 5500, 6000]}},
    ],
    ids=["unsmeared", "a bare gamma curve", "own vetting", "by teff"],
)
def test_each_option(samples, options):
    assert_backends_agree(occ.summed_completeness, samples["some thousands"], *WIDE, **options)


@pytest.mark.parametrize("beyond", ["zero", "constant"])
@pytest.mark.parametrize("by", [None, {"teff": [3900, 5400, 6000]}], ids=["whole", "by teff"])
def test_instellation(samples, beyond, by, build):
    grid = np.geomspace(0.1, 3000, 9), np.geomspace(0.5, 4, 10)
    stars = samples["some thousands"]
    assert_backends_agree(occ.instellation_completeness, stars, *grid, beyond=beyond, by=by)


@pytest.mark.parametrize("ends", [(0.3, 0.9), (0.75, 12)])
def test_radii_so_close_that_they_are_interpolated(samples, ends):
    grid = [20.0, 450], np.linspace(*ends, 700)
    assert_backends_agree(occ.summed_completeness, samples["F"], *grid, smear=False)


@pytest.mark.parametrize("radius", [[2.0], [1e-6, 1, 1e4]], ids=str)
def test_extreme_radii(samples, radius):
    assert_backends_agree(occ.summed_completeness, samples["some thousands"], [30.0], radius)


def test_a_long_first_axis_is_summed_in_stretches(samples, monkeypatch):
    monkeypatch.setattr(summing, "_STAR_PERIODS_PER_CHUNK", 2500)
    assert_backends_agree(occ.summed_completeness, samples["some thousands"], *WIDE)


def test_few_stars_are_visited_for_each_radius_except_by_the_reference(samples, monkeypatch):
    visited = {}
    for backend in ("compiled", "numpy"):
        kernel, counts = kernels.load("completeness", backend), visited.setdefault(backend, [])

        def counting(depth, *rest, sum_stars=kernel.sum_stars, counts=counts):
            counts.append(len(depth))
            return sum_stars(depth, *rest)

        monkeypatch.setattr(kernel, "sum_stars", counting)
        occ.summed_completeness(samples["GK"], [100], [1], backend=backend)
    assert sum(visited["compiled"]) < 0.02 * len(samples["GK"])
    assert sum(visited["numpy"]) == len(samples["GK"])


def test_a_slice_whose_stars_all_stand_alone():
    # The small stars are a slice. All but two reach this instellation, and those two are the best.
    row = np.arange(1050)
    stars = occ.simulate_stars(len(row)).assign(radius=np.where(row < 130, 0.5, 1), teff=4000.0)
    is_bright = row < 2
    stars.loc[is_bright, "teff"] = 12_000.0
    stars.loc[is_bright, list(CDPP_COLUMNS)] = 5.0
    assert_backends_agree(occ.instellation_completeness, stars, [0.5], [1, 2, 4], "gamma")


@pytest.mark.parametrize("kinds", [20, 100, 400, 2000])
@pytest.mark.parametrize("grid", ["the paper's", "wide", "hardly found"])
def test_copies_of_some_stars_are_a_multiple_of_their_map(samples, kinds, grid):
    few, copies = samples["GK"][5000::20][:kinds], 40_000 // kinds
    many = few.iloc[np.arange(kinds).repeat(copies)].assign(kepid=1 + np.arange(kinds * copies))
    expected = copies * occ.summed_completeness(few, *GRIDS[grid], backend="numpy")["total"]
    assert_sums_agree(occ.summed_completeness(many, *GRIDS[grid])["total"], expected)
