"""Where a formula changes regime, and which rows each regime has.

The position of a jump has no slope for a fit to follow. So a search holds it as a numeral, which
`relocated` moves from gap to gap, and only the final refit makes it a constant with an error.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.lookups import is_edge
from eqseek.expression.operators import BY_NAME, PIECEWISE
from eqseek.kernels.evaluate import evaluate

LEAST_ROWS = 3  # of a regime: fewer are outliers
SWITCHING = PIECEWISE | {"abs"}
SMOOTH_STEPS = frozenset({"tanh", "erf", "erfc", "sigmoid", "atan", "exp"})  # as in a logistic
FLAT = 5.0  # the size of argument beyond which a row is no longer on a smooth step's slope


class Switch(NamedTuple):
    """One use of `where`, `min`, `max` or `abs`."""

    word: str
    operands: tuple[Formula, ...]
    start: int  # the place of its first node in the whole formula
    rows: Array  # the places of those on which the outer switches take it
    is_first: Array  # on each of these, whether it takes its first branch

    @property
    def limit(self) -> int | None:
        """The place of the c in where(x < c, f, g), if that is one number."""
        if self.word != "where" or len(self.operands[1]) > 1 or self.operands[1].columns:
            return None
        return self.start + len(self.operands[0])


def switches(formula: Formula, X: Array) -> Iterator[Switch]:
    """From the outermost inwards."""
    waiting = [(formula, 0, np.arange(len(X)))]
    while waiting:
        part, start, rows = waiting.pop()
        if part.operators.isdisjoint(SWITCHING):
            continue
        name, operands = part.split()
        row, reached = BY_NAME[name], [rows] * len(operands)
        if row.relation and is_edge(operands[1]):  # a lookup
            continue
        if row.word in SWITCHING:
            is_first = _takes_first(name, operands, X)[rows]
            yield Switch(row.word, operands, start, rows, is_first)
            if row.arity > 1:
                reached[-2:] = rows[is_first], rows[~is_first]
        starts = np.cumsum([start, *map(len, operands[:-1])]).tolist()
        waiting += zip(operands, starts, reached, strict=True)


def _takes_first(name: str, operands: tuple[Formula, ...], X: Array) -> Array:
    yes, no = Formula.number(1), Formula.number(0)
    test = {"min": "where", "max": "where>", "abs": "where"}.get(name, name)
    return np.asarray(evaluate(Formula.apply(test, *(*operands, no)[:2], yes, no), X) == 1)


def is_sharp(arguments: Array) -> bool:
    """Whether the rows lie on both sides of a smooth step, and at most one on its slope."""
    return bool(arguments.min() < 0 < arguments.max() and np.sum(np.abs(arguments) < FLAT) < 2)


def between(low: float, high: float) -> float:
    """The number with the fewest digits in the middle half of a gap; zero, if the gap holds it."""
    middle = (low + high) / 2
    numbers = (float(f"{middle:.{digits}e}") for digits in range(17))
    near = (each for each in numbers if abs(each - middle) <= (high - low) / 4)
    return 0.0 if low < 0 < high else next(near, middle)


def gaps(ordered: Array) -> Array:
    """For each gap between sorted values that leaves both sides enough rows, those below it."""
    below = np.flatnonzero(np.diff(ordered) > 0) + 1
    return np.asarray(below[(below >= LEAST_ROWS) & (below <= len(ordered) - LEAST_ROWS)])


def relocated(
    formula: Formula, X: Array, misses: Callable[[Array], Array], held: Container[int] = ()
) -> Formula:
    """With each jump in the gap that suits its two sides. `misses` gives the values' residuals.

    A jump at a place in `held` stays: it is part of a user's function.
    """
    for switch in list(switches(formula, X)) if "where" in formula.operators else ():
        if (place := switch.limit) is None or formula.slots[place] != FIXED or place in held:
            continue
        positions = evaluate(switch.operands[0], X)
        order = switch.rows[np.argsort(positions[switch.rows])]
        if not len(counts := gaps(positions[order])):
            continue
        sides = (evaluate(_moved(formula, place, end), X) for end in (math.inf, -math.inf))
        below, above = (np.nan_to_num(misses(each)[order] ** 2, nan=np.inf) for each in sides)
        losses = np.cumsum(below)[counts - 1] + np.cumsum(above[::-1])[::-1][counts]
        best = counts[losses.argmin()]
        formula = _moved(formula, place, between(*positions[order[best - 1 : best + 1]].tolist()))
    return formula


def _moved(formula: Formula, place: int, value: float) -> Formula:
    return Formula.of(
        node._replace(value=value) if k == place else node for k, node in enumerate(formula)
    )


def jump_slots(formula: Formula) -> list[int]:
    """The places of the constants that only comparisons read."""
    if "where" not in formula.operators:
        return []
    slots = np.array(formula.slots)
    for switch in switches(formula, np.zeros((0, max(formula.columns, default=0) + 1))):
        if switch.word == "where":
            slots[switch.start : switch.start + sum(map(len, switch.operands[:2]))] = FIXED
    return [k for k in range(len(formula.constants)) if k not in slots]


def with_jumps_held(formula: Formula) -> Formula:
    """With a numeral for each of those."""
    held = {k: Formula.number(formula.constants[k]) for k in jump_slots(formula)}
    return formula.substitute(held) if held else formula
