"""Turns the front into what is reported: refitted on all rows, rounded, and scored as printed."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate
from eqseek.scoring.dataset import Array, Dataset
from eqseek.scoring.front import Front, shortest, undominated
from eqseek.scoring.noise import Noise
from eqseek.scoring.regression import PASSES, regress, standard_errors
from eqseek.scoring.result import Member, Outliers, Verdict
from eqseek.scoring.scorer import Fit, Scorer
from eqseek.scoring.verdict import judge

# How many standard errors rounding the constants may move a fit. An exact fit's errors are those
# of the data's last digit, so it can move further: 9.8100003 is 9.81.
NOISY_SHIFT, EXACT_SHIFT = 0.03, 2.5
LEAST_DIGITS = 3
FAILURE = 30.0  # times the sample's worst error: rounding alone does not reach it
# A sound formula settles in two or three passes over a long table. One with redundant constants
# would crawl on past the time limit, so each has this many rows' worth, and the pick three times.
PASSED_ROWS, LEAST_PASSES = 1_000_000, 3
# Relative noise weighs a row by the formula's value. Where a rough formula crosses zero and the
# data do not, that row would decide the fit, so the measured value sets this floor.
LEAST_DEVIATION = 0.3


def finish(front: Front, data: Dataset) -> tuple[tuple[Member, ...], int, Verdict]:
    """The members, the place of the pick, and the verdict."""
    scorer = front.scorer if front.scorer.data is data else Scorer(data, front.scorer.roundings)
    _polish_pick(front)
    pick = front.pick
    # One noise model serves every member. Beside an exact law the others have no noise to model,
    # so they get the plain fit that R² measures.
    noise = Noise.candidates(front.scorer.data)[0] if pick.rounding else pick.noise
    passes = _passes(data)
    refits = (
        _refit(fit, noise, front.scorer, scorer, passes * (3 if fit is pick else 1))
        for fit in front.members
    )
    fits = undominated(fit for fit in refits if fit)
    pick = shortest(fits)
    members = tuple(report(fit, scorer) for fit in fits)
    return members, fits.index(pick), judge(pick, fits[0], scorer)


def report_outliers(pick: Member, rows: Array, data: Dataset, front: Front) -> Outliers | None:
    """Name the rows that were set aside, and fit the pick with them."""
    if not len(rows):
        return None
    scorer, near = Scorer(data, front.scorer.roundings), front.pick
    noise = Noise.candidates(data)[0] if near.rounding else near.noise
    start = replace(near, formula=pick.formula, noise=noise, rounding=None)
    fit = _refit(start, noise, front.scorer, scorer, _passes(data)) or start
    places, own = data.as_given(rows)
    lines = places, data.y[own], evaluate(pick.formula, data.X[own])
    numbers, measured, predicted = (tuple(line.tolist()) for line in lines)
    return Outliers(numbers, measured, predicted, report(fit, scorer))


def _passes(data: Dataset) -> int:
    return min(max(PASSED_ROWS // len(data), LEAST_PASSES), PASSES)


def failing_rows(exact: Fit, data: Dataset, sample: Scorer) -> Array:
    """The rows that a fit misses by far more than any of its sample, from the worst."""
    typical = np.median(np.abs(sample.data.y)) + 1e-300

    def errors(rows: Dataset) -> Array:
        misses = np.abs(evaluate(exact.formula, rows.X) - rows.y) / (np.abs(rows.y) + typical)
        return np.where(np.isnan(misses), np.inf, misses)

    everywhere = errors(data)
    failures = np.flatnonzero(everywhere > FAILURE * max(errors(sample.data).max(), 1e-14))
    return failures[np.argsort(-everywhere[failures], kind="stable")]


def _polish_pick(front: Front) -> None:
    """The quick fitter crawls along curved valleys, and an exact law may lie at the end of one."""
    pick, data = front.pick, front.scorer.data
    if not pick.rounding:
        weights = 1 / pick.noise.deviations(data, data.y)
        fitted = regress(pick.formula, front.scorer.blocks, data.y, weights)
        if fitted and front.scorer.fit_exactly(fitted.formula, pick.noise):
            front.offer([fitted.formula])


def _refit(fit: Fit, noise: Noise, sample: Scorer, scorer: Scorer, passes: int) -> Fit | None:
    exact = fit.rounding and scorer.fit_exactly(fit.formula, noise)
    if exact:
        shorter = (_round(exact, shift, 1) for shift in (EXACT_SHIFT, NOISY_SHIFT))
        fits = (scorer.fit_exactly(formula, noise, adjust=False) for formula in shorter)
        return next(filter(None, fits), exact)
    near = fit if fit.noise == noise else sample.fit(fit.formula, noise) or fit
    data = scorer.data
    deviations = noise.deviations(data, scorer.values(near.formula))
    if near.formula.columns:
        deviations = np.maximum(deviations, LEAST_DEVIATION * noise.deviations(data, data.y))
    fitted = regress(near.formula, scorer.blocks, data.y, np.sqrt(data.shares) / deviations, passes)
    if fitted is None:
        return None
    level = math.sqrt(fitted.squares / max(data.count - len(fitted.factor), 1)) + 1e-300
    unrounded = replace(fit, formula=fitted.formula, factor=fitted.factor / level)
    rounded = _round(unrounded, NOISY_SHIFT, LEAST_DIGITS)
    return scorer.score(rounded, noise) or scorer.score(fitted.formula, noise)


def _round(fit: Fit, shift: float, least_digits: int) -> Formula:
    """Give each constant the fewest digits that keep the fit within `shift` standard errors."""
    values = np.array(fit.formula.constants)
    rounded, count = values.copy(), len(values)
    for slot, value in enumerate(values):
        for digits in range(least_digits, 18):
            rounded[slot] = float(f"{value:.{digits}g}")
            if np.sum((fit.factor @ (rounded - values)) ** 2) <= shift**2 * (slot + 1) / count:
                break
    return fit.formula.with_constants(rounded.tolist())


def report(fit: Fit, scorer: Scorer) -> Member:
    data = scorer.data
    unit = float(np.abs(data.y).max()) or 1.0  # so that squares neither overflow nor vanish
    y, values = data.y / unit, scorer.values(fit.formula) / unit
    missed = np.average((values - y) ** 2, weights=data.shares)
    spread = np.average((y - np.average(y, weights=data.shares)) ** 2, weights=data.shares)
    r2 = 1 - missed / spread if np.ptp(y) else 1.0
    # Even repeats that were no evidence for the form narrow its constants.
    spare = max(data.count - len(fit.factor), 1)
    total = spare if fit.rounding else max(data.repeats.sum() - len(fit.factor), spare)
    errors = standard_errors(fit.factor) * math.sqrt(spare / total)
    kind = "rounding" if fit.rounding else fit.noise.kind
    return Member(
        fit.formula, tuple(errors.tolist()), float(r2), unit * math.sqrt(missed), fit.length, kind
    )
