"""Random numbers that depend only on the run's seed and the stage's name."""

from numbers import Integral

import numpy as np

from occ.support.errors import InputError


def generator(seed: int | None, stage: str) -> np.random.Generator:
    """The stream for one stage, so that one seed can serve them all; None is a fresh seed."""
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"seed must be a whole number of at least 0, not {seed!r}.")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(stage.encode())))
