"""Refuses shape constraints that no formula could meet together."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, permutations
from typing import NamedTuple

from eqseek.data.dataset import Dataset
from eqseek.data.knowledge import Knowledge
from eqseek.data.shape import DERIVATIVES, SYMMETRIES, Claim, Shape
from eqseek.errors import InputError

MOST_IMAGES = 64  # of the given points, under the symmetries

Clash = tuple[Claim, ...]


class _Point(NamedTuple):
    at: dict[int, float]
    value: float
    sources: Clash  # the claims that it follows from


def read_shape(known: Knowledge, data: Dataset) -> Shape:
    shape = Shape.of(known, data)
    for clash in (*_among_trends(shape), *_with_symmetries(shape), *_among_points(shape)):
        *others, last = (repr(shape.text(claim)) for claim in dict.fromkeys(clash))
        listed = f"{', '.join(others)} and {last} together" if others else last
        raise InputError(
            f"no formula that varies can be {listed} over the working range; "
            "drop or change a constraint, or narrow the range"
        )
    return shape


def _among_trends(shape: Shape) -> Iterator[Clash]:
    for rising in shape.of_kind("increasing"):
        yield from ((rising, c) for c in shape.of_kind("decreasing") if c[1] == rising[1])


def _with_symmetries(shape: Shape) -> Iterator[Clash]:
    for claim in shape.of_kind("odd", "even"):
        low, high = shape.box[claim.columns[0]]
        own = [c for c in shape.claims if c.columns == claim.columns]
        yield from ((claim, c) for c in own if (claim.kind, c.kind) == ("odd", "even"))
        if claim.kind == "even" and low < 0 < high:
            yield from ((claim, c) for c in own if c.kind in ("increasing", "decreasing"))
        if claim.kind == "odd" and low < 0 < high:
            bounds = shape.of_kind("at least", "at most")
            yield from ((claim, c) for c in bounds if DERIVATIVES[c.kind][1] * (c.value or 0) >= 0)
    for claim in shape.of_kind("symmetric"):
        lows, highs = zip(*(shape.box[k] for k in claim.columns), strict=True)
        for a, b in permutations(claim.columns) if max(lows) < min(highs) else ():
            both = Claim("increasing", (a,)), Claim("decreasing", (b,))
            yield from [(claim, *both)] * (set(both) <= set(shape.claims))


def _points(shape: Shape) -> list[_Point]:
    """Those that are given, the zeros of odd formulas, and the images of both."""
    points = [
        _Point(dict(zip(c.columns, c.at or [0.0], strict=True)), c.value or 0.0, (c,))
        for c in shape.of_kind("through", "odd")
    ]
    for at, value, sources in points:  # it grows
        for claim in shape.of_kind(*SYMMETRIES):
            swapped = dict(zip(claim.columns, claim.columns[::-1], strict=True))
            turn = 1 if claim.kind == "symmetric" else -1
            image = {swapped.get(k, k): x * turn if k in swapped else x for k, x in at.items()}
            new = _Point(image, value * SYMMETRIES[claim.kind], (*sources, claim))
            if len(points) < MOST_IMAGES and all(new[:2] != old[:2] for old in points):
                points.append(new)
    return points


def _among_points(shape: Shape) -> Iterator[Clash]:
    points = _points(shape)
    for a, b in combinations(points, 2):
        if a.value != b.value and not _apart(a, b):
            yield a.sources + b.sources
    inside = [
        p for p in points if all(shape.box[k][0] <= x <= shape.box[k][1] for k, x in p.at.items())
    ]
    for bound in shape.of_kind("at least", "at most"):
        side, end = DERIVATIVES[bound.kind][1], bound.value or 0.0
        yield from ((*p.sources, bound) for p in inside if side * (p.value - end) < 0)
    for a, b in permutations(inside, 2):
        rises = [
            Claim("increasing" if b.at[k] > a.at[k] else "decreasing", (k,)) for k in _apart(a, b)
        ]
        if b.value < a.value and set(rises) <= set(shape.claims):
            yield (*a.sources, *b.sources, *rises)
    for bend in shape.of_kind("convex", "concave"):
        yield from _against_bend(bend, inside, shape.tolerance(bend))


def _against_bend(bend: Claim, points: list[_Point], tolerance: float) -> Iterator[Clash]:
    (column,) = bend.columns
    along = sorted((p for p in points if column in p.at), key=lambda p: p.at[column])
    for a, b, c in combinations(along, 3):
        if _apart(a, b) == _apart(b, c) == _apart(a, c) == [column]:
            share = (b.at[column] - a.at[column]) / (c.at[column] - a.at[column])
            sag = a.value + share * (c.value - a.value) - b.value
            if DERIVATIVES[bend.kind][1] * sag < -tolerance:
                yield (*a.sources, *b.sources, *c.sources, bend)


def _apart(a: _Point, b: _Point) -> list[int]:
    """The columns in which two points must differ."""
    return [k for k in a.at if b.at.get(k, a.at[k]) != a.at[k]]
