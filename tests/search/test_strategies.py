"""Each strategy by itself, on made-up laws of the kind that it is for."""

import pickle

import numpy as np
import pytest
import sympy
from laws import NAMES, assert_law, picked, search, text_of
from reference import reference

from eqseek.data.dataset import Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.expression.text import to_text
from eqseek.fitting.polynomial_surrogate import fit_surface
from eqseek.kernels.evaluate import gradient
from eqseek.search import strategies
from eqseek.search.strategies.additive.stepwise import AdditiveStepwise
from eqseek.search.strategies.ratios.rates import find_plain_rate, find_rate
from eqseek.search.strategies.ratios.relations import cheapest_products, first_relation
from eqseek.search.strategies.reduction.separability import cut, separate
from eqseek.search.strategies.reduction.symmetry import find_inputs
from eqseek.search.strategies.scans.signals import find_features, find_waves
from eqseek.selection.front import Front
from eqseek.selection.poles import InputBox
from eqseek.selection.proposer import Problem, Snapshot, Task
from eqseek.selection.scorer import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = np.random.default_rng(0).uniform(1, 3, (400, 4))


def table(law):
    formula = parse(law, NAMES)
    return X[:, : formula.columns[-1] + 1], reference(formula, X)


@pytest.fixture
def only(monkeypatch):
    def choose(*names):
        chosen = tuple(each for each in strategies.STRATEGIES if each.__name__ in names)
        monkeypatch.setattr(strategies, "STRATEGIES", chosen)
        monkeypatch.setattr("eqseek.search.context.SPRINT_WORK", 0)  # or some would wait

    return choose


@pytest.mark.parametrize(
    "law",
    [
        "(a**2*b - 3*c)/(2 + a*c + b**3)",
        "sqrt(a*b + c**3/d + 7)",
        "log(a**2 + b*c + 1)",
        "4*b + 3/(a + 1) - 5*b/(a + 4)",
    ],
)
def test_ratios_are_solved_outright(only, law):
    only("Ratios")
    assert_law(search(*table(law), max_evaluations=30), law)


@pytest.mark.parametrize("rate", [0.83, 4.1])
def test_the_rate_of_an_exponential_in_a_ratio(rate):
    (a, b, c), exponents = X.T[:3], cheapest_products(np.tile(np.arange(3.0), (3, 1)), 10)
    y = (a + b * np.exp(-rate * c)) / (2 + a * np.exp(-rate * c))
    assert find_rate(X.T[:2], exponents, c, y) == pytest.approx(-rate, rel=1e-5)
    assert find_rate(X.T[:2], exponents, c, np.sin(a * b) + y) is None
    assert find_plain_rate(X.T[:2], exponents, np.array([c, a * c, rate * c, b, c / b]), y) == 2


def test_no_relation_is_seen_in_a_function_that_is_no_ratio():
    x = np.linspace(0.5, 3, 80)
    vectors = np.array([x**k * side for k in range(12) for side in (1, np.exp(np.sin(x)))])
    assert first_relation(vectors) is None


@pytest.mark.parametrize(
    ("law", "inputs"),
    [
        ("a**2*d*exp(-b*c/a)/(1 + b*c/a)", [("b*c/a", "a/(b*c)")]),
        ("c*d*sin(a - b)/(3 + a - b)", [("a - b", "b - a")]),
        ("sqrt(c)*cos(a)*tanh(b**2/d)", [("a", "1/a"), ("b**2/d", "d/b**2")]),
    ],
)
def test_symmetries_are_read_from_slopes(law, inputs):
    values, slopes = gradient(parse(law, NAMES), X)
    found = find_inputs(X, values, slopes, values, np.ones(len(X)), np.random.default_rng(1))
    found = {sympy.sympify(to_text(formula, NAMES)) for formula in found.formulas}
    assert len(found) == len(inputs)
    assert all(found & set(map(sympy.sympify, writings)) for writings in inputs)


@pytest.mark.parametrize("logs", [False, True])
def test_a_surface_has_the_slopes_of_a_gentle_function(logs):
    values, slopes = gradient(parse("a*sqrt(b + c) + d", NAMES), X)
    np.testing.assert_allclose(fit_surface(X, values, np.ones(400), logs)[1], slopes, atol=0.03)


def rejoined(context, part):
    return reference(context, np.column_stack([X, reference(part, X)]))


def test_a_part_put_back_in_its_context_gives_the_formula():
    formula = parse("(a*(b**2 - 2/b + exp(b)) - c/3)/d**2/(1 + a)", NAMES)
    cuts = {cut(formula, 4, np.random.default_rng(seed)) for seed in range(30)}
    assert [1] in [part.columns for _, part in cuts]
    for each in cuts:
        np.testing.assert_allclose(rejoined(*each), reference(formula, X), rtol=1e-9)


