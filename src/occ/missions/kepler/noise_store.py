"""The noise store: each star's two FITS files in 19 KB rather than 2.4 MB.

The files' fine structure in period is nearly the same at every duration. So a record keeps one
duration's curves on fine periods, and each duration's smooth difference from them on coarse ones.
The two quantities are the window and ln(one-sigma depth / sqrt(period) / 0.01 ppm).

A store is a folder: ``store.json`` has the format version, ``records.bin`` the records, and
``kepids.bin`` their stars. A record counts once its star is listed, which happens only after the
record is safely on disk.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from occ import kernels
from occ.missions.kepler.noise import DURATIONS, duration_place
from occ.missions.kepler.noise_files import (
    NO_DATA_ADVICE,
    Table,
    last_period,
    sample_tables,
    star_ids,
)
from occ.support.columns import refuse_rows
from occ.support.errors import InputError
from occ.support.export import write_text
from occ.support.interpolation import place_in, split_place
from occ.support.types import Integers, Matrix, Vector

# Everything down to _BLIND is the format: a change needs a new version, and a reader for this one.
FORMAT_VERSION = 1
_FINE = np.r_[np.geomspace(0.5, 50, 41)[:-1], np.arange(100, 500) / 2, np.linspace(250, 730, 1601)]
_COARSE = np.r_[np.geomspace(0.5, 50, 31)[:-1], np.arange(50, 250, 8), np.linspace(250, 730, 151)]
RECORD = np.dtype(
    [
        ("last_period", "<f4"),
        ("fine", "<u2", (len(_FINE), 2)),
        ("coarse", "<i2", (len(_COARSE), len(DURATIONS), 2)),
    ]
)
_KEPID = np.dtype("<i8")
_DEPTH_UNIT = 0.01
# The size of one count of the fine depth and window, then of the coarse ones.
_STEPS = np.array([2.5e-4, 1 / 65535, 1.25e-4, 1 / 32000])
_BLIND = -32768

_FINE_DURATION = 9
_SAMPLES = np.interp(np.arange(2 * len(_FINE) - 1) / 2, range(len(_FINE)), _FINE)


def _smooth(values: Vector, valid: Vector) -> tuple[Vector, Vector]:
    """Values at the samples, averaged around each coarse period; and the share that was valid."""
    low, share = split_place(place_in(_COARSE, _SAMPLES), len(_COARSE))
    # Averaging what a straight line misses, not the values, keeps a trend from biasing the ends.
    line = np.interp(_COARSE, _SAMPLES[valid > 0], values[valid > 0])
    missed = np.where(valid > 0, values - np.interp(_SAMPLES, _COARSE, line), 0)
    total, weight, whole = (
        np.bincount(np.r_[low, low + 1], np.r_[x * (1 - share), x * share])
        for x in (missed, valid, np.ones_like(valid))
    )
    return line + total / np.maximum(weight, 1e-9), weight / whole


def encode(depths: list[Table], windows: list[Table]) -> bytes:
    """One star's record."""
    record = np.zeros((), RECORD)
    record["last_period"] = last_period(windows)
    periods, depth = depths[_FINE_DURATION]
    fine_depth: Vector = np.full(len(_FINE), np.log(10 / _DEPTH_UNIT))
    if (known := np.isfinite(depth) & (depth > 0)).any():
        level = np.log(depth[known] / np.sqrt(periods[known]) / _DEPTH_UNIT)
        fine_depth[:] = np.interp(_FINE, periods[known], level)
    periods, window = windows[_FINE_DURATION]
    fine = np.column_stack([fine_depth, np.interp(_FINE, periods, np.nan_to_num(window))])
    record["fine"] = np.clip(np.rint(fine / _STEPS[:2]), 0, 65535)
    shared = [np.interp(_SAMPLES, _FINE, curve) for curve in (record["fine"] * _STEPS[:2]).T]

    record["coarse"][..., 1] = _BLIND
    for index in range(len(DURATIONS)):
        depth, window = sample_tables(depths, windows, index, _SAMPLES)
        if (valid := np.isfinite(depth).astype(float)).any():
            level, seen = _smooth(
                np.log(depth / np.sqrt(_SAMPLES) / _DEPTH_UNIT) - shared[0], valid
            )
            coarse = np.column_stack([level, _smooth(window - shared[1], valid)[0]])
            record["coarse"][:, index] = np.clip(np.rint(coarse / _STEPS[2:]), -32767, 32767)
            record["coarse"][seen < 0.5, index, 1] = _BLIND
    return record.tobytes()


@dataclass(frozen=True)
class Store:
    """A store's folder."""

    folder: Path

    @property
    def exists(self) -> bool:
        return (self.folder / "store.json").is_file()

    def create(self) -> None:
        """Start an empty store."""
        for name in ("records.bin", "kepids.bin"):
            (self.folder / name).touch()
        about = {"format": "occ noise store", "version": FORMAT_VERSION}
        write_text(json.dumps(about), self.folder / "store.json")

    def kepids(self) -> Integers:
        """The star of each record."""
        try:
            version = json.loads((self.folder / "store.json").read_bytes())["version"]
            listed = (self.folder / "kepids.bin").read_bytes()
            size = (self.folder / "records.bin").stat().st_size
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.folder}: not a whole noise store ({error}).") from None
        if version != FORMAT_VERSION:
            raise InputError(
                f"{self.folder}: a noise store of format {version}, but this occ reads format "
                f"{FORMAT_VERSION}. Upgrade occ."
            )
        kepids = np.frombuffer(listed, _KEPID, len(listed) // _KEPID.itemsize)
        if size < len(kepids) * RECORD.itemsize:
            raise InputError(f"{self.folder}: records.bin is cut short. Copy the store again.")
        return kepids

    def append(self, records: Mapping[int, bytes]) -> None:
        """Add stars, writing over whatever an interrupted call left unlisted."""
        count = (self.folder / "kepids.bin").stat().st_size // _KEPID.itemsize
        for name, width, content in [
            ("records.bin", RECORD.itemsize, b"".join(records.values())),
            ("kepids.bin", _KEPID.itemsize, np.array(list(records), _KEPID).tobytes()),
        ]:
            with (self.folder / name).open("r+b") as file:
                file.seek(count * width)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())


@dataclass(frozen=True)
class StoredNoise:
    """Noise from some rows of a store."""

    records: Path
    rows: Integers
    stars_per_chunk = 512

    @classmethod
    def of(cls, stars: pd.DataFrame, store: Store) -> Self:
        rows = pd.Index(store.kepids()).get_indexer(pd.Index(star_ids(stars)))
        problem = f"no noise data in {store.folder}"
        refuse_rows(stars, rows < 0, problem, noun="star", advice=NO_DATA_ADVICE)
        return cls(store.folder / "records.bin", rows)

    def take(self, stars: Integers | slice) -> Self:
        return replace(self, rows=self.rows[stars])

    def at(
        self, period: Matrix, duration: Matrix, backend: kernels.Backend
    ) -> tuple[Matrix, Matrix]:
        # Mapped for this chunk alone, so that the store's size never counts against our memory.
        records = np.memmap(self.records, RECORD, "r", shape=(self.rows.max() + 1,))
        level, window = kernels.load("completeness", backend).stored_noise(
            records["fine"],
            records["coarse"],
            self.rows,
            place_in(_FINE, period),
            place_in(_COARSE, period),
            duration_place(duration),
            _STEPS,
            _BLIND,
        )
        window *= period <= records["last_period"][self.rows, None]
        return level * (_DEPTH_UNIT * np.sqrt(np.maximum(period, _FINE[0]))), window
