"""Tells the user what was assumed, dropped or extrapolated."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_logger = logging.getLogger("occ")
_filters_lock = threading.RLock()
_collected: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def note(message: str, *, routine: bool = False) -> None:
    """Add a sentence to the running analysis's notes or, in a script, log it.

    A routine note, such as a count of rows that were never wanted, is logged as information.
    The rest are warnings, which Python shows unless told otherwise.
    """
    notes = _collected.get()
    if notes is None:
        _logger.log(logging.INFO if routine else logging.WARNING, message)
    elif message not in notes:
        notes.append(message)


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Gather the notes that this thread makes, in place of logging them."""
    notes: list[str] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)


def counted(number: int, noun: str) -> str:
    """For example "1 star" or "47,139 stars"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def own_warning_filters() -> Iterator[None]:
    """``warnings.catch_warnings``, one thread at a time, lest the filters stay on."""
    with _filters_lock, warnings.catch_warnings():
        yield
