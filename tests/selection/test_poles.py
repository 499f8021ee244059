import numpy as np
import pytest

from eqseek.data.dataset import Dataset
from eqseek.expression.parser import parse
from eqseek.selection.poles import InputBox

X = np.random.default_rng(0).uniform([-1, 1], [2, 3], (200, 2))
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def poles(text, X=X):
    return list(InputBox(Dataset.build(X, X[:, 1])).poles(parse(text, "ab")))


@pytest.mark.parametrize(
    ("text", "column", "where"),
    [
        ("b/(a - 0.7)", 0, 0.7),
        ("b + 0.00001/(a - 0.7)**2", 0, 0.7),
        ("(b - 1.5)**-2*a", 1, 1.5),
        ("tan(b)", 1, np.pi / 2),
        ("log(abs(a))", 0, 0),
        ("1/(a*a*b)", 0, 0),
    ],
)
def test_a_pole_is_located(text, column, where):
    pole, *_ = poles(text)
    assert pole.is_between_rows
    assert pole.point[column] == pytest.approx(where, abs=1e-6)


@pytest.mark.parametrize(
    "text", ["sin(a)/a", "1/(a**2 - 2*a + 1.1)", "a/b", "a*log(abs(a))", "b**a"]
)
def test_sound_formulas_have_none(text):
    assert poles(text) == []


@pytest.mark.parametrize("text", ["1/(1 - cos(a - 0.7))", "b/(a**2 - 1.4*a + 0.49)"])
def test_a_divisor_that_only_touches_zero(text):
    assert poles(text)[0].point[0] == pytest.approx(0.7, abs=1e-4)


def test_a_corner_that_the_rows_avoid():
    rows = X[X[:, 1] > X[:, 0] + 0.1]
    (pole,), (gap,) = poles("1/(b - a)", rows), poles("sqrt(b - a)", rows)
    assert not pole.is_between_rows and pole.point[0] == pytest.approx(pole.point[1], abs=1e-6)
    assert gap.divisor is None and gap.point[0] > gap.point[1]
