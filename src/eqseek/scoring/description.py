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

LEAF_COST = 0.7
PI_COST = 2.0
CONSTANT_COST = 2.0  # its sign and order of magnitude; its digits are counted apart
LONGEST_DENOMINATOR = 1000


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


def constants_cost(formula: Formula, precisions: Array) -> float:
    """The cost of sending each constant to within its error, the inverse of its precision."""
    sizes = np.abs(formula.constants)
    exponents = exponent_slots(formula)
    sizes[exponents] = np.maximum(sizes[exponents], 1)
    return float(np.sum(CONSTANT_COST + np.log1p(sizes * precisions)))
