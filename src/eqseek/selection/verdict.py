"""What a fit amounts to: an exact law, a law within the noise, an approximation, or nothing."""

from __future__ import annotations

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from eqseek.fitting.gauss_newton import standard_errors
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import COARSE
from eqseek.result.record import Evidence, Verdict
from eqseek.selection.approximation import approximation_cost
from eqseek.selection.fit import Fit
from eqseek.selection.residual_tests import SIGNIFICANCE, between_groups, structure_in
from eqseek.selection.scorer import WORST_ROUNDED, Scorer

EVIDENCE = 3.0  # an exact law explains this many times the nats that it costs
CLEARLY = 1.5  # and a polynomial of the same accuracy costs this many times as much
FIRM = 0.4  # of the digits that it explains: what the data give of each of its constants
# Several constants can follow a smooth law through a few rows so closely, in nats a row, that
# what is left has no pattern. Measurements are seldom that fine.
FLEXIBLE, FINE = 4, 7.0
# One given form beats a constant if its log-likelihood ratio is so many standard deviations
# above that of chance, whose mean and variance are half the number of its further constants.
BEYOND_CHANCE, LEAST_GAIN = 2.5, 1.0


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
    own = fit.rounding.on(data).target + 1e-11 * np.abs(data.y).mean()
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
    return weigh(fit, baseline, scorer, enough=SIGNIFICANCE)[0]


def weigh(
    fit: Fit,
    baseline: Fit,
    scorer: Scorer,
    p_value: float | None = None,
    is_given: bool = False,
    enough: float = math.inf,
) -> tuple[Verdict, Evidence]:
    """The verdict and its evidence. `p_value` is of more rows than the scorer's, if there are any.

    A robust fit is judged on the rows that it did not discount. A pattern in the residuals is
    measured only until it is `enough`.
    """
    data, objective, wild = scorer.data, fit.objective, 0
    if objective.is_robust:
        is_wild = objective.discounted(data, scorer.values(fit.model), fit.scatter)
        sound = scorer.on(replace(data.take(~is_wild), loss="squares"))
        model = GlobalFit(sound.solver, objective.base, COARSE).settle(fit.model) or fit.model
        own = sound.fit_exactly(model, objective.base) or sound.score(model, objective.base)
        if own and (constant := sound.constant(objective.base)):
            fit, baseline, scorer, wild = own, constant, sound, int(data.repeats[is_wild].sum())
    verdict, found = _weigh(fit, baseline, scorer, p_value, is_given, enough)
    if is_given and verdict != "exact" and _is_chance(fit, baseline, found, verdict):
        verdict = "nothing-found"
    if wild and not fit.formula.columns:  # most rows sharing one value is no law
        verdict = "nothing-found"
    return verdict, replace(found, discounted=wild)


def _is_chance(fit: Fit, baseline: Fit, found: Evidence, verdict: Verdict) -> bool:
    """By a likelihood-ratio test of a given form. One far worse than a constant is just wrong."""
    chance = max(len(fit.root) - len(baseline.root), 1) / 2
    is_wrong = found.explained < -BEYOND_CHANCE - chance and verdict == "approximate"
    return found.explained < LEAST_GAIN + BEYOND_CHANCE * math.sqrt(chance) and not is_wrong


def _weigh(
    fit: Fit, baseline: Fit, scorer: Scorer, p_value: float | None, is_given: bool, enough: float
) -> tuple[Verdict, Evidence]:
    data, found = scorer.data, gain(fit, baseline)
    if not fit.formula.columns:
        is_constant = np.ptp(data.y) == 0 or fit.rounding == scorer.roundings[0]
        is_constant = is_constant and (len(fit.root) < data.count or np.ptp(data.y) == 0)
        return "exact" if is_constant else "nothing-found", found
    if _is_exact(fit, baseline, scorer) and (is_given or not _is_series(fit, baseline, scorer)):
        return "exact", found
    if not fit.objective.has_errors:  # its residuals have a pattern even if the form is right
        return "approximate", found
    constants, explained = len(fit.formula.constants), (baseline.nll - fit.nll) / data.count
    if not fit.objective.is_known and explained > FINE and FLEXIBLE <= constants > len(data) / 8:
        return "approximate", found
    values = scorer.values(fit.model)
    residuals = fit.objective.scores(data, values)
    rounded = fit.rounding.on(data).target if fit.rounding else 0
    if p_value is None:
        squares = float(data.shares @ residuals**2)
        p_value = fit.objective.p_value(data, values, squares, len(fit.root), data.count)
    if p_value is not None:
        excess = -NormalDist().inv_cdf(min(max(p_value, 1e-300), 1 - 1e-16))
    elif fit.rounding and np.all(np.abs(values - data.y) <= WORST_ROUNDED * rounded):
        excess = 0  # rounding leaves patterns of its own, as in repeats or along a fine sweep
    else:
        excess = structure_in(data, values, residuals, enough)
    # The ranks of labels and of small counts are not alike in every group. Their bins test these.
    if len(data.labels) > 1 and (fit.objective.is_continuous or fit.objective.kind == "poisson"):
        excess = max(excess, between_groups(data, residuals, len(fit.root)))
    verdict: Verdict = "noise-level" if excess < SIGNIFICANCE else "approximate"
    return verdict, replace(found, excess=float(excess))


def gain(fit: Fit, baseline: Fit) -> Evidence:
    return Evidence(baseline.nll - fit.nll, fit.cost - baseline.cost)
