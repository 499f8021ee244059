"""Between trees, which are in an episode's frame, and formulas over the table's own columns."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eqseek.expression.assembly import product, total
from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.operators import BY_CODE, CODES, VARIABLE, Operator
from eqseek.jit.blocks import Array
from eqseek.search.frame import Frame
from eqseek.search.tree import BRACKET, EXP, LOG, TERM, WIDTH, make_trees


def _power(base: Formula, exponent: float, free: int) -> Formula:
    if exponent == 1 and not free:
        return base
    if not free:  # thirds have drifted in the arithmetic of edits
        near = round(exponent * 60) / 60
        exponent = near if abs(exponent - near) < 1e-11 else exponent
    return Formula.apply("**", base, (Formula.constant if free else Formula.number)(exponent))


def _coefficient(term: tuple[Any, ...], frame: Frame) -> float:
    """In the table's own units."""
    logs = np.log(np.abs(frame.units))
    return float(term[0] * np.exp(-term[1][: len(logs)] @ logs))


def _fix_gauges(parts: list[tuple[Any, ...]], scales: list[float], frame: Frame) -> set[int]:
    """Move each bracket's scale outside it. Return the terms whose coefficients become one."""
    units: dict[int, int] = {}
    for k in range(len(parts) - 1, 0, -1):
        power, _, free, _, op, parent, _ = parts[k]
        if op == BRACKET and not free:
            terms = [place for place, part in enumerate(parts) if part[5] == k]
            unit = min(terms, key=lambda place: np.count_nonzero(parts[place][1]))
            size = abs(_coefficient(parts[unit], frame) * scales[unit])
            if 1e-60 < size < 1e60 and abs(power) < 4:
                units[k], scales[parent] = unit, scales[parent] * size**power
                for place in terms:
                    scales[place] /= size
    return set(units.values())


def _monomial(term: tuple[Any, ...], frame: Frame, scale: float, is_unit: bool) -> Formula:
    coefficient, exponents, frees, odds = (
        scale * _coefficient(term, frame),
        term[1].tolist(),
        *term[2:4],
    )
    factors = [
        Formula.number(math.copysign(1, coefficient)) if is_unit else Formula.constant(coefficient)
    ]
    for j, (column, shift, unit) in enumerate(
        zip(frame.columns, frame.shifts, frame.units, strict=True)
    ):
        exponent, free, odd = exponents[j], frees >> j & 1, odds >> j & 1
        if not (exponent or free or odd):
            continue
        base = Formula.variable(column)
        base = Formula.apply("-", base, Formula.number(shift)) if shift else base
        if frame.signed >> j & 1 and (free or exponent % 2 != odd):
            factors += [Formula.apply("sign", base)] * odd
            base = Formula.apply("abs", base)
        elif unit < 0:
            base = Formula.apply("neg", base)
        factors += [_power(base, exponent, free)] * bool(exponent or free)
    return product(factors)


def to_formula(tree: Array, frame: Frame) -> Formula:
    """The formula of a tidy tree."""
    parts = tree[: tree[0]["end"]][
        ["value", "exponents", "free", "odd", "op", "parent", "side"]
    ].tolist()
    scales = [1.0 if parent else frame.unit for *_, parent, _ in parts]
    units = _fix_gauges(parts, scales, frame)
    below: list[tuple[list[Formula], list[Formula]]] = [([], []) for _ in parts]
    for k in range(len(parts) - 1, 0, -1):
        value, _, free, _, op, parent, side = parts[k]
        if op == TERM:
            monomial = _monomial(parts[k], frame, scales[k], k in units)
            below[parent][side].append(product([monomial, *below[k][0]]))
        else:
            sums = [total(terms) for terms in below[k] if terms]
            base = sums[0] if op == BRACKET else Formula.apply(BY_CODE[op].name, *sums)
            below[parent][0].append(_power(base, value, free))
    return total(below[0][0])


@dataclass(frozen=True)
class _Factor:
    op: int
    operands: tuple[list[_Term], ...]
    power: float = 1.0
    free: bool = False


@dataclass(frozen=True)
class _Term:
    value: float
    exponents: Array = field(default_factory=lambda: np.zeros(WIDTH))
    odd: int = 0
    factors: tuple[_Factor, ...] = ()
    fitted: bool = False


def _wrap(op: int, *operands: list[_Term], power: float = 1.0, free: bool = False) -> list[_Term]:
    return [_Term(1.0, factors=(_Factor(op, operands, power, free),))]


