"""The nonlinear factors that rate laws are commonly built from, with their prices and starts.

They are to a rate what the catalogue's standard models are to a curve. Any other factor can be
found too, by the plain search's proposers, and pays for its nodes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.dynamics.search.terms import Factor, kind_of
from eqseek.expression.assembly import times
from eqseek.expression.formula import Formula
from eqseek.expression.parser import parse
from eqseek.expression.ties import untied
from eqseek.expression.user_functions import Functions
from eqseek.selection.description_length import structure_cost
from eqseek.selection.form_penalty import form_penalty

Starts = Callable[..., Iterable[Sequence[float]]]  # from the values of each column that it reads

MOST_PAIRED = 6  # columns, beyond which no family of two is tried
MOST_FREQUENCIES = 200


def _size(x: Array) -> float:
    return float(np.abs(x).max())


def _scales(x: Array) -> list[float]:
    """Sizes at which a curve in x might turn."""
    return [_size(x) * share for share in (0.012, 0.04, 0.11, 0.27, 0.6, 1.4, 4.0)]


def _offsets(x: Array) -> list[tuple[float]]:
    return [(scale - min(x.min(), 0),) for scale in _scales(x)]


def _midpoints(x: Array) -> list[float]:
    return [float(x.min() + share * np.ptp(x)) for share in (0.07, 0.3, 0.55, 0.85)]


def _hills(power: int) -> Starts:
    return lambda x: [(scale**power,) for scale in _scales(x)[:-1]]


def _switches(x: Array) -> Iterable[Sequence[float]]:
    return product((2.7, 5.3), _midpoints(x)) if x.min() > 0 else ()


def _rates(x: Array) -> list[tuple[float]]:
    return [(sign * rate / np.ptp(x),) for sign in (-1, 1) for rate in (0.7, 2, 5, 12)]


def _steps(x: Array) -> list[tuple[float, float]]:
    slopes = [sign * rate / np.ptp(x) for sign in (-1, 1) for rate in (3, 9)]
    return [(slope, -slope * middle) for slope, middle in product(slopes, _midpoints(x))]


def _widths(x: Array) -> list[tuple[float]]:
    return [(rate / _size(x),) for rate in (1.1, 2.3, 4.5, 9)]


def _ratios(x: Array, y: Array) -> list[tuple[float]]:
    return [(share * _size(x) / _size(y),) for share in (0.1, 0.4, 1.5, 6)]


def _frequencies(t: Array) -> list[tuple[float]]:
    """From one cycle in all, to one in five samples."""
    cycles = np.arange(1, min(len(np.unique(t)) / 5, MOST_FREQUENCIES / 4), 0.25)
    return [(float(math.tau * count / np.ptp(t)),) for count in cycles]


def _phases(t: Array) -> list[tuple[float, float]]:
    angles = product(_frequencies(t), (0.4, 1.45, 2.5))
    starts = ((w, math.remainder(phase - w * t.mean(), math.pi)) for (w,), phase in angles)
    # A fit moves a constant in proportion to its size, so none starts near zero.
    return [(w, math.copysign(max(abs(phase), 0.3), phase)) for w, phase in starts]


class Family(NamedTuple):
    text: str  # over the columns u and v, with the constants a and b
    cost: float  # nats, beside those for choosing its columns
    starts: Starts = lambda *_: [()]

    @property
    def form(self) -> Formula:
        return _parsed(self.text)

    def factors(self, X: Array, columns: Sequence[int], width: int) -> Iterator[Factor]:
        form = self.form.with_columns(dict(enumerate(columns)))
        like = Factor.of(form, self.cost + len(columns) * math.log(width))
        for start in self.starts(*X.T[list(columns)]):
            yield like.moved(dict(zip(_BLANKS.values(), map(float, start), strict=False)))


_BLANKS = {"a": 1.25, "b": 1.75}
_ANGLES = (Family("sin(u)", 3.0), Family("cos(u)", 3.5))
_RARE_ANGLES = (
    Family("sin(u)*cos(u)", 5.5), Family("sin(u)**2", 6.0), Family("cos(u)**2", 6.5),
    Family("tan(u)", 6.5), Family("cos(u)/sin(u)", 7.0), Family("1/cos(u)", 8.0),
    Family("1/sin(u)", 8.0),
)  # fmt: skip
OF_ONE = (
    *_ANGLES, *_RARE_ANGLES,
    Family("log(u)", 3.5), Family("abs(u)", 4.0), Family("tanh(u)", 5.5),
    Family("1/(a + u)", 2.0, _offsets),  # Michaelis-Menten, Monod, Holling's second type
    Family("1/(a + u**2)", 3.0, _hills(2)),  # Hill's, and Holling's third type
    Family("1/(a + u**3)", 5.5, _hills(3)), Family("1/(a + u**4)", 5.5, _hills(4)),
    Family("u**a/(b**a + u**a)", 5.0, _switches), Family("1/(b**a + u**a)", 5.0, _switches),
    Family("1/(a + u)**2", 6.0, _offsets), Family("1/sqrt(a + u**2)", 7.0, _hills(2)),
    Family("exp(a*u)", 3.5, _rates), Family("1/(1 + exp(a*u + b))", 4.5, _steps),
    Family("tanh(a*u)", 5.5, _widths), Family("sin(a*u)", 7.0, _widths),
    Family("cos(a*u)", 7.5, _widths), Family("log(a + u)", 6.0, _offsets),
    Family("u**a", 3.0, lambda x: [(-0.6,), (0.35,), (0.7,), (1.4,), (2.5,)] * bool(x.min() >= 0)),
    Family("exp(-a/u)", 6.0, lambda x: [(k * _size(x),) for k in (0.3, 2, 12) if x.min() > 0]),
    Family("exp(-a*u**2)", 7.0, lambda x: [(w * w,) for (w,) in _widths(x)]),
)  # fmt: skip
OF_TWO = (  # in which the order of the columns does not matter
    Family("sin(u - v)", 4.0), Family("cos(u - v)", 5.0), Family("sin(u + v)", 7.0),
    Family("1/(u + v)", 4.0), Family("1/(u + a*v)", 4.0, _ratios),
    Family("sqrt(u**2 + v**2)", 5.5), Family("1/(u**2 + v**2)**1.5", 7.0),
)  # fmt: skip
OF_ORDERED_TWO = (
    Family("sqrt(u - v)", 6.0),
    *(
        Family(f"{first.text}*{second.text.replace('u', 'v')}", first.cost + second.cost - 1)
        for k, first in enumerate(_ANGLES)
        for second in (*_ANGLES[k:], *_RARE_ANGLES)
    ),
)
OF_TIME = (
    Family("sin(a*u)", 2.0, _frequencies), Family("cos(a*u)", 2.0, _frequencies),
    Family("sin(a*u + b)", 2.0, _phases), Family("exp(a*u)", 3.5, _rates),
    Family("1/(a + u)", 4.0, _offsets),
)  # fmt: skip


@cache
def _parsed(text: str) -> Formula:
    return parse(text, ["u", "v"], _BLANKS)


def own_factors(X: Array, columns: Sequence[int], functions: Functions) -> Iterator[Factor]:
    """The user's functions, of each column as it is and scaled. Further operands are constants."""
    for function, column in product(functions, columns):
        x, cost = Formula.variable(column), function.row.cost + math.log(len(columns))
        for (rate,) in _widths(X[:, column]):
            rest = [
                Formula.constant((1 + k / 3) / rate, 1 + k) for k in range(1, function.row.arity)
            ]
            yield Factor.of(function(x, *rest), cost)
            if not rest:
                yield Factor.of(function(times(rate, x)), cost + 1)


def common_factors(X: Array, columns: Sequence[int], time: int | None) -> Iterator[Factor]:
    """Each family on each choice of columns, at each of its starts."""
    paired = columns if len(columns) <= MOST_PAIRED else ()
    for families, choices in (
        (OF_ONE, combinations(columns, 1)),
        (OF_TWO, combinations(paired, 2)),
        (OF_ORDERED_TWO, permutations(paired, 2)),
    ):
        for chosen, family in product(choices, families):
            yield from family.factors(X, chosen, len(columns))
    for family in OF_TIME if time is not None else ():
        yield from family.factors(X, [time or 0], 1)


@cache
def _prices() -> dict[bytes, float]:
    families = (*OF_ORDERED_TWO, *OF_TWO, *OF_ONE)
    return {kind_of(untied(family.form).skeleton): family.cost for family in families}


def priced(formula: Formula, X: Array, width: int) -> Factor:
    """Any factor, at its family's price if it has one, or else at the plain prior's."""
    factor = Factor.of(formula, structure_cost(formula, width) + form_penalty(formula, X))
    known = _prices().get(factor.kind, math.inf) + len(formula.columns) * math.log(width)
    return factor._replace(cost=min(factor.cost, known))
