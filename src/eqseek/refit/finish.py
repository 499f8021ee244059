"""Turns the front into what is reported: refitted on all rows, rounded, and scored as printed."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.diagnostics.autocorrelation import discounting_drift
from eqseek.diagnostics.outliers import NONE
from eqseek.fitting.gauss_newton import PASSES, regress, triangle
from eqseek.kernels.evaluate import evaluate
from eqseek.objectives import objectives_for
from eqseek.objectives.objective import Objective
from eqseek.refit import long_tables
from eqseek.refit.reporting import Totals, as_member, deviations_for, present, roundings_of
from eqseek.result.record import Member, Outcome
from eqseek.selection.front import Front, shortest, undominated
from eqseek.selection.rivals import find_rivals
from eqseek.selection.scorer import Fit, Scorer

FAILURE = 30.0  # times the sample's worst error: rounding alone does not reach it
# A sound formula settles in two or three passes over the rows. One with redundant constants
# would crawl on past the time limit, so each has this many rows' worth, and the pick three times.
PASSED_ROWS, LEAST_PASSES = 1_000_000, 3


def finish(front: Front, data: Dataset, aside: Array = NONE) -> Outcome:
    """On all rows but those `aside`."""
    _polish_pick(front)
    pick, sample, is_long = front.pick, front.scorer, len(data) > long_tables.LONG_ROWS
    # One noise model serves every member. Beside an exact law the others have no noise to model,
    # so they get the plain fit that R² measures.
    noise = objectives_for(sample.data)[0] if pick.rounding else pick.noise
    scorer = sample if is_long else _scorer(data.without(aside) if len(aside) else data, sample)

    def refit(fits: Iterable[Fit]) -> list[Fit]:
        passes = LEAST_PASSES if is_long else _passes(scorer.data)
        refits = (_refit(f, noise, sample, scorer, passes * (3 if f is pick else 1)) for f in fits)
        return [fit for fit in refits if fit]

    fits = refit(front.members)
    close = refit(find_rivals(pick, front.admitted.values(), sample.data, len(data)))
    if is_long:
        return long_tables.conclude(fits, close, data, aside, sample)
    both = discounting_drift([*fits, *close], shortest(undominated(fits)), scorer.data)
    fits, close = both[: len(fits)], both[len(fits) :]
    return present(fits, close, scorer, lambda fit: report(fit, scorer))


def fit_to_all(pick: Member, data: Dataset, front: Front) -> Member:
    """The pick's form, fitted with the rows that were set aside."""
    near, sample, is_long = front.pick, front.scorer, len(data) > long_tables.LONG_ROWS
    noise = objectives_for(sample.data if is_long else data)[0] if near.rounding else near.noise
    start = replace(near, formula=pick.formula, noise=noise, rounding=None)
    if is_long:
        return long_tables.refit_alone(start, data, sample) or pick
    scorer = _scorer(data, sample)
    return report(_refit(start, noise, sample, scorer, _passes(data)) or start, scorer)


def _scorer(data: Dataset, sample: Scorer) -> Scorer:
    return sample if sample.data is data else Scorer(data, sample.roundings)


def _passes(data: Dataset) -> int:
    return min(max(PASSED_ROWS // len(data), LEAST_PASSES), PASSES)


def failing_rows(exact: Fit, data: Dataset, sample: Scorer) -> Array:
    """The rows that a fit misses by far more than any of its sample, from the worst."""
    typical = np.median(np.abs(sample.data.y)) + 1e-300

    def errors(rows: Dataset) -> Array:
        misses = np.abs(evaluate(exact.formula, rows.X) - rows.y) / (np.abs(rows.y) + typical)
        return np.where(np.isnan(misses), np.inf, misses)

    bar = FAILURE * max(errors(sample.data).max(), 1e-14)
    failures = data.find(lambda chunk: errors(chunk) > bar)
    return failures[np.argsort(-errors(data.take(failures)), kind="stable")]


def _polish_pick(front: Front) -> None:
    """The quick fitter crawls along curved valleys, and an exact law may lie at the end of one."""
    pick, data = front.pick, front.scorer.data
    if not pick.rounding:
        weights = 1 / pick.noise.deviations(data, data.y)
        fitted = regress(pick.formula, front.scorer.blocks, data.y, weights)
        if fitted and front.scorer.fit_exactly(fitted.formula, pick.noise):
            front.offer([fitted.formula])


def _refit(fit: Fit, noise: Objective, sample: Scorer, scorer: Scorer, passes: int) -> Fit | None:
    exact = fit.rounding and scorer.fit_exactly(fit.formula, noise)
    if exact:
        fits = (
            scorer.fit_exactly(each, noise, adjust=False)
            for each in roundings_of(exact, scorer.data)
        )
        return next(filter(None, fits), exact)
    near = fit if fit.noise == noise else sample.fit(fit.formula, noise) or fit
    data = scorer.data
    deviations = deviations_for(near.formula, noise, data, scorer.values(near.formula))
    fitted = regress(near.formula, scorer.blocks, data.y, np.sqrt(data.shares) / deviations, passes)
    if fitted is None:
        return None
    level = math.sqrt(fitted.squares / max(data.count - len(fitted.precision_root), 1)) + 1e-300
    (rounded,) = roundings_of(
        replace(
            fit, formula=fitted.formula, precision_root=fitted.precision_root / level, rounding=None
        ),
        data,
    )
    return scorer.score(rounded, noise) or scorer.score(fitted.formula, noise)


def closeness(data: Dataset, values: Array) -> tuple[float, float]:
    """R² and the root mean square error."""
    unit = float(np.abs(data.y).max()) or 1.0  # so that squares neither overflow nor vanish
    y, values = data.y / unit, values / unit
    missed = np.average((values - y) ** 2, weights=data.shares)
    spread = np.average((y - np.average(y, weights=data.shares)) ** 2, weights=data.shares)
    return float(1 - missed / spread if np.ptp(y) else 1.0), unit * math.sqrt(missed)


def report(fit: Fit, scorer: Scorer) -> Member:
    data, values, noise, stated = scorer.data, scorer.values(fit.formula), fit.noise, None
    squares = float(data.shares @ noise.residuals(data, values) ** 2)
    if noise.kind == "stated":
        counts = data.repeats / min(data.repeats.mean(), 1)
        weights = np.sqrt(counts) / noise.deviations(data, values)
        stated = triangle(fit.formula, scorer.blocks, data.y, weights)[:-1, :-1]
    totals = Totals(data.count, data.repeats.sum(), squares, *closeness(data, values))
    return as_member(fit, totals, data, stated)
