"""Every command that reads a table takes every kind."""

import gzip
import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest

FRAME = pd.DataFrame({"idle": [3, 1, 4, 1, 5, 9], "x": range(1, 7), "y": [2, 4, 6, 8, 10, 12]})
FIT = ("--template", "a*x", "--json")


@pytest.fixture
def book(eqseek):
    with pd.ExcelWriter("book.xlsx", engine="xlsxwriter") as writer:
        FRAME.assign(y=-FRAME["y"]).to_excel(writer, sheet_name="Other", index=False)
        FRAME.to_excel(writer, sheet_name="Run", index=False)
    return ("book.xlsx", "--sheet", "Run")


def test_a_sheet_serves_each_command(eqseek, book):
    found = json.loads(eqseek("fit", *book, *FIT, "--inputs", "x", "--out", "model.json").out)
    assert found["symbols"] == {"x": "x"}
    assert found["constants"]["a"]["value"] == pytest.approx(2)
    refitted = json.loads(eqseek("refit", "model.json", *book, "--json").out)
    assert refitted["constants"]["a"]["value"] == pytest.approx(2)
    assert eqseek("predict", "model.json", *book).out.splitlines()[1].startswith("3,1,2,")
    assert json.loads(eqseek("check", "2*x", *book, "--inputs", "x", "--json").out)["r2"] == 1
    assert "no sheet" in eqseek("report", "model.json", *book[:2], "Ran").err
    assert "no sheet" in eqseek("selftrain", *book[:2], "Ran").err


def test_an_error_says_which_sheet_was_read(eqseek, book):
    eqseek("fit", *book, *FIT, "--out", "model.json")
    for command in (["fit"], ["refit", "model.json"]):
        assert "read sheet 'Other'" in eqseek(*command, "book.xlsx", "--target", "z").err
    assert "read sheet 'Other'" in eqseek("predict", "model.json", book[0], "--groups", "z").err


@pytest.mark.parametrize("fault", ["1,,2", "1,hot,2"])
@pytest.mark.parametrize("command", ["refit", "report", "predict"])
def test_advice_names_only_the_commands_own_flags(eqseek, book, command, fault):
    eqseek("fit", *book, *FIT, "--out", "model.json")
    Path("new.csv").write_text(f"idle,x,y\n[m],[m],[m]\n1,1,2\n1,2,4\n{fault}\n")
    err = eqseek(command, "model.json", "new.csv").err
    flags = re.findall(r"(?<!`fit )--[a-z-]+", err)
    assert err and all(flag in eqseek(command, "--help").out for flag in flags)


def test_none_is_a_group_and_a_missing_group_is_not(eqseek):
    slopes = {"None": 1, "Pt": 2, "NA": 3, "#N/A": 4}
    rows = "".join(f"{x},{g},{k * x}\n" for g, k in slopes.items() for x in (1, 2, 3, 4))
    Path("t.csv").write_text("x,g,y\n" + rows + ",,\n")
    fit = ("fit", "t.csv", *FIT, "--groups", "g")
    assert "'g' has a missing value in row 9" in eqseek(*fit).err
    found = json.loads(eqseek(*fit, "--drop-missing", "--out", "model.json").out)
    assert list(found["constants"]) == ["a[None]", "a[Pt]"]
    lines = eqseek("predict", "model.json", "t.csv").out.splitlines()[1:]
    assert [line.endswith(",") for line in lines] == [False] * 8 + [True] * 9


def test_a_dash_is_standard_input(eqseek, monkeypatch):
    data = gzip.compress(FRAME.to_csv(index=False).encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert json.loads(eqseek("fit", "-", *FIT).out)["rows"] == 6
    status, _, err = eqseek("fit", "-")
    assert (status, "standard input is empty" in err) == (2, True)


def test_an_original_nist_file(eqseek):
    path = Path(__file__).with_name("Misra1a.dat")  # from NIST's Statistical Reference Datasets
    form = ("--template", "b1*(1 - exp(-b2*x))", "--json")
    constants = json.loads(eqseek("fit", path, "--target", "y", *form).out)["constants"]
    assert constants["b1"]["value"] == pytest.approx(2.3894212918e02, 1e-6)
    assert constants["b2"]["stderr"] == pytest.approx(7.2668688436e-06, 1e-4)
