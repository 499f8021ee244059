"""What a reported formula has on a table of any length: its weights, its digits and its errors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.fitting.gauss_newton import round_within, standard_errors
from eqseek.fitting.uncertainty import Uncertainty, chi_square_tail
from eqseek.model.model import Model
from eqseek.objectives.objective import NoiseKind, Objective, Scatter
from eqseek.result.record import Evidence, Member, Outcome, Verdict
from eqseek.selection.front import shortest, undominated
from eqseek.selection.rivals import find_rivals
from eqseek.selection.scorer import F, Fit, Scorer
from eqseek.selection.verdict import gain, weigh

# How many standard errors rounding the constants may move a fit. An exact fit's errors are those
# of the data's last digit, so it can move further: 9.8100003 is 9.81.
NOISY_SHIFT, EXACT_SHIFT = 0.03, 2.5
LEAST_DIGITS = 3
# No row may move by this many times what the shift allows the residuals' root mean square.
UNFORESEEN, CHECKED_ROWS, MOST_BLAMED = 10.0, 20_000, 20
# Relative noise weighs a row by the formula's value. Where a rough formula crosses zero and the
# data do not, that row would decide the fit, so the measured value sets this floor.
LEAST_DEVIATION = 0.3
TYPICAL_ROWS = 1_000_000  # that give the typical error bar


class Totals(NamedTuple):
    """A fit's sums over all rows."""

    evidence: float  # the measurements that count as such
    repeats: float  # of all measurements
    squares: float  # of the residuals under its noise
    r2: float
    rmse: float


def deviations_for(formula: Formula, noise: Objective, data: Dataset, values: Array) -> Array:
    """Those that the last fit weighs the rows by."""
    deviations = noise.deviations(data, values)
    if formula.columns and noise.kind in ("relative", "poisson"):
        deviations = np.maximum(deviations, LEAST_DEVIATION * noise.deviations(data, data.y))
    return deviations


def roundings_of(fit: Fit, data: Dataset) -> list[Formula]:
    """Its formula with few digits. An exact one has ever more, since it must stay exact."""
    ways = [(EXACT_SHIFT, 1), (NOISY_SHIFT, 1)] if fit.rounding else [(NOISY_SHIFT, LEAST_DIGITS)]
    curve = Model(fit.formula)
    rounded = (round_curve(curve, fit.precision_root, *way, data).tolist() for way in ways)
    return list(dict.fromkeys(map(fit.formula.with_constants, rounded)))


def round_curve(
    curve: Model, precision_root: Array, shift: float, least: int, data: Dataset
) -> Array:
    """Parameters with the fewest digits that move the fit by `shift` standard errors at most.

    Errors know only the slopes, and a step has none. So the rows themselves have the last word.
    """
    values, digits = curve.parameters, np.full(len(curve.parameters), least)
    rows = data.take(slice(CHECKED_ROWS))
    before = curve.values(rows.X, rows.groups)
    reach = np.linalg.norm(before - rows.y) / math.sqrt(len(rows)) * max(shift, NOISY_SHIFT)

    def is_moved(trial: Array) -> bool:
        moves = np.abs(curve.with_parameters(trial).values(rows.X, rows.groups) - before)
        return not np.all(moves <= UNFORESEEN * reach + 1e-13 * np.abs(before))

    while True:
        rounded = round_within(values, precision_root, shift, digits)
        if digits.min(initial=17) >= 17 or not is_moved(rounded):
            return rounded
        # Those that move it alone get another digit; if none does, or they are many, all do.
        alone = np.eye(len(values) if len(values) <= MOST_BLAMED else 0, dtype=bool)
        blamed = np.array([is_moved(np.where(own, rounded, values)) for own in alone], bool)
        digits += blamed if blamed.any() else 1


def uncertainty(
    data: Dataset,
    noise: Objective,
    precision_root: Array,
    squares: float,
    freedom: float,
    level: float,
) -> Uncertainty:
    """From the squares and the level of residuals that are in the noise model's deviations."""
    floor, share = noise.spread(data, Scatter(0, squares, level, level, level))
    squares = noise.chi_square(squares)
    p_value = chi_square_tail(squares, freedom) if noise.kind == "stated" else None
    return Uncertainty(Uncertainty.pack(precision_root), squares, freedom, p_value, floor, share)


def as_member(fit: Fit, totals: Totals, data: Dataset, stated: Array | None) -> Member:
    """`stated` is the factor under the error bars as given, which only the score may doubt."""
    # Even repeats that were no evidence for the form narrow its constants.
    spare, noise = max(totals.evidence - len(fit.precision_root), 1), fit.noise
    total = spare if fit.rounding else max(totals.repeats - len(fit.precision_root), spare)
    precision_root, level = (
        fit.precision_root * math.sqrt(total / spare),
        math.sqrt(totals.squares / spare),
    )
    if stated is not None:
        precision_root, level = stated, 1.0
    squares = totals.squares * ((total + len(precision_root)) / (spare + len(precision_root)))
    kind: NoiseKind = "rounding" if fit.rounding and noise.kind != "stated" else noise.kind
    errors = tuple(standard_errors(precision_root).tolist())
    doubt = uncertainty(data, noise, precision_root, squares, float(total), level)
    return Member(fit.formula, errors, totals.r2, totals.rmse, fit.length, kind, doubt)


def present(
    fits: Sequence[Fit],
    close: Sequence[Fit],
    scorer: Scorer,
    report: Callable[[Fit], Member],
    is_long: bool = False,
) -> Outcome:
    """The pick's rivals are among `close`. For a long table, `scorer` has only a sample."""

    def judge(pick: Fit, member: Member) -> tuple[Verdict, Evidence]:
        p_value = member.uncertainty.p_value if member.uncertainty and is_long else None
        verdict, evidence = weigh(pick, front[0], scorer, p_value)
        rivals = find_rivals(pick, close, scorer.data, int(scorer.data.count))
        return verdict, replace(evidence, rivals=tuple(map(report, rivals)))

    front = undominated(fits)
    return outcome_of(front, report, judge)


def outcome_of(
    front: Sequence[F],
    report: Callable[[F], Member],
    judge: Callable[[F, Member], tuple[Verdict, Evidence]],
) -> Outcome:
    """Choose the pick, and give it its evidence: for a constant, that of the best that lost."""
    pick, members = shortest(front), list(map(report, front))
    place = front.index(pick)
    verdict, evidence = judge(pick, members[place])
    if not place and front[1:]:
        loser = min(front[1:], key=lambda fit: fit.length)
        evidence = replace(gain(loser, pick), rivals=evidence.rivals)
    members[place] = replace(members[place], evidence=evidence)
    return Outcome(tuple(members), place, verdict)
