"""Finds which of a formula's constants differ between the levels of which category.

It is forward selection. A score test ranks every way to add a lookup: in place of a constant,
beside a lookup of another category, or as an offset or a factor of the whole. The best are fitted.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from eqseek.data.categories import Category
from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import product, total
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse, level_slots, lookup, lookups, with_parts
from eqseek.model.model import Model
from eqseek.objectives.objective import Objective
from eqseek.search.subproblems.level_tests import LevelRows, TangentSpace
from eqseek.selection.levels import rough_price
from eqseek.selection.scorer import Scorer

MOST_ADDED, TRIED = 6, 2  # lookups for one formula; and ways that are fitted for each
STEPS = 10  # of each fit
NODE_COST = 1.5  # of the operator and the leaf, for a lookup that takes no constant's place

Build = Callable[[int, bool], Formula]  # from the category's column, and whether to pin it


class _Site(NamedTuple):
    """A place for a lookup."""

    slopes: Array  # of the formula's value, by the lookup's
    build: Build
    is_added: bool
    taken: int | None = None  # a category that it already has


class _Fitted(NamedTuple):
    nll: float
    formula: Formula
    objective: Objective


class LevelEffects:
    """The groups, if there are any, count as one more category while it works."""

    def __init__(self, data: Dataset) -> None:
        self._width, self._categories = data.X.shape[1], dict(data.category_columns)
        self._required = sorted(data.rules.required & set(self._categories))
        if data.groups is not None and len(np.unique(data.groups)) > 1:
            self._categories[self._width] = Category.of_numbers(data.groups)
            X, columns = np.column_stack([data.X, data.groups]), (*data.columns, "")
            data = replace(data, X=X, columns=columns)
        self._scorer = Scorer(replace(data, groups=None, labels=()))
        self._rows = {j: LevelRows(own, data.X[:, j]) for j, own in self._categories.items()}

    def added_to(self, formula: Formula) -> list[Formula]:
        """The formula after each step that paid for itself."""
        fitted, found = self._fit(formula), list[Formula]()
        while fitted.nll < math.inf and len(found) < MOST_ADDED:
            trials = [(self._fit(each), price) for each, price in self._best_ways(fitted)]
            best = min(trials, key=lambda trial: trial[0].nll + trial[1], default=None)
            if best is None or not best[0].nll + best[1] < fitted.nll:
                break
            fitted = best[0]
            found.append(self._without_groups(fitted.formula))
        return [each for each in dict.fromkeys(found) if lookups(each)]

    def _fit(self, formula: Formula) -> _Fitted:
        nll, model, objective = self._scorer.screen([formula], STEPS)[0]
        return _Fitted(nll, model.formula, objective)

    def _without_groups(self, formula: Formula) -> Formula:
        """The scorer gives each group its own values again."""
        found = lookups(formula)
        return with_parts(
            formula, [collapse(e.tree) if e.column == self._width else e.tree for e in found]
        )

    def _best_ways(self, fitted: _Fitted) -> list[tuple[Formula, float]]:
        """Each with its price. A required category that the formula lacks comes first, and free."""
        data, solver = self._scorer.data, self._scorer.solver
        model, objective = Model(fitted.formula), fitted.objective
        values, slopes = solver.slopes(model)
        target, weights = objective.working(data, values, len(slopes))
        weights = weights / solver.scatter(model, objective).level
        span = TangentSpace(fitted.formula, slopes, weights, self._rows)
        residuals = span.outside((target - values) * weights)
        squares, ways = float(residuals @ residuals), []
        lacking = [j for j in self._required if j not in fitted.formula.columns][:1]
        for site in self._sites(fitted.formula, values, slopes) if squares < math.inf else ():
            line = np.nan_to_num(site.slopes * weights)
            for j in (j for j in lacking or self._rows if j != site.taken):
                saved, freedom, is_redundant = span.test(self._rows[j], line, residuals)
                gain = -data.count / 2 * math.log(max(1 - saved / (squares + 1e-300), 1e-12))
                gain = max(gain * min(squares / data.count, 1), saved / 2)
                price = rough_price(2 * gain, freedom) + NODE_COST * site.is_added
                # The likelihood already charges half a nat for each value that it fits.
                if freedom and (gain > price or lacking):
                    build = partial(site.build, j, is_redundant and site.is_added)
                    ways.append((price - gain, build, -1e9 if lacking else price - freedom / 2))
        ways.sort(key=lambda way: way[0])
        most = data.most_constants
        built = ((build(), price) for _, build, price in ways[:TRIED])
        return [(formula, price) for formula, price in built if len(formula.constants) <= most]

    def _sites(self, formula: Formula, values: Array, slopes: Array) -> Iterator[_Site]:
        found, inner = lookups(formula), level_slots(formula)

        def even(value: float, j: int, is_pinned: bool) -> Formula:
            codes = self._categories[j].codes
            if is_pinned:
                return _even_lookup(j, tuple(codes), value, True)
            return _even_lookup(j, tuple(codes), 1.0, False).with_constants([value] * len(codes))

        def instead(slot: int, j: int, _: bool) -> Formula:
            return formula.substitute({slot: even(formula.constants[slot], j, False)})

        def beside(k: int | None, neutral: float, j: int, is_pinned: bool) -> Formula:
            parts, new = [each.tree for each in found], even(neutral, j, is_pinned)
            join = product if neutral else total
            if k is None:
                return join([formula, new])
            return with_parts(formula, [*parts[:k], join([parts[k], new]), *parts[k + 1 :]])

        for slot, line in enumerate(slopes):
            if slot not in inner and formula.slots.count(slot) == 1:
                yield _Site(line, partial(instead, slot), False)
        for k, own in enumerate(found):
            if not own.is_pinned:
                lines = slopes[own.free]
                yield _Site(lines.sum(axis=0), partial(beside, k, 0.0), True, own.column)
                yield _Site(own.values @ lines, partial(beside, k, 1.0), True, own.column)
        yield _Site(np.ones(len(values)), partial(beside, None, 0.0), True)
        yield _Site(values, partial(beside, None, 1.0), True)


@lru_cache(maxsize=64)
def _even_lookup(column: int, codes: tuple[float, ...], value: float, is_pinned: bool) -> Formula:
    """With one value for every level. A tree of many levels is slow to build."""
    return lookup(column, codes, [value] * len(codes), is_pinned)
