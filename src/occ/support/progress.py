"""Shows progress on a terminal, and nothing in a pipe."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

# A step that ends sooner than this is never shown.
_QUIET_SECONDS = 0.3
_lock = threading.Lock()


@cache
def _display() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def working(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show a bar while a slow block runs. It yields a function to call as each part is done."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda: None
        return
    display = _display()
    task = display.add_task(description, total=total, visible=False)

    def show() -> None:
        with _lock:
            if task in display.task_ids:
                display.update(task, visible=True)
                display.start()

    timer = threading.Timer(_QUIET_SECONDS, show)
    timer.start()
    try:
        yield lambda: display.advance(task)
    finally:
        timer.cancel()
        with _lock:
            display.remove_task(task)
            if display.live.is_started and not any(other.visible for other in display.tasks):
                display.stop()


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items, and count them on a bar."""
    with working(description, total) as advance:
        for item in items:
            yield item
            advance()
