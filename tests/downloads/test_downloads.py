import hashlib
import io
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import occ
from occ.downloads import cache as downloads
from occ.downloads import transfer
from occ.missions.kepler import public_files as registry
from occ.missions.kepler.public_files import Remote

BODY = b"kepid,teff\n" + b"".join(b"%d,5000\n" % number for number in range(30_000))
HASH = hashlib.sha256(BODY).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Gives the server's answers in turn, and then repeats the last."""

    def do_GET(self):
        server = self.server
        answer = server.answers[min(server.asked, len(server.answers) - 1)]
        server.asked += 1
        if isinstance(answer, int):
            self.send_error(answer)
            return
        self.send_response(200)
        if isinstance(answer, bytes):
            self.end_headers()
            self.wfile.write(answer)
            return
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write(BODY[:1000])
        if answer == "stall":
            server.finished.wait(10)

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OCC_DATA_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfer, "PAUSE_SECONDS", (0, 0))
    # No real address is within reach of these tests.
    derived = {n: f for n, f in registry.FILES.items() if not isinstance(f, Remote)}
    monkeypatch.setattr(registry, "FILES", derived)
    return tmp_path / "cache"


@pytest.fixture
def serve(cache):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.asked, server.finished = 0, threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}/stars.csv"
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()

    def answering(*answers, **checks):
        server.answers = answers
        registry.FILES["a/stars.csv"] = Remote(server.url, **checks)
        return server

    yield answering
    server.finished.set()
    server.shutdown()
    server.server_close()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("checks", [{"sha256": HASH}, {"rows": 30_000}])
def test_a_file_is_fetched_once_despite_hiccups(serve, cache, capfd, checks):
    server = serve(503, "cut", BODY, **checks)
    path = occ.fetch("a/stars.csv")
    assert (path.read_bytes(), files_in(cache)) == (BODY, [cache / "a/stars.csv"])
    before = path.stat().st_mtime_ns, path.parent.stat().st_mtime_ns
    assert occ.fetch("a/stars.csv") == path
    assert before == (path.stat().st_mtime_ns, path.parent.stat().st_mtime_ns)
    assert server.asked == 3
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("answer", "checks", "reason", "attempts"),
    [
        (404, {}, "answered 404", 1),
        (503, {}, "answered 503", 3),
        (b"\n<!DOCTYPE HTML><p>Busy</p>", {}, "a web page", 3),
        ("cut", {}, "cut off", 3),
        ("stall", {"silence": 0.3}, "fell silent|in time", 3),
        (BODY[:-1], {"sha256": HASH}, "hash", 3),
        (BODY[:-11], {"rows": 30_000}, "29,999 rows, not 30,000", 3),
        (BODY[:-7], {"rows": 30_000}, ": stars.csv: line 30,001", 3),
    ],
    ids=["404", "503", "page", "cut", "stall", "hash", "rows", "mid-row"],
)
def test_a_bad_answer_never_enters_the_cache(serve, cache, answer, checks, reason, attempts):
    server = serve(answer, **checks)
    with pytest.raises(occ.DownloadError, match=reason):
        occ.fetch("a/stars.csv")
    assert (files_in(cache), server.asked) == ([], attempts)


def test_offline_the_error_says_which_file_to_put_where(cache):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/x"
        registry.FILES["a/stars.csv"] = Remote(url, HASH)
        with pytest.raises(occ.DownloadError, match="could not be reached") as caught:
            occ.fetch("a/stars.csv")
    assert url in str(caught.value)
    assert str(cache / "a/stars.csv") in str(caught.value)


def test_a_cache_that_cannot_be_written(serve, cache):
    serve(BODY)
    cache.write_text("a file in the way")
    with pytest.raises(occ.DownloadError, match="cannot be written"):
        occ.fetch("a/stars.csv")


def test_files_already_in_the_cache(serve, cache):
    server = serve(BODY, sha256=HASH)
    (cache / "a").mkdir(parents=True)
    for name in ("a/stars.csv", "a/mine.csv"):
        (cache / name).write_text("edited")
    assert occ.fetch("a/mine.csv") == cache / "a/mine.csv"
    with pytest.raises(occ.InputError, match="hash differs"):
        occ.fetch("a/stars.csv")
    with pytest.raises(occ.InputError, match=r'Did you mean "a/stars\.csv"'):
        occ.fetch("a/star.csv")
    assert (server.asked, (cache / "a/stars.csv").read_text()) == (0, "edited")


def test_threads_may_download_at_once(serve, cache):
    server, seen = serve(BODY), []

    def check(scratch):
        seen.append(scratch.read_bytes())

    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda i: downloads.download(server.url, cache / str(i % 2), check), range(8))
        )
    assert seen == [BODY] * 8
    assert [path.read_bytes() for path in files_in(cache)] == [BODY] * 2


def test_progress_shows_on_a_terminal(serve, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    serve(BODY)
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    monkeypatch.setattr("occ.support.progress._QUIET_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    assert occ.fetch("a/stars.csv").read_bytes() == BODY
    assert "Downloading stars.csv" in terminal.getvalue()


def test_registered_hashes_are_those_of_the_real_files(shared):
    for line in (shared / "data/SHA256SUMS").read_text().splitlines():
        sha256, name = line.split()
        assert registry.FILES[name].sha256 == sha256


@pytest.mark.parametrize("name", ["petigura2013/planets.csv", "petigura2013/completeness.csv"])
def test_derived_tables_equal_the_real_ones(shared, cache, name):
    parent = registry.FILES[name].parent
    (cache / parent).parent.mkdir(parents=True)
    shutil.copy(shared / "data" / parent, cache / parent)
    ours, real = pd.read_csv(occ.fetch(name)), pd.read_csv(shared / "data" / name)
    pd.testing.assert_frame_equal(ours, real, rtol=1e-7, atol=0)
