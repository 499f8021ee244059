"""From a formula to the normal form."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache

from eqseek.expression.canonical.choices import choice, clamp, with_offset_inside, with_scale_inside
from eqseek.expression.canonical.functions import PI, apply_function, extremum, power
from eqseek.expression.canonical.identities import simplify_product, simplify_sum
from eqseek.expression.canonical.products import multiply, raised
from eqseek.expression.canonical.sums import add, factored
from eqseek.expression.canonical.terms import SUM, Sum, Term, alone, leaf_base, negate, tidy
from eqseek.expression.formula import FIXED, FREE, Formula, Node
from eqseek.expression.numerals import as_fraction
from eqseek.expression.operators import VARIABLE, Operator

_HALF = (Term(Fraction(1, 2)),)


class Reader:
    """Reads one formula. A chain of sums is gathered as it comes and merged once, at its end."""

    def __init__(
        self, operators: frozenset[str], positive: frozenset[int], nonzero: frozenset[int]
    ) -> None:
        self.operators, self.positive, self.nonzero = operators, positive, nonzero
        self.divisors: set[str] = set()  # keys of bases at whose zeros the formula is undefined
        self.has_where = False

    def read(self, formula: Formula) -> Sum:
        self.has_where = "where" in formula.operators
        terms = self.as_sum(formula.fold(self.leaf, self.branch))
        if self.has_where:
            self.divisors.clear()  # one branch may divide by what is zero in another
        return terms

    def leaf(self, node: Node) -> Sum:
        if node.op == VARIABLE:
            return _column(node.link, node.link in self.positive, node.link in self.nonzero)
        if node.role == FIXED:
            return _number(node.value)
        if node.role == FREE:
            return (Term(node.value),)
        base = leaf_base(Formula.of([node]), "c;", f"c{node.role};")
        base.nonzero = node.value != 0
        return (alone(base),)

    def branch(self, row: Operator, *operands: Sum) -> Sum:
        left, right = operands[0], operands[-1]
        if row.relation:
            return choice(row, *map(self.as_sum, operands))
        match row.name:
            case "+":
                return [*left, *right]
            case "-":
                return [*left, *negate(right)]
            case "neg":
                return negate(left)
            case "*":
                return self.times(self.as_term(left), self.as_term(right))
            case "/":
                divisor = self.divisor(self.as_term(right))
                return self.times(self.as_term(left), raised(divisor, -1))
            case "**" | "sqrt":
                base, exponent = self.as_term(left), self.as_sum(right) if row.arity == 2 else _HALF
                if len(exponent) == 1 and not exponent[0].factors and exponent[0].coefficient < 0:
                    self.divisor(base)
                return (power(base, exponent, self.operators),)
            case "min" | "max":
                sides = self.as_sum(left), self.as_sum(right)
                return clamp(row.name, *sides) or extremum(row.name, *sides)
        return apply_function(row.name, self.as_sum(left), self.operators)

    def times(self, left: Term, right: Term) -> Sum:
        term = multiply(left, right)
        term = with_scale_inside(term) if self.has_where else term
        if not (term.coefficient or term.is_fitted):
            return ()
        return (simplify_product(term, self.operators) if left.factors and right.factors else term,)

    def divisor(self, term: Term) -> Term:
        self.divisors.update(factor.base.key for factor in term.factors if factor.power > 0)
        return term

    def as_sum(self, terms: Sum) -> Sum:
        if len(terms) == 1 and terms[0].coefficient:
            for factor in terms[0].factors:
                if factor.base.kind == SUM:
                    break
            else:
                return terms
        merged = simplify_sum(add(terms), self.operators)
        return with_offset_inside(merged) if self.has_where else merged

    def as_term(self, terms: Sum) -> Term:
        return terms[0] if len(terms) == 1 else factored(self.as_sum(terms))


@lru_cache(maxsize=1024)
def _column(column: int, nonnegative: bool, nonzero: bool) -> Sum:
    name = f"k{column:06d};"
    base = leaf_base(Formula.variable(column), name, name, varies=True)
    base.nonnegative, base.nonzero = nonnegative, nonzero
    return (alone(base),)


@lru_cache(maxsize=1024)
def _number(value: float) -> Sum:
    if abs(value) == math.pi:
        return (PI if value > 0 else -PI,)
    return (Term(tidy(as_fraction(value) or Fraction(repr(value)))),) if value else ()
