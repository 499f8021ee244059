"""Identities between several factors of a term, or several terms of a sum."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from eqseek.expression.canonical.functions import LOGARITHMS, call, logarithm, power
from eqseek.expression.canonical.products import multiply, multiply_all, raised, without
from eqseek.expression.canonical.sums import add, factored
from eqseek.expression.canonical.terms import GROUP, SUM, Factor, Sum, Term, compound, unsigned

_TRIADS = (("sin", "cos", "tan"), ("sinh", "cosh", "tanh"))
_TRIAD_OF = {name: triad for triad in _TRIADS for name in triad}
# name -> (partner, a, b), where name**2 = a + b*partner**2.
_SQUARES = {
    "sin": ("cos", 1, -1),
    "cos": ("sin", 1, -1),
    "sinh": ("cosh", -1, 1),
    "cosh": ("sinh", 1, 1),
}
_MAX_TERMS = 12  # longer sums are not searched for identities, which takes quadratic time


def simplify_product(term: Term, operators: frozenset[str]) -> Term:
    """Merge sin/cos into tan, and general powers that share a base or an exponent."""
    calls = [f for f in term.factors if f.base.kind in _TRIAD_OF or f.base.kind == "**"]
    for left, right in itertools.combinations(calls[:_MAX_TERMS], 2):
        if left.is_whole and right.is_whole:
            merge = _merged_powers if left.base.kind == "**" else _merged_ratios
            if merged := merge(left, right, operators):
                rest = Term(term.coefficient, without(term.factors, left, right))
                return simplify_product(multiply(rest, merged), operators)
    return term


def _same(left: Sum, right: Sum) -> bool:
    return len(left) == len(right) and compound(SUM, left).key == compound(SUM, right).key


def _merged_ratios(left: Factor, right: Factor, operators: frozenset[str]) -> Term | None:
    triad = _TRIAD_OF[left.base.kind]
    if right.base.kind not in triad or not _same(left.base.operands[0], right.base.operands[0]):
        return None
    powers = {left.base.kind: left.power, right.base.kind: right.power}
    sine, cosine, tangent = (powers.get(name, 0) for name in triad)
    sine, cosine = sine + tangent, cosine - tangent
    if sine and cosine and sine != -cosine:
        return None
    name = triad[2] if sine and cosine else triad[0] if sine else triad[1]
    return raised(call(name, *left.base.operands), sine or cosine) if name in operators else None


def _merged_powers(left: Factor, right: Factor, operators: frozenset[str]) -> Term | None:
    if right.base.kind != "**":
        return None
    (base, exponent), (other_base, other_exponent) = left.base.operands, right.base.operands
    if _same(base, other_base):
        terms = [multiply(Term(f.power), t) for f in (left, right) for t in f.base.operands[1]]
        return power(factored(base), add(terms), operators)
    if _same(exponent, other_exponent) and abs(left.power) == abs(right.power):
        if left.power < 0 < right.power:
            left, right, base, other_base = right, left, other_base, base
        other = raised(factored(other_base), 1 if left.power == right.power else -1)
        return raised(power(multiply(factored(base), other), exponent, operators), left.power)
    return None


def simplify_sum(terms: Sum, operators: frozenset[str]) -> Sum:
    """Apply identities until none is left. Each removes a term or a constant."""
    for _ in range(_MAX_TERMS if 1 < len(terms) <= _MAX_TERMS else 0):
        rewrites = itertools.chain(_pythagoras(terms, operators), _logs(terms), _squares(terms))
        old, new = next(rewrites, ((), ()))
        if not old:
            break
        terms = add([*(term for term in terms if term not in old), *new])
    return terms


def _pythagoras(terms: Sum, operators: frozenset[str]) -> Iterator[tuple[Sum, Sum]]:
    """sin**2 + cos**2 and 1 - sin**2, and their hyperbolic forms."""
    for term in terms:
        for factor in term.factors:
            base = factor.base
            if base.kind not in _SQUARES or base.free or factor.power != 2 or not factor.is_whole:
                continue
            name, constant, slope = _SQUARES[base.kind]
            rest = Term(term.coefficient, without(term.factors, factor))
            partner = multiply(rest, raised(call(name, *base.operands), 2))
            parts = [multiply(Term(constant), rest), multiply(Term(slope), partner)]
            for part, other in itertools.product(parts, terms):
                if part.key != other.key or (part is parts[0] and name not in operators):
                    continue
                if term.is_fitted and other.is_fitted:
                    if part is parts[1]:
                        yield [term], parts
                elif not (
                    term.is_fitted or other.is_fitted or part.coefficient + other.coefficient
                ):
                    yield [term], parts


def _logs(terms: Sum) -> Iterator[tuple[Sum, Sum]]:
    """log(a) - log(b) is log(a/b), and log(2*a) + c is log(a) + c."""
    logs = [
        (term, factor.base, Term(term.coefficient, without(term.factors, factor)))
        for term in terms
        for factor in term.factors
        if factor.base.kind in LOGARITHMS and factor.power == 1 and factor.is_whole
    ]
    for term, base, rest in logs:
        inner = factored(base.operands[0])
        size = unsigned(inner.coefficient)
        if not (inner.factors and size and (inner.is_fitted or size != 1)):
            continue
        like = [other.is_fitted for other in terms if other.key == rest.key]
        like += [
            True
            for other, log, cofactor in logs
            if other is not term and cofactor.key == rest.key and inner.is_fitted
            if factored(log.operands[0]).is_fitted
        ]
        if any(like) or (like and inner.is_fitted):
            unit = add([inner.with_coefficient(1 if inner.coefficient > 0 else -1)])
            parts = [*logarithm(base.kind, unit), call(base.kind, [Term(size)])]
            yield [term], [multiply(rest, part) for part in parts]
    for (term, base, rest), (other, log, cofactor) in itertools.combinations(logs, 2):
        alike = base.kind == log.kind and rest.key == cofactor.key and term is not other
        fixed = not (term.is_fitted or other.is_fitted)
        if alike and fixed and abs(term.coefficient) == abs(other.coefficient):
            second = raised(factored(log.operands[0]), int(other.coefficient / term.coefficient))
            inner = multiply(factored(base.operands[0]), second)
            parts = list(logarithm(base.kind, add([inner])))
            yield [term, other], [multiply(rest, part) for part in parts]


def _squares(terms: Sum) -> Iterator[tuple[Sum, Sum]]:
    """a**2 + 2*a*b + b**2."""
    plain = [
        term
        for term in terms
        if not term.is_fitted
        and not any(f.free or f.is_sign or f.base.kind in (SUM, GROUP) for f in term.factors)
    ]
    for trio in itertools.combinations(plain, 3):
        for middle in trio:
            first, last = (term for term in trio if term is not middle)
            if middle.coefficient**2 != 4 * first.coefficient * last.coefficient:
                continue
            if raised(middle, 2).key == multiply(first, last).key:
                root = factored(add([multiply(Term(2), first), middle]))
                yield trio, [multiply_all([root, root, raised(multiply(Term(4), first), -1)])]
