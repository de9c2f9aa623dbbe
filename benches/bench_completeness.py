import json
import os

import numpy as np
import pytest
from fits_files import link_pairs
from released import beside_the_release, seconds_under
from shared_files import SHARED
from timing import best_of, fastest, peak_megabytes

import occ
from occ import kernels
from occ.missions.kepler.noise_store import Store

STAR_WITH_FILES = 3429335
# The paper's own code, on this class of machine.
PAPERS_SECONDS_A_STAR = 0.156
# Code that runs under the release too. A sample is repeated under new IDs to any size.
SETUP = f"""
def sample(count=57_015, name="stars_gk.csv.gz"):
    table = occ.read_stars({str(SHARED / "data/dr25")!r} + "/" + name)
    rows = np.arange(count or len(table))
    return table.iloc[rows % len(table)].assign(kepid=1 + rows)

def m_dwarfs(count):
    size = np.random.default_rng(0).uniform(0.1, 0.6, count)
    return sample(count).assign(radius=size, mass=size)

GRID = np.linspace(50, 400, 57), np.linspace(0.75, 2.5, 61)
WIDE = occ.completeness_grid("period", (0.5, 500)), occ.completeness_grid("radius", (0.5, 16))
FINEST = np.linspace(50, 400, 2000), np.linspace(0.75, 12, 3001)
"""
NAMES = {"np": np, "occ": occ}
exec(SETUP, NAMES)
sample, GRID, WIDE = NAMES["sample"], NAMES["GRID"], NAMES["WIDE"]


def setup_for(stars="sample()"):
    """It ends with a small sum, which pays for what only a process's first call does."""
    return f"{SETUP}\nstars = {stars}\nocc.summed_completeness(stars[:1], *GRID)"


def compare(record, what, arguments, stars="sample()", rounds=7, at_least=None):
    call = f"occ.summed_completeness(stars, {arguments})"
    ours, gain = beside_the_release(setup_for(stars), call, rounds)
    record(f"Completeness, {what}", 1e3 * ours, "ms")
    record("The same, against the release", gain, "x", at_least=at_least)


@pytest.fixture(scope="module")
def stars(shared):
    return sample()


