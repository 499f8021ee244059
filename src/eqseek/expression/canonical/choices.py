"""Changes of regime in normal form: with the break in plain sight, and no redundant constant."""

from __future__ import annotations

from eqseek.expression.canonical.functions import call
from eqseek.expression.canonical.products import multiply, without
from eqseek.expression.canonical.sums import add
from eqseek.expression.canonical.terms import LEAF, Factor, Sum, Term, compound, value_of
from eqseek.expression.operators import BY_RELATION, Operator

_MIRRORED = str.maketrans("<>", "><")
_OPPOSITES = {">": "<=", ">=": "<"}
_COLUMN = (LEAF, True, 1, True)


def choice(row: Operator, left: Sum, right: Sum, then: Sum, otherwise: Sum) -> Sum:
    """A `where`, with the side that varies on the left, and the lower regime first."""
    sides, relation = [compound(row.name, terms) for terms in (left, right)], row.relation
    values = value_of(left), value_of(right)
    if compound(row.name, then).key == compound(row.name, otherwise).key:
        return then
    if None not in values:
        return then if row.fold(*values, True, False) else otherwise
    if (not sides[1].varies, sides[1].order) < (not sides[0].varies, sides[0].order):
        left, right, relation = right, left, relation.translate(_MIRRORED)
    if relation in _OPPOSITES:
        then, otherwise, relation = otherwise, then, _OPPOSITES[relation]
    return [call(BY_RELATION[relation].name, left, right, then, otherwise)]


def clamp(name: str, left: Sum, right: Sum) -> Sum | None:
    """max(a*x + b, 0) as a*max(x - c, 0), where the break is a constant, and so has an error."""
    line, level = (left, right) if value_of(left) is None else (right, left)
    if not line or value_of(level) is None or not all(each.is_fitted for each in (*line, *level)):
        return None
    (slope, *rest), height = line, value_of(level) or 0.0
    if [(f.base.kind, f.base.varies, f.power, f.is_whole) for f in slope.factors] != [_COLUMN]:
        return None
    if any(each.factors for each in rest) or not (slope.coefficient and (rest or level)):
        return None
    column, scale = slope.with_coefficient(1), Term(slope.coefficient)
    place = Term((height - (value_of(rest) or 0.0)) / slope.coefficient)
    name = name if slope.coefficient > 0 else {"min": "max", "max": "min"}[name]
    if not rest:
        return [multiply(scale, call(name, [column], [place]))]
    return add([multiply(scale, call(name, [column, -place], ())), *level])


def _is_choice(factor: Factor) -> bool:
    return factor.base.kind.startswith("where") and factor.power == 1 and factor.is_whole


def with_scale_inside(term: Term) -> Term:
    """k*where(x < c, a, b*x) has no need of k."""
    for factor in filter(_is_choice, term.factors) if term.is_fitted else ():
        left, right, *branches = factor.base.operands
        if all(each.is_fitted for terms in branches for each in terms):
            scale = Term(term.coefficient)
            scaled = ([multiply(scale, each) for each in terms] for terms in branches)
            rest = Term(1, without(term.factors, factor))
            return multiply(rest, call(factor.base.kind, left, right, *scaled))
    return term


def with_offset_inside(terms: Sum) -> Sum:
    """Nor has where(x < c, a, b) + k."""
    for term in terms[:-1] if _has_offset(terms) else ():
        if term.coefficient in (1, -1) and len(term.factors) == 1 and _is_choice(term.factors[0]):
            base, offset = term.factors[0].base, Term(terms[-1].coefficient * term.coefficient)
            left, right, *branches = base.operands
            if all(not each or _has_offset(each) for each in branches):
                moved = call(base.kind, left, right, *(add([*each, offset]) for each in branches))
                others = (each for each in terms[:-1] if each is not term)
                return add([*others, moved.with_coefficient(term.coefficient)])
    return terms


def _has_offset(terms: Sum) -> bool:
    return bool(terms) and terms[-1].is_fitted and not terms[-1].factors
