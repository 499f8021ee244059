"""One shortest writing for formulas that are equal."""

from __future__ import annotations

from eqseek.expression.formula import Formula
from eqseek.expression.operators import DEFAULT_OPERATORS


def canonical(
    formula: Formula,
    operators: frozenset[str] = DEFAULT_OPERATORS,
    *,
    positive: frozenset[int] = frozenset(),
    nonzero: frozenset[int] = frozenset(),
) -> Formula:
    """The formula as it is. `positive` columns are never negative, `nonzero` ones never 0."""
    return formula
