"""A table that an analysis names: a file, a public file in the cache, or one already in memory."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from occ.missions.kepler.public_files import fetch
from occ.support.files import sha256_of
from occ.tables.reading import AstropyTable, read_table

PUBLIC = "data:"


@dataclass(frozen=True, eq=False)
class Input:
    """``name`` is the table as the user wrote it, so results hold no path from their machine."""

    name: str
    place: Path | pd.DataFrame | None = None

    @classmethod
    def of(cls, value: object, folder: Path) -> Self:
        if isinstance(value, AstropyTable):
            value = read_table(value)
        if isinstance(value, pd.DataFrame):
            rows = pd.util.hash_pandas_object(value, index=False).to_numpy()
            digest = hashlib.sha256(
                repr([list(value), value.attrs]).encode() + rows.tobytes()
            ).hexdigest()
            return cls(f"{value.attrs.get('source', 'table')} in memory, {digest}", value)
        if not isinstance(value, str | os.PathLike):
            raise ValueError("expected a file name")
        name = os.fspath(value)
        if name.startswith(PUBLIC):
            return cls(name)
        path = folder / Path(name).expanduser()
        if not path.exists():
            raise ValueError(f"there is no {path}")
        return cls(name, path)

    @property
    def source(self) -> Path | pd.DataFrame:
        """What a reader takes. A public file is downloaded if it must be."""
        return fetch(self.name.removeprefix(PUBLIC)) if self.place is None else self.place

    def digest(self) -> str:
        """The SHA-256 hash of the contents."""
        source = self.source
        if isinstance(source, pd.DataFrame):
            return self.name.rpartition(" ")[2]
        if source.is_dir():
            # Per-star noise runs to gigabytes, so its files count by their names and sizes.
            files = sorted((p.name, p.stat().st_size) for p in source.rglob("*") if p.is_file())
            return hashlib.sha256(repr(files).encode()).hexdigest()
        return sha256_of(source)

    def __repr__(self) -> str:
        return self.name
