"""Views for a template's unknown functions: each in turn, with the others held, as in backfitting.

The others are those of the polynomial surrogate in even cycles, and the pick's in odd ones.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.data.dataset import MIN_ROWS, SIZES, Array, Dataset
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.loosening import loosen
from eqseek.kernels.evaluate import evaluate
from eqseek.model.body_simplifier import BodySimplifier
from eqseek.model.model import Candidate, Model
from eqseek.model.templates import Template
from eqseek.objectives.error_bars import Weighted
from eqseek.objectives.objective import Objective
from eqseek.search.subproblems.initial_surrogate import (
    State,
    fit_surrogate,
    linearise,
    named_slots,
    outer_model,
)
from eqseek.search.subproblems.views import RESTART, Drafts, View, ViewMemory, Views
from eqseek.selection.proposer import Problem

Bodies = dict[str, Formula]

NEWTON_STEPS = 8


class FunctionViews(Views):
    def __init__(self, problem: Problem, template: Template) -> None:
        super().__init__(problem)
        self.template, self.names = template, list(template.functions)
        self.tables = {name: template.arguments(name, self.data.X) for name in self.names}
        if not all(np.isfinite(table).all() for table in self.tables.values()):
            raise InputError("an argument in the template is undefined on some rows; remove them")
        self.simplifiers = BodySimplifier(template, self.data.X, problem.operators).bodies
        self._objective, self._surrogate = fit_surrogate(template, self.scorer)
        levels = zip(template.calls, self._surrogate.calls.mean(axis=1).tolist(), strict=True)
        self._levels = {call.function: Formula.constant(level) for call, level in levels}

    def choose(self, kind: int, turn: int, rng: np.random.Generator) -> tuple[int, int]:
        count = len(self.names)
        cycle, function = turn // count, (turn + kind) % count
        if cycle % 2:
            return count + function, int(rng.geometric(RESTART)) - 1
        return function, cycle // 2

    def follows(self, number: int, objective: Objective) -> bool:
        return number >= len(self.names)

    def view(self, number: int, pick: Model | None, objective: Objective) -> View:
        name, found = (
            self.names[number % len(self.names)],
            pick and self.template.split(pick.formula),
        )
        if not (pick and found):
            data = self._table(name, self._surrogate, self._objective)
            return _Function(data, self, name, self._surrogate.model, None)
        calls = np.empty(self._surrogate.calls.shape)
        for function, body in found[0].items():
            own = self.template.calls_of(function)
            calls[own] = evaluate(body, self.tables[function]).reshape(len(own), -1)
        state = State(outer_model(pick, self.template), calls)
        return _Function(self._table(name, state, objective), self, name, state.model, found[0])

    def drafted(self, drafts: Drafts) -> Bodies:
        """The best formula so far for each of the surrogate's functions."""
        return self._levels | {
            n: drafts[k].formula for k, n in enumerate(self.names) if k in drafts
        }

    def whole(self, bodies: Bodies, outer: Model) -> Model:
        model = self.template.fill(bodies)
        named = named_slots(model, self.template)
        table = np.tile(np.array(model.formula.constants), (len(outer.indices), 1))
        table[:, named] = outer.table
        return model.with_table(table, [named[slot] for slot in outer.local])

    def resumed(self, parts: Sequence[ViewMemory]) -> list[Candidate]:
        """The parts are for each function in turn."""
        found: list[Candidate] = []
        count, widths = len(self.names), list(self.template.functions.values())
        for start in reversed(range(0, len(parts), count)):
            cycle = zip(self.names, widths, parts[start : start + count], strict=False)
            own = {n: part.formulas for n, k, part in cycle if part.formulas and part.columns == k}
            for place in range(max(map(len, own.values()), default=0)):
                bodies = {name: each[place * (place < len(each))] for name, each in own.items()}
                found.append(self.whole(self._levels | bodies, self._surrogate.model))
        return found

    def _table(self, name: str, state: State, objective: Objective) -> Dataset:
        """The function's arguments and wanted values, with the weights of IRLS."""
        data, own = self.data, self.template.calls_of(name)
        wanted = objective.linearised(data, linearise(state, data)[0])
        values, targets, slopes = _targets(state, own, wanted)
        weights = objective.working(data, values, len(state.model.parameters), 0).weights
        sigma, y = (np.sqrt(data.shares) / np.abs(weights * slopes)).ravel(), targets.ravel()
        kept = (np.abs(y) < SIZES[1]) & (sigma > SIZES[0]) & (sigma < SIZES[1])
        if kept.sum() < MIN_ROWS:
            y, sigma, kept = np.zeros(len(y)), np.ones(len(y)), kept | True
        is_alone = len(self.template.calls) == 1 and not state.model.unknowns and not np.ptp(slopes)
        is_open = is_alone and data.sigma is None and objective.is_least_squares
        table = Dataset.build(
            self.tables[name][kept], y[kept], sample_weight=np.resize(data.repeats, len(y))[kept],
            sigma=None if is_open else sigma[kept],
        )  # fmt: skip
        rules = Rules(
            nesting=data.rules.nesting,
            catalogue=data.rules.catalogue,
            functions=data.rules.functions,
        )
        return replace(table, noise=data.noise if is_open else Weighted().kind, rules=rules)


