import numpy as np
import pytest
from fits_files import link_pairs
from timing import best_of, fastest, peak_megabytes

import occ
from occ import kernels
from occ.missions.kepler.noise_store import Store

GRID = np.linspace(50, 400, 57), np.linspace(0.75, 2.5, 61)
STAR_WITH_FILES = 3429335
# The paper's own code, on this class of machine.
PAPERS_SECONDS_A_STAR = 0.156


def real_stars(path, count):
    """The stand-in GK sample, repeated under new IDs to any size."""
    stars = occ.read_stars(path)
    return stars.iloc[np.arange(count) % len(stars)].assign(kepid=1 + np.arange(count))


def in_a_fresh_process(shared, period, radius):
    return peak_megabytes(f"""
import numpy as np, occ
stars = occ.read_stars({str(shared / "data/dr25/stars_gk.csv.gz")!r})
stars = stars.iloc[np.arange(57015) % len(stars)].assign(kepid=1 + np.arange(57015))
occ.summed_completeness(stars, np.linspace{period}, np.linspace{radius})""")


@pytest.fixture(scope="module")
def stars(shared):
    return real_stars(shared / "data/dr25/stars_gk.csv.gz", 57_015)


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


@pytest.mark.parametrize(
    "name", ["transit_depth", "table_noise", "stored_noise", "smeared_curves", "sum_stars"]
)
def test_each_kernel_beside_its_twin(benchmark, record, monkeypatch, stars, store, name):
    compiled, twin = (getattr(kernels.load("completeness", b), name) for b in ("compiled", "numpy"))
    calls = []
    monkeypatch.setattr(
        kernels.load("completeness", "compiled"), name, lambda *a: calls.append(a) or compiled(*a)
    )
    occ.summed_completeness(
        stars, *GRID, noise=store if name == "stored_noise" else None, workers=1
    )
    arguments = calls[len(calls) // 2]
    del calls[:]
    with kernels.serial_blas():
        ours, numpy = (
            fastest(benchmark, lambda: compiled(*arguments), 30),
            *best_of(10, lambda: twin(*arguments)),
        )
    record(f"Kernel {name}, 512 stars", 1e6 * ours, "us")
    record(f"Kernel {name}, against its NumPy twin", numpy / ours, "x")


def test_the_papers_sample_and_grid(benchmark, record, shared, stars):
    ours = fastest(benchmark, lambda: occ.summed_completeness(stars, *GRID), 10)
    (numpy,) = best_of(3, lambda: occ.summed_completeness(stars, *GRID, backend="numpy"))
    record("Completeness, 57,015 stars on 57 x 61", ours, "s", at_most=0.4)
    record("Completeness, against the NumPy reference", numpy / ours, "x", at_least=20)
    memory = in_a_fresh_process(shared, (50, 400, 57), (0.75, 2.5, 61))
    record("Completeness, peak memory of the process", memory, "MB", at_most=500)


def test_each_build(benchmark, record, monkeypatch, stars):
    fastest(benchmark, lambda: occ.summed_completeness(stars[:1], *GRID), 20)
    record("Completeness of one star", 1e3 * benchmark.stats["min"], "ms")
    for build in kernels.builds():
        monkeypatch.setenv("OCC_BUILD", build)
        record(
            f"Completeness on the {build} build",
            *best_of(3, lambda: occ.summed_completeness(stars, *GRID)),
            "s",
        )


def test_the_papers_finest_grid(benchmark, record, shared, stars):
    period, radius = (50, 400, 2000), (0.75, 12, 3001)
    seconds = fastest(
        benchmark,
        lambda: occ.summed_completeness(stars, np.linspace(*period), np.linspace(*radius)),
        1,
    )
    record("Completeness, 57,015 stars on 2000 x 3001", seconds, "s", at_most=60)
    record(
        "The same, peak memory of the process",
        in_a_fresh_process(shared, period, radius),
        "MB",
        at_most=1000,
    )


def test_ten_times_the_stars(benchmark, record, shared):
    few, many = (real_stars(shared / "data/dr25/stars_gk.csv.gz", n) for n in (57_000, 570_000))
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


def test_from_the_store(benchmark, record, stars, store, files):
    stored = fastest(benchmark, lambda: occ.summed_completeness(stars, *GRID, noise=store), 10)
    (table,) = best_of(10, lambda: occ.summed_completeness(stars, *GRID))
    record("Completeness from the store, against table noise", stored / table, "x", at_most=2)
    packed, exact = (occ.summed_completeness(stars[:200], *GRID, noise=n) for n in (store, files))
    error = 100 * abs(packed["total"] / exact["total"] - 1)
    whole = 100 * abs(packed["total"].sum() / exact["total"].sum() - 1)
    seen = error.where(exact["detection"] > 0.01 * 200)
    record("The store against the files, over the whole map", float(whole), "%", at_most=0.5)
    record("The same, at the worst point with 1% detection", float(seen.max()), "%", at_most=0.5)
    record("The same, at the worst point of all", float(error.max()), "%")
