"""From a result for each of three classes or more, to ones whose picks were fitted together."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqseek.data.classes import BERNOULLI, OFFSET
from eqseek.data.dataset import Array, Dataset
from eqseek.diagnostics.class_scores import retested
from eqseek.diagnostics.closeness import closeness
from eqseek.fitting.gauss_newton import round_within, upper
from eqseek.fitting.precision import PrecisionRoot
from eqseek.fitting.uncertainty import Uncertainty
from eqseek.objectives.bernoulli import Bernoulli
from eqseek.objectives.objective import chi_square_tail
from eqseek.refit.digits import LEAST_DIGITS, NOISY_SHIFT
from eqseek.refit.multinomial import Multinomial
from eqseek.refit.templates import TEMPLATE_DIGITS
from eqseek.result.bands import known
from eqseek.result.equations import EquationTable
from eqseek.result.probabilities import offsets
from eqseek.result.record import Evidence, Member, Result, Verdict
from eqseek.selection.residual_tests import SIGNIFICANCE

SAMPLED_ROWS = 50_000  # on which the constants settle; all the rows then get one more step
STEPS, TESTED_CELLS = 60, 200_000
# Shorter picks are tried, so many for each class, until the work is spent. It counts
# rows times the square of the constants, and so much for each class in a trial.
SHORTER, CHOICE_WORK, TRIAL_WORK = 4, 1.5e8, 2e6
ROUGH = 0.2  # standard errors
MOST_COVARIED, DIGITS = 300, 6  # parameters whose joint covariance is kept, and its digits
CHANCE = 0.01  # that a template beats the classes' plain shares when it explains nothing
MISFIT = math.erfc(SIGNIFICANCE / math.sqrt(2)) / 2


def chosen_together(results: Sequence[Result], data: Dataset) -> list[Result]:
    """With the picks' constants fitted together, and shorter picks where the others make up for it.

    A class that lies between two others needs a bump against the rest, but beside their scores
    a constant will do. No search of one class sees that, since the others must change as well.
    """
    best, least = _fitted_together(results, data)
    count = sum(len(each.front[each.pick].stderrs) for each in results)
    trials = int(CHOICE_WORK / (len(data) * (count + 30) ** 2 + TRIAL_WORK * len(results)))
    longest = sorted(range(len(best)), key=lambda k: -best[k].front[best[k].pick].size)
    options = [(place, k) for k in longest for place in range(min(best[k].pick, SHORTER))]
    for place, k in sorted(options, key=lambda option: option[0])[:trials]:
        if place < best[k].pick:
            trial, length = _fitted_together(
                [*best[:k], _picking(best[k], place), *best[k + 1 :]], data
            )
            best, least = (trial, length) if length < least else (best, least)
    return best


def _picking(result: Result, place: int) -> Result:
    result = result.with_pick(replace(result.front[result.pick], evidence=None))
    return replace(result, pick=place, stability=None)


def _fitted_together(results: Sequence[Result], data: Dataset) -> tuple[list[Result], float]:
    """And their description length, with each formula at the price that its own search found."""
    joint, start = _posed(results, data, shrinks=True)
    values = joint.fit(start, STEPS // 4, ROUGH)[0]
    members = joint.members(values)
    costs = (m.description_length - known(m.uncertainty).chi_square / 2 for m in members)
    length = joint.nll(joint.scores(values)) + sum(costs)
    return list(map(Result.with_pick, results, members)), length


def joined(results: Sequence[Result], data: Dataset, shrinks: bool) -> list[Result]:
    """`data` holds each row's class, and counts it by its repeats."""
    sample, is_given = data.sample(SAMPLED_ROWS), results[0].stop == "fitted"
    joint, start = _posed(results, sample, shrinks=True)
    values, root = joint.fit(start, STEPS)
    is_separated = False
    if not shrinks or len(sample) * len(values) <= TESTED_CELLS:
        plain = _posed(results, sample, shrinks=False)[0]
        found = plain.fit(values, STEPS)
        is_separated = plain.is_separated(*found)
        shrinks = shrinks or is_separated
        values, root = (values, root) if shrinks else found
    if sample is not data:
        values, root = _posed(results, data, shrinks)[0].fit(values, 2 if is_given else 1)
    precision = _precision_root(root)
    values = round_within(
        values, precision, NOISY_SHIFT, TEMPLATE_DIGITS if is_given else LEAST_DIGITS
    )
    scores = joint.scores(values)
    finish = _Finish(sample, scores, joint.nll(scores), root.shape[1], data.repeats.sum())
    return [
        replace(finish(result, member, root[own]), is_separated=is_separated, ranges=data.ranges)
        for result, member, own in zip(results, joint.members(values), joint.blocks, strict=True)
    ]


