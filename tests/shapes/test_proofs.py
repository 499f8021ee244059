"""Claims whose truth is known from calculus."""

import math

import numpy as np
import pytest
from reference import random_formula, reference

import eqseek
from eqseek.data.shape import DERIVATIVES, FINITE, Claim, Shape
from eqseek.expression.parser import parse
from eqseek.shapes.limits import limit_of
from eqseek.shapes.proofs import ROUNDS, prove

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def outcome(formula, claim, x, y=(0, 3), rounds=ROUNDS):
    formula = parse(formula, ["x", "y"]) if isinstance(formula, str) else formula
    shape = Shape(tuple(dict.fromkeys([FINITE, claim])), (x, y), ("x", "y"), "f", 1.0)
    return prove(formula, shape, rounds)[claim]


def claim_of(kind, value=None):
    columns = {"symmetric": (0, 1), "at least": (), "at most": (), "finite": ()}.get(kind, (0,))
    return Claim(kind, columns, value)


def assert_counter_example(formula, claim, points):
    values, (order, side) = reference(formula, points), DERIVATIVES[claim.kind]
    if order == 2:
        values = np.diff(values) / np.diff(points[:, 0])
    assert side * (np.diff(values)[0] if order else values[0] - claim.value) < 0


@pytest.mark.parametrize(
    ("text", "kind", "x", "value"),
    [
        ("x*y/(x + y + 1)", "increasing", (0.0, 100.0), None),
        ("x**2.7/(1.3 + x**2.7)", "increasing", (0.0, 50.0), None),
        ("x/(x + 0.3)", "at most", (0.0, 1e6), 1),
        ("x/(x + 0.3)", "concave", (0.0, 1e6), None),
        ("sqrt(x*y)", "concave", (0.0, 4.0), None),
        ("sqrt(4 - x**2)", "concave", (-2.0, 2.0), None),
        ("(1 - x/647.096)**0.38", "decreasing", (273.0, 647.096), None),
        ("1 - exp(-x*y)", "at least", (0.0, 5.0), 0),
        ("x**3 - 3*x**2 + 3.001*x", "increasing", (-5.0, 5.0), None),
        ("x**2 - 2*x*y + y**2 + 0.001", "at least", (0.0, 3.0), 0),
        ("x + 0.99*sin(x)", "increasing", (0.0, 100.0), None),
        ("log(1 + exp(x))", "convex", (-30.0, 30.0), None),
        ("abs(x - 1) + max(x, y)", "convex", (-3.0, 3.0), None),
        ("min(x, 2*x - 1)", "concave", (-3.0, 3.0), None),
        ("where(x < 1, x, x + 0.1) + sign(x)", "increasing", (-3.0, 3.0), None),
        ("where(x > 1, sqrt(x - 1), 0)", "increasing", (0.0, 3.0), None),
        ("gamma(x)", "convex", (0.2, 6.0), None),
        ("j0(x)", "decreasing", (0.1, 3.8), None),
        ("lambertw(x)", "concave", (-0.3, 9.0), None),
        ("1/(x**2 - 2*x + 1.01)", "finite", (-9.0, 9.0), None),
        ("x*(y + 1) + y + max(x, y)*cos(x - y)", "symmetric", (0.0, 1.0), None),
        ("tanh(x*y)*(x - 1)*(x + 1)", "odd", (0.0, 3.0), None),
        ("exp(x) + exp(-x) + abs(x)", "even", (0.0, 3.0), None),
        ("x/(x + y + 1) + exp(-x)*sin(x)", "asymptote", (0.0, 3.0), 1),
    ],
)
def test_a_true_claim_is_proved(text, kind, x, value):
    assert outcome(text, claim_of(kind, value), x).status == "proved"


