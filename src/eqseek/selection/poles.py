"""Finds where a formula blows up, or has no value, within the range of a table's columns.

It tries the rows and a few hundred other points. A divisor that changes sign, or comes near zero,
is followed to its zero, where the formula may yet stay finite, as sin(x)/x does.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.expression.operators import CONSTANT, Operator
from eqseek.jit.blocks import lane_count, to_blocks
from eqseek.kernels.evaluate import evaluate, evaluate_blocks

PROBES = 256  # of each kind: rows, corners of the range, and points within it
ZOOMS = 5  # each brings a zero 31 times nearer
TOUCHING, TOUCHED_COLUMNS = 0.003, 3  # a divisor this near zero, for its size, may touch it
JUMP = 0.5  # of the target's range: what a formula gains, over the last zooms, at a true pole


class Pole(NamedTuple):
    point: Array  # a value for each column
    divisor: Formula | None  # what is zero there; None where the formula has no value
    is_between_rows: bool  # or else it lies in a corner of the range that the rows leave empty


class _Part(NamedTuple):
    formula: Formula
    factors: tuple[Formula, ...]  # it is zero where one of these changes sign


class InputBox:
    """The box that a table's rows span."""

    def __init__(self, data: Dataset, probes: int = PROBES) -> None:
        rows, rng = data.sample(probes).X, np.random.default_rng(0)
        shape = probes, rows.shape[1]
        corners = np.where(rng.random(shape) < 0.5, data.lowest, data.highest)
        mixed = np.take_along_axis(rows, rng.integers(len(rows), size=shape), axis=0)
        within = mixed + rng.random((probes, 1)) ** 2 * (corners[::-1] - mixed)
        self._points = np.vstack([rows, within, corners]).clip(data.lowest, data.highest)
        self._blocks, self._rows, self._span = to_blocks(self._points), len(rows), np.ptp(data.y)

    def poles(self, formula: Formula) -> Iterator[Pole]:
        """A point for each divisor that makes a pole; then one with no value, if there is any."""
        divisors = divisors_of(formula)
        *vectors, values = evaluate_blocks([*divisors, formula], self._blocks)[
            :, : len(self._points)
        ]
        for divisor, line in zip(divisors, vectors, strict=True):
            above, below = line > 0, line < 0
            if above.any() and below.any():
                ends = [int(above.argmax()), int(below.argmax())]
                point = self._follow(formula, divisor, *self._points[ends])
                if point is not None:
                    yield Pole(point, divisor, max(ends) < self._rows)
            elif (sizes := np.abs(line)).min() < TOUCHING * np.median(sizes):
                point = self._approach(formula, divisor, self._points[sizes.argmin()])
                if point is not None:
                    yield Pole(point, divisor, bool(sizes[: self._rows].min() < 30 * sizes.min()))
        if not np.isfinite(values).all():
            yield Pole(self._points[np.isfinite(values).argmin()], None, False)

    def _follow(
        self, formula: Formula, divisor: Formula, above: Array, below: Array
    ) -> Array | None:
        """The divisor's zero between two points, if the formula blows up there."""
        steps, ends = np.linspace(0, 1, lane_count())[:, None], []
        for _ in range(ZOOMS):
            line = above + steps * (below - above)
            crossing = max(int((evaluate(divisor, line) < 0).argmax()), 1)
            above, below = line[crossing - 1 : crossing + 1]
            ends.append([above, below])
        near, nearest = evaluate(formula, np.vstack([ends[1], ends[-1]])).reshape(2, 2)
        return (above + below) / 2 if np.any(np.abs(nearest - near) > JUMP * self._span) else None

    def _approach(self, formula: Formula, divisor: Formula, point: Array) -> Array | None:
        """The zero that a divisor touches near a point, if the formula blows up there."""
        steps = np.linspace(-1, 1, lane_count() - 1)[:, None]
        low, high = self._points.min(axis=0), self._points.max(axis=0)
        for column in divisor.columns[:TOUCHED_COLUMNS]:
            reach, trail = (high - low) / 16 * (np.arange(len(low)) == column), [point]
            for _ in range(ZOOMS):
                line = (trail[-1] + steps * reach).clip(low, high)
                trail.append(
                    line[np.nan_to_num(np.abs(evaluate(divisor, line)), nan=np.inf).argmin()]
                )
                reach = reach / 15
            aside = (trail[-1] + np.outer([-1, 1], reach * 15**3)).clip(low, high)
            nearest, *near = np.abs(evaluate(formula, np.vstack([trail[-1], aside])))
            if nearest > 10 * min(near) + JUMP * self._span:
                return np.asarray(trail[-1])
        return None


def divisors_of(formula: Formula) -> list[Formula]:
    """The parts at whose zeros an operator is infinite."""
    found: list[Formula] = []

    def branch(row: Operator, *operands: _Part) -> _Part:
        whole = Formula.apply(row.name, *(operand.formula for operand in operands))
        first, last = operands[0], operands[-1]
        if row.name in ("/", "log", "log10"):
            found.extend(last.factors)
        elif row.name == "tan":
            found.append(Formula.apply("cos", first.formula))
        elif row.name == "gamma":  # its reciprocal is smooth, and changes sign at each pole
            found.append(Formula.apply("/", Formula.number(1), whole))
        elif row.name == "**":
            *rest, root = last.formula
            if rest or root.op != CONSTANT or root.value < 0:
                found.extend(first.factors)
        if row.name in ("*", "/", "**", "neg", "abs", "sqrt"):
            return _Part(whole, first.factors + (last.factors if row.name == "*" else ()))
        return _Part(whole, (whole,))

    def leaf(whole: Formula) -> _Part:
        return _Part(whole, (whole,) if whole.columns else ())

    formula.fold(lambda node: leaf(Formula.of([node])), branch)
    return list(dict.fromkeys(found))
