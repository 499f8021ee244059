"""Bands that allow for doubt about the form, by Bayesian model averaging.

The front, and the pick's rivals and alternatives, have tempered weights. A share of the pick's
weight goes to the pick plus a smooth discrepancy, which stands for the forms that were never met.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from eqseek.data.categories import Category
from eqseek.data.dataset import SCANNED_ROWS, Array
from eqseek.data.ranges import read_ranges
from eqseek.result import bands
from eqseek.result.levels import are_unseen
from eqseek.result.record import Ensemble, Member, Result

LEAST_WEIGHT = 1e-3  # a lighter form would cost as much to evaluate, and hardly move an edge
# A form that explodes is held to so many widths of the target's range from the pick. Where the
# pick has itself left that range, the width reaches out to it.
FARTHEST = 3.0
MOST_STEPS, TOLERANCE = 40, 1e-4  # of the search for an edge; in standard deviations


class _Component(NamedTuple):
    """A normal distribution on each row. Its deviation is widened to give Student's interval."""

    weight: float
    mean: Array
    deviation: Array


@dataclass(frozen=True)
class ModelAverage:
    member: Member  # whose own band it always holds
    forms: tuple[tuple[float, Member], ...]  # with their weights, from `member`
    ensemble: Ensemble | None  # None if there is nothing to average
    categories: Mapping[int, Category] = field(default_factory=dict)  # by column
    within: tuple[float | None, float | None] = (None, None)  # that the curve is known to be
    box: tuple[tuple[float, float], ...] = ()  # in which that is known

    @staticmethod
    def of(result: Result, member: Member, is_wanted: bool = True) -> ModelAverage:
        """Only the pick is averaged: whoever chooses another member has chosen its form."""
        ensemble, within = result.ensemble, result.knowledge.within
        given = read_ranges(result.knowledge.ranges, result.columns)
        box = tuple(given.get(k, own) for k, own in enumerate(result.ranges))
        if not (ensemble and is_wanted and member is result.front[result.pick]):
            return ModelAverage(member, ((1.0, member),), None, {}, within, box)
        distinct = {member.formula.skeleton: member}
        others = member.evidence.rivals + member.evidence.alternatives if member.evidence else ()
        for other in [*result.front, *others]:
            if other.uncertainty and other.uncertainty.precision.is_finite:
                distinct.setdefault(other.formula.skeleton, other)
        lengths = np.array([each.description_length for each in distinct.values()])
        weights = np.exp((lengths.min() - lengths) / ensemble.temperature)
        pairs = zip((weights / weights.sum()).tolist(), distinct.values(), strict=True)
        forms = tuple(pair for pair in pairs if pair[0] >= LEAST_WEIGHT or pair[1] is member)
        found = ensemble.discrepancy
        if found is None or found.probability < LEAST_WEIGHT:
            ensemble = replace(ensemble, discrepancy=None) if len(forms) > 1 else None
        categories = {result.columns.index(name): own for name, own in result.categories.items()}
        return ModelAverage(member, forms, ensemble, categories, within, box)

    @property
    def other_columns(self) -> list[int]:
        """Those that only other forms read. Where one is NaN, those forms are left out."""
        used = {column for _, form in self.forms for column in form.formula.columns}
        return sorted(used - set(self.member.formula.columns))

    @np.errstate(all="ignore")
    def band(
        self,
        X: Array,
        kind: str = "confidence",
        level: float = 0.95,
        groups: Array | None = None,
        sigma: Array | None = None,
    ) -> tuple[Array, Array]:
        """The lower and the upper edge on each row."""
        low, high = bands.band(self.member, X, kind, level, groups, sigma)
        for start in range(0, len(X) if self.ensemble else 0, SCANNED_ROWS):
            rows = slice(start, start + SCANNED_ROWS)
            own = (None if line is None else line[rows] for line in (groups, sigma))
            lower, upper = self._edges(X[rows], kind, level, *own)
            low[rows] = np.where(lower < low[rows], lower, low[rows])
            high[rows] = np.where(upper > high[rows], upper, high[rows])
        if kind == "confidence" and self.box and self.within != (None, None):
            lowest, highest = np.array(self.box).T
            is_known = ~np.any((lowest > X) | (highest < X), axis=1)
            low, high = np.where(is_known, np.clip([low, high], *self.within), [low, high])
        return self.member.objective.within(low, high)

    def _edges(
        self, X: Array, kind: str, level: float, groups: Array | None, sigma: Array | None
    ) -> tuple[Array, Array]:
        from scipy.special import ndtri

        assert self.ensemble
        noise = self.member.objective
        tail, is_count = (1 - level) / 2, kind == "prediction" and not noise.is_continuous
        reach, is_scattered = float(-ndtri(tail)), kind == "prediction" and not is_count
        components = self._components(X, groups, sigma, is_scattered, level, reach)
        weights, means, deviations = map(np.array, zip(*components, strict=True))
        values, own = means[0], deviations[0]
        ends = self.ensemble.target_range
        limit = FARTHEST * (np.maximum(values, ends[1]) - np.minimum(values, ends[0]))
        is_defined = ~np.isnan(means + deviations)
        weights = weights[:, None] * is_defined
        shifts = np.where(is_defined, np.clip(means - values, -limit, limit), 0)
        deviations = np.where(is_defined, np.minimum(deviations, own + limit / reach), own)
        below, above = (
            _upper_quantile(weights / weights.sum(axis=0), side * shifts, deviations, reach)
            for side in (-1, 1)
        )
        if is_count:  # about a rate that is moved by as much as the other forms widen its band
            lower = noise.quantile(values - (below - reach * own), own, own, tail, -reach)
            return lower, noise.quantile(values + (above - reach * own), own, own, 1 - tail, reach)
        return values - below, values + above

    def _components(
        self,
        X: Array,
        groups: Array | None,
        sigma: Array | None,
        is_scattered: bool,
        level: float,
        reach: float,
    ) -> Iterator[_Component]:
        """The first is the pick's own."""
        for weight, form in self.forms:
            if form.by_group and groups is None:
                continue
            values, errors = bands.curve_errors(form, X, groups)
            values[np.isnan(X[:, form.formula.columns]).any(axis=1)] = np.nan
            values[are_unseen(form.formula, self.categories, X)] = np.nan
            if is_scattered:
                errors = np.hypot(errors, bands.deviations(self.member, values, sigma))
            widening = bands.known(form.uncertainty).reach(level) / reach
            found = self.ensemble.discrepancy if self.ensemble and form is self.member else None
            share = found.probability if found else 0.0
            yield _Component(weight * (1 - share), values, widening * errors)
            if found:
                absorbed = np.array(found.absorbed).reshape(-1, len(found.mean))
                shift, spread = found.moments(X, values, bands.responses(form, X, groups, absorbed))
                yield _Component(
                    weight * share, values + shift, widening * np.hypot(errors, spread)
                )


