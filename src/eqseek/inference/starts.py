"""Starting values for constants that nobody has estimated.

Every column is taken to have a unit of its own. Dimensional analysis then says which power of each
column's scale a constant must carry, whatever the units of the table.
"""

from __future__ import annotations

import math

import numpy as np

from eqseek.expression.dimensions import balance
from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.operators import Operator
from eqseek.inference.forms import Form
from eqseek.scoring.dataset import Array

FINEST = -2.2  # in decades below a column's range: the narrowest peak or the shortest period
SPREAD, DIMENSIONLESS_SPREAD = 0.7, 0.5  # in decades about the natural size
POSITIVE, EXACT_SIZE, AT_A_ROW = 0.7, 0.4, 0.4  # shares of draws


class Starts:
    def __init__(self, form: Form, X: Array, y: Array) -> None:
        used = form.formula.columns
        compact = form.formula.with_columns({column: k for k, column in enumerate(used)})
        self.table, self.limits = np.column_stack([X[:, used], y]), form.limits
        self.powers = balance(compact.skeleton, np.eye(len(used) + 1)).constants
        sizes = np.abs(self.table)
        self.typical = np.where(sizes.any(axis=0), sizes.mean(axis=0), 1)
        self.natural = np.exp(self.powers @ np.log(self.typical))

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
        return self._within(np.where(at_a_row, np.sum(rows * self.powers, axis=2), values), rng)

    def _within(self, values: Array, rng: np.random.Generator) -> Array:
        low, high = self.limits
        beside = np.where(np.isfinite(low), low + np.abs(values), high - np.abs(values))
        between = low + (high - low) * rng.random(values.shape)
        moved = np.where(np.isfinite(between), between, beside)
        return np.where((low < values) & (values < high), values, moved)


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
        if row.name == "*" or (row.name == "/" and not degrees[1]):
            return sum(degrees)
        return math.inf if any(degrees) else 0

    return formula.fold(leaf, branch)
