import math

import numpy as np
import pytest
from reference import reference

from eqseek.errors import InputError
from eqseek.expression.canonical import canonical
from eqseek.expression.formula import FIXED, FREE, Formula
from eqseek.expression.latex import to_latex
from eqseek.expression.parser import MAX_LENGTH, MAX_NESTING, parse
from eqseek.expression.symbolic import to_sympy
from eqseek.expression.text import to_text

XY = ("x", "y")


@pytest.mark.parametrize(
    "text",
    ["-x**2", "2**-x", "x**y**2", "x - y - 1", "x/y/2", "x/y*2", "-x*-y", "x**-y*3", "+x - -1e-1"],
)
def test_precedence_is_pythons(text):
    expected = eval(text, {"x": 1.7, "y": 0.6})
    assert reference(parse(text, XY), [[1.7, 0.6]])[0] == pytest.approx(expected, rel=1e-15)


def test_a_caret_is_a_power():
    assert parse("2*x^2 + 1", XY) == parse("2*x**2 + 1", XY)


@pytest.mark.parametrize(
    ("text", "value"), [("3/2", 1.5), ("-1/3", -1 / 3), ("-2", -2), (".5", 0.5), ("pi", math.pi)]
)
def test_a_number_is_one_fixed_node(text, value):
    assert parse(text, XY) == Formula.number(value)


def test_a_column_may_be_called_pi():
    assert parse("pi", ["pi"]) == Formula.variable(0)


def test_a_constant_named_twice_is_tied():
    formula = parse("b*x + a*y + a + 2", XY, {"a": 3.0, "b": 4.0, "unused": 5.0})
    assert [node.role for node in formula if node.value] == [FREE, 1, 1, FIXED]
    assert formula.constants == [4.0, 3.0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "empty"),
        ("x +", "unexpected end at character 4"),
        ("(x + y", "unclosed"),
        ("x + y)", "unexpected ')' at character 6"),
        ("2x", "no operator before 'x'"),
        ("x y", "write * to multiply"),
        ("x(y)", "write * to multiply"),
        ("x + 0,5", "decimals with a point"),
        ("x % 2", "unexpected '%'"),
        ("x // 2", "unexpected '/'"),
        ("x + z", "unknown name 'z' at character 5"),
        ("zeta(x)", "unknown function 'zeta'"),
        ("sin + 1", "sin without an argument"),
        ("sin()", "unexpected ')'"),
        ("sin(x, y)", "sin with 2 arguments"),
        ("max(x)", "max with 1 argument"),
        ("1e999", "too large"),
        ("x.real", "unexpected '.'"),
        ("x\n\x00", "unexpected"),
        ("__import__('os')", "unknown function"),
        pytest.param("x" + "+x" * MAX_LENGTH, "shorten", id="long"),
        pytest.param("(" * 5000 + "x" + ")" * 5000, "nesting", id="brackets"),
        pytest.param("-" * 5000 + "x", "nesting", id="signs"),
        pytest.param("x**" * 5000 + "x", "nesting", id="powers"),
        pytest.param("sin(" * 2000 + "x" + ")" * 2000, "nesting", id="calls"),
    ],
)
def test_bad_text_gets_one_line_with_the_cause(text, cause):
    with pytest.raises(InputError) as error:
        parse(text, XY)
    assert cause in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("constants", [{"x": 1.0}, {"a": math.nan}])
def test_bad_constants_are_refused(constants):
    with pytest.raises(InputError, match="constant"):
        parse("x", XY, constants)


def test_scrambled_text_raises_nothing_else():
    rng = np.random.default_rng(0)
    pieces = [*"xy()+-*/^,. 10e²°", "**", "sin", "max(", "pi"]
    for _ in range(2000):
        try:
            parse("".join(rng.choice(pieces, rng.integers(1, 9))), XY)
        except InputError as error:
            assert "\n" not in str(error)


def test_nothing_is_worked_out():
    assert len(parse("9**9**9**9 + 1/0", XY)) == 11


def test_the_deepest_nesting_is_handled_throughout():
    text = "sin(" * MAX_NESTING + "x" + ")" * MAX_NESTING
    formula = parse(text, XY)
    assert to_text(canonical(formula), XY) == text
    assert to_latex(formula, XY).count("sin") == MAX_NESTING


def test_long_chains_need_no_recursion():
    text = " - ".join(["x", "y"] * 600)
    formula = parse(text, XY)
    assert to_text(canonical(formula), XY) == text
    assert to_latex(formula, XY) == text
    assert len(to_sympy(formula, XY).args) == 1200
