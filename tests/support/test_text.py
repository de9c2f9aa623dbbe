import io
import time

import numpy as np
import pandas as pd
import pytest

import occ
from occ.support import progress
from occ.support.export import csv_text, latex_text
from occ.support.files import write_together
from occ.survey.estimates import format_interval


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.131, 0.161, 0.197), "0.161 +0.036 -0.030"),
        ((-1.19, -0.969, -0.754), "-0.97 +0.21 -0.22"),
        ((1200, 1500, 2100), "1500 +600 -300"),
        ((1e-9, 2e-9, 4e-9), "2.00e-09 +2.00e-09 -1.00e-09"),
    ],
)
def test_intervals_show_two_digits_of_the_error(numbers, text):
    assert " ".join(format_interval(*numbers)) == text


def test_an_upper_limit_has_no_median_in_its_summary():
    limit = occ.Estimate(np.linspace(0, 1, 101), is_upper_limit=True)
    assert repr(limit) == "< 0.95 at 95%"
    assert limit.summary()["median"] is None


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers():
    table = pd.DataFrame({"=name": ["=1+1", "@SUM(A1)", "K00001.01"], "slope": -1.5})
    assert csv_text(table).splitlines() == [
        "'=name,slope",
        "'=1+1,-1.5",
        "'@SUM(A1),-1.5",
        "K00001.01,-1.5",
    ]


def test_latex_keeps_commands_as_text():
    assert latex_text(r"\input{a_b} 5% & $") == r"\textbackslash{}input\{a\_b\} 5\% \& \$"


def test_a_failed_write_replaces_nothing(tmp_path):
    (tmp_path / "first").write_text("old")
    (tmp_path / "last").write_text("old")
    with pytest.raises(TypeError):
        write_together(
            {tmp_path / "first": b"new", tmp_path / "bad": None, tmp_path / "last": b"new"}
        )
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "first": "old",
        "last": "old",
    }


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    progress._display.cache_clear()
    with progress.working("Quick"):
        pass
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    for _ in progress.track(range(100), "Counting", 100):
        time.sleep(0.005)
    progress._display.cache_clear()
    assert ("Counting" in screen.getvalue()) == terminal
    assert "Quick" not in screen.getvalue()
