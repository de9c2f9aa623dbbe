import re

import pandas as pd
import pytest
from shared_files import ROOT

import occ
from occ.cli import main

FAULTS = ROOT / "tests/tables/faults"


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        (
            ["11-toi.csv"],
            [
                "candidates, from the NASA Exoplanet Archive's TOIs",
                "tic +tid",
                "radius +pl_rade +earthRad",
                "Kept 2 rows",
                "Dropped 1 row: ambiguous",
                "Dropped 1 row: no period",
            ],
        ),
        (["11-toi.csv", "--dispositions", "PC", "APC", "--where", "period < 2"], ["Kept 1 row"]),
        (["04-archive.csv"], ["radius +pl_radj +jupiterRad, as earthRad"]),
        (["03-ps.csv", "--units.period", "h"], ["pl_orbper +h, as d", "default_flag"]),
        (["07-vizier.fits"], ["E_Rp, e_rp_lc"]),
        (["01-merged.csv"], ["star_radius +radius +solRad", "radius is the star's"]),
        (["12-tic.csv", "--columns.hostname", "ID"], ["stars, from the TESS", "hostname +ID"]),
        (["17-matrix.csv"], ["map, from", "period +period +d"]),
    ],
)
def test_inspect_shows_the_kind_the_columns_and_the_dropped_rows(capsys, arguments, lines):
    assert main(["inspect", str(FAULTS / arguments[0]), *arguments[1:]]) == 0
    printed = capsys.readouterr().out
    assert [line for line in lines if not re.search(line, printed)] == [], printed


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("TCE_ID,Disp,period\n1-1,PC,3\n", "tces"),
        ("inj_au,inj_msini,recovered\n1,2,True\n", "injections"),
        ("au,msini,total\n1,1,0\n1,2,0\n2,1,0\n2,2,0\n", "map"),
    ],
)
def test_inspect_tells_the_other_kinds(capsys, tmp_path, text, kind):
    (tmp_path / "table").write_text(text)
    assert main(["inspect", str(tmp_path / "table")]) == 0
    assert f"table: {kind}" in capsys.readouterr().out


def test_inspect_shows_the_columns_of_a_table_that_it_refuses(capsys, tmp_path):
    (tmp_path / "mine.csv").write_text("Per,Rp\n3,0.1\n")
    assert main(["inspect", str(tmp_path / "mine.csv")]) == 1
    printed = capsys.readouterr()
    assert re.search("radius +Rp", printed.out)
    assert "Declare its unit" in printed.err


def test_an_analysis_takes_units_dispositions_and_where():
    stars = pd.DataFrame({"tic": range(900000001, 900001001), "radius": 695_700.0})
    choices = {"dispositions": ["PC", "CP", "APC"], "where": "period < 200"}
    cell = {"period_min": 10, "period_max": 80, "radius_min": 1, "radius_max": 20, "total": [0.1]}
    analysis = occ.run(
        {
            "stars": {"table": stars, "units": {"radius": "km"}},
            "planets": {"table": FAULTS / "11-toi.csv", "units": {"period": "20 d"}, **choices},
            "completeness": {"map": pd.DataFrame(cell)},
            "binned": {"period_edges": [10, 80], "radius_edges": [1, 20]},
        }
    )
    assert analysis.tables["candidates"]["period"].tolist() == pytest.approx([64, 34])
    assert analysis.tables["stars"]["radius"].mean() == pytest.approx(1)
