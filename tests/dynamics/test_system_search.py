"""The search for systems, on data that SciPy's integrator makes from known equations."""

from __future__ import annotations

import time

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

from eqseek import SymbolicDynamics
from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.options import SearchOptions
from eqseek.dynamics.search import search_systems
from eqseek.dynamics.search.expansion import terms_of
from eqseek.dynamics.search.prices import Known, Prices
from eqseek.dynamics.search.projection import LinearProblem, Projector
from eqseek.dynamics.search.terms import Term, TermSum
from eqseek.dynamics.search.thinning import thinned
from eqseek.dynamics.search.weak_form import Reference, WeakForm, bumps
from eqseek.expression.loosening import free_decimals
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.kernels.evaluate import evaluate, evaluate_all

PREDATION = ["1.1*x - 0.4*x*y", "0.25*x*y - 0.7*y"]


def simulate(rates, start, t, noise=0.0, seed=0, names="x y z"):
    function = sympy.lambdify([sympy.Symbol("t"), sympy.symbols(names)[: len(rates)]], rates)
    X = solve_ivp(function, t[[0, -1]], start, "DOP853", t, rtol=1e-11, atol=1e-12).y.T
    X += noise * X.std(axis=0) * np.random.default_rng(seed).standard_normal(X.shape)
    return pd.DataFrame(X, columns=names.split()[: len(rates)])


def search(X, t, evaluations=900, groups=None, **settings):
    model = SymbolicDynamics(max_evaluations=evaluations, n_jobs=1, random_state=0, **settings)
    return model.fit(X, t, groups=groups)


def assert_same(found, expected, tolerance):
    """The same terms, but for their numbers; and the same values on a box of points."""

    def shapes(rate):
        terms = sympy.Add.make_args(sympy.expand_mul(rate, deep=False))
        bare = (term.as_coeff_Mul()[1] for term in terms)
        return sorted(str(each.replace(lambda n: n.is_Float, lambda _: sympy.E)) for each in bare)

    for rate, truth in zip(found, map(sympy.sympify, expected), strict=True):
        rate = sympy.sympify(str(rate))
        assert shapes(rate) == shapes(truth)
        symbols = list(truth.free_symbols)
        points = np.random.default_rng(0).uniform(0.5, 3, (len(symbols), 50))
        ours, theirs = (sympy.lambdify(symbols, each)(*points) for each in (rate, truth))
        assert np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max()


def test_the_weak_form_holds_on_uneven_times():
    t = np.sort(np.random.default_rng(0).uniform(0, 3, 80))
    V, D = bumps(t, 7)
    assert D @ np.sin(2 * t) == pytest.approx(V @ (2 * np.cos(2 * t)), abs=1e-7)


@pytest.mark.parametrize("is_joint", [False, True])
def test_the_true_rates_leave_white_residuals_of_unit_size(is_joint):
    t, rates = np.linspace(0, 20, 190), tuple(parse(each, ["x", "y"]) for each in PREDATION)
    truth, residuals = simulate(PREDATION, [5, 2], t).to_numpy(), []
    for seed in range(4):
        noisy = truth * (1 + 0.02 * np.random.default_rng(seed).standard_normal(truth.shape))
        reference = Reference(rates, truth if is_joint else None)
        posed = WeakForm(TimeCourses.build(noisy, t)).regressions(reference, [0, 1], is_joint)
        for rate, each in zip(rates, posed, strict=True):
            residuals.extend(each.matrix @ evaluate(rate, each.X) - each.target)
    assert np.std(residuals) == pytest.approx(1, abs=0.15)
    assert abs(np.corrcoef(residuals[1:], residuals[:-1])[0, 1]) < 0.15