@pytest.mark.parametrize(
    ("text", "kind", "x", "value"),
    [
        ("x**3 - 3*x**2 + 2.9999*x", "increasing", (-50.0, 50.0), None),
        ("x - 0.001*exp(-((x - 1.2345)/0.0001)**2)", "increasing", (0.0, 9.0), None),
        ("1 - 1.1*exp(-1e6*((x - 0.7)**2 + (y - 1.9)**2))", "at least", (0.0, 3.0), 0),
        ("where(x < 1.2345, x, x - 0.00001)", "increasing", (0.0, 3.0), None),
        ("x**2 - 0.0001*abs(x - 0.777)", "convex", (0.0, 3.0), None),
        ("x - 1e-9/(1.2345 - x)", "increasing", (0.0, 3.0), None),
        ("sqrt(x**2)", "concave", (-1.0, 2.0), None),
        ("j0(x)", "decreasing", (0.1, 3.9), None),
    ],
)
def test_a_narrow_breach_gets_a_counter_example(text, kind, x, value):
    found = outcome(text, claim := claim_of(kind, value), x)
    assert found.status == "refuted"
    assert_counter_example(parse(text, ["x", "y"]), claim, found.points)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("x + 1e-3/(x - 1.2345)**2", "finite"),
        ("1/((x - 0.7)**2 + (y - 1.9)**2)", "finite"),
        ("sqrt((x - 1.2345)**2 - 1e-9)", "finite"),
        ("tan(x)", "finite"),
        ("x + 1.001*y", "symmetric"),
        ("x**3 + 0.001", "odd"),
        ("sqrt(x)", "even"),
        ("log(x + 1)", "asymptote"),
    ],
)
def test_other_false_claims_are_refuted(text, kind):
    assert outcome(text, claim_of(kind), (0.0, 3.0)).status == "refuted"


def test_a_point_may_fix_only_some_inputs():
    claim = Claim("through", (0,), 2.0, (5.0,))
    assert outcome("2 + y*(1 - exp(x - 5))", claim, (0.0, 3.0)).status == "proved"
    assert outcome("2 + y*(x - 5.001)", claim, (0.0, 3.0)).status == "refuted"


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("(3*x**2 + x)/(y*x**2 + 1)", 1.5),
        ("x**9*exp(-0.01*x) + 4", 4),
        ("exp(2*x)/(5 + y*exp(2*x))", 0.5),
        ("log(x)**3/x**0.01", 0),
        ("x/sqrt(4*x**2 + 1)", 0.5),
        ("atan(x - y) + tanh(-x)", math.pi / 2 - 1),
        ("1/(1.8*log10(6.9/x + 0.001))**2", 1 / 5.4**2),
        ("min(x, 3) + where(x < 5, x, y) + x**-y", 5),
        ("sinh(x)/cosh(x)", 1),
        ("x**1.001/(x + 1)", math.inf),
        ("-exp(x)/x**50", -math.inf),
        ("sin(x)", None),
        ("sqrt(5 - x)", None),
    ],
)
def test_limits(text, limit):
    found = limit_of(parse(text, ["x", "y"]), 0, ((0, 1), (1, 3)))
    if limit is None or math.isinf(limit):
        assert found == limit
    else:
        assert reference(found, [[np.nan, 2]])[0] == pytest.approx(limit)


def test_no_random_formula_is_misjudged():
    rng, counts = np.random.default_rng(0), {"proved": 0, "refuted": 0, "undecided": 0}
    x = np.linspace(0.1, 2, 400)
    for k in range(150):
        formula = random_formula(rng, 4 + k % 9, 2)
        kind = list(DERIVATIVES)[k % 6]
        (order, side), claim = DERIVATIVES[kind], claim_of(kind, 0.5 if "at" in kind else None)
        found = outcome(formula, claim, (0.1, 2.0), (0.5, 1.5), 8)
        counts[found.status] += 1
        if found.status == "refuted":
            assert_counter_example(formula, claim, found.points)
        for y in np.linspace(0.5, 1.5, 9) if found.status == "proved" else ():
            values = reference(formula, np.column_stack([x, 0 * x + y])) - (claim.value or 0)
            assert np.all(side * np.diff(values, order) >= -1e-11 * (1 + np.abs(values).max()))
    assert counts["proved"] > 40
    assert counts["refuted"] > 30


def test_a_sharp_resonance_is_no_pole():
    x = np.linspace(1, 10, 60)[:, None]
    found = eqseek.check("1/((x0 - 5.1)**2 + 1e-8)", x, 1 / (x[:, 0] - 5.1) ** 2)
    assert not found.poles
    assert found.proofs[0].status == "proved"
