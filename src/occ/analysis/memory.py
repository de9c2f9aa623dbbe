"""Lets variations share every stage whose arguments they leave unchanged."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from pydantic import BaseModel

from occ.analysis.inputs import Input
from occ.support.notes import collect_notes, note
from occ.support.progress import working

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _key(value: object) -> object:
    """Settings count by their value, and earlier stages' results by their identity."""
    if isinstance(value, dict):
        return tuple((name, _key(item)) for name, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    plain = value is None or isinstance(value, str | int | float | Path | BaseModel | Input)
    return repr(value) if plain else id(value)


class Memory:
    """Calls a pure function once for each set of arguments, and repeats its notes after that."""

    def __init__(self) -> None:
        self._results: dict[object, tuple[Any, list[str], object]] = {}
        self.inputs: dict[str, Input] = {}

    def __call__(
        self,
        stage: Callable[Arguments, Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        key = stage, _key(args), _key(kwargs)
        if key not in self._results:
            with (
                collect_notes() as notes,
                working(stage.__name__.strip("_").replace("_", " ").capitalize()),
            ):
                result = stage(*args, **kwargs)
            # Holding the arguments keeps their identities from being reused.
            self._results[key] = result, notes, (args, kwargs)
        for message in self._results[key][1]:
            note(message)
        remembered: Result = self._results[key][0]
        return remembered
