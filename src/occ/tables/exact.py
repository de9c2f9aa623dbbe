"""Arithmetic and comparisons on columns, in which a whole number keeps every digit.

A float holds 15 digits and a Gaia ID has 19, so whole numbers must not pass through floats.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from occ.support.constants import LARGEST_EXACT_FLOAT
from occ.support.types import Mask

# A float's estimate of a result is a little off, so stay just below 2^63.
_LARGEST_WHOLE = 2.0**63 * (1 - 1e-14)

Operation = Callable[[Any, Any], Any]


def _is_whole(values: "pd.Series[Any]") -> bool:
    return values.dtype.kind in "iub"


def _floats(values: "pd.Series[Any]") -> Any:
    return values.to_numpy(np.float64, na_value=np.nan)


def _is_long(values: "pd.Series[Any]") -> bool:
    return values.dtype.kind in "iuf" and bool((abs(_floats(values)) >= LARGEST_EXACT_FLOAT).any())


def calculate(
    operation: Operation, left: "pd.Series[Any]", right: "pd.Series[Any]"
) -> "pd.Series[Any]":
    """The result, which is whole if it can be. OverflowError if it then needs over 64 bits."""
    if not all(side.dtype.kind in "iufb" for side in (left, right)):
        raise TypeError("arithmetic needs numbers, not text")
    estimate = operation(_floats(left), _floats(right))
    is_fraction = operation is operator.truediv or (operation is operator.pow and (right < 0).any())
    if is_fraction or not (_is_whole(left) and _is_whole(right)):
        return pd.Series(estimate)
    known = left.notna().to_numpy() & right.notna().to_numpy()
    if operation in (operator.floordiv, operator.mod):
        known &= _floats(right) != 0
    if (abs(estimate[known]) > _LARGEST_WHOLE).any():
        raise OverflowError("a whole number grows past 64 bits. For a float, write 2.0 for 2")
    digits = np.zeros(len(known), np.int64)
    sides = [side[known].astype("Int64").to_numpy(np.int64) for side in (left, right)]
    digits[known] = operation(*sides)
    return pd.Series(pd.arrays.IntegerArray(digits, ~known))


def _refuse_rounded(column: "pd.Series[Any]", other: "pd.Series[Any]") -> None:
    if column.dtype.kind == "f" and _is_whole(other) and _is_long(other) and _is_long(column):
        raise ValueError("a float has lost the digits to match so long a whole number")


def compare(operation: Operation, left: "pd.Series[Any]", right: "pd.Series[Any]") -> Mask:
    """Which rows compare so. Only ``!=`` holds for a missing value."""
    if operation in (operator.eq, operator.ne):
        _refuse_rounded(left, right)
        _refuse_rounded(right, left)
    known = left.notna().to_numpy() & right.notna().to_numpy()
    # Python compares its own integers and floats exactly, where NumPy would round the integer.
    kind = object if _is_long(left) or _is_long(right) else None
    holds = np.full(len(known), operation is operator.ne)
    holds[known] = operation(left[known].to_numpy(kind), right[known].to_numpy(kind))
    return holds


def is_listed(column: "pd.Series[Any]", listed: list[Any]) -> Mask:
    """Which rows hold one of the listed values."""
    _refuse_rounded(column, pd.Series([value for value in listed if isinstance(value, int)]))
    return (column.astype(object) if _is_long(column) else column).isin(listed).to_numpy(bool)
