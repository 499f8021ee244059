"""Files as labs write them, each of which holds y = 2.5*x + 1."""

import io
import json
import re
import shlex
from datetime import datetime, timedelta
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from eqseek import load

XS = [1.5 + 0.37 * k + 0.01 * k * k for k in range(12)]
START = datetime(2024, 3, 18, 21)
LINE = ("--template", "a*x + b")


def write(header, row, xs=XS):
    """In `row`, t is the time at x hours."""
    rows = [row.format(x=x, y=2.5 * x + 1, t=START + timedelta(hours=x - XS[0])) for x in xs]
    Path("lab.txt").write_text("\n".join([header, *rows]) + "\n")
    return "lab.txt"


def fit(eqseek, *arguments):
    status, _, err = eqseek("fit", *arguments, "--jobs", 1, "--out", "model.json")
    assert status == 0, err
    return load("model.json"), err


@pytest.mark.parametrize(
    ("header", "row", "empty"),
    [
        ("X_Value\tx\ty\tComment", "\t{x}\t{y}", "X_Value"),
        ("x,ch2,y", "{x},NaN,{y}", "ch2"),
        ("x,y,Notes", "{x},{y},", "Notes"),
    ],
)
def test_an_empty_column_is_left_out(eqseek, header, row, empty):
    model, notes = fit(eqseek, write(header, row), *LINE)
    assert (model.result_.columns, model.result_.target) == (("x",), "y")
    assert f"left out column {empty!r}, which has no values" in notes


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("x,y,gone", "{x},{y},", ()),
        ("x,y,gone,Notes", "{x},{y},,", ()),
        ("gone,y", ",{y}", ()),
        ("gone,x,y", ",{x},{y}", ("--require", "gone")),
    ],
)
def test_an_empty_column_that_is_needed_is_refused(eqseek, header, row, options):
    assert "'gone' has no values" in eqseek("fit", write(header, row), *options).err


@pytest.mark.parametrize(
    ("header", "row", "name"),
    [
        ("Date,Time,y", "{t:%d/%m/%Y},{t:%H:%M:%S},{y}", "Date Time"),
        ("Time;Date;y", "{t:%I:%M:%S %p};{t:%d.%m.%Y};{y}", "Time Date"),
        ("day,clock,y", "{t:%Y%m%d},{t:%H:%M:%S},{y}", "day clock"),
        ("", "{t:%Y-%m-%d} {t:%H:%M:%S} {y}", "x0 x1"),
    ],
)
def test_a_date_and_a_clock_are_one_input(eqseek, header, row, name):
    template = f"a*{name.replace(' ', '_')} + b"
    model, _ = fit(eqseek, write(header, row), "--template", template)
    assert (model.result_.columns, model.times_[name].origin) == ((name,), START.isoformat())
    assert model.constants_["a"].value == pytest.approx(2.5)

    assert eqseek("report", "model.json", "lab.txt", "--out", "page.html").status == 0
    command = re.search(r"<pre>eqseek (.*)</pre>", Path("page.html").read_text("utf-8"))[1]
    again = json.loads(eqseek(*shlex.split(unescape(command)), "--json").out)
    assert again["constants"]["a"]["value"] == pytest.approx(2.5)

    later = [3, 7.25, 9]
    table = pd.read_csv(io.StringIO(eqseek("predict", "model.json", write(header, row, later)).out))
    assert table.shape == (3, 4)
    np.testing.assert_allclose(table.iloc[:, -1], 2.5 * np.array(later) + 1)


def test_a_date_and_a_clock_stay_apart_if_either_is_named(eqseek):
    table = write("Date,Time,y", "{t:%Y-%m-%d},{t:%H:%M:%S},{y}")
    model, _ = fit(eqseek, table, "--inputs", "Date,Time", "--max-evaluations", 1)
    assert model.result_.columns == ("Date", "Time")


def test_a_stamp_that_lacks_its_clock_is_missing(eqseek):
    path = Path(write("Date,Time,y", "{t:%Y-%m-%d},{t:%H:%M:%S},{y}"))
    path.write_text(path.read_text().replace("21:00:00", ""))
    assert "'Date Time' has a missing value in row 1 (line 2" in eqseek("fit", path).err


@pytest.mark.parametrize("row", ["{x} {y}  # bumped the table, 2 cm", "{x},{y} # redo"])
def test_a_remark_after_a_row(eqseek, row):
    model, _ = fit(eqseek, write("x,y" if "}," in row else "x y", row), *LINE)
    assert [c.value for c in model.constants_.values()] == pytest.approx([2.5, 1])


@pytest.mark.parametrize("gap", ["---", "<NA>", "missing", "-nan(ind)", "1.#QNAN", "-1.#IND"])
def test_other_programs_words_for_no_value(eqseek, gap):
    table = write(f"x,y\n1,3.5\n1.2,{gap}", "{x},{y}")
    assert "dropped 1 of 14 rows" in fit(eqseek, table, *LINE, "--drop-missing")[1]


@pytest.mark.parametrize(
    "titles",
    [
        "2024-01-20\n2024-01-21\n2024-01-22",
        "2024-01-20 10:00:00\n2024-01-21 10:00:00",
        "Start,2024-01-20\nEnd,2024-01-21",
    ],
)
@pytest.mark.parametrize("count", [1, 2, 12])
def test_dates_above_a_short_table_are_titles(eqseek, titles, count):
    fit(eqseek, write("x,y", "{x},{y}"), *LINE)
    out = eqseek("predict", "model.json", write(f"{titles}\nx,y", "{x},{y}", XS[:count])).out
    table = pd.read_csv(io.StringIO(out))
    np.testing.assert_allclose(table["y_predicted"], 2.5 * np.array(XS[:count]) + 1)


def test_variables_in_rows_are_refused(eqseek):
    pd.DataFrame({"x": XS, "z": XS[::-1], "y": np.square(XS)}).T.to_csv("lab.txt", header=False)
    assert "save its transpose" in eqseek("fit", "lab.txt").err


@pytest.mark.filterwarnings("error")
def test_infinities_in_the_first_line_give_only_the_refusal(eqseek):
    assert "infinite value in row 1" in eqseek("fit", write("inf,inf", "{x},{y}")).err


def test_an_input_of_uncalculated_formulas_is_not_left_out(eqseek):
    with xlsxwriter.Workbook("lab.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "twice", "y"])
        for row, x in enumerate(XS, 1):
            sheet.write_row(row, 0, [x, f"=2*A{row + 1}", 2.5 * x + 1])
    status, _, err = eqseek("fit", "lab.xlsx")
    assert status == 2 and "'twice' has no values" in err and "never calculated" in err
