"""What can be done with a fitted system, in Python and from the command line."""

import io
import json
import pickle
import re
import shlex
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.integrate import solve_ivp
from sklearn.base import clone

from eqseek import InputError, SymbolicDynamics, load
from eqseek.cli import main

PELTS = Path(__file__).parents[2] / "examples" / "hare_lynx.csv"
PREDATION = ["hare' = a*hare - b*hare*lynx", "lynx' = d*hare*lynx - c*lynx"]
T = np.linspace(0, 5, 40)


def solved(rates, start, t, *inputs):
    return solve_ivp(rates, t[[0, -1]], start, t_eval=t, rtol=1e-10, atol=1e-12, args=inputs).y.T


def forced(t, y, u):
    return [0.5 * y[1] + 0.25 * np.sin(t), 2 * u(t) - 1.5 * y[0]]


@pytest.fixture(scope="module")
def pelts():
    return SymbolicDynamics(template=PREDATION, noise="additive").fit(pd.read_csv(PELTS), "year")


@pytest.fixture(scope="module")
def driven():
    """Its names are the wrappers' own words, or would end a comment."""
    X = solved(forced, [1, 0], T, lambda t: t / 5)
    table = pd.DataFrame({"y": X[:, 0], "u": T / 5, "v */ <b>": X[:, 1]})
    template = "y' = a*v_b + b*sin(t); v_b' = c*u - d*y; y(0) = y0"
    return SymbolicDynamics(template=template, inputs=["u"]).fit(table, T)


@pytest.fixture
def eqseek(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        found, (out, err) = main(list(map(str, arguments))), capsys.readouterr()
        assert found == status, err
        return err if status else out

    return run


def test_the_printed_equations_are_the_model(pelts):
    rates = sympy.lambdify([sympy.symbols("hare lynx")], pelts.sympy())
    path = pelts.simulate([50, 10], T)
    np.testing.assert_allclose(path, solved(lambda _, y: rates(y), [50, 10], T), rtol=1e-7)
    np.testing.assert_allclose(pelts.predict(path), np.transpose(rates(path.T)), rtol=1e-12)
    np.testing.assert_allclose(pelts.simulate(path[-1], T[::-1])[-1], [50, 10], rtol=1e-7)
    frame = pd.DataFrame({"lynx": [10.0], "hare": [50.0]})
    np.testing.assert_allclose(pelts.predict(frame)[0], rates([50, 10]))


def test_a_band_is_the_delta_methods_where_that_holds(pelts):
    t, (a, b, d, c) = T[:9] / 4, [each.value for each in pelts.constants_.values()]

    def path(p):
        return solved(
            lambda _, y: [y[0] * (p[0] - p[1] * y[1]), y[1] * (p[2] * y[0] - p[3])], [50, 10], t
        )

    p = np.array([a, b, d, c])
    slopes = np.array([(path(p + h) - path(p - h)) / 2e-5 for h in 1e-5 * np.eye(4)])
    errors = np.sqrt(np.einsum("itk,ij,jtk->tk", slopes, pelts.covariance_, slopes))
    values, low, high = pelts.simulate([50, 10], t, band=True)
    np.testing.assert_allclose((high - low) / 2, 2.03 * errors, rtol=0.12)
    wide = pelts.band([50, 10], t, kind="prediction")
    assert np.all((wide[0] < low) & (low <= values) & (high < wide[1]))


def test_a_simulation_says_when_it_blows_up():
    model = SymbolicDynamics(template="x0' = k*x0**2").fit(1 / (10 - T), T)
    with pytest.warns(RuntimeWarning, match="blows up.* at t = 2;"):
        path = model.simulate([0.5], [0, 1, 1, 3])
    np.testing.assert_allclose(path[:, 0], [0.5, 1, 1, np.nan])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1], T, 0), "give one for each of y, v"),
        (({"w": 1}, T, 0), "no state"),
        (([1, np.nan], T, 0), "no NaN"),
        (([1, 0], [0, 2, 1], 0), "sort them"),
        (([1, 0], T), "driven by u"),
        (([1, 0], T, T[1:]), "one for each time"),
    ],
)
def test_a_simulation_refuses_bad_input(driven, arguments, cause):
    with pytest.raises(InputError, match=cause):
        driven.simulate(*arguments)


