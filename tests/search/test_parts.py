"""Laws of many parts, each made up to be of one kind, and the pieces that find them."""

import numpy as np
import pytest
from laws import NAMES, assert_law, picked, search, text_of
from reference import reference
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from eqseek.data.dataset import Dataset
from eqseek.expression.assembly import step, times
from eqseek.expression.formula import Formula
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.kernels.evaluate import evaluate, gradient
from eqseek.search import strategies
from eqseek.search.context import PreparedProblem
from eqseek.search.strategies.phases.carrier import find_carrier
from eqseek.search.strategies.phases.periodogram import find_phase
from eqseek.search.strategies.reduction.separability import plain_terms
from eqseek.search.strategies.terms import factors
from eqseek.search.strategies.terms.library import Ingredients, Library
from eqseek.search.strategies.terms.projection import Term, fit, scan
from eqseek.search.subexpressions import plain_functions
from eqseek.selection.description_length import structure_cost
from eqseek.selection.front import Front
from eqseek.selection.proposer import Problem, Snapshot, Task
from eqseek.selection.repeats import REPEAT_COST, repeat_rebate
from eqseek.selection.scorer import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
A = Formula.variable(0)


def table(law, low, high, rows=600):
    formula = parse(law, NAMES)
    X = np.random.default_rng(0).uniform(low, high, (rows, formula.columns[-1] + 1))
    return X, reference(formula, X)


@pytest.fixture
def terms_alone(monkeypatch):
    monkeypatch.setattr(strategies, "STRATEGIES", (strategies.Terms,))
    monkeypatch.setattr(strategies.terms, "WAIT", 0)


@pytest.fixture(scope="module")
def library():
    x = np.linspace(0.5, 4, 48)
    own = [*factors.functions_of_input(A, False), *factors.families(0, x)]
    with np.errstate(all="ignore"):
        return x, Library(x[:, None], np.ones(len(x)), Ingredients({A: 0.0}, {}, own), 1500)


def member(library, outer, rate):
    """The cheapest term of a family, at the rate of its grid that is nearest."""
    members = library.members
    own = np.flatnonzero((members["outer"] == outer) & (members["rate"] * rate > 0))
    own = own[library.costs[own] == library.costs[own].min()]
    place = own[np.abs(np.log(members["rate"][own] / rate)).argmin()]
    return Term(int(place), members["rate"][place], np.nan)


@pytest.mark.parametrize("outer", factors.OUTERS, ids=lambda outer: outer.text)
def test_a_familys_function_is_the_one_that_it_writes(outer):
    u = np.linspace(-0.8, 3, 20)
    values, (slopes,) = gradient(step(outer.text), u[:, None])
    assert outer.value(u) == pytest.approx(values)
    assert outer.slope(u, values) == pytest.approx(slopes)


def test_every_term_has_the_values_of_its_formula(library):
    x, library = library
    for place in range(0, len(library), 7):
        own = library.factors(place, *library.members[["rate", "centre"]][place].item())
        values = np.prod([np.ones(len(x)), *(evaluate(each, x[:, None]) for each in own)], axis=0)
        assert values / library.sizes[place] == pytest.approx(library.lines[place], abs=1e-9)


def test_variable_projection_agrees_with_scipy(library):
    x, library = library
    y = 2 * np.exp(-1.3 * x) + 0.4 * np.sin(1.1 * x) + np.random.default_rng(0).normal(0, 1e-4, 48)
    y /= np.linalg.norm(y)
    start = member(library, factors.EXPONENTIAL, -1.3), member(library, factors.WAVE, 1.1)
    found = fit(library, y, [start, start[:1], ()])
    best = least_squares(
        lambda p: p[0] * np.exp(p[1] * x) + p[2] * np.sin(p[3] * x) - y, [1, -1.3, 0.2, 1.1]
    )
    assert [term.rate for term in found.sums[0]] == pytest.approx(best.x[1::2], rel=1e-3)
    assert found.losses[[0, 2]] == pytest.approx([2 * best.cost, 1], rel=0.06)


def test_a_scan_foretells_each_fit(library):
    x, library = library
    y = np.tanh(x) / np.linalg.norm(np.tanh(x))
    base = Term(1, 0.0, np.nan), Term(4, 0.0, np.nan)
    fitted = fit(library, y, [base])
    left = scan(library, fitted, [0])[0][0]
    for place in range(10, 200, 13):
        squares = np.linalg.lstsq(library.lines[[1, 4, place]].T, y, rcond=None)[1][0]
        assert left[place] * fitted.losses[0] == pytest.approx(squares, rel=1e-4)


