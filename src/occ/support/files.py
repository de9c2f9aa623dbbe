"""Writes files so that a kill or a full disk never leaves half of one."""

import glob
import hashlib
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]
# A file's contents, which need not be copied into one piece.
Pieces = Sequence[bytes | memoryview]


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Give a scratch path to write to, which replaces ``path`` only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def sha256_of(path: Path) -> str:
    """The hash of a file's contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def abandoned(path: Path) -> list[Path]:
    """The scratch files that killed writers of this path left."""
    return list(path.parent.glob(f".{'[0-9a-f]' * 8}.{glob.escape(path.name)}"))


def write_together(contents: Mapping[Path, Pieces]) -> None:
    """Write some files, replacing none until all are whole on disk, and then each in turn."""
    with ExitStack() as stack:
        for path, content in reversed([*contents.items()]):
            with stack.enter_context(atomic(path)).open("wb") as file:
                file.writelines(content)
                file.flush()
                os.fsync(file.fileno())
