"""Fits the catalogue's standard models, and then combines the best of them, a step at a time."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eqseek.catalogue.composite import Composite
from eqseek.catalogue.recognition import recognise
from eqseek.catalogue.starts import Starter
from eqseek.catalogue.waves import with_usual_phases
from eqseek.expression.formula import Formula
from eqseek.objectives import objectives_for
from eqseek.search.context import SPRINT_WORK, PreparedProblem
from eqseek.search.strategies.standard.moves import FAMILIES, Moves
from eqseek.search.strategy import SCREENING_EFFORT
from eqseek.selection.proposer import Proposal, Snapshot, Task
from eqseek.selection.scorer import Scorer

# In one task. On a long table a model is dear, and other cores would wait for a task of many.
TASK_MODELS, LONG_TASK_MODELS, LONG_ROWS = 160, 24, 500
ROWS, COLUMNS = 300, 12  # the most that models are compared on
STEPS = 30
SHARE, LONG_TABLE_WORK = 0.4, 5000  # of the effort; and the evaluations that a long table waits
LAW_WORK = 20_000  # and one of several columns, while its pick leaves a pattern
WORK, EFFORT = 5, 110  # of one model: its fits, and its time in fits on 64 rows
MOST_MODELS = 500  # in one chain; a long table of several columns is seldom a standard curve
WIDE_MODELS = 160
OFFERED = 8  # of the best, to the front
GAIN, RETRY = 0.5, 2.0  # nats by which a form's second fit, and its second parent, must be better
OUTRUN = 15.0  # nats behind a model with fewer constants, past which a family is given up
HOPELESS = 1000.0  # nats, for what breaks the user's rules, though a step may mend it


class Scored(NamedTuple):
    length: float
    formula: Formula
    form: Any


@dataclass(frozen=True)
class Queue:
    waiting: tuple[Composite, ...] = ()
    scored: tuple[Scored, ...] = ()  # the best of each form, from the shortest description
    tried: Mapping[Any, float] = field(default_factory=dict)  # each form's parent's length
    expanded: frozenset[Formula] = frozenset()
    room: int = MOST_MODELS  # for further models

    def queued(self, models: Iterable[Composite], parent: float) -> Queue:
        """A form's new part is started again only beside those of a clearly better parent."""
        tried, waiting = dict(self.tried), []
        for model in (model for model in models if model.terms):
            unknown = [math.isnan(p.values[-1]) for p in model.parts if not p.entry.is_linear]
            form = _form(model)
            if unknown and not any(unknown):  # it is the parent, cut down or split
                waiting.append(model)
            elif form not in tried or (not all(unknown) and parent < tried[form] - RETRY):
                tried[form] = parent
                waiting.append(model)
        due = tuple(waiting[: self.room])
        return replace(self, waiting=due, tried=tried, room=self.room - len(due))


