"""Each verdict is given where it is true, and withheld where it is not."""

import numpy as np
import pytest
from laws import picked, search, text_of
from scipy.signal import lfilter

from eqseek import SymbolicRegressor, load
from eqseek.data.dataset import Dataset
from eqseek.expression.loosening import free_decimals
from eqseek.expression.parser import parse
from eqseek.objectives import objectives_for
from eqseek.refit.digits import round_model
from eqseek.selection.description_length import constants_cost
from eqseek.selection.front import Front
from eqseek.selection.scorer import Scorer
from eqseek.selection.trend import trend_gain
from eqseek.selection.verdict import judge


def fitted(text, x, y):
    data = Dataset.build(np.reshape(x, (len(y), -1)), y)
    scorer = Scorer(data)
    return scorer.fit(free_decimals(parse(text, "ab")), objectives_for(data)[0]), scorer


def verdict_on(text, x, y):
    fit, scorer = fitted(text, x, y)
    return judge(fit, Front(scorer, frozenset(), 30).baseline, scorer)


@pytest.mark.parametrize("skipped", [[], [7, 8, 30]])
def test_a_sweep_is_not_taken_as_rounded(skipped):
    x = np.delete(np.round(2 + 0.01 * np.arange(80), 2), skipped)
    y = np.round(70 * x - 131 + np.random.default_rng(0).uniform(-0.2, 0.2, len(x)), 2)
    assert verdict_on("70.1*a - 131.1", x, y) == "noise-level"


def test_timestamps_do_not_excuse_a_ripple():
    t = 1.6e9 + np.cumsum(np.random.default_rng(0).integers(1, 4, 70))
    y = np.round(0.4 * (t - t[0]) + 0.15 * np.sin(t / 9), 2)
    assert verdict_on("0.4*(a - 1600000000.1)", t, y) == "approximate"


def test_a_polynomial_is_exact_only_if_it_is_the_law():
    x = np.random.default_rng(0).uniform(0.5, 1, 200)
    quartic = "1.1 + 1.1*a + 0.1*a**2 + 0.1*a**3 + 0.1*a**4"
    assert verdict_on(quartic, x, np.round(np.exp(0.6 * x), 5)) == "noise-level"
    law = np.round(1.37 - 2.21 * x + 4.93 * x**2, 5)
    assert verdict_on("1.4 - 2.2*a + 4.9*a**2", x, law) == "exact"
    assert verdict_on("exp(0.7*a)", x, np.round(np.exp(0.6 * x), 5)) == "exact"


def test_the_start_of_a_series_is_not_exact_beside_a_true_term():
    X = np.random.default_rng(0).uniform([1, 0.02], [9, 0.12], (200, 2))
    y = np.round(0.73 * np.sin(X[:, 0]) + 1.9 * np.sin(X[:, 1]), 6)
    assert verdict_on("0.7*sin(a) + 1.9*b - 0.3*b**3", X, y) == "noise-level"


@pytest.mark.parametrize("origin", [0, 1990, 1.7e9])
def test_a_line_through_five_rows_is_found_at_any_origin(origin):
    result = search(origin + np.arange(5.0), [31.2, 40.9, 48.1, 59.8, 68.3], max_evaluations=5000)
    assert result.verdict == "noise-level" and picked(result).r2 > 0.98, text_of(result)


def test_a_far_origin_costs_a_nat_or_two():
    x, costs = np.arange(8.0) - 3.5, []
    y = 40 + 7 * x + np.random.default_rng(0).normal(size=8)
    for origin in (0, 1e3, 1e7):
        fit, scorer = fitted("7.1*a + 40.1", x + origin, y)
        costs.append(constants_cost(fit.formula, fit.precision_root, scorer.data.X))
    assert 0 < costs[1] - costs[0] < 2 and costs[2] == pytest.approx(costs[1], abs=0.01)


@pytest.mark.parametrize("rows", [4, 6, 15, 200])
def test_noise_seldom_shows_a_trend(rows):
    rng = np.random.default_rng(rows)
    tables = (Dataset.build(rng.random((rows, 2)), rng.normal(size=rows)) for _ in range(400))
    assert sum(trend_gain(data) < np.inf for data in tables) <= 10


def drifting(seed, rho, rows=100):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 10, rows)
    noise = lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=rows + 200))[200:]
    return x[:, None], 2 * x + 5 + 0.4 * noise


@pytest.mark.parametrize("rho", [0.3, 0.8, 0.95])
def test_bands_allow_for_correlated_rows(rho):
    grid, model, held = np.linspace(1, 10, 10), SymbolicRegressor(template="a*x0 + b"), []
    for seed in range(30):
        low, high = model.fit(*drifting(seed, rho)).band(grid[:, None])
        held += list((low < 2 * grid + 5) & (2 * grid + 5 < high))
    assert np.mean(held) >= 0.88


def test_a_drift_is_no_noise_unless_the_rows_were_sorted_by_their_target(tmp_path):
    X, y = drifting(0, 0.9)
    model = SymbolicRegressor(template="a*x0 + b").fit(X, y)
    model.save(tmp_path / "model.json")
    assert model.verdict_ == "approximate"
    np.testing.assert_array_equal(load(tmp_path / "model.json").band(X), model.band(X))
    X, y = drifting(0, 0)
    y += np.random.default_rng(1).normal(0, 6, len(y))
    assert model.fit(X[np.argsort(y)], np.sort(y)).verdict_ == "noise-level"


def test_one_curve_for_groups_that_differ_is_no_noise():
    rng = np.random.default_rng(0)
    x, groups = rng.uniform(1, 10, 120), rng.integers(12, size=120)
    y = 2 * x + rng.normal(size=12)[groups] + rng.normal(0, 0.5, 120)
    model = SymbolicRegressor(template="a*x0 + b", shared=["a", "b"])
    assert model.fit(x[:, None], y, groups=groups).verdict_ == "approximate"


def test_rounding_does_not_move_a_step():
    year = np.arange(1900.0, 1960)
    y = 5 + 2 * np.sign(year - 1923.4817) + np.random.default_rng(0).normal(0, 0.3, 60)
    fit, scorer = fitted("5.1 + 2.1*sign(a - 1923.4817)", year, y)
    rounded = round_model(fit.model, fit.root, 0.03, 3, scorer.data).parameters
    assert 1923 < abs(rounded[2]) < 1924


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_a_robust_loss_finds_no_law_in_a_target_of_mostly_one_value(loss):
    rng = np.random.default_rng(0)
    X, y = rng.uniform(1, 3, (200, 2)), 1.0 * (rng.random(200) < 0.3)
    model = SymbolicRegressor(loss=loss, max_evaluations=300, n_jobs=1, random_state=0)
    assert model.fit(X, y).verdict_ == "nothing-found"
