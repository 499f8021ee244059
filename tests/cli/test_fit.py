import io
import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eqseek import load
from eqseek.run import driver, study

PENDULUM = Path(__file__).parents[2] / "examples" / "pendulum.csv"
QUICK = ("--seed", "0", "--jobs", "1", "--max-evaluations", "2000")


def write_law(header):
    X = np.random.default_rng(0).uniform(1, 5, (40, 2))
    table = np.column_stack([X, 2.7 * X[:, 0] ** 2 / X[:, 1]])
    np.savetxt("law.csv", table, delimiter=",", header=header, comments="", encoding="utf-8")
    return table


def test_the_result_in_a_pipe(eqseek):
    status, out, _ = eqseek("fit", PENDULUM, *QUICK)
    assert status == 0
    assert re.search(r"^period = 6\.\d+\*.*length.*gravity", out, re.MULTILINE)
    assert re.search(r"^> +\d+ +0\.99", out, re.MULTILINE)
    assert re.search(r"c1 = 6\.\d+ ± 0\.00", out)
    assert re.search(r"R² +0\.99\d+ on 60 rows\nVerdict +noise-level", out)
    assert "\x1b" not in out


def test_the_printed_flags_replay_the_run(eqseek):
    first = eqseek("fit", PENDULUM, "--jobs", 1, "--max-evaluations", 500).out
    flags = re.search(r"Replay +(.*)", first)[1].split()
    again = eqseek("fit", PENDULUM, *flags).out
    assert again.partition("Search")[0] == first.partition("Search")[0]


def test_json_and_the_saved_model_agree(eqseek):
    table = write_law("flow rate,T (°C),温度")
    summary = json.loads(eqseek("fit", "law.csv", *QUICK, "--json", "--out", "model.json").out)
    assert (summary["target"], summary["rows"], summary["verdict"]) == ("温度", 40, "exact")
    assert summary["formula"] in [member["formula"] for member in summary["front"]]
    variables = dict(zip(summary["symbols"].values(), table.T, strict=False))
    np.testing.assert_allclose(eval(summary["formula"], variables), table[:, 2], rtol=1e-12)
    predictions = load("model.json").predict(pd.read_csv("law.csv").iloc[:, :2])
    np.testing.assert_allclose(predictions, table[:, 2], rtol=1e-12)


def test_names_are_shown_as_they_are_and_drive_nothing(eqseek):
    write_law("[bold]a[/x],b\x1b[31m,[red]y\x1b[2J")
    _, out, _ = eqseek("fit", "law.csv", *QUICK)
    assert "bold_a_x is '[bold]a[/x]'" in out
    assert "[red]y\\x1b[2J = " in out
    assert "\x1b" not in out


def test_error_bars_set_the_standard_errors(eqseek):
    x = np.arange(1.0, 31)
    y = 2.7 * x + np.random.default_rng(0).normal(0, 0.5, 30)
    pd.DataFrame({"x": x, "y": y, "yerr": 0.5}).to_csv("bars.csv")
    _, out, err = eqseek("fit", "bars.csv", "--sigma", "yerr", *QUICK, "--json")
    assert "index column" in err
    stderr = json.loads(out)["constants"]["c1"]["stderr"]
    assert stderr == pytest.approx(0.5 / np.linalg.norm(x), rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "cannot read 'absent.csv'"),
        (".", "cannot read '.'"),
        ("law.csv --target z", "no column 'z'"),
        ("law.csv --operators +,zeta", "unknown operator 'zeta'"),
        ("law.csv --time-limit -1", "time"),
        ("law.csv --time-limit soon", "--time-limit"),
        ("law.csv --out absent/model.json", "cannot write"),
        ("law.csv --out .", "not a plain file"),
        ("law.csv --out ./law.csv", "would overwrite the table"),
        ("law.csv --out a.json --checkpoint ./a.json", "would overwrite the checkpoint"),
        ("law.csv --targt y", "--target"),
        ("", "TABLE"),
    ],
)
def test_bad_input_is_one_line_before_the_search(eqseek, monkeypatch, arguments, message):
    monkeypatch.setattr(study, "discover", lambda *_: pytest.fail("the search started"))
    write_law("a,b,y")
    status, out, err = eqseek("fit", *arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_failed_save_still_prints_the_result(eqseek, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    status, out, err = eqseek("fit", PENDULUM, *QUICK, "--out", "model.json")
    assert status == 1
    assert "period = " in out
    assert "not saved" in err


@pytest.mark.parametrize("is_batch", [False, True])
def test_a_request_to_end_prints_and_saves_the_best_so_far(eqseek, monkeypatch, is_batch):
    def press(progress):
        if progress.evaluations and is_batch:
            signal.raise_signal(signal.SIGTERM)
        elif progress.evaluations:
            raise KeyboardInterrupt

    discover = driver.discover
    monkeypatch.setattr(study, "discover", lambda job: discover(replace(job, observe=press)))
    status, out, _ = eqseek("fit", PENDULUM, *QUICK, "--out", "model.json")
    assert status == 0
    assert "Interrupted" in out
    assert f"period = {load('model.json').formula_}\n" in out


def test_a_terminal_gets_the_live_front(eqseek, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    _, out, _ = eqseek("fit", PENDULUM, *QUICK, "--json")
    assert "formula" in terminal.getvalue()
    assert "Ctrl-C" in terminal.getvalue()
    assert json.loads(out)["target"] == "period"


FEATURES = {"eqseek.dynamics", "eqseek.shapes", "eqseek.kernels.hinges", "eqseek.search.sums"}


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["fit", "--help"], {"numba", "numpy"}),
        (
            ["fit", str(PENDULUM), *QUICK, "--json"],
            {"sklearn", "sympy", "pandas", "bs4"} | FEATURES,
        ),
    ],
)
def test_slow_libraries_are_not_imported(arguments, unwanted):
    code = f"import sys, eqseek.cli as c; assert not c.main({arguments}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1]
    assert not unwanted & set(modules.split())
