"""Enclosures must hold every sampled value, of a formula and of its derivatives."""

import zlib
from fractions import Fraction

import numpy as np
import pytest
from reference import random_formula, reference

from eqseek.expression import intervals
from eqseek.expression.formula import Formula
from eqseek.expression.operators import BY_NAME
from eqseek.shapes.algebra import Algebra, Bounds
from eqseek.shapes.enclosing import enclose

BOXES, POINTS, COLUMNS = 48, 12, 2

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def boxes_and_points(rng):
    """Of many widths, some with whole ends. The points include the corners."""
    low = rng.uniform(-4, 4, (COLUMNS, BOXES))
    low[:, ::4] = np.round(low[:, ::4])
    high = low + 10 ** rng.uniform(-6, 0.8, low.shape)
    shares = rng.uniform(-0.3, 1.3, (POINTS, COLUMNS, BOXES))
    points = np.clip(low + shares * (high - low), low, high)
    return np.stack([low, high], axis=1), points.transpose(0, 2, 1).reshape(-1, COLUMNS)


def formulas_with(name, rng, count):
    for k in range(count):
        parts = [random_formula(rng, 1 + k % 5, COLUMNS) for _ in range(BY_NAME[name].arity)]
        if len(parts) > 2 and k % 3:  # a column against a number, and branches that read it
            x = Formula.variable(0)
            parts = [x, Formula.number(k % 4), *(Formula.apply("+", x, p) for p in parts[2:])]
        own = Formula.apply(name, *parts)
        yield own if k % 2 else Formula.apply(rng.choice([*"+-*/"]), own, parts[0])


def assert_within(values, bounds, slack):
    values, slack = (each.reshape(POINTS, BOXES) for each in (values, slack + 0 * values))
    assert not np.any((values < bounds[0] - slack) | (values > bounds[1] + slack))


@pytest.mark.parametrize("name", BY_NAME)
def test_an_enclosure_holds_every_sampled_value(name):
    rng, narrow = np.random.default_rng(zlib.crc32(name.encode())), 0
    for formula in formulas_with(name, rng, 30):
        boxes, X = boxes_and_points(rng)
        bounds, is_defined = enclose(formula, boxes)
        assert_within(reference(formula, X, strict=True), bounds, 0.0)
        if "exp" not in formula.operators:  # which may overflow where it has a value
            assert np.isfinite(reference(formula, X).reshape(POINTS, -1)[:, is_defined]).all()
        narrow += np.sum(bounds[1] - bounds[0] < 0.01)
    assert narrow > 100


@pytest.mark.parametrize("name", BY_NAME)
def test_a_derivative_encloses_the_differences(name):
    """By the mean-value theorem, which with Dirac's delta holds across jumps and kinks too."""
    rng, narrow = np.random.default_rng(zlib.crc32(name.encode()) + 1), 0
    for formula in formulas_with(name, rng, 10):
        (boxes, X), algebra = boxes_and_points(rng), Algebra()
        is_defined, whole = enclose(formula, boxes).is_defined, algebra.read(formula)
        ends = np.tile(boxes[0], POINTS)
        a, b, c = (
            reference(formula, np.column_stack([x, X[:, 1]]), strict=True)
            for x in (ends[0], ends.mean(axis=0), ends[1])
        )
        step, noise = np.ptp(ends, axis=0), 1e-11 * (1 + abs(a) + abs(c))
        for difference, scale in ((c - a, step), (a - 2 * b + c, step**2 / 4)):
            whole = algebra.slope(whole, 0)
            for form in (whole, algebra.factored(whole)):
                with np.errstate(all="ignore"):
                    bounds = np.where(is_defined, Bounds(algebra, boxes)(form), np.nan)
                assert_within(difference / scale, bounds, (noise + 1e-9 * abs(c - a)) / scale)
                narrow += np.sum(bounds[1] - bounds[0] < 0.1)
    assert narrow > 100


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
def test_rounding_is_outward(name):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(2, 300)) * 10.0 ** rng.choice([-200, -8, 0, 0, 0, 8], (2, 300))
    numbers[:, :40] = rng.choice([1.0, -1.0, 3.0, 0.5, 0.1], (2, 40))
    exact = {"add": "__add__", "subtract": "__sub__", "multiply": "__mul__"}.get(
        name, "__truediv__"
    )
    with np.errstate(all="ignore"):
        bounds = getattr(intervals, name)(*map(intervals.point, numbers))
    for a, b, low, high in zip(*numbers.tolist(), *bounds.tolist(), strict=True):
        assert low <= getattr(Fraction(a), exact)(Fraction(b)) <= high
        assert high - low <= 2e-15 * abs(high) + 1e-299
