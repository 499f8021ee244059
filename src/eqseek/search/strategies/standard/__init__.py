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
from eqseek.search.context import SearchContext
from eqseek.search.strategies.standard.moves import Moves, is_peak, is_sum
from eqseek.search.strategy import SCREENING_EFFORT, SOLO_WORK, Opening, Strategy
from eqseek.selection.proposer import Proposal, Snapshot, Task
from eqseek.selection.scorer import Scorer

# In one task. On a long table a model is dear, and other cores would wait for a task of many.
TASK_MODELS, LONG_TASK_MODELS, LONG_ROWS = 160, 24, 500
ROWS, COLUMNS = 300, 12  # the most that models are compared on
STEPS = 30
WORK, EFFORT = 5, 40  # of one model: its fits, and its time in fits on 64 rows
MOST_MODELS = 500  # in one chain
# The best few are offered to the front. Steps are taken from fewer still, and from the best that
# can take a further term, since the first peak of two fits badly by itself.
OFFERED, BEAM = 8, 2
GAIN, RETRY = 0.5, 2.0  # nats by which a form's second fit, and its second parent, must be better
HOPELESS = 1000.0  # nats, for what breaks the user's rules, though a step may mend it


class Scored(NamedTuple):
    length: float
    formula: Formula
    form: Any


@dataclass(frozen=True)
class Progress:
    waiting: tuple[Composite, ...] = ()
    scored: tuple[Scored, ...] = ()  # the best of each form, from the shortest description
    tried: Mapping[Any, float] = field(default_factory=dict)  # each form's parent's length
    expanded: frozenset[Formula] = frozenset()
    count: int = 0

    def queued(self, models: Iterable[Composite], parent: float) -> Progress:
        """A form is tried again only from a clearly better parent, which gives better starts."""
        tried, waiting = dict(self.tried), []
        for model in (model for model in models if model.terms):
            unknown = [math.isnan(p.values[-1]) for p in model.parts if not p.entry.is_linear]
            key = _form(model), any(unknown)
            if key not in tried or (not all(unknown) and parent < tried[key] - RETRY):
                tried[key] = parent
                waiting.append(model)
        due = tuple(waiting[: MOST_MODELS - self.count])
        return replace(self, waiting=due, tried=tried, count=self.count + len(due))


@dataclass(frozen=True)
class Standard(Strategy):
    SHARES = 0.5, 0.3, 0

    def share(self, snapshot: Snapshot) -> float:
        """Clean laws are usually found before it begins."""
        is_due = self.problem.data.rules.catalogue and snapshot.evaluations >= SOLO_WORK
        return super().share(snapshot) * is_due

    def quota(self, state: Any, evaluations: int) -> int:
        return WORK * (LONG_TASK_MODELS if len(self.problem.data) > LONG_ROWS else TASK_MODELS)

    def open(self, context: SearchContext) -> Opening:
        raise NotImplementedError

    def propose(self, task: Task) -> Proposal:
        if task.snapshot.verdict == "exact":
            return Proposal(None, (), 1)
        rng = np.random.default_rng(task.seed)
        before = now = task.state or Progress().queued(self._moves.first(), math.inf)
        count = 0
        while now.waiting and (room := max(task.quota // WORK, 1) - count):
            batch = now.waiting[:room]
            now = replace(now, waiting=now.waiting[room:], scored=self._fit(batch, now.scored, rng))
            count += len(batch)
            now = now if now.waiting else self._expand(now)
        found = tuple(each.formula for each in now.scored[:OFFERED] if each not in before.scored)
        effort = EFFORT * count * math.ceil(len(self._scorer.data) / 128)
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

    def _expand(self, now: Progress) -> Progress:
        models = [(each, model) for each in now.scored if (model := recognise(each.formula))]
        sums = [pair for pair in models if is_sum(pair[1])]
        # Waves, and then polynomials, can follow any curve roughly, and would crowd out the rest.
        calm = [pair for pair in sums if "sin" not in pair[0].formula.operators]
        peaks = [pair for pair in calm if any(map(is_peak, pair[1].parts))]
        for parent, model in [*peaks[:1], *calm[:1], *models[:1], *sums[:BEAM]]:
            if not now.waiting and parent.formula not in now.expanded:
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
