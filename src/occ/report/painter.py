"""A second process that draws some of the report's figures, since matplotlib uses only one core.

It is a new interpreter, because a fork can hang and multiprocessing would run the user's script
again. It starts before the analysis does, so it has done its imports by the time it is needed.

The painter draws from the last figure backwards, and its owner from the first until they meet. So
the owner never waits for it, and if it fails, the only loss is time.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Self

from occ.kernels import thread_count
from occ.support.startup import suit_a_short_process

if TYPE_CHECKING:
    from occ.analysis.result import Results

# The painter holds a copy of the analysis, which is not worth the memory beyond this.
_MOST_BYTES_OF_DRAWS = 200e6


class Painter:
    """Use it in a ``with`` block, whose end stops the process. It starts only if ``is_wanted``.

    After ``begin``, ``images`` gains each finished figure, under its place in the list of panels.
    """

    def __init__(self, *, is_wanted: bool) -> None:
        self._is_wanted = is_wanted
        self.images: dict[int, str] = {}
        self._process: subprocess.Popen[bytes] | None = None
        self._courier: threading.Thread | None = None

    def __enter__(self) -> Self:
        if not self._is_wanted or thread_count(None) == 1:
            return self
        with suppress(OSError):
            self._process = subprocess.Popen(
                # With -P and our own path, it finds the modules that we do and no others.
                [sys.executable, "-P", "-m", __name__],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        return self

    def __exit__(self, *exception: object) -> None:
        if self._process is None:
            return
        # Leaving the block closes the pipes, which complain if the process left anything unread.
        with suppress(OSError), self._process:
            self._process.kill()
            if self._courier is not None:
                self._courier.join()

    def begin(self, analysis: "Results") -> None:
        """Hand over the analysis, and return at once."""
        if self._process is None or not _should_share(analysis):
            return
        try:
            job = pickle.dumps(analysis, pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, AttributeError, TypeError):
            return
        pipes = self._process.stdin, self._process.stdout
        self._courier = threading.Thread(target=self._exchange, args=(job, *pipes), daemon=True)
        self._courier.start()

    def _exchange(self, job: bytes, to_painter: IO[bytes], from_painter: IO[bytes]) -> None:
        # This always ends in an error: at the pipe's end, or at anything in it that is no pickle.
        with suppress(Exception):
            to_painter.write(job)
            to_painter.flush()
            while True:
                place, image = pickle.load(from_painter)
                self.images[place] = image


def _should_share(analysis: "Results") -> bool:
    size = sum(
        fit.posterior.nbytes
        for each in [analysis, *analysis.variations.values()]
        for treatments in each.fits.values()
        for fit in treatments.values()
    )
    return size <= _MOST_BYTES_OF_DRAWS and analysis.summary()["settings"].get("workers") != 1


def _paint(from_owner: IO[bytes], to_owner: IO[bytes]) -> None:
    from occ.report.figures import panels
    from occ.report.images import axes_image

    # The first figure would otherwise wait for the fonts, and for the parser of mathematics.
    axes_image(lambda ax: ax.set_title("$F_0$"))
    for place, panel in reversed(list(enumerate(panels(pickle.load(from_owner))))):
        pickle.dump((place, panel.image()), to_owner)
        to_owner.flush()


if __name__ == "__main__":
    suit_a_short_process()
    # Whatever a library prints must stay out of the pipe.
    pipe, sys.stdout = sys.stdout, sys.stderr
    _paint(sys.stdin.buffer, pipe.buffer)
