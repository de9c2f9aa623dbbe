"""Whole processes, as a user starts them."""

import os
import subprocess
import sys
import tomllib
import venv
from functools import partial

import pytest
from released import PYTHONS
from shared_files import ROOT
from timing import best_of, fastest

import occ


def seconds(benchmark, *arguments, rounds=3):
    command = [sys.executable, *map(str, arguments)]
    return fastest(
        benchmark, lambda: subprocess.run(command, check=True, capture_output=True), rounds
    )


def test_import(benchmark, record):
    record("import occ", seconds(benchmark, "-c", "import occ", rounds=10), "s", at_most=0.3)


def test_help(benchmark, record):
    record("occ --help", seconds(benchmark, "-m", "occ", "--help", rounds=10), "s", at_most=0.3)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A Python with this checkout as a user installs it, and with the release's library versions.

    The editable install would not do. It runs ninja and may compile its source at each start, and
    xarray imports the dask that the tests bring.
    """
    if given := os.environ.get("OCC_INSTALLED_PYTHON"):
        return given
    folder = tmp_path_factory.mktemp("installed")
    frozen = [PYTHONS["released"], "-m", "pip", "freeze", "--exclude", "occ-rates"]
    (folder / "versions.txt").write_bytes(subprocess.check_output(frozen))
    venv.create(folder, with_pip=True)
    python = folder / "bin/python"
    install = [python, "-m", "pip", "install", "--quiet", "--constraint", folder / "versions.txt"]
    subprocess.run([*install, ROOT], check=True)
    return python


@pytest.mark.parametrize(
    ("command", "speed_up"),
    [
        ("demo", 2),
        ("run kepler_gk.toml --no-report", 2),
        ("run kepler_gk.toml", 2),
        ("run kepler_gk_fitted.toml --no-report", None),
        ("run kepler_gk_fitted.toml", None),
        ("run petigura2013.toml --no-report", None),
        ("run petigura2013.toml", None),
    ],
)
def test_beside_the_release(record, shared, installed, tmp_path, command, speed_up):
    def run(python, folder):
        arguments = [python, "-m", "occ", *command.split(), "--out", tmp_path / folder]
        subprocess.run(arguments, cwd=shared / "analyses", check=True, capture_output=True)

    ours, released = best_of(
        4, partial(run, installed, "ours"), partial(run, PYTHONS["released"], "released")
    )
    record(f"occ {command}", ours, "s")
    record("  against the release", released / ours, "x", at_least=speed_up)


def test_the_variations_of_tables_2_to_4(benchmark, record, shared, monkeypatch):
    monkeypatch.chdir(shared / "analyses")
    settings = tomllib.loads((shared / "analyses/kepler_gk_fitted.toml").read_text())
    stars = occ.read_stars(settings["stars"]["table"])
    # Neither the on-target injections nor these stars' DR25 radii are among the real files.
    settings["completeness"] = {"injected": occ.simulate_injections(stars, seed=1)}
    other = {
        "stars": {"table": stars.assign(radius=0.95 * stars["radius"]), "where": "radius <= 1.35"}
    }
    settings["variations"] = {
        "radius resampled": {"planets": {"resample": "radius"}},
        "no reliability uncertainty": {"reliability": {"uncertainty": False}},
        "other stellar properties": other,
        "score cut": {"planets": {"score_cut": 0.9}, "reliability": {"effectiveness": "constant"}},
        "no vetting": {"completeness": {"vetting": "none"}},
        "no smearing": {"completeness": {"smear": False}},
    }
    record(
        "The variations of Tables 2 to 4, every rate fitted",
        fastest(benchmark, lambda: occ.run(settings), 2),
        "s",
        at_most=30,
    )
