"""From a formula over the table's own columns to a tree in an episode's frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.operators import CODES, VARIABLE, Operator
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions
from eqseek.jit.blocks import Array
from eqseek.trees.frame import Frame
from eqseek.trees.tree import BRACKET, EXP, FIRST_DEFINED, LOG, TERM, WIDTH, make_trees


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
        column = _Term(frame.units[j], np.eye(WIDTH)[j], frame.signed & 1 << j)
        return [column, _Term(frame.shifts[j])] if frame.shifts[j] else [column]

    tree: Array = make_trees(1)[0]
    waiting: list[tuple[_Term | _Factor, int, int]] = []
    try:
        terms = functions.fold(formula, leaf, branch)
        waiting += [(term, 0, 0) for term in _product(terms, [_Term(1 / frame.unit)])]
    except (ArithmeticError, ValueError):  # a part made of numbers alone is undefined
        return None
    for k, (item, parent, side) in enumerate(waiting, 1):
        if k == len(tree):
            return None
        part = tree[k]
        part["parent"], part["side"] = parent, side
        if isinstance(item, _Term):
            part["op"], part["value"] = TERM, item.value
            part["exponents"], part["odd"] = item.exponents, item.odd
            waiting += [(factor, k, 0) for factor in item.factors]
        else:
            part["op"], part["value"], part["free"] = item.op, item.power, item.free
            waiting += [(term, k, s) for s, terms in enumerate(item.operands) for term in terms]
    tree[0]["end"] = len(waiting) + 1
    return tree
