"""The cache of public data, which fills on first use."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from occ.downloads.transfer import DownloadError, download
from occ.support.errors import InputError, OccError, suggest
from occ.support.files import sha256_of, write_together
from occ.tables.reading import read_table


@dataclass(frozen=True)
class Remote:
    """A file's address, with its hash or else the fewest ``rows`` and the ``columns`` it must have.

    ``beside`` names the files without which it is of no use, and which are fetched with it.
    """

    url: str
    sha256: str | None = None
    rows: int = 0
    columns: tuple[str, ...] = ()
    silence: float | None = None
    beside: tuple[str, ...] = ()


@dataclass(frozen=True)
class Derived:
    """A file that we make from another of the files. ``make`` gives its contents."""

    parent: str
    make: Callable[[Path], bytes]


Files = Mapping[str, Remote | Derived]


def cache_folder() -> Path:
    """``OCC_DATA_DIR``, or else the user's own cache."""
    import platformdirs

    return Path(os.environ.get("OCC_DATA_DIR") or platformdirs.user_cache_dir("occ")).expanduser()


def _check(remote: Remote, scratch: Path) -> None:
    if remote.sha256 is not None:
        if sha256_of(scratch) != remote.sha256:
            raise OccError("its SHA-256 hash is not the published file's")
        return
    table = read_table(scratch)
    if len(table) < remote.rows:
        raise OccError(f"it has {len(table):,} rows, not {remote.rows:,}")
    if absent := [column for column in remote.columns if column not in table]:
        raise OccError(f"it has no column {', '.join(absent)}")


def _download(remote: Remote, path: Path) -> None:
    try:
        download(remote.url, path, partial(_check, remote), silence=remote.silence)
    except DownloadError as error:
        raise DownloadError(
            f"Could not download {path.name}: {error.reason}.\n"
            f"Get it from {remote.url}\nand save it as {path}\n"
            "or set OCC_DATA_DIR to a folder that holds it.",
            error.reason,
            error.unanswered,
        ) from None


def _derive(recipe: Derived, path: Path, files: Files) -> None:
    content = recipe.make(cached(recipe.parent, files))
    try:
        write_together({path: [content]})
    except OSError as error:
        raise OccError(f"Could not write {path}: {error.strerror}.") from None


def _one_file(name: str, files: Files) -> Path:
    path, known = cache_folder() / name, files.get(name)
    if path.is_file():
        if isinstance(known, Remote) and known.sha256 and sha256_of(path) != known.sha256:
            raise InputError(
                f"{path} is not the published file: its SHA-256 hash differs. "
                f"Remove it, and it will be downloaded again from {known.url}"
            )
    elif known is None:
        raise InputError(
            f'"{name}" is not in {cache_folder()}, and has no known address. {suggest(name, files)}'
        )
    elif isinstance(known, Remote):
        _download(known, path)
    else:
        _derive(known, path, files)
    return path


def cached(name: str, files: Files) -> Path:
    """The path of a file in the cache. One of ``files`` is downloaded or made if it is absent."""
    path, known = _one_file(name, files), files.get(name)
    if isinstance(known, Remote):
        for companion in known.beside:
            _one_file(companion, files)
    return path
