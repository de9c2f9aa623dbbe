"""Prints a titled table alike in a terminal and in a notebook."""

import shutil
import sys
from abc import ABC, abstractmethod
from html import escape

import pandas as pd


def table_text(table: pd.DataFrame) -> str:
    """A table whose columns, on a narrow terminal, continue below rather than break."""
    on_terminal = sys.stdout and sys.stdout.isatty()
    return table.to_string(line_width=shutil.get_terminal_size().columns if on_terminal else None)


class Displayed(ABC):
    """A result that shows itself as a heading, a table and some remarks."""

    @abstractmethod
    def display(self) -> tuple[str, pd.DataFrame, list[str]]:
        """The heading, the table, and the sentences below it."""

    def __repr__(self) -> str:
        heading, table, remarks = self.display()
        return "\n".join([heading, *([] if table.empty else [table_text(table)]), *remarks])

    def _repr_html_(self) -> str:
        heading, table, remarks = self.display()
        below = "".join(f"<p>{escape(remark)}</p>" for remark in remarks)
        return f"<p><strong>{escape(heading)}</strong></p>{table.to_html()}{below}"
