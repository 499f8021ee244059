import re

import numpy as np
import pytest
from reference import random_formula

from eqseek import SymbolicRegressor
from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.expression.operators import PIECEWISE
from eqseek.expression.parser import parse
from eqseek.kernels.evaluate import evaluate
from eqseek.model.breaks import between, relocated, with_jumps_held
from eqseek.search import strategies
from eqseek.search.strategies.regimes.amendments import Amendments
from eqseek.search.strategies.regimes.hardening import hardened
from eqseek.search.strategies.regimes.segmentation import KINDS, SegmentFits
from eqseek.selection.description_length import structure_cost
from eqseek.selection.regimes import join_rebate, regime_cost, unresolved_cost

PLAIN = {"where", "+", "*", "**"}
GRID = np.arange(1.0, 41)[:, None]


def search(text, X, noise, **options):
    truth = evaluate(parse(text, "xzw"), X)
    y = truth + noise * (truth.std() or 1) * np.random.default_rng(1).standard_normal(len(X))
    model = SymbolicRegressor(max_evaluations=20_000, random_state=0, n_jobs=1, **options)
    return model.fit(X, y), truth


@pytest.mark.parametrize(
    "text",
    [
        "2 + 1.5*max(x - 16.4, 0)",
        "x/2 + 2*max(x - 11.3, 0) - 4*max(x - 27.6, 0)",
        "where(x < 12.4, 5*(x/12.4)**1.7, 5*(x/12.4)**-0.8)",
        "80*exp(-0.2*max(x - 13.2, 0))",
        "where(x < 14.5, 10, where(x < 30.5, 14, 8))",
        "where(x < 20.5, 3*log(x), 20 - x/5)",
    ],
)
def test_breaks_along_one_column_are_found(text):
    model, truth = search(text, GRID, 0.02)
    formula = model.equation().member.formula
    assert formula.operators & PIECEWISE
    assert len(formula) <= len(parse(text, "x")) + 2
    assert np.std(model.predict(GRID) - truth) < 0.015 * truth.std()


@pytest.mark.parametrize(
    "text", ["where(w < 2.7, 3.3*x/z, 1.4*x*z)", "3*x - 2*z + 5*max(w - 3.1, 0)"]
)
def test_clean_laws_of_several_columns_are_found(text):
    model, _ = search(text, np.random.default_rng(0).uniform(1, 5, (200, 3)), 0)
    assert model.verdict_ == "exact"


@pytest.mark.parametrize("text", ["8*x/(6 + x)", "5*exp(-x/8) + 1", "2*x + 3", "5 + 0*x"])
def test_smooth_laws_and_noise_get_no_break(text):
    model, _ = search(text, GRID, 0.05)
    assert not model.equation().member.formula.operators & PIECEWISE


def test_a_faint_step_in_years_is_a_jump():
    years = np.arange(1901.0, 2001)[:, None]
    model, _ = search("where(x < 1960.5, 500, 400)", years, 0.8)
    assert re.fullmatch(r"where\(x0 < 19[56]\d\.5, [\d.]+, [\d.]+\)", model.formula_)


def test_a_clean_jump_is_not_left_to_a_steep_logistic():
    model, _ = search("x + 3*(x > 17.5)", GRID, 0)
    assert model.verdict_ == "exact"
    assert model.formula_ in ("x0 + where(x0 < 17.5, 0, 3)", "where(x0 < 17.5, x0, x0 + 3)")


@pytest.mark.parametrize(
    "text",
    [
        "z + 2*z**2*exp(-(2.7/x)**200)",
        "z + 2*z**2/cosh((2.7/x)**200)",
        "z + 2*z**2/(1 + exp(-90*(x - 2.7)))",
        "z + z**2*(1 + tanh(80*(x - 2.7)))",
    ],
)
def test_a_steep_function_is_written_as_the_jump_that_it_imitates(text):
    X = np.random.default_rng(0).uniform(1, 5, (200, 2))
    probes = np.array([[2.6, 2.0], [2.8, 2.0], [1.0, 3.0], [5.0, 3.0]])
    jumps = [each for each in hardened(parse(text, "xz"), X) if each.operators <= PLAIN]
    assert any(np.allclose(evaluate(each, probes), [2, 10, 3, 21]) for each in jumps)


def test_a_gentle_function_is_no_jump():
    X = np.random.default_rng(0).uniform(1, 5, (200, 2))
    assert not list(hardened(parse("z/(1 + exp(-3*(x - 2.7))) + x**3", "xz"), X))


def test_a_list_of_operators_without_them_excludes_them():
    model, _ = search("where(x < 14.5, 10, 14)", GRID, 0.02, operators="+ - * / ** exp")
    assert not any(each.formula.operators & PIECEWISE for each in model.result_.front)