def test_saved_pickled_and_refitted(pelts, driven, tmp_path):
    for model, inputs in ((pelts, None), (driven, np.cos)):
        model.save(tmp_path / "model.json")
        for twin in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
            assert (type(twin), twin.summary()) == (SymbolicDynamics, model.summary())
            np.testing.assert_array_equal(twin.band(None, T, inputs), model.band(None, T, inputs))
    assert b"eqseek.dynamics" not in pickle.dumps(pelts)
    assert not hasattr(clone(pelts), "result_")
    X = solved(lambda _, y: [y[0] * (1 - 0.1 * y[1]), y[1] * (0.05 * y[0] - 2)], [30, 5], T)
    new = pelts.refit(X, T)
    assert new.equations_ == {"hare": "hare - 0.1*hare*lynx", "lynx": "0.05*hare*lynx - 2.0*lynx"}
    assert new.score(X, T) == pytest.approx(1)
    assert pelts.score(X, T) < 0.8


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"pick": 0', '"pick": 3'),
        ('"hare": "a*hare', '"fox": "a*hare'),
        ("a*hare - ", "__import__('os') - "),
        ('"floors": [', '"floors": [1, '),
        ('"slopes": [', '"slopes": [[1], '),
        ('"starts": {}', '"starts": {"hare": "1"}'),
        ('"pick": 0', '"pick": 0, "roles": {"x_sigma of hare": "lynx"}'),
    ],
)
def test_a_damaged_file_is_refused(pelts, tmp_path, old, new):
    pelts.save(path := tmp_path / "model.json")
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    with pytest.raises(InputError, match="is damaged"):
        load(path)


def test_the_python_and_sympy_exports_run(driven):
    exec(driven.export("python"), scope := {})
    ours, theirs = (solved(rates, [2, 1], T, np.cos) for rates in (scope["rhs"], forced))
    np.testing.assert_allclose(ours, theirs, atol=1e-8)
    assert sympy.sympify(driven.export("sympy")) == driven.sympy()
    assert r"\frac{\mathrm{d}y}{\mathrm{d}t} &= a" in driven.export("latex")


C_MAIN = """#include <stdio.h>
int main(void) { double y[] = {2, 1}, u[] = {3}, d[2]; rhs(0.5, y, u, d);
printf("%.17g %.17g", d[0], d[1]); }"""
FORTRAN_MAIN = """program main
use rhs_module
real(kind(1d0)) :: d(2)
call rhs(0.5d0, [2d0, 1d0], [3d0], d)
print *, d
end program
"""


@pytest.mark.parametrize(
    ("to", "compiler", "file", "caller"),
    [("c", "gcc", "main.c", C_MAIN), ("fortran", "gfortran", "main.f90", FORTRAN_MAIN)],
    ids=["c", "fortran"],
)
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_the_compiled_exports_run(driven, tmp_path, to, compiler, file, caller, precision):
    if not shutil.which(compiler):
        pytest.skip(f"it needs {compiler}")
    if precision == "float32":
        caller = caller.replace("double", "float").replace("d0", "e0")
    (tmp_path / file).write_text(driven.export(to, precision=precision) + caller)
    subprocess.run(
        [compiler, "-Wall", "-Werror", file, "-o", "main", "-lm"], cwd=tmp_path, check=True
    )
    printed = np.array(subprocess.check_output([tmp_path / "main"]).split(), float)
    rtol = 1e-5 if precision == "float32" else 1e-7
    np.testing.assert_allclose(printed, forced(0.5, [2, 1], lambda _: 3), rtol)


def test_the_python_export_runs_in_single_precision(driven):
    exec(driven.export("python", precision="float32"), scope := {})
    rates = scope["rhs"](0.5, [2, 1], 3)
    assert rates.dtype == np.float32
    np.testing.assert_allclose(rates, forced(0.5, [2, 1], lambda _: 3), 1e-5)


@pytest.mark.parametrize("t", [[0, 2.5, 2.5, 5], [5, 4, 0]], ids=["forwards", "backwards"])
@pytest.mark.parametrize("u", [lambda t: np.sin(7 * t), lambda t: float(t > 1.2345)])
def test_an_input_function_is_followed_between_the_times(driven, t, u):
    exact = solve_ivp(
        forced, (t[0], t[-1]), [1, 0], args=(u,), rtol=1e-9, atol=1e-11, dense_output=True
    )
    np.testing.assert_allclose(driven.simulate([1, 0], t, u), exact.sol(t).T, atol=1e-4)


def test_the_report_keeps_names_as_text(driven, tmp_path):
    driven.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<b>" not in page
    assert all(f'alt="{title}"' in page for title in ("The trajectories", "The phase plane"))


