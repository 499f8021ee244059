"""What a fit amounts to: an exact law, a law within the noise, an approximation, or nothing."""

from __future__ import annotations

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.gauss_newton import standard_errors
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import HASTY
from eqseek.result.record import Evidence, Verdict
from eqseek.selection.approximation import approximation_cost
from eqseek.selection.fit import Fit
from eqseek.selection.scorer import WORST_ROUNDED, Scorer

EVIDENCE = 3.0  # an exact law explains this many times the nats that it costs
CLEARLY = 1.5  # and a polynomial of the same accuracy costs this many times as much
FIRM = 0.4  # of the digits that it explains: what the data give of each of its constants
SIGNIFICANCE = 3.5  # standard deviations; several smoothers are tried, so it is high
# Several constants can follow a smooth law through a few rows so closely, in nats a row, that
# what is left has no pattern. Measurements are seldom that fine.
FLEXIBLE, FINE = 4, 7.0
SMOOTHED_ROWS = 1000
NEIGHBOURS = (2, 10)
BINS = 12
# One given form beats a constant if its log-likelihood ratio is so many standard deviations
# above that of chance, whose mean and variance are half the number of its further constants.
BEYOND_CHANCE, LEAST_GAIN = 2.5, 1.0
FEW_COLUMNS = 12  # that SIGNIFICANCE allows for


def evidence(fit: Fit, baseline: Fit) -> float:
    """The nats that a fit explains beyond a constant, for each nat that its form costs."""
    return (baseline.nll - fit.nll) / fit.form_cost


def _is_exact(fit: Fit, baseline: Fit, scorer: Scorer) -> bool:
    """Repeats can show that there is no noise, but not that a curve through them is the law."""
    data, written = scorer.data, max(fit.nll, scorer.written_nll)
    explained = (baseline.nll - written) * len(data) / data.count + written - fit.nll
    if fit.rounding is None or explained < EVIDENCE * fit.cost:
        return False
    tolerance = scorer.tolerances(fit.model, fit.rounding)[1]
    enough, (formula, X) = CLEARLY * fit.cost, fit.model.spread(data.X, data.groups)
    if approximation_cost(X[:, formula.columns], data.y, tolerance, enough) < enough:
        return False
    # Rounded inputs can excuse scatter beyond the target's digits, but not a pattern.
    values = scorer.values(fit.model)
    own = fit.rounding.target_errors(data.y) + 1e-11 * np.abs(data.y).mean()
    if np.all(np.abs(values - data.y) <= WORST_ROUNDED * own):
        return True
    return structure_in(data, values, (values - data.y) / tolerance) < 2 * SIGNIFICANCE


def _is_series(fit: Fit, baseline: Fit, scorer: Scorer) -> bool:
    """Whether some constant only touches up the last digits, as the end of a series does."""
    if len(fit.precision_root) < 2:
        return False
    count, written = scorer.data.count, max(fit.nll, scorer.written_nll)
    digits = np.log(
        np.abs(fit.formula.constants) / standard_errors(fit.precision_root) / math.sqrt(count)
    )
    return bool(digits.min() < FIRM * (baseline.nll - written) / count)


def judge(fit: Fit, baseline: Fit, scorer: Scorer) -> Verdict:
    return weigh(fit, baseline, scorer)[0]


def weigh(
    fit: Fit, baseline: Fit, scorer: Scorer, p_value: float | None = None, is_given: bool = False
) -> tuple[Verdict, Evidence]:
    """The verdict and its evidence. `p_value` is of more rows than the scorer's, if there are any.

    A robust fit is judged on the rows that it did not discount.
    """
    data, objective, wild = scorer.data, fit.objective, 0
    if objective.is_robust:
        is_wild = objective.discounted(data, scorer.values(fit.model), fit.scatter)
        sound = scorer.on(replace(data.take(~is_wild), loss="squares"))
        model = GlobalFit(sound.solver, objective.base, HASTY).settle(fit.model) or fit.model
        own = sound.fit_exactly(model, objective.base) or sound.score(model, objective.base)
        if own and (constant := sound.constant(objective.base)):
            fit, baseline, scorer, wild = own, constant, sound, int(data.repeats[is_wild].sum())
    verdict, found = _weigh(fit, baseline, scorer, p_value, is_given)
    if is_given and verdict != "exact" and _is_chance(fit, baseline, found, verdict):
        verdict = "nothing-found"
    return verdict, replace(found, discounted=wild)


def _is_chance(fit: Fit, baseline: Fit, found: Evidence, verdict: Verdict) -> bool:
    """By a likelihood-ratio test of a given form. One far worse than a constant is just wrong."""
    chance = max(len(fit.root) - len(baseline.root), 1) / 2
    is_wrong = found.explained < -BEYOND_CHANCE - chance and verdict == "approximate"
    return found.explained < LEAST_GAIN + BEYOND_CHANCE * math.sqrt(chance) and not is_wrong


