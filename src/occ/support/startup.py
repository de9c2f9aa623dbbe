"""Settings for a process that is ours alone. A library call must never apply them."""

import atexit
import gc
import os

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


def suit_a_short_process() -> None:
    """Call this before NumPy is imported."""
    # We keep matrix products on the calling thread, so these threads would only spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make a million objects that are never garbage. By default Python searches them over
    # and over, and again as it exits.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
