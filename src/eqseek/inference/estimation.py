"""The careful fit of a form, under any noise model, with bounds and groups."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.gauss_newton import (
    PASSES,
    SETTLED,
    descend,
    newton_step,
    standard_errors,
    triangle,
    upper_if_finite,
)
from eqseek.fitting.groups import Groups
from eqseek.fitting.multistart import LONG_STEPS, LONGEST_STEPS, MOST_ROUNDS, Explorer
from eqseek.inference.likelihood import Likelihood, Scatter
from eqseek.jit.blocks import to_blocks
from eqseek.model.aliases import slowest_alias
from eqseek.model.forms import Form
from eqseek.model.model import Model
from eqseek.objectives.objective import Objective
from eqseek.objectives.poisson import LEAST_RATE
from eqseek.selection.description_length import constants_cost, digits_cost, structure_cost
from eqseek.selection.scorer import Fit

EXPLORED_ROWS = 400
FINE = 1e-8  # standard errors: reported constants are this near the minimum
COARSE = 0.1  # and those that only compete
REWEIGHTINGS = 60
# A sound form settles in a few passes over the rows. One with idle constants would crawl on.
FEW_PASSES, HASTY_REWEIGHTINGS = 6, 6
# Weights trust no rate below a floor, which falls by this much each time, to let rates reach zero.
FIRST_RATE, RATE_FALL = 0.5, 0.2
POOR_FIT = 0.1  # of a constant's loss: a start that ends above this is given rivals
CLEARLY_BETTER = 12.0  # nats by which one of them must win


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate(Fit):
    """Its `precision_root` is over the curve's parameters."""

    form: Form
    values: Array
    scatter: Scatter


