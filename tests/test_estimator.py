import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.exceptions import DataConversionWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from eqseek import InputError, SymbolicRegressor, estimator, load

X = np.random.default_rng(0).uniform(1, 5, (60, 2))
Y = 2.7 * X[:, 0] ** 2 / X[:, 1]


def regressor(**parameters):
    quick = {"max_evaluations": 2000, "n_jobs": 1, "random_state": 0}
    return SymbolicRegressor(**quick | parameters)


def evaluate_text(model, X):
    """The printed formula, as Python and NumPy compute it."""
    variables = dict(zip(model.symbols_.values(), np.asarray(X).T, strict=True))
    return eval(model.formula_, vars(np) | variables)


@pytest.fixture(scope="module")
def model():
    return regressor().fit(X, Y)


@parametrize_with_checks([regressor(max_evaluations=200)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_law_from_arrays(model):
    x0, x1 = sympy.symbols("x0 x1")
    assert model.verdict_ == "exact"
    assert float(model.sympy() * x1 / x0**2) == pytest.approx(2.7)
    assert r"\frac" in model.latex()
    assert [constant.value for constant in model.constants_.values()] == pytest.approx([2.7])
    assert model.score(X, Y) == pytest.approx(1)


def test_any_member_of_the_front_can_be_used(model):
    assert f"> {model.equation().size:>4}" in str(model.front_)
    for member in model.front_:
        assert member.text in str(model.front_)
        assert model.sympy(size=member.size) == member.sympy()
        assert model.latex(size=member.size) == member.latex()
        r2 = 1 - np.mean((model.predict(X, size=member.size) - Y) ** 2) / np.var(Y)
        assert r2 == pytest.approx(member.r2, abs=1e-9)
    with pytest.raises(InputError, match="no formula of size 999"):
        model.predict(X, size=999)


def test_in_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), regressor()).fit(X, Y)
    np.testing.assert_allclose(pipeline.predict(X), Y, rtol=1e-12)


@pytest.mark.parametrize(
    "names",
    [
        ("E", "I"),
        ("N", "S"),
        ("beta", "lambda"),
        ("pi", "exp"),
        ("c1", "y"),
        ("flow rate", "T (°C)"),
        ("温度", "2theta"),
        ("a-b", "a_b"),
    ],
    ids=" ".join,
)
def test_any_name_is_a_plain_variable(names, tmp_path):
    frame = pd.DataFrame(X, columns=names)
    model = regressor().fit(frame, Y)
    symbols = [sympy.Symbol(model.symbols_[name]) for name in names]
    assert model.sympy().free_symbols == set(symbols)
    assert float(model.sympy() * symbols[1] / symbols[0] ** 2) == pytest.approx(2.7)
    np.testing.assert_allclose(evaluate_text(model, X), Y, rtol=1e-12)
    assert model.latex()
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(
        load(tmp_path / "model.json").predict(frame), model.predict(frame)
    )


def test_the_shape_of_the_target_does_not_matter():
    whole = np.random.default_rng(0).integers(1, 30, (40, 2))
    y = 7 * whole[:, 0] * whole[:, 1]
    formulas = {regressor().fit(whole, each).formula_ for each in (y, y * 1.0, y.tolist())}
    named = regressor().fit(whole, pd.Series(y, name="area"))
    with pytest.warns(DataConversionWarning):
        column = regressor().fit(whole, y[:, None])
    assert formulas == {named.formula_} == {column.formula_}
    assert (named.result_.target, column.result_.target) == ("area", "y")


def test_columns_in_another_order_are_never_misread(tmp_path):
    frame = pd.DataFrame(X, columns=["x0", "x1"])
    model = regressor().fit(frame, Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["x1", "x0"]])
    model.save(tmp_path / "model.json")
    predictions = load(tmp_path / "model.json").predict(frame[["x1", "x0"]])
    np.testing.assert_array_equal(predictions, model.predict(frame))


def test_the_text_is_the_model_near_a_pole():
    x = np.linspace(5e-5, 2e-4, 40)[:, None]
    model = regressor().fit(x, 1 / x[:, 0])
    np.testing.assert_allclose(evaluate_text(model, x), model.predict(x), rtol=1e-14)
    np.testing.assert_allclose(model.predict(x / 1e6), 1e6 / x[:, 0], rtol=1e-12)


def test_undefined_rows_are_counted(model):
    with pytest.warns(RuntimeWarning, match="undefined on 2 of 3 rows"):
        predictions = model.predict([[1, 0], [0, 0], [1, 1]])
    assert np.isfinite(predictions).tolist() == [False, False, True]


