"""The search as a whole, on one law of each kind. The laws are made up for these tests."""

import numpy as np
import pytest
from laws import NAMES, assert_law, picked, search, text_of
from reference import reference

from eqseek.expression.parser import parse


def sample(law, low=1, high=3, rows=300):
    formula = parse(law, NAMES)
    X = np.random.default_rng(0).uniform(low, high, (rows, formula.columns[-1] + 1))
    return X, reference(formula, X)


def rounded(values, digits):
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"))(values)


@pytest.mark.parametrize(
    "law",
    [
        "2.5*a**(3/2)*c/b**2",
        "a**1.37/b",
        "4*pi*a**2/sqrt(b)",
        "a*b + 3*c/a - 7",
        "a*exp(-0.3*b/c)",
        "a/(b**2 + 1.7*c)",
        "a*log(b + 2*c)",
        "c*tanh(a/b)",
        "a*b**c",
        "d*cos(a*b)*(1 + c**2)/(a + b)",
        "sqrt(a**3 + b*sin(c)**2)",
        "atan(a*(b - c))",
    ],
)
def test_clean_laws(law):
    result = search(*sample(law), max_evaluations=100_000)
    assert_law(result, law)
    assert result.stop == "exact"


@pytest.mark.parametrize("law", ["a**3*b - 2*a", "a*b/(1 + c**2)", "abs(a)*b", "sin(a + b)"])
def test_inputs_of_both_signs(law):
    assert_law(search(*sample(law, -2, 2)), law)


@pytest.mark.parametrize("law", ["a*erf(b/2)", "max(a, b)/c", "b*log10(a)"])
def test_operators_outside_the_default(law):
    result = search(*sample(law), operators="+ - * / ** exp erf max log10")
    assert result.verdict == "exact"
    assert picked(result).formula.operators - {"*", "/"} == parse(law, NAMES).operators - {"*", "/"}


@pytest.mark.parametrize("write", [lambda v: rounded(v, 6), lambda v: np.round(v, 5), np.float32])
def test_rounded_tables_are_exact(write):
    X, y = sample("a*sqrt(b)/(c + 2)")
    result = search(write(X), write(y))
    assert_law(result, "a*sqrt(b)/(c + 2)")
    assert picked(result).noise == "rounding"


def test_a_close_approximation_is_not_exact():
    X, y = sample("exp(a/20)")
    assert search(X, y, operators="+ * **", max_size=15, max_evaluations=5000).verdict != "exact"


def test_a_curve_through_a_few_short_numbers_is_not_exact():
    result = search(np.arange(1, 8), [1.2, 3.4, 2.2, 5.6, 4.1, 7.7, 6.5])
    assert result.verdict != "exact"


@pytest.mark.parametrize("kind", ["additive", "relative"])
def test_noise_snaps_exponents_but_not_coefficients(kind):
    X, y = sample("pi**2*a**2/sqrt(b)", 1, 8)
    noise = np.random.default_rng(1).normal(0, 0.02, len(y)) * (y if kind == "relative" else 100)
    result = search(X, y + noise)
    (constant,), (error,) = picked(result).formula.constants, picked(result).stderrs
    assert text_of(result) == f"{constant}*a**2/sqrt(b)"
    assert abs(constant - np.pi**2) < 3 * error
    assert (result.verdict, result.stop, picked(result).noise) == ("noise-level",) * 2 + (kind,)


def test_a_small_bias_in_six_rows_earns_no_term():
    x = np.array([0.4, 0.7, 1.1, 1.6, 5, 9.3])
    y = np.round(120 * x**2.5 * [0.992, 0.999, 1.001, 1, 0.9995, 1.004], 2)
    assert text_of(search(x, y)).endswith("*a**(5/2)")


def test_a_law_among_many_columns():
    X = np.random.default_rng(2).uniform(1, 5, (500, 30))
    assert_law(search(X, X[:, 3] * X[:, 17] / X[:, 28]), "x3*x17/x28")
