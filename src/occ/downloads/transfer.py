"""Downloads one file, so that nothing but the whole, checked file ever appears at its path."""

import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from occ.support import limits
from occ.support.errors import OccError
from occ.support.files import atomic
from occ.support.progress import track
from occ.tables.formats import WEB_PAGE

CONNECT_SECONDS = 10.0
SILENCE_SECONDS = 30.0
# The waits before the second and the third attempt.
PAUSE_SECONDS = (1.0, 3.0)
_CHUNK_BYTES = 65_536
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class DownloadError(OccError):
    """A file that could not be had. ``reason`` says why, without the address.

    ``unanswered`` marks a server that could not be reached, or that fell silent.
    """

    def __init__(self, message: str, reason: str = "", unanswered: bool = False) -> None:
        super().__init__(message)
        self.reason, self.unanswered = reason, unanswered


class _RefusedError(OccError):
    """An answer that asking again will not change."""


def _receive(url: str, scratch: Path, label: str, silence: float) -> None:
    import requests

    with requests.get(url, stream=True, timeout=(CONNECT_SECONDS, silence)) as response:
        if (status := response.status_code) != HTTPStatus.OK:
            lasting = status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _WORTH_RETRYING
            kind = _RefusedError if lasting else OccError
            raise kind(f"the server answered {status} {response.reason}")
        chunks = response.iter_content(_CHUNK_BYTES)
        # Whoever downloads on several threads shows the progress of the whole job.
        if threading.current_thread() is threading.main_thread():
            length = response.headers.get("Content-Length", "")
            known = length.isdecimal() and "Content-Encoding" not in response.headers
            chunks = track(chunks, label, -(-int(length) // _CHUNK_BYTES) if known else None)
        with scratch.open("w+b") as file:
            for chunk in chunks:
                file.write(chunk)
                if file.tell() > limits.TABLE_BYTES:
                    raise _RefusedError(f"it is over the limit of {limits.TABLE_BYTES:,} bytes")
            file.seek(0)
            if WEB_PAGE.match(file.read(_CHUNK_BYTES)):
                raise OccError("the server sent a web page in place of the data")


def download(
    url: str, path: Path, check: Callable[[Path], object], *, silence: float | None = None
) -> None:
    """Save ``url`` as ``path``, in up to three attempts, or raise ``DownloadError``.

    ``check`` gets the finished scratch file, and raises ``OccError`` to reject it. An attempt ends
    after ``silence`` seconds without data. Any number of threads or processes may call this.
    """
    import requests

    reasons = {
        requests.exceptions.SSLError: "the secure connection failed",
        requests.exceptions.ChunkedEncodingError: "the file was cut off",
        requests.Timeout: "the server did not answer in time",
        requests.ConnectionError: "the server could not be reached, or fell silent",
    }
    reason = ""
    for pause in (0, *PAUSE_SECONDS):
        time.sleep(pause)
        unanswered = False
        try:
            with atomic(path) as scratch:
                _receive(url, scratch, f"Downloading {path.name}", silence or SILENCE_SECONDS)
                check(scratch)
        except requests.RequestException as error:
            unanswered = isinstance(error, requests.Timeout | requests.ConnectionError)
            reason = next(
                (reasons[kind] for kind in reasons if isinstance(error, kind)), str(error)
            )
        except OccError as error:
            reason = str(error).replace(scratch.name, path.name).rstrip(".")
            if isinstance(error, _RefusedError):
                break
        except OSError as error:
            reason = f"{path.parent} cannot be written to ({error.strerror})"
            break
        else:
            return
    raise DownloadError(f"Could not download {url}: {reason}.", reason, unanswered)