@pytest.fixture(scope="module")
def files(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fits")
    link_pairs(shared / "data/dr25", STAR_WITH_FILES, folder, range(1, 201))
    return folder


@pytest.fixture(scope="module")
def store(stars, files, tmp_path_factory):
    store = Store(occ.pack_noise(stars[:1], tmp_path_factory.mktemp("store"), folder=files).store)
    one = (store.folder / "records.bin").read_bytes()
    for rows in kernels.slices(len(stars) - 1, 5000):
        store.append(dict.fromkeys(stars["kepid"][1:][rows], one))
    yield store.folder
    (store.folder / "records.bin").unlink()


def test_the_papers_sample_and_grid(benchmark, record, stars):
    compare(record, "57,015 stars on 57 x 61", "*GRID", rounds=15, at_least=10)
    ours = fastest(benchmark, lambda: occ.summed_completeness(stars, *GRID), 15)
    (numpy,) = best_of(3, lambda: occ.summed_completeness(stars, *GRID, backend="numpy"))
    record("The same, against the NumPy reference", numpy / ours, "x", at_least=80)


def test_a_wide_default_grid(record, shared):
    compare(record, "57,015 stars over 0.5-500 d and 0.5-16 Earth radii", "*WIDE", at_least=15)


def test_the_papers_finest_grid(record, shared):
    compare(record, "57,015 stars on 2000 x 3001", "*FINEST", rounds=2, at_least=30)
    code = f"import numpy as np, occ\n{setup_for()}\nocc.summed_completeness(stars, *FINEST)"
    record("The same, peak memory of the process", peak_megabytes(code), "MB", at_most=1000)


@pytest.mark.parametrize(
    ("what", "stars", "arguments"),
    [
        ("one star", "sample(1)", "*GRID"),
        ("300 stars", "sample(300)", "*GRID"),
        ("3,000 stars", "sample(3000)", "*GRID"),
        ("72,940 FGK stars on the wide grid", 'sample(None, "stars_fgk.csv.gz")', "*WIDE"),
        ("20,000 M dwarfs on the wide grid", "m_dwarfs(20_000)", "*WIDE"),
        ("in six bins of teff", "sample()", '*GRID, by={"teff": np.linspace(3900, 6000, 7)}'),
    ],
)
def test_other_samples(record, shared, what, stars, arguments):
    compare(record, what, arguments, stars, rounds=5)


def test_instellation(record, shared):
    call = "occ.instellation_completeness(stars, np.geomspace(0.2, 2.2, 49), GRID[1])"
    ours, gain = beside_the_release(setup_for(), call, 5)
    record("Completeness over instellation, 49 x 61", 1e3 * ours, "ms")
    record("The same, against the release", gain, "x")


def test_the_first_call_in_a_process(record, shared):
    # xarray's first Dataset imports dask if that is installed, which is no work of ours.
    setup = f"{SETUP}\nstars = sample()\nimport xarray\nxarray.DataArray([0.0])"
    pairs = [
        beside_the_release(setup, "occ.summed_completeness(stars, *GRID)", 1) for _ in range(3)
    ]
    ours, released = np.min([(ours, ours * gain) for ours, gain in pairs], axis=0)
    record("Completeness, a process's first call with its imports", 1e3 * ours, "ms")
    record("The same, against the release", released / ours, "x")


def test_five_million_stars(record, shared, tmp_path):
    # Writing 5 to clear_refs forgets the peak so far, which was that of making the table.
    setup = f"""{setup_for("sample(5_000_000)")}
def megabytes(name):
    return int(next(x for x in open("/proc/self/status") if name in x).split()[1]) / 1000
open("/proc/self/clear_refs", "w").write("5")
before = megabytes("VmRSS")"""
    report = f"open({str(tmp_path / 'more')!r}, 'w').write(str(megabytes('VmHWM') - before))"
    seconds = seconds_under("ours", setup, f"occ.summed_completeness(stars, *GRID); {report}", 2)
    record("Completeness, five million stars on 57 x 61", min(seconds), "s", at_most=5)
    more = float((tmp_path / "more").read_text())
    record("The same, memory beyond the table", more, "MB", at_most=500)


def test_a_map_with_vetting_draws(record, shared):
    fitted = """
model = occ.PowerLaw("period", 50, 400) * occ.PowerLaw("radius", 0.75, 2.5)
survey = occ.simulate_survey(model, {"f0": 1, "alpha": 0.5, "beta": -0.8})
fit = occ.fit_vetting(survey.tces.injected, survey.stars)"""
    call = "occ.summed_completeness(stars, *GRID, vetting=fit)"
    ours = min(
        seconds_under("ours", setup_for() + fitted, f"assert {call}.sizes['draw'] == 1000", 5)
    )
    released = min(seconds_under("released", setup_for() + fitted, call, 5))
    record("Completeness with 1,000 vetting draws", 1e3 * ours, "ms")
    record("The same, against the release's one map", released / ours, "x", at_least=1)


@pytest.mark.parametrize("work", ["57 x 61", "the wide grid", "the store"])
def test_each_build(record, monkeypatch, stars, store, work):
    grid, noise = WIDE if work == "the wide grid" else GRID, store if work == "the store" else None

    def on(build):
        def call():
            monkeypatch.setenv("OCC_BUILD", build)
            occ.summed_completeness(stars, *grid, noise=noise)

        return call

    *others, best = builds = kernels.builds()
    seconds = dict(zip(builds, best_of(7, *map(on, builds)), strict=True))
    for build in others:
        slower = seconds[build] / seconds[best]
        record(f"Completeness, {work}: the {build} build over {best}", slower, "x", at_most=3)


def test_ten_times_the_stars(benchmark, record, shared):
    few, many = (sample(n) for n in (57_000, 570_000))
    large = fastest(benchmark, lambda: occ.summed_completeness(many, *GRID), 5)
    (small,) = best_of(5, lambda: occ.summed_completeness(few, *GRID))
    record("Completeness, 570,000 stars against 57,000", large / small, "x", at_most=11)


def test_from_fits_files(benchmark, record, stars, files, tmp_path):
    each = (
        fastest(benchmark, lambda: occ.summed_completeness(stars[:200], *GRID, noise=files)) / 200
    )
    record("Completeness from FITS files", 1e3 * each, "ms a star")
    record("The same, against the paper's 156 ms", PAPERS_SECONDS_A_STAR / each, "x", at_least=5)
    (seconds,) = best_of(1, lambda: occ.pack_noise(stars[:200], tmp_path, folder=files))
    record("Packing a store", 1e3 * seconds / 200, "ms a star")
    size = sum(path.stat().st_size for path in tmp_path.iterdir()) / 200
    record("The store's size", size / 1000, "KB a star", at_most=20)


def test_from_the_store(record, stars, store, files, tmp_path):
    # The release reads the same records, as format 1.
    for name in ("records.bin", "kepids.bin"):
        os.link(store / name, tmp_path / name)
    (tmp_path / "store.json").write_text(json.dumps({"format": "occ noise store", "version": 1}))
    ours, released = (
        min(
            seconds_under(
                python, setup_for(), f"occ.summed_completeness(stars, *GRID, noise={noise!r})", 7
            )
        )
        for python, noise in [("ours", str(store)), ("released", str(tmp_path))]
    )
    (tmp_path / "records.bin").unlink()
    record("Completeness from a noise store", 1e3 * ours, "ms")
    record("The same, against the release", released / ours, "x", at_least=5)
    packed, exact = (occ.summed_completeness(stars[:200], *GRID, noise=n) for n in (store, files))
    error = 100 * abs(packed["total"] / exact["total"] - 1)
    whole = 100 * abs(packed["total"].sum() / exact["total"].sum() - 1)
    seen = error.where(exact["detection"] > 0.01 * 200)
    record("The store against the files, over the whole map", float(whole), "%", at_most=0.5)
    record("The same, at the worst point with 1% detection", float(seen.max()), "%", at_most=0.5)
    record("The same, at the worst point of all", float(error.max()), "%")
