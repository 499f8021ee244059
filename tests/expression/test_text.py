import math
import re

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from reference import NUMPY, random_formula, reference

from eqseek.expression.formula import Formula
from eqseek.expression.latex import to_latex
from eqseek.expression.names import constant_names
from eqseek.expression.parser import parse
from eqseek.expression.precedence import INFIX
from eqseek.expression.text import to_form, to_text

XYZ = ("x", "y", "z")
X = np.random.default_rng(0).uniform(-2, 2, (20, 3))


@pytest.mark.parametrize(
    "text",
    [
        *["366.65*x**(3/2)", "x*y/(4*pi*z**2)", "exp(-x**2/2)", "x - (y - z)", "x + (y + z)"],
        *["(x**y)**z", "x**y**z", "(-2)**x", "x**-2", "-(x*y)", "3/2*x", "x*(3/2)", "max(x, -pi)"],
        *["9.8*x", "x**(7/5)", "x - 1700000000", "1e+22*x", "5/137"],
    ],
)
def test_text_is_printed_as_it_was_written(text):
    assert to_text(parse(text, XYZ), XYZ) == text


@pytest.mark.parametrize("value", [2.0, 3e22, 1e-5, 0.1 + 0.2, 6.626e-34, 1.5, math.pi])
def test_a_fitted_constant_keeps_its_digits_and_looks_fitted(value):
    assert to_text(Formula.constant(value), XYZ) == repr(value)


def test_the_number_pi_is_digits_beside_a_column_called_pi():
    formula = Formula.apply("*", Formula.number(math.pi), Formula.variable(0))
    assert to_text(formula, ["pi"]) == "3.141592653589793*pi"


def test_random_formulas_read_back_bit_for_bit():
    rng = np.random.default_rng(1)
    for _ in range(300):
        formula = random_formula(rng, rng.integers(1, 30))
        names = constant_names(len(formula.constants), XYZ)
        constants = dict(zip(names, formula.constants, strict=True))
        named = parse(to_text(formula, XYZ, names), XYZ, constants)
        assert named.constants == formula.constants
        for copy in (named, parse(to_text(formula, XYZ), XYZ)):
            np.testing.assert_array_equal(reference(copy, X), reference(formula, X))


def test_python_evaluates_the_text_to_the_same_values():
    rng = np.random.default_rng(2)
    scope = {**NUMPY, "where": np.where, **dict(zip(XYZ, X.T, strict=True)), "pi": math.pi}
    for _ in range(300):
        formula = random_formula(rng, rng.integers(1, 15))
        expected = reference(formula, X, strict=True)
        if (defined := np.isfinite(expected)).any():
            with np.errstate(all="ignore"):
                values = eval(to_text(formula, XYZ), scope) + np.zeros(len(X))
            np.testing.assert_allclose(values[defined], expected[defined], rtol=1e-9)


def test_a_large_constant_has_no_zeros_to_count():
    assert to_text(Formula.constant(9.98e12), []) == "9.98e+12"
    assert to_text(Formula.constant(100979720600.0), []) == "1.009797206e+11"


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("x + c*x/y", "x - 2.5*x/y"),
        ("x - c", "x + 2.5"),
        ("c + x*c", "-2.5 - 2.5*x"),
        ("x + c**2", "x + (-2.5)**2"),
        ("x - (c + y)", "x - (-2.5 + y)"),
    ],
)
def test_a_negative_coefficient_turns_the_sign_before_it(form, text):
    assert to_text(parse(form, "xy", {"c": -2.5}), "xy") == text


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("exp(-c*x)", "exp(0.16*x)"),
        ("x + -1", "x - 1"),
        ("x - -3/2*y", "x + 3/2*y"),
        ("x + -(y - z)", "x - (y - z)"),
        ("-(c*x)", "0.16*x"),
        ("y*(x + z)**n", "y*(x + z)"),
        ("y + (c*x)**n", "y - 0.16*x"),
    ],
)
def test_signs_and_powers_that_cancel_are_left_out(form, text):
    assert to_text(parse(form, XYZ, {"c": -0.16, "n": 1.0}), XYZ) == text


NUMBERS = strategies.sampled_from([-1.0, 1.0, -0.16, -1.5, 2.0, 0.0, 9.9e10, -3e-7, -math.pi])
FORMULAS = strategies.recursive(
    strategies.integers(0, 2).map(Formula.variable)
    | NUMBERS.map(Formula.constant)
    | NUMBERS.map(Formula.number),
    lambda parts: (
        strategies.builds(Formula.apply, strategies.sampled_from(["neg", "neg", "sin"]), parts)
        | strategies.builds(Formula.apply, strategies.sampled_from(list(INFIX)), parts, parts)
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=600, deadline=None)
@given(FORMULAS)
def test_no_formula_prints_clumsily_or_changes_its_values(formula):
    text, latex = to_text(formula, XYZ), to_latex(formula, XYZ)
    assert not re.search(r"[-+] ?-|\*\*1(\.0)?(?![\d.])|000\.0", text)
    assert not re.search(r"[-+] ?-|\^\{1(\.0)?\}|000\.0", latex)
    np.testing.assert_array_equal(reference(parse(text, XYZ), X), reference(formula, X))


def test_a_file_gets_every_node_and_a_reader_fewer():
    formula = parse("c*x + -y + -1", XYZ, {"c": 2.0})
    assert to_text(formula, XYZ, ["c"]) == "c*x + -y + -1"
    assert to_form(formula, XYZ, ["c"]) == "c*x - y - 1"
