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
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from fits_files import link_pairs, one_sigma_depth, window, write_pair

import occ
from occ.cli import main
from occ.downloads import transfer
from occ.missions.kepler import noise_store, packing
from occ.missions.kepler.noise_checksums import block_sums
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
    for name, stray in [
        ("records.bin", RECORD.itemsize + 100),
        ("checksums.bin", 11),
        ("kepids.bin", 3),
    ]:
        with (tmp_path / "killed" / name).open("ab") as file:
            file.write(b"\xff" * stray)
    resumed = occ.pack_noise(stars, tmp_path / "killed", folder=folder)
    assert resumed.already > 0
    assert resumed.already + resumed.added == len(stars)
    records = np.fromfile(tmp_path / "killed/records.bin", RECORD, len(stars))
    assert (records == records[0]).all()
    assert occ.pack_noise(stars, tmp_path / "killed", folder=folder).already == len(stars)
    assert Store(resumed.store).kepids().tolist() == stars["kepid"].tolist()


def test_two_processes_cannot_pack_one_store(files, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(occ.OccError, match="another process"):
        occ.pack_noise(STARS, tmp_path, folder=files)


def test_ctrl_c_closes_the_packing_pool_and_keeps_the_work(many, tmp_path, monkeypatch):
    append, saves = Store.append, []

    def interrupt_second_save(store, records):
        saves.append(records)
        if len(saves) == 2:
            raise KeyboardInterrupt
        append(store, records)

    monkeypatch.setattr(packing, "_SECONDS_BETWEEN_SAVES", -1)
    monkeypatch.setattr(Store, "append", interrupt_second_save)
    before = set(threading.enumerate())
    # The traceback is kept, as a notebook keeps it.
    with pytest.raises(KeyboardInterrupt) as interruption:
        occ.pack_noise(many[0], tmp_path, folder=many[1], workers=2)
    assert interruption.tb
    assert set(threading.enumerate()) <= before
    assert occ.pack_noise(many[0][:3], tmp_path, folder=many[1]).already == 1


def copy_of(store, folder, version=2):
    copy = shutil.copytree(store, folder / "copy")
    if version == 1:
        (copy / "checksums.bin").unlink()
        (copy / "store.json").write_text(json.dumps({"format": "occ noise store", "version": 1}))
    return copy


def overwrite(name, start, content):
    def damage(folder):
        with (folder / name).open("r+b") as file:
            file.seek(start)
            file.write(content)

    return damage


def zero_a_star_everywhere(folder):
    overwrite("records.bin", 0, bytes(SIZE))(folder)
    overwrite("checksums.bin", 0, bytes(39 * 4))(folder)


def swap_two_records_with_their_checksums(folder):
    for name in ("records.bin", "checksums.bin"):
        rows = np.fromfile(folder / name, np.uint8).reshape(len(STARS), -1)
        rows[[1, 0, 2, 3, 4, 5]].tofile(folder / name)


SIZE, KEPIDS = RECORD.itemsize, STARS["kepid"].to_numpy("<i8")
PLAIN_DAMAGE = {
    "half the records zeroed": overwrite("records.bin", 3 * SIZE, bytes(3 * SIZE)),
    "a page of fine curves zeroed": overwrite("records.bin", 20480, bytes(4096)),
    "a page of coarse curves zeroed": overwrite("records.bin", 12288, bytes(4096)),
    "a record of ones": overwrite("records.bin", SIZE, b"\xff" * SIZE),
    "records cut short": lambda folder: os.truncate(folder / "records.bin", 30_000),
    "records lost": lambda folder: (folder / "records.bin").unlink(),
    "a star zeroed": overwrite("kepids.bin", 8, bytes(8)),
    "a star listed for another": overwrite("kepids.bin", 24, KEPIDS[:1].tobytes()),
}
SUBTLE_DAMAGE = {
    "one byte": overwrite("records.bin", 2 * SIZE + 1001, b"\x07"),
    "the last byte": overwrite("records.bin", 6 * SIZE - 1, b"\x07"),
    "two stars swapped": overwrite("kepids.bin", 0, KEPIDS[[1, 0]].tobytes()),
    "a star misspelt": overwrite("kepids.bin", 13, b"\x01"),
    "two records swapped": swap_two_records_with_their_checksums,
    "a record and its checksums zeroed": zero_a_star_everywhere,
    "checksums cut short": lambda folder: os.truncate(folder / "checksums.bin", 500),
    "checksums lost": lambda folder: (folder / "checksums.bin").unlink(),
}
DAMAGE = PLAIN_DAMAGE | SUBTLE_DAMAGE


@pytest.mark.parametrize(
    ("version", "damage"), [(1, name) for name in PLAIN_DAMAGE] + [(2, name) for name in DAMAGE]
)
def test_damage_is_refused_and_packing_mends_it(files, store, tmp_path, version, damage):
    copy = copy_of(store, tmp_path, version)
    DAMAGE[damage](copy)
    for backend in ("compiled", "numpy"):
        with pytest.raises(occ.InputError, match=r"the noise store is damaged: .* \(occ pack\)"):
            total(STARS, copy, backend=backend)
    assert not occ.pack_noise(STARS, copy, folder=files).missing
    np.testing.assert_array_equal(total(STARS, copy), total(STARS, store))
    assert occ.pack_noise(STARS, copy, folder=files).already == len(STARS)


@pytest.mark.parametrize("version", [1, 2])
def test_only_damaged_records_are_packed_again(files, store, tmp_path, version):
    copy = copy_of(store, tmp_path, version)
    DAMAGE["half the records zeroed"](copy)
    np.testing.assert_array_equal(total(STARS[:3], copy), total(STARS[:3], store))
    # Without their files the stars stay refused, also once format 1 has been given checksums.
    assert list(occ.pack_noise(STARS, copy, folder=tmp_path).missing) == KEPIDS[3:].tolist()
    with pytest.raises(occ.InputError, match=f"kepid {KEPIDS[4]} does not match its checksum"):
        total(STARS[4:5], copy)
    packed = occ.pack_noise(STARS, copy, folder=files)
    assert (packed.added, packed.mended, packed.already) == (3, 3, 3)
    assert "mended 3 damaged records" in packed.display()[0]


def test_reading_some_blocks_gives_what_reading_all_does(store, monkeypatch):
    """At each tabulated period in turn, so that every block's edge is met."""
    noise = StoredNoise.of(STARS[:1], Store(store))
    periods = np.r_[0.1, noise_store._FINE, noise_store._COARSE, 800]
    hours = np.array([[1.5, 15]])
    whole = noise.at(np.repeat(periods, 2)[None], np.tile(hours, len(periods)), "compiled")
    read_rows = noise_store.read_rows

    def read_into_junk(file, rows, spans, out):
        out[:] = 0x55
        read_rows(file, rows, spans, out)
        assert np.diff(spans).sum() <= 5 * 512

    monkeypatch.setattr(noise_store, "read_rows", read_into_junk)
    singly = [noise.at(np.full((1, 2), period), hours, "compiled") for period in periods]
    np.testing.assert_allclose(np.concatenate(singly, axis=2), whole, rtol=1e-12, atol=1e-15)


def test_batches_keep_each_star_with_its_own_periods(files, tmp_path, monkeypatch):
    store = Store(occ.pack_noise(STARS, tmp_path, folder=files).store)
    noise = StoredNoise.of(STARS[::-1], store)
    period, hours = np.random.default_rng(0).uniform([[[1]], [[1]]], [[[720]], [[16]]], (2, 6, 9))
    together = noise.at(period, hours, "compiled")
    for size in (1, 4, 5):
        monkeypatch.setattr(noise_store, "_RECORDS_AT_ONCE", size)
        np.testing.assert_array_equal(noise.at(period, hours, "compiled"), together)


def test_a_checksum_sees_every_flipped_bit_and_pairs_of_top_bits(store):
    block = np.fromfile(store / "records.bin", np.uint32, 128)
    flips = np.packbits(np.eye(4096, dtype=np.uint8), axis=1).view(np.uint32)
    top = np.eye(128, dtype=np.uint32) << 31
    first, second = np.triu_indices(128, 1)
    changes = np.vstack([np.zeros_like(block), flips, top[first] | top[second]])
    sums = block_sums((block ^ changes).view("V512").ravel(), np.array([0]))
    assert (sums[1:] != sums[0]).all()


def test_the_checksums_follow_the_format(tmp_path):
    """In plain integers, so that a change which would shut out existing stores is seen."""
    copy = shutil.copytree(Path(__file__).parents[1] / "releases/0.1.0/noise-store", tmp_path / "s")
    Store(copy).prepare()
    records = np.fromfile(copy / "records.bin", "<u4").reshape(2, -1).tolist()
    expected = []
    for kepid, words in zip([11, 12], records, strict=True):
        for start in range(0, len(words), 128):
            block = enumerate(words[start : start + 128])
            weighted = sum((word ^ word >> 16) * (2 * i + 1) * 0x9E3779B1 for i, word in block)
            expected.append((weighted + (kepid * 0x9E3779B97F4A7C15 >> 32)) % 2**32)
    assert np.fromfile(copy / "checksums.bin", "<u4").tolist() == expected
    assert Store(copy).version() == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("store.json", b'{"version": 3}', "format 3, .* Upgrade occ"),
        ("store.json", bytes(43), "store.json is damaged.* Copy the store again"),
        ("store.json", b"[2]", "store.json is damaged"),
        ("store.json", None, r"not a whole noise store \(store.json"),
        ("kepids.bin", None, r"not a whole noise store \(kepids.bin"),
    ],
)
def test_a_newer_store_or_one_past_mending_is_refused_and_left_alone(
    files, store, tmp_path, name, content, message
):
    copy = copy_of(store, tmp_path)
    (copy / name).unlink()
    if content:
        (copy / name).write_bytes(content)
    with pytest.raises(occ.InputError, match=message):
        total(STARS, copy)
    with pytest.raises(occ.InputError, match=message):
        occ.pack_noise(STARS, copy, folder=files)
    assert (copy / "records.bin").read_bytes() == (store / "records.bin").read_bytes()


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
    for name in ("records.bin", "checksums.bin", "kepids.bin"):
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
