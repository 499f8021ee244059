"""Scales of temperature share a dimension, but not a zero: 1 K = 1 °C only for differences."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from eqseek.expression.dimensions import Array
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import CONSTANT, Operator
from eqseek.expression.units import Units

OFFSETS = (273.15, 459.67, 32.0)  # kelvin less Celsius, Rankine less Fahrenheit, and ice in °F
OFFSET_ROUNDING = 1e-3  # so that 273 and 460 count too
_DIFFERENCE = re.compile(r"(?i:.*(?:Δ|∆|delta|diff|rise|drop|change|anomal).*)|d_?T.*")


def scale_zeros(units: Units, names: Sequence[str]) -> Array:
    """As `Units.zeros`, but NaN for a column whose name says that it holds differences."""
    return np.where([bool(_DIFFERENCE.fullmatch(name)) for name in names], np.nan, units.zeros)


def with_offsets(formula: Formula, zeros: Array, are_kept: bool) -> Formula:
    """With each numeral that converts a temperature, as in T + 273, made exact or left out."""
    if not np.any(zeros > 0):
        return formula

    def branch(row: Operator, *operands: Formula) -> Formula:
        for k in (1, 0) if row.name in ("+", "-") else ():
            offset, other = _offset(operands[k]), operands[1 - k]
            if offset and np.isfinite(zeros[list(other.columns)]).any():
                if not are_kept:
                    return Formula.apply("neg", other) if (row.name, k) == ("-", 0) else other
                exact = Formula.number(offset)
                return Formula.apply(row.name, *((other, exact) if k else (exact, other)))
        return Formula.apply(row.name, *operands)

    return formula.fold(lambda node: Formula.of([node]), branch)


def _offset(part: Formula) -> float | None:
    node, *others = part
    if others or node.op != CONSTANT or node.role != FIXED:
        return None
    near = (each for each in OFFSETS if abs(abs(node.value) / each - 1) < OFFSET_ROUNDING)
    return next((float(np.copysign(each, node.value)) for each in near), None)
