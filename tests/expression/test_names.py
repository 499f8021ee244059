import keyword

import pytest

from eqseek.expression.latex import to_latex
from eqseek.expression.names import constant_names, symbols_for
from eqseek.expression.parser import parse
from eqseek.expression.symbolic import to_sympy
from eqseek.expression.text import to_text

AWKWARD = [
    *["E", "I", "N", "S", "beta", "lambda", "pi", "exp", "flow rate", "T (°C)", "温度", "2theta"],
    *["a-b", "", " ", "%", "x²", "x2", "\N{MICRO SIGN}", "μ", "None", "मान", "x", "x", "lambda_"],
]


@pytest.mark.parametrize("name", ["E", "I", "N", "S", "beta", "gamma", "温度", "pi", "_a", "neg"])
def test_an_identifier_is_kept(name):
    assert symbols_for([name]) == (name,)


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("lambda", "lambda_"),
        ("exp", "exp_"),
        ("flow rate", "flow_rate"),
        ("T (°C)", "T_C"),
        ("2theta", "x_2theta"),
        ("a-b", "a_b"),
        ("(if)", "if_"),
        ("", "x0"),
        ("ﬁ", "fi"),
    ],
)
def test_other_names_are_repaired(name, symbol):
    assert symbols_for([name]) == (symbol,)


def test_a_repaired_name_displaces_no_valid_one():
    assert symbols_for(["a b", "a_b", "a-b", "a_b_2"]) == ("a_b_3", "a_b", "a_b_4", "a_b_2")
    assert symbols_for(["", "x0"]) == ("x0_2", "x0")


def test_python_tells_every_symbol_apart():
    symbols = symbols_for(AWKWARD)
    assert not any(map(keyword.iskeyword, symbols))
    values = {symbol: place for place, symbol in enumerate(symbols)}
    assert [eval(symbol, values) for symbol in symbols] == list(range(len(AWKWARD)))


def test_awkward_names_are_plain_variables_in_every_printer():
    symbols = symbols_for(AWKWARD)
    text = " + ".join(symbols)
    formula = parse(text, symbols)
    assert formula.columns == list(range(len(symbols)))
    assert to_text(formula, symbols) == text
    assert {symbol.name for symbol in to_sympy(formula, symbols).free_symbols} == set(symbols)
    assert to_latex(formula, symbols).count(" + ") == len(symbols) - 1


def test_constants_avoid_the_columns():
    assert constant_names(3, ["c2", "x"]) == ["c1", "c3", "c4"]
