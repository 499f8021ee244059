"""What a formula pays for behaving, over a table's range, as laws seldom do."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate
from eqseek.selection.poles import InputBox, Pole

# A formula with a pole in the data's range must fit this many nats a row better than one without.
# Short laws do have poles in corners that the rows avoid, so there it grows with the constants.
POLE_COST, POLE_ROW_COST, LAWFUL_CONSTANTS, CORNER_ROW_COST = 3.0, 0.3, 2, 0.06
SOARING = 8.0  # times the typical value, on the two rows nearest a pole that the data bear out


class Plausibility:
    def __init__(self, data: Dataset) -> None:
        self.data = data

    @cached_property
    def _range(self) -> InputBox:
        return InputBox(self.data)

    def penalty(self, formula: Formula) -> float:
        poles = list(self._range.poles(formula))
        if poles and all(self._is_shown(formula, pole) for pole in poles):
            return POLE_COST
        in_corner = CORNER_ROW_COST * max(len(formula.constants) - LAWFUL_CONSTANTS, 0)
        each = POLE_ROW_COST if any(pole.is_between_rows for pole in poles) else in_corner
        return POLE_COST + min(each, POLE_ROW_COST) * self.data.count if poles else 0.0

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
