"""The worked examples, run command by command, and the options behind them."""

import io
import json
import re
import shlex
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eqseek import load

EXAMPLES = Path(__file__).parents[2] / "examples"
RATES = (EXAMPLES / "rates.csv", "--groups", "catalyst", "--template", "k*A**n*exp(-E/T)")


def run_example(eqseek, name):
    script = (EXAMPLES / f"{name}.sh").read_text().replace("$here", EXAMPLES.as_posix())
    outcomes = [eqseek(*shlex.split(line)) for line in re.findall(r"^eqseek (.*)", script, re.M)]
    assert [outcome.status for outcome in outcomes] == [0] * len(outcomes), outcomes
    return [outcome.out for outcome in outcomes]


def test_the_background(eqseek):
    fit, latex, bands, _ = run_example(eqseek, "background")
    assert re.search(r"Verdict +noise-level(.|\n)*chi-square .* on 3\d degrees of freedom", fit)
    assert r"\pm" in latex
    table = pd.read_csv(io.StringIO(bands))
    assert list(table)[2:] == ["events_low", "events_high", "events_predicted"]
    mass = table["mass [TeV]"]
    np.testing.assert_allclose(table.iloc[:, -1], 1.1e8 * np.exp(-1.9 * mass) / mass**4.2, rtol=0.2)


def test_the_rate_law_and_the_command_that_its_report_gives(eqseek):
    run_example(eqseek, "rates")
    constants = load("rates.json").constants_
    assert len(constants) == 9
    assert constants["E"].value == pytest.approx(4200, abs=3 * constants["E"].stderr)
    assert constants["E"].unit == "K"
    command = unescape(
        re.search(r"<pre>eqseek (.*)</pre>", Path("rates.html").read_text("utf-8"))[1]
    )
    arguments = [EXAMPLES / w if w == "rates.csv" else w for w in shlex.split(command)]
    assert (
        json.loads(eqseek(*arguments, "--json").out)["constants"]["E"]["value"]
        == constants["E"].value
    )


def test_the_penguins_agree_with_a_regression_of_logarithms(eqseek):
    search, _, latex, _ = run_example(eqseek, "penguins")
    assert re.search(r"Constants +species(.|\n)*Chinstrap", search)
    assert "Gentoo" in latex
    table, constants = pd.read_csv(EXAMPLES / "penguins.csv"), load("penguins.json").constants_
    design = pd.get_dummies(table["species"], dtype=float)
    design["b"] = np.log(table["flipper_length_mm"] / 200)
    *levels, slope = np.linalg.lstsq(design, np.log(table["body_mass_g"]), rcond=None)[0]
    assert constants["b"].value == pytest.approx(slope, abs=constants["b"].stderr)
    masses = [constants[f"M[{species}]"].value for species in design.columns[:-1]]
    assert masses == pytest.approx(np.exp(levels), rel=0.02)


def test_the_copper(eqseek):
    fit, check, _, refit, fortran = run_example(eqseek, "copper")
    assert "47 unseen rows" in fit
    assert re.search(r"Poles +none found(.|\n)*Units +consistent", check)
    assert "double copper_expansion(double T)" in Path("copper.c").read_text()
    assert "on 236 rows" in refit
    assert "elemental function copper_expansion(T)" in fortran
    # NIST's certified model, a ratio of cubics, has a residual deviation of 0.082.
    assert load("copper_all.json").equation().rmse < 0.12


def test_options_reach_the_fit_and_groups_reach_predictions(eqseek):
    options = ("--start", "E=4000,n=1", "--bounds", "n=:1.4", "--shared", "n,E", "--out", "m.json")
    summary = json.loads(eqseek("fit", *RATES, *options, "--json").out)
    assert summary["constants"]["n"]["value"] == pytest.approx(1.4)
    assert (np.shape(summary["covariance"]), summary["degrees_of_freedom"]) == ((9, 9), 117)
    assert (
        pd.read_csv(io.StringIO(eqseek("predict", "m.json", RATES[0]).out)).notna().all(axis=None)
    )
    Path("new.csv").write_text(RATES[0].read_text().replace("cat-7", "cat-8"))
    status, _, err = eqseek("predict", "m.json", "new.csv")
    assert (status, "group 'cat-8' was not in the fitted data" in err) == (2, True)
    assert re.search(r"cat-8 +\d", eqseek("refit", "m.json", "new.csv").out)
    for command in (("refit", "new.csv"), ("report", "new.csv"), ("export", "--to", "c")):
        assert (
            "would overwrite the model"
            in eqseek(command[0], "m.json", *command[1:], "--out", "m.json").err
        )


def test_a_formula_can_be_checked_and_simplified_as_text(eqseek):
    found = json.loads(eqseek("check", "T**2/(A - 0.5)", RATES[0], "--json").out)
    assert found["poles"][0]["divisor"] == "A - 1/2"
    assert found["unit_faults"]
    goal = ("--range", "x=0:1,y=0:1", "--tolerance", "1e-6", "--max-evaluations", 200)
    assert eqseek("simplify", "x*y + 1e-9*exp(x)", *goal).out == "x*y\n"
    assert "give one for x" in eqseek("simplify", "x + x", "--tolerance", "0.1").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--sigma", "s"), "zero or negative in row 2 (line 3"),
        (("--template", "a*x", "--start", "a"), "NAME=VALUE"),
        (("--template", "a*x", "--bounds", "a=0:b"), "'b' where a number should be"),
        (("--units", "x=parsnips"), "unknown unit 'parsnips'"),
        (("--max-nesting", "zeta=1"), "'zeta'"),
        (("--sigma", "s", "--groups", "s"), "two roles"),
    ],
)
def test_bad_options(eqseek, options, message):
    Path("t.csv").write_text("x,s,y\n1,1,2\n2,0,4\n3,1,7\n4,1,8\n")
    status, _, err = eqseek("fit", "t.csv", *options)
    assert (status, message in err) == (2, True), err
