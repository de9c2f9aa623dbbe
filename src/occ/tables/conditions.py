"""Evaluates a condition on a table's columns, in the syntax of ``DataFrame.query``.

Conditions come from analysis files that people share, and pandas would run any method that one
names. So we walk the expression ourselves, and allow only comparisons and arithmetic.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from occ.support.columns import require_columns
from occ.support.errors import InputError
from occ.support.types import Mask

_LONGEST = 100_000
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: lambda column, listed: column.isin(listed),
    ast.NotIn: lambda column, listed: ~column.isin(listed),
}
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
            raise self._error(
                'cannot be read. Write one such as "teff < 5300 and Bin == 0"'
            ) from None
        nodes = list(ast.walk(self._tree))
        if any(isinstance(node, ast.Call | ast.Attribute) for node in nodes):
            raise self._error("may hold only columns, numbers, arithmetic and comparisons")
        names = (node.id for node in nodes if isinstance(node, ast.Name))
        self.columns = tuple(dict.fromkeys(self._quoted.get(name, name) for name in names))

    def _error(self, problem: str) -> InputError:
        return InputError(f'The cut "{self.text[:200]}" {problem}.')

    def _as_python(self, token: re.Match[str]) -> str:
        if token[0].startswith("`"):
            name = f"_quoted_{len(self._quoted)}"
            self._quoted[name] = token[0][1:-1]
            return name
        # As in pandas, these bind more loosely than a comparison.
        return {"&": " and ", "|": " or "}.get(token[0], token[0])

    def _truth(self, node: ast.expr, table: pd.DataFrame) -> Mask:
        value = self._value(node, table)
        if not (np.ndim(value) == 1 and pd.api.types.is_bool_dtype(value)):
            raise self._error("must be true or false for each star")
        return pd.Series(value).to_numpy(dtype=bool, na_value=False)

    def _value(self, node: ast.expr, table: pd.DataFrame) -> Any:
        match node:
            case ast.Name(name):
                return table[self._quoted.get(name, name)]
            case ast.Constant(int() | float() | str() as constant):
                return constant
            case ast.List(items) | ast.Tuple(items):
                return [ast.literal_eval(item) for item in items]
            case ast.BoolOp(op, parts):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, (self._truth(part, table) for part in parts))
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return ~self._truth(operand, table)
            case ast.UnaryOp(sign, operand):
                return _ARITHMETIC[type(sign)](self._floats(operand, table))
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self._floats(left, table), self._floats(right, table))
            case ast.Compare(left, ops, others) if {*map(type, ops)} <= set(_COMPARISONS):
                sides = [self._value(side, table) for side in (left, *others)]
                return reduce(operator.and_, map(self._compare, ops, sides, sides[1:]))
        raise self._error("may hold only columns, numbers, arithmetic and comparisons")

    def _compare(self, op: ast.cmpop, left: Any, right: Any) -> Any:
        listed = isinstance(op, ast.In | ast.NotIn)
        if isinstance(left, list) or listed != isinstance(right, list):
            raise self._error('needs a list after "in", and nowhere else')
        # pandas would call text and numbers unequal, and so keep every star or none.
        kinds = [pd.api.types.infer_dtype(np.atleast_1d(side)) for side in (left, right)]
        if kinds.count("string") == 1 and "empty" not in kinds:
            raise self._error("compares text with a number")
        return _COMPARISONS[type(op)](pd.Series(left) if listed else left, right)

    def _floats(self, node: ast.expr, table: pd.DataFrame) -> Any:
        # With floats, no power or product can grow without bound.
        return np.asarray(self._value(node, table), dtype=np.float64)

    def __call__(self, table: pd.DataFrame) -> Mask:
        """Which rows meet the condition. Only ``!=`` holds for a missing value."""
        require_columns(table, self.columns, f'The cut "{self.text[:200]}" names it.')
        try:
            with np.errstate(all="ignore"):
                return self._truth(self._tree, table)
        except InputError:
            raise
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise self._error(f"cannot be evaluated: {error}") from None
