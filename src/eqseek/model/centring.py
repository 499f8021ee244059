"""Writes a formula around its columns' natural origins, so that its constants are of ordinary size.

101.1*year - 203061 becomes 101.1*(year - 2010) + 150, and 3e-26*exp(0.03*year) becomes
1.4*exp(0.03*(year - 1970)). The values stay the same.
"""

from __future__ import annotations

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.assembly import variables
from eqseek.expression.canonical import canonical
from eqseek.expression.definitions import functions_of
from eqseek.expression.formula import Formula
from eqseek.expression.operators import CODES, CONSTANT, DEFAULT_OPERATORS
from eqseek.kernels.evaluate import evaluate

CHECKED_ROWS = 100
EXP_STEPS = 16  # the canonical form takes only a small offset out of an exponential


def centred(formula: Formula, data: Dataset, operators: frozenset[str]) -> Formula:
    """Each far column is moved if the constants absorb that. A power of it, say, stays as it is."""
    columns, X = variables(data.X.shape[1]), data.X[:CHECKED_ROWS]
    for j in (j for j in formula.columns if data.natural_origins[j]):
        origin = data.natural_origins[j]
        elapsed = _minus(columns[j], origin)
        shifted = (
            None
            if elapsed.code in formula.code
            else _shifted(formula, columns, j, origin, operators)
        )
        if shifted is None:
            continue
        trial = shifted.compose(*columns[:j], elapsed, *columns[j + 1 :])
        before, after = evaluate(formula, X), evaluate(trial, X)
        is_same = np.abs(after - before).max() <= 1e-6 * np.ptp(before)
        is_same &= trial.operators <= operators | formula.operators
        if is_same and not _has_own_origin(shifted, j) and data.rules.allows(trial):
            formula = trial
    return formula


def _shifted(
    formula: Formula, columns: list[Formula], j: int, shift: float, operators: frozenset[str]
) -> Formula | None:
    """The formula of x + shift, if its constants can take that in."""
    size = functions_of(operators).size
    steps = EXP_STEPS if "exp" in formula.operators else 1
    moved = Formula.apply("+", columns[j], Formula.constant(shift / steps))
    for _ in range(steps):
        before, formula = (
            formula,
            canonical(
                formula.compose(*columns[:j], moved, *columns[j + 1 :]),
                operators | DEFAULT_OPERATORS,
            ),
        )
        if size(formula) > size(before) or len(formula.constants) != len(before.constants):
            return None
    return formula


def _has_own_origin(formula: Formula, column: int) -> bool:
    """Whether a constant is added to the column itself, as in x - 1983.4."""
    nodes, (variable,) = list(formula), Formula.variable(column)
    return any(
        operator.op in (CODES["+"], CODES["-"]) and variable in (a, b) and CONSTANT in (a.op, b.op)
        for a, b, operator in zip(nodes, nodes[1:], nodes[2:], strict=False)
    )


def _minus(variable: Formula, origin: float) -> Formula:
    return Formula.apply("+" if origin < 0 else "-", variable, Formula.number(abs(origin)))
