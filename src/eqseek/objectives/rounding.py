"""How precisely a table was written down, and so how closely an exact law must match it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import VARIABLE
from eqseek.kernels.evaluate import differentiate

FULL_DIGITS = 15  # what spreadsheets keep; more cannot be told from a float's own rounding
SINGLE_ERROR = 2.0**-22  # of a few operations in float32
ARITHMETIC_ERROR = 2e-15  # of a few in float64
# Cancellation may excuse this much error on a typical row. More would let a long approximation
# excuse itself with large terms that cancel.
MOST_CANCELLATION = 1e-11
INSPECTED_ROWS, STEPPED_ROWS = 200, 20_000


def _decade(values: Array) -> Array:
    return np.floor(np.log10(np.maximum(np.abs(values), 1e-290)))


@dataclass(frozen=True)
class Format:
    """The most significant digits, and the most decimals, that a column's values use."""

    digits: float
    decimals: float
    single: bool  # whether they were float32

    @staticmethod
    def of(column: Array) -> Format:
        values = column[column != 0][:INSPECTED_ROWS]
        if not len(values):
            return Format(FULL_DIGITS, np.inf, False)
        decade = _decade(values)
        scaled = np.abs(values / 10**decade) * 10.0 ** np.arange(FULL_DIGITS - 1)[:, None]
        whole = np.abs(scaled - np.rint(scaled)) <= 6e-16 * scaled
        digits = np.where(whole.any(axis=0), whole.argmax(axis=0) + 1, FULL_DIGITS)
        single = digits.max() > 9 and (values.astype(np.float32) == values).all()
        decimals = (digits - 1 - decade).max()
        return Format(digits.max(), decimals, bool(single and decimals > 0))

    def error(self, values: Array) -> Array:
        """The most that writing each value down can have changed it."""
        error = 0.5 * 10 ** np.maximum(_decade(values) + 1 - self.digits, -self.decimals)
        return np.asarray(np.maximum(error, SINGLE_ERROR * self.single * np.abs(values)))


_FULL = Format(FULL_DIGITS, np.inf, False)


class Written(NamedTuple):
    """What a table's own digits allow, whatever the formula."""

    typical: float  # size of the target
    target: Array  # each row's possible error
    inputs: dict[int, Array]  # the same for the columns that have been asked for


# Each exact fit asks for them many times.
_WRITTEN: WeakKeyDictionary[Dataset, dict[Rounding, Written]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Rounding:
    """The format of the target, and of each input."""

    target: Format
    inputs: tuple[Format, ...]

    @staticmethod
    def levels(data: Dataset) -> tuple[Rounding, ...]:
        """The ways to read a table, strictest first: as exact numbers, then as rounded ones."""
        target = Format.of(data.y)
        inputs = tuple(_input_format(column, data.origins, target) for column in data.X.T)
        exact, written = Rounding(_FULL, (_FULL,) * len(inputs)), Rounding(target, inputs)
        is_rounded = target.digits < FULL_DIGITS or any(f.single for f in (target, *inputs))
        return (exact, written) if is_rounded else (exact,)

    def target_errors(self, y: Array) -> Array:
        """A zero says nothing of its precision, so it is taken to have a typical value's."""
        return self.target.error(np.where(y == 0, _typical(y), y))

    def on(self, data: Dataset) -> Written:
        known = _WRITTEN.setdefault(data, {})
        if (found := known.get(self)) is None:
            found = known[self] = Written(_typical(data.y), self.target_errors(data.y), {})
        return found

    def tolerances(self, formula: Formula, data: Dataset, blocks: Array) -> tuple[Array, Array]:
        """Each row's possible error from the written digits, and with the arithmetic's as well."""
        leaves = [(k, node) for k, node in enumerate(formula) if node.op <= VARIABLE]
        slots = [FIXED] * len(formula)
        for slot, (k, _) in enumerate(leaves):
            slots[k] = slot
        slopes = differentiate(formula, blocks, len(data), slots)[1]
        (typical, written, errors), sizes = self.on(data), np.abs(data.y)
        for (_, node), slope in zip(leaves, slopes, strict=True):
            sizes += np.abs(slope * (data.X[:, node.link] if node.op == VARIABLE else node.value))
        for j in (j for j in formula.columns if j < len(self.inputs)):  # others are constants
            slope = slopes[[node.op == VARIABLE and node.link == j for _, node in leaves]].sum(
                axis=0
            )
            if j not in errors:
                errors[j] = self.inputs[j].error(data.X[:, j])
            written = written + np.abs(slope) * errors[j]
        arithmetic = ARITHMETIC_ERROR * sizes
        if arithmetic.max() > MOST_CANCELLATION * typical:
            arithmetic *= min(1, MOST_CANCELLATION * typical / max(np.median(arithmetic), 1e-300))
        return written, written + arithmetic


def _typical(values: Array) -> float:
    return float(np.median(np.abs(values[values != 0]))) if values.any() else 1.0


def _input_format(column: Array, origins: Array, target: Format) -> Format:
    """An input was set, not rounded, if it is whole, evenly stepped, or briefer than the target.

    But whole numbers with just the target's digits may have been rounded along with it.
    """
    own = Format.of(column)
    if own.single or own.digits >= FULL_DIGITS:
        return own
    brief = own.digits < 3 or (own.digits < target.digits and own.decimals < target.decimals)
    whole = own.decimals <= 0 and (own.digits != target.digits or np.abs(column).max() < 1e6)
    return _FULL if brief or whole or _is_stepped(column, origins, own.decimals) else own


def _is_stepped(column: Array, origins: Array, decimals: float) -> bool:
    """Whether it lies on a grid coarser than its last digit, or goes up by that digit at a time."""
    if not np.abs(column).max() < 10.0 ** (FULL_DIGITS - decimals):
        return False
    ticks, origins = np.rint(column[:STEPPED_ROWS] * 10.0**decimals), origins[:STEPPED_ROWS]
    gaps, order = np.diff(np.unique(ticks)).astype(int), np.argsort(origins)
    # In a sample of a long table, only the rows' places show its steps.
    rates = np.diff(ticks[order]) / np.diff(origins[order])
    return len(gaps) > 3 and bool(
        np.gcd.reduce(gaps) > 1 or np.median(gaps) == 1 or not np.ptp(rates)
    )
