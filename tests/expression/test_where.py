import numpy as np
import pytest
import sympy

from eqseek.errors import InputError
from eqseek.expression.canonical import canonical
from eqseek.expression.dimensions import balance
from eqseek.expression.latex import to_latex
from eqseek.expression.names import symbols_for
from eqseek.expression.operator_choice import select_operators
from eqseek.expression.parser import parse
from eqseek.expression.symbolic import to_sympy
from eqseek.expression.text import to_text
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate

X = np.array([[-1.0], [0], [1], [4]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("where(x < 1, 5, 7)", [5, 5, 7, 7]),
        ("where(x <= 1, 5, 7)", [5, 5, 5, 7]),
        ("where(x > 1, 5, 7)", [7, 7, 7, 5]),
        ("where(x≥1, 5, 7)", [7, 7, 5, 5]),
        ("where((2*x >= x + 1), 5, 7)", [7, 7, 5, 5]),
        ("2 + 3*(x > 0)", [2, 2, 5, 5]),
        ("where(x <= 0, -x, where(x < 2, log(x), sqrt(x)))", [1, 0, 0, 2]),
        ("where(sqrt(x) < 1, 5, 7)", [np.nan, 5, 7, 7]),
    ],
)
def test_values(text, expected):
    formula = parse(text, "x")
    for each in (formula, canonical(formula), parse(to_text(formula, "x"), "x")):
        np.testing.assert_array_equal(evaluate(each, X), expected)


def test_a_branch_that_is_not_taken_leaves_the_jacobian_alone():
    formula = parse("where(x < c, a*x, a*log(b*x))", "x", {"c": 0.5, "a": 3, "b": 2})
    slopes = differentiate(formula, to_blocks(X), len(X))[1]
    np.testing.assert_allclose(slopes, [[0] * 4, [-1, 0, np.log(2), np.log(8)], [0, 0, 1.5, 1.5]])


def test_its_operands_can_be_taken_apart_and_replaced():
    parts = ["x + 1", "2", "where(x < 0, 1, exp(x))", "-x"]
    formula = parse("where({} >= {}, {}, {})".format(*parts), "x")
    assert [to_text(part, "x") for part in formula.split()[1]] == parts
    composed = formula.compose(parse("x/2", "x"))
    assert composed == parse(to_text(formula, ["(x/2)"]), "x")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("where(x, 1, 2)", "in place of a comparison"),
        ("where(x == 1, 1, 2)", "with <, <=, > or >="),
        ("where(x < 1, 2)", "where with 2 arguments"),
        ("where(0 < x < 1, 2, 3)", "nest them"),
        ("x < 1", "a comparison by itself"),
    ],
)
def test_errors_show_how_to_write_it(text, advice):
    with pytest.raises(InputError, match=advice):
        parse(text, "x")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("where(2 > x, x + x, 1)", "where(x < 2, 2*x, 1)"),
        ("where(x >= 2, 1, x + x)", "where(x < 2, 2*x, 1)"),
        ("where(x < 2, x*x, x**2)", "x**2"),
        ("where(1 < 2, x, 3)", "x"),
    ],
)
def test_canonical_form(text, expected):
    assert to_text(canonical(parse(text, "x")), "x") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("k*where(x < 1, a, b*x)", "where(x < 1, 8.0, -12.0*x)"),
        ("where(x < 1, a, b) + k", "where(x < 1, 6.0, 1.0)"),
        ("max(a*x + b, 0)", "2.0*max(x - 1.5, 0)"),
        ("max(k, b*x + 1/2*a)", "4.0 - 3.0*min(x + 1.0, 0)"),
        ("min(a*x, k)", "2.0*min(x, 2.0)"),
        ("x - 1 + abs(x - 1)", "2*max(x - 1, 0)"),
    ],
)
def test_the_canonical_form_shows_the_break_and_spares_constants(text, expected):
    formula = parse(text, "x", {"a": 2, "b": -3, "k": 4})
    assert to_text(canonical(formula), "x") == expected


def test_latex_sets_all_regimes_in_one_brace():
    assert to_latex(parse("where(x < 1, 2, where(x <= 3, x, 0))", "x"), "x") == (
        r"\begin{cases} 2 & \text{if } x < 1 \\ x & \text{if } x \le 3 \\ "
        r"0 & \text{otherwise} \end{cases}"
    )


def test_a_column_may_be_called_where():
    formula = parse("where(where < 1, 2*where, 0)", symbols_for(["where"]))
    assert evaluate(formula, X).tolist() == [-2, 0, 0, 0]


def test_sympy():
    x = sympy.Symbol("x")
    found = to_sympy(parse("where(x <= 1, 2, log(x))", "x"), "x")
    assert found == sympy.Piecewise((2, x <= 1), (sympy.log(x), True))


def test_a_break_has_its_columns_unit_and_the_branches_share_one():
    units = np.array([[1.0, 0], [0, 1], [0, 1]])  # t, v and the target
    found = balance(parse("where(t < c, a*t, 0)", "tv", {"c": 1, "a": 1}), units)
    assert (found.constants.tolist(), found.clashes) == ([[1, 0], [-1, 1]], [])
    for text in ("where(t < v, v, v)", "where(t < 0, v, t)"):
        assert [each.operator for each in balance(parse(text, "tv"), units).clashes] == ["where"]


def test_one_word_allows_every_comparison():
    used = parse("where(x >= 1, min(x, 2), 0)", "x").operators
    assert used <= select_operators("where min")
    assert used <= select_operators(None)
    assert not used & select_operators("+ - * /")


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("c*x", 1, "x"),
        ("y + c*x", -1, "y - x"),
        ("c*(x + y)", -1, "-(x + y)"),
        ("y/(c*x)", 1, "y/x"),
        ("x*c", -2.5, "-2.5*x"),
        ("y + x*y*c", -2.5, "y - x*y*2.5"),
        ("-x/c", -2.5, "x/2.5"),
        ("(x*c)**2", -2.5, "(-2.5*x)**2"),
    ],
)
def test_ones_and_signs_in_products(text, value, expected):
    assert to_text(parse(text, "xy", {"c": value}), "xy") == expected