@dataclass(frozen=True)
class Standard:
    """One chain of tasks goes through the catalogue. A later one has other random starts."""

    problem: PreparedProblem

    def streams(self, evaluations: int) -> int:
        return 1

    def share(self, snapshot: Snapshot) -> float:
        """Clean laws, which tend to come in longer tables, are usually found before it begins."""
        data = self.problem.data
        is_due = snapshot.evaluations >= (SPRINT_WORK if len(data) <= ROWS else LONG_TABLE_WORK)
        if self._room == WIDE_MODELS and snapshot.verdict == "approximate":
            is_due = snapshot.evaluations >= LAW_WORK
        is_wanted = data.rules.catalogue and len(self.problem.columns) > 0
        return SHARE * (is_due and is_wanted and snapshot.verdict != "exact")

    def quota(self, state: Any, evaluations: int) -> int:
        is_long = len(self.problem.data) > LONG_ROWS
        return WORK * (LONG_TASK_MODELS if is_long else TASK_MODELS // self._slowness)

    @property
    def _room(self) -> int:
        is_wide = len(self.problem.data) > LONG_ROWS and len(self.problem.columns) > 1
        return WIDE_MODELS if is_wide else MOST_MODELS

    @property
    def _slowness(self) -> int:
        """Of a model on these rows, beside one on a small table."""
        return 1 + (len(self.problem.data) > ROWS // 2)

    def propose(self, task: Task) -> Proposal:
        if task.snapshot.verdict == "exact":
            return Proposal(None, (), 1)
        rng = np.random.default_rng(task.seed)
        before = now = task.state or Queue(room=self._room).queued(self._moves.first(), math.inf)
        count = 0
        while now.waiting and (room := max(task.quota // WORK, 1) - count):
            batch = now.waiting[:room]
            now = replace(now, waiting=now.waiting[room:], scored=self._fit(batch, now.scored, rng))
            count += len(batch)
            now = now if now.waiting else self._expand(now)
        found = tuple(each.formula for each in now.scored[:OFFERED] if each not in before.scored)
        effort = EFFORT * count * self._slowness
        work = max(min(WORK * count, task.quota), 1)
        state = now if now.waiting else None
        return Proposal(state, found, work, effort=effort + SCREENING_EFFORT * len(found))

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.problem.data.sample(ROWS))

    @cached_property
    def _starter(self) -> Starter:
        data = self._scorer.data
        weights = [1 / noise.deviations(data, data.y) for noise in objectives_for(data)]
        return Starter(data, weights)

    @cached_property
    def _moves(self) -> Moves:
        columns = sorted(self.problem.columns.relevant(COLUMNS))
        return Moves(self._scorer.data, columns, self.problem.operators, self._starter)

    def _expand(self, now: Queue) -> Queue:
        """Queue the steps from the first family's leader that has any left."""
        models = [(each, model) for each in now.scored if (model := recognise(each.formula))]
        leaders = (next((pair for pair in models if fits(pair[1])), None) for fits in FAMILIES)
        for parent, model in filter(None, leaders):
            best = now.scored[0]
            is_longer = len(parent.formula.constants) > len(best.formula.constants)
            is_outrun = is_longer and parent.length > best.length + OUTRUN
            if not (now.waiting or is_outrun or parent.formula in now.expanded):
                now = replace(now, expanded=now.expanded | {parent.formula})
                now = now.queued(self._moves.around(model), parent.length)
        return now

    def _fit(
        self, models: tuple[Composite, ...], scored: tuple[Scored, ...], rng: np.random.Generator
    ) -> tuple[Scored, ...]:
        kept = {each.form: each for each in scored}
        for model in filter(self._allows, models):
            starts = self._starter.starts(model, rng)
            fits = self._scorer.screen(starts, STEPS) if starts else []
            options = [self._scored(model, m.formula, nll) for nll, m, _ in fits if nll < math.inf]
            for new in sorted(options, key=lambda each: each.length)[:1]:
                if new.length < (kept[new.form].length - GAIN if new.form in kept else math.inf):
                    kept[new.form] = new
        return tuple(sorted(kept.values(), key=lambda each: each.length))

    def _scored(self, model: Composite, fitted: Formula, nll: float) -> Scored:
        """Roughly: each constant is taken to be known as well as the curve's mean is."""
        data, formula = self._scorer.data, _usual(model, fitted)
        digits = max(self._constant_nll - nll, 0) / data.count + math.log(data.count) / 2
        cost = self._starter.prior.form_cost(formula) + digits * len(formula.constants)
        return Scored(
            nll + cost + HOPELESS * (not data.rules.allows(formula)), formula, _form(model)
        )

    @cached_property
    def _constant_nll(self) -> float:
        return self._scorer.screen([Formula.constant(np.median(self._scorer.data.y))], STEPS)[0][0]

    def _allows(self, model: Composite) -> bool:
        formula, problem = model.formula(), self.problem
        return (
            len(formula) <= problem.original.max_size
            and len(formula.constants) <= problem.data.most_constants
            and formula.operators <= problem.operators
        )


def _usual(model: Composite, fitted: Formula) -> Formula:
    if "sin" not in fitted.operators:
        return fitted
    return with_usual_phases(model.with_values(fitted.constants)).formula()


def _form(model: Composite) -> Any:
    """Equal for the same parts in any order."""
    terms = (sorted((part.entry.core.code, part.columns) for part in term) for term in model.terms)
    return tuple(sorted(map(tuple, terms))), model.level is None