def _constant(terms: list[_Term]) -> _Term | None:
    term = terms[0]
    return None if len(terms) > 1 or term.factors or term.odd or term.exponents.any() else term


def _is_size(terms: list[_Term]) -> bool:
    """Whether it is a bare monomial that is never negative."""
    return len(terms) == 1 and terms[0].value > 0 and not terms[0].factors and not terms[0].odd


def _product(left: list[_Term], right: list[_Term], power: float = 1.0) -> list[_Term]:
    """It is left in brackets, which `tidy` dissolves."""
    factors = (_Factor(BRACKET, (left,)), _Factor(BRACKET, (right,), power))
    numbers = _constant(left), _constant(right)
    if numbers[1]:
        return [replace(t, value=t.value * np.float64(numbers[1].value) ** power) for t in left]
    if numbers[0]:
        return [_Term(numbers[0].value, factors=factors[1:])]
    if len(left) == len(right) == 1 and not right[0].factors:
        (a,), (b,) = left, right
        value, exponents = a.value * np.float64(b.value) ** power, a.exponents + power * b.exponents
        return [_Term(value, exponents, a.odd ^ b.odd, a.factors)]
    if len(left) == 1:
        return [replace(left[0], factors=left[0].factors + factors[1:])]
    return [_Term(1.0, factors=factors)]


def _apply(row: Operator, *operands: list[_Term]) -> list[_Term]:
    first, last, name = operands[0], operands[-1], row.name
    numbers = [_constant(operand) for operand in operands]
    if all(numbers):
        return [_Term(row.fold(*(number.value for number in numbers if number)))]
    if name in ("+", "-", "neg"):
        negated = [replace(term, value=-term.value) for term in last]
        return negated if name == "neg" else first + (last if name == "+" else negated)
    if name in ("*", "/"):
        return _product(first, last, 1.0 if name == "*" else -1.0)
    if name == "sqrt":
        return _wrap(BRACKET, first, power=0.5)
    if name == "**":
        if numbers[1] and _is_size(first) and not numbers[1].fitted:  # it saves two parts
            (term,), power = first, numbers[1].value
            return [_Term(term.value**power, term.exponents * power)]
        if numbers[1]:
            return _wrap(BRACKET, first, power=numbers[1].value, free=numbers[1].fitted)
        log = [_Term(math.log(numbers[0].value))] if numbers[0] else _wrap(LOG, first)
        return _wrap(EXP, _product(last, log))
    if name in ("abs", "sign") and len(first) == 1 and not first[0].factors:
        term = first[0]
        kept = replace(term, odd=0) if name == "abs" else _Term(1.0, odd=term.odd)
        return [replace(kept, value=row.fold(term.value))]
    return _wrap(CODES[name], *operands)


def to_tree(formula: Formula, frame: Frame) -> Array | None:
    """An untidy tree for a formula, or None if it does not fit the frame."""
    if not set(formula.columns) <= set(frame.columns):
        return None

    def leaf(node: Node) -> list[_Term]:
        if node.op != VARIABLE:
            return [_Term(node.value, fitted=node.role != FIXED)]
        j = frame.columns.index(node.link)
        column = _Term(frame.units[j], np.eye(WIDTH)[j], frame.signed & 1 << j)
        return [column, _Term(frame.shifts[j])] if frame.shifts[j] else [column]

    tree: Array = make_trees(1)[0]
    waiting: list[tuple[_Term | _Factor, int, int]] = []
    try:
        waiting += [
            (term, 0, 0) for term in _product(formula.fold(leaf, _apply), [_Term(1 / frame.unit)])
        ]
    except (ArithmeticError, ValueError):  # a part made of numbers alone is undefined
        return None
    for k, (item, parent, side) in enumerate(waiting, 1):
        if k == len(tree):
            return None
        part = tree[k]
        part["parent"], part["side"] = parent, side
        if isinstance(item, _Term):
            part["op"], part["value"], part["exponents"], part["odd"] = (
                TERM,
                item.value,
                item.exponents,
                item.odd,
            )
            waiting += [(factor, k, 0) for factor in item.factors]
        else:
            part["op"], part["value"], part["free"] = item.op, item.power, item.free
            waiting += [(term, k, s) for s, terms in enumerate(item.operands) for term in terms]
    tree[0]["end"] = len(waiting) + 1
    return tree