def against_the_rest(data: Dataset, own: int, scores: Array) -> Dataset:
    """The rows as the formula of one class sees them, given every class's scores."""
    y, per_row = np.asarray(data.y == own, float), {OFFSET: offsets(scores)[:, own]}
    return replace(data, y=y, per_row=per_row, noise=BERNOULLI, recurring=True)


def _posed(results: Sequence[Result], data: Dataset, shrinks: bool) -> tuple[Multinomial, Array]:
    picks, limits = [result.front[result.pick] for result in results], []
    for result, pick in zip(results, picks, strict=True):
        names = EquationTable.of(result).choose().names
        limits += [result.knowledge.bounds.get(names[k], (None, None)) for k in pick.model.slots]
    low, high = np.array(limits, float).reshape(-1, 2).T
    bounds = np.array([np.nan_to_num(low, nan=-np.inf), np.nan_to_num(high, nan=np.inf)])
    start = np.concatenate([pick.model.parameters for pick in picks])
    return Multinomial(picks, data, bounds, shrinks), start


def _precision_root(root: Array) -> Array:
    """A triangle, from some lines of a root of the covariance."""
    scales = np.linalg.norm(root, axis=1) + 1e-150
    lines = np.linalg.pinv(root / scales[:, None], rcond=1e-10) / scales
    return upper(np.vstack([lines, np.zeros((len(root), len(root)))]))


class _Finish:
    """Gives each class's pick its scores, errors and verdict. `data` may be only a sample."""

    def __init__(self, data: Dataset, scores: Array, nll: float, rank: int, count: float) -> None:
        self._data, self._scores, self._rank, self._count = data, scores, rank, float(count)
        totals = np.bincount(data.y.astype(int), data.repeats)
        shares = totals[totals > 0] / totals.sum()
        self._loss = nll / float(totals.sum())
        self._gain = float(totals.sum() * (-shares @ np.log(shares) - self._loss))
        self._accuracy = float(np.average(scores.argmax(axis=1) == data.y, weights=data.repeats))

    def __call__(self, result: Result, member: Member, root: Array) -> Result:
        assert result.classes
        rows = against_the_rest(self._data, result.classes.own, self._scores)
        precision = PrecisionRoot(_precision_root(root))
        deviance, freedom = 2 * self._loss * self._count, self._count - self._rank
        doubt = Uncertainty((), deviance, freedom, 1.0, 0.0).with_root(precision)
        member = retested(replace(member, uncertainty=doubt), rows)
        assert member.scores and member.uncertainty
        p_value = member.uncertainty.p_value or 0.0
        r2, rmse = closeness(rows, Bernoulli().mean(rows, self._scores[:, result.classes.own]))
        is_given = result.stop == "fitted"
        member = replace(
            member, stderrs=tuple(precision.errors.tolist()), r2=r2, rmse=rmse,
            scores=replace(member.scores, overall=(self._loss, self._accuracy)),
            evidence=(not is_given and member.evidence) or Evidence(0.0, 0.0),
        )  # fmt: skip
        lines = root.tolist() if self._rank <= MOST_COVARIED else []
        kept = tuple(tuple(float(f"{value:.{DIGITS}g}") for value in line) for line in lines)
        verdict = self._verdict(p_value, is_given)
        return replace(result.with_pick(member), verdict=verdict, ensemble=None, joint_root=kept)

    def _verdict(self, p_value: float, is_given: bool) -> Verdict:
        """A constant score is a finding too, if the other classes' scores vary."""
        spare = max(self._rank - self._scores.shape[1] + 1, 1)
        is_chance = is_given and chi_square_tail(2 * max(self._gain, 0), spare) > CHANCE
        if is_chance or not np.ptp(self._scores, axis=0).any():
            return "nothing-found"
        return "approximate" if p_value < MISFIT else "noise-level"
