"""Other ways to write a term with a bracket: monomials and numbers moved in or out of it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from eqseek.expression.canonical.products import (
    is_well_scaled,
    multiply,
    multiply_all,
    product,
    raised,
    without,
)
from eqseek.expression.canonical.sums import powers_by_base
from eqseek.expression.canonical.terms import (
    GROUP,
    MINUS,
    NUMBER,
    ODD,
    PLUS,
    SUM,
    Base,
    Factor,
    Number,
    Term,
    bracket,
    ratio,
    unsigned,
)

_MAX_SINGLES = 4  # monomials that are also tried one at a time
_MAX_SCALES = 3  # coefficients of a bracket that are tried as its unit
_MAX_MULTIPLE = 12  # (2*x + 3*y) reads better than (x + 3/2*y), up to about here


def shifted(term: Term, factor: Factor, monomial: Term) -> tuple[Term, Factor]:
    """The term with a bracket multiplied through by a monomial, and that bracket."""
    inner = bracket([multiply(part, monomial) for part in factor.base.operands[0]])
    moved = Factor(inner, factor.power, PLUS if factor.is_whole else factor.parity)
    rest = Term(term.coefficient, without(term.factors, factor))
    rest = multiply(rest, raised(monomial, -factor.power))
    result = multiply(rest, Term(1, (moved,)))
    # A fitted coefficient may have rescaled the bracket.
    found = (f for f in result.factors if f.base.kind == SUM and f not in rest.factors)
    return result, next(found, moved)


def monomials(
    term: Term, factor: Factor, divisors: set[str], size: Callable[[Base], int]
) -> list[Term]:
    """What to try multiplying a bracket by: for each base, the power that leaves least of it."""
    inner = factor.base.operands[0]
    outside = {other.base.key: other for other in term.factors}
    moves = []
    for parts in powers_by_base(inner):
        base = parts[0].base
        outer = outside.get(base.key)
        if (outer is None and len(parts) < 2) or base.kind in (SUM, GROUP):
            continue
        if any(part.is_sign for part in parts):
            continue
        options = [Factor(base, -part.power, part.parity) for part in parts]
        if outer is not None and not outer.free and outer.power:
            power = ratio(outer.power, factor.power)
            if type(power) is int or outer.parity == PLUS:
                options.append(Factor(base, power, PLUS))
        if not (base.nonzero or base.key in divisors or _needs_nonzero(factor, base)):
            options = [option for option in options[len(parts) :] if option.power > 0]
        if not factor.is_whole:
            options = [option for option in options if option.parity != ODD]
        powers = [part.power for part in parts] + [0] * (len(inner) - len(parts))
        cost = _Cost(size(base), powers, outer.power if outer else 0, factor.power)
        best = min(options, key=lambda option: cost(option.power), default=None)
        if best is not None and cost(best.power) < cost(0):
            moves.append(product(1, (best,)))
    return [multiply_all(moves), *moves[:_MAX_SINGLES]] if len(moves) > 1 else moves


class _Cost:
    """Roughly how many nodes a base takes, inside a bracket and out, after a shift."""

    def __init__(self, size: int, inside: list[Number], outside: Number, power: Number) -> None:
        self.size, self.outside, self.power = size, float(outside), float(power)
        self.inside = [float(power) for power in inside]

    def __call__(self, shift: Number) -> int:
        step = float(shift)
        sizes = [abs(self.outside - step * self.power), *(abs(p + step) for p in self.inside)]
        return sum(self.size + {1: 1, 0.5: 2}.get(size, 3) for size in sizes if size > 1e-9)


def _needs_nonzero(factor: Factor, base: Base) -> bool:
    """Whether the factor is undefined where the base is 0, as 1/sqrt(c**2 - v**2) is at c = 0."""
    if factor.power > 0 or factor.is_whole or factor.parity not in (PLUS, MINUS):
        return False
    return all(
        any(f.base.key == base.key and f.power > 0 for f in part.factors)
        or (part.is_unsigned and (part.coefficient < 0) == (factor.parity == PLUS))
        for part in factor.base.operands[0]
    )


def scales(term: Term, factor: Factor) -> Iterator[tuple[Term, bool]]:
    """Numbers to try multiplying a bracket by, and whether each is preferred at equal length."""
    inner = factor.base.operands[0]
    fixed = [unsigned(part.coefficient) for part in inner if not part.is_fitted]
    if term.is_fitted and len(fixed) < 2:
        return
    found: dict[Number, bool] = {}
    multiple = math.lcm(*(size.as_integer_ratio()[1] for size in fixed))
    if multiple <= _MAX_MULTIPLE:
        found[multiple] = True
    radicals = [f for f in term.factors if f.base.kind == NUMBER and f.base.operands]
    if not term.is_fitted and (radicals or abs(term.coefficient) != 1):
        scale = raised(Term(unsigned(term.coefficient), radicals), ratio(1, factor.power))
        if not scale.factors:
            found.setdefault(scale.coefficient, False)
    for size in fixed[:_MAX_SCALES]:
        found.setdefault(ratio(1, size), False)
    for number, preferred in found.items():
        if number != 1 and is_well_scaled(number, factor.power):
            yield Term(number), preferred


def with_coefficient_inside(term: Term, factor: Factor) -> Term | None:
    """c*y*(1/x + k) as y*(c/x + k): a fitted coefficient where a 1 would otherwise stand."""
    inner = factor.base.operands[0]
    if not term.is_fitted or factor not in term.factors:
        return None
    if sum(not part.is_fitted for part in inner) != 1:
        return None
    if any(part.has_numerator for part in inner if not part.is_fitted):
        return None
    if not is_well_scaled(term.coefficient, 1 / factor.power):
        return None
    scale = Term(math.pow(unsigned(term.coefficient), 1 / factor.power))
    moved = Factor(bracket([multiply(scale, part) for part in inner]), factor.power, factor.parity)
    factors = [moved if other is factor else other for other in term.factors]
    return Term(1 if term.coefficient > 0 else -1, factors)
