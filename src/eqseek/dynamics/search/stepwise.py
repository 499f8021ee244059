"""Beam search over sums of terms, for one equation.

A step screens the whole library against what a fit has left, and then fits the few best terms in
full, inner constants included. Terms are dropped as well as added, so a step can undo a wrong one.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from eqseek.dynamics.search.library import RateLibrary, Regressors, monomials, scores
from eqseek.dynamics.search.prices import Known, Prices, strengths_cost
from eqseek.dynamics.search.projection import LinearProblem, Projector
from eqseek.dynamics.search.terms import Factor, Term, TermSum
from eqseek.dynamics.search.variants import replaced, snapped, widened

MOST_TERMS = 10
OVERSHOOT = 2  # terms beyond the best equation's: a term may be of no use until another has come
# Of each step's best terms, those that are fitted: monomials, fixed factors, and those with
# constants inside, whose screening is the roughest.
PLAIN_TRIALS, FIXED_TRIALS, FREE_TRIALS, SHARING_TRIALS = 3, 2, 6, 2
BASE_SHARE = 0.3  # of the steps, at most: those from small polynomials, whatever their own merit
LEADERS = 3  # equations, in each sweep, whose every term is swapped


class ScoredRate(NamedTuple):
    equation: TermSum
    squares: float
    nll: float
    cost: float
    length: float

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(term.factor for term in self.equation.terms if term.factor))


class RatePool:
    """The best fit so far of each form that was tried for one equation."""

    def __init__(
        self, regression: LinearProblem, prices: Prices, others: Sequence[TermSum]
    ) -> None:
        self.regression, self.prices, self.known = regression, prices, Known.of(others)
        self.projector, self.work = Projector(regression), 0
        self.fits: dict[object, ScoredRate] = {}
        self._failed: set[object] = set()
        self.most_constants = max(len(regression.target) - 2, 1)

    def fit(self, terms: Sequence[Term], promise: float = math.inf) -> ScoredRate | None:
        """A form is fitted again only if this start has a `promise` of fewer squares."""
        terms = list(dict.fromkeys(terms))
        key = _key(terms)
        old = self.fits.get(key)
        if key in self._failed or (old and not (key[1] and promise < 0.99 * old.squares)):
            return old
        if len(terms) + key[1] > self.most_constants:
            return None
        self.work += 1
        found = self.projector.fit(terms)
        cost = self.prices.of_terms(found.equation.terms, self.known) if found else math.inf
        if not found or cost == math.inf:
            self._failed |= set() if key[1] else {key}
            return old
        count = len(found.strengths)
        cost += strengths_cost(found.strengths, self.regression.level(found.squares, count))
        nll = self.regression.nll(found.squares, count)
        new = ScoredRate(found.equation, found.squares, nll, cost, nll + cost)
        if old is None or new.length < old.length:
            self.fits[key] = new
        return self.fits[key]

    def ranked(self) -> list[ScoredRate]:
        return sorted(self.fits.values(), key=attrgetter("length"))

    def without_each(self, scored: ScoredRate) -> list[ScoredRate]:
        terms = scored.equation.terms
        found = (self.fit(terms[:k] + terms[k + 1 :]) for k in range(len(terms)))
        return [each for each in found if each]

    def prune(self, scored: ScoredRate | None) -> None:
        """Backward elimination."""
        while scored and scored.equation.terms:
            scored = min(self.without_each(scored), key=lambda each: each.length, default=None)

    def snap(self, scored: ScoredRate) -> None:
        for factor in scored.factors:
            for new in snapped(factor):
                self.fit(replaced(scored.equation.terms, factor, new))


def _key(terms: Sequence[Term]) -> tuple[object, int]:
    inner = {value for term in terms for value in term.constants}
    return tuple(sorted([term.shape for term in terms])), len(inner)


class RateSearch:
    def __init__(self, pool: RatePool, library: RateLibrary) -> None:
        self.pool, self.library = pool, library
        self._extended: set[object] = set()
        self._varied: set[object] = set()

    def run(self, seeds: Iterable[TermSum], work: float, deadline: float) -> None:
        """Search until so many fits are made, or the clock reads `deadline`."""
        pool = self.pool
        for seed in (TermSum(), *seeds):
            pool.prune(pool.fit(seed.terms))
        for _ in self._steps(work):
            if pool.work >= work or time.monotonic() > deadline:
                return

    def _steps(self, work: float) -> Iterator[None]:
        pool = self.pool
        yield from self._sweep(1)
        for degree in (1, 2, 3):  # from above, since terms that cancel are useless one by one
            terms = [Term(each) for each in monomials(pool.prices.columns, degree)]
            if len(terms) <= 2 * MOST_TERMS and (whole := pool.fit(terms)):
                pool.prune(whole)
                for richer in sorted(self._extend(whole), key=lambda each: each.squares)[:2]:
                    pool.prune(richer)
                yield
        trials = PLAIN_TRIALS + FIXED_TRIALS + FREE_TRIALS
        for terms in islice(self._bases(), int(BASE_SHARE * work / trials)):
            self._extend(pool.fit(terms))
            yield
        width, before = 1, -1
        while pool.work > before or width < MOST_TERMS:
            width, before = width + 1, pool.work
            yield from self._sweep(width)

    def _bases(self) -> list[list[Term]]:
        """Sums of a few low monomials, from the cheapest."""
        prices = self.pool.prices
        lowest = sorted(self.library.multipliers, key=prices.of_monomial)[:MOST_TERMS]
        sums = [chosen for count in (1, 2, 3) for chosen in combinations(lowest, count)]
        sums.sort(key=lambda chosen: sum(map(prices.of_monomial, chosen)))
        return [[Term(each) for each in chosen] for chosen in sums]

    def _sweep(self, width: int) -> Iterator[None]:
        """Extend the best of each size. Polynomials keep places, or flexible terms take all."""
        pool, size = self.pool, 0
        while size < MOST_TERMS:
            ranked = pool.ranked()
            if not ranked or size >= len(ranked[0].equation.terms) + OVERSHOOT + (size < 4):
                break
            own = [each for each in ranked if len(each.equation.terms) == size]
            plain = (each for each in own if not each.factors)
            for scored in (*own[:width], *islice(plain, (width + 1) // 2)):
                for child in sorted(self._extend(scored), key=lambda each: each.length)[:2]:
                    pool.without_each(child)
                yield
            size += 1
        ranked = pool.ranked()
        closest = min(ranked, key=lambda each: each.nll + each.cost / 2, default=None)
        for scored in filter(None, (*ranked[: min(width, LEADERS)], closest)):
            self._vary(scored)
            for rest in pool.without_each(scored):
                self._extend(rest)
                yield

    def _extend(self, scored: ScoredRate | None) -> list[ScoredRate]:
        if scored is None or not _is_new(scored, self._extended):
            return []
        pool, terms, columns = self.pool, scored.equation.terms, self.library.columns
        if not pool.projector.fit(terms, steps=0):
            return []
        span = pool.projector.span()
        is_fixed = ~columns.is_plain & (columns.inner == 0)
        groups = [(columns.is_plain, PLAIN_TRIALS), (is_fixed, FIXED_TRIALS)]
        trials = self._trials(columns, span, [*groups, (columns.inner > 0, FREE_TRIALS)])
        if scored.factors:
            shared = self.library.sharing(scored.factors)
            trials += self._trials(shared, span, [(shared.inner == 0, SHARING_TRIALS)])
        found = (pool.fit([*terms, term], promise) for term, promise in trials)
        return [each for each in found if each]

    def _trials(
        self, columns: Regressors, span: np.ndarray, groups: list[tuple[np.ndarray, int]]
    ) -> list[tuple[Term, float]]:
        squares, lengths = scores(columns, span, self.pool.regression)
        places = [k for among, count in groups for k in columns.best(lengths, among, count)]
        return [(columns.term(k), float(squares[k])) for k in places]

    def _vary(self, scored: ScoredRate) -> None:
        if not _is_new(scored, self._varied):
            return
        pool = self.pool
        pool.snap(scored)
        for factor in scored.factors:
            for new in widened(factor, pool.prices, pool.regression.X):
                if wider := pool.fit(replaced(scored.equation.terms, factor, new)):
                    pool.without_each(wider)


def _is_new(scored: ScoredRate, seen: set[object]) -> bool:
    count = len(seen)
    seen.add((_key(scored.equation.terms), scored.squares))
    return len(seen) > count
