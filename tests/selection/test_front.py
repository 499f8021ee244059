"""What becomes of a candidate, from the offer to the reported member."""

import numpy as np
import pytest
from reference import reference
from scipy.optimize import curve_fit

from eqseek.data.dataset import Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.expression.text import to_text
from eqseek.refit.finish import finish
from eqseek.selection.front import Front
from eqseek.selection.scorer import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = np.random.default_rng(0).uniform(1, 4, 120)
NOISE = np.random.default_rng(1).normal(size=120)


def outcome(y, *candidates, sigma=None, weights=None):
    """The members, the pick and the verdict. The constants a, b and c all start at one."""
    data = Dataset.build(X[:, None], y, sigma=sigma, sample_weight=weights)
    front = Front(Scorer(data), DEFAULT_OPERATORS, 50)
    front.offer([parse(text, "x", dict.fromkeys("abc", 1.0)) for text in candidates])
    front.settle()
    members, pick, verdict = finish(front, data)
    return members, members[pick], verdict


@pytest.mark.parametrize(
    ("y", "text"),
    [
        (X**1.5, "x**(3/2)"),
        (2 * np.pi * np.sqrt(X), "2*pi*sqrt(x)"),
        (X**2 / 3 + 1, "x**2/3 + 1"),
        (9.81 * X**1.37, "9.81*x**1.37"),
        (1.000001 * X + 1e-7, "1.000001*x + 1e-07"),
    ],
)
def test_exact_constants_are_written_as_people_would(y, text):
    _, pick, verdict = outcome(y, "a*x**b + c")
    assert (to_text(pick.formula, "x"), verdict) == (text, "exact")


@pytest.mark.parametrize("sigma", [None, 0.05 * X])
def test_constants_and_errors_are_scipys(sigma):
    y = 3 * np.exp(0.43 * X) + NOISE * (0.1 if sigma is None else sigma)
    _, pick, verdict = outcome(y, "a*exp(b*x)", sigma=sigma)
    values, covariance = curve_fit(
        lambda x, a, b: a * np.exp(b * x), X, y, sigma=sigma, absolute_sigma=sigma is not None
    )
    errors = np.sqrt(np.diag(covariance))
    assert verdict == "noise-level"
    assert np.all(np.abs(pick.formula.constants - values) < 0.05 * errors)
    if sigma is None:
        assert pick.stderrs == pytest.approx(errors, rel=0.01)
    else:  # wider only if the scatter exceeds the error bars
        assert np.all((pick.stderrs >= 0.99 * errors) & (pick.stderrs < 1.1 * errors))


def test_the_base_of_an_exponential_is_found():
    assert to_text(outcome(2**X, "a*exp(b*x)")[1].formula, "x") == "2**x"


def test_weights_count_as_repeats():
    y, weights = 3 * X + 0.2 * NOISE, 1 + np.arange(120) % 5
    _, pick, _ = outcome(y, "a*x", weights=weights)
    assert pick.formula.constants == pytest.approx([(weights * X) @ y / ((weights * X) @ X)], 1e-4)


def test_a_term_that_only_fits_noise_is_not_picked():
    members, pick, _ = outcome(5 * X + 0.3 * NOISE, "a*x", "a*x + b*sin(9*x)", "a*x**b + c")
    assert len(pick.formula) == 3
    assert pick.description_length == min(member.description_length for member in members)


@pytest.mark.parametrize(
    ("y", "sigma", "verdict"),
    [
        (3 * X + 0.1 * NOISE, None, "noise-level"),
        (3 * X + 0.1 * NOISE + 0.15 * np.sin(6 * X), None, "approximate"),
        (3 * X + 0.1 * NOISE, 0.1, "noise-level"),
        (3 * X + 0.1 * NOISE, 0.05, "approximate"),
        (np.round(3.123 * X, 4), None, "exact"),
        (np.round(3.123 * X + 3e-4 * NOISE, 4), None, "noise-level"),
        (NOISE, None, "nothing-found"),
    ],
)
def test_verdicts(y, sigma, verdict):
    assert outcome(y, "a*x", sigma=sigma)[2] == verdict


def test_a_formula_that_is_undefined_on_a_row_never_enters():
    members, _, _ = outcome(np.sqrt(np.abs(X - 1.1)), "sqrt(x - 1.1)", "a*x")
    assert len(members) == 2
    assert all(np.isfinite(reference(member.formula, X[:, None])).all() for member in members)