def _weigh(
    fit: Fit, baseline: Fit, scorer: Scorer, p_value: float | None, is_given: bool
) -> tuple[Verdict, Evidence]:
    data, found = scorer.data, gain(fit, baseline)
    if not fit.formula.columns:
        is_constant = np.ptp(data.y) == 0 or fit.rounding == scorer.roundings[0]
        is_constant = is_constant and (len(fit.root) < data.count or np.ptp(data.y) == 0)
        return "exact" if is_constant else "nothing-found", found
    if _is_exact(fit, baseline, scorer) and (is_given or not _is_series(fit, baseline, scorer)):
        return "exact", found
    constants, explained = len(fit.formula.constants), (baseline.nll - fit.nll) / data.count
    if not fit.objective.is_known and explained > FINE and FLEXIBLE <= constants > len(data) / 8:
        return "approximate", found
    values = scorer.values(fit.model)
    residuals = fit.objective.residuals(data, values)
    rounded = fit.rounding.target_errors(data.y) if fit.rounding else 0
    if p_value is None:
        squares = float(data.shares @ residuals**2)
        p_value = fit.objective.p_value(data, values, squares, len(fit.root), data.count)
    if p_value is not None:
        excess = -NormalDist().inv_cdf(min(max(p_value, 1e-300), 1 - 1e-16))
    elif fit.rounding and np.all(np.abs(values - data.y) <= WORST_ROUNDED * rounded):
        excess = 0  # rounding leaves patterns of its own, as in repeats or along a fine sweep
    else:
        excess = structure_in(data, values, residuals)
    if len(data.labels) > 1:
        excess = max(excess, _between_groups(data, residuals, len(fit.root)))
    verdict: Verdict = "noise-level" if excess < SIGNIFICANCE else "approximate"
    return verdict, replace(found, excess=float(excess))


def gain(fit: Fit, baseline: Fit) -> Evidence:
    return Evidence(baseline.nll - fit.nll, fit.cost - baseline.cost)


def structure_in(data: Dataset, values: Array, residuals: Array) -> float:
    rows = _smoothed_rows(data)
    return structure(np.column_stack([data.X[rows], values[rows]]), residuals[rows])


def _between_groups(data: Dataset, residuals: Array, parameters: int) -> float:
    """By Kruskal and Wallis's test of the groups' levels, and of their slopes along each input."""
    assert data.groups is not None
    # Residuals are smaller than the noise, by much if the groups are small.
    z, scores = _by_rank(residuals) * math.sqrt(max(1 - parameters / len(data), 0)), [0.0]
    sizes = np.maximum(np.bincount(data.groups), 1)
    slopes = [_by_rank(line) for line in data.X.T[:FEW_COLUMNS]]
    slopes = [line - (np.bincount(data.groups, line) / sizes)[data.groups] for line in slopes]
    for line in (np.ones(len(z)), *slopes):
        sums, squares = np.bincount(data.groups, line * z), np.bincount(data.groups, line**2)
        if (used := squares > 1e-9).sum() > 1:
            scores.append(_deviations(np.sum(sums[used] ** 2 / squares[used]), used.sum()))
    return max(scores)


def _smoothed_rows(data: Dataset) -> Array:
    """A fair sample of the measurements, in no order."""
    count = int(min(data.count, SMOOTHED_ROWS))
    if not data.recurring:
        return np.arange(count)
    evenly = np.searchsorted(np.cumsum(data.shares), (np.arange(count) + 0.5) * data.count / count)
    return np.random.default_rng(0).permutation(evenly)


def _deviations(chi_square: float, freedom: float) -> float:
    """Wilson and Hilferty: the cube root of chi-square is nearly normal."""
    variance = 2 / (9 * freedom)
    return float(((chi_square / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(variance))


def structure(points: Array, residuals: Array) -> float:
    """How many standard deviations more alike the residuals of nearby points are than by chance.

    It takes the most telling of several smoothers: bins and steps along each coordinate, and
    nearest neighbours in all. Residuals count by rank, so a few wild ones cannot hide the rest.
    """
    count = len(residuals)
    z = _by_rank(residuals)
    ranks = np.column_stack([np.searchsorted(np.sort(line), line) for line in points.T]) / count
    *inputs, last = (_along(line, z) for line in ranks.T)
    # Chance gives the best of many columns a higher score, so that is taken off.
    chance = 2 * math.log(max(len(inputs) / FEW_COLUMNS, 1))
    scores = [math.sqrt(max(max(inputs, default=0) ** 2 - chance, 0)), last]
    ranks = ranks.astype(np.float32)
    distances = ranks @ (-2 * ranks.T) + np.sum(ranks**2, axis=1)
    np.fill_diagonal(distances, np.inf)
    closest = np.zeros((count, max(NEIGHBOURS)), int)
    for line in closest.T:  # so few are found sooner one at a time than by partitioning
        line[:] = distances.argmin(axis=1)
        distances[np.arange(count), line] = np.inf
    for k in (k for k in NEIGHBOURS if k < count / 3):
        nearest = closest[:, :k]
        # Most pairs of neighbours are counted twice, which doubles the variance.
        scores.append(np.sum(z[:, None] * z[nearest]) / math.sqrt(2 * k * count))
    return float(max(scores))


def _along(ranks: Array, z: Array) -> float:
    """The more telling of bins and steps along one coordinate."""
    count, scores = len(z), [0.0]
    bins = (ranks * min(BINS, count // 4)).astype(int)
    sizes = np.bincount(bins)
    if freedom := int(np.count_nonzero(sizes)) - 1:
        between = np.sum(np.bincount(bins, z) ** 2 / np.maximum(sizes, 1))
        scores.append(_deviations(between, freedom))
    if len(np.unique(ranks)) == count:  # this alone has any power on a dozen rows
        scores.append(serial_structure(z[np.argsort(ranks)]))
    return max(scores)


def serial_structure(residuals: Array) -> float:
    """Von Neumann's ratio of a sequence, by rank, in standard deviations beyond chance."""
    z, count = _by_rank(residuals), len(residuals)
    if count <= 2 or not z.any():
        return 0.0
    return math.atanh(1 - np.sum(np.diff(z) ** 2) / (2 * count)) * math.sqrt(count - 2)


def _by_rank(values: Array) -> Array:
    """Mid-ranks, with a mean of zero and a variance of one."""
    _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    z = (np.cumsum(counts) - counts / 2)[indices] - len(values) / 2
    return np.asarray(z / (z.std() or 1))
