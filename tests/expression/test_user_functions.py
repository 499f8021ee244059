"""The user's own functions, and taking operators away."""

import pickle

import numpy as np
import pytest
from reference import random_formula, reference

from eqseek import InputError, SymbolicRegressor, check, load
from eqseek.expression.canonical import canonical
from eqseek.expression.definitions import functions_of
from eqseek.expression.formula import Formula
from eqseek.expression.operator_choice import select_operators, spell_operators
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.expression.text import to_text
from eqseek.expression.ties import with_fresh_roles
from eqseek.selection.description_length import structure_cost

SOFTPLUS = "softplus(x) = log(1 + exp(x))"
MISH = "mish(x) = x*tanh(softplus(x))"
HILL = "hill(x, k, n) = x**n/(k**n + x**n)"
OPERATORS = select_operators(["default", MISH, SOFTPLUS, HILL])
FUNCTIONS = functions_of(OPERATORS)
X = np.random.default_rng(0).uniform(0.3, 3, (60, 3))
TRIG = {"sin", "cos", "tan", "asin", "acos", "atan"}


def softplus(x):
    return np.log1p(np.exp(x))


def search(y, operators, **options):
    options = {"max_evaluations": 6000, "n_jobs": 1, "random_state": 0} | options
    return SymbolicRegressor(operators=operators, **options).fit(X[:, :2], y)


@pytest.mark.parametrize("choice", ["default -trig", ["default", "-trig"], "-trig"])
def test_a_minus_sign_takes_operators_away(choice):
    assert select_operators(choice) == DEFAULT_OPERATORS - TRIG


def test_a_minus_sign_alone_is_subtraction():
    assert select_operators("+ - exp") == {"+", "-", "exp", "neg"}
    assert select_operators("arithmetic -- -/ -^") == {"+", "*", "neg"}
    assert select_operators("default -trig sin") & TRIG == {"sin"}


def test_a_choice_reads_back_from_one_text():
    assert select_operators(spell_operators(OPERATORS)) == OPERATORS
    assert select_operators(f"default {SOFTPLUS}, {HILL} {MISH}") == OPERATORS
    assert select_operators(f"{SOFTPLUS}; {HILL}; {MISH}") == OPERATORS


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("default -trigs", "unknown operator 'trigs'"),
        ("sin -trig", "no operator is left"),
        ("f(x) = x*f(x - 1)", "recursive: f calls f"),
        ("f(x) = g(x) + 1; g(x) = 2*f(x)", "recursive"),
        ("exp(x) = 2**x", "'exp' already has a meaning"),
        ("gamma(x) = 2**x", "list gamma among the operators"),
        ("trig(x) = 2*x", "a group of operators"),
        ("f(x) = 2*x; f(x) = 3*x", "defined twice"),
        ("f(x, x) = 2*x", "reuses a name"),
        ("f(x) = a*x", "'a', which is not one of its arguments"),
        ("f(x, y) = 2*x", "does not use its argument 'y'"),
        ("f(x) = x", "only repeats"),
        ("f() = 2", "must be names"),
        ("f = 2*x", "define a function as in"),
        ("f(x) = __import__(x)", "unknown function"),
        ("f(x) = x*x; g(x) = f(x, x)", "called with 2 arguments"),
        ("f(x) = x*x; g(x) = " + "f(" * 40 + "x" + ")" * 40, "too long"),
    ],
)
def test_what_is_refused(choice, cause):
    with pytest.raises(InputError, match=cause):
        select_operators(choice)


@np.errstate(all="ignore")
def test_calls_survive_printing_and_the_canonical_form():
    rng, roles, kept = np.random.default_rng(0), iter(range(10, 10**4)), 0
    for _ in range(60):
        function = FUNCTIONS.members[rng.integers(3)]
        parts = [random_formula(rng, 5, operators="+-*", tied=False) for _ in range(5)]
        inner = [Formula.apply("+", Formula.variable(0), part) for part in parts[2:]]
        call = function(*(with_fresh_roles(p, roles) for p in inner[: len(function.arguments)]))
        formula = Formula.apply("+", Formula.apply("*", parts[0], call), parts[1])
        simple, expected = canonical(formula, OPERATORS), reference(formula, X, strict=True)
        text, defined = to_text(simple, "abc", functions=FUNCTIONS), np.isfinite(expected)
        found = reference(parse(text, "abc", calls=FUNCTIONS.call), X)
        np.testing.assert_allclose(found[defined], expected[defined], rtol=1e-7, atol=1e-9)
        assert FUNCTIONS.size(simple) <= FUNCTIONS.size(formula)
        assert len(simple.constants) <= len(formula.constants)
        kept += f"{function.name}(" in text
    assert kept > 50


