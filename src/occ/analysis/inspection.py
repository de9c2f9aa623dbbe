"""Shows how a table was understood, for ``occ inspect``."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from occ.missions.kepler.tces import TCE_COLUMNS, read_tces
from occ.selection.injections import injection_columns
from occ.selection.map_shapes import holds_a_map, map_rows
from occ.selection.map_tables import map_columns, read_completeness
from occ.support.display import table_text
from occ.support.errors import InputError
from occ.support.notes import collect_notes, counted
from occ.tables.candidates import candidates_of, understand_candidates
from occ.tables.catalogs import KOI_COPIES
from occ.tables.cells import printable
from occ.tables.dispositions import default_flag, verdict_columns
from occ.tables.meaning import Meaning, Units, understand
from occ.tables.names import COORDINATES, Header
from occ.tables.reading import Columns, read_table
from occ.tables.stars import stars_of, understand_stars

Kind = Literal["candidates", "stars", "tces", "map", "injections"]
_ORBITS = ("period", "au", KOI_COPIES["period"])


def _kind_of(table: pd.DataFrame, columns: Columns) -> Kind:
    header = Header(read_table(table, columns))
    if header.find("recovered", "detected"):
        return "injections"
    if header.find("tce_id") and header.find("disposition", "Disp"):
        return "tces"
    sources = understand_candidates(table, columns).sources
    return "candidates" if sources.keys() & _ORBITS else "stars"


def _axes_of(table: pd.DataFrame) -> list[str]:
    """The first two planets' axes that a map or its injections have."""
    header = Header(table)
    forms = ("{}", "{}_min", "inj_{}")
    found = [name for name in COORDINATES if header.find(*(form.format(name) for form in forms))]
    return found[:2] if len(found) > 1 else ["period", "radius"]


def _columns_used(meaning: Meaning) -> pd.DataFrame:
    sources = dict(meaning.sources)
    if meaning.role == "planets":
        deciding = [*verdict_columns(meaning.table, meaning), default_flag(meaning.table, meaning)]
        sources |= {name: name for name in deciding if name and name not in sources.values()}
    rows = {}
    for ours, theirs in sources.items():
        unit = meaning.known[ours].unit if ours in meaning.known else None
        if unit is not None and (given := meaning.unit(ours)) and given != unit:
            unit = f"{given}, as {unit or 'a fraction'}"
        others = ", ".join(meaning.header.companions(theirs).values())
        cells = {"column": theirs, "unit": unit or "", "errors and limit flag": others}
        rows[printable(ours)] = {name: printable(cell) for name, cell in cells.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("used as")


def _reading(
    path: Path, kind: Kind | None, columns: Columns, units: Units, choices: dict[str, Any]
) -> tuple[Kind, Meaning, Callable[[], Any]]:
    """The table's kind, what its columns mean, and the step that checks and selects its rows."""
    if kind == "map" or (kind is None and holds_a_map(path)):
        table = map_rows(path, ["period", "radius"], {}, columns, "total")
        axes = _axes_of(table)
        meaning = understand(table, "planets", map_columns(axes), None, None)
        return (
            "map",
            meaning,
            lambda: read_completeness(table, 1, axes=axes, transit_probability=False),
        )
    table = read_table(path)
    match kind or _kind_of(table, columns):
        case "candidates":
            meaning = understand_candidates(table, columns, units)
            return "candidates", meaning, lambda: candidates_of(meaning, **choices)
        case "tces":
            meaning = understand(table, "planets", TCE_COLUMNS, columns, None)
            return "tces", meaning, lambda: read_tces(table, columns=columns)
        case "injections":
            meaning = understand(
                table, "planets", injection_columns(_axes_of(table)), columns, None
            )
            return "injections", meaning, meaning.adopted
        case _:
            meaning = understand_stars(table, columns, units)
            return "stars", meaning, lambda: stars_of(meaning)


def inspection(
    path: Path, kind: Kind | None, columns: Columns, units: Units, **choices: Any
) -> Iterator[str]:
    """The lines to print. If the table is refused, those that help to see why come first."""
    result, refusal = None, None
    with collect_notes() as notes:
        kind, meaning, read = _reading(path, kind, columns, units, choices)
        if kind != "candidates" and (unused := [name for name in choices if choices[name]]):
            raise InputError(f"--{unused[0]} applies to candidates, and this is a table of {kind}.")
        try:
            result = read()
        except InputError as error:
            refusal = error
    rows, width = meaning.table.shape
    yield f"{printable(path.name)}: {kind}, from {meaning.catalogs[0].title}"
    yield f"{counted(rows, 'row')} and {counted(width, 'column')}\n"
    if meaning.sources:
        yield table_text(_columns_used(meaning)) + "\n"
    if refusal:
        raise refusal
    if isinstance(result, pd.DataFrame):
        yield f"Kept {counted(len(result), 'row')}."
        for reason, count in result.attrs.get("dropped", {}).items():
            yield f"Dropped {counted(count, 'row')}: {printable(reason)}."
    yield from (printable(text, 500) for text in notes if ": dropped " not in text)
