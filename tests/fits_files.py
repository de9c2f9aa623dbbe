"""Per-star FITS files in the archive's layout, made from formulas."""

import numpy as np
from astropy.io import fits

from occ.missions.kepler.noise import DURATIONS
from occ.missions.kepler.noise_files import VALUE_COLUMNS, file_name


def one_sigma_depth(period, hours, level=10.0):
    return level * np.sqrt(period / hours) * (1 + 0.01 * np.sin(period / 3))


def window(period, hours):
    return np.clip((1.6 + 0.002 * hours) - period / 480 + 0.02 * np.sin(period / 2), 0, 1)


def write_pair(folder, kepid, level=10.0, blind_above=np.inf):
    folder.mkdir(parents=True, exist_ok=True)
    period = np.r_[np.geomspace(0.5, 50, 1500)[:-1], np.linspace(50, 700, 3000)]
    for kind, column in VALUE_COLUMNS.items():
        hdus = [fits.PrimaryHDU()]
        for hours in DURATIONS:
            depth = np.where(period > blind_above, np.nan, one_sigma_depth(period, hours, level))
            values = window(period, hours) if kind == "window" else depth
            rows = np.rec.fromarrays([period, values], dtype=[("PERIOD", "f4"), (column, "f4")])
            hdus.append(fits.BinTableHDU(rows, fits.Header({"TDUR": hours})))
        fits.HDUList(hdus).writeto(folder / file_name(kepid, kind))


def link_pairs(source, source_kepid, folder, kepids):
    """Give many stars one star's files."""
    folder.mkdir(parents=True, exist_ok=True)
    for kepid in kepids:
        for kind in VALUE_COLUMNS:
            (folder / file_name(kepid, kind)).symlink_to(source / file_name(source_kepid, kind))
