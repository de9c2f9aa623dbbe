import pandas as pd
import pytest

import occ

TCES = """TCE_ID KIC Disp Score NTL period Expected_MES MES Rp
000757280-01 757280 PC 0.9 0 100 "" 9 1.5
757280-2 757280 fp 0.0 1 200 "" 8 0
012984200-01 12984200 FP 0.1 1 300 "" 7.5 2
"""


@pytest.fixture
def table(tmp_path):
    (tmp_path / "tces.txt").write_text(TCES)
    return tmp_path / "tces.txt"


def test_names_and_types(table):
    tces = occ.read_tces(table)
    assert " ".join(tces.columns) == "tce_id kepid disposition score ntl period mes radius"
    assert tces.loc[2].tolist() == ["000757280-02", 757280, "FP", 0, 1, 200, 8, 0]
    pd.testing.assert_frame_equal(occ.read_tces(tces), tces)
    assert occ.read_tces(tces.drop(columns="kepid"))["kepid"].equals(tces["kepid"])


@pytest.mark.parametrize(
    "text",
    [
        "# remark\nTCE_ID\n000757280-02\n012984200-01\n",
        '\ufeffMy list;\r\n"757280-02";\r\n\r\n 12984200-1 ;\r\n',
        "row,tce_id\n1,757280-02\n2,12984200-01\n",
    ],
)
def test_lists_match_without_their_zeros(table, tmp_path, text):
    (ids := tmp_path / "ids.txt").write_bytes(text.encode())
    assert occ.read_tces(table, keep=ids)["period"].tolist() == [200, 300]
    left = occ.read_tces(table, drop=ids)
    assert (left["period"].tolist(), left.attrs["dropped"]) == ([100], {"on the drop list": 2})


def test_lists_of_stars_and_empty_lists(table, tmp_path):
    assert occ.read_tces(table, drop=["000757280"])["period"].tolist() == [300]
    for text in ("TCE_ID\n", "# none\n"):
        (tmp_path / "ids.txt").write_text(text)
        assert len(occ.read_tces(table, drop=tmp_path / "ids.txt")) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("757280-01\nJan-57\n", '"Jan-57" is not an ID'),
        ("7.57E+05\n757281\n", "is not an ID"),
        ("757280-01\n757280\n", "only one kind"),
        ("", "empty"),
        ("a,b\n1,2\n", "one ID a line"),
    ],
)
def test_bad_lists(tmp_path, text, message):
    (tmp_path / "ids.txt").write_text(text)
    with pytest.raises(occ.InputError, match=f"ids.txt: .*{message}"):
        occ.read_ids(tmp_path / "ids.txt")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("757280-2", "757280-1", "duplicate tce_id"),
        ("757280-2", "757280", "not of the form"),
        ("fp", "EB", r"unknown disposition \(tce_id 000757280-02"),
        ("0.9 0", "0.9 2", "unknown ntl"),
        ("0.9", "9", "impossible score"),
        ("Disp", "Verdict", "no column disposition"),
    ],
)
def test_bad_tables(table, old, new, message):
    table.write_text(TCES.replace(old, new))
    with pytest.raises(occ.InputError, match=message):
        occ.read_tces(table)


def test_real_tables(shared):
    folder = shared / "data/dr25"
    table, drop = folder / "kplr_dr25_inv_tces_sg.txt.gz", folder / "kplr_droplist_inv.txt"
    plain = pd.read_csv(table, sep=" ", comment="#")
    kept = plain[~plain["TCE_ID"].isin(drop.read_text().split())]
    assert occ.read_tces(table, drop)["tce_id"].tolist() == kept["TCE_ID"].tolist()
    assert occ.read_tces(folder / "kplr_dr25_inj2_tces.txt.gz")["expected_mes"].count() == 18_897
    assert len(occ.read_ids(folder / "DR25_DEModel_NoisyTargetList.txt")) == 8629
    on_target = folder / "DR25-Injected-Recovered-OnTarget-Planet-TCEs-1-1-Prat.txt"
    assert set(occ.read_ids(on_target)) == set(on_target.read_text().split())
