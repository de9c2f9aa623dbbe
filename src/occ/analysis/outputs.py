"""Writes an analysis's files into a folder."""

import json
from contextlib import suppress
from pathlib import Path

from occ.analysis.result import Analysis
from occ.analysis.storage import to_netcdf
from occ.binned.fitting import BinnedFit
from occ.support.errors import InputError, OccError
from occ.support.export import csv_text
from occ.support.files import abandoned, write_together
from occ.survey.cells import CellFit

# Too long to be of use as text; analysis.nc has them.
_UNWRITTEN_TABLES = ("stars", "parent_stars")


def _text_files(analysis: Analysis) -> dict[str, str]:
    tables = {name: t for name, t in analysis.tables.items() if name not in _UNWRITTEN_TABLES}
    tables["rates"], tables["candidate_reliability"] = analysis.table(), tables.pop("candidates")
    if analysis.variations:
        tables["variations"] = analysis.variations_table()
    if len(analysis.fits) > 1:
        tables["comparison"] = analysis.comparison()
    latex = {}
    for estimator, treatments in analysis.fits.items():
        for treatment, fit in treatments.items():
            if isinstance(fit, CellFit):
                tables[f"{estimator}_{treatment}"] = fit.table()
            elif treatment == analysis.treatment:
                tables[f"{estimator}_{treatment}_draws"] = fit.draws_table()
            if isinstance(fit, BinnedFit):
                latex[f"{estimator}_{treatment}.tex"] = fit.to_latex()
    return {f"{name}.csv": csv_text(table) for name, table in tables.items()} | latex


def _earlier_files(folder: Path) -> set[str]:
    """The files that the last run here wrote."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return {Path(name).name for name in json.loads((folder / ".occ-files").read_bytes())}
    return set()


def write_outputs(analysis: Analysis, folder: Path, extra: dict[str, str]) -> list[Path]:
    """Replace the folder's earlier results, if any, only once every new file is whole."""
    summary = json.dumps(analysis.summary(), indent=1, allow_nan=False) + "\n"
    texts = _text_files(analysis) | extra | {"summary.json": summary}
    contents = {"analysis.nc": to_netcdf(analysis)} | {k: v.encode() for k, v in texts.items()}
    earlier = _earlier_files(folder)
    read = [p for each in [analysis, *analysis.variations.values()] for p in each.input_paths]
    inputs = {path.resolve() for path in read if isinstance(path, Path)}
    for name in contents:
        path = folder / name
        foreign = name not in earlier and path.exists() and path.suffix in (".csv", ".tex")
        if foreign or path.resolve() in inputs:
            whose = "an input of this analysis" if not foreign else "not from an earlier run"
            raise InputError(f"{path} is {whose}, and would be lost. Write to another folder.")
    # Listed first, and with the earlier ones, so that no kill leaves a file of ours unclaimed.
    claimed = {".occ-files": json.dumps(sorted(earlier | {*contents})).encode()}
    try:
        write_together({folder / name: data for name, data in (claimed | contents).items()})
        # What is left of an earlier run would pass for a part of this one.
        stale = [folder / name for name in earlier - contents.keys()]
        for path in stale + [p for name in claimed | contents for p in abandoned(folder / name)]:
            if path.resolve() not in inputs:
                path.unlink(missing_ok=True)
        write_together({folder / ".occ-files": json.dumps(sorted(contents)).encode()})
    except OSError as error:
        raise OccError(f"Could not write the results to {folder}: {error.strerror}.") from None
    return [folder / name for name in contents]
