from dataclasses import replace

import numpy as np
import pytest
from laws import assert_law, picked, search, text_of

from eqseek import SymbolicRegressor
from eqseek.data.dataset import Dataset
from eqseek.diagnostics.outliers import suspect
from eqseek.expression.loosening import free_numbers
from eqseek.expression.parser import parse
from eqseek.model.model import Model
from eqseek.objectives import objectives_for
from eqseek.result.model_file import load_result, save_result


def spoiled(rows, count, noise=0.0):
    rng = np.random.default_rng(rows)
    X = rng.uniform(1, 4, (rows, 3))
    y = 2.5 * X[:, 0] ** 2 * np.sqrt(X[:, 1]) / X[:, 2]
    wrong = np.sort(rng.permutation(rows)[:count])
    y[wrong] += y.std() * rng.uniform(3, 20, count) * rng.choice([-1, 1], count)
    return X, y + noise * rng.normal(size=rows), tuple(wrong)


@pytest.mark.parametrize(("rows", "count"), [(15, 1), (300, 6), (20_000, 400)])
def test_outliers_are_named_and_the_law_is_exact_without_them(rows, count):
    X, y, wrong = spoiled(rows, count)
    result = search(X, y)
    assert (result.verdict, picked(result).evidence.others) == ("approximate", "exact")
    assert_law(replace(result, verdict="exact"), "2.5*a**2*sqrt(b)/c")
    missed = np.sum((y - 2.5 * X[:, 0] ** 2 * np.sqrt(X[:, 1]) / X[:, 2]) ** 2)
    assert result.outliers.r2 == pytest.approx(1 - missed / (rows * y.var()))
    assert (result.outliers.rows, result.rows) == (wrong, rows - count)
    assert result.outliers.measured == tuple(y[list(wrong)])


def test_the_fit_with_them_is_least_squares_on_every_row(tmp_path):
    X, y, wrong = spoiled(200, 3, noise=0.3)
    result, basis = search(X, y), X[:, 0] ** 2 * np.sqrt(X[:, 1]) / X[:, 2]
    assert (result.outliers.rows, picked(result).evidence.others) == (wrong, "noise-level")
    for member, rows in ((result.outliers.included, ()), (picked(result), wrong)):
        line, target = (np.delete(each, np.array(rows, int)) for each in (basis, y))
        assert member.formula.constants == pytest.approx([line @ target / (line @ line)], 3e-3)
    save_result(result, tmp_path / "model.json")
    assert load_result(tmp_path / "model.json") == result


def test_a_repeated_mistake_is_named_each_time():
    X, y, (wrong,) = spoiled(50, 1)
    assert search(np.vstack([X, X[wrong]]), np.append(y, y[wrong])).outliers.rows == (wrong, 50)


def test_they_can_be_kept():
    result = search(*spoiled(100, 2)[:2], keep_outliers=True, max_evaluations=5000)
    assert (result.outliers, result.rows) == (None, 100)


@pytest.mark.parametrize("width", [2, 3, 6])
@pytest.mark.parametrize("columns", [1, 3])
def test_neighbours_that_deviate_together_stay(width, columns):
    rng = np.random.default_rng(width)
    X = rng.uniform(1, 4, (200, columns))
    y = 3 * X[:, 0] + rng.normal(0, 0.05, 200)
    y[np.argsort(X[:, -1])[90 : 90 + width]] += rng.uniform(3, 6, width)
    assert search(X, y, max_evaluations=5000).outliers is None


@pytest.mark.parametrize("seed", range(6))
def test_plain_noise_loses_no_row(seed):
    rng = np.random.default_rng(seed)
    x = np.exp(rng.uniform(0, 5, (8, 12, 30, 100, 400, 1500)[seed]))
    result = search(x, x**1.5 * rng.lognormal(0, 0.05, len(x)), max_evaluations=4000)
    assert result.outliers is None, text_of(result)


@pytest.mark.parametrize("seed", [1, 3])
def test_a_typo_among_small_values_does_not_buy_a_pole(seed):
    x = np.linspace(0, 10, 30)
    y = 100 * np.exp(-x) * np.random.default_rng(seed).normal(1, 0.02, 30)
    y[22] *= 10
    result = search(x, y, max_evaluations=20_000)
    assert result.outliers and result.outliers.rows == (22,), text_of(result)


def test_refit_and_check_agree_with_a_fit_that_set_a_row_aside():
    x = np.linspace(1, 10, 30)[:, None]
    y = 3 * x[:, 0] + 2 + np.random.default_rng(2).normal(0, 0.1, 30)
    y[11] *= 10
    model = SymbolicRegressor(max_evaluations=5000, random_state=0, n_jobs=1).fit(x, y)
    again = model.refit(x, y)
    assert model.outliers_.tolist() == again.outliers_.tolist() == [11]
    np.testing.assert_allclose(again.predict(x), model.predict(x), rtol=2e-3)
    assert not model.check(x, y).idle_terms


