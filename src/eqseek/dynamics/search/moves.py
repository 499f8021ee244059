"""Local moves on a fitted system: drop a term, tie two constants, or make one exact.

Each is a linear constraint on the constants. The fit's covariance predicts what it would cost, so
that only promising moves are integrated, and it shifts the other constants to make up for it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.search.terms import Shape, Term, TermSum
from eqseek.dynamics.search.unknowns import Equations
from eqseek.dynamics.search.variants import replaced, snapped
from eqseek.fitting.gauss_newton import invert

HOPELESS = 25.0  # nats: a move that is predicted to lose more is not tried
ALIKE = 0.35  # in logarithms: constants this near may be one, before any fit says so
FINE = 1e-4  # a coefficient with a smaller error may be exactly one

Move = tuple[float, Equations]  # with the nats that it is predicted to lose


class Neighbourhood:
    def __init__(self, equations: Equations, fit: SystemFit, temper: float) -> None:
        self.equations, self.temper = equations, temper
        # A coefficient goes by its size, though the fit may have taken its constant below zero.
        sizes = {-abs(c) for equation in equations for c in equation.coefficients}
        signs = np.array([-1.0 if value in sizes else 1.0 for value in fit.system.constants])
        self.values: list[float] = (signs * fit.system.constants).tolist()
        self.root = signs[:, None] * invert(fit.precision_root)[0]
        self.errors = dict(zip(map(abs, self.values), fit.errors.tolist(), strict=True))
        self.places = [(j, *pair) for j, each in enumerate(equations) for pair in each.pairs]

    def moves(self) -> list[Equations]:
        """From the most promising."""
        found = [*self.drops(), *self._ties(), *self._balances(), *self._ones(), *self._snaps()]
        return [new for loss, new in sorted(found, key=lambda move: move[0]) if loss < HOPELESS]

    def _constrained(
        self, weights: Mapping[float, float], target: float
    ) -> tuple[float, dict[float, float]]:
        """The loss and the new values, if this weighted sum of constants is to be `target`."""
        line = np.array([weights.get(value, 0.0) for value in self.values])
        miss, spread = line @ self.values - target, line @ self.root
        if not spread.any():
            return (0.0 if line.any() else math.inf), {value: value for value in self.values}
        shifted = self.values - self.root @ spread * miss / (spread @ spread)
        loss = self.temper * miss**2 / (spread @ spread) / 2
        return float(loss), dict(zip(self.values, shifted.tolist(), strict=True))

    def _moved(self, values: Mapping[float, float]) -> Equations:
        moved = (equation.moved(values).pairs for equation in self.equations)
        return tuple(TermSum.of(pair for pair in pairs if pair[1]) for pairs in moved)

    def drops(self) -> Iterator[Move]:
        """A coefficient that is tied takes all its terms with it."""
        for size in dict.fromkeys(abs(c) for _, _, c in self.places if abs(c) != 1):
            loss, values = self._constrained({size: 1}, 0)
            yield loss * (self.errors.get(size, 0) < math.inf), self._moved(values | {size: 0.0})

    def _ties(self) -> Iterator[Move]:
        pairs = []
        for (j, first, a), (k, second, b) in combinations(self.places, 2):
            is_difference = j == k and a * b < 0 and _is_linear(first) and _is_linear(second)
            if is_difference or (j != k and first.shape == second.shape):
                pairs.append((abs(a), abs(b)))
            if first.factor and second.factor and first.factor.kind == second.factor.kind:
                pairs += zip(first.constants, second.constants, strict=True)
        for a, b in dict.fromkeys(pair for pair in pairs if len({*pair, 1.0}) == 3):
            loss, values = self._constrained({a: 1, b: -1}, 0)
            yield loss, self._moved(values | {b: values.get(a, a)})

    def _balances(self) -> Iterator[Move]:
        """What one state loses by a term, several others gain; or one gains twice as much."""
        shapes: dict[Shape, list[tuple[int, Term, float]]] = {}
        for place in self.places:
            shapes.setdefault(place[1].shape, []).append(place)
        for places in shapes.values():
            for j, term, c in places:
                others = [b for k, _, b in places if k != j and abs(b) not in (abs(c), 1)]
                sums = [*combinations(others, 2), *combinations(others, 3)]
                for shares in (
                    *([-b for b in each] for each in sums),
                    *([math.copysign(b, c)] * 2 for b in others),
                ):
                    weights = {abs(c): -math.copysign(1, c)}
                    for share in shares:
                        weights[abs(share)] = weights.get(abs(share), 0) + math.copysign(1, share)
                    loss, values = self._constrained(weights, 0)
                    if loss < HOPELESS and abs(c) != 1:
                        rest = [pair for pair in self.equations[j].pairs if pair != (term, c)]
                        new = TermSum.of([*rest, *((term, share) for share in shares)])
                        whole = (*self.equations[:j], new, *self.equations[j + 1 :])
                        yield loss, tuple(each.moved(values) for each in whole)

    def _ones(self) -> Iterator[Move]:
        """Under noise a coefficient near one stays fitted, unless it says that x' is just v."""
        sizes = [
            abs(c)
            for j, term, c in self.places
            if self.errors.get(abs(c), math.inf) < FINE
            or (len(self.equations[j].terms) == 1 and _is_linear(term) and 0 < c != 1)
        ]
        moves = [(*self._constrained({size: 1}, 1), size) for size in dict.fromkeys(sizes)]
        near = [size for loss, _, size in moves if loss < HOPELESS and abs(size - 1) < ALIKE]
        if len(near) > 1:
            yield -1.0, self._moved(dict.fromkeys(near, 1.0))
        yield from (
            (loss, self._moved(values | {size: 1.0}))
            for loss, values, size in moves
            if size in near
        )

    def _snaps(self) -> Iterator[Move]:
        for factor in dict.fromkeys(term.factor for _, term, _ in self.places):
            for new in snapped(factor) if factor else ():
                assert factor
                yield (
                    0.0,
                    tuple(
                        TermSum(tuple(replaced(each.terms, factor, new)), each.coefficients).merged
                        if any(term.factor == factor for term in each.terms)
                        else each
                        for each in self.equations
                    ),
                )


def _is_linear(term: Term) -> bool:
    return term.factor is None and [power for _, power in term.powers] == [1]


def with_ties(equations: Equations) -> Equations:
    """With one value for the like constants of like terms, wherever two are near."""
    values: dict[float, float] = {}
    places = [(j, *pair) for j, each in enumerate(equations) for pair in each.pairs]
    for (j, first, a), (k, second, b) in combinations(places, 2):
        pairs = [(abs(a), abs(b))] if j != k and first.shape == second.shape and a * b < 0 else []
        if first.factor and second.factor and first.factor.skeleton == second.factor.skeleton:
            pairs += zip(first.constants, second.constants, strict=True)
        for old, new in pairs:
            if old * new > 0 and abs(math.log(old / new)) < ALIKE and 1 not in (old, new):
                values.setdefault(new, values.get(old, old))
    return tuple(equation.moved(values) for equation in equations)
