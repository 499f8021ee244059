"""What a result says about repeating it is true."""

import json
import re
import shlex
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from eqseek import load
from eqseek.export.replay import with_flags

QUICK = ("--seed", "0", "--jobs", "1", "--max-evaluations", "500")
A = np.random.default_rng(0).uniform(1, 5, 30)


def recipes(eqseek, *arguments):
    assert eqseek("report", "model.json", *arguments).status == 0
    page = Path("report.html").read_text(encoding="utf-8").partition("How to reproduce it")[2]
    return [unescape(text) for text in re.findall(r"<pre>(.*?)</pre>", page, re.DOTALL)]


def test_the_report_repeats_a_run_on_a_later_sheet_with_gaps(eqseek):
    tables = [pd.DataFrame({"index": np.arange(1, 31), "a": A, "y": y}) for y in (A**2, 3 / A)]
    tables[1]["y"] *= tables[1]["index"]
    tables[1].loc[4, "a"] = np.nan
    with xlsxwriter.Workbook("book.xlsx") as book:
        for name, table in zip(("one", "two"), tables, strict=True):
            sheet = book.add_worksheet(name)
            for place, column in enumerate(table):
                sheet.write_column(0, place, [column, *table[column].astype(object).fillna("")])
    reading = ("book.xlsx", "--sheet", "two", "--drop-missing")
    eqseek("fit", *reading, "--inputs", "index,a", *QUICK, "--out", "model.json")
    command, script = recipes(eqseek, *reading)
    exec(script, names := {"table": tables[1]})
    again = json.loads(eqseek(*shlex.split(command)[1:], "--json").out)
    assert again["formula"] == names["model"].formula_ == "3*index/a"


def test_a_tables_name_stays_one_word_and_is_no_flag():
    line = with_flags("fit", "--a; b=c.csv", {"target": "y"})
    assert shlex.split(line) == ["eqseek", "fit", "./--a; b=c.csv", "--target", "y"]


def test_a_resumed_run_offers_no_replay(eqseek):
    pd.DataFrame({"a": A, "y": np.sin(9 * A) + A**A}).to_csv("law.csv", index=False)
    words = (
        "fit",
        "law.csv",
        *QUICK,
        "--checkpoint",
        "run.json",
        "--resume",
        "--out",
        "model.json",
    )
    assert "Replay" in eqseek(*words).out
    assert "Replay" not in eqseek(*words).out
    assert recipes(eqseek, "law.csv") == []


@pytest.mark.parametrize("role", ["sigma", "weights", "sample_weight"])
def test_each_flag_gives_its_column_that_role(eqseek, role):
    w = np.arange(30) % 3 + 1.0
    table = pd.DataFrame({"a": A, "w": w, "y": 2 * A + np.cos(99 * A)})
    table.to_csv("law.csv", index=False)
    flag = "--" + role.replace("_", "-")
    eqseek("fit", "law.csv", flag, "w", "--template", "k*a", "--out", "model.json")
    weights = w**-2 if role == "sigma" else w
    slope = np.sum(weights * A * table["y"]) / np.sum(weights * A**2)
    assert load("model.json").constants_["k"].value == pytest.approx(slope, rel=1e-8)
