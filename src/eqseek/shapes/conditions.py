"""Claims as linear conditions on a formula's values at chosen points.

A rise is a difference of two values, and a bend a difference of three. So the kernels test a
formula on thousands of conditions in one pass, jumps included, and give each one's derivatives by
the constants. A broken condition is a counter-example, and a counter-example is a new condition.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eqseek.data.dataset import Array
from eqseek.data.ranges import DECADES, points_within
from eqseek.data.shape import DERIVATIVES, FINITE, SYMMETRIES, Claim, Shape
from eqseek.expression.formula import FIXED, Formula
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate, evaluate_blocks
from eqseek.model.roles import tagged
from eqseek.shapes.limits import has_pole_beyond, limit_of

# More probes cost more to screen each candidate; fewer leave more for the proofs to refute.
POINTS, LINES, LINE_POINTS, LONE_LINE_POINTS, EQUAL_POINTS = 768, 32, 14, 160, 48
EDGE_STEP = 1e-4  # of a range: the step that tests the slope at its end
ROUNDOFF = 1e-12  # of the values: a smaller breach of an inequality may be the arithmetic's


class Lines(NamedTuple):
    """Points at which to test a claim. A line is in order along the claim's input."""

    claim: Claim
    points: Array  # by line, place and column. For a symmetry, a line is a point and its image


class Conditions:
    """Each row says that `matrix @ values - floors` is not negative, or that it is zero."""

    def __init__(self, shape: Shape, lines: Iterable[Lines]) -> None:
        self.shape, self.lines = shape, tuple(lines)
        blocks = [_stencils(each) for each in self.lines]
        self.points = np.vstack([each.points.reshape(-1, len(shape.box)) for each in self.lines])
        self.matrix = sparse.block_diag(blocks, "csr")
        self.owners = np.repeat(np.arange(len(blocks)), [block.shape[0] for block in blocks])
        claims = [each.claim for each in self.lines]
        sides = [DERIVATIVES.get(claim.kind, (0, 1))[1] * (claim.value or 0.0) for claim in claims]
        self.floors = np.array(sides)[self.owners]
        self.is_equal = np.array([claim.is_equality for claim in claims])[self.owners]
        slacks = [shape.tolerance(claim) / 2 * claim.is_equality for claim in claims]
        self._slacks, self._sizes = np.array(slacks)[self.owners], abs(self.matrix)
        self._blocks = to_blocks(self.points)
        ends = np.cumsum([0, *(each.points[..., 0].size for each in self.lines)]).tolist()
        self._spans = [slice(*pair) for pair in pairwise(ends)]

    def including(self, more: Iterable[Lines]) -> Conditions:
        return Conditions(self.shape, [*self.lines, *more])

    def values(self, formula: Formula) -> Array:
        """At an asymptote's points, those of the limit; NaN unless it is shown to have one."""
        values = evaluate_blocks([formula], self._blocks)[0, : len(self.points)]
        for span, limit in self._limits(formula):
            values[span] = evaluate(limit, self.points[span])
        return values

    def _limits(self, formula: Formula) -> Iterator[tuple[slice, Formula]]:
        """A constant's role in a limit is one more than its place in the formula."""
        for (claim, _), span in zip(self.lines, self._spans, strict=True):
            if claim.kind == "asymptote":
                limit = limit_of(tagged(formula, 1), claim.columns[0], self.shape.box)
                # To fall back from a pole is not what anyone means by levelling off.
                if isinstance(limit, Formula) and not has_pole_beyond(
                    formula, claim.columns[0], self.shape.box
                ):
                    yield span, limit
                else:
                    yield span, Formula.number(np.nan)

    def undefined(self, values: Array) -> Iterator[Claim]:
        for (claim, _), span in zip(self.lines, self._spans, strict=True):
            if not np.isfinite(values[span]).all():
                yield FINITE if claim.kind in DERIVATIVES else claim

    def gaps(self, values: Array) -> Array:
        return np.asarray(self.matrix @ values - self.floors)

    def slacks(self, values: Array) -> Array:
        return np.asarray(self._slacks + ROUNDOFF * (self._sizes @ np.abs(values)))

    def breaches(self, values: Array) -> Array:
        """By how much each row is broken: zero if it is met, or has no value."""
        gaps = self.gaps(values)
        misses = np.where(self.is_equal, np.abs(gaps), -gaps)
        return np.where(misses > self.slacks(values), misses, 0)

    def slopes(self, formula: Formula) -> tuple[Array, Array]:
        """The values; and for each row, the derivatives of its gap by the constants."""
        values, slopes = differentiate(formula, self._blocks, len(self.points))
        for span, limit in self._limits(formula):
            slots, points = [max(node.role - 1, FIXED) for node in limit], self.points[span]
            values[span], own = differentiate(limit, to_blocks(points), len(points), slots)
            slopes[:, span] = np.pad(own, [(0, len(slopes) - len(own)), (0, 0)])
        slopes = np.where(np.isfinite(slopes), slopes, 0).T
        moves = self.matrix @ slopes
        return values, np.where(np.abs(moves) > ROUNDOFF * (self._sizes @ np.abs(slopes)), moves, 0)

    def rows_of(self, claim: Claim) -> Array:
        return np.array([each.claim == claim for each in self.lines])[self.owners]

    def points_of(self, row: int) -> Array:
        start, end = self.matrix.indptr[row : row + 2]
        return np.asarray(self.points[np.sort(self.matrix.indices[start:end])])


