"""The noise store: each star's two FITS files in 19 KB rather than 2.4 MB.

The files' fine structure in period is nearly the same at every duration. So a record keeps one
duration's curves on fine periods, and each duration's smooth difference from them on coarse ones.
The two quantities are the window and ln(one-sigma depth / sqrt(period) / 0.01 ppm).

A store is a folder, and its numbers are little-endian. Format 1 has three files:

- ``store.json`` has the format's version.
- ``records.bin`` has the records, each a ``RECORD``.
- ``kepids.bin`` has their stars, each an int64. A record counts once its star is listed, which
  happens only after all else is safely on disk.

Format 2 keeps those as they are, and adds two things:

- ``checksums.bin`` has 39 uint32 for each record: one for each 512 bytes of it, tied to its star
  (see ``noise_checksums``).
- A star may be listed again, and then its last record counts. So a damaged record is mended by
  adding a good one, and nothing that is listed is ever written over.

A sum reads only the blocks that hold its periods, and checks them all. In format 1 it can refuse
only plain damage, such as zeros. Packing checks whole records, and turns format 1 into format 2.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from occ import kernels
from occ.missions.kepler.noise import DURATIONS
from occ.missions.kepler.noise_checksums import (
    WORD_WEIGHTS,
    Checksums,
    Records,
    block_sums,
    blocks_holding,
    has_zeroed_block,
    star_sums,
    words_of,
)
from occ.missions.kepler.noise_files import (
    NO_DATA_ADVICE,
    Table,
    last_period,
    sample_tables,
    star_ids,
)
from occ.selection.geometry import Product
from occ.selection.like_stars import MOST_IN_SLICE
from occ.support.columns import refuse_rows
from occ.support.errors import InputError
from occ.support.export import write_text
from occ.support.files import atomic
from occ.support.interpolation import place_in, split_place
from occ.support.types import Integers, Mask, Matrix, Vector

# Everything down to _BLIND is the format: a change needs a new version, and a reader for this one.
FORMAT_VERSION = 2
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
_ALL_BLOCKS = blocks_holding([(0, RECORD.itemsize)])
_CHECKSUMS = np.dtype(("<u4", len(_ALL_BLOCKS)))
_DEPTH_UNIT = 0.01
# The size of one count of the fine depth and window, then of the coarse ones.
_STEPS = np.array([2.5e-4, 1 / 65535, 1.25e-4, 1 / 32000])
_BLIND = -32768

_OFFSETS = {name: field[1] for name, field in (RECORD.fields or {}).items()}
# Few enough that Ctrl-C acts promptly, even if they must come from a slow disk.
_RECORDS_AT_ONCE = 512
_MEND_ADVICE = "Pack these stars into it again (occ pack), which mends it, or copy the store again."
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


def _blocks_needed(fine_place: Matrix, coarse_place: Matrix) -> Integers:
    """The blocks of a record that hold its last period, and its curves across these places."""
    spans = [(0, RECORD["last_period"].itemsize)]
    for name, place in ("fine", fine_place), ("coarse", coarse_place):
        periods, start = RECORD[name].shape[0], _OFFSETS[name]
        first, last = split_place(np.array([place.min(), place.max()]), periods)[0]
        width = RECORD[name].itemsize // periods
        # Interpolation reads the period after the last place, too.
        spans.append((start + first * width, start + (last + 2) * width))
    return blocks_holding(spans)


def _checksums(records: Records, rows: Integers, kepids: Integers) -> Checksums:
    """Of every block of the records in these rows, which are of these stars."""
    return block_sums(records, rows, _ALL_BLOCKS) + star_sums(kepids)


def _plainly_damaged(records: Records, rows: Integers, blocks: Integers, sums: Checksums) -> Mask:
    """What can be seen without checksums: a block of zeros, or an impossible last period."""
    last = records["last_period"][rows]
    possible = np.isfinite(last) & (last > 0)
    damaged: Mask = ~possible | has_zeroed_block(records, rows, blocks, sums)
    return damaged


@dataclass(frozen=True)
class Store:
    """A store's folder. Whoever changes it must hold its lock, as ``pack_noise`` does."""

    folder: Path

    @property
    def exists(self) -> bool:
        """Whether there is a store here, whole or not."""
        return (self.folder / "store.json").is_file() or self._size("records.bin") > 0

    def version(self) -> int:
        """The format in which it is written."""
        try:
            version = json.loads(self._read("store.json"))["version"]
        except (ValueError, KeyError, TypeError):
            version = None
        if not isinstance(version, int) or version < 1:
            raise self._not_whole("store.json is damaged")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.folder}: a noise store of format {version}, but this occ reads formats up "
                f"to {FORMAT_VERSION}. Upgrade occ."
            )
        return version

    def kepids(self) -> Integers:
        """The star of each record."""
        listed = self._read("kepids.bin")
        return np.frombuffer(listed, _KEPID, len(listed) // _KEPID.itemsize)

    def rows_of(self, kepids: Integers) -> Integers:
        """Each star's latest record, or -1 if it has none."""
        listed = pd.Index(self.kepids())
        latest = np.flatnonzero(~listed.duplicated(keep="last"))
        return np.append(latest, -1)[listed[latest].get_indexer(pd.Index(kepids))]

    def stored_checksums(self) -> Checksums:
        """Those of the listed records, shape (record, block). Only format 2 has them."""
        return self._mapped("checksums.bin", _CHECKSUMS, self._count())

    def records(self, rows: Integers) -> Records:
        """The records up to the last of these rows."""
        return self._mapped("records.bin", RECORD, int(rows.max(initial=-1)) + 1)

    def damaged(self, rows: Integers) -> Mask:
        """Whether each of these records fails any of its checksums."""
        kepids, stored = self.kepids()[rows], self.stored_checksums()[rows]
        # A zeroed star would match a zeroed record with a zeroed checksum.
        damaged: Mask = kepids <= 0
        records = self.records(rows)
        for part in kernels.slices(len(rows), _RECORDS_AT_ONCE):
            found = _checksums(records, rows[part], kepids[part])
            damaged[part] |= (found != stored[part]).any(axis=1)
        return damaged

    def refusal(self, cause: str) -> InputError:
        """The error for damage that packing mends."""
        return InputError(f"{self.folder}: the noise store is damaged: {cause}. {_MEND_ADVICE}")

    def prepare(self) -> None:
        """Make it ready to take stars: there, in the present format, and with no file cut short."""
        if not self.exists:
            for name in ("records.bin", "checksums.bin", "kepids.bin"):
                (self.folder / name).write_bytes(b"")
            self._write_version()
        version, count = self.version(), len(self.kepids())
        self._pad("records.bin", RECORD, count)
        if version == 1:
            self._add_checksums()
            self._write_version()
        self._pad("checksums.bin", _CHECKSUMS, count)

    def append(self, records: Mapping[int, bytes]) -> None:
        """Add stars to a prepared store, writing over what an interrupted call left unlisted."""
        count = self._count()
        kepids, joined = np.array(list(records), _KEPID), b"".join(records.values())
        sums = _checksums(np.frombuffer(joined, RECORD), np.arange(len(kepids)), kepids)
        for name, width, content in [
            ("records.bin", RECORD.itemsize, joined),
            ("checksums.bin", _CHECKSUMS.itemsize, sums.tobytes()),
            ("kepids.bin", _KEPID.itemsize, kepids.tobytes()),
        ]:
            with (self.folder / name).open("r+b") as file:
                file.seek(count * width)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())

    def _add_checksums(self) -> None:
        """Give format 1's records their checksums. The plainly damaged get wrong ones."""
        kepids = self.kepids()
        sums = np.empty((len(kepids), len(_ALL_BLOCKS)), np.uint32)
        damaged = pd.Index(kepids).duplicated(keep=False)
        rows = np.arange(len(kepids))
        records = self.records(rows)
        for part in kernels.slices(len(rows), _RECORDS_AT_ONCE):
            sums[part] = block_sums(records, rows[part], _ALL_BLOCKS)
            damaged[part] |= _plainly_damaged(records, rows[part], _ALL_BLOCKS, sums[part])
        sums += star_sums(kepids)
        sums[damaged] = ~sums[damaged]
        with atomic(self.folder / "checksums.bin") as scratch:
            scratch.write_bytes(sums.tobytes())

    def _write_version(self) -> None:
        about = {"format": "occ noise store", "version": FORMAT_VERSION}
        write_text(json.dumps(about), self.folder / "store.json")

    def _pad(self, name: str, entry: np.dtype[Any], count: int) -> None:
        """Put zeros for the entries that a file has lost, so that they are packed again."""
        whole = min(self._size(name) // entry.itemsize, count)
        with (self.folder / name).open("ab") as file:
            if whole < count:
                file.truncate(whole * entry.itemsize)
                file.truncate(count * entry.itemsize)

    def _count(self) -> int:
        return self._size("kepids.bin") // _KEPID.itemsize

    def _size(self, name: str) -> int:
        path = self.folder / name
        return path.stat().st_size if path.is_file() else 0

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise self._not_whole(f"{name}: {error.strerror}") from None

    def _mapped(self, name: str, entry: np.dtype[Any], count: int) -> NDArray[Any]:
        """A file's first entries, which are read only as they are used."""
        if count == 0:
            return np.empty(0, entry)
        if self._size(name) < count * entry.itemsize:
            raise self.refusal(f"{name} is missing or cut short")
        try:
            return np.asarray(np.memmap(self.folder / name, entry, "r", shape=count))
        except OSError as error:
            raise self._not_whole(f"{name}: {error.strerror}") from None

    def _not_whole(self, cause: str) -> InputError:
        return InputError(
            f"{self.folder}: not a whole noise store ({cause}). Copy the store again, or pack a "
            "new one in another folder."
        )


def _check_star_list(store: Store, is_star_absent: bool) -> None:
    """Refuse a list that is plainly damaged, or whose damage may be why a star is absent."""
    kepids = store.kepids()
    if store.version() == 1:
        if (kepids <= 0).any() or pd.Index(kepids).has_duplicates:
            raise store.refusal("kepids.bin repeats a star, or has one that is impossible")
    elif is_star_absent and store.damaged(store.rows_of(np.unique(kepids))).any():
        raise store.refusal("it lacks some of these stars, and has records that match no star")


class _OpenStore:
    """A store's memory maps. Threads share them, as mapping is slow; other processes map anew."""

    def __init__(self, store: Store, last_row: int) -> None:
        self.store, self.last_row = store, last_row

    @cached_property
    def records(self) -> Records:
        return self.store.records(np.array([self.last_row]))

    @cached_property
    def checksums(self) -> Checksums | None:
        """None in format 1."""
        return self.store.stored_checksums() if self.store.version() > 1 else None

    def __reduce__(self) -> tuple[type[Self], tuple[Store, int]]:
        return type(self), (self.store, self.last_row)


@dataclass(frozen=True)
class StoredNoise:
    """Noise from some rows of a store, with their stars."""

    source: _OpenStore
    rows: Integers
    kepids: Integers
    stars_per_chunk = MOST_IN_SLICE

    @classmethod
    def of(cls, stars: pd.DataFrame, store: Store) -> Self:
        store.version()  # A newer format is refused before its files are misread.
        kepids = star_ids(stars)
        rows = store.rows_of(kepids)
        _check_star_list(store, is_star_absent=bool((rows < 0).any()))
        problem = f"no noise data in {store.folder}"
        refuse_rows(stars, rows < 0, problem, noun="star", advice=NO_DATA_ADVICE)
        return cls(_OpenStore(store, int(rows.max())), rows, kepids)

    def take(self, stars: Integers) -> Self:
        return replace(self, rows=self.rows[stars], kepids=self.kepids[stars])

    def at(
        self, period: Matrix, duration: Product, backend: kernels.Backend
    ) -> tuple[Matrix, Matrix]:
        records = self.source.records
        fine_place, coarse_place = place_in(_FINE, period), place_in(_COARSE, period)
        blocks = _blocks_needed(fine_place, coarse_place)
        if self.source.checksums is None:
            # Zeros that cover only part of one of these blocks will mostly fill its neighbour.
            blocks = np.intersect1d([blocks - 1, blocks, blocks + 1], _ALL_BLOCKS)
        level, window, sums = kernels.load("completeness", backend).stored_noise(
            records["fine"],
            records["coarse"],
            self.rows,
            fine_place,
            coarse_place,
            DURATIONS,
            duration.of_star,
            duration.of_period,
            _STEPS,
            _BLIND,
            words_of(records),
            blocks,
            WORD_WEIGHTS,
        )
        self._refuse_damage(blocks, sums)
        last = records["last_period"][self.rows, None]
        if period.max() > last.min():
            window[period > last] = 0
        level *= (_DEPTH_UNIT * np.sqrt(np.maximum(period, _FINE[0]))).astype(level.dtype)
        return level, window

    def _refuse_damage(self, blocks: Integers, sums: Checksums) -> None:
        """Raise unless these are the right sums for these blocks of each star's record."""
        if self.source.checksums is None:
            damaged = _plainly_damaged(self.source.records, self.rows, blocks, sums)
            problem = "has been overwritten"
        else:
            stored = self.source.checksums.take(self.rows, axis=0).take(blocks, axis=1)
            damaged = sums + star_sums(self.kepids) != stored
            problem = "does not match its checksum"
        if damaged.any():
            kepid = self.kepids[np.nonzero(damaged)[0][0]]
            raise self.source.store.refusal(f"the record of kepid {kepid} {problem}")
