"""One shortest writing for formulas that are equal.

`reader` brings a formula to the normal form of `terms`, by the algebra in `products`, `sums`,
`functions` and `identities`. `writer` measures a few writings of that and keeps the shortest.
"""

from __future__ import annotations

import math
from contextlib import suppress

from eqseek.expression.assembly import step
from eqseek.expression.canonical.code import Coder
from eqseek.expression.canonical.reader import Reader
from eqseek.expression.canonical.writer import Writer
from eqseek.expression.definitions import functions_of
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.operators import DEFAULT_OPERATORS, Operator
from eqseek.expression.ties import renumbered

__all__ = ["PASSES", "canonical"]

PASSES = 4
MAX_SIZE = 1000  # nodes; a longer formula is returned as it is
_DRIFT = 1e-12  # how far rounding may move a constant that was multiplied out and back
# Its numbers are undefined or overflow, or it is nested too deeply.
_FAILURES = (ArithmeticError, ValueError, RecursionError)


def canonical(
    formula: Formula,
    operators: frozenset[str] = DEFAULT_OPERATORS,
    *,
    positive: frozenset[int] = frozenset(),
    nonzero: frozenset[int] = frozenset(),
    passes: int = PASSES,
) -> Formula:
    """The shortest writing found, with no redundant constant, within `operators` if possible.

    Its values are those of `formula` wherever that is defined. `positive` names the columns that
    are never negative, and `nonzero` those that are never 0: each allows more rewriting.

    It rewrites until nothing changes, at most `passes` times. The first pass is nearly always
    final, so a loop that can bear a rare duplicate halves its cost with `passes=1`.

    Calls of the user's own functions stay whole, unless it is shorter without them.
    """
    plain = _shortest(formula, operators, positive, nonzero, passes)
    if not (functions := functions_of(operators)):
        return plain

    def kept(whole: Formula) -> Formula:
        real = set(whole.columns)  # `around` numbers further ones, of which nothing is known
        known = positive & real, nonzero & real
        return functions.around(whole, lambda part: _shortest(part, operators, *known, passes))

    def rank(written: Formula) -> tuple[bool, int]:
        return not functions.operators(written) <= operators, functions.size(written)

    calling = [each for each in (formula, plain) if functions.used_in(each)]
    # A rewriting takes a call for one node, and so may repeat it.
    return min([*map(kept, calling), plain, *calling], key=rank)


def _shortest(
    formula: Formula,
    operators: frozenset[str],
    positive: frozenset[int],
    nonzero: frozenset[int],
    passes: int,
) -> Formula:
    for _ in range(passes if len(formula) <= MAX_SIZE else 0):
        try:
            written = _rewritten(formula, operators, positive, nonzero)
        except _FAILURES:
            break
        if _same(written, formula):
            break
        formula = written
    for name in ("max", "min") if "abs" in formula.operators and len(formula) <= MAX_SIZE else ():
        if name in operators and (hinged := _hinged(formula, name)) != formula:
            with suppress(*_FAILURES):
                formula = min(formula, _rewritten(hinged, operators, positive, nonzero), key=len)
    return formula


def _hinged(formula: Formula, name: str) -> Formula:
    """Without the magnitude of any sum: u + abs(u) is shorter as 2*max(u, 0)."""
    text = "2*max(u, 0) - u" if name == "max" else "u - 2*min(u, 0)"

    def branch(row: Operator, *operands: Formula) -> Formula:
        if row.name == "abs" and operands[0].split()[0] in ("+", "-") and not operands[0].constants:
            return step(text).compose(*operands)
        return Formula.apply(row.name, *operands)

    return formula.fold(lambda node: Formula.of([node]), branch)


def _rewritten(
    formula: Formula, operators: frozenset[str], positive: frozenset[int], nonzero: frozenset[int]
) -> Formula:
    reader = Reader(operators, positive, nonzero)
    terms = reader.read(renumbered(formula))
    coder = Coder(operators, int(formula.nodes["role"].max(initial=FREE)) + 1)
    writer = Writer(coder, reader.divisors, "sign" in operators or "sign" in formula.operators)
    written = renumbered(Formula(writer.sum(terms)))
    if _is_within(written, operators) or not _is_within(formula, operators):
        return written
    return renumbered(formula)  # x + x, if there is no * for 2*x


def _is_within(formula: Formula, operators: frozenset[str]) -> bool:
    return formula.operators - {"neg"} <= operators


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
