"""A run for a target of labels.

Two classes need one formula. More get a score each, whose softmax is the probabilities. Each class
is first searched against the rest, as several targets are. Each is then searched again with the
others' scores held, which is its own part of the multinomial likelihood. Last, all the constants
are fitted together.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqseek.data.classes import OFFSET, Classes, as_evidence
from eqseek.data.dataset import Array, Dataset
from eqseek.data.knowledge import Knowledge
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.refit.joint_classes import SAMPLED_ROWS, against_the_rest, chosen_together, joined
from eqseek.result.probabilities import ClassModel, offsets
from eqseek.result.record import Member, Result
from eqseek.result.several import Several
from eqseek.run import clock, refitting, validation
from eqseek.run.checkpoint.memory import Memory
from eqseek.run.driver import load_kernels
from eqseek.run.notes import each_note_once
from eqseek.run.progress import Observer
from eqseek.run.settings import Settings
from eqseek.run.several import study_several
from eqseek.run.study import study

FIRST_SHARE = 0.55  # of the time or the evaluations, for the searches against the rest
JOINT_SHARE, JOINT_SECONDS = 0.06, 9e-7  # of the time, to keep for the end; and by row and class
MOST_CELLS = 600  # groups times classes


@np.errstate(all="ignore")
@each_note_once()
def study_classes(
    data: Dataset,
    settings: Settings,
    observe: Observer | None = None,
    pasts: Sequence[Memory | None] = (),
    spent: float = 0.0,
    stop: threading.Event | None = None,
) -> Several:
    """As `study`, with a result for each formula."""
    assert data.classes
    if not data.classes.is_joint:
        return Several((study(data, settings, observe, next(iter(pasts), None), spent, stop),))
    known, stop = settings.knowledge, stop or threading.Event()
    _check(data, known)
    if known.template is None:
        load_kernels(settings.engine, settings.threads, settings.guide)
    began, ranges = clock.now() - spent, data.ranges
    if known.holdout:
        # A checkpoint's seed is not known yet, and its rows must be the same each time.
        seed = 0 if settings.checkpoint else settings.draw_seed()
        settings = settings if settings.checkpoint else replace(settings, seed=seed)
        data, unseen = validation.hold_back(data, known.holdout, seed)
    run = _Rounds(
        data, replace(settings, knowledge=replace(known, holdout=0.0)), began, observe, stop
    )
    results = run.against_the_rest(pasts)
    is_given = results[0].stop == "fitted"
    if is_given:
        results[0] = _as_reference(results[0])
    elif known.template is None:
        results = run.given_the_others(results)
    results = joined(results, _counted(data, known), known.shrinkage or not is_given)
    if known.holdout:
        scores = _scores([result.front[result.pick] for result in results], unseen)
        rows = (against_the_rest(unseen, own, scores) for own in range(len(results)))
        results = list(map(validation.score_held_back, results, rows))
    seconds = clock.now() - began
    results = [replace(each, knowledge=known, ranges=ranges, seconds=seconds) for each in results]
    work = sum(result.evaluations for result in results)
    is_replayable = run.is_replayable and (is_given or work == settings.max_evaluations)
    return Several(tuple(results), is_replayable)


@np.errstate(all="ignore")
@each_note_once()
def refit_classes(old: ClassModel, data: Dataset) -> list[Result]:
    """The picks' forms of three classes or more, fitted together to other rows."""
    known, is_given = old.opened[0][0].knowledge, old.opened[0][0].stop == "fitted"
    sample, results = data.sample(SAMPLED_ROWS), []
    for (result, equation), classes in zip(old.opened, old.classes.each(), strict=True):
        if equation.member.formula.constants:
            new = refitting.refit(
                replace(result, ensemble=None), equation, _of_class(sample, classes)
            )
        else:
            member = replace(equation.member, held_back=None)
            new = replace(result, front=(member,), pick=0, rows=data.rows, labels=data.labels)
        results.append(replace(new, times=result.times, stop="fitted", evaluations=0))
    if not (old.has_groups or data.labels):  # the old constants are nearer than those of each alone
        for k, (new, (_, equation)) in enumerate(zip(results, old.opened, strict=True)):
            if new.front[0].formula.skeleton == equation.member.formula.skeleton:
                results[k] = new.with_pick(replace(new.front[0], formula=equation.member.formula))
    shrinks = not is_given or any(result.knowledge.shrinkage for result, _ in old.opened)
    found = joined(results, _counted(data, known), shrinks)
    return [replace(new, ranges=own.ranges) for new, own in zip(found, results, strict=True)]


