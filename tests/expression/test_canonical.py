import os
import subprocess
import sys

import numpy as np
import pytest
from reference import random_formula, reference

from eqseek.expression.canonical import canonical
from eqseek.expression.formula import Formula
from eqseek.expression.names import constant_names
from eqseek.expression.operator_choice import select_operators
from eqseek.expression.operators import BY_NAME
from eqseek.expression.parser import parse
from eqseek.expression.text import to_text

XYZ = ("x", "y", "z")
EVERY = frozenset(range(3))
CONSTANTS = {"a": 1.3, "b": 2.7, "c": 0.6, "d": 1.9, "n": -0.8, "two": 2.0}
OPERATOR_SETS = [
    frozenset(BY_NAME),
    select_operators("+ - * / ** sqrt abs sign"),
    select_operators("+ - * / ** exp log"),
    select_operators("+ - * /"),
    select_operators("+ * ** sin"),
    select_operators("+ - * / sqrt exp log cos"),
]


def form(text, *operators, **known):
    """The canonical text, with fitted constants by name. It checks the values on the way."""
    formula = parse(text, XYZ, CONSTANTS)
    result = canonical(formula, *operators, **known)
    assert_same_values(formula, result, rows(np.random.default_rng(0), **known))
    assert canonical(result, *operators, **known) == result
    return to_text(result, XYZ, constant_names(len(result.constants), XYZ))


def rows(rng, positive=(), nonzero=()):
    """Rows of both signs, a third of them whole numbers, so that zeros and ties occur."""
    X = rng.uniform(-2, 2, (60, 3))
    X[:20] = rng.integers(-2, 3, (20, 3))
    for column in positive:
        X[:, column] = abs(X[:, column])
    for column in nonzero:
        X[X[:, column] == 0, column] = 0.7
    return X


def assert_same_values(formula, result, X):
    """Compare wherever the formula is defined and not swayed by rounding."""
    expected = reference(formula, X, strict=True)
    nudged = reference(formula, X * (1 + 1e-12 * np.array([1, 2, -3])), strict=True)
    stable = np.isclose(nudged, expected, rtol=1e-8, atol=1e-8) & (abs(expected) < 1e12)
    message = f"{to_text(formula, XYZ)} became {to_text(result, XYZ)}"
    values = reference(result, X)
    np.testing.assert_allclose(values[stable], expected[stable], 1e-6, 1e-6, err_msg=message)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-y + x", "x - y"),
        ("z*(y*x)/y + x*z", "2*x*z"),
        ("x*y/4/pi/z/z", "x*y/(4*pi*z**2)"),
        ("x**(1/2)", "sqrt(x)"),
        ("x*sqrt(x)", "x**(3/2)"),
        ("x**2/y**2", "(x/y)**2"),
        ("x/sqrt(2)/sqrt(pi)", "x/sqrt(2*pi)"),
        ("x*log(10)", "log(10)*x"),
        ("x/3 + x/6", "x/2"),
        ("9.81*x*2", "19.62*x"),
        ("x**2*(1 - y/x)**2", "(x - y)**2"),
        ("x*x - 2*x*y + y*y", "(x - y)**2"),
        ("1/(1/x + 1/y)", "x*y/(x + y)"),
        ("x/(x + y) + y/(x + y)", "1"),
        ("x*z + y*z + x*sin(z) + y*sin(z)", "(x + y)*(z + sin(z))"),
        ("(x + y + z)/x/y/z", "(x + y + z)/(x*y*z)"),
        ("4*(x + 3/2*y)**2", "(2*x + 3*y)**2"),
        ("-z*(x - y)", "z*(y - x)"),
        ("(1 - x)*sqrt(1 - x)", "(1 - x)**(3/2)"),
        ("sqrt(x**2)", "abs(x)"),
        ("(x*y)**(1/2)", "sqrt(x*y)"),
        ("sign(x)*abs(x)", "x"),
        ("abs(x)**2", "x**2"),
        ("abs(x)**3*sign(x)", "x**3"),
        ("abs(x)*abs(y)", "abs(x*y)"),
        ("abs(x)**(1/3)*sign(x)", "sign(x)*abs(x)**(1/3)"),
        ("sin(-x)*cos(-y)", "-cos(y)*sin(x)"),
        ("-sin(x - y)", "sin(y - x)"),
        ("sin(x)/cos(x)", "tan(x)"),
        ("y*sin(x)**2 + y*cos(x)**2", "y"),
        ("1 - sin(x)**2", "cos(x)**2"),
        ("sin(x + pi/2)", "cos(x)"),
        ("cos(3*pi/2 - x)", "-sin(x)"),
        ("exp(x)*exp(y)", "exp(x + y)"),
        ("exp(x)**3", "exp(3*x)"),
        ("log(exp(x))", "x"),
        ("exp(x*log(y))", "y**x"),
        ("log(y) - log(x)", "log(y/x)"),
        ("x*exp(-y)/(1 - exp(-y))", "x/(exp(y) - 1)"),
        ("exp(x)/(1 + exp(x))", "1/(exp(-x) + 1)"),
        ("x**z/y**z", "(x/y)**z"),
    ],
)
def test_fixed_formulas(text, expected):
    assert form(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*a*exp(b)*pi + c", "c1"),
        ("a*exp(b + x)", "c1*exp(x)"),
        ("a*log(b*x) + c", "c1*log(x) + c2"),
        ("a*x + b*x + pi*x", "c1*x"),
        ("a*x + n*y", "c1*x - c2*y"),
        ("a*(x - 3) + b", "c1*x - c2"),
        ("a*(x + y) + z", "z + c1*(x + y)"),
        ("a*(b*x + c*y)**d*z", "c1*z*(x + c2*y)**c3"),
        ("a*x/(b + c*x)", "c1*x/(x + c2)"),
        ("a*x/(1 + c*x)", "c1*x/(x + c2)"),
        ("(a*x + b)*(c*y + d)", "c1*(x + c2)*(y + c3)"),
        ("a*sqrt(n*x + c*y)", "c1*sqrt(c2*y - x)"),
        ("a*z*x + b*z*y", "c1*z*(x + c2*y)"),
        ("a*(2*x)**b*x", "c1*x**c2"),
        ("(2*x)**b", "(2*x)**c1"),
        ("(x*y)**b", "(x*y)**c1"),
        ("x**two*abs(x)", "abs(x)*x**c1"),
        ("sin(a*x) + sin(b*x)", "sin(c1*x) + sin(c2*x)"),
        ("a*sin(x)**2 + b*cos(x)**2", "c1 - c2*sin(x)**2"),
        ("a*x + a*y", "c1*(x + y)"),
        ("x**a*y**a", "(x*y)**c1"),
        ("2*a*x + sin(a*y)", "2*c1*x + sin(c1*y)"),
        ("(x - 1700000000 + a)**2", "(x - c1)**2"),
        ("a*(x - 1700000000) + b", "c1*(x - 1700000000) + c2"),
        ("a*exp(b*(x - 1700000000))", "c1*exp(c2*(x - 1700000000))"),
    ],
)
def test_fitted_constants(text, expected):
    assert form(text) == expected


