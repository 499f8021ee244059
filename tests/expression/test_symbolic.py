import numpy as np
import pytest
import sympy
from reference import NUMPY, random_formula, reference

from eqseek.expression.formula import Formula
from eqseek.expression.parser import parse
from eqseek.expression.symbolic import to_sympy

XYZ = ("x", "y", "z")


@pytest.mark.parametrize(
    "text",
    ["x*y/(4*pi*z**2)", "x**(3/2)", "exp(-x**2/2)", "z/sqrt(1 - (x/y)**2)", "y - 2*sin(x) + 1"],
)
def test_it_equals_what_sympy_builds(text):
    assert to_sympy(parse(text, XYZ), XYZ) == sympy.sympify(text)


@pytest.mark.parametrize("value", [0.1 + 0.2, -6.62607015e-34, 3e22, 2.0, 1 / 3, 1e300])
def test_a_fitted_constant_is_a_float_with_every_digit(value):
    expression = to_sympy(parse("y - c*x", XYZ, {"c": value}), XYZ)
    assert len(expression.atoms(sympy.Float)) == 1
    assert eval(str(expression), {"x": -1, "y": 0}) == value


def test_a_shift_stays_inside_its_exponential():
    formula = parse("a*exp(b*(x - 1700000000))", XYZ, {"a": 2.5, "b": 0.01})
    expression = to_sympy(formula, XYZ)
    assert str(expression) == "2.5*exp(0.01*(x - 1700000000))"
    function = sympy.lambdify(sympy.Symbol("x"), expression)
    assert function(1700000100.0) == pytest.approx(2.5 * np.e)


@pytest.mark.parametrize("text", ["9**9**9**9*x", "(3*x)**1e14", "exp(exp(exp(100)))", "x/0"])
def test_huge_numbers_are_not_worked_out(text):
    assert len(str(to_sympy(parse(text, XYZ), XYZ))) < 40


def test_pi_is_exact_unless_a_column_has_that_name():
    assert to_sympy(Formula.number(np.pi), XYZ) is sympy.pi
    assert to_sympy(Formula.number(np.pi), ["pi"]).is_Float


def test_random_formulas_keep_their_values_when_printed():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (20, 3))
    scope = {**NUMPY, **dict(zip(XYZ, X.T, strict=True)), "pi": np.pi, "Abs": np.abs}
    scope |= {"LambertW": NUMPY["lambertw"], "besselj": lambda n, x: NUMPY[f"j{n}"](x)}
    scope |= {"Min": np.minimum, "Max": np.maximum}
    scope["Piecewise"] = lambda *cases: np.select(
        *zip(*((np.broadcast_to(test, len(X)), value) for value, test in cases), strict=True)
    )
    for _ in range(300):
        formula = random_formula(rng, rng.integers(1, 14))
        expected = reference(formula, X, strict=True)
        if (defined := np.isfinite(expected)).any():
            with np.errstate(all="ignore"):
                values = eval(str(to_sympy(formula, XYZ)), scope) + np.zeros(len(X))
            np.testing.assert_allclose(values[defined], expected[defined], rtol=1e-7, atol=1e-9)
