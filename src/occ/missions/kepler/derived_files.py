"""Recipes for the public files that we make from others. Each gives the new file's contents."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

from occ.tables.reading import read_table


def _csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, float_format="%.8g", lineterminator="\n").encode()


def _gzip(content: bytes) -> bytes:
    # Results record each input's hash, so the time must stay out of the file.
    return gzip.compress(content, mtime=0)


def gzipped(path: Path) -> bytes:
    """The same file, compressed."""
    return _gzip(path.read_bytes())


def gzipped_csv(path: Path) -> bytes:
    """The same table, as compressed CSV."""
    return _gzip(_csv(read_table(path)))


def petigura_planets(path: Path) -> bytes:
    """The planets in the LaTeX table of Petigura et al. (2013)."""
    fields = {0: "kepid", 2: "period", 4: "kind", 12: "radius", 13: "radius_err"}
    rows = pd.read_csv(path, sep="&", header=None, dtype=str)[list(fields)].rename(columns=fields)
    rows = rows.map(str.strip)
    return _csv(rows[rows["kind"] == "P"].drop(columns="kind"))


def petigura_completeness(path: Path) -> bytes:
    """The map of Foreman-Mackey et al. (2014), with a row for each cell."""
    import h5py

    with h5py.File(path, "r") as file:
        values = {name: np.exp(file[name][:]) for name in file}
    periods, radii = values["ln_period_bin_edges"], values["ln_radius_bin_edges"]
    row, column = np.indices((len(periods) - 1, len(radii) - 1)).reshape(2, -1)
    cells = pd.DataFrame(
        {
            "period_min": periods[row],
            "period_max": periods[row + 1],
            "radius_min": radii[column],
            "radius_max": radii[column + 1],
            # The outer rows and columns stand for everything beyond the edges.
            "detection": values["ln_completeness"][row + 1, column + 1],
            "total": values["ln_detect_eff"][row + 1, column + 1],
        }
    )
    return _csv(cells)
