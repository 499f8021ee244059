"""Proves or refutes claims about a formula, for every point of a box.

A bound on a derivative is shown by its natural interval extension, as written and factored, and by
the mean-value form; a box on which it is monotone is reduced to its worst face. Symmetry is shown
by exact algebra. A counter-example is one to three points, whose values anyone can check.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial, reduce
from itertools import takewhile

import numpy as np

from eqseek.data.dataset import Array
from eqseek.data.shape import DERIVATIVES, FINITE, SYMMETRIES, Claim, Shape
from eqseek.expression import intervals
from eqseek.expression.assembly import variables
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate
from eqseek.model.model import Model
from eqseek.shapes.algebra import Algebra, Bounds, Sum
from eqseek.shapes.conditions import Conditions, Lines, probes
from eqseek.shapes.enclosing import Boxes, at_points, enclose
from eqseek.shapes.limits import limit_of
from eqseek.shapes.subdivision import Decision, Open, centres, subdivide

# Of subdivision, for each claim; and the work that the average one may take, which limits those of
# a long formula. They come to about a tenth of a second.
ROUNDS, ROUND_WORK = 30, 30_000
FEW_GROUPS, FEW_ROUNDS = 8, 6
BLOW_UP = 1e6  # times its size elsewhere: a formula this large, where it may divide by zero, does
SUSPECTS = 12  # of the open boxes, around which a counter-example is sought in each round
STEPS = np.array([0.1, 1e-2, 1e-3, 1e-4, 1e-6])  # as shares of the range, between its points
FAR = 1e12  # times its range: where an input shows that a formula misses its limit
PROVED, UNDECIDED = Decision("proved"), Decision("undecided")

# From some points that may break a claim, and the widths of their boxes, to points that do.
Refute = Callable[[Array, Array], Array | None]


@lru_cache(256)
def prove_groups(model: Model, shape: Shape, rounds: int) -> list[dict[Claim, Decision]]:
    """For each group. Many are tried at once, with the range of each constant as an input's."""
    count, own = len(model.indices), model.table[:, model.local]
    if count > FEW_GROUPS:
        ends = tuple(zip(own.min(axis=0).tolist(), own.max(axis=0).tolist(), strict=True))
        formula = model.spread(np.zeros((0, len(shape.box))), np.zeros(0, int))[0]
        together = prove(formula, replace(shape, box=shape.box + ends), FEW_ROUNDS)
        if all(each.status == "proved" for each in together.values()):
            return [together] * count
    return [prove(model.of_group(group), shape, rounds) for group in range(count)]


@np.errstate(all="ignore")
def prove(formula: Formula, shape: Shape, rounds: int) -> dict[Claim, Decision]:
    try:
        return _Prover(formula, shape, rounds).outcomes()
    except RecursionError:  # hundreds of operators deep
        return dict.fromkeys(shape.claims, UNDECIDED)


