"""The canonical form, with what a table shows of its columns."""

from __future__ import annotations

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.canonical import PASSES, canonical
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import evaluate_blocks
from eqseek.model.breaks import with_jumps_held


class Simplifier:
    def __init__(self, X: Array, operators: frozenset[str]) -> None:
        self._operators, self._blocks, self._rows = operators, to_blocks(X), len(X)
        self._positive, self._nonzero = (
            frozenset(np.flatnonzero(each.all(axis=0)).tolist()) for each in (X >= 0, X)
        )

    def __call__(self, formula: Formula, passes: int = PASSES) -> Formula:
        formula = with_jumps_held(formula)
        simple = canonical(
            formula, self._operators, positive=self._positive, nonzero=self._nonzero, passes=passes
        )
        # A shorter writing may overflow, as log(exp(u) - 1) does where u + log(1 - exp(-u)) holds.
        values = evaluate_blocks([simple], self._blocks)[0, : self._rows]
        return simple if np.isfinite(values).all() else formula
