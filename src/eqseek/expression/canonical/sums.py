"""Sums of terms: multiplied out and merged, or with their common factors taken out."""

from __future__ import annotations

from collections.abc import Iterable

from eqseek.expression.canonical.products import multiply, product, without
from eqseek.expression.canonical.terms import (
    GROUP,
    SUM,
    Factor,
    Sum,
    Term,
    bracket,
    by_order,
    ratio,
    tidy,
    unit_place,
    unsigned,
)

# A fixed shift this large, as in t - 1700000000, is there to avoid cancellation: it is never
# multiplied out.
LARGE_SHIFT = 10**6


def add(terms: Iterable[Term]) -> Sum:
    """The sum, with like terms merged and brackets multiplied out where that adds no constant."""
    merged = _merge(terms)
    while True:
        spread: list[Term] = []
        opened = False
        for term in merged.values():
            # One fitted term at a time, as each may lean on the others' coefficients.
            parts = None if opened and term.is_fitted else _multiplied_out(term, merged)
            opened |= parts is not None
            spread += parts or [term]
        if not opened:
            return sorted(merged.values(), key=by_order)
        merged = _merge(spread)


def _merge(terms: Iterable[Term]) -> dict[str, Term]:
    merged: dict[str, Term] = {}
    numeric = False
    for term in terms:
        if (like := merged.get(term.key)) is not None:
            term = product(tidy(like.coefficient + term.coefficient), term.factors)
            del merged[like.key]
        if term.coefficient or term.is_fitted:
            merged[term.key] = term
            numeric = numeric or any(factor.base.value for factor in term.factors)
    for term in merged.values() if numeric else ():
        # c*x + pi*x: the numbers of one term do not set it apart from a fitted one.
        plain = multiply(Term(1.0), term)
        if plain.key != term.key and plain.key in merged and merged[plain.key].is_fitted:
            return _merge([plain if other is term else other for other in merged.values()])
    return merged


def _multiplied_out(term: Term, others: dict[str, Term]) -> list[Term] | None:
    brackets = [f for f in term.factors if f.base.kind == SUM and f.power == 1 and f.is_whole]
    if len(brackets) != 1:
        return None
    rest, inner = without(term.factors, *brackets), brackets[0].base.operands[0]
    if any(factor.free for factor in rest):
        return None
    shift = 0 if inner[-1].factors or inner[-1].is_fitted else inner[-1].coefficient
    if unsigned(shift) >= LARGE_SHIFT and (
        rest or term.is_fitted or unsigned(term.coefficient) != 1
    ):
        return None
    outer = Term(term.coefficient, rest)
    parts = [multiply(outer, part) for part in inner]
    if term.is_fitted:
        # The coefficient can pass to one term only, and to any that a fitted term absorbs.
        fixed = [part for part, old in zip(parts, inner, strict=True) if not old.is_fitted]
        if sum(not (part.key in others and others[part.key].is_fitted) for part in fixed) > 1:
            return None
    return parts


def factored(terms: Sum) -> Term:
    """The sum as one term: what its terms share, times a bracket with one coefficient of 1."""
    if len(terms) < 2:
        return terms[0] if terms else Term(0)
    common = _common_factors(terms)
    if common:
        terms = [_divided(term, common) for term in terms]
        if any(factor.base.kind == SUM for term in terms for factor in term.factors):
            return multiply(Term(1, common), factored(add(terms)))
        terms = sorted(terms, key=by_order)
    unit = next((term for term in terms if not term.is_fitted), None) or terms[unit_place(terms)]
    scale = unit.coefficient
    if not scale:
        scale = 1
    elif type(scale) is float or scale != 1:
        terms = [t.with_coefficient(1 if t is unit else ratio(t.coefficient, scale)) for t in terms]
    return multiply(Term(scale, common), Term(1, (Factor(bracket(terms)),)))


def powers_by_base(terms: Sum) -> list[list[Factor]]:
    """The factors of each base that has no fitted power here."""
    found: dict[str, list[Factor]] = {}
    for term in terms:
        for factor in term.factors:
            found.setdefault(factor.base.key, []).append(factor)
    return [factors for factors in found.values() if not any(factor.free for factor in factors)]


def _common_factors(terms: Sum) -> list[Factor]:
    """The lowest power of each base, so that none is left in a denominator."""
    common = []
    for factors in powers_by_base(terms):
        lowest = min(factors, key=lambda factor: factor.power)
        # Nothing could split a sum again once it was over two brackets.
        if len(factors) < len(terms) and (lowest.power >= 0 or lowest.base.kind in (SUM, GROUP)):
            continue
        if all(f is lowest or f.key == lowest.key or (lowest.power and f.power != lowest.power)
               for f in factors):  # fmt: skip
            common.append(lowest)
    return sorted(common, key=by_order)


def _divided(term: Term, factors: list[Factor]) -> Term:
    shared = {factor.key for factor in factors} & {factor.key for factor in term.factors}
    rest = Term(term.coefficient, [factor for factor in term.factors if factor.key not in shared])
    inverse = [Factor(f.base, -f.power, f.parity) for f in factors if f.key not in shared]
    return multiply(rest, product(1, inverse)) if inverse else rest
