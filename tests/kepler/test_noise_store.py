import functools
import http.server
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import warnings

import numpy as np
import pytest
from filelock import FileLock
from fits_files import link_pairs, one_sigma_depth, window, write_pair

import occ
from occ.cli import main
from occ.downloads import transfer
from occ.missions.kepler.noise_files import FileNoise, file_name
from occ.missions.kepler.noise_store import RECORD, Store, StoredNoise

STARS = occ.simulate_stars(6, seed=2)
GRID = np.geomspace(1, 750, 41), np.geomspace(0.5, 12, 17)


def total(stars, noise, grid=GRID, **options):
    return occ.summed_completeness(stars, *grid, "gamma", noise=noise, **options)["total"].values


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fits")
    for number, kepid in enumerate(STARS["kepid"]):
        digits = f"{kepid:09d}"
        write_pair(folder / digits[:3] / digits[:6] / digits / "tps", kepid, level=8 + 5 * number)
    return folder


@pytest.fixture(scope="module")
def store(files, tmp_path_factory):
    return occ.pack_noise(STARS, tmp_path_factory.mktemp("store"), folder=files).store


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Many stars, and a folder with files for them all."""
    stars, folder = occ.simulate_stars(120, seed=3), tmp_path_factory.mktemp("many")
    write_pair(folder / "one", 1)
    link_pairs(folder / "one", 1, folder / "all", stars["kepid"])
    return stars, folder / "all"


def test_both_sources_give_the_tabulated_noise(files, store):
    period, hours = np.array([[3.0, 77, 400, 690, 710]]), np.array([[1.0, 4, 9, 20, 9]])
    depth = one_sigma_depth(period, np.array([1.5, 3.5, 9, 15, 9]), 8)
    depth[0, 1] = (depth[0, 1] + one_sigma_depth(77, 4.5, 8)) / 2
    seen = window(period, np.clip(hours, 1.5, 15)) * (period < 700)
    for source in FileNoise.of(STARS[:1], files), StoredNoise.of(STARS[:1], Store(store)):
        found = source.at(period, hours, "compiled")
        np.testing.assert_allclose(found[0][:, :4], depth[:, :4], 2e-3)
        np.testing.assert_allclose(found[1], seen, atol=2e-3)


def test_the_store_serves_any_of_its_stars_in_any_order(files, store):
    some = STARS.iloc[[4, 1]]
    np.testing.assert_allclose(total(some, store).sum(), total(some, files).sum(), 1e-3)
    np.testing.assert_allclose(total(some, store, backend="numpy"), total(some, store), 1e-9, 1e-15)


def test_the_store_is_within_half_a_percent_of_real_files(shared, tmp_path):
    stars = occ.read_stars(shared / "data/dr25/stars_gk.csv.gz")[::1000]
    link_pairs(shared / "data/dr25", 3429335, tmp_path / "fits", stars["kepid"])
    occ.pack_noise(stars, tmp_path / "store", folder=tmp_path / "fits")
    assert sum(path.stat().st_size for path in (tmp_path / "store").iterdir()) < 20_000 * len(stars)
    grid = np.geomspace(10, 500, 200), np.geomspace(0.75, 12, 30)
    for stars_now in stars, stars.assign(radius=stars["radius"] * 0.7):
        stored, exact = (
            occ.summed_completeness(stars_now, *grid, noise=tmp_path / name)
            for name in ("store", "fits")
        )
        edges = {"period": np.geomspace(10, 500, 13), "radius": [0.75, 1.5, 3, 12]}
        np.testing.assert_allclose(*(occ.mean_over_cells(m, edges) for m in (stored, exact)), 0.005)
        # Where completeness just leaves zero, a single point's relative error has no bound.
        found = (exact["detection"] > 0.1 * len(stars)) & (exact["period"] >= 50)
        np.testing.assert_allclose(*(m["total"].values[found] for m in (stored, exact)), 0.005)


def test_a_depth_that_is_not_finite_means_no_sensitivity(tmp_path):
    write_pair(tmp_path / "fits", STARS["kepid"][0], blind_above=300)
    occ.pack_noise(STARS[:1], tmp_path / "store", folder=tmp_path / "fits")
    for name in ("fits", "store"):
        below, above = total(STARS[:1], tmp_path / name, ([295, 305], [5]))[:, 0]
        assert below > 0
        assert above == 0


def test_a_star_with_no_noise_data_is_never_left_out(files, store):
    stars = occ.simulate_stars(7, seed=2)
    for noise in (files, store):
        with pytest.raises(occ.InputError, match=r"1 star has no .*\(kepid 1000006\)"):
            total(stars, noise)


def test_a_truncated_file_is_named(shared, tmp_path):
    shutil.copy(shared / "data/awkward/kplr004142913_dr25_window.fits", tmp_path)
    shutil.copy(
        shared / "data/dr25" / file_name(3429335, "onesigdepth"),
        tmp_path / file_name(4142913, "onesigdepth"),
    )
    with pytest.raises(occ.InputError, match=r"kplr004142913_dr25_window\.fits: .* truncated"):
        total(STARS[:1].assign(kepid=4142913), tmp_path)


def test_the_command_lists_the_stars_that_it_could_not_get(files, tmp_path, capsys):
    occ.simulate_stars(7, seed=2).to_csv(tmp_path / "stars.csv", index=False)
    command = [
        "pack",
        f"{tmp_path}/stars.csv",
        "--out",
        f"{tmp_path}/store",
        "--folder",
        str(files),
    ]
    assert main(command) == 1
    printed = capsys.readouterr()
    assert "added 6 stars" in printed.out
    assert "1000006: There is no kplr001000006" in printed.err


def test_downloads_are_checked_and_not_kept(files, store, tmp_path, monkeypatch):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if "1000002_dr25_window" not in self.path:
                return super().do_GET()
            self.send_response(200)
            self.end_headers()
            return self.wfile.write((files / self.path[1:]).read_bytes()[:100_000])

        def log_message(self, *args):
            pass

    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(transfer, "PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=files)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        packed = occ.pack_noise(occ.simulate_stars(7, seed=2), tmp_path / "store", url=url)
        server.shutdown()
    assert "truncated" in packed.missing[1000002]
    assert "404" in packed.missing[1000006]
    assert packed.added == 5
    np.testing.assert_array_equal(total(STARS[3:], packed.store), total(STARS[3:], store))
    assert not list(scratch.iterdir())

    with pytest.raises(occ.OccError, match="run this again"):
        occ.pack_noise(occ.simulate_stars(500, seed=2), tmp_path / "store", url=url)


def test_packing_resumes_after_a_kill(many, tmp_path):
    stars, folder = many
    stars.to_csv(tmp_path / "stars.csv", index=False)
    arguments = [
        "pack",
        f"{tmp_path}/stars.csv",
        "--out",
        f"{tmp_path}/killed",
        "--folder",
        str(folder),
    ]
    listed = tmp_path / "killed/kepids.bin"
    with subprocess.Popen([sys.executable, "-m", "occ", *arguments]) as process:
        while process.poll() is None and not (listed.exists() and listed.stat().st_size):
            time.sleep(0.01)
        process.kill()
    # As a kill in the middle of a save would leave them.
    for name, stray in [("records.bin", RECORD.itemsize + 100), ("kepids.bin", 3)]:
        with (tmp_path / "killed" / name).open("ab") as file:
            file.write(b"\xff" * stray)
    resumed = occ.pack_noise(stars, tmp_path / "killed", folder=folder)
    assert resumed.already > 0
    assert resumed.already + resumed.added == len(stars)
    records = np.fromfile(tmp_path / "killed/records.bin", RECORD, len(stars))
    assert (records == records[0]).all()
    assert Store(resumed.store).kepids().tolist() == stars["kepid"].tolist()


def test_two_processes_cannot_pack_one_store(files, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(occ.OccError, match="another process"):
        occ.pack_noise(STARS, tmp_path, folder=files)


def test_a_damaged_or_newer_store_is_refused(store, tmp_path):
    copy = shutil.copytree(store, tmp_path / "copy")
    os.truncate(copy / "records.bin", 30_000)
    with pytest.raises(occ.InputError, match="cut short"):
        total(STARS, copy)
    (copy / "store.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(occ.InputError, match="format 2"):
        total(STARS, copy)


def test_a_cluster_gives_the_threads_result_even_when_a_worker_dies(many, tmp_path):
    from concurrent.futures import Executor

    from distributed import Client, LocalCluster

    class Killing(Executor):
        """Kills a worker once a few chunks are under way."""

        def __init__(self, client):
            self.client, self.executor, self.count = client, client.get_executor(pure=False), 0

        def submit(self, function, *args):
            self.count += 1
            if self.count == 10:
                os.kill(self.client.run(os.getpid).popitem()[1], 9)
                killed.append(True)
            return self.executor.submit(function, *args)

    stars, folder, killed = *many, []
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "silence_logs": 50}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster) as client:
        packed = occ.pack_noise(
            stars[:30], tmp_path / "cluster", folder=folder, workers=Killing(client)
        )
        client.wait_for_workers(2)
        summed = total(stars, folder, workers=Killing(client))
        from_store = total(stars[:30], packed.store, workers=client.get_executor(pure=False))
    assert killed == [True, True]
    threads = occ.pack_noise(stars[:30], tmp_path / "threads", folder=folder).store
    for name in ("records.bin", "kepids.bin"):
        assert (packed.store / name).read_bytes() == (threads / name).read_bytes()
    np.testing.assert_array_equal(summed, total(stars, folder))
    np.testing.assert_array_equal(from_store, total(stars[:30], threads))


def test_threads_leave_the_users_warning_filters_alone(many):
    before = list(warnings.filters)
    total(many[0][:64], many[1], workers=4)
    assert warnings.filters == before


def test_packing_gives_up_on_a_server_that_never_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "ATTEMPTS", 1)
    monkeypatch.setattr(transfer, "SILENCE_SECONDS", 0.02)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0), backlog=200) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(occ.OccError, match=r"in time.*run this again"):
            occ.pack_noise(occ.simulate_stars(500, seed=2), tmp_path, url=url)
