"""Variants of a formula: with its numbers made adjustable, or with a term left out."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from eqseek.expression.assembly import times, variables
from eqseek.expression.formula import FIXED, FREE, Formula
from eqseek.expression.lookups import framed, is_edge, lookups
from eqseek.expression.operators import CODES, CONSTANT, PIECEWISE, Operator
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions

_MOST_PRUNED = 60  # of one operand, so that a huge formula takes no huge time


def _freed(formula: Formula, wanted: Callable[[float, bool], bool]) -> Formula:
    if lookups(formula):
        bare, restored = framed(formula)
        return restored(_freed(bare, wanted))
    nodes = list(formula)
    raised = [node.op == CODES["**"] for node in nodes[1:]] + [False]
    return Formula.of(
        node._replace(role=FREE)
        if node.op == CONSTANT and node.role == FIXED and wanted(node.value, is_exponent)
        else node
        for node, is_exponent in zip(nodes, raised, strict=True)
    )


def free_numbers(formula: Formula) -> Formula:
    """Every number but the exponents becomes a constant to fit."""
    return _freed(formula, lambda _, is_exponent: not is_exponent)


def free_decimals(formula: Formula) -> Formula:
    """Every number that is not whole or a half becomes a constant to fit."""
    return _freed(formula, lambda value, _: value % 0.5 != 0)


def free_jumps(formula: Formula) -> Formula:
    """The numeral c of each where(x < c, f, g) becomes a constant."""

    def branch(row: Operator, *operands: Formula) -> Formula:
        parts = list(operands)
        if row.relation and len(parts[1]) == 1 and not is_edge(parts[1]):
            parts[1] = free_numbers(parts[1])
        return Formula.apply(row.name, *parts)

    has_jumps = "where" in formula.operators
    return formula.fold(lambda node: Formula.of([node]), branch) if has_jumps else formula


def loosen(
    formula: Formula, exponents: bool = False, functions: Functions = NO_FUNCTIONS
) -> Formula:
    """The same values, with a constant wherever one could stand. Many are redundant."""
    if lookups(formula):
        bare, restored = framed(formula)
        return restored(loosen(bare, exponents, functions))
    if functions:  # whose own numbers stay as they were defined
        return functions.around(formula, lambda part: loosen(part, exponents))
    columns = variables(max(formula.columns, default=0) + 1)
    if exponents:
        columns = [Formula.apply("**", column, Formula.constant(1.0)) for column in columns]
    return times(1.0, free_numbers(formula).compose(*(times(1.0, each) for each in columns)))


_Pruned = tuple[Formula, list[tuple[Formula, Formula]]]


def pruned(formula: Formula) -> Iterator[tuple[Formula, Formula]]:
    """Each term, each branch and each function that is a factor, with what is left without it."""

    def branch(row: Operator, *operands: _Pruned) -> _Pruned:
        parts, found = [whole for whole, _ in operands], []
        for k, (part, inner) in enumerate(operands):
            root, other = part.nodes["op"][-1], parts[k - 1]
            is_term = row.name in ("+", "-") and root not in (CODES["+"], CODES["-"])
            is_factor = row.name == "*" or (row.name == "/" and k == 1)
            is_factor = is_factor and bool(part.columns) and root not in (CODES["*"], CODES["/"])
            if row.name in PIECEWISE and k >= len(parts) - 2:  # a branch, which the other replaces
                found.append((part, parts[2 * len(parts) - 3 - k]))
            elif is_term or (is_factor and len(part) > 1):
                is_negated = row.name == "-" and not k
                found.append((part, Formula.apply("neg", other) if is_negated else other))
            found += [
                (term, Formula.apply(row.name, *parts[:k], rest, *parts[k + 1 :]))
                for term, rest in inner[:_MOST_PRUNED]
            ]
        return Formula.apply(row.name, *parts), found

    bare, restored = framed(formula)
    pairs = bare.fold(lambda node: (Formula.of([node]), []), branch)[1]
    return ((restored(term), restored(rest)) for term, rest in pairs)
