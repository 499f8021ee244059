"""Several targets, from both interfaces."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from programs import run

from eqseek import InputError, SymbolicRegressor, load

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 3, (50, 3)), columns=["u", "v", "w"])
Y = pd.DataFrame({"a": 2.7 * X.u / X.v, "b, net": 1.3 * X.w**2 + 0.4 * X.u})
QUICK = ["--max-evaluations", 4000, "--seed", 0, "--jobs", 1]


def regressor(**parameters):
    return SymbolicRegressor(
        **{"max_evaluations": 4000, "n_jobs": 1, "random_state": 0} | parameters
    )


@pytest.fixture(scope="module")
def model():
    return regressor().fit(X, Y)


def test_each_target_gets_its_law(model, tmp_path):
    assert model.targets_ == list(Y)
    assert model.verdict_ == ["exact", "exact"]
    assert float(model.sympy()[0] * sympy.sympify("v/u")) == pytest.approx(2.7)
    assert model.score(X, Y[Y.columns[::-1]]) == pytest.approx(1)
    model.save(tmp_path / "m.json")
    for copy in (model, load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(copy.predict(X), Y, rtol=1e-9)
    np.testing.assert_allclose(model.refit(X, 2 * Y).predict(X), 2 * Y, rtol=1e-9)
    assert len(model.check(X, Y)) == 2
    with pytest.raises(InputError, match="2 targets"):
        model.refit(X, Y.a)


def test_a_settled_target_gives_its_work_away():
    hard = np.sin(3 * X.u * X.v) * np.exp(np.cos(5 * X.w / X.v)) / (1 + X.u**3)
    found = regressor().fit(X, np.c_[hard, Y.a]).result_
    assert found.evaluations == 4000
    assert found.results[1].verdict == "exact"
    assert found.results[0].evaluations > 3000


def test_templates_groups_and_error_bars():
    groups, sigma = np.arange(50) % 2, np.tile([0.01, 0.1], (50, 1))
    y = np.outer((1 + groups) * X.u, [1, 5]) + sigma * RNG.standard_normal((50, 2))
    model = regressor(template="k*u").fit(X, y, sigma=sigma, groups=groups)
    slopes = [[each.value for each in constants.values()] for constants in model.constants_]
    np.testing.assert_allclose(slopes, [[1, 2], [5, 10]], rtol=0.01)
    low, high = model.band(X, "prediction", groups=groups, sigma=sigma)
    np.testing.assert_allclose(high - low, 2 * 1.96 * sigma, rtol=0.1)
    exec(model.export("python"), scope := {})
    np.testing.assert_allclose(scope["predict"](X.u, groups), model.predict(X, groups=groups))


def test_one_function_in_every_language(model, tmp_path):
    (expected,) = model.predict(pd.DataFrame([[1.5, 2.0, 2.5]], columns=X.columns))
    exec(model.export("python"), scope := {})
    np.testing.assert_allclose(scope["predict"](1.5, 2, 2.5), expected)
    formulas = sympy.sympify(model.export("sympy"))
    values = [float(each.subs({"u": 1.5, "v": 2, "w": 2.5})) for each in formulas]
    np.testing.assert_allclose(values, expected)
    assert model.export("excel").count("\t=") == 1
    assert model.export("latex").count(r"\begin{align*}") == 2
    model.export("excel", tmp_path / "m.xlsx")
    sheet = pd.read_excel(tmp_path / "m.xlsx", engine="calamine")
    np.testing.assert_allclose(sheet[list(Y)], model.predict(sheet[list(X)]))
    c = 'int main(void) { double y[2]; predict(1.5, 2, 2.5, y); printf("%.9g %.9g", y[0], y[1]); }'
    fortran = "use predict_module\nprint *, predict(1.5d0, 2d0, 2.5d0)\nend"
    for compiler, to, file, main in (
        ("gcc", "c", "main.c", f"#include <stdio.h>\n{c}"),
        ("gfortran", "fortran", "main.f90", fortran),
    ):
        (tmp_path / file).write_text(f"{model.export(to)}{main}\n")
        run(compiler, "-Wall", "-Werror", file, "-o", "main", "-lm", cwd=tmp_path)
        np.testing.assert_allclose(np.array(run(tmp_path / "main").split(), float), expected)


def test_one_checkpoint(tmp_path):
    path = tmp_path / "run.json"
    first = regressor(checkpoint=path, random_state=None).fit(X, Y)
    again = regressor(checkpoint=path, resume=True, random_state=None, max_evaluations=2).fit(X, Y)
    assert again.verdict_ == first.verdict_
    assert again.result_.seed == first.result_.seed
    assert again.result_.evaluations >= first.result_.evaluations
    with pytest.raises(InputError, match="its targets are"):
        regressor(checkpoint=path, resume=True).fit(X, Y.rename(columns={"a": "c"}))


def test_a_pickle_converts(eqseek, model, tmp_path):
    (tmp_path / "m.pickle").write_bytes(pickle.dumps(model))
    assert eqseek("convert", "m.pickle", "m.json").status == 0
    assert load("m.json").formula_ == model.formula_


def test_the_commands(eqseek, tmp_path):
    pd.concat([Y, X], axis=1).to_csv("t.csv", index=False)
    fit = eqseek("fit", "t.csv", "--target", "a,b, net", *QUICK, "--out", "m.json")
    assert "a = 2.7*u/v" in fit.out.split("all targets")[1]
    table = pd.read_csv(io.StringIO(eqseek("predict", "m.json", "t.csv").out))
    np.testing.assert_allclose(table[["a_predicted", "b, net_predicted"]], Y, rtol=1e-9)
    for command in ("refit", "check"):
        assert list(json.loads(eqseek(command, "m.json", "t.csv", "--json").out)["targets"]) == [*Y]
    assert "outputs[1]" in eqseek("export", "m.json", "--to", "c").out
    assert "outputs" not in eqseek("export", "m.json", "--to", "c", "--target", "a").out
    assert "--target" in eqseek("suggest", "m.json").err
    assert eqseek("report", "m.json", "t.csv").status == 0
    page = (tmp_path / "report.html").read_text()
    assert (page.count("<html"), page.count("<h1>A formula for")) == (1, 2)
    assert "twice" in eqseek("fit", "t.csv", "--target", "a,a").err
