import numpy as np
import pytest

from eqseek.data.dataset import Dataset
from eqseek.data.natural_origin import natural_origin
from eqseek.expression.loosening import free_decimals
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.expression.text import to_text
from eqseek.kernels.evaluate import evaluate
from eqseek.model.centring import centred
from eqseek.selection.description_length import origin_rebate, structure_cost
from eqseek.selection.extrapolation_penalty import Margin
from eqseek.selection.form_penalty import form_penalty

X = np.linspace(1, 10, 40)[:, None]
YEARS = np.arange(1972.0, 2021)[:, None]


def read(text):
    return free_decimals(parse(text, "x"))


@pytest.mark.parametrize("text", ["2.1*x**2", "1.1*exp(-0.3*x)", "sin(x)/x", "1.1*x**0.73"])
def test_ordinary_laws_are_not_odd(text):
    assert form_penalty(read(text), X) == 0


@pytest.mark.parametrize(
    ("plainer", "odder"),
    [
        ("x**4", "x**7"),
        ("x**7", "x**58"),
        ("sin(2.1*x)", "sin(0.21*x)"),
        ("sin(2.1*x)", "sin(0.21*x**2)"),
        ("exp(x) + tanh(x)", "tanh(exp(x))"),
    ],
)
def test_imitations_cost_more(plainer, odder):
    assert form_penalty(read(plainer), X) + 2 < form_penalty(read(odder), X)


@pytest.mark.parametrize(
    ("text", "is_wild"),
    [
        ("3.1*x", False),
        ("1/x", False),
        ("log(x)", False),
        ("sqrt(10.1 - x)", True),
        ("x + (x/9.1)**30", True),
    ],
)
def test_what_fails_just_beyond_the_rows_is_wild(text, is_wild):
    wildness = Margin(Dataset.build(X, evaluate(read(text), X))).wildness(read(text))
    assert wildness > 0.9 if is_wild else wildness < 0.2


@pytest.mark.parametrize(
    ("low", "high", "origin"),
    [(1972, 2020, 1970), (2011, 2015, 2010), (1.7e9 + 3, 1.7e9 + 90, 1.7e9), (1, 5, 0), (7, 7, 0)],
)
def test_natural_origins(low, high, origin):
    assert natural_origin(low, high) == origin


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("2.1*x - 4100.1", "c*(x - 1970) + c"),
        ("3.1e-26*exp(0.031*x)", "c*exp(c*(x - 1970))"),
        ("0.1*(x - 1983.4)**2", "c*(x - c)**2"),
        ("0.1*sqrt(x)", "c*sqrt(x)"),
    ],
)
def test_centring_keeps_the_values_and_shrinks_the_constants(text, written):
    before = read(text)
    after = centred(before, Dataset.build(YEARS, YEARS[:, 0]), DEFAULT_OPERATORS)
    np.testing.assert_allclose(evaluate(after, YEARS), evaluate(before, YEARS), rtol=1e-9)
    assert to_text(after.with_constants([0.125] * 9), "x").replace("0.125", "c") == written


def test_the_natural_origin_costs_one_nat():
    moved, plain = read("1.1*sqrt(x - 1970)"), read("1.1*sqrt(x)")
    cost = structure_cost(moved, 1) - origin_rebate(moved, [1970])
    assert cost == pytest.approx(structure_cost(plain, 1) + 1)