def test_the_far_end_of_six_close_rows_is_no_outlier():
    a = np.array([0.5, 0.8, 1.2, 1.7, 6, 11])
    y = np.round(240 * a**1.5 + [-0.4, -0.3, 0.1, -0.2, 0.3, 35], 2)
    result = search(a, y, max_evaluations=15_000)
    assert result.outliers is None, text_of(result)


def test_the_long_tail_of_a_rough_formula_is_no_set_of_outliers():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 4, (20_000, 2))
    y = 3 * X[:, 0] + rng.normal(size=20_000) + 0.2 * rng.standard_cauchy(20_000)
    data = Dataset.build(X, y)
    assert len(suspect(Model(parse("3.0*a", "ab")), objectives_for(data)[0], data).rows) < 5


@pytest.mark.parametrize("rows", [8, 40])
def test_a_round_mistake_in_the_first_row_gets_no_term_of_its_own(rows):
    x = np.linspace(1, 10, rows)
    result = search(x[:, None], 2.5 * x**1.5 * np.where(x == 1, 10, 1), max_evaluations=30_000)
    assert (text_of(result), result.outliers.rows) == ("5/2*a**(3/2)", (0,))


def line_with_jumps(rows, indices, noise=0.05):
    rng = np.random.default_rng(rows)
    x = rng.uniform(1, 10, rows)
    y = 3 * x + 2 + rng.normal(0, noise, rows)
    y[list(indices)] += 40
    return x, y


def set_aside(X, y, law="3.0*a + 2.0"):
    data = Dataset.build(np.reshape(X, (len(y), -1)), y)
    rows = suspect(Model(free_numbers(parse(law, "ab"))), objectives_for(data)[0], data).rows
    return sorted(data.origins[rows].tolist())


@pytest.mark.parametrize(
    ("indices", "are_mistakes"),
    [
        ([17, 40, 133, 171], True),
        (range(23, 200, 24), False),  # a period
        ([5, 55, 105, 155], False),
        (range(60, 64), False),  # a run
        ([90, 91], False),
        ([3, 11, 29, 47, 58, 83, 101, 122, 139, 157, 166, 190], False),  # 6% of the rows
    ],
)
def test_rows_are_mistakes_only_if_they_are_few_and_scattered(indices, are_mistakes):
    assert set_aside(*line_with_jumps(200, indices)) == list(indices) * are_mistakes


def test_rows_that_an_input_makes_likely_stay():
    x, y = line_with_jumps(400, [])
    load = np.random.default_rng(1).random(400)
    y[np.argsort(load)[-48::6]] += 40
    assert set_aside(np.column_stack([x, load]), y) == []


def test_a_row_with_its_own_indicator_gets_its_term():
    x, y = line_with_jumps(80, [31])
    result = search(np.column_stack([x, np.arange(80) == 31]), y)
    assert result.outliers is None
    assert picked(result).formula.columns == [0, 1] and picked(result).rmse < 0.06


@pytest.mark.parametrize("kind", ["mostly zeros", "0/1", "counts"])
def test_rare_events_are_not_outliers(kind):
    rng = np.random.default_rng(5)
    x, is_event = rng.uniform(1, 10, 300), rng.random(300) < 0.03
    y = {
        "mostly zeros": is_event * rng.lognormal(5, 1, 300),
        "0/1": 1.0 * is_event,
        "counts": rng.poisson(x / 2) + 30.0 * is_event,
    }[kind]
    result = search(x, y, max_evaluations=4000)
    assert (result.outliers, result.rows) == (None, 300) and result.verdict != "exact"


def test_a_heavy_tail_seldom_loses_a_row():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 150)
    assert sum(bool(set_aside(x, 3 * x + 2 + rng.standard_t(2, 150))) for _ in range(50)) <= 5


def test_a_spike_on_noise_alone_stays():
    x, y = line_with_jumps(100, [40])
    assert search(x, y - 3 * x, max_evaluations=4000).outliers is None


def test_a_slightly_wrong_row_gets_no_pole():
    x = np.arange(1.0, 13)
    result = search(x, 5 / x**2 + 3e-8 * (x == 7))
    assert picked(result).size <= 5 and result.verdict != "exact", text_of(result)


def test_rare_events_that_are_kept_are_no_noise():
    result = search(*line_with_jumps(100, [17, 60]), keep_outliers=True, max_evaluations=2000)
    assert result.verdict == "approximate"