def _upper_quantile(weights: Array, means: Array, deviations: Array, reach: float) -> Array:
    """Of a mixture of normals on each row, at the normal score `reach`; and at least the first's.

    Newton's method on the normal score, which is nearly linear. The components' own quantiles
    bracket it, and may be decades apart, so a step that leaves them bisects their logarithms.
    """
    from scipy.special import ndtr, ndtri

    edges, deviations = means + reach * deviations, np.maximum(deviations, 1e-300)
    high = edges.max(axis=0)
    low = np.maximum(edges[0], 1e-15 * high)
    found, rows = low.copy(), np.flatnonzero(low < high)
    for _ in range(MOST_STEPS):
        edge, shares, spreads = found[rows], weights[:, rows], deviations[:, rows]
        scores = (edge - means[:, rows]) / spreads
        score = -ndtri(np.sum(shares * ndtr(-scores), axis=0))
        slope = np.sum(shares / spreads * np.exp((score**2 - scores**2) / 2), axis=0)
        low[rows], high[rows] = np.where(score < reach, (edge, high[rows]), (low[rows], edge))
        step, floor, ceiling = edge + (reach - score) / slope, low[rows], high[rows]
        step = np.where((floor < step) & (step < ceiling), step, np.sqrt(floor) * np.sqrt(ceiling))
        is_open = (np.abs(score - reach) > TOLERANCE) & (ceiling > (1 + TOLERANCE) * floor)
        rows = rows[is_open]
        found[rows] = step[is_open]
        if not len(rows):
            break
    return np.asarray(found)
