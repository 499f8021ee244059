"""What a formula costs when the goal is an accuracy and not a law: its size, and nothing else."""

from __future__ import annotations

from eqseek.data.classes import BERNOULLI
from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.model.aliases import hops_between_levels
from eqseek.objectives.largest import MISSED
from eqseek.selection.prior import Prior

CONSTANT_COST = 0.03  # in nodes: of two formulas of one size, that with fewer constants wins
UNSAFE = 20 * MISSED  # for meeting the rows while it blows up between them


class SizePrior(Prior):
    def is_standard(self, formula: Formula) -> bool:
        return False

    def cost(self, formula: Formula, precision_root: Array) -> float:
        return self.screening_cost(formula)

    def screening_cost(self, formula: Formula) -> float:
        return self._data.rules.functions.size(formula) + CONSTANT_COST * len(formula.constants)

    def penalty(self, formula: Formula) -> float:
        if not formula.columns:
            return 0.0
        is_unsafe = self._plausibility.has_hidden_pole(formula)
        return UNSAFE * (is_unsafe or hops_between_levels(formula, self._data.X))


def prior_for(data: Dataset) -> Prior:
    if data.noise == BERNOULLI:
        from eqseek.selection.log_odds_prior import LogOddsPrior

        return LogOddsPrior(data)
    return SizePrior(data) if data.has_goal else Prior(data)
