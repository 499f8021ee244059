"""Description length: the nats needed to send a formula, its constants, and what it misses.

Searching more formulas does not make chance fits win, since there are few short descriptions.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import BY_CODE, CODES, CONSTANT, VARIABLE, Operator
from eqseek.fitting.gauss_newton import standard_errors, upper
from eqseek.kernels.evaluate import evaluate

LEAF_COST = 0.7
PI_COST = 2.0
CONSTANT_COST = 2.0  # its sign and order of magnitude; its digits are counted apart
ORIGIN_COST, TYPICAL_ROWS = 1.0, 128  # of moving an origin to the centre of so many rows
LONGEST_DENOMINATOR = 1000
SQUARE_COST = 0.0  # of the exponent: laws hold far more squares than any other power
WAVE_COST = 0.8  # for more than a bare angle: half a cycle of a scaled wave can mimic any bend
_WAVES = {CODES[name] for name in ("sin", "cos", "tan")}
_SIGNS = {CODES["-"]: 1, CODES["+"]: -1}
TIE_COST = 2.5  # of saying that a constant is an earlier one
LARGE_EXPONENT_COST = 0.3  # for each unit of a fitted exponent: high powers extrapolate wildly
PLAIN_REACH, HOPELESS = 0.35, 10.0  # how far a plain number may be, in logarithms and in nats
# A coefficient of one need not be written at all, so it earns back most of its nodes' cost.
_PLAIN, _PLAIN_COSTS = np.array([1, 2, 0.5]), np.array([-0.3, 2.0, 2.5])
# A coefficient beyond this factor of one shows arbitrary units, where plain numbers are rarer,
# and so are believed only within a small error.
ARBITRARY, ARBITRARY_COST, ARBITRARY_ERROR = 60.0, 2.0, 0.1


@lru_cache(maxsize=4096)
def number_cost(value: float) -> float:
    """Small whole numbers are cheap, then small fractions, then numbers with few digits."""
    size = abs(value)
    if size == math.pi:
        return PI_COST
    digits = len(f"{size:.15e}".split("e")[0].replace(".", "").rstrip("0"))
    as_decimal = CONSTANT_COST + 2 + digits * math.log(10)
    ratio = Fraction(size).limit_denominator(LONGEST_DENOMINATOR)
    if float(ratio) != size:
        return as_decimal
    as_ratio = 1.5 * math.log(max(ratio.numerator, 1) * ratio.denominator) + 0.5 * (size % 1 != 0)
    return min(as_ratio, as_decimal)


def structure_cost(formula: Formula, columns: int) -> float:
    """The cost of everything but the fitted constants' values."""
    cost = TIE_COST * (sum(slot != FIXED for slot in formula.slots) - len(formula.constants))
    nodes = list(formula)
    for node, before, after in zip(nodes, [nodes[0], *nodes], [*nodes[1:], nodes[0]], strict=False):
        if node.op == VARIABLE:
            cost += LEAF_COST + math.log(columns)
        elif node.op != CONSTANT:
            cost += BY_CODE[node.op].cost
            cost += WAVE_COST * (node.op in _WAVES and before.op != VARIABLE)
        elif node.role != FIXED:
            cost += LEAF_COST
        else:
            is_square = abs(node.value) == 2 and after.op == CODES["**"]
            cost += LEAF_COST + (SQUARE_COST if is_square else number_cost(node.value))
    return cost


def origin_rebate(formula: Formula, origins: Sequence[float]) -> float:
    """What `structure_cost` overcharges for each x - x0, where x0 is a column's natural origin."""
    nodes = list(formula) if any(origins) else []
    moved = [
        variable.link
        for variable, number, operator in zip(nodes, nodes[1:], nodes[2:], strict=False)
        if (variable.op, number.op, number.role) == (VARIABLE, CONSTANT, FIXED)
        and _SIGNS.get(operator.op, 0) * number.value == origins[variable.link] != 0
    ]
    written = sum(LEAF_COST + number_cost(origins[j]) + BY_CODE[CODES["-"]].cost for j in moved)
    return written - ORIGIN_COST * len(set(moved))


