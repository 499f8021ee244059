"""A formula's limit as one input grows, from the leading term of each of its parts.

A part is a *scale* times a coefficient. The scale is a product of powers of x, of log(x) and of
exponentials, and two scales are compared by their logarithms, as in Gruntz's algorithm. The
coefficient is a formula in the other inputs, whose sign is proved by intervals. Where leading
terms cancel, there is no answer.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.data.ranges import points_within
from eqseek.expression.assembly import step
from eqseek.expression.formula import Formula
from eqseek.expression.intervals import LIBRARY, Interval, around
from eqseek.expression.operators import BY_NAME
from eqseek.kernels.evaluate import evaluate
from eqseek.shapes.enclosing import enclose

Scale = dict[Formula | str, Fraction]  # the powers of X, of LOG_X, and of exp(u) for each u
X, LOG_X, HUGE = "x", "log(x)", 1e300
RAYS = 8  # from the working range outwards, along which poles are sought
REACHES = np.r_[0, np.geomspace(0.01, 1e4, 40), np.geomspace(1e5, 1e280, 23)]  # times its end
ZERO, ONE = Formula.number(0), Formula.number(1)
_REWRITTEN = {
    "-": "u + -v", "sqrt": "u**0.5", "log10": "log(u)/log(10)",
    "sinh": "(exp(u) - 1/exp(u))/2", "cosh": "(exp(u) + 1/exp(u))/2",
}  # fmt: skip


class _UndecidedError(Exception):
    pass


class _Leading(NamedTuple):
    """The part over its scale differs from the coefficient by what tends to zero."""

    scale: Scale
    coefficient: Formula  # it reads the growing input only if the part keeps oscillating


@lru_cache(256)
@np.errstate(all="ignore")
def limit_of(
    formula: Formula, column: int, box: tuple[tuple[float, float], ...]
) -> Formula | float | None:
    """A formula in the other inputs, for all of their box; infinity; or None if it is unknown."""
    expansion = _Expansion(column, np.array(box, float))
    try:
        found = expansion.limit(expansion.leading(formula))
    except (_UndecidedError, ArithmeticError):
        return None
    return None if isinstance(found, Formula) and column in found.columns else found


@lru_cache(256)
def has_pole_beyond(formula: Formula, column: int, box: tuple[tuple[float, float], ...]) -> bool:
    """Whether a divisor is seen to change sign between the range's end and the limit."""
    for divisor in _divisors(formula):
        if column in divisor.columns:
            signs = evaluate(divisor, _rays(column, box)).reshape(RAYS, -1)
            if np.any((signs > 0).any(axis=1) & (signs < 0).any(axis=1)):
                return True
    return False


@lru_cache(8)
def _rays(column: int, box: tuple[tuple[float, float], ...]) -> Array:
    points = points_within(np.array(box), RAYS, 0).repeat(len(REACHES), axis=0)
    points[:, column] = box[column][1] + np.abs(box[column]).max() * np.tile(REACHES, RAYS)
    return points


def _divisors(formula: Formula) -> Iterator[Formula]:
    """Those of a formula with regimes may be in one that does not apply, so they are left out."""
    name, operands = formula.split()
    if name == "/":
        yield operands[1]
    elif name == "**" and len(operands[1]) == 1 and operands[1].nodes["value"][0] < 0:
        yield operands[0]
    for each in operands if name and not BY_NAME[name].relation else ():
        yield from _divisors(each)


def _combined(first: Scale, second: Scale, power: Fraction | int) -> Scale:
    powers = {key: first.get(key, 0) + power * second.get(key, 0) for key in first | second}
    return {key: Fraction(each) for key, each in powers.items() if each}


