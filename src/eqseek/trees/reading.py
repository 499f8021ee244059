"""From a formula over the table's own columns to a tree in an episode's frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.operators import CODES, VARIABLE, Operator
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions
from eqseek.jit.blocks import Array
from eqseek.trees.frame import Frame
from eqseek.trees.tree import BRACKET, CAPACITY, EXP, FIRST_DEFINED, LOG, TERM, WIDTH, make_trees

_FIELDS = ["op", "value", "exponents", "odd", "free", "parent", "side"]
_NONE = (0.0,) * WIDTH  # the exponents of a constant


class _Factor(NamedTuple):
    op: int
    operands: tuple[list[_Term], ...]
    power: float = 1.0
    free: bool = False


class _Term(NamedTuple):
    value: float
    exponents: tuple[float, ...] = _NONE
    odd: int = 0
    factors: tuple[_Factor, ...] = ()
    fitted: bool = False


def _wrap(op: int, *operands: list[_Term], power: float = 1.0, free: bool = False) -> list[_Term]:
    return [_Term(1.0, factors=(_Factor(op, operands, power, free),))]


def _constant(terms: list[_Term]) -> _Term | None:
    term = terms[0]
    return None if len(terms) > 1 or term.factors or term.odd or any(term.exponents) else term


def _is_size(terms: list[_Term]) -> bool:
    """Whether it is a bare monomial that is never negative."""
    return len(terms) == 1 and terms[0].value > 0 and not terms[0].factors and not terms[0].odd


def _product(left: list[_Term], right: list[_Term], power: float = 1.0) -> list[_Term]:
    """It is left in brackets, which `tidy` dissolves."""
    if number := _constant(right):
        return _scaled(left, np.float64(number.value) ** power)
    if len(left) == len(right) == 1 and not right[0].factors:
        (a,), (b,) = left, right
        exponents = tuple([p + power * q for p, q in zip(a.exponents, b.exponents, strict=True)])
        return [_Term(a.value * np.float64(b.value) ** power, exponents, a.odd ^ b.odd, a.factors)]
    factor = _Factor(BRACKET, (right,), power)
    if len(left) == 1:
        return [_Term(*left[0][:3], (*left[0].factors, factor))]
    return [_Term(1.0, factors=(_Factor(BRACKET, (left,)), factor))]


def _scaled(terms: list[_Term], scale: float) -> list[_Term]:
    return [_Term(term.value * scale, *term[1:]) for term in terms]


def _apply(row: Operator, *operands: list[_Term]) -> list[_Term]:
    first, last, name = operands[0], operands[-1], row.name
    numbers = list(map(_constant, operands))
    if all(numbers):
        return [_Term(row.fold(*(number.value for number in numbers if number)))]
    if name == "+":
        return first + last
    if name in ("-", "neg"):
        return (first if name == "-" else []) + _scaled(last, -1)
    if name in ("*", "/"):
        return _product(first, last, 1.0 if name == "*" else -1.0)
    if name == "sqrt":
        return _wrap(BRACKET, first, power=0.5)
    if name == "**":
        if numbers[1] and _is_size(first) and not numbers[1].fitted:  # it saves two parts
            (term,), power = first, numbers[1].value
            return [_Term(term.value**power, tuple([p * power for p in term.exponents]))]
        if numbers[1]:
            return _wrap(BRACKET, first, power=numbers[1].value, free=numbers[1].fitted)
        log = [_Term(math.log(numbers[0].value))] if numbers[0] else _wrap(LOG, first)
        return _wrap(EXP, _product(last, log))
    if name in ("abs", "sign") and len(first) == 1 and not first[0].factors:
        term = first[0]
        kept = term._replace(odd=0) if name == "abs" else _Term(1.0, odd=term.odd)
        return [kept._replace(value=row.fold(term.value))]
    return _wrap(CODES[name], *operands)


def to_tree(formula: Formula, frame: Frame, functions: Functions = NO_FUNCTIONS) -> Array | None:
    """An untidy tree for a formula, or None if it does not fit the frame or has a `where`."""
    if not set(formula.columns) <= set(frame.columns) or "where" in functions.operators(formula):
        return None
    codes = {function.name: code for code, function in enumerate(functions, FIRST_DEFINED)}

    def branch(row: Operator, *operands: list[_Term]) -> list[_Term]:
        is_call = row.name in codes and not all(map(_constant, operands))
        return _wrap(codes[row.name], *operands) if is_call else _apply(row, *operands)

    def leaf(node: Node) -> list[_Term]:
        if node.op != VARIABLE:
            return [_Term(node.value, fitted=node.role != FIXED)]
        j = frame.columns.index(node.link)
        column = _Term(frame.units[j], (*_NONE[:j], 1.0, *_NONE[j + 1 :]), frame.signed & 1 << j)
        return [column, _Term(frame.shifts[j])] if frame.shifts[j] else [column]

    try:
        terms = _scaled(functions.fold(formula, leaf, branch), frame.unit**-1)
    except (ArithmeticError, ValueError):  # a part made of numbers alone is undefined
        return None
    return _laid_out(terms)


def _laid_out(terms: list[_Term]) -> Array | None:
    """Breadth first. None if there are too many parts."""
    waiting: list[tuple[_Term | _Factor, int, int]] = [(term, 0, 0) for term in terms]
    parts: list[tuple[object, ...]] = []
    for k, (item, parent, side) in enumerate(waiting, 1):
        if k == CAPACITY:
            return None
        if isinstance(item, _Term):
            parts.append((TERM, item.value, item.exponents, item.odd, 0, parent, side))
            waiting += [(factor, k, 0) for factor in item.factors]
        else:
            parts.append((item.op, item.power, _NONE, 0, item.free, parent, side))
            waiting += [(term, k, s) for s, own in enumerate(item.operands) for term in own]
    tree: Array = make_trees(1)[0]
    tree[_FIELDS][1 : len(parts) + 1], tree["end"][0] = parts, len(parts) + 1
    return tree
