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
from eqseek.scoring.regression import PASSES, regress, round_within, standard_errors, triangle
from eqseek.scoring.result import Member, NoiseKind, Outliers, Verdict
from eqseek.scoring.rivals import find_rivals
from eqseek.scoring.scorer import Fit, Scorer
from eqseek.scoring.uncertainty import Uncertainty, chi_square_tail
from eqseek.scoring.verdict import gain, weigh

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
    members, place = [report(fit, scorer) for fit in fits], fits.index(pick)
    verdict, evidence = weigh(pick, fits[0], scorer)
    if not place and fits[1:]:
        evidence = gain(min(fits[1:], key=lambda fit: fit.length), pick)
    close = find_rivals(front.pick, front.admitted.values(), front.scorer.data, len(data))
    refits = (_refit(fit, noise, front.scorer, scorer, passes) for fit in close)
    rivals = find_rivals(pick, filter(None, refits), front.scorer.data, len(data))
    evidence = replace(evidence, rivals=tuple(report(fit, scorer) for fit in rivals))
    members[place] = replace(members[place], evidence=evidence)
    return tuple(members), place, verdict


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
    values = round_within(np.array(fit.formula.constants), fit.factor, shift, least_digits)
    return fit.formula.with_constants(values.tolist())


def closeness(data: Dataset, values: Array) -> tuple[float, float]:
    """R² and the root mean square error."""
    unit = float(np.abs(data.y).max()) or 1.0  # so that squares neither overflow nor vanish
    y, values = data.y / unit, values / unit
    missed = np.average((values - y) ** 2, weights=data.shares)
    spread = np.average((y - np.average(y, weights=data.shares)) ** 2, weights=data.shares)
    return float(1 - missed / spread if np.ptp(y) else 1.0), unit * math.sqrt(missed)


def uncertainty(
    data: Dataset, noise: Noise, factor: Array, squares: float, freedom: float, level: float
) -> Uncertainty:
    """From the squares and the level of residuals that are in the noise model's deviations."""
    floor, share = level * noise.scale, level * (noise.kind == "relative")
    if data.sigma is not None:
        floor = level * float(np.median(data.sigma[:PASSED_ROWS]))
    squares *= noise.scale**2 if noise.kind == "additive" else 1
    p_value = chi_square_tail(squares, freedom) if noise.kind == "stated" else None
    return Uncertainty(Uncertainty.pack(factor), squares, freedom, p_value, floor, share)


def report(fit: Fit, scorer: Scorer) -> Member:
    data, values, noise = scorer.data, scorer.values(fit.formula), fit.noise
    # Even repeats that were no evidence for the form narrow its constants.
    spare = max(data.count - len(fit.factor), 1)
    total = spare if fit.rounding else max(data.repeats.sum() - len(fit.factor), spare)
    squares = float(data.shares @ noise.residuals(data, values) ** 2)
    factor, level = fit.factor * math.sqrt(total / spare), math.sqrt(squares / spare)
    if noise.kind == "stated":  # the score doubts error bars that are too small; the errors do not
        weights = np.sqrt(data.repeats / min(data.repeats.mean(), 1)) / noise.deviations(
            data, values
        )
        factor, level = triangle(fit.formula, scorer.blocks, data.y, weights)[:-1, :-1], 1.0
    squares *= (total + len(factor)) / (spare + len(factor))
    kind: NoiseKind = "rounding" if fit.rounding and noise.kind != "stated" else noise.kind
    errors = tuple(standard_errors(factor).tolist())
    doubt = uncertainty(data, noise, factor, squares, float(total), level)
    return Member(fit.formula, errors, *closeness(data, values), fit.length, kind, doubt)
