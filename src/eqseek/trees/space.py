"""What one episode of search may build from, and what each choice costs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.expression.operators import BY_CODE, DEFAULT_OPERATORS, OPERATORS, PIECEWISE, VARIABLE
from eqseek.jit.blocks import Array
from eqseek.jit.compiler import subroutine
from eqseek.trees.tree import BRACKET, FIRST_DEFINED, MOST_DEFINED, TERM, WIDTH

CHOICES = 64  # weighted choices are tables in which likelier entries repeat
ALL_BODY_NODES = 512  # of the user's functions together
_CODES = FIRST_DEFINED + MOST_DEFINED

SPACE = np.dtype(
    [
        ("columns", "i8"),
        ("signed", "i8"),  # a bit for each column with negative values
        ("zeros", "i8"),  # and for each with zeros
        ("units", "f8", WIDTH),  # what each column was divided by
        ("functions", "i8", CHOICES),  # BRACKET where none is allowed
        ("powers", "f8", CHOICES),
        ("real_powers", "?"),  # whether a fitted exponent may stay in the formula
        ("most_terms", "i8"),
        ("sign", "f8"),  # the target's usual one
        ("price", "f8"),  # of one unit of cost, in log-loss
        ("floor", "f8"),  # below this loss, a closer approximation earns little
        ("depth", "f8"),  # how little
        ("slack", "f8"),  # a loss that is too small to rule a tree out
        ("plain", "?"),  # whether a coefficient near one is cheaper, as it is to the scorer
        ("exact", "f8"),  # a loss that rounding alone could cause
        ("arities", "i1", _CODES),  # of each function
        ("costs", "f8", _CODES),
        ("starts", "i2", MOST_DEFINED + 1),  # of each of the user's functions, in the next four
        ("ops", "i1", ALL_BODY_NODES),
        ("links", "i2", ALL_BODY_NODES),
        ("numbers", "f8", ALL_BODY_NODES),
        ("is_last", "i1", ALL_BODY_NODES),  # whether no later node reads the same argument
    ],
    align=True,
)
Space = Any

# Costs steer the search; the scorer's description length decides. A term costs about one.
TERM_COST, BRACKET_COST, POWER_COST = 1.5, 0.2, 0.4
FREE_COST, WHOLE_COST, FRACTION_COST, PARITY_COST, POLE_COST = 1.2, 0.4, 0.4, 0.8, 1.0
PLAIN_SAVING, PLAIN_REACH, HIGH_POWER_COST = 1.2, 0.3, 0.25
NATS_PER_COST = 3

ADDED_WEIGHT = 4.0  # a function that the user added is likelier to be needed
_USUAL = DEFAULT_OPERATORS - PIECEWISE
_POWER_WEIGHTS = {1.0: 4, -1.0: 5, 2.0: 2, -2.0: 2, 0.5: 2, -0.5: 2}


class Body(NamedTuple):
    """One of the user's functions. Its code is FIRST_DEFINED plus its place among them."""

    formula: Formula  # over all of its arguments
    cost: float  # in nats


def _table(weights: dict[Any, float]) -> Array:
    shares = np.cumsum(list(weights.values())) / sum(weights.values())
    return np.array(list(weights))[np.searchsorted(shares, (np.arange(CHOICES) + 0.5) / CHOICES)]


def allowed_functions(operators: frozenset[str]) -> list[int]:
    """The codes of those that a factor may apply. The others are powers and parities.

    Changes of regime have a strategy of their own. Evolution tries `min` and `max` only from a
    list that was written out.
    """
    names = operators - {"neg", "sqrt", "sign", "where"}
    names -= PIECEWISE if operators >= DEFAULT_OPERATORS else set()
    return [row.code for row in OPERATORS if row.name in names and row.name.isalnum()]


def allowed_powers(table: Mapping[float, float], operators: frozenset[str]) -> dict[float, float]:
    return {
        power: entry
        for power, entry in table.items()
        if "**" in operators
        or ((power > 0 or "/" in operators) and power % (0.5 if "sqrt" in operators else 1) == 0)
    }


