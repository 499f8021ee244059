"""Inputs on which other tools are known to go wrong."""

import numpy as np
import pytest
from laws import assert_law, picked, search, text_of
from reference import reference

from eqseek.expression.operator_choice import select_operators
from eqseek.expression.parser import parse
from eqseek.kernels.evaluate import evaluate

A, B = np.random.default_rng(0).uniform(1, 5, (2, 200))
AB, ZEROS = np.column_stack([A, B]), np.where(np.arange(200) % 9, A, 0)
WHOLE = np.random.default_rng(1).integers(3 * 10**6, 10**8, 200)
SECONDS = np.random.default_rng(2).integers(0, 3600, 200)


@pytest.mark.parametrize(
    ("X", "y", "law"),
    [
        (100 * A, 0.00004 * 100 * A + 2, "0.00004*a + 2"),
        (AB, 3e22 * A * B, "3e22*a*b"),
        (1e14 * A, 6.626e-34 * 1e14 * A, "6.626e-34*a"),
        (1e-150 * AB, 2.5e100 * A / B, "2.5e100*a/b"),
        (np.column_stack([ZEROS, B]), ZEROS**2 * B + ZEROS, "a**2*b + a"),
        (np.column_stack([A, np.full(200, 3), B]), A / B, "a/c"),
        (np.column_stack([A, A, B]), A**2 * B, "a**2*c"),
        (WHOLE, WHOLE.astype(float) ** 3, "a**3"),
        (1.7e9 + SECONDS, 3.0 * SECONDS + 5, "3*a - 5099999995"),
    ],
)
def test_awkward_scales_and_columns(X, y, law):
    assert_law(search(X, y), law)


def test_a_decay_over_clock_times():
    result = search(1.7e9 + SECONDS, np.exp(-SECONDS / 900))
    later = evaluate(picked(result).formula, np.array([[1.7e9 + 9000]]))
    assert result.verdict == "exact"
    assert later == pytest.approx(np.exp(-10), rel=1e-6)


@pytest.mark.parametrize("value", [7, 0, -1.25e-30])
def test_a_constant_target_needs_no_search(value):
    result = search(AB, np.full(200, value))
    assert (float(text_of(result)), result.verdict, result.evaluations) == (value, "exact", 0)


def test_a_cube_root_holds_on_both_signs():
    x = np.linspace(-8, 8, 65)
    formula = picked(search(x, np.cbrt(x))).formula
    assert evaluate(formula, np.array([[-27.0], [0], [64]])) == pytest.approx([-3, 0, 4])


def test_scores_are_those_of_the_printed_formulas():
    y = 5000 + 40 * A**2 + np.random.default_rng(3).normal(0, 5, 200)
    result = search(A, y)
    assert picked(result).formula.skeleton == parse("k*a**2 + m", "a", {"k": 1, "m": 1}).skeleton
    for member in result.front:
        errors = reference(member.formula, A[:, None]) - y
        assert member.rmse == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-9)
        assert member.r2 == pytest.approx(1 - np.mean(errors**2) / y.var(), abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_few_noisy_rows(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (30, 2))
    y = X[:, 0] * np.exp(X[:, 1]) + rng.normal(0, 0.3, 30)
    result = search(X, y, seed=seed, max_evaluations=4000)
    assert all(np.isfinite(evaluate(member.formula, X)).all() for member in result.front)
    assert result.verdict != "exact"
    assert picked(result).r2 > 0.8


@pytest.mark.parametrize(("rows", "mean"), [(12, 0), (30, 10), (300, 0)])
def test_noise_gets_no_formula(rows, mean):
    rng = np.random.default_rng(rows)
    result = search(rng.uniform(1, 5, (rows, 3)), rng.normal(mean, 1, rows), max_evaluations=10_000)
    assert (result.verdict, picked(result).formula.columns) == ("nothing-found", [])


@pytest.mark.parametrize("operators", ["+ - *", "* /", "+ * exp", "* sqrt", "+ * / max", "sin"])
def test_operators_bind_every_member(operators):
    result = search(AB, np.sin(A) * B + A**1.5, operators=operators, max_evaluations=5000)
    assert all(m.formula.operators <= select_operators(operators) for m in result.front)


@pytest.mark.parametrize("size", [1, 4, 9])
def test_max_size_binds_every_member(size):
    result = search(AB, np.sin(A) * B + A**1.5, max_size=size, max_evaluations=4000)
    assert max(len(member.formula) for member in result.front) <= size


DESIGN = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 8)


def test_repeats_of_a_few_settings_are_evidence():
    assert_law(search([1, 2, 3] * 300, [3, 5, 7] * 300), "2*a + 1")
    result = search(DESIGN, 10 + DESIGN @ [2, 5])
    assert evaluate(picked(result).formula, DESIGN[:4]) == pytest.approx([10, 15, 12, 17])


def test_noisy_ratings_keep_a_well_measured_offset():
    rng = np.random.default_rng(4)
    x = rng.integers(1, 6, 5000)
    y = np.clip(np.rint(x + rng.normal(size=5000)), 1, 5)
    found = evaluate(picked(search(x, y)).formula, np.arange(1.0, 6)[:, None])
    assert found == pytest.approx([y[x == level].mean() for level in range(1, 6)], abs=0.1)


def test_a_table_pasted_twice_gives_the_same_formula():
    y = np.round(3 * A[:10] + np.random.default_rng(5).normal(0, 0.3, 10), 1)
    once, twice = (search(np.tile(A[:10], n), np.tile(y, n)) for n in (1, 2))
    assert text_of(once) == text_of(twice)


@pytest.mark.parametrize("y", [[1, 1, 0, 1, 0, 0, 1, 0, 1, 1, 0, 0], [0] * 17 + [1, 0, 0]])
def test_whole_numbers_are_not_explained_by_saturation(y):
    """One search in many meets a formula that matches so few flips by chance."""
    x = np.arange(1, len(y) + 1)
    verdicts = [search(x, y, seed=seed, max_evaluations=40_000).verdict for seed in range(3)]
    assert "exact" not in verdicts and verdicts.count("nothing-found") >= 2


def test_rows_that_round_to_themselves_do_not_buy_a_spike():
    X = np.column_stack([np.arange(1, 7), [2, 3, 1, 5, 2, 4]])
    for seed in range(4):
        result = search(X, [4.9, 19.6, 44.1, 78.5, 122.6, 176.6], seed=seed)
        assert text_of(result).endswith("*a**2")


def test_growth_over_calendar_years():
    years = np.arange(1990, 2021)
    result = search(years, np.round(100 * 1.03 ** (years - 1990), 2))
    assert (result.verdict, "exp" in text_of(result)) == ("exact", True)


def test_a_law_is_not_exact_until_every_row_agrees():
    X = np.random.default_rng(6).uniform(1, 5, (50_000, 2))
    y = X[:, 0] * X[:, 1] + (abs(X[:, 0] - 3) < 0.0003)
    result = search(X, y, max_evaluations=3000)
    assert (result.stop, picked(result).formula.columns) == ("max-evaluations", [0, 1])


def test_inputs_that_never_vary():
    result = search(np.ones(200), A)
    assert (result.verdict, result.stop) == ("nothing-found", "exhausted")


def test_a_smooth_miss_on_a_dozen_rows_is_not_noise():
    x = np.linspace(1, 5, 12)
    result = search(x, np.exp(x / 3), operators="+ *", max_size=5, max_evaluations=3000)
    assert result.verdict == "approximate"
