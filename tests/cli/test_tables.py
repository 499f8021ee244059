"""Every command that reads a table takes every kind."""

import gzip
import io
import json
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