def test_variable_projection_agrees_with_scipy():
    rng = np.random.default_rng(0)
    x, matrix = np.linspace(0.1, 6, 70), rng.standard_normal((40, 70))

    def mapped(_, a, b, c, k):
        return matrix @ ((a + b * x) / (k + x**2) + c * x)

    target = mapped(None, 1, 3, -0.5, 2) + 0.05 * rng.standard_normal(40)
    expected = curve_fit(mapped, x, target, [1, 3, -0.5, 2])[0]
    terms = terms_of(free_decimals(parse("(1 + x)/(20.3 + x**2) + x", ["x"])), x[:, None], 1)
    fit = Projector(LinearProblem(x[:, None], matrix, target, x, x, 0)).fit(terms).equation
    assert [*fit.coefficients, *fit.terms[1].constants] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "2.1*x*(1 - x/7.3) - 0.3*x*y/(1.2 + 0.4*x)",
        "(1.3*x - y)**2/y + sqrt(4.1*x)",
        "-(0.7 + sin(x))*exp(-1.9*y)/(2.2*x)",
    ],
)
def test_a_formula_is_a_sum_of_its_terms(text):
    X = np.random.default_rng(0).uniform(0.5, 3, (40, 2))
    formula = free_decimals(parse(text, ["x", "y"]))
    terms, values = terms_of(formula, X, 2), evaluate(formula, X)
    lines = evaluate_all([term.formula for term in terms], X).T
    equation = TermSum(tuple(terms), tuple(np.linalg.lstsq(lines, values)[0]))
    assert evaluate(equation.formula, X) == pytest.approx(values)


def test_a_term_that_another_equation_has_is_cheap():
    prices, term = Prices((0, 1), DEFAULT_OPERATORS), Term(((0, 2), (1, 1)))
    known = Known.of([TermSum((term,), (2.0,))])
    assert prices.of_term(term, known) < prices.of_term(term, Known()) / 3


def test_a_saturating_flux_is_found_once_and_conserves_the_total():
    rates = ["-1.4*x/(1.5 + x)", "1.4*x/(1.5 + x) - 0.5*y", "0.5*y"]
    t = np.linspace(0, 12, 80)
    found = search(simulate(rates, [6, 0.1, 0.1], t, 0.002), t, 6000).sympy()
    assert_same(found, rates, 0.02)
    assert sympy.simplify(sum(found)) == 0


def test_a_clean_hill_law_is_exact():
    rates, t = ["2.5*x**2/(3.3 + x**2) - 0.4*x"], np.linspace(0, 15, 80)
    assert_same(search(simulate(rates, [0.8], t), t, 2000).sympy(), rates, 1e-4)


def test_the_plain_proposers_find_a_form_that_the_library_lacks():
    from eqseek.dynamics.search.proposals import Assignment, search_freely

    X = np.random.default_rng(0).uniform(0.5, 3, (64, 2))
    values = 1.7 * np.exp(-X[:, 0] * X[:, 1])
    regression = LinearProblem(X, 1e6 * np.eye(64), 1e6 * values, values, np.ones(64), 1.0)
    task = Assignment(regression, Prices((0, 1), DEFAULT_OPERATORS), (), (), 30, 2500, np.inf, 0, 1)
    with np.errstate(all="ignore"):
        best = search_freely(None, task).ranked[0]
    assert evaluate(best.equation.formula, 2 * X) == pytest.approx(1.7 * (values / 1.7) ** 4)


def test_fifteen_rows_are_enough():
    t = np.linspace(0, 12, 15)
    assert_same(search(simulate(PREDATION, [5, 2], t, 0.02), t).sympy(), PREDATION, 0.1)


def test_short_uneven_runs_with_gaps():
    rng = np.random.default_rng(1)
    times = [np.sort(rng.uniform(0, 4, 14)) for _ in range(4)]
    starts = ([5, 2], [1, 1], [2, 5], [7, 4])
    X = pd.concat([simulate(PREDATION, a, t, 0.01) for a, t in zip(starts, times, strict=True)])
    X = X.mask(rng.random(X.shape) < 0.15)
    found = search(X, np.concatenate(times), groups=np.repeat(range(4), 14)).sympy()
    assert_same(found, PREDATION, 0.05)


