"""Noise from the archive's two FITS files for each star."""

import warnings
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from occ import kernels
from occ.missions.kepler.noise import DURATIONS
from occ.selection.geometry import Product
from occ.support.columns import numbers, refuse_rows
from occ.support.errors import InputError
from occ.support.interpolation import place_in
from occ.support.notes import own_warning_filters
from occ.support.types import Integers, Matrix, Vector

VALUE_COLUMNS = {"onesigdepth": "ONESIGDEP", "window": "WINFUNC"}
NO_DATA_ADVICE = "Get their files, or remove these stars, and so their planets, from the sample."

Table = tuple[Vector, Vector]


def file_name(kepid: int, kind: str) -> str:
    """The archive's name for a star's file."""
    return f"kplr{kepid:09d}_dr25_{kind}.fits"


def star_ids(stars: pd.DataFrame) -> Integers:
    """The Kepler IDs by which per-star data are found."""
    return numbers(stars, "kepid", positive=True, noun="star").astype(np.int64)


def find_files(folder: Path) -> dict[str, Path]:
    """Every per-star file in a folder or below it, by name."""
    return {path.name: path for path in folder.rglob("kplr*_dr25_*.fits")}


def read_tables(path: Path, kind: str, name: str | None = None) -> list[Table]:
    """A file's (periods, values) for each searched duration. Errors call the file ``name``."""
    from astropy.io import fits

    content, tables = path.read_bytes(), {}
    layout = ("PERIOD", VALUE_COLUMNS[kind], "E", "E", 8)
    try:
        with own_warning_filters():
            warnings.filterwarnings("ignore", module="astropy")
            for hdu in fits.open(BytesIO(content))[1:]:
                header = hdu.header
                forms = (header[f"TFORM{n}"].removeprefix("1") for n in (1, 2))
                if (header["TTYPE1"], header["TTYPE2"], *forms, header["NAXIS1"]) != layout:
                    raise ValueError(f"its columns are not PERIOD and {VALUE_COLUMNS[kind]}")
                # Building astropy's table objects would take most of the time spent on a star.
                start, count = hdu.fileinfo()["datLoc"], 2 * header["NAXIS2"]
                rows = np.frombuffer(content, ">f4", count, start).reshape(-1, 2)
                tables[header["TDUR"]] = rows[:, 0].astype(float), rows[:, 1]
        if any(hours not in tables or not len(tables[hours][0]) for hours in DURATIONS):
            raise ValueError(f"it has {len(tables)} of the {len(DURATIONS)} tables")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{name or path}: not a whole DR25 {kind} file; it may be truncated ({error}). "
            "Download it again."
        ) from None
    return [tables[hours] for hours in DURATIONS]


def nearest(table: Table, period: Vector) -> Vector:
    """The value at the nearest tabulated period."""
    periods, values = table
    above = np.minimum(np.searchsorted(periods, period), len(periods) - 1)
    below = np.maximum(above - 1, 0)
    closer = np.where(period - periods[below] <= periods[above] - period, below, above)
    return values[closer].astype(np.float64)


def sample_tables(
    depths: list[Table], windows: list[Table], index: int, period: Vector
) -> tuple[Vector, Vector]:
    """One duration's one-sigma depth, infinite where there is no sensitivity, and its window."""
    depth, window = nearest(depths[index], period), nearest(windows[index], period)
    depth[~(depth > 0)] = np.inf
    return depth, np.clip(np.nan_to_num(window), 0, 1)


def last_period(windows: list[Table]) -> float:
    """Past this period nothing is detectable."""
    return float(max(periods[-1] for periods, _ in windows))


@dataclass(frozen=True)
class FileNoise:
    """Noise read from each star's pair of files, given in the order of ``VALUE_COLUMNS``."""

    pairs: list[tuple[Path, ...]]
    stars_per_chunk = 8

    @classmethod
    def of(cls, stars: pd.DataFrame, folder: Path) -> Self:
        files = find_files(folder)
        names = [[file_name(kepid, kind) for kind in VALUE_COLUMNS] for kepid in star_ids(stars)]
        absent = np.array([not all(name in files for name in pair) for pair in names], dtype=bool)
        problem = f"no window and one-sigma-depth files in {folder}"
        refuse_rows(stars, absent, problem, noun="star", advice=NO_DATA_ADVICE)
        return cls([tuple(files[name] for name in pair) for pair in names])

    def take(self, stars: Integers) -> Self:
        return type(self)([self.pairs[star] for star in stars])

    def at(
        self, period: Matrix, duration: Product, backend: kernels.Backend
    ) -> tuple[Matrix, Matrix]:
        place = place_in(DURATIONS, duration.whole())
        period = np.broadcast_to(period, place.shape)
        one_sigma, window = np.zeros((2, *place.shape))
        for star, pair in enumerate(self.pairs):
            depths, windows = map(read_tables, pair, VALUE_COLUMNS)
            for index in range(len(DURATIONS)):
                weight = 1 - np.abs(place[star] - index)
                if (near := weight > 0).any():
                    depth, seen = sample_tables(depths, windows, index, period[star, near])
                    one_sigma[star, near] += weight[near] * depth
                    window[star, near] += weight[near] * seen
            window[star, period[star] > last_period(windows)] = 0
        blind = np.isinf(one_sigma)
        return np.where(blind, 1, one_sigma), np.where(blind, 0, window)
