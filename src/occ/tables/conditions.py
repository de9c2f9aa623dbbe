"""Evaluates a condition on a table's columns, in the syntax of ``DataFrame.query``.

Conditions come from analysis files that people share, and pandas would run any method that one
names. So we walk the expression ourselves, and allow only comparisons and arithmetic.
"""

import ast
import operator
import re
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from occ.support.columns import require_columns
from occ.support.errors import InputError
from occ.support.types import Mask
from occ.tables import exact

_LONGEST = 100_000
_ARITHMETIC: dict[type, exact.Operation] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_COMPARISONS: dict[type, exact.Operation] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_ALLOWED = "may hold only columns, numbers, arithmetic and comparisons"
_TOKENS = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|[&|]""")


class Condition:
    """A parsed condition, and the ``columns`` that it names."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str) or len(text) > _LONGEST:
            raise InputError(
                f'A cut must be a short text, such as "teff < 5300", not {text!r:.80}.'
            )
        self.text = text
        self._quoted: dict[str, str] = {}
        try:
            self._tree = ast.parse(f"({_TOKENS.sub(self._as_python, text)}\n)", mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self.error(
                'cannot be read. Write one such as "teff < 5300 and Bin == 0"'
            ) from None
        nodes = list(ast.walk(self._tree))
        if any(isinstance(node, ast.Call | ast.Attribute) for node in nodes):
            raise self.error(_ALLOWED)
        names = (node.id for node in nodes if isinstance(node, ast.Name))
        self.columns = tuple(dict.fromkeys(self._quoted.get(name, name) for name in names))
        if not self.columns:
            raise self.error("names no column")

    def error(self, problem: str) -> InputError:
        return InputError(f'The cut "{self.text[:200]}" {problem}.')

    def _as_python(self, token: re.Match[str]) -> str:
        if token[0].startswith("`"):
            name = f"_quoted_{len(self._quoted)}"
            self._quoted[name] = token[0][1:-1]
            return name
        # As in pandas, these bind more loosely than a comparison.
        return {"&": " and ", "|": " or "}.get(token[0], token[0])

    def _truth(self, node: ast.expr, table: pd.DataFrame) -> Mask:
        match node:
            case ast.BoolOp(op, parts):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, (self._truth(part, table) for part in parts))
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return ~self._truth(operand, table)
            case ast.Compare(first, ops, others):
                steps = zip([first, *others], ops, others, strict=False)
                return reduce(operator.and_, (self._compare(*step, table) for step in steps))
        values = self._values(node, table)
        if not pd.api.types.is_bool_dtype(values):
            raise self.error("must be true or false for each row")
        return values.to_numpy(dtype=bool, na_value=False)

    def _values(self, node: ast.expr, table: pd.DataFrame) -> "pd.Series[Any]":
        """One value for each row, even for a constant."""
        match node:
            case ast.Name(name):
                column = table[self._quoted.get(name, name)].reset_index(drop=True)
                if column.dtype == object or column.dtype == "category":
                    return pd.Series(pd.array(column.tolist()))
                return column
            case ast.Constant(int() | float() | str() as constant):
                is_huge = isinstance(constant, int) and constant >= 2**63
                return pd.Series(float(constant) if is_huge else constant, range(len(table)))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                factor = ast.Constant(-1 if isinstance(sign, ast.USub) else 1)
                return self._values(ast.BinOp(factor, ast.Mult(), operand), table)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                sides = [self._values(left, table), self._values(right, table)]
                try:
                    return exact.calculate(_ARITHMETIC[type(op)], *sides)
                except OverflowError:
                    if any(isinstance(part, ast.Name) for part in ast.walk(node)):
                        raise
                    # A constant such as 10 ** 30 is a size, not an ID.
                    return exact.calculate(_ARITHMETIC[type(op)], sides[0] * 1.0, sides[1])
            case ast.BoolOp() | ast.UnaryOp() | ast.Compare():
                return pd.Series(self._truth(node, table))
        raise self.error(_ALLOWED)

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr, table: pd.DataFrame) -> Mask:
        values = self._values(left, table)
        if type(op) in _COMPARISONS:
            others = self._values(right, table)
            self._refuse_mixed(values, others)
            return exact.compare(_COMPARISONS[type(op)], values, others)
        if not (isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple)):
            raise self.error('needs a comparison, or a list after "in"')
        listed = [ast.literal_eval(item) for item in right.elts]
        self._refuse_mixed(values, pd.Series(listed, dtype=object))
        found = exact.is_listed(values, listed)
        return found if isinstance(op, ast.In) else ~found

    def _refuse_mixed(self, *sides: "pd.Series[Any]") -> None:
        """pandas would call text and numbers unequal, and so keep every row or none."""
        is_text = {pd.api.types.infer_dtype(s) == "string" for s in sides if s.notna().any()}
        if len(is_text) > 1:
            raise self.error("compares text with a number")

    def __call__(self, table: pd.DataFrame) -> Mask:
        """Which rows meet the condition. Only ``!=`` holds for a missing value."""
        require_columns(table, self.columns, f'The cut "{self.text[:200]}" names it.')
        try:
            with np.errstate(all="ignore"):
                return self._truth(self._tree, table)
        except InputError:
            raise
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise self.error(f"cannot be evaluated: {error}") from None