@pytest.mark.parametrize(
    ("law", "low", "high"),
    [
        ("a*cos(sqrt(a)) + 3*exp(cos(sqrt(a))) + cos(sqrt(a))**2", 1, 60),  # a part, three times
        ("exp(a)*b + 2*log(b) - 1/a", 1, 20),  # eight digits lie between the terms
        ("(a*b + cos(b))/(a + 2*log(b))", 2, 9),
    ],
)
def test_sums_and_ratios_of_terms_are_found(terms_alone, law, low, high):
    assert_law(search(*table(law, low, high), max_evaluations=25_000), law)


def test_a_sum_along_a_trajectory_is_told_from_approximations(terms_alone):
    def rate(t, x):
        return 0.8 * x / (1 + 0.45 * x) - 0.11 * x**2 + 0.3 * np.cos(0.9 * t)

    t = np.linspace(0, 20, 400)
    x = solve_ivp(rate, (0, 20), [0.5], t_eval=t, rtol=1e-8).y[0]
    written = np.vectorize(lambda value: float(f"{value:.7g}"))
    result = search(written(np.column_stack([t, x])), written(rate(t, x)), max_evaluations=4000)
    elsewhere = np.random.default_rng(0).uniform(0.1, 8, (50, 2))  # far off the trajectory
    found = evaluate(picked(result).formula, elsewhere)
    assert found == pytest.approx(rate(*elsewhere.T), abs=1e-4), text_of(result)


def test_a_fast_wave_is_not_taken_for_noise():
    law = "c + sin(a*b - b - c)"
    assert_law(search(*table(law, -10, 10, 1000), max_evaluations=20_000), law)


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_not_taken_for_a_wave(seed):
    X, y = table("a*b", 1, 5, 1000)
    noise = np.random.default_rng(seed).normal(0, 0.05, len(y))
    for noisy in (y + noise, y * (1 + noise)):
        assert find_carrier(parse("a*b", NAMES), Dataset.build(X, noisy)) is None
    assert find_phase(X, noise / noise.std(), 1, np.random.default_rng(seed)) is None


def test_a_plane_wave_of_any_rates_is_found_through_noise():
    X, y = table("cos(2.37*a - 1.71*b + 1)", -10, 10)
    y = y + np.random.default_rng(1).normal(0, 0.2, len(y))
    finds = (find_phase(X, y / y.std(), 1, np.random.default_rng(seed)) for seed in range(8))
    summands, _ = next(filter(None, finds))
    rates = sum(each.rate * each.exponents for each in summands)
    assert rates * np.sign(rates[0]) == pytest.approx([2.37, -1.71], abs=0.1)


@pytest.mark.parametrize(
    ("trend", "law"),
    [("a/b", "a/b*(1 + 0.001*c*d)"), ("sqrt(a + b**2)", "sqrt(a + b**2 + 0.015*c*d)")],
)
def test_a_weak_term_is_found_among_many_columns(trend, law):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (1000, 20))
    truth = reference(parse(law, NAMES), X)
    data = Dataset.build(X, truth * rng.normal(1, 0.01, len(X)))
    front = Front(Scorer(data), DEFAULT_OPERATORS, 50)
    front.offer([times(1.0, parse(trend, NAMES))])
    front.settle()
    now = Snapshot(tuple(front.members), front.pick, "noise-level", 0)
    strategy = strategies.WeakTerms(PreparedProblem(Problem(data, DEFAULT_OPERATORS, 50)))
    front.offer(strategy.propose(Task(None, 0, 100, now)).candidates)
    front.settle()
    assert front.pick.formula.columns == [0, 1, 2, 3]
    assert np.std(evaluate(front.pick.formula, X) / truth) < 0.0015


def test_plain_terms_are_taken_off_exactly():
    near = parse("p*a**q - r*b + s*a*b", NAMES, {"p": 1.0003, "q": 1.4999, "r": 2.001, "s": 0.137})
    X, y = table("a**1.5 - 2*b", 1, 900)
    assert evaluate(plain_terms(near, 0.002), X) == pytest.approx(y, rel=1e-12)


def test_parts_shed_their_fitted_constants():
    formula = parse("p*sin(q*log(r*a**s))", NAMES, dict.fromkeys("pqrs", 1.1))
    assert plain_functions([formula]) == [parse("log(a)", NAMES), parse("sin(log(a))", NAMES)]


def test_a_repeat_is_paid_for_once():
    part = parse("sin(log(a*b))", NAMES)
    once = structure_cost(part, 2) - REPEAT_COST
    assert repeat_rebate(step("u + sqrt(u)").compose(part), 2) == pytest.approx(once)
    assert repeat_rebate(step("u*u + sqrt(u)").compose(part), 2) == pytest.approx(2 * once)
    assert repeat_rebate(parse("sin(log(a*b)) + cos(exp(a + b))", NAMES), 2) == 0
    fitted = parse("sin(log(p*a*b)) + sin(log(q*a*b))", NAMES, {"p": 2.0, "q": 2.0})
    assert repeat_rebate(fitted, 2) == 0
