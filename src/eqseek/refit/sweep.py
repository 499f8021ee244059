"""Fits and scores formulas on a long table, in passes that they share and that copy nothing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.fitting.gauss_newton import HALVINGS, newton_step, triangle, upper
from eqseek.kernels.evaluate import differentiate, evaluate_blocks, gather
from eqseek.objectives.rounding import ARITHMETIC_ERROR
from eqseek.refit.reporting import Totals, deviations_for, roundings_of
from eqseek.selection.scorer import WORST_ROUNDED, Fit, Scorer

SWEPT_ROWS = 8192  # at a time
BEND = 0.5  # a step is halved until its effect is within this share of the linear one


class Scored(NamedTuple):
    fit: Fit
    totals: Totals


class _Standin(Scorer):
    """Scores sums from many rows. The sample gives what does not depend on the residuals."""

    def __init__(self, sample: Scorer, count: float) -> None:
        repeats = sample.data.shares * (count / sample.data.count)
        super().__init__(replace(sample.data, repeats=repeats, recurring=True), sample.roundings)

    def rescore(self, fit: Fit, squares: float) -> Fit | None:
        if fit.rounding:
            written = fit.rounding.tolerances(fit.formula, self.data, self.blocks)[0]
            missed = self._uniform_nll(written)
        else:
            missed = self._nll(fit.formula, fit.noise, squares)[0]
        return self._scored(fit.formula, fit.noise, fit.rounding, missed, fit.precision_root)


class Sweep:
    """The rows of `data`, less those `aside`. Fits come from `sample`, or from a shorter sweep."""

    def __init__(self, data: Dataset, aside: Array, sample: Scorer) -> None:
        self._data, self._aside, self._sample = data, np.sort(aside[aside < len(data)]), sample
        self.rows = len(data) - len(self._aside)
        self.repeats = float(data.repeats.sum() - data.repeats[self._aside].sum())
        self.count = self.repeats if data.recurring else float(self.rows)
        self._unit = float(np.abs(sample.data.y).max()) or 1.0  # keeps squares within range
        self.standin = _Standin(sample, self.count)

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
            roots = np.sqrt(shares)
            for own, fit in zip(pieces, fits, strict=True):
                if fit.rounding:
                    weights = 1 / fit.rounding.tolerances(fit.formula, chunk, blocks)[1]
                else:
                    is_read = fit.noise.kind in ("relative", "poisson")
                    values = _values(fit.formula, chunk, blocks) if is_read else chunk.y
                    weights = roots / deviations_for(fit.formula, fit.noise, chunk, values)
                own.append(triangle(fit.formula, blocks, chunk.y, weights))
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
        level = 1 if fit.rounding else max(level, 1 if fit.noise.kind == "stated" else 1e-300)
        return replace(fit, formula=self._stepped(fit, step), precision_root=full[:-1, :-1] / level)

    def _stepped(self, fit: Fit, step: Array) -> Formula:
        """Redundant constants can ask for a step far beyond where the slopes hold."""
        sample, formula = self._sample, fit.formula
        values, slopes = differentiate(formula, sample.blocks, len(sample.data))
        deviations, rounding = fit.noise.deviations(sample.data, values), 1e-13 * np.abs(values)
        for _ in range(HALVINGS if len(step) else 0):
            trial = formula.with_constants((formula.constants - step).tolist())
            linear = step @ slopes
            surprise = np.maximum(np.abs(values - linear - sample.values(trial)) - rounding, 0)
            if np.linalg.norm(surprise / deviations) <= BEND * np.linalg.norm(linear / deviations):
                return trial
            step = step / 2
        return formula

    def score(self, fits: Sequence[Fit]) -> list[Scored | None]:
        """Each with its constants rounded. An exact fit that fails on a row is scored as noisy."""
        options = [[replace(fit, formula=f) for f in roundings_of(fit, self._data)] for fit in fits]
        (sums, spread), unit = self._sums(options), self._unit
        scored: list[Scored | None] = []
        for own, vectors in zip(options, sums, strict=True):
            best = int((vectors[:, 2] == 0).argmax())
            fit, (squares, missed, failures) = own[best], vectors[best].tolist()
            if failures:
                scored += self.score(self.refit([replace(fit, rounding=None)]))
                continue
            r2 = 1 - missed / spread if spread else 1.0
            totals = Totals(self.count, self.repeats, squares, r2, unit * math.sqrt(missed))
            found = self.standin.rescore(fit, squares) if math.isfinite(squares + missed) else None
            scored.append(Scored(found, totals) if found else None)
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
                    misses = values - chunk.y
                    line[0] += shares @ np.square(fit.noise.residuals(chunk, values))
                    line[1] += shares @ np.square(misses * (1 / unit)) / self.count
                    line[2] += _failures(fit, chunk, np.abs(misses)) if fit.rounding else 0
        return sums, float(moments[1] - moments[0] ** 2)

    def stated_root(self, scored: Scored) -> Array:
        """The factor under the error bars as they were given, which the score may doubt."""
        fit, mean = scored.fit, self.repeats / self.rows
        scale = math.sqrt(self.repeats / self.count / min(mean, 1))
        if fit.rounding:
            return scale * self._triangles([replace(fit, rounding=None)])[0][:-1, :-1]
        level = math.sqrt(scored.totals.squares / max(self.count - len(fit.precision_root), 1))
        return scale * max(level, 1) * fit.precision_root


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
