"""The one emcee driver. It starts itself, and runs until it has enough independent draws."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from occ.kernels import serial_blas
from occ.sampling.convergence import ess, rhat
from occ.sampling.priors import Prior
from occ.sampling.target import LogLikelihood, Target
from occ.sampling.tempering import temper
from occ.sampling.walkers import MixedMove, Path, walk
from occ.support import limits
from occ.support.errors import InputError
from occ.support.types import Array, Matrix

CHAINS = 4
MOST_ESS = 1_000_000
_WALKERS = 512
# Walkers that never move have an ESS of one each, so only a few times that shows that they mix.
_LEAST_ESS = 3 * _WALKERS
_HIGHEST_RHAT = 1.01
_FIRST_STEPS = 12
_GUIDE_POINTS = 4096
_MOST_TRIAL_RECORDS = 32
_DRAWS_PER_ESS = 4
_SETTLED_DRIFT, _MOST_DRIFT = 3.0, 4.0
# How many times its first trial a move may take to finish the run.
_PATIENCE = 4


@dataclass(frozen=True, eq=False)
class Run:
    """``draws`` (chain, draw, parameter) and their ``log_likelihood`` (chain, draw).

    Each chain is many walkers laid end to end. ``warnings`` is empty if the run converged.
    """

    draws: Array
    log_likelihood: Matrix
    ess: dict[str, float]
    rhat: dict[str, float]
    warnings: list[str]


def _end_to_end(values: Array) -> Array:
    """From (step, walker, ...) to (chain, draw, ...)."""
    return values.swapaxes(0, 1).reshape(CHAINS, -1, *values.shape[2:])


def _judge(target: Target, path: Path, names: list[str], wanted: int) -> Run:
    """Thin the path, and say what is wrong with it."""
    records = _DRAWS_PER_ESS * max(path.quick_ess(), wanted) / _WALKERS
    kept = path[:: math.ceil(len(path) / records)]
    draws = target.parameters(_end_to_end(kept.points))
    sizes = dict(zip(names, ess(draws).tolist(), strict=True))
    ratios = dict(zip(names, rhat(draws).tolist(), strict=True))
    faults = []
    if sizes[slowest := min(names, key=sizes.__getitem__)] < wanted:
        faults.append(f"{slowest} has an ESS of {sizes[slowest]:,.0f}, short of {wanted:,}")
    if ratios[worst := max(names, key=ratios.__getitem__)] > _HIGHEST_RHAT:
        faults.append(f"{worst} has an R-hat of {ratios[worst]:.3f}, above {_HIGHEST_RHAT}")
    if path.drift() > _MOST_DRIFT:
        faults.append("the walkers were still drifting")
    warnings = [f"The fit did not converge: {'; '.join(faults)}."] if faults else []
    return Run(draws, _end_to_end(kept.terms[:, :, 2]), sizes, ratios, warnings)


def _continue(
    move: MixedMove, path: Path, names: list[str], wanted: int, allowed: float, is_last: bool
) -> tuple[Path, Run | None]:
    """Walk on to convergence. Unless this move ``is_last``, give up once that looks too far off."""
    while True:
        size, is_spent = path.quick_ess(), path.steps >= allowed
        if not is_last and path.drift() > _MOST_DRIFT:
            return path, None
        if size >= wanted or (is_spent and is_last):
            run = _judge(move.target, path, names, wanted)
            if not run.warnings or (is_spent and is_last):
                return path, run
            size = min(*run.ess.values(), wanted)
        # Each walker brings most of one independent draw before it takes a step.
        growth = (1.1 * wanted - 0.7 * _WALKERS) / max(size - 0.7 * _WALKERS, 1)
        if not is_last and growth * path.steps > allowed:
            return path, None
        while len(path) * _WALKERS > 2 * _DRAWS_PER_ESS * wanted:
            path = path.halved()
        more = min(path.steps * np.clip(growth - 1, 0.2, 3), max(allowed - path.steps, 1))
        path += walk(move, path.points[-1], path.terms[-1], math.ceil(more / path.thin), path.thin)


@serial_blas()
def sample(
    log_likelihood: LogLikelihood,
    priors: Mapping[str, Prior],
    random: np.random.Generator,
    *,
    target_ess: int,
    max_steps: int | None = None,
) -> Run:
    """Draw from a posterior until every parameter's ESS reaches ``target_ess``.

    ``log_likelihood`` maps (n, parameter) to (n,), in the order of ``priors``, and is only called
    within their bounds. It may return -inf. After ``max_steps`` steps of the 512 walkers the run
    stops, and its ``warnings`` say what it lacks; the default allows 400 steps for each
    independent draw. A run always goes on to an ESS of 1,536, which it needs to check itself.
    """
    wanted = max(limits.check_count("target_ess", target_ess, MOST_ESS), _LEAST_ESS)
    if not priors or not all(isinstance(prior, Prior) for prior in priors.values()):
        raise InputError(f"Each parameter needs a prior such as occ.Uniform(0, 1), not {priors!r}.")
    if max_steps is None:
        max_steps = 400 * wanted // _WALKERS
    limits.check_count("max_steps", max_steps, limits.DRAWS)
    target = Target(log_likelihood, priors.values())
    move, path = temper(target, random, _WALKERS)

    # A move that proves slow is fitted again to where the walkers now are, and given longer.
    trial, left, was_settled = _FIRST_STEPS, max_steps, False
    while True:
        points, terms = path[len(path) // 3 :].pooled()
        guide = random.permutation(points)[:_GUIDE_POINTS]
        both = target.recentre(
            np.vstack([points[-_WALKERS:], guide, move.scouted(len(guide) // 2)])
        )
        move = MixedMove(target, both[_WALKERS:], random, rounds=12)
        thin = math.ceil(trial / _MOST_TRIAL_RECORDS)
        path = walk(move, both[:_WALKERS], terms[-_WALKERS:], trial // thin, thin)
        is_last = left < max_steps / 2 + trial
        allowed = left if is_last else min(left / 2, _PATIENCE * trial * max(wanted / 3000, 1))
        # The last of a drift is too slow to see, so one whole trial without any is thrown away.
        if was_settled or is_last:
            path, run = _continue(move, path, list(priors), wanted, allowed, is_last)
            if run is not None:
                return run
        was_settled = path.drift() < _SETTLED_DRIFT
        trial, left = math.ceil(1.25 * trial), left - path.steps
