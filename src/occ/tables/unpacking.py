"""Gets the bytes of a file, compressed or not, within the limit on size."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

from occ.support import limits
from occ.support.errors import InputError

_SURELY_SMALL = 64_000_000


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise InputError("this is a spreadsheet. Save the sheet as CSV.")
    # macOS adds hidden files of its own to a zip.
    names = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(names) != 1:
        raise InputError(f"the zip must hold one table, but holds {', '.join(names) or 'nothing'}.")
    return archive.open(names[0])


_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"PK\x03\x04": _only_member,
}


def _bounded(stream: IO[bytes]) -> bytes:
    data = stream.read(min(_SURELY_SMALL, limits.TABLE_BYTES))
    if not stream.read(1):
        return data
    # Seeking keeps nothing in memory, however much a small archive unpacks to.
    stream.seek(limits.TABLE_BYTES)
    if stream.read(1):
        raise InputError(f"the table is over the limit of {limits.TABLE_BYTES:,} bytes.")
    stream.seek(0)
    return stream.read()


def unpack(path: Path) -> bytes:
    """The file's contents. The caller adds the file's name to any error."""
    try:
        with path.open("rb") as file:
            start = file.peek(8)
            opener = next((_OPENERS[sign] for sign in _OPENERS if start.startswith(sign)), None)
            return _bounded(opener(file) if opener else file)
    except FileNotFoundError:
        raise InputError(f"there is no such file in {path.absolute().parent}.") from None
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"the archive is cut off or damaged ({error}).") from None
    except (OSError, RuntimeError) as error:  # A zip with a password gives a RuntimeError.
        raise InputError(f"cannot be read ({error}).") from None
