"""What the user requires of any formula: the columns it reads, its nesting, and its units."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from eqseek.data.categories import Category
from eqseek.data.knowledge import ANY_FUNCTION
from eqseek.data.natural_origin import is_near_origin
from eqseek.expression.assembly import product, times, total
from eqseek.expression.dimensions import balance
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse, lookups
from eqseek.expression.loosening import free_jumps, loosen
from eqseek.expression.names import ALL_FUNCTIONS
from eqseek.expression.operators import Operator
from eqseek.expression.origins import without_origins
from eqseek.expression.units import Units
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions

if TYPE_CHECKING:
    from eqseek.data.shape import Shape

# Nats for each constant that has a unit. More would trade a true constant for chance columns.
UNIT_COST = 2.5


@dataclass(frozen=True)
class Rules:
    required: frozenset[int] = frozenset()
    nesting: Mapping[str, int] = field(default_factory=dict)  # the greatest depth of each function
    units: Units | None = None
    pure_constants: bool = False  # whether constants must have no unit
    catalogue: bool = True  # whether the standard models compete, at their own prices
    shrinks: bool = False  # whether log-odds are fitted under their priors
    origins: tuple[float, ...] = ()  # the columns' natural ones, which have their columns' units
    functions: Functions = NO_FUNCTIONS  # the user's own, whose calls are priced as one operator
    shape: Shape | None = None  # which depends on the constants, so a scorer sees to it
    categories: Mapping[int, Category] = field(default_factory=dict)  # by column

    def allows(self, formula: Formula) -> bool:
        if self.required and not self.required <= set(formula.columns):
            return False
        if (self.categories or lookups(formula)) and not self._respects_levels(formula):
            return False
        if self.nesting and self._depth(collapse(formula)) == math.inf:
            return False
        hidden = self._hidden_units(formula)
        return hidden == 0 if self.pure_constants else hidden < math.inf

    def cost(self, formula: Formula) -> float:
        """A clash costs as much as the constants that would resolve it. `allows` refuses it."""
        return UNIT_COST * min(self._hidden_units(formula), len(formula.constants) + 2)

    def mend(self, candidates: Sequence[Formula]) -> Sequence[Formula]:
        """Add constants where units need them, and required columns as terms and as powers."""
        if self.units and not self.pure_constants:
            candidates = [
                f if self._hidden_units(f) < math.inf else loosen(f, functions=self.functions)
                for f in candidates
            ]
        if not self.required:
            return candidates
        mended, labels = list[Formula](), self.labels
        for formula in candidates:
            summed = raised = formula
            for column in map(
                Formula.variable, sorted(self.required - labels - set(formula.columns))
            ):
                power = Formula.apply("**", column, Formula.constant(1e-3))
                summed, raised = total([summed, times(1e-30, column)]), product([raised, power])
            mended += dict.fromkeys([summed, raised])
        return mended

    @property
    def labels(self) -> set[int]:
        """The columns whose codes are no quantities."""
        return {j for j, category in self.categories.items() if category.kind != "either"}

    def _respects_levels(self, formula: Formula) -> bool:
        """A formula from an earlier run may have other levels, or read a label as a number."""
        for each in lookups(formula):
            if self.categories.get(each.column, Category()).codes[:-1] != each.edges:
                return False
        return self.labels.isdisjoint(collapse(formula).columns)

    def _depth(self, formula: Formula) -> float:
        """Of functions within functions; infinite if any is too deep."""

        def branch(row: Operator, *depths: float) -> float:
            if row.word not in ALL_FUNCTIONS and row.name not in self.functions.by_name:
                return max(depths)
            most = self.nesting.get(row.word, self.nesting.get(ANY_FUNCTION, math.inf))
            return max(depths) + 1 if max(depths) < most else math.inf

        return self.functions.fold(formula, lambda _: 0.0, branch)

    def _hidden_units(self, formula: Formula) -> float:
        """How many numbers in it must carry a unit; infinite if no units would do."""
        if self.units is None:
            return 0
        formula = collapse(formula)
        if any(self.origins) and not self.pure_constants:
            formula = without_origins(formula, lambda k, at: is_near_origin(at, self.origins[k]))
        found = balance(free_jumps(formula), self.units.dimensions)
        carriers = np.count_nonzero(np.nan_to_num(found.constants).any(axis=1))
        return math.inf if found.clashes else int(carriers) + len(found.logarithms)
