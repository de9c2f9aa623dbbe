"""analysis.nc: a netCDF tree whose fits are each in ArviZ's layout.

The root's attributes are ``format_version`` and, as JSON, ``summary``, ``settings`` and ``inputs``.
Its groups are ``completeness``, ``tables/NAME``, ``rate_fits/NAME``, ``ESTIMATOR/TREATMENT``, and
``variations/N``, which each repeat that layout. A group that an earlier one already holds is stored
as the attribute ``same_as``, which gives that one's path.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import xarray as xr

import occ
from occ.analysis.result import Analysis
from occ.analysis.summary import TREATMENTS
from occ.missions.kepler.vetting.rate_fit import RateFit
from occ.support.errors import InputError
from occ.support.files import PathLike
from occ.survey.fits import Fit

FORMAT_VERSION = 1
Part = TypeVar("Part")


def _table_tree(table: pd.DataFrame) -> xr.DataTree:
    def values(column: "pd.Series[Any]") -> Any:
        if not pd.api.types.is_numeric_dtype(column):
            return column.astype("string").fillna("").to_numpy(dtype=str)
        return (
            column.to_numpy(float, na_value=float("nan")) if column.hasnans else column.to_numpy()
        )

    return xr.DataTree(
        xr.Dataset({name: ("row", values(column)) for name, column in table.items()})
    )


def _read_table(tree: xr.DataTree) -> pd.DataFrame:
    return pd.DataFrame({name: values.to_numpy() for name, values in tree.data_vars.items()})


def _groups(analysis: Analysis, root: str, written: dict[int, str]) -> dict[str, Any]:
    summary = analysis.summary()
    summary.pop("variations", None)
    attributes = {"format_version": FORMAT_VERSION, "seed": str(summary["seed"])}
    attributes |= {name: json.dumps(summary[name]) for name in ("settings", "inputs")}
    attributes |= {"summary": json.dumps(summary), "variations": json.dumps([*analysis.variations])}
    groups: dict[str, Any] = {root or "/": xr.Dataset(attrs=attributes)}

    def add(path: str, part: Part, as_tree: Callable[[Part], xr.DataTree]) -> None:
        path = f"{root}/{path}"
        first = written.setdefault(id(part), path)
        groups[path] = as_tree(part) if first == path else xr.Dataset(attrs={"same_as": first})

    add("completeness", analysis.completeness, xr.DataTree)
    for name, table in analysis.tables.items():
        add(f"tables/{name}", table, _table_tree)
    for name, rate in analysis.rate_fits.items():
        add(f"rate_fits/{name}", rate, RateFit.to_datatree)
    for estimator, treatments in analysis.fits.items():
        for treatment, fit in treatments.items():
            add(f"{estimator}/{treatment}", fit, Fit.to_datatree)
    for number, variation in enumerate(analysis.variations.values()):
        groups |= _groups(variation, f"/variations/{number}", written)
    return groups


def to_netcdf(analysis: Analysis) -> memoryview:
    """The bytes of analysis.nc."""
    return xr.DataTree.from_dict(_groups(analysis, "", {})).to_netcdf(engine="h5netcdf")


def _read(node: xr.DataTree) -> Analysis:
    def resolved(child: xr.DataTree) -> xr.DataTree:
        found = node.root[child.attrs["same_as"]] if "same_as" in child.attrs else child
        assert isinstance(found, xr.DataTree)
        return found

    def children(name: str) -> dict[str, xr.DataTree]:
        group = node.children[name].children if name in node.children else {}
        return {key: resolved(child) for key, child in group.items()}

    summary = json.loads(node.attrs["summary"])
    kinds = {"population": "PopulationFit", "spatial": "SpatialFit", "binned": "BinnedFit"}
    fits = {
        name: {
            t: getattr(occ, kind).from_datatree(children(name)[t])
            for t in TREATMENTS
            if t in summary[name]
        }
        for name, kind in kinds.items()
        if name in summary
    }
    names = json.loads(node.attrs["variations"])
    return Analysis(
        summary,
        resolved(node.children["completeness"]).to_dataset(),
        fits,
        {name: RateFit.from_datatree(tree) for name, tree in children("rate_fits").items()},
        {name: _read_table(tree) for name, tree in children("tables").items()},
        {name: _read(children("variations")[str(number)]) for number, name in enumerate(names)},
    )


def load(path: PathLike) -> Analysis:
    """Read back the analysis.nc that a run wrote. The results folder will do as its name."""
    file = Path(path).expanduser()
    file = file / "analysis.nc" if file.is_dir() else file
    if not file.is_file():
        raise InputError(f"{file}: there is no such file.")
    try:
        with xr.open_datatree(file, engine="h5netcdf") as tree:
            if (found := tree.attrs["format_version"]) == FORMAT_VERSION:
                return _read(tree.load())
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{file}: not a whole occ analysis ({error}).") from None
    raise InputError(
        f"{file} has format {found}, but this occ reads format {FORMAT_VERSION}. Upgrade occ."
    )
