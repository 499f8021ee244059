"""One shortest writing for formulas that are equal.

`reader` brings a formula to the normal form of `terms`, by the algebra in `products`, `sums`,
`functions` and `identities`. `writer` measures a few writings of that and keeps the shortest.
"""

from __future__ import annotations

import math
from collections import Counter

from eqseek.expression.canonical.code import Coder
from eqseek.expression.canonical.reader import Reader
from eqseek.expression.canonical.writer import Writer
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.operators import DEFAULT_OPERATORS

__all__ = ["canonical"]

MAX_SIZE = 1000  # nodes; a longer formula is returned as it is
_MAX_PASSES = 4
_DRIFT = 1e-12  # how far rounding may move a constant that was multiplied out and back


def canonical(
    formula: Formula,
    operators: frozenset[str] = DEFAULT_OPERATORS,
    *,
    positive: frozenset[int] = frozenset(),
    nonzero: frozenset[int] = frozenset(),
) -> Formula:
    """The shortest writing found, with no redundant constant, within `operators` if possible.

    Its values are those of `formula` wherever that is defined. `positive` names the columns that
    are never negative, and `nonzero` those that are never 0: each allows more rewriting.
    """
    for _ in range(_MAX_PASSES if len(formula) <= MAX_SIZE else 0):
        try:
            written = _rewritten(formula, operators, positive, nonzero)
        except (ArithmeticError, ValueError, RecursionError):
            break  # its numbers are undefined or overflow, or it is nested too deeply
        if _same(written, formula):
            break
        formula = written
    return formula


def _rewritten(
    formula: Formula, operators: frozenset[str], positive: frozenset[int], nonzero: frozenset[int]
) -> Formula:
    used = formula.operators
    reader = Reader(operators, positive, nonzero)
    terms = reader.read(_renumbered(formula))
    coder = Coder(operators, int(formula.nodes["role"].max(initial=FREE)) + 1)
    writer = Writer(coder, reader.divisors, "sign" in operators or "sign" in used)
    written = _renumbered(Formula(writer.sum(terms)))
    if not written.operators - {"neg"} <= operators and used - {"neg"} <= operators:
        return _renumbered(formula)
    return written


def _renumbered(formula: Formula) -> Formula:
    """Ties as the parser numbers them: in order of appearance, and none for a lone constant."""
    counts = Counter(role for role in formula.nodes["role"].tolist() if role > FREE)
    if not counts:
        return formula
    tied = [role for role, count in counts.items() if count > 1]
    roles = dict.fromkeys(counts, FREE) | {old: new for new, old in enumerate(tied, FREE + 1)}
    return Formula.of(node._replace(role=roles.get(node.role, node.role)) for node in formula)


def _same(written: Formula, formula: Formula) -> bool:
    if written.code == formula.code or len(written) != len(formula):
        return written.code == formula.code
    return all(
        new == old
        or (
            new[1:] == old[1:] and new.role == FREE and math.isclose(new[0], old[0], rel_tol=_DRIFT)
        )
        for new, old in zip(written, formula, strict=True)
    )
