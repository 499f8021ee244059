"""The formulas of a model that are to be used: one for each target."""

from __future__ import annotations

from collections.abc import Sequence

from eqseek.result.equations import Equation, EquationTable
from eqseek.result.probabilities import check_whole_model
from eqseek.result.record import Result
from eqseek.result.several import naming

Opened = list[tuple[Result, Equation]]


def choose(results: Sequence[Result], size: int | None, rival: int | None) -> Opened:
    check_whole_model(results, size is None and rival is None)
    opened = []
    for result in results:
        with naming(result.target, is_needed=len(results) > 1):
            opened.append((result, EquationTable.of(result).choose(size, rival)))
    return opened