def _stencils(lines: Lines) -> sparse.csr_array:
    claim, (count, length, _) = lines.claim, lines.points.shape
    order, side = DERIVATIVES.get(claim.kind, (0, 1))
    weights: list[Array | float] = [[1.0], [-1.0, 1.0], []][order]  # type: ignore[assignment]
    if order == 2:
        x = lines.points[:, :, claim.columns[0]]
        share = (x[:, 1:-1] - x[:, :-2]) / (x[:, 2:] - x[:, :-2])
        weights = [1 - share, -1.0, share]
    if claim.kind in SYMMETRIES:
        order, weights = 1, [1.0, -SYMMETRIES[claim.kind]]
    firsts = np.arange(count * length).reshape(count, length)[:, : length - order]
    firsts = firsts if claim.is_equality or claim.kind in DERIVATIVES else firsts[:0]
    data = side * np.stack([np.broadcast_to(each, firsts.shape) for each in weights], axis=-1)
    places = firsts[..., None] + np.arange(order + 1)
    starts = (order + 1) * np.arange(firsts.size + 1)
    return sparse.csr_array((data.ravel(), places.ravel(), starts), (firsts.size, count * length))


@lru_cache(8)
def probes(shape: Shape) -> Conditions:
    """Conditions that cover the whole box."""
    return Conditions(shape, (line for claim in shape.claims for line in _cover(shape, claim)))


def _cover(shape: Shape, claim: Claim) -> Iterator[Lines]:
    box, columns = np.array(shape.box), list(claim.columns)
    order, others = DERIVATIVES.get(claim.kind, (0, 1))[0], len(box) > len(columns)
    if order:
        steps = _steps(*shape.box[columns[0]], LINE_POINTS if others else LONE_LINE_POINTS)
        points = np.repeat(_scattered(box, LINES if others else 1)[:, None], len(steps), axis=1)
        points[:, :, columns[0]] = steps
        yield from [Lines(claim, points)] * (len(steps) > order)
    elif claim.kind in SYMMETRIES:
        points = _scattered(box, EQUAL_POINTS)
        yield Lines(claim, np.stack([points, claim.mirrored(points)], axis=1))
    elif columns:
        points = _scattered(box, EQUAL_POINTS if others else 1)
        points[:, columns] = claim.at or box[columns, 1]
        yield Lines(claim, points[None])
    else:
        yield Lines(claim, _scattered(box, POINTS if len(box) > 1 else LONE_LINE_POINTS)[None])


def _scattered(box: Array, count: int) -> Array:
    """Corners too, and points on the edges between them, where bounds tend to break first."""
    points, rng = points_within(box, count, 0), np.random.default_rng(0)
    ends = np.where(rng.random(points.shape) < 0.5, *box.T)
    chances = np.resize([0, 1, 0.7], count)[:, None] * (len(box) > 1)
    return np.where(rng.random(points.shape) < chances, ends, points)


def _steps(low: float, high: float, count: int) -> Array:
    is_wide = 0 < DECADES * low < high
    steps = np.linspace(low, high, count // 2 if is_wide else count)
    steps = np.union1d(steps, np.geomspace(low, high, count // 2)[1:-1] if is_wide else [])
    inward = EDGE_STEP * count * (steps[[1 % len(steps), -2 % len(steps)]] - [low, high])
    return np.union1d(steps, inward + np.array([low, high]))
