"""Any formula as a sum of terms, so that what the plain proposers find can join the others."""

from __future__ import annotations

import math
from itertools import product as pairs
from typing import NamedTuple

from eqseek.data.dataset import Array
from eqseek.dynamics.search.families import priced
from eqseek.dynamics.search.terms import ONE, Powers, Term, times
from eqseek.expression.assembly import product, total
from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.operators import VARIABLE, Operator

MOST_SUMMANDS = 8  # of a product that is multiplied out


class _Summand(NamedTuple):
    coefficient: float = 1.0
    is_fitted: bool = False
    powers: Powers = ()
    above: tuple[Formula, ...] = ()
    below: tuple[Formula, ...] = ()

    def times(self, other: _Summand, exponent: int = 1) -> _Summand:
        above, below = (other.above, other.below)[::exponent]
        return _Summand(
            self.coefficient * other.coefficient**exponent, self.is_fitted or other.is_fitted,
            times(self.powers, other.powers, exponent), self.above + above, self.below + below,
        )  # fmt: skip

    @property
    def factor(self) -> Formula | None:
        top = product(sorted(self.above, key=lambda part: part.code) or [ONE])
        if self.below:
            return Formula.apply("/", top, product(sorted(self.below, key=lambda part: part.code)))
        return top if self.above else None


class _Part(NamedTuple):
    formula: Formula
    summands: list[_Summand]


def terms_of(formula: Formula, X: Array, width: int) -> list[Term]:
    """Without their coefficients, which a fit gives back. Empty if its numbers are undefined."""
    try:
        summands = formula.fold(_leaf, _branch).summands
    except (ArithmeticError, ValueError):
        return []
    parts = ((each.powers, each.factor) for each in summands)
    found = (Term(powers, priced(factor, X, width) if factor else None) for powers, factor in parts)
    return list(dict.fromkeys(found))


def _leaf(node: Node) -> _Part:
    if node.op == VARIABLE:
        return _Part(Formula.of([node]), [_Summand(powers=((node.link, 1),))])
    return _Part(Formula.of([node]), [_Summand(node.value, node.role != FIXED)])


def _branch(row: Operator, *operands: _Part) -> _Part:
    whole = Formula.apply(row.name, *(each.formula for each in operands))
    left, right = operands[0].summands, operands[-1].summands
    if not whole.columns:
        value = float(row.fold(*(each.summands[0].coefficient for each in operands)))
        return _Part(whole, [_Summand(value, bool(whole.constants))])
    if row.name in ("+", "-", "neg"):
        signed = right if row.name == "+" else [each.times(_Summand(-1.0)) for each in right]
        return _Part(whole, signed if row.name == "neg" else left + signed)
    if row.name == "*" and len(left) * len(right) <= MOST_SUMMANDS:
        return _Part(whole, [a.times(b) for a, b in pairs(left, right)])
    if row.name == "/":
        return _Part(whole, [each.times(_divisor(operands[-1]), -1) for each in left])
    exponent = 0.5 if row.name == "sqrt" else math.nan
    if row.name == "**" and not (operands[-1].formula.columns or right[0].is_fitted):
        exponent = right[0].coefficient
    if not math.isnan(exponent) and len(left) == 1 and left[0].factor is None:
        size = math.pow(abs(left[0].coefficient), exponent)
        return _Part(
            whole, [_Summand(size, left[0].is_fitted, times((), left[0].powers, exponent))]
        )
    if row.name == "**" and exponent == 2 and len(left) <= 2:
        return _Part(whole, [a.times(b) for a, b in pairs(left, left)])
    return _Part(whole, [_Summand(above=(whole,))])


def _divisor(part: _Part) -> _Summand:
    """A sum gives up its scale, which the term's coefficient would only duplicate."""
    if len(part.summands) == 1:
        return part.summands[0]
    if any(each.factor for each in part.summands):
        return _Summand(above=(part.formula,))
    if not any(each.is_fitted for each in part.summands):
        return _Summand(above=(part.formula,))
    *rest, lead = sorted(part.summands, key=lambda each: sum(power for _, power in each.powers))
    scaled = [
        Term(each.powers).written(Formula.constant(each.coefficient / lead.coefficient))
        for each in rest
    ]
    return _Summand(lead.coefficient, True, above=(total([*scaled, Term(lead.powers).formula]),))