@pytest.mark.parametrize(
    ("text", "anywhere", "positive", "strictly"),
    [
        ("abs(x)", "abs(x)", "x", "x"),
        ("sign(y)*x", "x*sign(y)", "x*sign(y)", "x"),
        ("sqrt(x)*sqrt(y)", "sqrt(x)*sqrt(y)", "sqrt(x*y)", "sqrt(x*y)"),
        ("z*x/sqrt(x**2 - y**2)", "x*z/sqrt(x**2 - y**2)", *["z/sqrt(1 - (y/x)**2)"] * 2),
        ("z*x/sqrt(x**2 + y**2)", *["x*z/sqrt(x**2 + y**2)"] * 2, "z/sqrt((y/x)**2 + 1)"),
        ("sqrt(x**2*(y - z))", *["sqrt(x**2*(y - z))"] * 2, "x*sqrt(y - z)"),
    ],
)
def test_what_is_known_of_the_columns_allows_more(text, anywhere, positive, strictly):
    assert form(text) == anywhere
    assert form(text, positive=EVERY) == positive
    assert form(text, positive=EVERY, nonzero=EVERY) == strictly


@pytest.mark.parametrize(
    ("text", "operators", "expected"),
    [
        ("x**3/y**2", "* /", "x*x*x/(y*y)"),
        ("(x + a)**2", "+ *", "(x + c1)*(x + c1)"),
        ("x**(3/2)", "* sqrt", "x*sqrt(x)"),
        ("sqrt(x)", "**", "x**(1/2)"),
        ("x/y", "* **", "x*y**-1"),
        ("x - 2*y", "+ *", "x + -2*y"),
        ("x**a", "* exp log", "exp(c1*log(x))"),
        ("exp(x*log(y))", "* exp log", "exp(x*log(y))"),
        ("sqrt(x**2)", "** sqrt", "sqrt(x**2)"),
        ("x/abs(x)", "/ abs", "x/abs(x)"),
        ("sin(x)/cos(x)", "/ sin cos", "sin(x)/cos(x)"),
        ("x + x", "+", "x + x"),
        ("tan(x)*1", "+", "tan(x)"),
    ],
)
def test_operators_bind_the_writing(text, operators, expected):
    assert form(text, select_operators(operators)) == expected


