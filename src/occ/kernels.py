"""Picks a backend for the kernels, and runs chunks of work on threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, islice
from numbers import Integral
from types import ModuleType
from typing import Any, Literal, TypeVar

from occ._core import cpu
from occ.support.errors import InputError, choose

Backend = Literal["compiled", "numpy"]
Workers = int | Executor | None

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_SUFFIXES = {"baseline": "", "avx2": "_avx2", "avx512": "_avx512"}
_CHUNKS_AHEAD_ON_AN_EXECUTOR = 256
_blas_lock = threading.Lock()
_blas_users: list[Any] = []


@cache
def builds() -> tuple[str, ...]:
    """The builds that are installed and that this CPU runs, slowest first."""
    return tuple(
        name
        for name, runs in cpu.supported().items()
        if runs and find_spec(f"occ._core.completeness{_SUFFIXES[name]}")
    )


def build() -> str:
    """The build in use: the fastest, unless the variable ``OCC_BUILD`` names another."""
    name = os.environ.get("OCC_BUILD") or builds()[-1]
    return choose("OCC_BUILD for this machine", name, {known: known for known in builds()})


@cache
def _module(kernel: str, backend: str, chosen_build: str | None) -> ModuleType:
    modules = {
        "compiled": f"occ._core.{kernel}{_SUFFIXES[build()]}",
        "numpy": f"occ.reference.{kernel}",
    }
    return import_module(choose("backend", backend, modules))


def load(kernel: str, backend: Backend) -> ModuleType:
    """The compiled module of this name, or its NumPy twin."""
    return _module(kernel, str(backend), os.environ.get("OCC_BUILD"))


def thread_count(workers: int | None) -> int:
    """The number of threads that ``workers`` asks for; None is every core that we may use."""
    if workers is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not isinstance(workers, Integral) or workers < 1:
        raise InputError(f"workers must be a positive whole number, not {workers!r}.")
    return int(workers)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep matrix products on the calling thread; also a decorator.

    Ours are small. On a busy machine the library's own threads made them ten times slower, and
    its rounding depends on how many there are.
    """
    with _blas_lock:
        _blas_users.append(_blas_users[0] if _blas_users else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_users.pop()
            if not _blas_users:
                limit.restore_original_limits()


def slices(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into chunks that do not depend on the number of threads."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def map_chunks(
    function: Callable[[Chunk], Result], chunks: Iterable[Chunk], workers: Workers = None
) -> Generator[Result, None, None]:
    """Yield ``function(chunk)`` in the chunks' order, so that sums repeat for any ``workers``.

    Only a few chunks are under way at once, which bounds memory and lets Ctrl-C act promptly.
    The pool lives for one call, so none is left to hang a forked child.

    A generator cannot tell that its reader has left. So a caller that does any work between
    results must use ``contextlib.closing``, or an exception there leaves the pool open for as long
    as its traceback lives. ``list(map_chunks(...))`` needs nothing.
    """
    chunks = iter(chunks)
    first = list(islice(chunks, 2))
    chunks = chain(first, chunks)
    with serial_blas(), ExitStack() as stack:
        if isinstance(workers, Executor):
            executor, ahead = workers, _CHUNKS_AHEAD_ON_AN_EXECUTOR
        elif (threads := thread_count(workers)) == 1 or len(first) < 2:
            yield from map(function, chunks)
            return
        else:
            executor, ahead = stack.enter_context(ThreadPoolExecutor(threads)), 2 * threads
        pending: deque[Future[Result]] = deque()
        try:
            for chunk in chunks:
                pending.append(executor.submit(function, chunk))
                if len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