@cache
def make_space(operators: frozenset[str], bodies: tuple[Body, ...] = ()) -> Array:
    """A space with the allowed functions and powers filled in. Cheap functions are tried most."""
    space, real = np.zeros(1, SPACE), "**" in operators
    functions = {
        row.code: np.exp(-0.7 * row.cost) * (1 if row.name in _USUAL else ADDED_WEIGHT)
        for row in map(BY_CODE.__getitem__, allowed_functions(operators))
    }
    for code, body in enumerate(bodies, FIRST_DEFINED):
        functions[code] = np.exp(-0.7 * body.cost) * ADDED_WEIGHT
    _describe_functions(space[0], bodies)
    powers = allowed_powers(_POWER_WEIGHTS, operators)
    space["functions"], space["powers"] = _table(functions or {BRACKET: 1}), _table(powers)
    space["real_powers"] = real
    space.flags.writeable = False  # it is shared
    return space


def _describe_functions(space: Space, bodies: tuple[Body, ...]) -> None:
    space["arities"][BRACKET] = 1
    for code, row in BY_CODE.items():
        space["arities"][code], space["costs"][code] = row.arity, row.cost / NATS_PER_COST
    for place, (formula, cost) in enumerate(bodies):
        code, nodes, start = FIRST_DEFINED + place, formula.nodes, space["starts"][place]
        space["arities"][code], space["costs"][code] = len(formula.columns), cost / NATS_PER_COST
        space["starts"][place + 1] = end = start + len(nodes)
        for name, field in (("ops", "op"), ("links", "link"), ("numbers", "value")):
            space[name][start:end] = nodes[field]
        lasts = {node.link: k for k, node in enumerate(formula, start) if node.op == VARIABLE}
        space["is_last"][list(lasts.values())] = 1


@subroutine
def exponent_cost(space: Space, j: int, exponent: float, free: int, odd: int) -> float:
    """The cost of column j in a monomial."""
    if free:
        signed = space.signed >> j & 1
        return float(FREE_COST * (1 if space.real_powers else 3) + PARITY_COST * signed)
    cost = 0.0
    if exponent != 0:
        cost = WHOLE_COST + FRACTION_COST * (exponent != int(exponent))
        cost += (
            (HIGH_POWER_COST if space.plain else 0.03)
            * min(abs(exponent) - 1, 8)
            * (abs(exponent) > 1)
        )
        cost += POLE_COST * (exponent < 0 and space.zeros >> j & 1)
    if space.signed >> j & 1 and (exponent != int(exponent) or int(exponent) & 1 != odd):
        cost += PARITY_COST
    return cost


@subroutine
def tree_cost(tree: Array, space: Space) -> float:
    cost = 0.0
    for k in range(1, tree[0].end):
        part = tree[k]
        if part.op == TERM:
            cost += TERM_COST
            for j in range(space.columns):
                cost += exponent_cost(
                    space, j, part.exponents[j], part.free >> j & 1, part.odd >> j & 1
                )
        else:
            cost += BRACKET_COST + space.costs[part.op]
            cost += FREE_COST if part.free else POWER_COST * (part.value != 1)
    return cost


@subroutine
def plainness(tree: Array, space: Space) -> float:
    """The cost saved by inner coefficients that are about one, in the table's own units."""
    saved = 0.0
    for k in range(1, tree[0].end if space.plain else 1):
        factor, first = tree[k], 0.0
        for place in range(k + 1, k + 1 if factor.op == TERM else factor.end):
            term = tree[place]
            if term.parent == k:
                size = math.log(abs(term.value) + 1e-300)
                for j in range(space.columns):
                    size -= term.exponents[j] * math.log(abs(space.units[j]))
                if factor.op == BRACKET and place == k + 1:
                    first = size  # only ratios matter in a bracket
                elif not term.free:
                    saved += PLAIN_SAVING * max(1 - abs(size - first) / PLAIN_REACH, 0)
    return saved
