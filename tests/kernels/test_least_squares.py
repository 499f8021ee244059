import numpy as np
import pytest
from reference import reference
from scipy.optimize import least_squares

from eqseek.expression.formula import Formula
from eqseek.expression.parser import parse
from eqseek.kernels.least_squares import (
    ASINH,
    IDENTITY,
    fit_formulas,
    fit_parameters,
    make_rows,
)

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 4, (75, 2))
SCATTER, WEIGHTS = 1 + 0.03 * RNG.normal(size=75), RNG.uniform(0.5, 2, 75)
CASES = [
    ("a*x + b*y + c", {"a": 2, "b": -3, "c": 12}),
    ("a*exp(-b*x) + c", {"a": 5, "b": 0.7, "c": 1}),
    ("a*x**b/(c + y)", {"a": 3e8, "b": 1.7, "c": 0.4}),
    ("a*sin(a*x) + b", {"a": 1.2, "b": 3}),  # one constant, used twice
]


@pytest.mark.parametrize("transform", [IDENTITY, ASINH])
@pytest.mark.parametrize(("text", "truth"), CASES)
def test_the_minimum_is_scipys(text, truth, transform):
    law = parse(text, "xy", truth)
    y, bend = reference(law, X) * SCATTER, np.arcsinh if transform == ASINH else np.asarray

    def residuals(values):
        return WEIGHTS * (bend(2 * reference(law.with_constants(values), X)) - bend(2 * y))

    best = least_squares(residuals, law.constants, x_scale="jac", ftol=1e-14, xtol=1e-14)
    start = law.with_constants(1.25 * np.array(law.constants))
    (fitted,), (loss,) = fit_formulas([start], make_rows(X, y, WEIGHTS, transform, 2.0))
    assert loss == pytest.approx(2 * best.cost, rel=1e-8)
    assert fitted.constants == pytest.approx(best.x, rel=1e-4)


def test_a_batch_gives_what_each_formula_gives_alone():
    rows = make_rows(X, np.exp(X[:, 0]) * SCATTER)
    formulas = [parse(text, "xy", truth) for text, truth in CASES] + [parse("x*y", "xy")]
    fitted, losses = fit_formulas(formulas, rows)
    for formula, together, loss in zip(formulas, fitted, losses, strict=True):
        (alone,), (own,) = fit_formulas([formula], rows)
        assert (alone, own) == (together, loss)


def test_numerals_stay_fixed():
    (fitted,), _ = fit_formulas([parse("a*x**2", "xy", {"a": 1})], make_rows(X, X[:, 0] ** 3))
    assert [node.value for node in fitted][2] == 2
    assert fitted.constants == pytest.approx([np.sum(X[:, 0] ** 5) / np.sum(X[:, 0] ** 4)])


def test_constants_shared_between_groups_or_fitted_for_each():
    groups = np.arange(75) % 3
    y = np.array([2.0, 5, 9])[groups] * np.exp(-0.6 * X[:, 0])
    formula = parse("a*exp(k*x)", "xy", {"a": 1, "k": -1})
    slots = np.array(formula.slots)
    places = np.array([np.select([slots == 0, slots == 1], [g, 3], -1) for g in range(3)])
    rows = make_rows(X, y, groups=groups)
    (values,), _ = fit_parameters([formula], [places], [[1, 1, 1, -1]], rows, 50)
    assert values == pytest.approx([2, 5, 9, -0.6])
    shared, ungrouped = (fit_formulas([formula], r)[0][0] for r in (rows, make_rows(X, y)))
    assert shared.constants == pytest.approx(ungrouped.constants, rel=1e-4)


@pytest.mark.parametrize("transform", [IDENTITY, ASINH])
@pytest.mark.parametrize("text", ["log(c - x)", "c/(x - x)", "exp(1000*c*x)"])
def test_a_formula_that_is_undefined_on_a_row_has_no_loss(text, transform):
    rows = make_rows(X, X[:, 1], transform=transform)
    assert fit_formulas([parse(text, "xy", {"c": 3})], rows)[1] == [np.inf]


def test_more_constants_than_lanes():
    waves = np.cos(np.arange(1, 41) * np.linspace(0, np.pi, 200)[:, None])
    formula = Formula.constant(0.1)
    for j in range(40):
        term = Formula.apply("*", Formula.constant(0.1), Formula.variable(j))
        formula = Formula.apply("+", formula, term)
    (fitted,), _ = fit_formulas([formula], make_rows(waves, 0.5 + waves @ np.arange(1, 41)))
    assert fitted.constants == pytest.approx([0.5, *range(1, 41)])
