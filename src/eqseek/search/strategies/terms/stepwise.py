"""Best-first search over sums of a library's terms, by adding and dropping one at a time."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import times
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array
from eqseek.search.strategies.terms.library import Library
from eqseek.search.strategies.terms.projection import FittedSums, Term, fit, scan

BATCH, MOST_TERMS = 24, 12
# Nats for each factor of e in the loss. Low ones try cheap sums first, and high ones close sums.
GREEDS = (0.7, 2.0, 8.0)
FOLLOWED, VARIED = 4, 7  # of a batch: the best moves at each greed, and changes at random
DRAWN_SIZES = (1, 2, 2, 3, 3, 4, 6, 10)
PRIOR_SLOPE = 1.5  # by which a term's cost lowers its chance of being drawn
MERIT_SLOPE = 0.4  # by which what a term saves raises its chance of being kept
LEAST_FLOOR, TYPICAL = 1e-29, 0.2  # a law's loss is about this share of what rounding could explain
SHARPEST = 1e-7  # the least share of the squares that a scan can tell from none
PRUNE = -1 - MOST_TERMS  # the move that drops every idle term. Move -1 - k drops the kth

Terms = tuple[Term, ...]


class CandidateSum(NamedTuple):
    terms: Terms
    cost: float
    loss: float
    constants: int
    coefficients: tuple[float, ...]
    savings: tuple[float, ...]  # what each term takes off the loss, given the others
    needed: Terms

    def written(self, library: Library, scales: Array | float = 1.0) -> list[Formula]:
        """Its terms, with their coefficients times `scales`."""
        sizes = library.sizes[[term.place for term in self.terms]]
        pairs = zip((self.coefficients / sizes * scales).tolist(), self.terms, strict=True)
        return [times(value, *library.factors(*term)) for value, term in pairs]


class Stepwise:
    def __init__(self, library: Library, target: Array, rng: np.random.Generator) -> None:
        """`target` is weighted, and of length one."""
        self.library, self._target, self._rng = library, target, rng
        self.floor = LEAST_FLOOR  # the loss that the table's rounding could explain
        self.most_constants = math.inf  # of a sum that is worth extending
        self._sums: list[CandidateSum] = []
        self._records = np.zeros((0, 3))  # their costs, losses and constants
        self._moves = np.zeros((0, 6))  # the same three as foreseen; the parent, place and slide
        self._seen: set[frozenset[int]] = set()
        self._losses: set[int] = set()
        self._chances = np.cumsum(np.exp(-PRIOR_SLOPE * library.costs))
        self._constants = library.constants.tolist()
        self._prices = np.column_stack([library.costs, np.zeros(len(library)), library.constants])

    def advance(self) -> None:
        """Fit a batch of sums, and note where each could lead."""
        batch = [*self._followed(), *self._varied()] if self._sums else [()]
        sizes = self._rng.choice(DRAWN_SIZES, 3 * BATCH).tolist()
        batch += self._new(map(self._drawn, sizes), BATCH - len(batch))
        if not batch:
            return
        fitted, first = fit(self.library, self._target, batch), len(self._sums)
        if new := [k for k in range(len(batch)) if self._record(fitted, k)]:
            self._records = np.vstack([self._records, [own[1:4] for own in self._sums[first:]]])
            moves = self._shorter(first, fitted.savings[new]), self._longer(first, fitted, new)
            self._moves = np.vstack([self._moves, *moves])

    def best(self, greed: float) -> CandidateSum | None:
        return self._sums[int(self._lengths(self._records, greed).argmin())] if self._sums else None

    def _lengths(self, records: Array, greed: float) -> Array:
        """Each constant takes back what it could gain by meeting one row."""
        costs, losses, constants = records.T[:3]
        logs = np.log(np.maximum(losses, TYPICAL * self.floor))
        return np.asarray(costs + greed * logs * (1 - constants / len(self._target)))

    def _record(self, fitted: FittedSums, k: int) -> bool:
        """Sums with the same loss say the same thing in other words."""
        terms, loss = fitted.sums[k], float(fitted.losses[k])
        key = round(1e5 * math.log(loss + 1e-300)) if loss < math.inf else None
        if key is None or (key in self._losses and loss > self.floor):
            return False
        self._losses.add(key)
        cost, _, constants = self._prices[[term.place for term in terms]].sum(axis=0).tolist()
        own = k, slice(len(terms))
        coefficients, savings = (tuple(each[own].tolist()) for each in fitted[2:4])
        needed = tuple(t for j, t in enumerate(terms) if savings[j] > loss + self.floor)
        self._sums.append(
            CandidateSum(terms, cost, loss, int(constants), coefficients, savings, needed)
        )
        return True

    def _shorter(self, first: int, savings: Array) -> Array:
        sums, pruned = self._sums[first:], []
        drops = [(k, j, t.place) for k, own in enumerate(sums) for j, t in enumerate(own.terms)]
        owners, slots, places = np.array(drops, int).reshape(-1, 3).T
        records = self._records[first + owners] - self._prices[places]
        records[:, 1] += savings[owners, slots]
        for k, own in enumerate(sums, first):
            if len(own.needed) < len(own.terms) - 1:
                cost, _, constants = self._prices[[term.place for term in own.needed]].sum(axis=0)
                pruned.append([cost, own.loss, constants, k, PRUNE, 0])
        return np.vstack(
            [np.column_stack([records, first + owners, -1 - slots, 0 * slots]), *pruned]
        )

    def _longer(self, first: int, fitted: FittedSums, new: list[int]) -> Array:
        library, (_, losses, constants) = self.library, self._records[first:].T
        owners = np.flatnonzero((losses > TYPICAL * self.floor) & (constants < self.most_constants))
        if not len(owners):
            return self._moves[:0]
        left, slides = scan(library, fitted, [new[k] for k in owners])
        least = SHARPEST + TYPICAL * self.floor / losses[owners, None]
        logs, costs = (
            np.log(np.fmin(left + least, 2), dtype=np.float32),
            library.costs.astype(np.float32),
        )
        each, moves = np.arange(len(owners)), []
        slides = np.hstack([np.zeros((len(owners), 1)), slides])
        for greed in (*GREEDS, *GREEDS):
            places = (costs + np.float32(greed) * logs).argmin(axis=1)
            logs[each, places] = np.inf
            records = self._records[first + owners] + self._prices[places]
            records[:, 1] *= np.fmin(left[each, places], 1)
            slide = slides[each, np.maximum(places + 1 - library.first_family, 0)]
            moves.append(np.column_stack([records, first + owners, places, slide]))
        return np.vstack(moves)

    def _new(self, sums: Iterable[Terms], count: int) -> list[Terms]:
        """The first so many that have not been tried."""

        def is_new(terms: Terms) -> bool:
            key, before = frozenset([term.place for term in terms]), len(self._seen)
            constants = sum([self._constants[place] for place in key])
            if len(key) == len(terms) <= MOST_TERMS and constants <= self.most_constants + 1:
                self._seen.add(key)
            return len(self._seen) > before

        return list(islice(filter(is_new, sums), count))

    def _followed(self) -> list[Terms]:
        chosen, is_open = [], np.ones(len(self._moves), bool)

        def made(k: int) -> Terms:
            is_open[k], (parent, place, slide) = False, self._moves[k, 3:].tolist()
            own, place = self._sums[int(parent)], int(place)
            if place >= 0:
                return (*own.terms, self._term(place, slide))
            return own.needed if place == PRUNE else own.terms[: -1 - place] + own.terms[-place:]

        for greed in GREEDS:
            chosen += self._new(map(made, np.argsort(self._lengths(self._moves, greed))), FOLLOWED)
        self._moves = self._moves[is_open]
        return chosen

    def _varied(self) -> list[Terms]:
        """Good sums, with some terms changed for cheap ones."""
        rng, chosen = self._rng, []
        for greed in rng.choice(GREEDS, 2 * VARIED):
            luck = 2 * greed * rng.gumbel(size=len(self._sums))
            parent = self._sums[int(np.argmin(self._lengths(self._records, greed) - luck))]
            # Junk makes up for other junk, so the terms that save most are likeliest to be right.
            merits = MERIT_SLOPE * np.log(np.add(parent.savings, 1e-300))
            order = np.argsort(-merits - rng.gumbel(size=len(merits)))
            kept = order[: 1 + int(rng.random() ** 1.5 * max(len(order) - 1, 0))].tolist()
            chosen.append((*(parent.terms[k] for k in kept), *self._drawn(int(rng.integers(3)))))
        return self._new(chosen, VARIED)

    def _drawn(self, count: int) -> Terms:
        """Cheap terms. A law's odd term may only show once all its plain ones are out."""
        places = self._chances.searchsorted(self._rng.random(count) * self._chances[-1])
        return tuple(map(self._term, dict.fromkeys(places.tolist())))

    def _term(self, place: int, slide: float = 0.0) -> Term:
        _, _, rate, reach, centre = self.library.members[place].item()
        return Term(place, rate * math.exp(slide * reach), centre)