class _Expansion:
    def __init__(self, column: int, box: Array) -> None:
        self._column, self._box = column, box[:, :, None].copy()
        self._box[column, :, 0] = HUGE, math.inf
        self._logarithms: dict[Formula | str, _Leading] = {X: _Leading({LOG_X: Fraction(1)}, ONE)}

    def _bounds(self, formula: Formula) -> Interval:
        bounds, is_defined = enclose(formula, self._box)
        if not is_defined.all():
            raise _UndecidedError
        return bounds

    def _sign(self, formula: Formula) -> int:
        low, high = self._bounds(formula)[:, 0]
        if low <= 0 <= high:
            raise _UndecidedError
        return 1 if low > 0 else -1

    def _trend(self, scale: Scale) -> int:
        """1 if it grows without end, -1 if it vanishes, and 0 if it is one."""
        if set(scale) <= {X, LOG_X}:
            power = scale.get(X) or scale.get(LOG_X) or 0
            return (power > 0) - (power < 0)
        return self._sign(self._logarithm(scale).coefficient)

    def _logarithm(self, scale: Scale) -> _Leading:
        """Beside any other factor, a power of log(x) adds nothing to the leading term."""
        terms = [
            _Leading(own.scale, step("u*v").compose(Formula.number(float(power)), own.coefficient))
            for key, power in scale.items()
            if (own := self._logarithms.get(key))
        ]
        if not terms:
            raise _UndecidedError
        return reduce(self._sum, terms)

    def _sum(self, a: _Leading, b: _Leading) -> _Leading:
        if trend := self._trend(_combined(a.scale, b.scale, -1)):
            return a if trend > 0 else b
        return _Leading(a.scale, Formula.apply("+", a.coefficient, b.coefficient))

    def limit(self, part: _Leading) -> Formula | float:
        if (trend := self._trend(part.scale)) > 0:
            return math.inf * self._sign(part.coefficient)
        return ZERO if trend else part.coefficient

    def leading(self, formula: Formula) -> _Leading:
        name, operands = formula.split()
        if self._column not in formula.columns:
            if name:
                self._bounds(formula)
            return _Leading({}, formula)
        if not name:
            return _Leading({X: Fraction(1)}, ONE)
        if name in _REWRITTEN:
            return self.leading(step(_REWRITTEN[name]).compose(*operands))
        if name == "**":
            return self._power(*operands)
        if relation := BY_NAME[name].relation:
            holds = self._is_less(*operands[:2]) == ("<" in relation)
            return self.leading(operands[2 if holds else 3])
        parts = list(map(self.leading, operands))
        first, last, coefficients = parts[0], parts[-1], [part.coefficient for part in parts]
        if name == "+":
            return self._sum(first, last)
        if name in ("*", "/", "neg", "abs"):
            scale = _combined(first.scale, last.scale, {"*": 1, "/": -1}.get(name, 0))
            if name == "/":
                self._sign(last.coefficient)
            return _Leading(scale, Formula.apply(name, *coefficients))
        if name == "sign" or (name == "log" and first.scale):
            sign = self._sign(first.coefficient)
            if name == "log" and sign < 0:
                raise _UndecidedError
            return self._logarithm(first.scale) if name == "log" else _Leading({}, _number(sign))
        return self._function(name, operands, parts)

    def _is_less(self, a: Formula, b: Formula) -> bool:
        return self._sign(self.leading(Formula.apply("-", a, b)).coefficient) < 0

    def _power(self, base: Formula, exponent: Formula) -> _Leading:
        if exponent.columns:
            return self.leading(step("exp(v*log(u))").compose(base, exponent))
        part, (low, high) = self.leading(base), self._bounds(exponent)[:, 0]
        if low != high:
            return self.leading(step("exp(v*log(u))").compose(base, exponent))
        if low % 1 and self._sign(part.coefficient) < 0:
            raise _UndecidedError
        self._bounds(raised := Formula.apply("**", part.coefficient, exponent))
        return _Leading(_combined({}, part.scale, Fraction(low)), raised)

    def _function(
        self, name: str, operands: tuple[Formula, ...], parts: list[_Leading]
    ) -> _Leading:
        limits, row = list(map(self.limit, parts)), BY_NAME[name]
        finite = [each for each in limits if isinstance(each, Formula)]
        if len(finite) == len(limits):
            nearby = (around(self._bounds(each), False, LIBRARY) for each in finite)
            if row.enclosure.is_defined and not row.enclosure.is_defined(*nearby).all():
                raise _UndecidedError
            return _Leading({}, Formula.apply(name, *finite))
        if name in ("min", "max"):
            return parts[self._is_less(*operands) != (name == "min")]
        if name == "exp":
            self._logarithms[operands[0]] = parts[0]
            return _Leading({operands[0]: Fraction(1)}, ONE)
        far = step("u" if limits[0] == math.inf else "-u").compose(Formula.variable(self._column))
        low, high = self._bounds(wave := Formula.apply(name, far))[:, 0]
        if high - low > 8 * LIBRARY:
            return _Leading({}, wave)
        return _Leading({}, _number(round(low) if abs(low - round(low)) < 8 * LIBRARY else low))


def _number(value: float) -> Formula:
    return Formula.number(float(value))
