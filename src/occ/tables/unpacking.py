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

ZIP = b"PK\x03\x04"
_SURELY_SMALL = 64_000_000


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [member for member in archive.infolist() if not member.is_dir()]
    # macOS adds hidden files of its own to a zip.
    names = [m.filename for m in members if not PurePosixPath(m.filename).name.startswith(".")]
    if "mimetype" in names:
        raise InputError("this spreadsheet is not xlsx. Save it as xlsx or CSV.")
    if "[Content_Types].xml" in names or (names and all(n.endswith(".npy") for n in names)):
        # xlsx and npz are zips too, which their own libraries open.
        limits.check_limit("bytes", sum(m.file_size for m in members), limits.TABLE_BYTES)
        file.seek(0)
        return file
    if len(names) != 1:
        raise InputError(f"the zip must hold one table, but holds {', '.join(names) or 'nothing'}.")
    return archive.open(names[0])


_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    ZIP: _only_member,
}


def _bounded(stream: IO[bytes], size_on_disk: int) -> bytes:
    if size_on_disk <= limits.TABLE_BYTES:
        data = stream.read(min(max(_SURELY_SMALL, size_on_disk), limits.TABLE_BYTES))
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
            return _bounded(opener(file) if opener else file, path.stat().st_size)
    except FileNotFoundError:
        raise InputError(f"there is no such file in {path.absolute().parent}.") from None
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"the archive is cut off or damaged ({error}).") from None
