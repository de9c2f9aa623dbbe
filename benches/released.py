"""Times the same code under this checkout and the first release, which `make bench` builds."""

import json
import os
import subprocess
import sys
from pathlib import Path

from shared_files import ROOT

PYTHONS = {
    "ours": Path(sys.executable),
    "released": Path(os.environ.get("OCC_RELEASED_PYTHON", ROOT / "build/released/bin/python")),
}
_TIMER = """
import json, logging, time
logging.disable(logging.WARNING)
import numpy as np, occ
{setup}
seconds = []
for round in range({rounds}):
    began = time.perf_counter()
    {statement}
    seconds.append(time.perf_counter() - began)
print(json.dumps(seconds))
"""


def seconds_under(python, setup, statement, rounds):
    """The times of a statement, which can use ``round``, in a fresh process."""
    code = _TIMER.format(setup=setup, statement=statement, rounds=rounds)
    printed = subprocess.run([PYTHONS[python], "-c", code], stdout=subprocess.PIPE, check=True)
    return json.loads(printed.stdout.splitlines()[-1])


def beside_the_release(setup, statement, rounds=3, summary=min):
    """Our time, and how many times faster that is than the release's."""
    ours, released = (summary(seconds_under(each, setup, statement, rounds)) for each in PYTHONS)
    return ours, released / ours