def test_a_call_needs_its_argument_to_be_one_thing():
    loose = parse("2.0*a*tanh(log(1 + exp(2.0*a)))", "a")
    assert to_text(loose, "a", functions=FUNCTIONS) == "mish(2*a)"
    loose = parse("p*a*tanh(log(1 + exp(q*a)))", "a", {"p": 2.5, "q": 2.5})
    assert to_text(loose, "a", functions=FUNCTIONS) == "2.5*a*tanh(softplus(2.5*a))"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("1/tanh(x) - 1/x", "2.5*f(3.5*a)"),
        ("sin(x)**2/x**4", "-2.5*f(3.5*a)"),
        ("x**3 + x**2", "-2.5*f(-3.5*a)"),
    ],
)
def test_a_sign_leaves_an_odd_or_even_function(body, expected):
    functions = functions_of(operators := select_operators(f"f(x) = {body}"))
    argument = with_fresh_roles(parse("q*a", "a", {"q": -3.5}), iter([1]))
    formula = Formula.apply("*", Formula.constant(-2.5), functions.call("f", [argument]))
    assert to_text(canonical(formula, operators), "a", functions=functions) == expected


def test_a_call_costs_what_a_function_does():
    call, plain = parse("mish(a*b)", "ab", calls=FUNCTIONS.call), parse("exp(a*b)", "ab")
    assert structure_cost(FUNCTIONS.stand_in(call), 2) == structure_cost(plain, 2)
    assert FUNCTIONS.size(call) == len(plain)


@pytest.fixture(scope="module")
def found():
    """The operators of the body are not otherwise allowed."""
    u = 1.7 * X[:, 0] - 2.3 * X[:, 1]
    return search(
        3.1 * u * np.tanh(softplus(u)), ["+ - * /", SOFTPLUS, MISH], max_evaluations=20_000
    )


def test_the_search_calls_them(found):
    assert found.verdict_ == "exact"
    assert found.equation().form.count("mish(") == 1
    assert len(found.constants_) == 3
    assert found.equation().size <= 10
    assert r"\mathrm{mish}\left(" in found.latex()
    assert SOFTPLUS in found.summary()


def test_they_are_saved_and_refitted(found, tmp_path):
    found.save(tmp_path / "model.json")
    for twin in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(found))):
        assert twin.formula_ == found.formula_
        assert twin.equation().size == found.equation().size
    refitted = twin.refit(X[:, :2], 2 * found.predict(X[:, :2]))
    assert (refitted.verdict_, refitted.formula_.count("mish(")) == ("exact", 1)


def test_two_definitions_of_one_name_do_not_interfere():
    y = 2 * X[:, 0] ** 3 / (1.5**3 + X[:, 0] ** 3)
    own = search(y, HILL, template="top*hill(x0, k, n)")
    other = search(y, "hill(x, k, n) = k*x + n", template="hill(x0, k, n)")
    assert [own.constants_[name].value for name in ("top", "k", "n")] == pytest.approx([2, 1.5, 3])
    assert other.constants_["k"].value == pytest.approx(np.polyfit(X[:, 0], y, 1)[0], rel=1e-2)
    assert own.equation().form == "top*hill(x0, k, n)"
    assert other.equation().form == "hill(x0, k, n)"


def test_a_guess_may_call_them():
    y = softplus(2.3 * X[:, 0] - 4.1) / X[:, 1]
    model = search(y, SOFTPLUS, guesses="softplus(a*x0 - b)/x1", max_evaluations=10)
    assert (model.verdict_, model.formula_.count("softplus(")) == ("exact", 1)


def test_a_jump_within_a_function_stays_where_it_was_defined():
    y = 2 * np.maximum(X[:, 0] - X[:, 1], 0) ** 2 + np.random.default_rng(1).normal(0, 0.02, 60)
    ramp = "ramp(x) = where(x > 0, x**2, 0)"
    assert "ramp(" in search(y, ramp, guesses="a*ramp(x0 - x1)", max_evaluations=10).formula_


def test_check_proves_the_shape_of_a_call():
    found = check("softplus(x0)", X, softplus(X[:, 0]), operators=SOFTPLUS, increasing=["x0"])
    assert found.r2 == pytest.approx(1)
    assert "proved" in repr(found)


def test_a_search_resumes_only_with_the_same_definitions(tmp_path):
    options = {"checkpoint": tmp_path / "run.json", "max_evaluations": 10}
    y = softplus(2.3 * X[:, 0] - 4.1)
    guess = "softplus(a*x0 - b)"
    first = search(y, SOFTPLUS, guesses=guess, **options)
    assert search(y, SOFTPLUS, guesses=guess, resume=True, **options).formula_ == first.formula_
    with pytest.raises(InputError, match="operators"):
        search(y, "softplus(x) = log(2 + exp(x))", guesses=guess, resume=True, **options)


def test_a_column_may_not_share_a_name():
    with pytest.raises(InputError, match="'x0' is both a column and a function"):
        search(X[:, 0], "x0(u) = 2*u")