def exponent_slots(formula: Formula) -> list[int]:
    """The places, among the constants, of those that are exponents."""
    following = [node.op for node in formula][1:]
    pairs = zip(formula.slots, following, strict=False)
    return [slot for slot, op in pairs if slot != FIXED and op == CODES["**"]]


def digits_cost(values: Array, precision_root: Array) -> float:
    """Of sending each value to within its error, given those that follow it."""
    return float(np.sum(CONSTANT_COST + np.log1p(np.abs(values * np.diag(precision_root)))))


def offsets(formula: Formula) -> dict[int, Formula]:
    """For each constant that is a term of a sum, that sum."""
    found: dict[int, Formula] = {}
    slots = formula.leaf_slots()

    def branch(row: Operator, *operands: tuple[Formula, list[int]]) -> tuple[Formula, list[int]]:
        whole = Formula.apply(row.name, *(part for part, _ in operands))
        terms = [slot for _, own in operands for slot in own] if row.name in ("+", "-") else []
        found.update((slot, whole) for slot in terms if slot != FIXED)
        return whole, terms

    formula.fold(lambda node: (Formula.of([node]), [next(slots)]), branch)
    return found


def _prior_scales(formula: Formula, sizes: Array, X: Array) -> Array:
    """Each constant's size; but an offset that only undoes a far origin has that of its sum.

    So 101*year - 203000 is priced as 101*(year - 2013) + 453, and a little for the origin.
    """
    scales, sums = sizes.copy(), offsets(formula) if len(sizes) else {}
    if sums:
        values = [evaluate(whole, X) for whole in sums.values()]
        typical = np.hypot.reduce(values, axis=1) / math.sqrt(len(X))
        scales[list(sums)] = np.fmin(sizes[list(sums)], math.exp(ORIGIN_COST) * typical)
    return scales


def constants_cost(formula: Formula, precision_root: Array, X: Array) -> float:
    """The cost of sending each constant to within its error. `precision_root` is a `Fit`'s.

    A coefficient that could be one or two may be sent as that, though it stays fitted. So
    under noise, x/sqrt(1 - 0.99*v**2) is preferred to a rival that needs an arbitrary number.
    """
    values = np.array(formula.constants)
    sizes, exponents = np.abs(values), exponent_slots(formula)
    sizes[exponents] = np.maximum(sizes[exponents], 1)
    scales = _prior_scales(formula, sizes, X[:TYPICAL_ROWS])
    order = np.argsort(scales == sizes, kind="stable")  # the others are sent as if about the centre
    least = digits_cost(
        scales[order], upper(precision_root[:, order]) if any(scales < sizes) else precision_root
    )
    errors, spans = (
        standard_errors(precision_root),
        np.abs(np.log(sizes[:, None] / _PLAIN + 1e-300)),
    )
    is_arbitrary = np.any(np.delete(spans[:, 0], exponents) > math.log(ARBITRARY))
    costs = _PLAIN_COSTS + ARBITRARY_COST * is_arbitrary
    prices = costs + ((sizes[:, None] - _PLAIN) / errors[:, None]) ** 2 / 2
    prices[spans > PLAIN_REACH] = prices[exponents] = np.inf
    prices[is_arbitrary & (errors > ARBITRARY_ERROR)] = np.inf
    nearest, prices = prices.argmin(axis=1), prices.min(axis=1, initial=np.inf)
    plain = [slot for slot in np.argsort(prices).tolist() if prices[slot] < HOPELESS]
    misses = values - np.sign(values) * _PLAIN[nearest]
    for count in range(1, len(plain) + 1):  # the others move to make up for them
        fixed, others = plain[:count], [k for k in order.tolist() if k not in plain[:count]]
        ordered = upper(precision_root[:, [*others, *fixed]])
        digits = digits_cost(scales[others], ordered[:-count, :-count])
        moved = np.sum((ordered[-count:, -count:] @ misses[fixed]) ** 2) / 2
        least = min(least, digits + costs[nearest[fixed]].sum() + moved)
    return float(least + LARGE_EXPONENT_COST * np.sum(sizes[exponents] - 1))