def test_an_input_drives_the_system():
    t = np.linspace(0, 20, 200)
    X = simulate(["1.5*(1 + sin(t) * cos(t**2 / 9)) - 0.6*x"], [1], t, 0.01)
    X["u"] = 1 + np.sin(t) * np.cos(t**2 / 9)
    assert_same(search(X, t, inputs=["u"]).sympy(), ["1.5*u - 0.6*x"], 0.03)


def test_time_enters_where_the_system_is_forced():
    rates, t = ["0.8*sin(2.3*t) - 0.5*x"], np.linspace(0, 20, 120)
    assert_same(search(simulate(rates, [2], t, 0.02), t, 1500).sympy(), rates, 0.05)


def test_faint_effects_do_not_bury_a_pendulum_seen_by_its_angle():
    t = np.linspace(0, 15, 250)
    rates = ["y", "-9*sin(x) - 0.15*y - 0.002*sign(y) + 0.004*sin(0.37*t**1.5)"]
    found = search(simulate(rates, [2, 0], t, 1e-4)[["x"]], t, 1500, order=2).sympy()
    assert_same(found[1:], ["-9.0*sin(x) - 0.15*x_dot"], 0.02)


def test_only_the_allowed_operators_are_used():
    t = np.linspace(0, 8, 60)
    model = search(simulate(["0.9*x - 0.2*x**2"], [0.2], t, 0.01), t, operators="+ *")
    assert_same(model.sympy(), ["0.9*x - 0.2*x**2"], 0.03)
    options = SearchOptions(max_evaluations=600, operators=frozenset({"+", "*", "neg"}))
    courses = TimeCourses.build(simulate(["0.3 - sin(x)"], [-2], t, 0.01), t)
    for each in search_systems(courses, options).ranked:
        assert each.fit.system.rates[0].operators <= options.operators


def test_a_length_is_no_angle():
    t, units = np.linspace(0, 12, 100), {"x": "m", "t": "s"}
    X = simulate(["y", "-3*sin(x) - 0.2*y"], [2.4, 0], t, 0.01)[["x"]]
    (_, found) = search(X, t, 1500, order=2, units=units).sympy()
    assert all(each.args[0].atoms(sympy.Float) for each in found.atoms(sympy.sin, sympy.cos))


def test_an_unknown_function_of_a_template_with_a_hidden_state():
    t = np.linspace(0, 15, 100)
    X = simulate(["y", "-3*sin(x) - 0.2*y"], [2.4, 0], t, 0.01)[["x"]]
    found = search(X, t, 1500, template=["x' = v", "v' = f(x) - c*v"]).sympy()
    assert_same(found[1:], ["-3.0*sin(x) - 0.2*v"], 0.03)


def test_one_answer_at_any_job_count():
    t = np.linspace(0, 12, 40)
    courses = TimeCourses.build(simulate(PREDATION, [5, 2], t, 0.05), t)
    one, three = (
        search_systems(courses, SearchOptions(max_evaluations=900, n_jobs=jobs)) for jobs in (1, 3)
    )
    assert [each.fit.system for each in one.ranked] == [each.fit.system for each in three.ranked]
    assert one.evaluations == three.evaluations


def test_a_search_with_no_time_still_answers(monkeypatch):
    t, readings = np.linspace(0, 12, 40), iter(range(10**9))
    courses = TimeCourses.build(simulate(PREDATION, [5, 2], t, 0.05), t)
    monkeypatch.setattr(time, "monotonic", lambda: float(next(readings)))
    found = search_systems(courses, SearchOptions(seconds=0.5))
    assert found.stopped == "time-limit"
    assert found.ranked


def test_merged_rows_keep_the_curve_and_know_their_noise():
    t = np.linspace(0, 20, 30_000)
    noisy = np.sin(t) + 0.1 * np.random.default_rng(0).standard_normal(len(t))
    few = thinned(TimeCourses.build(noisy, t))
    assert len(few) <= 500
    assert few.count > len(t) / 5
    assert np.std((few.X[:, 0] - np.sin(few.t)) * np.sqrt(few.counts[:, 0])) == pytest.approx(
        0.1, 0.15
    )
