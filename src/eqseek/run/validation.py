"""Tests of a result: on rows that were held back, and by searching again on resampled rows."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from eqseek.data.counts import sizes_in
from eqseek.data.dataset import MIN_ROWS, Array, Dataset
from eqseek.diagnostics.class_scores import class_scores
from eqseek.diagnostics.closeness import closeness
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import Solver
from eqseek.model.templates import Template
from eqseek.objectives import objectives_for
from eqseek.objectives.input_errors import with_effective_errors
from eqseek.refit.long_tables import LONG_ROWS
from eqseek.result.averaging import ModelAverage
from eqseek.result.bands import band
from eqseek.result.count_bands import sized_band
from eqseek.result.equations import EquationTable
from eqseek.result.loss_score import LossScore
from eqseek.result.record import HeldBack, Member, Result, Stability
from eqseek.run import clock
from eqseek.run.executors.base import Executor
from eqseek.run.executors.choice import make_executor
from eqseek.run.job import Job
from eqseek.run.progress import Progress
from eqseek.run.settings import Settings
from eqseek.selection.rivals import is_same

Solve = Callable[[Job], Result]

# A verdict falls if the held-back rows miss their band more often than this share of them, by so
# many standard deviations. The share is above 5%, since noise is seldom quite Gaussian.
TOLERATED_MISSES, SIGNIFICANCE = 0.15, 3.5
EXACT_SLACK = 1000.0  # times the fitted rows' error: an exact law's errors vary with its values
RESAMPLE_WORK = (1500, 8000)  # evaluations: a quarter of the run's own, within these
COMPARED_ROWS = 400


def hold_back(data: Dataset, fraction: float, seed: int) -> tuple[Dataset, Dataset]:
    """The rows to fit, and those to test on. Copies of a row go together; groups split alike."""
    rng, held = np.random.default_rng(seed), np.zeros(len(data), bool)
    for rows in data.members:
        held[rng.permutation(rows)[: min(round(fraction * len(rows)), len(rows) - 1)]] = True
    for column in data.category_columns:  # every level keeps a row, to fit its constants to
        held[[rows[0] for rows in data.grouped_by(column).members if held[rows].all()]] = False
    if not held.any() or len(data) - held.sum() < MIN_ROWS:
        raise InputError(
            f"a holdout of {fraction:g} splits {len(data)} distinct rows into "
            f"{len(data) - held.sum()} and {held.sum()}; leave {MIN_ROWS} to fit and 1 to test"
        )
    rows = round(data.rows * data.repeats[held].sum() / data.repeats.sum())
    return replace(data.take(~held), rows=data.rows - rows), replace(data.take(held), rows=rows)


def score_held_back(result: Result, unseen: Dataset) -> Result:
    front = tuple(_tested(member, unseen) for member in result.front)
    pick, verdict = front[result.pick], result.verdict
    assert pick.held_back
    spread = np.sqrt(TOLERATED_MISSES * (1 - TOLERATED_MISSES) / len(unseen))
    inside = 1.0 if pick.held_back.inside is None else pick.held_back.inside
    has_failed = 1 - inside > TOLERATED_MISSES + SIGNIFICANCE * spread
    if verdict == "exact":
        floor = 1e-15 * np.abs(unseen.y).max()
        has_failed = not pick.held_back.rmse <= EXACT_SLACK * (pick.rmse + floor)
    if has_failed and verdict != "nothing-found" and result.knowledge.loss == "squares":
        verdict = "approximate"
    return replace(result, front=front, verdict=verdict)


def _tested(member: Member, unseen: Dataset) -> Member:
    values = member.model.values(unseen.X, unseen.groups)
    means = member.objective.mean(unseen, values)
    r2, rmse = closeness(unseen, np.where(np.isfinite(means), means, np.inf))
    scores = member.scores and class_scores(unseen, values)
    loss = member.loss and LossScore.of(objectives_for(unseen)[0], unseen, values)
    inside = _inside(member, unseen) if member.has_prediction_band else None
    held_back, evidence = HeldBack(unseen.rows, r2, rmse, inside, loss, scores), member.evidence
    if evidence:
        evidence = replace(evidence, rivals=tuple(_tested(m, unseen) for m in evidence.rivals))
    return replace(member, held_back=held_back, evidence=evidence)


def _inside(member: Member, unseen: Dataset) -> float:
    if sized := sizes_in(unseen.per_row):
        alone, counts = ModelAverage(member, ((1.0, member),), None), np.rint(unseen.y * sized[1])
        low, high = sized_band(alone, unseen.X, "prediction", 0.95, unseen.groups, sized[1])
        return float(np.average((low <= counts) & (counts <= high), weights=unseen.repeats))
    sigma = with_effective_errors(member.model, unseen).sigma
    if sigma is not None and not member.objective.is_known and member.uncertainty:
        sigma = sigma * member.uncertainty.floor / np.median(sigma)
    low, high = band(member, unseen.X, "prediction", 0.95, unseen.groups, sigma)
    return float(np.average((low <= unseen.y) & (unseen.y <= high), weights=unseen.repeats))


def bootstrap(result: Result, job: Job, solve: Solve) -> Stability:
    """Each search starts from the front and the rivals, so it tests the data and not its own luck.

    Ctrl-C, or the job's stop, keeps the resamples so far.
    """
    data, pick, total = job.data, result.front[result.pick], job.settings.knowledge.bootstrap
    logging.getLogger("eqseek").info("Searching again on each of %d resamples.", total)
    tally, began = _Tally(data.sample(COMPARED_ROWS), pick), clock.now()
    with suppress(KeyboardInterrupt), _hire(result, job, solve) as executor:
        waits = [executor.submit(_Resampler.winner, number) for number in range(total)]
        for done, wait in enumerate(waits, 1):
            if job.stop.is_set():
                break
            tally.count(wait())
            if job.observe:
                progress = Progress(
                    evaluations=result.evaluations, seconds=result.seconds + clock.now() - began,
                    fraction=done / total, verdict=result.verdict, rows=len(data), resamples=done,
                    members=result.front, pick=result.pick, columns=result.columns,
                    labels=data.labels, categories=data.categories,
                )  # fmt: skip
                job.observe(progress)
    wins = tally.wins.pop(0, 0)
    forms = EquationTable.named(tally.winners, 0, result.columns, data.labels)
    return Stability(wins, tuple((forms[k].form, n) for k, n in tally.wins.most_common()))


def _hire(result: Result, job: Job, solve: Solve) -> Executor:
    """Resamples go side by side, a core each. A long table's go in turn, as each is a copy."""
    pick, settings, began = result.front[result.pick], job.settings, clock.now() - result.seconds
    known = [m.formula for m in (*result.front, *(pick.evidence.rivals if pick.evidence else ()))]
    work = int(np.clip(result.evaluations // 4, *RESAMPLE_WORK))
    own = replace(settings, time_limit=None, max_evaluations=work, seed=result.seed)
    if len(job.data) > LONG_ROWS:
        return Executor(_Resampler(job.data, own, known, solve, job.template))
    resampler = _Resampler(job.data, replace(own, jobs=1, cluster=None), known, solve, job.template)
    return make_executor(settings, resampler, lambda: clock.now() - began)


@dataclass(frozen=True)
class _Resampler:
    data: Dataset
    settings: Settings
    known: list[Formula]
    solve: Solve
    template: Template | None

    def winner(self, number: int) -> Member:
        rng = np.random.default_rng([self.settings.draw_seed(), number])
        settings = replace(self.settings, seed=int(rng.integers(2**31)))
        result = self.solve(
            Job(_resampled(self.data, rng), settings, self.known, template=self.template)
        )
        if result.stop == "interrupted":
            raise KeyboardInterrupt
        return result.front[result.pick]


def _resampled(data: Dataset, rng: np.random.Generator) -> Dataset:
    """Rows drawn with replacement, within each group."""
    counts: Array = np.zeros(len(data))
    for rows in data.members:
        own = data.repeats[rows]
        counts[rows] = rng.multinomial(max(round(own.sum()), len(rows)), own / own.sum())
    if np.count_nonzero(counts) < MIN_ROWS:
        return _resampled(data, rng)
    return replace(data, repeats=counts).take(counts > 0)


class _Tally:
    """Two winners have one form if they become one function when fitted to the same rows."""

    def __init__(self, data: Dataset, pick: Member) -> None:
        self.fitter = GlobalFit(Solver(data), objectives_for(data)[0].base)
        self.winners, self.fitted, self.wins = [pick], [self._fitted(pick)], Counter[int]()

    def _fitted(self, member: Member) -> Formula:
        return (self.fitter.settle(member.model) or member.model).formula

    def count(self, winner: Member) -> None:
        fitted = self._fitted(winner)
        equals = [
            k for k, old in enumerate(self.fitted) if is_same(old, fitted, self.fitter.data.X)
        ]
        if not equals:
            self.winners.append(winner)
            self.fitted.append(fitted)
        self.wins[equals[0] if equals else len(self.winners) - 1] += 1