def parts_of(template: Template | None, formulas: Sequence[Formula]) -> tuple[ViewMemory, ...]:
    """What `Functions.resumed` would make these formulas from."""
    if template is None:
        return ()
    bodies = [found[0] for found in map(template.split, formulas) if found]
    widths = template.functions.items()
    return tuple(ViewMemory(width, tuple(each[name] for each in bodies)) for name, width in widths)


def _targets(state: State, own: list[int], data: Dataset) -> tuple[Array, Array, Array]:
    """The state's values; those of these calls that would fit each row; and the slopes by them.

    Where Newton's method does not converge, its first step stands.
    """
    calls = state.calls.copy()
    for step in range(NEWTON_STEPS):
        values, _, slopes = linearise(State(state.model, calls), data)
        calls[own] += (data.y - values) * slopes[own] / np.sum(slopes[own] ** 2, axis=0)
        if not step:
            first, linear, first_slopes = values, calls[own], slopes[own]
    has_converged = np.abs(data.y - values) <= 1e-6 * np.abs(data.y - first) + 1e-14 * abs(data.y)
    return first, np.where(has_converged, calls[own], linear), first_slopes


class _Function(View):
    is_drafted = True

    def __init__(
        self, data: Dataset, whole: FunctionViews, name: str, outer: Model, held: Bodies | None
    ) -> None:
        """With none `held`, the other functions are their drafts."""
        super().__init__(data)
        self._whole, self._name, self._outer, self._held = whole, name, outer, held

    def lower(self, formula: Formula) -> Formula | None:
        found = self._whole.template.split(formula)
        return found and found[0][self._name]

    def lift(self, formula: Formula, drafts: Drafts) -> Candidate:
        model = self._whole.whole(self._bodies(formula, drafts), self._outer)
        return (
            model if self._whole.data.rules.allows(model.formula) else self._loose(formula, drafts)
        )

    def pursue(self, formula: Formula, drafts: Drafts) -> list[Candidate]:
        """A number that was exact for a rough target may be a constant under the true one."""
        return [self._loose(formula, drafts)]

    def _bodies(self, formula: Formula, drafts: Drafts) -> Bodies:
        return (self._held or self._whole.drafted(drafts)) | {self._name: formula}

    def _loose(self, formula: Formula, drafts: Drafts) -> Model:
        bodies, simplest = self._bodies(formula, drafts), self._whole.simplifiers
        return self._whole.whole(
            {
                n: simplest[n](loosen(b, functions=self.data.rules.functions))
                for n, b in bodies.items()
            },
            self._outer,
        )
