"""The steps of a local search over sums. Each is chosen by a score test, and then fitted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.assembly import product, times, total
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.lookups import level_slots, lookups
from eqseek.expression.operators import Operator
from eqseek.fitting.gauss_newton import invert
from eqseek.fitting.shrinkage import USUAL_EFFECT
from eqseek.kernels.evaluate import evaluate_blocks
from eqseek.model.model import Model
from eqseek.model.sums import SCALES, as_sum, is_long_sum, summands
from eqseek.search.sums.terms import Bends, on_scale
from eqseek.selection.fit import Fit
from eqseek.selection.proposer import Problem
from eqseek.selection.scorer import Scorer
from eqseek.trees.columns import UsableColumns

MOST_COLUMNS, OFFERED = 120, 5
TERM_SIZE = 3  # a sign, a coefficient and a product
KEPT_SHARES = (1.0, 0.7, 0.4)  # of the columns that there is room for
BENDS = 0.2  # the share of the terms tried that are new functions; the others are products
FRUGALITY = (0.7, 1.8)  # nats that a step charges for each node, drawn from here
PRODUCT_SIZE = 16  # of a term that may take a further factor
WEAK = 2.0  # a chi-square for each node, below which a term may not repay its cost
DROPPING = 0.6  # the chance that a task begins by dropping a term


class SumMoves:
    def __init__(self, scorer: Scorer, problem: Problem, columns: UsableColumns) -> None:
        self.scorer, self._objective, self._data = scorer, scorer.objectives[0], scorer.data
        self._room, self._operators = problem.max_size, problem.operators
        self._columns = columns.relevant(MOST_COLUMNS)
        scaled = (on_scale(scale, self._data, j) for scale in SCALES for j in self._columns)
        self._plain = [each for each in dict.fromkeys(scaled) if self._is_allowed(each)]
        self._bends = Bends(self._data, self._columns)
        self._scored = lru_cache(256)(lambda formula: scorer.score(formula, self._objective))

    def shortest(self, formulas: Sequence[Formula]) -> Fit | None:
        fits = filter(None, map(self._scored, formulas))
        return min(fits, key=lambda fit: fit.length, default=None)

    def promising(self, formulas: Sequence[Formula]) -> list[Formula]:
        """From the shortest description, and only a few: each is dear to refine."""
        fits = sorted(filter(None, map(self._scored, formulas)), key=lambda fit: fit.length)
        return [fit.formula for fit in fits[:OFFERED]]

    def of_every_column(self, scale: str) -> Iterator[Formula]:
        """Ridge regression on them all, and then on ever fewer of those with the most effect."""
        terms = [on_scale(scale, self._data, j) for j in self._columns]
        if not all(map(self._is_allowed, terms)) or (scale != "u" and max(map(len, terms)) == 1):
            return
        spreads = dict(zip(terms, self._values(terms).std(axis=1).tolist(), strict=True))
        sizes = np.array([len(term) + TERM_SIZE for term in terms])
        most = min((self._room - 1) / sizes.mean(), len(terms), self._data.most_constants - 1)
        formula = self._ridged(terms)
        for count in dict.fromkeys(int(share * most) for share in KEPT_SHARES):
            if count < 1:
                return
            if count < len(terms):
                effects = np.abs(formula.constants[:-1]) * [spreads[term] for term in terms]
                terms = [terms[k] for k in np.sort(np.argsort(-effects, kind="stable")[:count])]
                formula = self._ridged(terms)
            yield _tidied(formula)

    def _ridged(self, terms: Sequence[Formula]) -> Formula:
        level = times(self._objective.baseline(self._data))
        model = Model(total([*(times(0.0, term) for term in terms), level]))
        return self.scorer.solver.fit_quickly([model], self._objective, 0, 4)[0][0].formula

    def step(self, fit: Fit, rng: np.random.Generator, tries: int, is_first: bool) -> Fit | None:
        """A term more, or a further column within a term; or a term less."""
        if is_first and rng.random() < DROPPING:
            fit = self._without_weakest(fit, rng) or fit
        for _ in range(3):
            if len(fit.formula) + TERM_SIZE + 4 > self._room:
                fit = self._without_weakest(fit, rng) or fit
        grown = self._grown(fit, rng, tries)
        found = self._fitted(grown) if grown else None
        pruned = found and self._without_weakest(found, rng, WEAK)
        return pruned if found and pruned and pruned.length < found.length else found

    def _fitted(self, formula: Formula) -> Fit | None:
        found = self.scorer.solver.fit_quickly([Model(formula)], self._objective, 0, 3)[0][0]
        return self._scored(_tidied(found.formula))

    def _without_weakest(
        self, fit: Fit, rng: np.random.Generator, bar: float = np.inf
    ) -> Fit | None:
        """By Wald's chi-square for each node, with some chance in it. None if none is so weak."""
        parts, first, strengths = list(summands(fit.formula)), 0, []
        if not is_long_sum(fit.formula, 2):
            return None
        scores = np.nan_to_num((fit.model.parameters / fit.root.errors) ** 2)
        for _, part in parts:
            own = scores[first] if part.constants and part.columns else np.inf
            strengths.append((own + 1) / (len(part) + 1) * rng.lognormal(0, 0.7))
            first += len(part.constants)
        if not min(strengths) < bar:
            return None
        del parts[int(np.argmin(strengths))]
        return self._fitted(_joined(parts))

    def _grown(self, fit: Fit, rng: np.random.Generator, tries: int) -> Formula | None:
        formula, room = fit.formula, self._room - len(fit.formula)
        values, slopes = self.scorer.solver.slopes(fit.model)
        terms = [each for each in self._terms(formula, rng, tries) if len(each) + TERM_SIZE <= room]
        # A shift within a function can become a linear function of a further column.
        inner = _shifts(formula) if room > TERM_SIZE else []
        draws = tries // 4 * bool(inner)
        pairs = rng.integers([[max(len(inner), 1)], [len(self._columns)]], size=(2, draws))
        slots, columns = np.take(inner, pairs[0]).astype(int), np.take(self._columns, pairs[1])
        widened = slopes[slots] * self._data.X[:, columns].T
        lines = np.vstack([self._values(terms), widened]) if terms else widened
        if not len(lines):
            return None
        sizes = np.array([*map(len, terms), *[1] * draws]) + TERM_SIZE
        gains = self._gains(fit, values, slopes, lines) - rng.uniform(*FRUGALITY) * sizes
        if (best := int(np.argmax(np.nan_to_num(gains, nan=-np.inf)))) < len(terms):
            has_level = any(not part.columns for _, part in summands(formula))
            return total(
                [formula, times(0.0, *_factors(terms[best])), *[times(0.0)] * (not has_level)]
            )
        slot, column = int(slots[best - len(terms)]), int(columns[best - len(terms)])
        linear = total([times(formula.constants[slot]), times(0.0, Formula.variable(column))])
        return formula.substitute({slot: linear})

    def _terms(self, formula: Formula, rng: np.random.Generator, tries: int) -> list[Formula]:
        """Columns, new functions of them, and products of those with each other and old terms."""
        count = max(int(BENDS * tries), 1)
        bends = (self._bends.draw(rng) for _ in range(count))
        plain = [self._plain[k] for k in rng.permutation(len(self._plain))[:count]]
        atoms = [*plain, *filter(self._is_allowed, bends)]
        old = [_body(part) for _, part in summands(formula) if part.columns]
        parents = [each for each in old if len(each) <= PRODUCT_SIZE and not lookups(each)]
        parents += map(
            Formula.variable, sorted({*formula.columns} & {*self._columns}) or self._columns
        )
        pairs = rng.integers([len(parents), len(atoms)], size=(max(tries - len(atoms), 0), 2))
        return [*atoms, *(product([parents[j], atoms[k]]) for j, k in pairs.tolist())]

    def _gains(self, fit: Fit, values: Array, slopes: Array, lines: Array) -> Array:
        """The evidence for each line, with the other constants free to follow."""
        target, weights = self._objective.working(self._data, values, len(fit.root))
        lines = lines - lines.mean(axis=1, keepdims=True)
        priors = np.einsum("ij,ij->i", lines, lines) / len(values) / USUAL_EFFECT**2
        lines *= weights
        basis = (slopes * weights).T @ invert(fit.precision_root)[0]
        mimicked, misses = lines @ basis, (target - values) * weights
        new = np.maximum(np.einsum("ij,ij->i", lines, lines) - np.sum(mimicked**2, axis=1), 0)
        # The prior holds the old coefficients back, so the residuals still lean along their terms.
        pulls = lines @ misses - mimicked @ (misses @ basis)
        return np.asarray((pulls**2 / (new + priors) - np.log1p(new / priors)) / 2)

    def _values(self, terms: Sequence[Formula]) -> Array:
        return evaluate_blocks(terms, self.scorer.solver.blocks)[:, : len(self._data)]

    def _is_allowed(self, term: Formula) -> bool:
        return term.operators <= self._operators


def _shifts(formula: Formula) -> list[int]:
    """The places of the constants within terms that do not multiply anything."""
    scales, terms = level_slots(formula), as_sum(formula)

    def branch(row: Operator, *slots: int) -> int:
        scales.update(slots if row.name in ("*", "/", "**") else ())
        return FIXED

    slots = formula.leaf_slots()
    formula.fold(lambda _: next(slots), branch)
    return [slot for slot in terms.others if slot not in scales] if terms else []


def _factors(term: Formula) -> list[Formula]:
    name, parts = term.split()
    return [each for part in parts for each in _factors(part)] if name == "*" else [term]


def _body(term: Formula) -> Formula:
    """Without its coefficient."""
    return product(each for each in _factors(term) if each.columns)


def _joined(parts: Sequence[tuple[int, Formula]]) -> Formula:
    return total(part if sign > 0 else Formula.apply("neg", part) for sign, part in parts)


def _tidied(formula: Formula) -> Formula:
    """With the level last, and the terms in the order of their columns."""
    parts = list(summands(formula))
    return _joined(sorted(parts, key=lambda pair: (not pair[1].columns, pair[1].columns)))
