import itertools

import numpy as np
import pytest
from reference import NUMPY, random_formula, reference

from eqseek.expression.formula import Formula
from eqseek.expression.operators import OPERATORS, SPECIAL
from eqseek.expression.parser import parse
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import (
    CHUNK_ROWS,
    differentiate,
    evaluate,
    evaluate_blocks,
    evaluate_each,
)

UNARY = [row.name for row in OPERATORS if row.arity == 1 and row.name not in SPECIAL]
BINARY = [row.name for row in OPERATORS if row.arity == 2]
PRECISIONS = [np.float64, np.float32]


def special_values(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, info.eps, 0.5, 1, 1 + info.eps, 2, 3]
    sizes += [np.pi / 2, 88.5, 89, 103, 709.5, 710.2, 745, 1e7, 1e15, 1e30, info.max, np.inf]
    return np.array([*sizes, *(-size for size in sizes), np.nan], dtype)


def both_ways(name, X):
    """An operator's values from the kernel, and from NumPy in float64."""
    formula = Formula.apply(name, *map(Formula.variable, range(X.shape[1])))
    found = evaluate_blocks([formula], to_blocks(X, dtype=X.dtype))[0, : len(X)]
    with np.errstate(all="ignore"):
        return found, NUMPY[name](*X.T.astype(float)).astype(X.dtype)


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("name", UNARY)
def test_functions_match_numpy_to_a_few_last_places(name, dtype):
    rng = np.random.default_rng(0)
    wide = rng.choice([-1, 1], 20_000) * 10 ** rng.uniform(-30, 30, 20_000)
    x = [rng.uniform(-1, 1, 5000), rng.normal(0, 30, 20_000), wide, special_values(dtype)]
    found, expected = both_ways(name, np.concatenate(x, dtype=dtype)[:, None])
    info = np.finfo(dtype)
    np.testing.assert_allclose(found, expected, rtol=5 * info.eps, atol=info.smallest_subnormal)


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sines_keep_their_digits_beside_their_zeros(name, dtype):
    quarter_turns = np.round(10 ** np.random.default_rng(0).uniform(0, 9, 20_000))
    found, expected = both_ways(name, (quarter_turns * np.pi / 2).astype(dtype)[:, None])
    np.testing.assert_allclose(found, expected, rtol=16 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("name", BINARY)
def test_binary_operators_match_numpy_on_special_values(name, dtype):
    X = np.array(list(itertools.product(special_values(dtype), repeat=2)))
    found, expected = both_ways(name, X)
    info = np.finfo(dtype)
    last_places = 1500 if name == "**" else 1  # the error grows with the result's logarithm
    if name == "**":  # which may tip the very largest number over
        finite = np.abs(expected) != info.max
        found, expected = found[finite], expected[finite]
    np.testing.assert_allclose(
        found, expected, rtol=last_places * info.eps, atol=info.smallest_subnormal
    )


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, -1, -2, 7, 0.5, -0.5, 1.5, 1 / 3, 20, 2.7])
def test_constant_powers(exponent):
    X = np.array([[0.0], [1], [-1], [0.3], [-2.5], [1e-3], [40], [np.inf], [np.nan]])
    formula = Formula.apply("**", Formula.variable(0), Formula.number(exponent))
    np.testing.assert_allclose(evaluate(formula, X), reference(formula, X), rtol=1e-13)


def test_random_formulas_match_numpy():
    rng, agreeing = np.random.default_rng(1), []
    X = rng.uniform(-3, 3, (101, 3))
    for _ in range(400):
        formula = random_formula(rng, rng.integers(1, 22))
        expected = reference(formula, X, strict=True)
        # A row on which the last digit of an input decides the value says nothing.
        steady = np.isclose(expected, reference(formula, X * (1 + 1e-12)), rtol=1e-9, atol=0)
        np.testing.assert_allclose(
            evaluate(formula, X)[steady], expected[steady], rtol=1e-8, atol=1e-13
        )
        agreeing.append(steady.mean())
    assert np.mean(agreeing) > 0.5


@pytest.mark.parametrize("rows", [0, 1, 31, 33, CHUNK_ROWS + 5])
def test_any_number_of_rows(rows):
    X = np.random.default_rng(rows).uniform(1, 2, (rows, 3))
    np.testing.assert_array_equal(evaluate(parse("c/a", "abc"), X), X[:, 2] / X[:, 0])


def test_one_formula_over_many_choices_of_columns():
    lines, found = np.random.default_rng(2).uniform(1, 2, (5, 2, 32)), np.empty((3, 2, 32))
    choices = np.array([[4, 0], [1, 1], [2, 3]])
    evaluate_each(parse("u - u*v", "uv"), choices, lines, found)
    np.testing.assert_allclose(found, [lines[u] - lines[u] * lines[v] for u, v in choices])


def central_difference(formula, X, slot, step):
    change = step * np.eye(len(formula.constants))[slot]
    above, below = (formula.with_constants(formula.constants + s * change) for s in (1, -1))
    return (reference(above, X, strict=True) - reference(below, X, strict=True)) / (2 * step)


def check_jacobian(formula, X):
    """Compare on the rows where two step sizes agree, and return how many those are."""
    (values, slopes), compared = differentiate(formula, to_blocks(X), len(X)), 0
    is_steady = np.isclose(values, reference(formula, X))  # unlike the sine of 1e20
    for slot, found in enumerate(slopes):
        coarse, fine = (central_difference(formula, X, slot, step) for step in (1e-4, 1e-6))
        smooth = np.isclose(coarse, fine, rtol=1e-5, atol=0) & (np.abs(fine) > 1e-5) & is_steady
        np.testing.assert_allclose(found[smooth], fine[smooth], rtol=1e-4)
        compared += smooth.sum()
    return compared


@pytest.mark.parametrize("name", [name for name in UNARY + BINARY if name != "sign"])
def test_each_derivative_matches_finite_differences(name):
    X = np.random.default_rng(3).uniform(-1.5, 1.5, (200, 2))
    operands = [parse(text, "xy", {"c": 0.6}) for text in ("c*x", "c*y")]
    assert check_jacobian(Formula.apply(name, *operands[: 1 + (name in BINARY)]), X) > 80


@np.errstate(all="ignore")
def test_random_jacobians_match_finite_differences():
    rng = np.random.default_rng(4)
    X = rng.uniform(0.2, 2, (40, 3))
    assert sum(check_jacobian(random_formula(rng, 15), X) for _ in range(300)) > 3000


def test_a_derivative_that_does_not_exist_counts_as_zero():
    X = np.array([[0.0], [4.0]])
    values, slopes = differentiate(
        parse("sqrt(c*x) + x**n", "x", {"c": 1, "n": 2}), to_blocks(X), 2
    )
    np.testing.assert_allclose(values, [0, 18])
    np.testing.assert_allclose(slopes, [[0, 1], [0, 16 * np.log(4)]])