def test_the_commands_take_a_table_with_dates_runs_and_gaps(eqseek):
    days = np.arange(12)
    runs = [
        pd.DataFrame({"day": pd.date_range("2024-03-01", periods=12), "tank": tank, "feed": 1.0})
        .assign(level=(2.5 + (start - 2.5) * np.exp(-0.4 * days)).round(6))
        for tank, start in (("A", 9), ("B", 0.5))
    ]  # fmt: skip
    table = pd.concat(runs, ignore_index=True)
    table.loc[3, "level"] = np.nan
    table.to_csv("tanks.csv", index=False)
    roles = ["--time", "day", "--groups", "tank", "--inputs", "feed", "--out", "m.json", "--json"]
    found = json.loads(
        eqseek("dynamics", "tanks.csv", *roles, "--template", "level' = feed - k*level")
    )
    assert (found["equations"], found["verdict"]) == ({"level": "feed - 0.4*level"}, "exact")
    assert found["constants"]["k"]["unit"] == "1/days"

    until = ["--until", "2024-03-06", "--points", 6, "--band", "confidence"]
    for inputs, steady in (("feed=2", 5), ("tanks.csv", 2.5)):
        text = eqseek("simulate", "m.json", "--start", "level=1", *until, "--inputs", inputs)
        path = pd.read_csv(io.StringIO(text))
        assert list(path) == ["day", "level", "level_low", "level_high"]
        np.testing.assert_allclose(path["level"], steady + (1 - steady) * np.exp(-0.4 * days[:6]))
    rates = pd.read_csv(io.StringIO(eqseek("predict", "m.json", "tanks.csv")))
    np.testing.assert_allclose(rates["level_rate"], 1 - 0.4 * table["level"])
    assert "level' = feed - 0.4*level" in eqseek("refit", "m.json", "tanks.csv")
    assert "void rhs(" in eqseek("export", "m.json", "--to", "c")
    assert "2.5" in eqseek("derive", "m.json", "1/k")

    eqseek("report", "m.json", "tanks.csv")
    replay = re.search("<pre>eqseek (dynamics.*)</pre>", Path("report.html").read_text())
    assert "level' = feed - 0.4*level" in eqseek(*shlex.split(unescape(replay[1])))
    assert "driven by feed" in eqseek("simulate", "m.json", status=2)
    assert "for a formula" in eqseek("check", "m.json", "tanks.csv", status=2)
    assert "simulate --band" in eqseek("predict", "m.json", "tanks.csv", "--band", "x", status=2)


def test_a_search_reports_progress_stops_and_keeps_its_front(tmp_path):
    table, seen = pd.read_csv(PELTS), []

    def interrupt(progress):
        seen.append(progress)
        if progress.evaluations > 300:
            raise KeyboardInterrupt

    model = SymbolicDynamics(max_evaluations=10**6, n_jobs=1, random_state=0)
    for callback in (lambda progress: progress.evaluations > 300, interrupt):
        assert model.fit(table, "year", callback=callback).result_.record.stop == "interrupted"
    assert list(seen[-1].equations) == ["hare", "lynx"]
    model.save(tmp_path / "model.json")
    twin = load(tmp_path / "model.json")
    assert (repr(twin.front_), repr(twin.rivals_)) == (repr(model.front_), repr(model.rivals_))


def test_a_terminal_gets_the_best_system_so_far(eqseek, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    quick = ["--max-evaluations", 100, "--jobs", 1, "--seed", 0, "--out", "model.json"]
    eqseek("dynamics", PELTS, "--time", "year", "--operators", "+ -", "--operators", "*", *quick)
    assert "hare' = " in terminal.getvalue()
    assert load("model.json").result_.record.operators >= {"+", "*"}


def test_a_users_function_is_printed_by_name_and_saved(tmp_path):
    X = solved(lambda _, y: -y / (2 + y), [5], T)
    operators = ["default", "uptake(s, v, K) = v*s/(K + s)"]
    model = SymbolicDynamics(template="x0' = -uptake(x0, a, b)", operators=operators).fit(X, T)
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").equations_ == {"x0": "-uptake(x0, 1.0, 2.0)"}


def test_a_pickle_converts_to_its_model_file(pelts, tmp_path):
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(pelts))
    assert main(["convert", str(tmp_path / "model.pickle"), str(tmp_path / "model.json")]) == 0
    assert load(tmp_path / "model.json").summary() == pelts.summary()
