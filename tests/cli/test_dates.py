"""A model of dates, through every command and export."""

import json
import runpy
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from programs import run
from python_calamine import CalamineWorkbook

START, LATER = datetime(2024, 1, 20, 6), datetime(2024, 1, 23, 18)
BUDGET = "--seed", 0, "--max-evaluations", 3000, "--jobs", 1


def law(days):
    return 5 + 2 * days


def write(name, start=START, law=law, form="%d/%m/%Y %H:%M"):
    rows = (f"{start + timedelta(k / 2):{form}},{law(k / 2):.6f}\n" for k in range(20))
    Path(name).write_text("when,y\n" + "".join(rows))


@pytest.fixture
def fitted(eqseek):
    write("table.csv")
    return eqseek("fit", "table.csv", "--out", "model.json", "--json", *BUDGET)


def test_the_origin_and_the_unit_are_told_and_stored(fitted):
    axis = {"origin": "2024-01-20T06:00:00", "unit": "days"}
    assert "days since 2024-01-20T06:00:00" in fitted.err
    assert json.loads(fitted.out)["times"] == {"when": axis}
    stored = json.loads(Path("model.json").read_text())["columns"][0]["time"]
    assert stored == axis | {"order": "dmy"}


@pytest.mark.parametrize("cell", ["01/02/2024 06:00", "2024-02-01T06:00", "202402010600"])
def test_predict_counts_from_the_models_origin(eqseek, fitted, cell):
    Path("new.csv").write_text(f"when\n{cell}\n")
    status, out, err = eqseek("predict", "model.json", "new.csv", "--band", "confidence")
    assert status == 0, err
    assert out.splitlines()[1].startswith(cell)
    assert float(out.split(",")[-1]) == pytest.approx(law(12))


@pytest.mark.parametrize(
    ("cell", "status", "message"),
    [
        ("2025-01-01", 0, "far outside the fitted range ('when' from 2024-01-20T06:00:00 to"),
        ("2024-01-22T10:00Z", 2, "dates with a time zone"),
        ("45313", 2, "no date or time"),
    ],
)
def test_other_times_get_a_word(eqseek, fitted, cell, status, message):
    Path("new.csv").write_text(f"when,x\n{cell},1\n")
    outcome = eqseek("predict", "model.json", "new.csv")
    assert (outcome.status, message in outcome.err) == (status, True), outcome.err


def test_check_and_report_take_dates(eqseek, fitted):
    write("later.csv", LATER, lambda days: law(days + 3.5))
    assert json.loads(eqseek("check", "model.json", "later.csv", "--json").out)["rmse"] < 1e-6
    assert json.loads(eqseek("check", "5 + 2*when", "table.csv", "--json").out)["rmse"] < 1e-6
    assert eqseek("report", "model.json", "later.csv").status == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert "when is in days since 2024-01-20T06:00:00" in page and "--date-order dmy" in page


def test_a_refit_keeps_the_origin_unless_the_experiment_starts_anew(eqseek):
    write("table.csv", law=lambda days: 3.3 * days**2)
    eqseek("fit", "table.csv", "--template", "a*when**2", "--out", "model.json")
    for shift, origin in ((3.5, START), (0, LATER)):
        write("new.csv", LATER, lambda days, shift=shift: 4.7 * (days + shift) ** 2)
        found = json.loads(eqseek("refit", "model.json", "new.csv", "--json").out)
        assert found["times"]["when"]["origin"] == origin.isoformat()
        assert found["constants"]["a"]["value"] == pytest.approx(4.7)


def test_python_and_the_documents(eqseek, fitted):
    eqseek("export", "model.json", "--to", "python", "--out", "law.py")
    predict = runpy.run_path("law.py")["predict"]
    for given in (LATER, [LATER.isoformat()], np.datetime64(LATER, "ns"), 3.5):
        assert predict(given) == pytest.approx(law(3.5))
    assert predict(20240123) == predict("20240123") == pytest.approx(law(2.75))
    assert "days since 2024-01-20" in eqseek("export", "model.json", "--to", "latex").out
    assert "days since 2024-01-20" in eqseek("export", "model.json", "--to", "sympy").err


def test_python_takes_clocks(eqseek):
    Path("table.csv").write_text("t,y\n14:05:00,1\n14:06:00,3\n14:08:00,7\n14:09:30,10\n")
    eqseek("fit", "table.csv", "--template", "a + b*t", "--out", "model.json")
    eqseek("export", "model.json", "--to", "python", "--out", "law.py")
    predict, clock = runpy.run_path("law.py")["predict"], timedelta(hours=14, minutes=7)
    for given in ("14:07:00", [clock], np.timedelta64(clock), (datetime.min + clock).time()):
        assert predict(given) == pytest.approx(5)


def test_c_and_fortran_take_unix_time(eqseek, fitted):
    seconds = f"{LATER.replace(tzinfo=UTC).timestamp():.0f}"
    mains = {
        "c": f'#include <stdio.h>\nint main(void) {{ printf("%f", predict({seconds})); }}\n',
        "fortran": f"use predict_module\nprint *, predict({seconds}d0)\nend\n",
    }
    for to, compiler, file in (("c", "gcc", "law.c"), ("fortran", "gfortran", "law.f90")):
        Path(file).write_text(eqseek("export", "model.json", "--to", to).out + mains[to])
        run(compiler, file, "-o", "law", "-lm")
        assert float(run(Path("law").resolve())) == pytest.approx(law(3.5))


def test_a_spreadsheet_takes_its_own_dates(eqseek, fitted):
    text = eqseek("export", "model.json", "--to", "excel").out
    serial = (LATER - datetime(1899, 12, 30)) / timedelta(1)
    assert eval(text[1:], {"A2": serial, "ROUND": round}) == pytest.approx(law(3.5))
    eqseek("export", "model.json", "--to", "excel", "--out", "law.xlsx")
    book = CalamineWorkbook.from_path("law.xlsx")
    rows = book.get_sheet_by_name("formula", load_merged_cells=False).to_python()
    assert rows[1] == [START, pytest.approx(law(0))]


def test_a_model_with_a_false_origin_is_damaged(eqseek, fitted):
    path = Path("model.json")
    path.write_text(path.read_text().replace("2024-01-20T06:00:00", "2024-01-20 */"))
    assert "damaged" in eqseek("export", "model.json", "--to", "c").err
