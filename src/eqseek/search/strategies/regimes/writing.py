"""Writes pieces as one formula, with jumps between them or with continuous joins."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import step, times, total
from eqseek.expression.formula import Formula
from eqseek.expression.parser import parse
from eqseek.search.strategies.regimes.segmentation import Piece

STRAIGHT = ("level", "line")


class _Chord(NamedTuple):
    """A piece's ends: (c, b) is the one that it is written from, and (x, y) the other."""

    c: float
    b: float
    x: float
    y: float

    @property
    def rise(self) -> float:
        return self.y - self.b

    @property
    def span(self) -> float:
        return self.x - self.c

    @property
    def growth(self) -> float:
        """The logarithm of the ends' ratio; a steep fall, if there is none."""
        return float(np.log(self.y / self.b)) if self.y * self.b > 0 else -5.0

    @property
    def stretch(self) -> float:
        return float(np.log(np.divide(self.x, self.c)))


# Shapes that pass through (c, b), each with its other constants' starts from a chord.
# In them, d stands for x - c, and s for the distance from c.
_SHAPES: dict[str, tuple[str, Callable[[_Chord], tuple[float, ...]]]] = {
    "level": ("b", lambda _: ()),
    "line": ("b + {0}*{d}", lambda z: (z.rise / z.span,)),
    "logarithm": ("b + {0}*log(x/c)", lambda z: (z.rise / z.stretch,)),
    "exponential": ("b*exp({0}*{d})", lambda z: (z.growth / z.span,)),
    "power": ("b*(x/c)**{0}", lambda z: (z.growth / z.stretch,)),
    "proportion": ("b*x/c", lambda _: ()),
    "onset": ("b + {0}*{s}**{1}", lambda z: (z.rise / abs(z.span) ** 1.2, 1.2)),
    "parabola": ("b + {0}*{d}**2", lambda z: (z.rise / z.span**2,)),
    "relaxation": ("b + {0}*(1 - exp({1}*{d}))", lambda z: (z.rise, -2 / z.span)),
}
BENDS = ("proportion", "onset", "parabola", "relaxation")  # no scan fits these; they start as lines
# By side: d and s, as they are, and held at zero beyond the break.
_PLAIN = ("(x - c)", "(c - x)"), ("(x - c)", "(x - c)")
_HELD = ("min(x - c, 0)", "max(c - x, 0)"), ("max(x - c, 0)", "max(x - c, 0)")


def where(column: Formula, limit: float, below: Formula, above: Formula) -> Formula:
    return Formula.apply("where", column, Formula.number(limit), below, above)


def hinge(name: str, column: Formula, place: float) -> Formula:
    """max(x - c, 0) or min(x - c, 0)."""
    return step(f"{name}(u - v, 0)").compose(column, Formula.constant(place))


def jumping(pieces: Sequence[Piece], column: Formula, origin: float) -> Formula:
    """Each piece with constants of its own. `origin` is where the column is counted from."""
    formula = _alone(pieces[-1], column, origin)
    for piece in pieces[-2::-1]:
        formula = where(column, piece.x[1], _alone(piece, column, origin), formula)
    return formula


def _alone(piece: Piece, column: Formula, origin: float) -> Formula:
    z = _Chord(piece.x[0], piece.y[0], piece.x[1], piece.y[1])
    counted = Formula.apply("-", column, Formula.number(origin)) if origin else column
    if piece.kind == "level":
        return times(z.b)
    a, start = _SHAPES[piece.kind][1](z)[0], np.float64(z.c)
    text, u, b = {
        "line": ("v*u + w", counted, z.b - a * (start - origin)),
        "logarithm": ("v*log(u) + w", column, z.b - a * np.log(start)),
        "exponential": ("w*exp(v*u)", counted, z.b * np.exp(-a * (start - origin))),
        "power": ("w*u**v", column, z.b * start**-a),
    }[piece.kind]
    return step(text).compose(u, times(a), times(float(b)))


def joined(pieces: Sequence[Piece], column: Formula) -> Iterator[Formula]:
    """The pieces, meeting at breaks that are constants to fit. Only two may be curved."""
    kinds = [piece.kind for piece in pieces]
    if ("level", "level") in pairwise(kinds):
        return
    if set(kinds) <= set(STRAIGHT):
        yield _broken_line(pieces, column)
    elif len(pieces) == 2 and "level" in kinds and {*kinds} & {"power", "logarithm"}:
        side = 1 - kinds.index("level")
        held = Formula.apply(("min", "max")[side], column, Formula.constant(pieces[0].x[1]))
        yield _alone(pieces[side], held, 0)
    elif len(pieces) == 2 and {*kinds} != {"level", "proportion"}:
        yield _two_shapes(*pieces).compose(column)


def _broken_line(pieces: Sequence[Piece], column: Formula) -> Formula:
    """One piece, level if there is such a one, with a hinge at each break."""
    slopes = [(piece.y[1] - piece.y[0]) / (piece.x[1] - piece.x[0]) for piece in pieces]
    kinds, breaks = [piece.kind for piece in pieces], [piece.x[1] for piece in pieces[:-1]]
    if kinds[-2:] == ["line", "level"] and kinds[:-2] in ([], ["level"]):
        # A ramp to a plateau, whose offset may then turn out to be zero.
        held = column
        for name, place in zip(("max", "min")[-len(breaks) :], breaks, strict=True):
            held = Formula.apply(name, held, Formula.constant(place))
        return total([times(slopes[-2], held), times(pieces[-1].y[0] - slopes[-2] * breaks[-1])])
    own = kinds.index("level") if "level" in kinds else 0
    terms = [times(slopes[own], column)] * (kinds[own] == "line")
    terms.append(times(pieces[own].y[0] - slopes[own] * pieces[own].x[0]))
    for k, place in enumerate(breaks):
        change, name = slopes[k + 1] - slopes[k], "max" if k >= own else "min"
        terms.append(times(change if k >= own else -change, hinge(name, column, place)))
    return total(terms)


def _two_shapes(left: Piece, right: Piece) -> Formula:
    c, sides = left.x[1], ((left, 0), (right, 1))
    levels = [piece.y[0] for piece, _ in sides if piece.kind == "level"]
    b = levels[0] if levels else (left.y[1] + right.y[0]) / 2
    starts = [
        start
        for piece, side in sides
        for start in _SHAPES[piece.kind][1](_Chord(c, b, piece.x[side], piece.y[side]))
    ]
    form, values = _form(left.kind, right.kind), [c, b, *starts]
    return form.with_constants(values[int(place)] for place in form.constants)


@lru_cache(maxsize=len(_SHAPES) ** 2)
def _form(*kinds: str) -> Formula:
    """Each constant's value is its place among c, b and the shapes' own."""
    names, texts, is_held = ["c", "b"], [], "level" in kinds
    for side, kind in enumerate(kinds):
        text = _SHAPES[kind][0]
        own = [f"a{side}{k}" for k in range(2) if f"{{{k}}}" in text]
        d, s = (_HELD if is_held else _PLAIN)[side]
        texts += [text.format(*own, d=d, s=s)] * (kind != "level")
        names += own
    text = texts[0] if is_held else "where(x < c, {}, {})".format(*texts)
    return parse(text, ["x"], {name: k for k, name in enumerate(names)})
