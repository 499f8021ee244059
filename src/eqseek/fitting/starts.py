"""Starting values for constants that nobody has estimated.

Every column is taken to have a unit of its own. Dimensional analysis then says which power of each
column's scale a constant must carry, whatever the units of the table. A numeral is taken for a
physical constant, such as 1.38e-23, which has a unit of its own too.
"""

from __future__ import annotations

import math

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.dimensions import balance
from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.operators import Operator
from eqseek.kernels.evaluate import evaluate
from eqseek.model.model import Model

FINEST = -2.2  # in decades below a column's range: the narrowest peak or the shortest period
SPREAD, DIMENSIONLESS_SPREAD = 0.7, 0.5  # in decades about the natural size
POSITIVE, EXACT_SIZE, AT_A_ROW = 0.7, 0.4, 0.4  # shares of draws
BY_NUMERALS = 0.75  # and of those that heed the numerals, which in 1e-30 + x would mislead


class Starts:
    def __init__(self, model: Model, X: Array, y: Array) -> None:
        used = model.formula.columns
        compact = model.formula.with_columns({column: k for k, column in enumerate(used)})
        self.table, self.limits = np.column_stack([X[:, used], y]), model.limits
        self.powers = balance(compact.skeleton, np.eye(len(used) + 1)).constants
        sizes = np.abs(self.table)
        self.typical = np.where(sizes.any(axis=0), sizes.mean(axis=0), 1)
        self.factors = _numerals_factors(compact.skeleton, len(used))
        self.natural = np.exp(self.powers @ np.log(self.typical)) * self.factors

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """A line of values for each start."""
        shape = (count, *self.powers.shape)
        rows = self.table[rng.integers(len(self.table), size=shape[:2])]
        spans = np.ptp(self.table, axis=0) * 10 ** rng.uniform(FINEST, 0, shape)
        scales = np.choose(rng.integers(3, size=shape), [np.abs(rows), spans, self.typical])
        logs = np.sum(self.powers * np.log10(np.where(scales > 0, scales, self.typical)), axis=2)
        has_unit = self.powers.any(axis=1)
        spreads = np.where(has_unit, SPREAD, DIMENSIONLESS_SPREAD)
        is_exact = has_unit & (rng.random(logs.shape) < EXACT_SIZE)
        signs = np.where(rng.random(logs.shape) < POSITIVE, 1, -1)
        values = signs * 10 ** (logs + spreads * rng.standard_normal(logs.shape) * ~is_exact)
        # A constant in a column's own unit is often a centre, which lies among its values.
        is_place = (np.count_nonzero(self.powers, axis=1) == 1) & (self.powers.sum(axis=1) == 1)
        at_a_row = is_place & (rng.random(logs.shape) < AT_A_ROW)
        values = np.where(at_a_row, np.sum(rows * self.powers, axis=2), values)
        values[: round(BY_NUMERALS * count)] *= self.factors
        return self._within(values, rng)

    def _within(self, values: Array, rng: np.random.Generator) -> Array:
        low, high = self.limits
        beside = np.where(np.isfinite(low), low + np.abs(values), high - np.abs(values))
        between = low + (high - low) * rng.random(values.shape)
        moved = np.where(np.isfinite(between), between, beside)
        return np.where((low < values) & (values < high), values, moved)


def _numerals_factors(formula: Formula, width: int) -> Array:
    """For each constant, the product of the powers of the numerals that it must cancel."""
    sizes: list[float] = []

    def as_column(part: Formula, converted: Formula) -> tuple[Formula, Formula]:
        if not (part.columns or part.constants):
            size = abs(float(evaluate(part, np.zeros((1, 1)))[0]))
            if 0 < size < math.inf:
                sizes.append(size)
                return part, Formula.variable(width + len(sizes) - 1)
        return part, converted

    def branch(row: Operator, *operands: tuple[Formula, Formula]) -> tuple[Formula, Formula]:
        parts, converted = map(list, zip(*operands, strict=True))
        if row.name == "**" and not parts[1].columns:
            converted[1] = parts[1]
        return as_column(Formula.apply(row.name, *parts), Formula.apply(row.name, *converted))

    converted = formula.fold(lambda node: as_column(*[Formula.of([node])] * 2), branch)[1]
    # One basis is enough: each numeral's unit is the logarithm of its size.
    units = np.array([*[0.0] * width, *np.log10(sizes), 0.0])[:, None]
    return np.asarray(10 ** np.clip(balance(converted, units).constants[:, 0], -300, 300))


def linear_slots(formula: Formula) -> list[int]:
    """Constants in which the formula is jointly linear, so that they need no start."""
    chosen: list[int] = []
    for slot in range(len(formula.constants)):
        if _degree(formula, [*chosen, slot]) <= 1:
            chosen.append(slot)
    return chosen


def _degree(formula: Formula, chosen: list[int]) -> float:
    slots = formula.leaf_slots()

    def leaf(_: Node) -> float:
        return float((slot := next(slots)) != FIXED and slot in chosen)

    def branch(row: Operator, *degrees: float) -> float:
        if row.name in ("+", "-", "neg"):
            return max(degrees)
        if row.relation and not any(degrees[:2]):
            return max(degrees)
        if row.name == "*" or (row.name == "/" and not degrees[1]):
            return sum(degrees)
        return math.inf if any(degrees) else 0

    return formula.fold(leaf, branch)
