"""The canonical form, with what a table shows of its columns."""

from __future__ import annotations

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.canonical import PASSES, canonical
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import lookups
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import evaluate_blocks
from eqseek.model.anchoring import anchored
from eqseek.model.breaks import with_jumps_held


class Simplifier:
    def __init__(self, X: Array, operators: frozenset[str], has_groups: bool = False) -> None:
        self._width, self._has_groups = X.shape[1], has_groups
        self._operators, self._blocks, self._rows = operators, to_blocks(X), len(X)
        self._positive, self._nonzero = (
            frozenset(np.flatnonzero(each.all(axis=0)).tolist()) for each in (X >= 0, X)
        )

    def __call__(self, formula: Formula, passes: int = PASSES) -> Formula:
        def shortest(each: Formula) -> Formula:
            signs = {"positive": self._positive, "nonzero": self._nonzero}
            return canonical(each, self._operators, passes=passes, **signs)

        formula = with_jumps_held(formula)
        if lookups(formula):
            simple = anchored(formula, self._width, shortest, absorbs=not self._has_groups)
        else:
            simple = shortest(formula)
        # A shorter writing may overflow, as log(exp(u) - 1) does where u + log(1 - exp(-u)) holds.
        values = evaluate_blocks([simple], self._blocks)[0, : self._rows]
        return simple if np.isfinite(values).all() else formula
