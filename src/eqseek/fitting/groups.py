"""Starting values for a form whose constants differ between groups."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import FIXED
from eqseek.fitting.multistart import LONG_STEPS, SHORT_STEPS, Explorer
from eqseek.fitting.starts import linear_slots
from eqseek.kernels.least_squares import fit_parameters, make_rows
from eqseek.model.forms import Form

EXPLORED_GROUPS, BORROWED_STARTS = 12, 8  # other groups start from so many of these
QUICK_PARAMETERS = 150  # beyond them, the quick fitter's dense equations are no longer quick


class Groups:
    def __init__(self, data: Dataset, weights: Array) -> None:
        self.data, self.weights = data, weights

    def _explorers(self, form: Form) -> list[Explorer]:
        data = self.data
        return [Explorer(form, data.X[r], data.y[r], self.weights[r]) for r in data.members]

    def start(self, form: Form, local: Collection[int], rounds: int) -> Form:
        """Fit each group alone, then all together. `rounds` of random starts help the first."""
        explorers, linear = self._explorers(form), linear_slots(form.formula)
        known = list(form.curve.table[:BORROWED_STARTS])
        known += [each.explore(rounds)[0] for each in explorers[: EXPLORED_GROUPS * bool(rounds)]]
        for _ in range(2):  # a group that went astray then gets the others' values
            starts = np.array(known)
            table = np.array([_best(each, starts, linear) for each in explorers])
            known = [*starts[:1], *table[:: -(-len(table) // BORROWED_STARTS)]]
        if len(local) == table.shape[1]:
            return form.with_table(table, local)
        options = [self._join(form, explorers, own, local) for own in (table, 0 * table + known[0])]
        return min(options, key=lambda option: option[1])[0]

    def share(self, form: Form, local: Collection[int]) -> Form:
        """From a fit with more local constants than these."""
        return self._join(form, self._explorers(form), form.curve.table, local)[0]

    def _join(
        self, form: Form, explorers: list[Explorer], table: Array, local: Collection[int]
    ) -> tuple[Form, float]:
        is_local = np.isin(range(table.shape[1]), list(local))
        table = np.where(is_local, table, np.quantile(table, 0.5, axis=0, method="lower"))
        pairs = zip(explorers, table, strict=True)
        fits = [each.fit(line[None], SHORT_STEPS, local) for each, line in pairs]
        form = form.with_table(np.vstack([values for values, _ in fits]), local)
        loss, curve, data = float(sum(loss[0] for _, loss in fits)), form.curve, self.data
        if len(curve.parameters) > QUICK_PARAMETERS:
            return form, loss
        slots = np.array(curve.formula.slots)
        indices = np.where(slots == FIXED, FIXED, curve.indices[:, slots])
        rows = make_rows(data.X, data.y, self.weights, groups=data.groups)
        (values,), (joint,) = fit_parameters(
            [curve.formula], [indices], [curve.parameters], rows, LONG_STEPS
        )
        low, high = (limit[curve.slots] for limit in form.limits)
        if np.any((values < low) | (values > high)):
            return form, loss
        return replace(form, curve=curve.with_parameters(values)), float(joint)


def _best(explorer: Explorer, starts: Array, linear: list[int]) -> Array:
    """Of equal fits it takes the first, so that groups agree on signs and on the order of terms."""
    values, losses = explorer.fit(explorer.fit(starts, 4, linear)[0], 2 * SHORT_STEPS)
    first = np.argmax(losses <= losses.min() * (1 + 1e-3) + explorer.floor)
    return np.asarray(explorer.fit(values[first, None], LONG_STEPS)[0][0])
