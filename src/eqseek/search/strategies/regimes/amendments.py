"""Gives a change of regime to a formula that has been fitted, on any of the table's columns.

Its derivatives stand in for refitting it, so each place for a break costs one projection.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import product, step, times, total, variables
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.operators import Operator
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate
from eqseek.model.breaks import LEAST_ROWS, between, gaps
from eqseek.search.strategies.regimes.segmentation import thinned
from eqseek.search.strategies.regimes.writing import hinge, where

MOST_GAPS = 20  # that are tried on each column
SPLIT_CONSTANTS = 8  # a formula with more is not fitted apart on two sides
CLAMPED_SHARES = (0.2, 0.45)  # of the rows, that a clamp starts by holding
SHARP = 0.05  # of its height: how far a smooth step is from a jump, on average, if it may be one
RIDGE = 1e-9  # for constants that one side does not determine


class Amendments:
    """The best break of each sort for one formula."""

    def __init__(self, base: Formula, data: Dataset, weights: Array, columns: Sequence[int]):
        self.base, self.data, self.weights = base, data, weights
        self.values, slopes = differentiate(base, to_blocks(data.X), len(data))
        self.slopes, self.residuals = slopes * weights, (data.y - self.values) * weights
        self.breaks = [(j, place) for j in columns for place in _places(data.X[:, j])]
        self.offsets = np.array([data.X[:, j] - place for j, place in self.breaks])

    def __iter__(self) -> Iterator[Formula]:
        if self.breaks and np.isfinite(self.residuals + self.slopes.sum(axis=0)).all():
            yield from self._terms()
            if self.base.columns:
                yield from self._clamps()
                yield from self._split()
                yield from self._sharpened()

    def _terms(self) -> Iterator[Formula]:
        """A step or a hinge, as a term and as a factor."""
        base, weights = self.base, self.weights
        basis = np.linalg.qr(np.vstack([weights, *self.slopes]).T)[0]
        left = self.residuals - basis @ (basis.T @ self.residuals)
        shapes = {
            "where": self.offsets > 0,
            "max": np.maximum(self.offsets, 0),
            "min": np.minimum(self.offsets, 0),
        }
        for name, shape in shapes.items():
            for is_factor in (False, True) if base.columns else (False,):
                lines = shape * (weights * self.values if is_factor else weights)
                squares = np.sum(lines**2, axis=1)
                new = np.maximum(squares - np.sum((lines @ basis) ** 2, axis=1), RIDGE * squares)
                overlaps = lines @ left
                best = np.nan_to_num(overlaps**2 / new).argmax()
                (j, place), size = self.breaks[best], overlaps[best] / new[best]
                column = Formula.variable(j)
                if name == "where" and is_factor:
                    yield product([base, where(column, place, times(1), times(1 + size))])
                elif name == "where":
                    yield total([base, where(column, place, times(0), times(size))])
                else:
                    term = times(size, hinge(name, column, place))
                    yield step("u*(1 + v)" if is_factor else "u + v + w").compose(
                        base, term, times(0)
                    )

    def _clamps(self) -> Iterator[Formula]:
        """The formula with its value, or one of its columns, held at a floor or a ceiling."""
        base, data = self.base, self.data
        for share in CLAMPED_SHARES:
            for name, quantile in (("max", share), ("min", 1 - share)):
                if len(base.columns) > 1:
                    yield Formula.apply(name, base, times(float(np.quantile(data.y, quantile))))
                for j in base.columns:
                    place, inputs = np.quantile(data.X[:, j], quantile), variables(data.X.shape[1])
                    limit = Formula.constant(
                        float(place), int(base.nodes["role"].max(initial=0)) + 1
                    )
                    inputs[j] = Formula.apply(name, inputs[j], limit)
                    yield base.compose(*inputs)

    def _sharpened(self) -> Iterator[Formula]:
        """With a jump in place of each function or ratio that has hardly more than two values."""

        def branch(row: Operator, *operands: Formula) -> Formula:
            whole = Formula.apply(row.name, *operands)
            if (row.arity > 1 and row.name != "/") or len(whole.columns) != 1:
                return whole
            column = self.data.X[:, whole.columns[0]]
            ordered, values = np.sort(column), evaluate(whole, self.data.X)[np.argsort(column)]
            (low, high), size = values[[0, -1]].tolist(), np.ptp(values)
            count = int(np.sum(np.abs(values - low) < np.abs(values - high)))
            steps = np.where(np.arange(len(values)) < count, low, high)
            if not (count and np.mean(np.abs(values - steps)) < SHARP * size < np.inf):
                return whole
            place = between(*ordered[count - 1 : count + 1].tolist())
            return where(Formula.variable(whole.columns[0]), place, times(low), times(high))

        if (sharp := self.base.fold(lambda node: Formula.of([node]), branch)) != self.base:
            yield sharp

    def _split(self) -> Iterator[Formula]:
        """The formula on both sides, each with its own constants: the scan of Chow's test."""
        base, count = self.base, len(self.slopes)
        if not 0 < count <= SPLIT_CONSTANTS or base.nodes["role"].max() > FREE:
            return
        lines = np.vstack([self.slopes, self.residuals])
        lines /= np.linalg.norm(lines, axis=1, keepdims=True) + 1e-300
        is_below = self.offsets < 0
        products = (lines[:, None] * lines).reshape(-1, lines.shape[1]).T
        moments = (np.array([is_below, ~is_below]) @ products).reshape(2, -1, count + 1, count + 1)
        normal, pulls = moments[..., :-1, :-1] + RIDGE * np.eye(count), moments[..., :-1, -1:]
        gains = np.sum(pulls * np.linalg.solve(normal, pulls), axis=(0, 2, 3))
        fewest = np.minimum(is_below.sum(axis=1), (~is_below).sum(axis=1))
        j, place = self.breaks[np.argmax(gains * (fewest >= count + LEAST_ROWS))]
        yield where(Formula.variable(j), place, base, base)


def extremes(formula: Formula) -> list[Formula]:
    """For where(x < c, f, g), min(f, g) and max(f, g).

    Along one column, a join is written so that its break is a constant, which has an error.
    """
    name, operands = formula.split()
    if name != "where" or formula.nodes["role"].max() > FREE or len(formula.columns) < 2:
        return []
    return [Formula.apply(each, *operands[2:]) for each in ("min", "max")]


def _places(column: Array) -> list[float]:
    ordered = np.sort(column)
    return [between(*ordered[k - 1 : k + 1].tolist()) for k in thinned(gaps(ordered), MOST_GAPS)]
