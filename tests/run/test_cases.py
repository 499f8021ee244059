"""Inputs on which other tools are known to go wrong."""

import numpy as np
import pytest
from laws import assert_law, picked, search, text_of
from reference import reference

from eqseek.expression.operators import select_operators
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
        (1e-150 * AB, 2.5e200 * A / B, "2.5e200*a/b"),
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