class Fitter:
    """Fits forms to one set of rows."""

    def __init__(self, data: Dataset, noise: Objective, loss: str, is_hasty: bool = False) -> None:
        """A hasty fit is close enough to compete, but not to be reported."""
        self.data, self.noise, self.is_hasty = data, noise, is_hasty
        self.likelihood = Likelihood(data, noise, loss)
        self._rows: list[Array | slice] = [*data.members] if data.labels else [slice(None)]
        self._blocks = [to_blocks(data.X[rows]) for rows in self._rows]

    @cached_property
    def _sample(self) -> Fitter:
        sample = self.data.sample(EXPLORED_ROWS)
        if sample is self.data:
            return self
        return Fitter(sample, self.noise, self.likelihood.loss, self.is_hasty)

    def fit(
        self, form: Form, local: Collection[int] = (), rounds: int = MOST_ROUNDS, fine: bool = False
    ) -> Estimate | None:
        """From wherever its constants are. None if no values make it defined on every row."""
        sample = self._sample
        best = sample._start(form, local, sample.likelihood.first_weights, rounds)
        if best and self.likelihood.loss != "squares":  # wild rows may have misled the start
            weights = sample.likelihood.weights(best.values, len(best.precision_root))
            best = _better(best, sample._start(best.form, local, weights, rounds), 0)
            best = _better(best, sample._restart(form, local, rounds), 0)
        return self.settle(best.form, fine) if best and (fine or sample is not self) else best

    def _start(
        self, form: Form, local: Collection[int], weights: Array, rounds: int
    ) -> Estimate | None:
        """A fit from the user's own start stands, unless it is poor and another is far better."""
        data, given = self.data, np.array([form.formula.constants])
        is_started = all(unknown.started for unknown in form.unknowns)
        if local and len(data.labels) > 1:
            return self.settle(Groups(data, weights).start(form, local, rounds))
        explorer, near = Explorer(form, data.X, data.y, weights), None
        if is_started or not rounds:
            values, (loss,) = explorer.fit(given, LONGEST_STEPS)
            near = self.settle(form.with_table(explorer.oriented(values[0], loss, given[0])[None]))
            if not rounds or (near and loss < POOR_FIT * explorer.spread and _is_fixed(near)):
                return near
        found = explorer.explore(rounds)[0]
        slowed = np.array(slowest_alias(form.formula.with_constants(found), data.X).constants)
        is_allowed = np.array_equal(slowed, slowed.clip(*form.limits))
        far = self.settle(form.with_table((slowed if is_allowed else found)[None]))
        return _better(near, far, CLEARLY_BETTER if near and _is_fixed(near) else 0)

    def _restart(self, form: Form, local: Collection[int], rounds: int) -> Estimate | None:
        """With robust weights from the first step."""
        if not local or len(self.data.labels) < 2:
            return self.settle(form, reweigh_first=True)
        groups = Groups(self.data, self.likelihood.first_weights)
        return self._settle_alike(groups.start(form, range(len(form.unknowns)), rounds), local)

    def _settle_alike(self, form: Form, local: Collection[int]) -> Estimate | None:
        """With one start for all groups, since a wild row can lead a small group astray.

        It tries the typical group's values, and those of the group that is fitted best.
        """
        table, misses = form.curve.table, np.abs(self.values(form.curve) - self.data.y)
        misses *= self.likelihood.first_weights
        worst = [misses[rows].max() if len(rows) else np.inf for rows in self.data.members]
        typical, soundest = (
            self.settle(form.with_table(line + 0 * table, local), reweigh_first=True)
            for line in (np.median(table, axis=0), table[np.argmin(worst) % len(table)])
        )
        return _better(typical, soundest, 0)

    def share(self, estimate: Estimate, local: Collection[int]) -> Estimate | None:
        """The same form with fewer local constants."""
        weights = self.likelihood.weights(estimate.values, len(estimate.precision_root), FIRST_RATE)
        shared = self.settle(Groups(self.data, weights).share(estimate.form, local))
        if self.likelihood.loss == "squares":
            return shared
        return _better(shared, self._settle_alike(estimate.form, local), 0)

    def settle(
        self, form: Form, fine: bool = False, reweigh_first: bool = False
    ) -> Estimate | None:
        """Descend to the nearest minimum. Weights that depend on the fit follow it."""
        likelihood, count = self.likelihood, len(form.curve.parameters)
        weights, least_rate = likelihood.first_weights, FIRST_RATE
        settled = FINE if fine and likelihood.is_fixed else SETTLED / 10
        if self.is_hasty or not (fine or likelihood.loss == "squares"):
            settled = COARSE
        turns = HASTY_REWEIGHTINGS if self.is_hasty else REWEIGHTINGS
        for turn in range(1 if likelihood.is_fixed else turns):
            if turn or reweigh_first or (fine and not likelihood.is_fixed):
                weights = likelihood.weights(self.values(form.curve), count, least_rate)
                least_rate = max(least_rate * RATE_FALL, LEAST_RATE)
            passes = FEW_PASSES if self.is_hasty or turn > 1 else PASSES
            found = self.descend(form, weights, settled, passes)
            if found and not self.is_hasty and turn < 2 and self._is_stalled(*found):
                found = self.descend(self._bend(found[0], weights), weights, settled) or found
            if found is None:
                return None
            before, (form, full) = form.curve.parameters, found
            if turn and np.array_equal(before, form.curve.parameters):
                rates = self.values(form.curve) if self.noise.kind == "poisson" else np.inf
                if least_rate == LEAST_RATE or np.min(rates) > least_rate / RATE_FALL:
                    break
        return self.score(form, full[:-1, :-1])

    def _is_stalled(self, form: Form, full: Array) -> bool:
        """Whether a descent ended over a standard error short, and not at a bound."""
        values, (low, high) = form.curve.parameters, form.limits
        if form.curve.local or np.any((values <= low) | (values >= high)):
            return False
        gain, squares = newton_step(full, np.ones(len(values), bool))[1], np.sum(full[:, -1] ** 2)
        return bool(
            gain * len(self.data) > squares > len(self.data) * self.likelihood.least_level**2
        )

    def _bend(self, form: Form, weights: Array) -> Form:
        """By the quick fitter, whose steps follow a curved valley, like that of a*exp(b*year)."""
        explorer = Explorer(form, self.data.X, self.data.y, weights)
        return form.with_table(explorer.fit(form.curve.table, LONG_STEPS)[0])

    def descend(
        self, form: Form, weights: Array, settled: float, passes: int = PASSES
    ) -> tuple[Form, Array] | None:
        curve, (low, high) = form.curve, form.limits

        def triangle_at(values: Array) -> Array:
            return self.triangle(curve.with_parameters(values), weights)

        bounds = low[curve.slots], high[curve.slots]
        found = descend(triangle_at, curve.parameters, len(self.data), passes, settled, bounds)
        return found and (form.with_parameters(found[0]), found[1])

    def triangle(self, curve: Model, weights: Array) -> Array:
        """Each group's own triangle, put in the places of its parameters."""
        parts = [
            triangle(curve.of_group(group), blocks, self.data.y[rows], weights[rows])
            for group, (rows, blocks) in enumerate(zip(self._rows, self._blocks, strict=True))
        ]
        if len(parts) == 1:
            return parts[0]
        stacked = np.zeros((len(parts), len(parts[0]), len(curve.parameters) + 1))
        for group, part in enumerate(parts):
            stacked[group][:, [*curve.indices[group % len(curve.indices)], -1]] = part
        return upper_if_finite(stacked.reshape(-1, stacked.shape[2]))

    def values(self, curve: Model) -> Array:
        return curve.values(self.data.X, self.data.groups)

    def score(self, form: Form, precision_root: Array) -> Estimate | None:
        """`precision_root` is that of the weighted Jacobian, before the noise level is known."""
        values, formula = self.values(form.curve), form.formula
        scatter = self.likelihood.scatter(values, len(precision_root))
        if not math.isfinite(scatter.nll):
            return None
        cost = structure_cost(formula, self.data.X.shape[1]) + self.data.rules.cost(formula)
        counted = (
            precision_root
            / scatter.level
            / math.sqrt(self.likelihood.counts.sum() / self.data.count)
        )
        if form.curve.local:  # a group's own constants are seldom plain numbers
            cost += digits_cost(form.curve.parameters, counted)
        else:
            cost += constants_cost(formula, counted, self.data.X)
        return Estimate(
            formula, self.noise, None, scatter.nll, cost,
            precision_root / scatter.error_level, form=form, values=values, scatter=scatter,
        )  # fmt: skip

    def rescore(self, estimate: Estimate, parameters: Array) -> Estimate:
        """With its constants rounded, which changes the residuals but not the errors."""
        form = estimate.form.with_parameters(parameters)
        values = self.values(form.curve)
        scatter = self.likelihood.scatter(values, len(parameters))
        rounded = replace(estimate, formula=form.formula, form=form, values=values, scatter=scatter)
        return rounded if math.isfinite(scatter.nll) else estimate


def _is_fixed(estimate: Estimate) -> bool:
    """Whether every constant has a say. One that has none may have run off to a plateau."""
    sizes = np.maximum(np.abs(estimate.form.curve.parameters), 1e-300)
    return bool(np.all(standard_errors(estimate.precision_root) < 1e3 * sizes))


def _better(first: Estimate | None, second: Estimate | None, margin: float) -> Estimate | None:
    if first and second:
        return second if second.nll < first.nll - margin else first
    return first or second
