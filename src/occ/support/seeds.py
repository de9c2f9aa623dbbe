"""Random numbers that depend only on the run's seed, the stage's name and the stage's data."""

import hashlib
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from occ.support.errors import InputError


def _digest(data: tuple[ArrayLike, ...]) -> bytes:
    digest = hashlib.sha256()
    for values in map(np.asarray, data):
        # Single precision, so that a sum which was added up in another order still counts as equal.
        digest.update(np.ascontiguousarray(values, "f4" if values.dtype.kind == "f" else None).data)
    return digest.digest()[:16]


def generator(seed: int | None, stage: str, *data: ArrayLike) -> np.random.Generator:
    """The stream for one stage, so that one seed can serve them all; None is a fresh seed.

    A stage that fits something passes its ``data``. Fits of two samples would otherwise share
    their random numbers, and the difference between them would look surer than it is.
    """
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"seed must be a whole number of at least 0, not {seed!r}.")
    key = stage.encode() + (_digest(data) if data else b"")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(key)))