class _Prover:
    def __init__(self, formula: Formula, shape: Shape, rounds: int) -> None:
        self._formula, self._shape, self._rounds = formula, shape, rounds
        self._box, self._algebra = np.array(shape.box), Algebra()
        self._probes = probes(shape)
        self._values = self._probes.values(formula)

    def outcomes(self) -> dict[Claim, Decision]:
        """Derivatives say nothing across a pole, so the rest wait on the formula being finite."""
        found = {FINITE: self._finite(self._formula, self._box)}
        for claim in self._shape.claims[1:]:
            points = self._broken(self._probes, claim) if claim.kind != "asymptote" else None
            if points is not None:
                found[claim] = Decision("refuted", points)
            elif claim.kind in ("through", "asymptote"):
                found[claim] = self._point(claim) if claim.at else self._asymptote(claim)
            else:
                own = self._symmetry(claim) if claim.kind in SYMMETRIES else self._bound(claim)
                is_moot = own.status == "proved" and found[FINITE].status != "proved"
                found[claim] = UNDECIDED if is_moot else own
        return found

    def _broken(self, conditions: Conditions, claim: Claim) -> Array | None:
        """The points of its worst broken row, if intervals bear that out."""
        is_probes = conditions is self._probes
        values = self._values if is_probes else conditions.values(self._formula)
        breaches = conditions.breaches(values) * conditions.rows_of(claim)
        breaches[~np.isfinite(breaches)] = 0
        if not breaches.any():
            return None
        points = conditions.points_of(row := int(breaches.argmax()))
        low, high = enclose(self._formula, at_points(points)).bounds
        doubt = np.sum(high - low) + self._shape.tolerance(claim) * claim.is_equality
        return points if breaches[row] > doubt else None

    def _finite(self, formula: Formula, box: Array) -> Decision:
        sizes = np.abs(self._values[np.isfinite(self._values)])
        huge = BLOW_UP * max(np.quantile(sizes, 0.9) if len(sizes) else 0, self._shape.size)

        def test(boxes: Boxes) -> Open:
            boxes = boxes[:, :, ~enclose(formula, boxes).is_defined]
            if not boxes.size:
                return Open(boxes, np.zeros(0))
            points = np.hstack([centres(boxes), boxes[:, 0], boxes[:, 1]]).T
            sizes = np.nan_to_num(np.abs(evaluate(formula, points)), nan=np.inf, posinf=np.inf)
            is_small = np.all(
                np.ptp(boxes, axis=1) <= 0.01 * np.ptp(box, axis=1)[:, None] + idle, 0
            )
            is_pole = np.isinf(sizes) | (np.tile(is_small, 3) & (sizes > huge))
            worst = points[[np.argmax(sizes * is_pole)]] if is_pole.any() else None
            return Open(boxes, sizes.reshape(3, -1).max(axis=0), None, worst)

        idle = np.where(np.isin(range(len(box)), formula.columns), 0, np.inf)[:, None]
        return subdivide(box, formula.columns, test, range(self._rounds))

    @cached_property
    def _whole(self) -> Sum:
        return self._algebra.read(self._formula)

    def _bound(self, claim: Claim) -> Decision:
        order, side = DERIVATIVES[claim.kind]
        gap = self._whole - (claim.value or 0)
        for _ in range(order):
            gap = self._algebra.slope(gap, claim.columns[0])
        test = _SignTest(gap * side, self._formula.columns, partial(self._refute, claim))

        def as_written(boxes: Boxes) -> Open:
            """The algebra multiplies out c*(x - a), which is then no longer zero at a."""
            gaps = side * (enclose(self._formula, boxes).bounds - (claim.value or 0))
            boxes = boxes[..., gaps.min(axis=0) < 0]
            return test(boxes) if boxes.size else Open(boxes, np.zeros(0))

        found = self._subdivide(self._box, test if order else as_written)
        is_smooth = order < 2 or found.status != "proved" or self._has_no_cusp(claim.columns[0])
        return found if is_smooth else UNDECIDED

    def _refute(self, claim: Claim, middles: Array, widths: Array) -> Array | None:
        order, points = DERIVATIVES.get(claim.kind, (0, 1))[0], middles[:, None]
        if order:
            low, high = self._box[column := claim.columns[0]]
            shares = np.tile(STEPS * (high - low), (len(middles), 1))
            reach = np.column_stack([shares, widths[:, column]]).reshape(-1, 1)
            points = np.repeat(points, len(STEPS) + 1, axis=0).repeat(order + 1, axis=1)
            ends = (points[:, :1, column] + reach * [-1, 1]).clip(low, high)
            points[:, :, column] = np.linspace(ends[:, 0], ends[:, 1], order + 1).T
        return self._broken(Conditions(self._shape, [Lines(claim, points)]), claim)

    def _subdivide(self, box: Array, test: Callable[[Boxes], Open]) -> Decision:
        most = self._algebra.work + self._rounds * ROUND_WORK
        rounds = takewhile(lambda _: self._algebra.work < most, range(self._rounds))
        return subdivide(box, self._formula.columns, test, rounds)

    def _has_no_cusp(self, column: int) -> bool:
        """A root has one only where its argument turns back at zero, as in sqrt(x**2)."""
        algebra = self._algebra

        def test(edge: Sum, slope: Sum, boxes: Boxes) -> Open:
            bounds = Bounds(algebra, boxes)
            boxes = boxes[..., intervals.has_zero(bounds(edge)) & intervals.has_zero(bounds(slope))]
            return Open(boxes, np.zeros(boxes.shape[2]))

        for edge in list(algebra.edges):
            slope = algebra.slope(edge, column)
            low, high = Bounds(algebra, self._box[:, :, None])(slope)[:, 0]
            own = partial(test, edge, slope)
            if low < 0 < high and self._subdivide(self._box, own) != PROVED:
                return False
        return True

    def _point(self, claim: Claim) -> Decision:
        inputs, box = variables(len(self._box)), self._box.copy()
        for column, x in zip(claim.columns, claim.at, strict=True):
            inputs[column], box[column] = Formula.number(x), x
        formula = self._formula.compose(*inputs)
        found = self._finite(formula, box)
        return self._equal(formula, claim, box) if found.status == "proved" else found

    def _equal(self, formula: Formula, claim: Claim, box: Array) -> Decision:
        """Whether it has the claim's value throughout a box."""
        value, tolerance = claim.value or 0.0, self._shape.tolerance(claim)

        def refute(middles: Array, _: Array) -> Array | None:
            low, high = enclose(formula, at_points(middles)).bounds
            misses = np.maximum(low - value, value - high)
            return middles[[misses.argmax()]] if misses.max() > tolerance else None

        miss = self._algebra.factored(self._algebra.read(formula) - value)
        tests = (_SignTest(miss * side + tolerance, formula.columns, refute) for side in (1, -1))
        sides = (self._subdivide(box, test) for test in tests)
        return max(sides, key=lambda each: ("proved", "undecided", "refuted").index(each.status))

    def _asymptote(self, claim: Claim) -> Decision:
        """A counter-example is a point far out."""
        (column,), box = claim.columns, self._box.copy()
        limit = limit_of(self._formula, column, self._shape.box)
        box[column] = FAR * (np.abs(box[column]).max() or 1)
        if isinstance(limit, Formula):
            return PROVED if claim.value is None else self._equal(limit, claim, box)
        return Decision("refuted", box.mean(axis=1)[None]) if limit else UNDECIDED

    def _symmetry(self, claim: Claim) -> Decision:
        mirrored = claim.reflected(self._formula, len(self._box))
        if (found := self._finite(mirrored, self._box)).points is not None:
            return Decision("refuted", claim.mirrored(found.points))
        difference = self._algebra.read(mirrored) - self._whole * SYMMETRIES[claim.kind]
        return UNDECIDED if self._algebra.factored(difference) else found


