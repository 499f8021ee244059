"""Categories as inputs, from both interfaces. Least squares on indicators is the truth."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sympy
from programs import run

from eqseek import InputError, SymbolicRegressor, load

RNG = np.random.default_rng(0)
NAMES = np.array(["<b>=1+1", "it's \"*/ \\ ??/ & µ", "a]b\nc"])
KIND, SIDE = np.arange(120) % 3, np.arange(120) // 3 % 2
X = pd.DataFrame(
    {"kind": NAMES[KIND], "x": RNG.uniform(1, 3, 120), "side": np.take(["l", "r"], SIDE)}
)
Y = np.take([2.0, 3.5, 1.2], KIND) * X.x + 0.8 * SIDE + 0.4 + 0.05 * RNG.standard_normal(120)
TEMPLATE = "k[kind]*x + c + d[side]"


def regressor(**parameters):
    quick = {"max_evaluations": 1500, "n_jobs": 1, "random_state": 0}
    return SymbolicRegressor(**quick | parameters)


@pytest.fixture(scope="module")
def given():
    return regressor(template=TEMPLATE, noise="additive").fit(X, Y)


@pytest.fixture(scope="module")
def found():
    return regressor().fit(X, Y)


def test_a_template_agrees_with_indicators(given):
    design = np.column_stack([np.eye(3)[KIND] * X[["x"]].to_numpy(), np.ones(120), SIDE])
    values, (squares,), *_ = np.linalg.lstsq(design, Y)
    covariance = np.linalg.inv(design.T @ design) * squares / 115
    keys = [*(f"k[{name}]" for name in NAMES), "c", "d[r]"]
    own = [given.constants_[key] for key in keys]
    np.testing.assert_allclose([each.value for each in own], values, rtol=1e-6)
    np.testing.assert_allclose([each.stderr for each in own], np.diag(covariance) ** 0.5, rtol=1e-4)
    low, high = given.band(X)
    errors = np.einsum("ij,jk,ik->i", design, covariance, design) ** 0.5
    np.testing.assert_allclose((high - low) / 2, 1.9808 * errors, rtol=1e-3)
    assert given.lookups_["d"]["l"].value == 0
    assert "0 (reference)" in given.summary()


def test_the_search_finds_a_slope_and_an_offset(found, given, tmp_path):
    assert sorted(len(levels) for levels in found.lookups_.values()) == [2, 3]
    assert "[kind]" in found.formula_
    np.testing.assert_allclose(found.predict(X), given.predict(X), atol=0.03)
    found.save(tmp_path / "m.json")
    for copy in (load(tmp_path / "m.json"), pickle.loads(pickle.dumps(found))):
        assert copy.formula_ == found.formula_
        np.testing.assert_array_equal(copy.band(X), found.band(X))
    assert found.check(X, Y).is_clean


def test_a_constant_inside_a_function():
    decay = 2 * np.exp(-np.take([0.3, 1.1, 2.4], KIND) * X.x)
    model = regressor(max_evaluations=8000).fit(X, decay)
    assert model.verdict_ == "exact"
    (rates,) = model.lookups_.values()
    np.testing.assert_allclose(np.abs([rates[name].value for name in NAMES]), [0.3, 1.1, 2.4])


def test_labels_that_explain_nothing_stay_out(caplog):
    table = X.assign(name=[f"row {k}" for k in range(120)])
    model = regressor().fit(table, 2.7 * X.x**2 + 0.1 * np.random.default_rng(1).normal(size=120))
    assert not model.lookups_
    assert "a different label in every row" in caplog.text
    assert np.isfinite(model.predict(table.assign(kind="new", name="other"))).all()


def test_labels_that_look_alike_are_named(caplog):
    regressor(template=TEMPLATE).fit(X.assign(side=["L.", *X.side[1:]]), Y)
    assert "both 'L.' and 'l'" in caplog.text


def test_unseen_and_missing_levels(given):
    with pytest.raises(InputError, match="'side' has the level 'up', which was not in the fitted"):
        given.predict(X.assign(side="up"))
    gaps = X.assign(side=X.side.where(SIDE == 0))
    with pytest.raises(InputError, match="no label on 60 of the rows"):
        given.predict(gaps)
    again = given.refit(gaps.assign(kind=X.kind + "!"), Y)
    assert again.constants_["d[(missing)]"].value == pytest.approx(given.constants_["d[r]"].value)
    assert list(again.lookups_["k"]) == sorted(name + "!" for name in NAMES)


@pytest.mark.parametrize(
    "table",
    [
        X.astype({"kind": "category"}),
        pl.DataFrame(X.to_dict("list")).cast({"kind": pl.Categorical}),
        pa.table(X.to_dict("list") | {"kind": pa.array(X.kind.tolist()).dictionary_encode()}),
        X.to_numpy(object),
    ],
)
def test_every_kind_of_table(table, given):
    template = "k[x0]*x1 + c + d[x2]" if isinstance(table, np.ndarray) else TEMPLATE
    model = regressor(template=template, noise="additive").fit(table, Y)
    np.testing.assert_allclose(model.predict(table), given.predict(X))


def test_whole_numbers_as_labels_and_as_quantities():
    rng, number = np.random.default_rng(0), np.arange(160) % 8 + 1
    table, noise = np.column_stack([rng.uniform(1, 3, 160), number]), rng.normal(0, 0.03, 160)
    offsets = np.array([0.9, -1.2, 0.3, 1.7, -0.6, 0.1, -1.5, 0.8])
    runs = regressor().fit(table, 2 * table[:, 0] + offsets[number - 1] + noise)
    assert "[x1]" in runs.formula_
    assert runs.sympy().subs({"x0": 1, "x1": 4}) == pytest.approx(3.7, abs=0.03)
    with pytest.raises(InputError, match="level '9'"):
        runs.predict([[2, 9]])
    smooth = regressor().fit(table, table[:, 0] * np.sqrt(number) + noise)
    assert smooth.predict([[2, 6.25]]) == pytest.approx(5, abs=0.05)


def test_with_groups_and_a_checkpoint(tmp_path):
    table, options = X[["kind", "x"]], {"checkpoint": tmp_path / "run.json", "resume": True}
    first = regressor(**options).fit(table, Y, groups=X.side)
    assert "[kind]" in first.formula_
    assert first.score(table, Y, groups=X.side) > 0.999
    again = regressor(**options, max_evaluations=1).fit(table, Y, groups=X.side)
    assert again.score(table, Y, groups=X.side) > 0.999


def test_levels_stay_text_in_every_language(given, tmp_path):
    rows = pd.DataFrame({"kind": NAMES, "x": 2.0, "side": "r"})
    expected = given.predict(rows)
    exec(given.export("python"), scope := {})
    np.testing.assert_allclose(scope["predict"](**rows), expected)
    with pytest.raises(ValueError, match="'up'"):
        scope["predict"](NAMES[0], 2, "up")
    for formula in (sympy.sympify(given.export("sympy")), given.sympy()):
        ones = {f"kind={NAMES[1]}": 1, "side=r": 1, "x": 2}
        value = formula.subs({s: ones.get(s.name, 0) for s in formula.free_symbols})
        assert value == pytest.approx(expected[1])
    assert "\n" not in given.export("excel").strip()
    given.export("excel", tmp_path / "m.xlsx")
    assert set(NAMES) < set(pd.read_excel(tmp_path / "m.xlsx", 1, engine="calamine").group)
    texts = [name.encode() for name in (*NAMES, "other")]
    c = ("".join(f"\\{byte:03o}" for byte in text) for text in texts)
    c = "".join(f'printf("%.17g\\n", predict("{text}", 2, "r"));\n' for text in c)
    fortran = ("//&\n".join(f"char({byte})" for byte in text) for text in texts)
    fortran = "".join(f"print *, predict({text}, 2d0, 'r')\n" for text in fortran)
    for compiler, to, file, main in (
        ("gcc", "c", "main.c", f"#include <stdio.h>\nint main(void) {{\n{c}}}"),
        ("gfortran", "fortran", "main.f90", f"use predict_module\n{fortran}end"),
    ):
        (tmp_path / file).write_text(f"{given.export(to)}{main}\n", encoding="utf-8")
        run(compiler, "-Wall", "-Werror", "-pedantic", file, "-o", "main", "-lm", cwd=tmp_path)
        values = np.array(run(tmp_path / "main").split(), float)
        np.testing.assert_allclose(values, [*expected, np.nan])


def test_the_commands(eqseek, given, tmp_path):
    table = X.assign(kind=np.take(["<b>", "$x$", "b"], KIND), y=Y)
    table.to_csv("t.csv", index=False)
    fit = eqseek("fit", "t.csv", "--template", TEMPLATE, "--noise", "additive", "--out", "m.json")
    assert "k[kind]*x" in fit.out
    predicted = pd.read_csv(io.StringIO(eqseek("predict", "m.json", "t.csv").out)).y_predicted
    np.testing.assert_allclose(predicted, given.predict(X))
    assert eqseek("report", "m.json", "t.csv").status == 0
    assert "k[&lt;b&gt;]" in (tmp_path / "report.html").read_text()
    table.replace("b", "c").to_csv("new.csv", index=False)
    for command in ("predict", "check"):
        assert "the level 'c'" in eqseek(command, "m.json", "new.csv").err
    lookups = json.loads(eqseek("refit", "m.json", "new.csv", "--json").out)["lookups"]
    assert lookups["k"]["values"]["c"] == pytest.approx(1.2, abs=0.03)
    assert "a[kind]" in eqseek("fit", "t.csv", "--template", "a*x + kind").err


@pytest.mark.parametrize("columns", [["dose", "x"], ["Age at entry", "x"], ["n"]])
def test_a_whole_quantity_takes_new_values_however_rough_its_effect(columns):
    dose = np.arange(120) % 8 + 1
    table = pd.DataFrame(dict(zip(columns, (dose, X.x), strict=False)))
    y = 3 * np.sin(2.1 * dose) + np.random.default_rng(0).normal(0, 0.2, 120)
    model = regressor(max_evaluations=100).fit(table, y)
    assert np.isfinite(model.predict(table + 0.5)).all()


def test_a_guessed_label_is_told_once_for_all_targets(caplog):
    number = np.arange(120) % 8 + 1
    y = 2 * X.x + np.take([0.9, -1.2, 0.3, 1.7, -0.6, 0.1, -1.5, 0.8], number - 1)
    model = regressor(max_evaluations=100).fit(np.c_[X.x, number], np.c_[y, 3 * y])
    assert all("[x1]" in each for each in model.formula_)
    assert caplog.text.count("'x1' is read as labels") == 1


def test_simplify_keeps_a_lookup():
    model = regressor(template="k[kind]*x*x/x + d[side] + x - x", increasing=["x"])
    found = model.set_params(noise="additive").fit(X, Y).simplify()
    assert sorted(found.formula.split(" + ")) in (
        ["d[side]", "k[kind]*x"],
        ["d[side]", "x*k[kind]"],
    )
    assert (found.size, found.original_size) == (7, model.equation().size)


def test_columns_out_of_order_and_errors_on_labels_are_named(given):
    with pytest.raises(ValueError, match="same order"):
        given.predict(X[["x", "kind", "side"]])
    with pytest.raises(InputError, match="'kind' holds labels, which have no error"):
        regressor(template=TEMPLATE).fit(X, Y, x_sigma={"kind": 1})


def test_a_search_for_proportions_opens_with_a_logistic_regression():
    chances = 1 / (1 + np.exp(np.take([6.0, 7.5, 4.5], KIND) - 3 * X.x))
    hits = np.random.default_rng(1).binomial(50, chances)
    model = regressor(max_evaluations=1).fit(X, hits, trials=50)
    np.testing.assert_allclose(model.predict(X), chances, atol=0.04)
