"""Fits and scores formulas on a long table, in passes that they share and that copy nothing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.fitting.gauss_newton import HALVINGS, newton_step, triangle, upper
from eqseek.fitting.precision import PrecisionRoot
from eqseek.kernels.evaluate import evaluate_blocks, gather
from eqseek.model.model import Model
from eqseek.objectives.rounding import ARITHMETIC_ERROR
from eqseek.refit.digits import roundings_of
from eqseek.refit.reporting import Totals
from eqseek.selection.fit import Fit
from eqseek.selection.scorer import WORST_ROUNDED, Scorer

SWEPT_ROWS = 8192  # at a time
BEND = 0.5  # a step is halved until its effect is within this share of the linear one


class SweptFit(NamedTuple):
    fit: Fit
    totals: Totals


class _SummaryScorer(Scorer):
    """Scores sums from many rows. The sample gives what does not depend on the residuals."""

    def __init__(self, sample: Scorer, count: float) -> None:
        repeats = sample.data.shares * (count / sample.data.count)
        data = replace(sample.data, repeats=repeats, recurring=True)
        super().__init__(data, sample.roundings, sample.template)

    def rescore(self, fit: Fit, squares: float) -> Fit | None:
        scatter = fit.objective.of_squares(self.data, squares, len(fit.root))
        nll = scatter.nll + scatter.penalty
        if fit.rounding:
            nll = self._uniform_nll(self.tolerances(fit.model, fit.rounding)[0])
        found = self._priced(fit.model, fit.objective, scatter, fit.rounding, nll, fit.root)
        return found and self._penalised(found)


class Sweep:
    """The rows of `data`, less those `aside`. Fits come from `sample`, or from a shorter sweep."""

    def __init__(self, data: Dataset, aside: Array, sample: Scorer) -> None:
        self._data, self._aside, self._sample = data, np.sort(aside[aside < len(data)]), sample
        self.rows = len(data) - len(self._aside)
        self.repeats = float(data.repeats.sum() - data.repeats[self._aside].sum())
        self.count = self.repeats if data.recurring else float(self.rows)
        self._unit = float(np.abs(sample.data.y).max()) or 1.0  # keeps squares within range
        self.standin = _SummaryScorer(sample, self.count)
        self.first = cache(lambda rows: data.take(slice(rows)))

    def _chunks(self, fits: Sequence[Fit]) -> Iterator[tuple[Dataset, Array, Array]]:
        """Each run of rows, its blocks, and its shares."""
        columns = sorted({column for fit in fits for column in fit.formula.columns})
        for start in range(0, len(self._data), SWEPT_ROWS) if fits else ():
            chunk = self._data.take(slice(start, start + SWEPT_ROWS))
            first, last = np.searchsorted(self._aside, [start, start + SWEPT_ROWS])
            if first < last:
                chunk = chunk.take(
                    np.delete(np.arange(len(chunk)), self._aside[first:last] - start)
                )
            if len(chunk):
                blocks = gather(chunk.X, columns)
                yield chunk, blocks, chunk.repeats * (self.count / self.repeats)

    def _triangles(self, fits: Sequence[Fit]) -> list[Array]:
        pieces: list[list[Array]] = [[] for _ in fits]
        for chunk, blocks, shares in self._chunks(fits):
            weighed = replace(chunk, repeats=shares, recurring=True)
            for own, fit in zip(pieces, fits, strict=True):
                target = chunk.y
                if fit.rounding:
                    weights = 1 / fit.rounding.tolerances(fit.formula, chunk, blocks)[1]
                else:
                    is_read = fit.objective.is_reweighted
                    values = _values(fit.formula, chunk, blocks) if is_read else None
                    target, weights = fit.objective.working(weighed, values)
                own.append(triangle(fit.formula, blocks, target, weights))
        return [upper(np.vstack(own)) for own in pieces]

    def refit(self, fits: Sequence[Fit]) -> list[Fit]:
        """One Gauss-Newton step each. From a fit to a tenth of the rows, that is all it takes."""
        # The last bits of arithmetic are not noise: more rows cannot better so close a fit.
        loose = [fit for fit in fits if fit.rounding != self._sample.roundings[0]]
        moved = dict(zip(loose, map(self._move, loose, self._triangles(loose)), strict=True))
        return [moved.get(fit, fit) for fit in fits]

    def _move(self, fit: Fit, full: Array) -> Fit:
        if not np.isfinite(full).all():
            return fit  # it is undefined on a row, so `score` drops it
        step, gain = newton_step(full, np.ones(len(full) - 1, bool))
        squares = max(np.sum(full[:, -1] ** 2) - gain, 0)
        level = math.sqrt(squares / max(self.count - len(step), 1))
        is_fixed = fit.rounding or fit.objective.is_linked
        level = 1 if is_fixed else max(level, 1 if fit.objective.is_known else 1e-300)
        values = np.clip(self._stepped(fit, step).constants, *fit.model.limits)
        root = PrecisionRoot(full[:-1, :-1] / level)
        return replace(fit, model=fit.model.with_parameters(values), root=root)

    def _stepped(self, fit: Fit, step: Array) -> Formula:
        """Redundant constants can ask for a step far beyond where the slopes hold."""
        sample, formula = self._sample, fit.formula
        values, slopes = sample.solver.slopes(fit.model)
        deviations, rounding = fit.objective.deviations(sample.data, values), 1e-13 * np.abs(values)
        for _ in range(HALVINGS if len(step) else 0):
            trial = formula.with_constants((formula.constants - step).tolist())
            linear = step @ slopes
            surprise = np.maximum(
                np.abs(values - linear - sample.values(Model(trial))) - rounding, 0
            )
            if np.linalg.norm(surprise / deviations) <= BEND * np.linalg.norm(linear / deviations):
                return trial
            step = step / 2
        return formula

    def score(self, fits: Sequence[Fit]) -> list[SweptFit | None]:
        """Each with its constants rounded. An exact fit that fails on a row is scored as noisy."""
        options = [[replace(fit, model=m) for m in roundings_of(fit, self._data)] for fit in fits]
        (sums, spread), unit = self._sums(options), self._unit
        scored: list[SweptFit | None] = []
        for own, vectors in zip(options, sums, strict=True):
            best = int((vectors[:, 2] == 0).argmax())
            fit, (squares, missed, failures) = own[best], vectors[best].tolist()
            if failures:
                scored += self.score(self.refit([replace(fit, rounding=None)]))
                continue
            r2 = 1 - missed / spread if spread else 1.0
            totals = Totals(self.repeats, r2, unit * math.sqrt(missed))
            found = self.standin.rescore(fit, squares) if math.isfinite(squares + missed) else None
            scored.append(SweptFit(found, totals) if found else None)
        return scored

    def _sums(self, options: Sequence[Sequence[Fit]]) -> tuple[list[Array], float]:
        """For each fit: its squares, its plain mean square, and the rows where it is not exact.

        And the variance of the target.
        """
        sums, unit = [np.zeros((len(own), 3)) for own in options], self._unit
        centre, moments = float(np.median(self._sample.data.y)), np.zeros(2)
        for chunk, blocks, shares in self._chunks([own[0] for own in options]):
            offsets = (chunk.y - centre) / unit
            moments += shares @ offsets / self.count, shares @ offsets**2 / self.count
            for vectors, own in zip(sums, options, strict=True):
                for line, fit in zip(vectors, own, strict=True):
                    values = _values(fit.formula, chunk, blocks)
                    misses = fit.objective.mean(chunk, values) - chunk.y
                    line[0] += shares @ np.square(fit.objective.residuals(chunk, values))
                    line[1] += shares @ np.square(misses * (1 / unit)) / self.count
                    line[2] += _failures(fit, chunk, np.abs(misses)) if fit.rounding else 0
        return sums, float(moments[1] - moments[0] ** 2)

    def under_noise(self, exact: Fit) -> Fit:
        """With the errors that its objective gives, and not those of the table's digits."""
        fit = replace(exact, rounding=None)
        root = PrecisionRoot(self._triangles([fit])[0][:-1, :-1] / fit.scatter.level)
        return replace(fit, root=root)


def _failures(fit: Fit, chunk: Dataset, misses: Array) -> int:
    """The rows on which it is not exact. Tolerances are dear, so a floor to them comes first."""
    doubtful = ~(misses <= WORST_ROUNDED * ARITHMETIC_ERROR * np.abs(chunk.y))
    if not (fit.rounding and doubtful.any()):
        return 0
    rows = chunk.take(doubtful)
    blocks = gather(rows.X, fit.formula.columns)
    reach = WORST_ROUNDED * fit.rounding.tolerances(fit.formula, rows, blocks)[1]
    return int(np.count_nonzero(~(misses[doubtful] <= reach)))


def _values(formula: Formula, chunk: Dataset, blocks: Array) -> Array:
    return evaluate_blocks([formula], blocks)[0, : len(chunk)]
