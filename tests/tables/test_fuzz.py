"""Whatever text our own parsing is given, nothing but a table or an InputError may come out."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import occ
from occ.tables.conditions import Condition

SAMPLES = [
    path.read_text()
    for path in sorted((Path(__file__).parent / "faults").iterdir())
    if path.suffix in (".csv", ".tbl", ".txt")
]
SAMPLES.append(
    "\\begin{tabular}{cc}\nperiod & radius \\\\\n3 & $2^{+1}_{-1}$ \\\\\n4 & <3\n\\end{tabular}\n"
)
PIECES = [
    *',;|\t "#\\\n\n\r-.&{}$^_<([])e0\xa0é',
    *("\\\\", "---", "null ", "inf", "1e999", "-1", "2,5", "9" * 19, "9" * 30, "True", "(K)", "_x"),
    *("kepid", "tic", "hostname", "radius", "mass", "period", "disposition", "teff", "_err", "lim"),
]
ROUNDS = 150


def mutated(text, chance):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(text) + 1)
        end = start + chance.choice([0, 0, 1, 3, 10, 60])
        text = text[:start] + "".join(chance.choices(PIECES, k=chance.randint(0, 2))) + text[end:]
    return text


@pytest.mark.parametrize(
    "read", [occ.read_stars, occ.read_candidates, occ.read_ids], ids=lambda read: read.__name__
)
def test_mutated_files(saved, read):
    chance, tables = random.Random(1), 0
    for _ in range(ROUNDS):
        text = mutated(chance.choice(SAMPLES), chance)
        try:
            read(saved(text))
            tables += 1
        except occ.InputError as error:
            # A library may give up on a file, but a slip of ours must not pass for that.
            assert not is_our_slip(error.__cause__), text  # noqa: PT017
    assert tables > 0


def is_our_slip(error):
    if error is None:
        return False
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    is_ours = last.tb_frame.f_globals["__name__"].startswith("occ.")
    return is_ours and isinstance(error, LookupError | TypeError | AttributeError | StopIteration)


def expression(chance, depth):
    if depth == 0:
        return chance.choice([*"abcde012", "`a`", "'x'", "2.5", "True", "9" * 18, "9" * 400, "[1]"])
    joint = chance.choice(["+", "-", "*", "/", "//", "%", "**", "<", "==", "!=", "in", "&", "or"])
    left, right = (expression(chance, chance.randrange(depth)) for _ in range(2))
    return f"{chance.choice(['', '', '-', '~'])}({left} {joint} {right})"


def test_random_conditions():
    table = pd.DataFrame({"a": [0, -3, 2**62], "b": [np.nan, 0.5, -2], "c": ["x", None, "y"]})
    table = table.assign(d=pd.array([1, None, 2], "Int64"), e=[True, False, True])
    chance, masks = random.Random(1), 0
    for _ in range(4 * ROUNDS):
        try:
            mask = Condition(expression(chance, 3))(table)
        except occ.InputError:
            continue
        assert (mask.dtype, mask.shape) == (bool, (3,))
        masks += 1
    assert masks > 10
