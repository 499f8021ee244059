"""The angle for templates with unknown functions: one function a turn, with the others held."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.data.dataset import Array
from eqseek.errors import InputError
from eqseek.expression.assembly import chain
from eqseek.expression.formula import Formula
from eqseek.expression.loosening import loosen
from eqseek.fitting.gauss_newton import upper
from eqseek.inference.contest import Contest
from eqseek.inference.estimation import Estimate
from eqseek.inference.initial_surrogate import (
    State,
    arguments,
    first_state,
    fly_pilot,
    linearise,
    named_slots,
    outer_curve,
)
from eqseek.kernels.evaluate import evaluate
from eqseek.model.forms import roles
from eqseek.model.model import Model
from eqseek.model.simplifier import Simplifier
from eqseek.model.templates import Template
from eqseek.run.indirect.views import View, Working, nearest, plain
from eqseek.selection.rivals import LONGER
from eqseek.selection.scorer import Fit
from eqseek.selection.snapping import snap

Bodies = dict[str, Formula]

START_ROUNDS, NEWTON_STEPS, SNAPS = 6, 8, 8
_JOIN = "max"  # any binary operator would hold the bodies side by side


class Functions:
    """Even cycles take the other functions from the pilot, and odd ones from the pick."""

    def __init__(self, contest: Contest, template: Template, operators: frozenset[str]) -> None:
        self.contest, self.template = contest, template
        self.names, self.cycle = list(template.functions), len(template.functions)
        self.tables = arguments(template, contest.data.X)
        if not all(np.isfinite(table).all() for table in self.tables):
            raise InputError("an argument in the template is undefined on some rows; remove them")
        self.simplest = {name: Simplifier(self._arguments(name), operators) for name in self.names}
        self.local = template.local_slots(contest.data)
        first = first_state(template, self.local, contest.fitter, START_ROUNDS)
        if first is None:
            raise InputError("the template is undefined on some rows; give starts, or remove them")
        self.pilot = self.state = fly_pilot(template, first, contest.fitter)
        levels = zip(template.calls, self.pilot.calls.mean(axis=1).tolist(), strict=True)
        self.drafts = {call.function: Formula.constant(level) for call, level in levels}
        self.bodies: dict[Estimate, Bodies] = {}
        self.held, self.tried = self.drafts, set[Formula]()
        self._enter(self.drafts, self.pilot.curve, False)

    def view(self, turn: int) -> View:
        contest, data, name = self.contest, self.contest.data, self.names[turn % self.cycle]
        self.state, self.held = self.pilot, self.drafts
        if turn // self.cycle % 2 and contest.pick in self.bodies:
            self.held = self.bodies[contest.pick]
            pairs = zip(self.template.calls, self.tables, strict=True)
            calls = np.array([evaluate(self.held[call.function], table) for call, table in pairs])
            self.state = State(outer_curve(contest.pick.form, self.template), calls)
        own = self.template.calls_of(name)
        targets, slopes = self._targets(own)
        working, pick = Working.of(contest), contest.pick
        sigma = working.sigma if working.sigma is not None else pick.noise.deviations(data, data.y)
        is_even = len(own) == 1 and np.ptp(slopes) == 0 and working.sigma is None
        is_alone = self.cycle == 1 and not self.template.form.unknowns and is_even
        working = Working(
            None if is_alone else (sigma / np.abs(slopes)).ravel(), np.tile(working.kept, len(own))
        )
        X, rules = self._arguments(name), Rules(nesting=data.rules.nesting)
        return View(plain(data, X, targets.ravel(), working, rules, True), [self.held[name]])

    def _arguments(self, name: str) -> Array:
        """The rows of all its calls, one call after another."""
        return np.vstack([self.tables[k] for k in self.template.calls_of(name)])

    def _targets(self, own: list[int]) -> tuple[Array, Array]:
        """The values of these calls that would fit each row, by Newton's method; and the slopes."""
        data, calls = self.contest.data, self.state.calls.copy()
        for step in range(NEWTON_STEPS):
            values, _, slopes = linearise(State(self.state.curve, calls), data)
            calls[own] += (data.y - values) * slopes[own] / np.sum(slopes[own] ** 2, axis=0)
            if not step:
                linear, first_slopes, missed = calls[own], slopes[own], np.abs(data.y - values)
        has_converged = np.abs(data.y - values) <= 1e-6 * missed + 1e-14 * np.abs(data.y)
        return np.where(has_converged, calls[own], linear), first_slopes

    def enter(self, turn: int, formulas: list[Formula]) -> None:
        name = self.names[turn % self.cycle]
        # Until every function has been sought, no answer can be told from another.
        is_complete = turn + 1 >= self.cycle
        for place, formula in enumerate(nearest(formulas)[: None if is_complete else 1]):
            self._enter(self.held | {name: formula}, self.state.curve, is_complete and not place)
        if self.state is self.pilot:
            self.drafts = self.drafts | {name: formulas[0]}

    def _enter(self, bodies: Bodies, curve: Model, is_promising: bool) -> None:
        contest, whole = self.contest, self.template.fill(bodies).formula
        if whole.skeleton in self.tried and not is_promising:
            return
        self.tried.add(whole.skeleton)
        if is_promising or not contest.allows(whole):
            # A number that was exact for a rough target may be a constant under the true one.
            self._consider({n: self.simplest[n](loosen(b)) for n, b in bodies.items()}, curve, True)
        self._consider(bodies, curve, is_promising)

    def _consider(self, bodies: Bodies, curve: Model, is_promising: bool) -> None:
        """Fit all constants together, then snap away those that the template makes redundant."""
        found: dict[Fit, Estimate] = {}

        def refit(bundle: Formula) -> Fit | None:
            split = {name: self.simplest[name](body) for name, body in self._split(bundle).items()}
            is_void = self.cycle == 1 and Formula.number(0) in split.values()
            estimate = None if is_void else self._assess(split, curve)
            if estimate is None or not self.contest.allows(estimate.formula):
                return None
            found[fit := self._bundled(estimate)] = estimate
            return fit

        if first := refit(self._bundle(bodies)):
            curve = outer_curve(found[first].form, self.template)
            is_near = is_promising or first.length < self.contest.pick.length + LONGER
            self.contest.enter(found[snap(first, refit, SNAPS if is_near else 0)])

    def _assess(self, bodies: Bodies, curve: Model) -> Estimate | None:
        template, form = self.template, self.template.fill(bodies)
        named = named_slots(form, template, list(range(len(template.form.unknowns))))
        table = np.tile(form.formula.constants, (len(curve.table), 1))
        table[:, named] = curve.table
        local = named_slots(form, template, self.local)
        estimate = self.contest.assess(
            form.with_table(table, local), local, template.shared is None
        )
        if estimate:
            fitted = dict(zip(roles(form.formula), estimate.formula.constants, strict=True))
            bundle = self._bundle(bodies)
            values = (fitted[role] for role in roles(bundle))
            self.bodies[estimate] = self._split(bundle.with_constants(values))
        return estimate

    def _bundled(self, estimate: Estimate) -> Fit:
        """The bodies' own constants and errors, as `snap` takes them."""
        bundle, order = self._bundle(self.bodies[estimate]), roles(estimate.formula)
        own = estimate.form.curve.indices[0, [order.index(role) for role in roles(bundle)]].tolist()
        others = [k for k in range(len(estimate.precision_root)) if k not in own]
        columns = estimate.precision_root[:, others + own]
        factor = upper(columns)[len(others) :, len(others) :] if own else np.zeros((0, 0))
        # What the template's own constants can stand in for leaves only rounding behind.
        factor *= np.abs(factor) > 1e-11 * np.abs(columns[:, len(others) :]).max(axis=0, initial=0)
        plain_fit = Fit(bundle, estimate.noise, estimate.rounding, estimate.nll, 0, factor)
        return replace(plain_fit, cost=estimate.cost)

    def _bundle(self, bodies: Bodies) -> Formula:
        """One formula, whose constants have the roles that `Template.fill` gives them."""
        return chain(_JOIN, self.template.tag(bodies).values())

    def _split(self, bundle: Formula) -> Bodies:
        bodies, nodes = {}, list(bundle)
        for name in self.names[:0:-1]:
            cut = len(nodes) - 1 - nodes[-1].link
            bodies[name], nodes = Formula.of(nodes[cut:-1]), nodes[:cut]
        return bodies | {self.names[0]: Formula.of(nodes)}