def test_saved_and_pickled_models_load_in_a_new_process(model, tmp_path):
    model.save(tmp_path / "model.json")
    (tmp_path / "both.pickle").write_bytes(pickle.dumps((model, X)))
    code = (
        "import pickle, numpy, eqseek; model, X = pickle.load(open('both.pickle', 'rb'));"
        "numpy.save('out.npy', [model.predict(X), eqseek.load('model.json').predict(X)])"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), [model.predict(X)] * 2)


def test_a_loaded_model_has_the_same_front_and_replays_it(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert str(loaded.front_) == str(model.front_)
    assert loaded.constants_ == model.constants_
    assert loaded.fit(X, Y).formula_ == model.formula_


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"operators": "+ zeta"}, (X, Y), "unknown operator"),
        ({"time_limit": -1}, (X, Y), "time"),
        ({"guide": True, "engine": "ppo"}, (X, Y), "guide helps only the default search"),
        ({}, (X[:2], Y[:2]), "minimum of 3"),
        ({}, (np.where(X > 4, np.nan, X), Y), "NaN"),
        ({}, (pd.DataFrame(X, columns=["x", "x"]), Y), "'x'"),
        ({}, (X, Y, None, -Y), "sigma"),
    ],
)
def test_errors_come_before_the_search(monkeypatch, parameters, arguments, message):
    monkeypatch.setattr(estimator.table, "study", lambda *_: pytest.fail("the search started"))
    with pytest.raises(ValueError, match=message):
        regressor(**parameters).fit(*arguments)


def test_importing_the_package_imports_no_library():
    code = "import sys, eqseek; assert not {'numpy', 'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1", "2", "hot", "4", "5"], "column 'c' holds text"),
        ([1, 2, np.nan, 4, 5], "column 'c' is NaN or infinite in row 3"),
    ],
)
def test_a_column_that_is_not_numbers_is_named(column, message):
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor().fit(pd.DataFrame({"a": range(5), "c": column}), range(5))


def test_a_mask_is_not_ignored():
    with pytest.raises(ValueError, match="y has masked values"):
        SymbolicRegressor().fit(np.eye(4), np.ma.masked_equal([1, 2, -999, 4], -999))


def test_a_fit_that_fails_leaves_the_model_as_it_was():
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = regressor(template="k*a**2/b").fit(frame, Y)
    with pytest.raises(InputError, match="NaN"):
        model.fit(frame[["b", "a"]].where(frame > 1.5), Y)
    assert model.predict(frame) == pytest.approx(Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a"]])


def test_a_template_names_a_row_on_which_it_is_undefined():
    rows = np.where(np.arange(60)[:, None] == 16, -X, X)
    with pytest.raises(InputError, match="such as row 17,"):
        regressor(template="k*log(x0)").fit(rows, Y)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_long_table_is_predicted_in_parts(order):
    model = regressor(template="k*x0**2/x1", n_jobs=3).fit(X, Y)
    rows = np.asarray(np.random.default_rng(1).uniform(1, 5, (750_003, 2)), order=order)
    np.testing.assert_allclose(model.predict(rows), 2.7 * rows[:, 0] ** 2 / rows[:, 1])
    rows[-1, 1] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        model.predict(rows)


def test_rows_that_are_set_aside_get_a_warning():
    x = np.linspace(1, 10, 30)[:, None]
    y = 3 * x[:, 0] + 2 + np.random.default_rng(2).normal(0, 0.1, 30)
    y[11] *= 10
    warning = "without 1 of the rows.*`outliers_`.*keep_outliers=True"
    with pytest.warns(UserWarning, match=warning):
        model = SymbolicRegressor(max_evaluations=5000, random_state=0, n_jobs=1).fit(x, y)
    with pytest.warns(UserWarning, match=warning):
        model.refit(x, y)


def test_a_code_for_a_missing_value_gets_a_warning():
    x = np.array([1, 2, 3, -9999, 5, 6.0])
    with pytest.warns(UserWarning, match="'x0' holds -9999"):
        SymbolicRegressor(template="a*x0").fit(x[:, None], np.arange(6))


def test_warnings_point_at_the_caller():
    x = np.arange(1.0, 21)[:, None]
    model = SymbolicRegressor(template="a*x0").fit(x, 2 * x[:, 0] + np.cos(7 * x[:, 0]))
    for method in (model.predict, model.band):
        with pytest.warns(UserWarning, match="far outside") as caught:
            method([[500.0]])
        assert caught[0].filename == __file__
