"""The cache of public data, which fills on first use."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from occ.downloads.transfer import DownloadError, download
from occ.support.errors import InputError, OccError, suggest
from occ.support.files import atomic, sha256_of
from occ.tables.formats import read_file


@dataclass(frozen=True)
class Remote:
    """A file's address, with its hash or else the fewest rows that it can have."""

    url: str
    sha256: str | None = None
    rows: int = 0
    silence: float | None = None


@dataclass(frozen=True)
class Derived:
    """A plain table that we make from another of the files."""

    parent: str
    make: Callable[[Path], pd.DataFrame]


Files = Mapping[str, Remote | Derived]


def cache_folder() -> Path:
    """``OCC_DATA_DIR``, or else the user's own cache."""
    import platformdirs

    return Path(os.environ.get("OCC_DATA_DIR") or platformdirs.user_cache_dir("occ")).expanduser()


def _download(remote: Remote, path: Path) -> None:
    def check(scratch: Path) -> None:
        if remote.sha256 is None:
            if (rows := len(read_file(scratch))) < remote.rows:
                raise OccError(f"it has {rows:,} rows, not {remote.rows:,}")
        elif sha256_of(scratch) != remote.sha256:
            raise OccError("its SHA-256 hash is not the published file's")

    try:
        download(remote.url, path, check, silence=remote.silence)
    except DownloadError as error:
        raise DownloadError(
            f"Could not download {path.name}: {error.reason}.\n"
            f"Get it from {remote.url}\nand save it as {path}\n"
            "or set OCC_DATA_DIR to a folder that holds it.",
            error.reason,
        ) from None


def _derive(recipe: Derived, path: Path, files: Files) -> None:
    table = recipe.make(cached(recipe.parent, files))
    try:
        with atomic(path) as scratch:
            table.to_csv(scratch, index=False, float_format="%.8g", lineterminator="\n")
    except OSError as error:
        raise OccError(f"Could not write {path}: {error.strerror}.") from None


def cached(name: str, files: Files) -> Path:
    """The path of a file in the cache. One of ``files`` is downloaded or made if it is absent."""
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
