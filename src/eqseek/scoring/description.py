"""Description length: the nats needed to send a formula, its constants, and what it misses.

Searching more formulas does not make chance fits win, since there are few short descriptions.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np

from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import BY_CODE, CODES, CONSTANT, VARIABLE
from eqseek.scoring.dataset import Array
from eqseek.scoring.regression import standard_errors

LEAF_COST = 0.7
PI_COST = 2.0
CONSTANT_COST = 2.0  # its sign and order of magnitude; its digits are counted apart
LONGEST_DENOMINATOR = 1000
PLAIN_REACH = 0.1  # a larger error is no evidence that a constant is a plain number
_PLAIN, _PLAIN_COSTS = np.array([1, 2, 0.5]), CONSTANT_COST + np.array([0, 2, 2.5])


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
    cost = 0.0
    for node in formula:
        if node.op == VARIABLE:
            cost += LEAF_COST + math.log(columns)
        elif node.op == CONSTANT:
            cost += LEAF_COST + (number_cost(node.value) if node.role == FIXED else 0)
        else:
            cost += BY_CODE[node.op].cost
    return cost


def exponent_slots(formula: Formula) -> list[int]:
    """The places, among the constants, of those that are exponents."""
    following = [node.op for node in formula][1:]
    pairs = zip(formula.slots, following, strict=False)
    return [slot for slot, op in pairs if slot != FIXED and op == CODES["**"]]


def constants_cost(formula: Formula, factor: Array) -> float:
    """The cost of sending each constant to within its error. `factor` is a `Fit`'s.

    A coefficient that could be one or two may be sent as that, though it stays fitted. So
    under noise, x/sqrt(1 - 0.99*v**2) is preferred to a rival that needs an arbitrary number.
    """
    sizes = np.abs(formula.constants)
    exponents = exponent_slots(formula)
    sizes[exponents] = np.maximum(sizes[exponents], 1)
    digits = CONSTANT_COST + np.log1p(sizes * np.abs(np.diag(factor)))
    errors = standard_errors(factor)
    misses = (sizes[:, None] - _PLAIN) / errors[:, None]
    as_plain = np.min(_PLAIN_COSTS + misses**2 / 2, axis=1, initial=np.inf)
    as_plain[exponents] = as_plain[errors > PLAIN_REACH] = np.inf
    return float(np.sum(np.minimum(digits, as_plain)))
