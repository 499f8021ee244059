"""The prior over formulas for log-odds: that of any law, or else that of a sum of many terms.

Labels seldom follow a short law. More often many inputs each say a little, and a prior that
charged for each term in full would drop them all. So a formula may instead be sent as a generalised
additive model: the columns that it is linear in, any further terms, and effects of a common size.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import step, times
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse
from eqseek.expression.operators import BY_NAME, VARIABLE
from eqseek.fitting.gauss_newton import upper
from eqseek.fitting.shrinkage import SCALED_ROWS, effects_cost, spreads_of
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.model.sums import SCALES, LinearForm, as_sum, is_long_sum
from eqseek.selection.description_length import (
    CONSTANT_COST,
    LEAF_COST,
    digits_cost,
    structure_cost,
)
from eqseek.selection.prior import SCREEN_CONSTANT_COST, Prior

# A law's prior reads the target's spread, and its range. Labels have neither in log-odds, so they
# stand for these: a usual effect, and the most that is not wild.
USUAL_LOG_ODDS, WILD_LOG_ODDS = 3.0, 30.0
SCREEN_EFFECT_COST = 1.5  # stands in for an effect's digits until they are known
KEPT_TERMS = 4  # from which a sum of gentle terms is not simplified
_SHAPES = {times(1.0, step(text)): share for text, share in SCALES.items()}
# Further terms pay once for there being any; and then for each node, if they have only the
# operators that bend a curve gently. Cheaper ones would predict better, and imitate short laws.
FURTHER_COST, NODE_COST, GENTLE = 4.0, 0.8, frozenset({"+", "-", "*", "abs", "min", "max", "tanh"})
FEW_COLUMNS = 6
LEVEL_SPREAD = 2.0  # of the prior on an intercept


class _Layout(NamedTuple):
    """A sum's cost, but for its constants and the choice of its linear columns."""

    cost: float
    linear: int  # the number of those
    is_gentle: bool


class LogOddsPrior(Prior):
    def __init__(self, data: Dataset) -> None:
        self._law, self._tame = (
            Prior(replace(data, y=size * (2 * data.y - 1)))
            for size in (USUAL_LOG_ODDS, WILD_LOG_ODDS)
        )
        self._data, self._blocks = data, to_blocks(data.X[:SCALED_ROWS])
        codes = sum(each.kind != "either" for each in data.category_columns.values())
        self._width = max(int(np.count_nonzero(data.lowest < data.highest)) - codes, 1)
        # Of saying how few columns matter. The wider a table, the less likely that is.
        self._sparsity = math.log(self._width * max(self._width / FEW_COLUMNS, 1))

    def is_standard(self, formula: Formula) -> bool:
        return self._is_kept(formula) or self._law.is_standard(formula)

    def _is_kept(self, formula: Formula) -> bool:
        """A long sum stays as it is written, since factoring it would hide its terms."""
        formula = collapse(formula)
        terms = self._as_sum(formula) if is_long_sum(formula, KEPT_TERMS) else None
        return bool(terms and self._layout(terms).is_gentle)

    def cost(self, formula: Formula, precision_root: Array) -> float:
        if len(formula) == 1 and formula.constants:
            return _level_cost(precision_root)
        terms, own = self._as_sum(formula), math.inf
        if terms:
            own = self._sum_cost(formula, terms, precision_root) + self._data.rules.cost(formula)
        if self._is_kept(formula):  # no law's price would be less
            return own
        return min(own, self._law.cost(formula, precision_root) + self._sparsity)

    def screening_cost(self, formula: Formula) -> float:
        terms, is_law = self._as_sum(formula), not self._is_kept(formula)
        cost = self._law.screening_cost(formula) + self._sparsity if is_law else math.inf
        if terms is None:
            return cost
        digits = SCREEN_EFFECT_COST * len(terms.coefficients)
        digits += SCREEN_CONSTANT_COST * (len(terms.others) + len(terms.offsets))
        return min(cost, self._terms_cost(terms, SCREEN_EFFECT_COST) + digits)

    def penalty(self, formula: Formula) -> float:
        return self._tame.penalty(formula)

    def _as_sum(self, formula: Formula) -> LinearForm | None:
        """Groups' constants are not shrunk."""
        return None if len(self._data.labels) > 1 else as_sum(formula)

    def _layout(self, terms: LinearForm) -> _Layout:
        return _layout(tuple(terms.terms), self._width)

    def _terms_cost(self, terms: LinearForm, digits: float) -> float:
        """The linear columns are a subset; or all, with the effects of the others sent as zero."""
        cost, linear, _ = self._layout(terms)
        linear = min(linear, self._width)
        subset = self._sparsity + math.log(math.comb(self._width, linear))
        return cost + math.log(2) + min(subset, digits * (self._width - linear))

    def _sum_cost(self, formula: Formula, terms: LinearForm, precision_root: Array) -> float:
        values, rows = np.array(formula.constants), min(len(self._data), SCALED_ROWS)
        spreads = spreads_of(terms, differentiate(formula, self._blocks, rows)[1])
        root = upper(precision_root[:, [*terms.offsets, *terms.coefficients, *terms.others]])
        first, last = len(terms.offsets), len(values) - len(terms.others)
        effects = values[terms.coefficients] * spreads
        cost, digits = effects_cost(effects, root[first:last, first:last] / spreads)
        cost += _level_cost(root[:first, :first]) + self._terms_cost(terms, digits)
        cost += digits_cost(values[terms.others], root[last:, last:])
        return (
            cost - len(terms.others) * (CONSTANT_COST - NODE_COST) * self._layout(terms).is_gentle
        )


def _level_cost(root: Array) -> float:
    return float(np.sum(LEAF_COST + np.log1p(LEVEL_SPREAD * np.abs(np.diag(root)))))


@lru_cache(maxsize=256)
def _layout(terms: tuple[Formula, ...], width: int) -> _Layout:
    scales, linear, further = Counter[Formula](), set[int](), list[Formula]()
    cost = 0.0
    for term in terms:
        shape = _shape(term)
        if shape in _SHAPES and term.columns[0] not in linear:
            cost -= math.log((_SHAPES[shape] + scales[shape]) / (1 + len(linear)))
            scales[shape] += 1
            linear.update(term.columns)
        else:
            further.append(term)
    gentle = [term.operators <= GENTLE or _shape(term) in _SHAPES for term in further]
    for term, is_gentle in zip(further, gentle, strict=True):
        reads = int(np.count_nonzero(term.nodes["op"] == VARIABLE))
        own = NODE_COST * len(term) + reads * math.log(width)
        cost += own if is_gentle else structure_cost(term, width) + BY_NAME["+"].cost
    # Their order says nothing.
    cost += FURTHER_COST * bool(further) - math.lgamma(len(further) + 1)
    return _Layout(cost, len(linear), all(gentle))


def _shape(term: Formula) -> Formula:
    return term.with_columns(dict.fromkeys(term.columns, 0)) if len(term.columns) == 1 else term
