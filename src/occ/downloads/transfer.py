"""Downloads one file, so that nothing but the whole, checked file ever appears at its path."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from occ.downloads.server_messages import END_BYTES, complaint_in, describe_refusal
from occ.support import limits
from occ.support.errors import OccError
from occ.support.files import atomic
from occ.support.progress import track

if TYPE_CHECKING:
    from requests import Response, Session

ATTEMPTS = 3
CONNECT_SECONDS = 10.0
SILENCE_SECONDS = 30.0
PAUSE_SECONDS = 2.0
LONGEST_RETRY_AFTER_SECONDS = 60
_CHUNK_BYTES = 65_536
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600))


class DownloadError(OccError):
    """A file that could not be had. ``reason`` says why, without the address.

    ``unanswered`` marks a server that could not be reached, or that fell silent.
    """

    def __init__(self, message: str, reason: str = "", unanswered: bool = False) -> None:
        super().__init__(message)
        self.reason, self.unanswered = reason, unanswered


class _RefusedError(OccError):
    """An answer that asking again will not change."""


def _session() -> "Session":
    """A session that asks again until an answer begins. urllib3 cannot retry past that point."""
    from requests import Session
    from requests.adapters import HTTPAdapter
    from urllib3.util import Retry

    retry = Retry(
        total=ATTEMPTS - 1,
        status_forcelist=_WORTH_RETRYING,
        backoff_factor=PAUSE_SECONDS,
        retry_after_max=LONGEST_RETRY_AFTER_SECONDS,
        # The last answer holds the server's message.
        raise_on_status=False,
    )
    session = Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def _version(response: "Response") -> str | None:
    """What identifies these very bytes, if anything does. A weak ETag does not."""
    version = response.headers.get("ETag") or response.headers.get("Last-Modified")
    return None if version is None or version.startswith("W/") else version


def _chunks(response: "Response", label: str) -> Iterator[bytes]:
    chunks = response.iter_content(_CHUNK_BYTES)
    # Whoever downloads on several threads shows the progress of the whole job.
    if threading.current_thread() is not threading.main_thread():
        return chunks
    length = response.headers.get("Content-Length", "")
    is_known = length.isdecimal() and "Content-Encoding" not in response.headers
    return track(chunks, label, math.ceil(int(length) / _CHUNK_BYTES) if is_known else None)


@dataclass
class _Scratch:
    """The bytes received so far. ``version`` is set only while the rest can be asked for."""

    path: Path
    label: str
    version: str | None = None

    def request_headers(self) -> dict[str, str]:
        if self.version is None:
            return {}
        return {
            "Range": f"bytes={self.path.stat().st_size}-",
            # If the file has changed, the server sends all of the new one.
            "If-Range": self.version,
            # The range counts the bytes as we stored them, not as they were compressed.
            "Accept-Encoding": "identity",
        }

    def _is_continued_by(self, response: "Response") -> bool:
        """Some servers obey Range and ignore If-Range, so their answer is checked too."""
        sent = response.headers.get("Content-Range", "")
        return (
            response.status_code == HTTPStatus.PARTIAL_CONTENT
            and _version(response) == self.version
            and sent.startswith(f"bytes {self.path.stat().st_size}-")
            and "Content-Encoding" not in response.headers
        )

    def receive(self, response: "Response") -> None:
        """Store the answer's body, as the whole file or as the rest of it."""
        status = response.status_code
        answers_range = status in (
            HTTPStatus.PARTIAL_CONTENT,
            HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE,
        )
        if status == HTTPStatus.OK:
            mode, self.version = "wb", _version(response)
        elif self.version is None or not answers_range:
            body = next(response.iter_content(END_BYTES), b"")
            raise _RefusedError(describe_refusal(status, body))
        elif self._is_continued_by(response):
            mode = "ab"
        else:
            self.version = None
            raise OccError("the server could not resume it")

        with self.path.open(mode) as file:
            for chunk in _chunks(response, self.label):
                file.write(chunk)
                if file.tell() > limits.TABLE_BYTES:
                    raise _RefusedError(f"it is over the limit of {limits.TABLE_BYTES:,} bytes")
        # Nothing is left to resume: if the file is rejected, the next attempt starts afresh.
        self.version = None
        if complaint := complaint_in(self.path):
            raise OccError(complaint)


def _fill(scratch: _Scratch, url: str, check: Callable[[Path], object], silence: float) -> None:
    """Ask again whenever the body breaks off or is rejected, and raise the last such error."""
    from requests import RequestException

    with _session() as session:
        for attempt in range(1, ATTEMPTS + 1):
            headers, timeout = scratch.request_headers(), (CONNECT_SECONDS, silence)
            with session.get(url, headers=headers, timeout=timeout, stream=True) as response:
                try:
                    scratch.receive(response)
                    check(scratch.path)
                    return
                except (RequestException, OccError) as error:
                    if attempt == ATTEMPTS or isinstance(error, _RefusedError):
                        raise
            time.sleep(PAUSE_SECONDS)


def download(
    url: str, path: Path, check: Callable[[Path], object], *, silence: float | None = None
) -> None:
    """Save ``url`` as ``path``, or raise ``DownloadError``.

    ``check`` gets the finished scratch file, and raises ``OccError`` to reject it. An attempt ends
    after ``silence`` seconds without data, and the next resumes it if the server allows. Any
    number of threads or processes may call this.
    """
    from requests import exceptions

    unanswered = False
    try:
        with atomic(path) as scratch:
            label = f"Downloading {path.name}"
            _fill(_Scratch(scratch, label), url, check, silence or SILENCE_SECONDS)
        return
    except exceptions.SSLError:
        reason, unanswered = "the secure connection failed", True
    except (exceptions.ConnectionError, exceptions.Timeout):
        reason, unanswered = "the server could not be reached, or did not answer in time", True
    except exceptions.ChunkedEncodingError:
        reason = "the file was cut off"
    except exceptions.RequestException as error:
        reason = str(error)
    except OccError as error:
        reason = str(error).replace(scratch.name, path.name).rstrip(".")
    except OSError as error:
        reason = f"{path.parent} cannot be written to ({error.strerror})"
    raise DownloadError(f"Could not download {url}: {reason}.", reason, unanswered)
