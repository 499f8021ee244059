"""What a formula pays for behaving, over a table's range, as laws seldom do."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate
from eqseek.model.aliases import hops_between_levels
from eqseek.selection.extrapolation_penalty import Margin
from eqseek.selection.form_penalty import form_penalty
from eqseek.selection.poles import InputBox, Pole

# A formula with a pole in the data's range must fit this many nats a row better than one without.
# Short laws do have poles in corners that the rows avoid, so there it grows with the constants.
POLE_COST, POLE_ROW_COST, LAWFUL_CONSTANTS, CORNER_ROW_COST = 3.0, 0.3, 2, 0.06
WILD_COST = 6.0  # of exploding just beyond the range; and half the corner's cost on each row
ANGLE_ROWS = 256  # on which a wave's cycles are counted
SOARING = 8.0  # times the typical value, on the two rows nearest a pole that the data bear out


class Plausibility:
    def __init__(self, data: Dataset) -> None:
        self.data, self._margin = data, Margin(data)

    @cached_property
    def _range(self) -> InputBox:
        return InputBox(self.data)

    def of_form(self, formula: Formula) -> float:
        return form_penalty(self.data.rules.functions.stand_in(formula), self.data.X[:ANGLE_ROWS])

    def of_behaviour(self, formula: Formula) -> float:
        """For poles, gaps and hops within the range, and for running wild just beyond it."""
        poles, count = list(self._range.poles(formula)), self.data.count
        if poles and all(self._is_shown(formula, pole) for pole in poles):
            return POLE_COST
        spare = max(len(formula.constants) - LAWFUL_CONSTANTS, 0)
        in_corner = min(CORNER_ROW_COST * spare, POLE_ROW_COST) * count
        beyond = self._margin.wildness(formula) * (WILD_COST + in_corner / 2)
        if any(pole.is_between_rows for pole in poles) or hops_between_levels(formula, self.data.X):
            return beyond + POLE_COST + POLE_ROW_COST * count
        return beyond + POLE_COST + in_corner if poles else beyond

    def has_hidden_pole(self, formula: Formula) -> bool:
        """Whether it blows up between the rows, where they show nothing of the kind."""
        poles = (pole for pole in self._range.poles(formula) if pole.is_between_rows)
        return not all(self._is_shown(formula, pole) for pole in poles)

    def _is_shown(self, formula: Formula, pole: Pole) -> bool:
        """Whether the rows themselves soar beside a pole, as at a resonance."""
        if pole.divisor is None:
            return False
        sizes, gaps = (
            np.abs(evaluate(formula, self.data.X)),
            np.abs(evaluate(pole.divisor, self.data.X)),
        )
        nearest = np.argpartition(gaps, 2)[:2]
        highest = np.minimum(sizes, np.abs(self.data.y))[nearest]
        return bool(highest.min() > SOARING * np.median(sizes))