def test_a_factor_is_separated_though_it_is_multiplied_out():
    formula = parse("sin(a)*b + sin(a)*c*b**2", NAMES)
    data, rng = Dataset.build(X, reference(formula, X)), np.random.default_rng(0)
    context, part = separate(formula, data, np.ones(400), rng)
    assert part.columns in ([0], [1, 2])
    np.testing.assert_allclose(rejoined(context, part), data.y[np.argsort(data.origins)], 1e-9)


def test_reduction_finds_a_law_of_one_group(only):
    only("Fresh", "Reduction")
    law = "a*d**2/(2 + exp(0.3*b*c/(a*d)))"
    assert_law(search(*table(law), max_evaluations=60_000), law)


def test_waves_are_found_past_the_rate_that_even_spacing_would_show():
    (wave, *_) = find_waves(X.T, np.cos(1500 * X[:, 2] + 0.4), 1.0)
    assert wave.line == 2
    assert (
        np.abs(np.cos(wave.rate * X[:, 2] + wave.phase) - np.cos(1500 * X[:, 2] + 0.4)).max() < 0.5
    )
    noises = np.random.default_rng(1).normal(size=(20, 400))
    assert sum(bool(find_waves(X.T, noise, 1.0)) for noise in noises) < 5


def test_a_peak_is_located():
    noise = np.random.default_rng(2).normal(0, 0.1, 400)
    peak, *_ = find_features(X.T, np.exp(-(((X[:, 1] - 2.2) / 0.03) ** 2)) + noise)
    assert (peak.line, peak.is_step) == (1, False)
    assert peak.centre == pytest.approx(2.2, abs=0.02) and 0.01 < peak.width < 0.08


@pytest.mark.parametrize("law", ["2*a + 0.5*cos(173.0*a*b)", "3/a + 2*exp(-900*(a - 1.8)**2)"])
def test_fast_waves_and_narrow_peaks(law):
    result = search(*table(law), max_evaluations=100_000)
    assert (result.verdict, result.outliers) == ("exact", None), text_of(result)


def test_constants_that_agree_become_one():
    X, y = table("exp(-0.37*a)*sin(0.37*b)*c")
    result = search(X, y * np.random.default_rng(3).normal(1, 1e-4, 400), max_evaluations=60_000)
    assert len(picked(result).formula.constants) == 2, text_of(result)


def test_stepwise_coefficients_are_those_of_least_squares():
    rng = np.random.default_rng(4)
    vectors, weights = rng.normal(size=(200, 300)), rng.uniform(0.5, 2, 300)
    y = 3 * vectors[17] - 2 * vectors[150] + 5 + rng.normal(0, 0.1, 300)
    fit = AdditiveStepwise(y, weights)
    fit.offer(vectors.astype(np.float32), np.full(200, 4))
    while fit.grow(50, 1, 2):
        fit.exchange(50)
    design = np.vstack([vectors[fit.chosen], np.ones(300)]) * weights
    assert fit.chosen == [17, 150]
    assert fit.coefficients() == pytest.approx(np.linalg.lstsq(design.T, y * weights)[0], 1e-4)


def test_a_wide_table_with_no_law_gets_a_short_safe_formula():
    rng = np.random.default_rng(5)
    wide = rng.normal(2, 1, (1200, 30))
    signal = wide[:, :6] @ [3, -2, 2, 1, 1, -1] + 2 * np.maximum(wide[:, 20], 2) * wide[:, 25]
    result = search(wide[:600], signal[:600] + rng.normal(0, 2, 600), max_evaluations=25_000)
    formula = picked(result).formula
    assert np.std(reference(formula, wide[600:]) - signal[600:]) < 0.15 * signal.std()
    assert not list(InputBox(Dataset.build(wide[:600], signal[:600])).poles(formula))


@pytest.mark.parametrize(
    "inputs",
    [np.random.default_rng(6).normal(size=shape) for shape in ((3, 12), (4, 10), (6, 1))]
    + [1e103 * np.random.default_rng(7).normal(size=(200, 2))],
)
def test_every_strategy_opens_awkward_tables_and_can_travel(inputs):
    data = Dataset.build(inputs, np.random.default_rng(8).normal(size=len(inputs)))
    front = Front(Scorer(data), DEFAULT_OPERATORS, 50)
    leads = (parse("1.5*a + 2", NAMES),)
    now = Snapshot((front.baseline,), front.baseline, "approximate", 0, leads)
    problem = Problem(data, DEFAULT_OPERATORS, 50, guide=True)
    own, copies = map(strategies.make_strategies, (problem, pickle.loads(pickle.dumps(problem))))
    for strategy, copy in zip(own, copies, strict=True):
        for turn in range(4):
            task = Task(None, turn, 20, now, turn)
            here, there = strategy.propose(task), copy.propose(pickle.loads(pickle.dumps(task)))
            assert 1 <= here.work <= 20 and here.candidates == there.candidates


def test_a_jump_is_placed_between_its_rows(only):
    only("Scans")
    a = np.linspace(-3, 3, 50)
    y = a + 3 * (a > 1.3)
    result = search(a[:, None], y, max_evaluations=1000, operators="+ - * sign")
    assert "sign(a - 1.3)" in text_of(result)
