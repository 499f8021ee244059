"""The score test for a lookup, against least squares on indicator columns."""

import numpy as np
import pytest

from eqseek.data.categories import Category
from eqseek.expression.assembly import step
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import lookup
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.search.subproblems.level_tests import LevelRows, TangentSpace


@pytest.mark.parametrize("is_pinned", [False, True])
@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize("power", [0, 1, 3])
def test_it_agrees_with_indicators(is_pinned, column, power):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(200) % 12, rng.integers(4, size=200), rng.uniform(1, 2, 200)])
    factor, offset = lookup(0, range(12), np.ones(12)), lookup(0, range(12), np.ones(12), is_pinned)
    square = step("u*v**2").compose(Formula.constant(1.0), Formula.variable(2))
    terms = step("u*v + w").compose(factor, Formula.variable(2), offset)
    formula = Formula.apply("+", terms, square)
    slopes, weights = differentiate(formula, to_blocks(X), 200)[1], rng.uniform(1, 2, 200)
    rows = {j: LevelRows(Category.of_numbers(X[:, j]), X[:, j]) for j in (0, 1)}
    span, y, line = (
        TangentSpace(formula, slopes, weights, rows),
        rng.normal(size=200),
        X[:, 2] ** power,
    )

    def fitted(target, *lines):
        terms = np.vstack(lines).T * weights[:, None]
        values, _, rank, _ = np.linalg.lstsq(terms, target, rcond=1e-9)
        return np.sum((target - terms @ values) ** 2), rank

    indicators = X[:, column] == np.unique(X[:, column])[:, None]
    before, after = fitted(y, slopes), fitted(y, slopes, indicators * line)
    saved, freedom, is_redundant = span.test(rows[column], line * weights, span.outside(y))
    assert saved == pytest.approx(before[0] - after[0], abs=1e-6)
    assert freedom == after[1] - before[1]
    assert is_redundant == (fitted(line * weights, slopes)[0] < 1e-12)