@np.errstate(all="ignore")
def test_the_scan_agrees_with_a_fit_of_each_stretch():
    x, rng = GRID[:, 0], np.random.default_rng(0)
    y = np.where(x < 15, 2 * x, 70 - x) + rng.standard_normal(40)
    scan = SegmentFits(x, y, np.ones(40))
    first, last = scan.cuts[[4, 20]]
    expected = np.polyfit(np.log(x[first:last]), y[first:last], 1, full=True)[1][0]
    assert scan.squares[KINDS.index("logarithm"), 4, 20] == pytest.approx(expected)
    assert [(each.kind, each.x) for each in scan.best(2, ["level", "line"])] == [
        ("line", (1, 14.5)),
        ("line", (14.5, 40)),
    ]


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(1898, 1899, 1898.5), (0.271, 0.335, 0.3), (-1, 9, 0), (1, 2, 1.5)],
)
def test_a_break_is_a_short_number_amid_its_gap(low, high, expected):
    assert between(low, high) == expected


def test_a_jump_moves_to_its_gap():
    y = np.where(GRID[:, 0] > 31, 7.0, 2.0)
    guess = with_jumps_held(parse("where(x >= c, a, 2)", "x", {"c": 9, "a": 7}))
    assert guess.constants == [7]
    assert relocated(guess, GRID, lambda values: values - y).split()[1][1] == Formula.number(31.5)


def price(text):
    formula = parse(text, "x", {"a": 2, "b": 3, "c": 20.5, "k": 4, "m": 5})
    return structure_cost(formula, 1) + regime_cost(formula, GRID) - join_rebate(formula, GRID)


def test_prices():
    jump = price("where(x < 20.5, a*x + b, m*exp(k*x))")
    assert price("where(x < c, a*(x - c) + b, b*exp(k*(x - c)))") < jump
    assert price("where(x < c, a*(x - c) + b, m*exp(k*(x - c)))") > jump  # these do not meet
    assert price("max(a*x + b, k*x + m)") > price("a*x + b + k*max(x - c, 0)") - 0.5
    assert price("where(x < 13.25, a, b)") == pytest.approx(price("where(x < 20, a, b)"))


@pytest.mark.parametrize(
    ("text", "is_resolved"),
    [
        ("where(x < 20.5, a, c)", True),
        ("where(x < 39.5, a, c)", False),
        ("min(max(x - c, 0), 4*a)", True),
        ("min(max(x - c, 0), a/2)", False),
        ("tanh((x - c)/a)", True),
        ("1/(1 + exp(20*(x - c)))", False),
    ],
)
def test_a_piece_or_a_slope_needs_rows(text, is_resolved):
    assert (unresolved_cost(parse(text, "x", {"a": 2, "c": 20.5}), GRID) == 0) == is_resolved


@np.errstate(all="ignore")
def test_any_formula_can_be_amended_moved_and_priced():
    rng, priced = np.random.default_rng(0), 0
    X = np.column_stack([rng.uniform(-2, 2, 12), rng.integers(2, size=12), np.arange(12)])
    data = Dataset.build(X, rng.standard_normal(12))
    for _ in range(150):
        base = random_formula(rng, 12)
        for each in (base, *Amendments(base, data, np.ones(12), range(3))):
            moved = relocated(with_jumps_held(each), X, lambda values: values - data.y)
            assert np.isfinite(regime_cost(moved, X) - join_rebate(moved, X))
            priced += 1
    assert priced > 500


@pytest.mark.parametrize(
    "x", [[1, 2, 3, 4], [1, 1, 1, 1, 1, 1, 2], [0, 0, 0, 1, 1, 1], [-1, 0, 0, 2, 5, 6]]
)
def test_tables_with_few_gaps_or_none(x, monkeypatch):
    monkeypatch.setattr(strategies, "STRATEGIES", (strategies.Regimes,))
    monkeypatch.setattr("eqseek.search.context.SPRINT_WORK", 0)
    y = np.random.default_rng(0).standard_normal(len(x))
    for X in (np.transpose([x]), np.transpose([x, np.square(x[::-1])])):
        model = SymbolicRegressor(max_evaluations=8, random_state=0, n_jobs=1).fit(X, y)
        assert not model.equation().member.formula.operators & PIECEWISE


def test_singular_equations_cost_a_strategy_only_its_turn(monkeypatch):
    turns = []

    def singular(self, context):
        turns.append(context.turn)
        return np.linalg.solve(np.zeros((2, 2)), np.ones(2))

    monkeypatch.setattr("eqseek.search.strategies.regimes.Regimes.open", singular)
    model, truth = search("2*x + 3", GRID, 0.05)
    assert turns and np.std(model.predict(GRID) - truth) < 0.05 * truth.std()