@pytest.mark.parametrize("operators", OPERATOR_SETS, ids=len)
def test_random_formulas(operators):
    rng = np.random.default_rng(len(operators))
    knowledge = [{}, {"positive": EVERY}, {"positive": EVERY - {2}, "nonzero": EVERY - {1}}]
    for known in knowledge * 50:
        formula = random_formula(rng, rng.integers(3, 22), operators=operators)
        result = canonical(formula, operators, **known)
        X = rows(rng, **known)
        assert_same_values(formula, result, X)
        assert canonical(result, operators, **known) == result
        assert len(result.constants) <= len(formula.constants)
        assert result.operators <= operators
        if np.isfinite(reference(formula, X, strict=True)).any():
            names = constant_names(len(result.constants), XYZ)
            constants = dict(zip(names, result.constants, strict=True))
            copy = parse(to_text(result, XYZ, names), XYZ, constants)
            # The numbers that tie constants together are arbitrary, so compare what they tie.
            assert [n._replace(role=0) for n in copy] == [n._replace(role=0) for n in result]
            assert list(copy.leaf_slots()) == list(result.leaf_slots())


def rewritten(formula, rng):
    """The same function, with operands swapped and operators exchanged at random."""

    def branch(row, *operands):
        if rng.random() < 0.5:
            if row.name in ("+", "*"):
                return Formula.apply(row.name, *operands[::-1])
            if row.name == "-":
                return Formula.apply("+", Formula.apply("neg", operands[1]), operands[0])
            if row.name == "/":
                inverse = Formula.apply("**", operands[1], Formula.number(-1))
                return Formula.apply("*", inverse, operands[0])
        return Formula.apply(row.name, *operands)

    return formula.fold(lambda node: Formula.of([node]), branch)


def test_equal_formulas_get_one_form():
    rng = np.random.default_rng(0)
    X = rows(rng)
    for _ in range(300):
        formula = random_formula(rng, 15, tied=False)
        if np.isfinite(reference(formula, X, strict=True)).any():
            assert canonical(rewritten(formula, rng)).skeleton == canonical(formula).skeleton


def degrees_of_freedom(formula, X):
    values = np.array(formula.constants)
    slopes = [
        reference(formula.with_constants(values + step), X)
        - reference(formula.with_constants(values - step), X)
        for step in np.diag(1e-5 * values)
    ]
    slopes /= np.linalg.norm(slopes, axis=1, keepdims=True)
    return np.linalg.matrix_rank(slopes, tol=1e-8)


def test_exactly_the_redundant_constants_go():
    rng = np.random.default_rng(0)
    X = rng.uniform(0.5, 2, (80, 3))
    shapes = ["{}*({} + {})**(3/2)", "{}/({} + {})", "{}*exp({}/9) + {}", "({} + 1)*({} + {})"]
    for shape in shapes * 15:
        powers = rng.integers(-1, 2, (3, 3))
        terms = [f"({c}*x**{p}*y**{q}*z**{r})" for c, (p, q, r) in zip("abc", powers, strict=True)]
        formula = parse(shape.format(*terms), XYZ, CONSTANTS)
        result = canonical(formula, positive=EVERY, nonzero=EVERY)
        assert degrees_of_freedom(formula, X) == len(result.constants)
        assert degrees_of_freedom(result, X) == len(result.constants)


def test_rounded_constants_are_left_exactly_as_they_are():
    formula = parse("a*z*(x + b*y)", XYZ, {"a": 0.7, "b": 0.1})
    assert canonical(formula) == formula


@pytest.mark.parametrize(
    ("text", "constants"),
    [
        ("(a*x + b)**c", {"a": 1e-3, "b": 1.0, "c": 200.5}),
        ("a*exp(b*x + c)", {"a": 1.0, "b": 2.0, "c": -2000.0}),
        ("a*x*b", {"a": 1e-200, "b": 1e-200}),
        ("a*x*b", {"a": 1e200, "b": 1e200}),
    ],
)
def test_no_constant_overflows_or_vanishes(text, constants):
    result = canonical(parse(text, XYZ, constants))
    assert all(1e-250 < abs(value) < 1e250 for value in result.constants)


def nested(shape, depth):
    text = "x"
    for _ in range(depth):
        text = shape.format(text)
    return text


@pytest.mark.parametrize(
    "text",
    [
        *["9**9**9**9*x", "(3*x)**1e14", "(1.0000001*x)**1000000000", "x/0", "log(-1)*x"],
        pytest.param(nested("exp(-y*{} - z)", 25), id="exponentials"),
        pytest.param(nested("sqrt(1 - y*{})", 25), id="roots"),
        pytest.param(nested("(2*y/x + 3*z*{})**2", 25), id="brackets"),
    ],
)
def test_extreme_formulas_finish(text):
    formula = parse(text, XYZ)
    assert len(canonical(formula)) <= len(formula) + 2


def test_the_hash_seed_changes_nothing():
    script = (
        "import numpy, reference; from eqseek.expression.canonical import canonical;"
        "rng = numpy.random.default_rng(0);"
        "print([canonical(reference.random_formula(rng, 20)).code for _ in range(100)])"
    )
    path = os.pathsep.join(sys.path)
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            env={**os.environ, "PYTHONHASHSEED": seed, "PYTHONPATH": path},
        )
        for seed in "12"
    }
    assert len(outputs) == 1