class _SignTest:
    """Whether a sum is nowhere negative in each of some boxes. The cheapest way is tried first."""

    def __init__(self, gap: Sum, columns: list[int], refute: Refute) -> None:
        self._gap, self._algebra, self._columns, self._refute = gap, gap.algebra, columns, refute

    @cached_property
    def _factored(self) -> Sum:
        return self._algebra.factored(self._gap)

    @cached_property
    def _slopes(self) -> list[Sum]:
        return [self._algebra.slope(self._gap, column) for column in self._columns]

    def __call__(self, boxes: Boxes) -> Open:
        bounds = Bounds(self._algebra, boxes)
        low, high = bounds(self._gap)
        if low.min() < 0:
            other = bounds(self._factored)
            low, high = np.maximum(low, other[0]), np.minimum(high, other[1])
        is_open = low < 0
        if not is_open.any() or (boxes.shape[2] == 1 and high[0] >= 0 and self._columns):
            return Open(boxes[..., is_open], -low[is_open])
        return self._closer(boxes[..., is_open], np.isfinite(high - low)[is_open])

    def _closer(self, boxes: Boxes, is_bounded: Array) -> Open:
        middles, columns = centres(boxes), self._columns
        slopes = list(map(Bounds(self._algebra, boxes), self._slopes))
        at_middles = Bounds(self._algebra, at_points(middles.T))(self._gap)
        reaches = [
            intervals.multiply(slope, intervals.subtract(boxes[k], intervals.point(middles[k])))
            for k, slope in zip(columns, slopes, strict=True)
        ]
        is_open = ~(is_bounded & (reduce(intervals.add, reaches, at_middles)[0] >= 0))
        urgency = np.where(is_bounded | (at_middles[1] < 0), -at_middles[1], 0)
        suspects = np.flatnonzero(is_open & (urgency >= 0))
        suspects = suspects[np.argsort(-urgency[suspects], kind="stable")[:SUSPECTS]]
        widths = np.ptp(boxes[..., suspects], axis=1)
        found = self._refute(middles.T[suspects], widths.T) if len(suspects) else None
        smears, boxes = np.zeros(middles.shape), boxes.copy()
        for k, slope, reach in zip(columns, slopes, reaches, strict=True):
            rises, falls = is_bounded & (slope[0] >= 0), is_bounded & (slope[1] <= 0)
            boxes[k] = np.where(rises, boxes[k, 0], np.where(falls, boxes[k, 1], boxes[k]))
            smears[k] = np.where(rises | falls, 0, reach[1] - reach[0])
        return self._on_faces(
            Open(boxes[..., is_open], urgency[is_open], smears[:, is_open], found)
        )

    def _on_faces(self, found: Open) -> Open:
        """Boxes that were reduced to faces may now pass, or be the same."""
        if found.counter_example is not None or not len(found.urgency) or found.smears is None:
            return found
        bounds = Bounds(self._algebra, found.boxes)
        low = np.maximum(bounds(self._gap)[0], bounds(self._factored)[0])
        keys = found.boxes[self._columns].reshape(-1, len(low))
        kept = np.unique(keys, axis=1, return_index=True)[1] if len(keys) else np.zeros(1, int)
        kept = kept[low[kept] < 0]
        corners = kept[~found.smears[:, kept].any(axis=0)][:SUSPECTS]
        points = found.boxes[:, 0, corners].T
        broken = self._refute(points, 0 * points) if len(corners) else None
        return Open(found.boxes[..., kept], found.urgency[kept], found.smears[:, kept], broken)
