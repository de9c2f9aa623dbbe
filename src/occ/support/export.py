"""Writes tables as CSV and LaTeX, in which a user's text stays text."""

import re

import pandas as pd

from occ.support.files import PathLike, atomic

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
}


def _inert(cell: object) -> object:
    # A spreadsheet would run such text as a formula; a leading apostrophe marks it as text.
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, without its index."""
    table = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(_inert)
    # pandas gives the same digits sooner for Python's floats than for NumPy's.
    table = table.astype(dict.fromkeys(table.select_dtypes("float64"), object))
    return table.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def latex_text(text: str) -> str:
    """Text with LaTeX's special characters escaped."""
    return text.translate(str.maketrans(_LATEX))


def write_text(text: str, path: PathLike) -> None:
    """Write a whole file, or leave the earlier one as it was."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
