"""Bounds, from the residuals, the smooth discrepancy that a form may have.

The prior is a spike and a slab: with even odds there is none, or else it is a Gaussian series
whose size is uniform in its logarithm. What the form's own constants can mimic leaves no trace in
the residuals, so a flexible form is bounded less than a rigid one.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.lookups import collapse
from eqseek.fitting.gauss_newton import upper
from eqseek.result.bands import deviations, known, responses
from eqseek.result.discrepancy import Discrepancy, Lines, Series, Span
from eqseek.result.record import Ensemble, Member, Result

# Each form that was met stands for many that were not, and none may be true, so the evidence
# between them counts for a quarter: a fractional posterior. More heat gives wider bands.
TEMPERATURE = 4.0
SMOOTHNESS = 2  # a term's prior deviation falls as this power of its degree, as a cubic spline's
MOST_DEGREE, MOST_TERMS = 8, 24
# The slab runs from what the rows could just detect, in standard errors of their mean, to what
# would swamp them, in deviations of one row.
FAINTEST, GROSSEST, SIZES = 2.0, 100.0, 7
MOST_ROWS, MOST_CELLS, MOST_PARAMETERS = 20_000, 1_000_000, 200  # which bound the time
WILD = 4.0  # standard deviations, beyond which a robust fit has ignored a row
DIGITS = 8  # that are kept, for a short model file


@np.errstate(all="ignore")
def with_ensemble(result: Result, data: Dataset, is_robust: bool = False) -> Result:
    """With the doubt about its form, unless that is exact. `data` has any rows set aside too."""
    pick = result.front[result.pick]
    if result.verdict == "exact" or pick.uncertainty is None:
        return result
    rows = data.sample(min(MOST_ROWS, MOST_CELLS // (len(pick.stderrs) + MOST_TERMS)))
    seen = len(rows) / len(data)
    rows = rows.take(~np.isin(rows.origins, result.outliers.rows if result.outliers else ()))
    rows = pick.objective.linearised(rows, pick.model.values(rows.X, rows.groups))
    ends = float(rows.y.min()), float(rows.y.max())
    found = fit_discrepancy(pick, rows, is_robust, odds=seen)  # it must not undo the other rows
    return replace(result, ensemble=Ensemble(TEMPERATURE, ends, found))


def fit_discrepancy(
    member: Member, data: Dataset, is_robust: bool = False, odds: float = 1.0
) -> Discrepancy | None:
    """None if the residuals can say nothing, or the parameters are too many."""
    doubt, freedom = known(member.uncertainty), data.count - len(member.stderrs)
    if len(member.stderrs) > MOST_PARAMETERS or freedom < 1 or not doubt.precision.is_finite:
        return None
    values, sigma = member.model.values(data.X, data.groups), data.sigma
    if sigma is not None and not member.objective.is_known:
        sigma = sigma * doubt.floor / np.median(sigma)
    spread = deviations(member, values, sigma)
    series, weights = _series(member, data, values, spread), np.sqrt(data.shares) / spread
    if is_robust:
        weights *= np.abs(data.y - values) < WILD * spread
    degrees = np.tile(np.arange(1.0, series.degree + 1), len(series.spans))
    scales = np.append(1, degrees**-SMOOTHNESS) / math.sqrt(max(len(series.spans), 1))
    lines = np.column_stack([series.terms(data.X, values), data.y - values]) * weights[:, None]
    slopes = responses(member, data.X, data.groups, doubt.root) * weights[:, None]
    if not np.isfinite(lines.sum() + slopes.sum()):
        return None
    mimics = np.linalg.lstsq(slopes, lines, rcond=None)[0]
    lines -= slopes @ mimics
    if not lines[:, -1].any():
        return None
    probability, mean, root = _posterior(lines[:, :-1] * scales, lines[:, -1], freedom, odds)
    (first, rest), triangle = _short([[probability], mean * scales]), _short(root * scales)
    packed = tuple(line[k:] for k, line in enumerate(triangle))
    return Discrepancy(first[0], series, rest, packed, _short(doubt.root @ mimics[:, :-1]))


def _series(member: Member, data: Dataset, values: Array, spread: Array) -> Series:
    """In the inputs that the form reads, and in proportion to its value if the noise is."""
    used = collapse(member.formula).columns[:MOST_TERMS]
    ends = ((k, float(data.X[:, k].min()), float(data.X[:, k].max())) for k in used)
    spans = tuple(Span(k, low, high) for k, low, high in ends if low < high)
    degree = min(MOST_TERMS // max(len(spans), 1), MOST_DEGREE)
    floor, share = known(member.uncertainty).floor, known(member.uncertainty).share
    if data.sigma is not None or member.objective.is_known:
        shares = spread / np.abs(values)
        is_relative = np.std(np.log(shares)) < np.std(np.log(spread))
        floor = float(spread.min() if is_relative else np.median(spread))
        share = float(np.median(shares)) if is_relative else 0.0
    return Series(spans, degree, floor, share)


def _posterior(
    terms: Array, residuals: Array, freedom: float, odds: float
) -> tuple[float, Array, Array]:
    """The slab's probability; and the mean and R, with RᵀR the covariance, of its coefficients.

    Under the prior they are independent, and of one size. The noise's level is integrated out.
    """
    powers, axes = np.linalg.eigh(terms.T @ terms)
    powers, pulls = np.maximum(powers, 0), axes.T @ (terms.T @ residuals)
    sizes = np.geomspace(FAINTEST / math.sqrt(len(terms)), GROSSEST, SIZES)[:, None]
    variances, squares = sizes**2 / (1 + sizes**2 * powers), float(residuals @ residuals)
    left = np.maximum(1 - variances @ pulls**2 / squares, 1e-12)  # of the squares
    evidence = -(np.log1p(sizes**2 * powers).sum(axis=1) + freedom * np.log(left)) / 2
    total = np.logaddexp.reduce(evidence)
    weights, means = np.exp(evidence - total), variances * pulls
    mean, noise = weights @ means, left * max(squares / freedom, 1)
    within = np.diag(np.sqrt((weights * noise) @ variances))
    between = np.sqrt(weights)[:, None] * (means - mean)
    probability = 1 / (1 + SIZES / odds * np.exp(-total))
    return float(probability), axes @ mean, upper(np.vstack([within, between]) @ axes.T)


def _short(lines: Array | list[list[float] | Array]) -> Lines:
    return tuple(tuple(float(f"{value:.{DIGITS}g}") for value in line) for line in lines)
