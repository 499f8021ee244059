import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from eqseek import SymbolicRegressor, load
from eqseek.export import replay

rng = np.random.default_rng(0)
x = np.round(rng.uniform(1, 5, 60), 3)
y = np.round(2 * x + rng.normal(0, 0.3, 60), 3)
LINE = ("--template", "a*x + b")


def write(header, row):
    Path("t.csv").write_text("\n".join([header, *map(row.format, x, y)]), "utf-8")


def test_the_inputs_errors_are_read_in_every_way_and_kept(eqseek):
    fitted = SymbolicRegressor(template="a*x0 + b").fit(x[:, None], y, sigma=0.2, x_sigma=0.1)
    slope = pytest.approx(fitted.constants_["a"].value)

    def found(*arguments):
        return json.loads(eqseek(*arguments, "--json").out)["constants"]["a"]["value"]

    write("x,y", "{} ± 0.1,{} ± 0.2")
    assert found("fit", "t.csv", *LINE) == slope
    write("x,dx,y,dy", "{},0.1,{},0.2")
    advice = "--target y --sigma dy --x-sigma x=dx"
    assert advice in eqseek("fit", "t.csv").err
    assert "--x-sigma x=dx" in eqseek("fit", "t.csv", *LINE, *advice.split()[:4]).err
    assert found("fit", "t.csv", *LINE, "--sigma", "dy", "--x-sigma", "dx") == slope
    assert found("fit", "t.csv", *LINE, *advice.split(), "--out", "m.json") == slope
    assert found("refit", "m.json", "t.csv") == slope
    assert found(*shlex.split(replay.command(load("m.json").result_, "t.csv", ()))[1:]) == slope
    assert eqseek("check", "m.json", "t.csv").status == 0
    assert "no input" in eqseek("fit", "t.csv", "--sigma", "dy", "--x-sigma", "y=dx").err


def test_a_tolerance_is_reported_without_errors(eqseek):
    write("x,y", "{},{}")
    printed = eqseek("fit", "t.csv", *LINE, "--tolerance", 0.01, "--out", "m.json").out
    assert "NOT MET" in printed and "±" not in printed
    summary = json.loads(eqseek("refit", "m.json", "t.csv", "--json").out)
    assert summary["within_tolerance"] is False and summary["chi_square"] is None
    assert eqseek("report", "m.json", "t.csv", "--out", "m.html").status == 0
    assert "NOT MET" in (page := Path("m.html").read_text("utf-8")) and "95%" not in page
    assert "no bands" in eqseek("predict", "m.json", "t.csv", "--band", "confidence").err