class _Rounds:
    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        began: float,
        observe: Observer | None,
        stop: threading.Event,
    ) -> None:
        assert data.classes
        self._data, self._each = data.sample(SAMPLED_ROWS), data.classes.each()
        self._settings, self._observe, self._stop = settings, observe, stop
        kept = JOINT_SECONDS * len(data) * len(self._each)
        self._end = began + max((1 - JOINT_SHARE) * settings.seconds - kept, 0)
        self.is_replayable = False

    def against_the_rest(self, pasts: Sequence[Memory | None]) -> list[Result]:
        settings, known = self._settings, self._settings.knowledge
        share, work = FIRST_SHARE if known.template is None else 1.0, settings.max_evaluations
        settings = replace(
            settings,
            time_limit=self._seconds(share),
            max_evaluations=work and math.ceil(share * work),
            knowledge=replace(known, bootstrap=known.bootstrap * (share == 1)),
        )
        datasets = [_of_class(self._data, classes) for classes in self._each]
        found = study_several(datasets, settings, self._observe, pasts, 0.0, self._stop)
        self.is_replayable = found.replayable
        return list(found)

    def given_the_others(self, results: list[Result]) -> list[Result]:
        """From the longest formula, which has the most to gain from the others'."""
        data, settings = self._data, replace(self._settings, checkpoint=None, resume=False)
        results = chosen_together(results, _counted(data, settings.knowledge))
        members = [result.front[result.pick] for result in results]
        order = sorted(range(len(results)), key=lambda k: -members[k].size)
        work = (budget := settings.max_evaluations) and budget - math.ceil(FIRST_SHARE * budget)
        for waiting, k in zip(range(len(order), 0, -1), order, strict=True):
            is_over = self._stop.is_set() or any(each.stop == "interrupted" for each in results)
            quota, old = work and work // waiting, results[k]
            if is_over or quota == 0 or clock.now() >= self._end:
                self.is_replayable &= quota == 0
                continue
            added = offsets(_scores(members, data))[:, k]
            rows = replace(_of_class(data, self._each[k]), per_row={OFFSET: added})
            own = replace(settings, time_limit=self._seconds(1 / waiting), max_evaluations=quota)
            own = replace(own, seed=old.seed)
            results[k] = new = study(rows, own, self._observe, Memory.of(old), 0.0, self._stop)
            members[k], work = (
                new.front[new.pick],
                work and work - (new.evaluations - old.evaluations),
            )
            self.is_replayable &= new.stop != "time-limit"
        return results

    def _seconds(self, share: float) -> float | None:
        """Of the time that is left; None if there is no limit."""
        return None if self._end == math.inf else max(share * (self._end - clock.now()), 1e-3)


def _check(data: Dataset, known: Knowledge) -> None:
    assert data.classes
    if stated := sorted(set(known.shape) - {"ranges"}):
        raise InputError(
            f"with more than two classes, one score's shape says nothing of a probability; leave "
            f"out {stated[0]}, or fit one class against the rest"
        )
    if len(data.labels) * len(data.classes.labels) > MOST_CELLS:
        raise InputError(
            f"{len(data.labels)} groups of {len(data.classes.labels)} classes have too many "
            f"constants to fit together; their product may be {MOST_CELLS}, so merge some"
        )


def _of_class(data: Dataset, classes: Classes) -> Dataset:
    return replace(data, target=classes.event, classes=classes)


def _counted(data: Dataset, known: Knowledge) -> Dataset:
    assert data.classes
    repeats = as_evidence(data.y, data.repeats, data.classes.labels, known.class_weight)
    return replace(data, repeats=repeats, recurring=True)


def _scores(members: Sequence[Member], data: Dataset) -> Array:
    return np.column_stack([member.model.values(data.X, data.groups) for member in members])


def _as_reference(result: Result) -> Result:
    """A template's constants are those of each other class against the first."""
    zero = replace(result.front[0], formula=Formula.number(0), by_group=(), names=(), units=())
    return replace(result, front=(replace(zero, stderrs=(), uncertainty=None),))
