"""Starting values for a model whose constants differ between groups."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array
from eqseek.fitting.arrowhead import squares_of
from eqseek.fitting.multistart import LONG_STEPS, SHORT_STEPS, Explorer
from eqseek.fitting.solver import CAREFUL, COARSE, Solver
from eqseek.fitting.starts import linear_slots
from eqseek.model.model import Model
from eqseek.objectives.objective import Working

EXPLORED_GROUPS, BORROWED_STARTS = 12, 8  # other groups start from so many of these
LAGGING = 5.0  # times a sound group's mean square: a fit that ends above it may have gone astray
GOOD_FIT = 0.1  # of a constant's squares
HELD_PASSES = 2  # for the local constants to catch up, before the shared ones move


class Groups:
    def __init__(self, solver: Solver, working: Working) -> None:
        self.solver, self.working, self.members = solver, working, solver.data.members
        self.sizes = np.array([len(rows) for rows in self.members])

    def _explorer(self, model: Model, group: int) -> Explorer:
        rows, (target, weights) = self.members[group], self.working
        return Explorer(model, self.solver.data.X[rows], target[rows], weights[rows])

    def start(self, model: Model, local: Collection[int], rounds: int) -> Model:
        """From the model's own values, which may be those of other groups.

        With `rounds` of random starts, each group is first fitted alone. With none, the shared
        constants are taken to be near their best.
        """
        free = range(len(model.formula.constants)) if rounds else local
        largest = np.argsort(-self.sizes, kind="stable")[:EXPLORED_GROUPS]
        first = np.sort(largest[self.sizes[largest] > 0])
        explorers = [self._explorer(model, group) for group in first]
        known = list(model.table[:BORROWED_STARTS])
        known += [each.explore(rounds)[0] for each in explorers if rounds]
        for _ in range(2):  # a group that went astray then gets the others' values
            lines = np.array([_best(each, known, free) for each in explorers])
            known = [known[0], *lines[:: -(-len(lines) // BORROWED_STARTS)]]
        table = np.tile(model.with_table(lines, free).typical, (len(self.members), 1))
        table[first] = lines
        if len(first) < len(table):
            table = self._extended(model, table, free, first, known)
        if len(free) == len(local):
            return model.with_table(table, local)
        starts = (model.with_table(each, free) for each in (table, 0 * table + known[0]))
        joined = (self._descended(self.share(each, local), LONG_STEPS) for each in starts)
        return min(joined, key=lambda each: self._squares(each).sum())

    def _extended(
        self, model: Model, table: Array, free: Collection[int], first: Array, known: list[Array]
    ) -> Array:
        """Most groups need only descend, side by side. The rest then try every known start."""
        for group in np.flatnonzero(
            np.isinf(self._squares(model.with_table(table, free)))
        ).tolist():
            table[group] = _best(self._explorer(model, group), known, free)
        fitted = self._descended(model.with_table(table, free), SHORT_STEPS, holds=True)
        table, means = fitted.table, self._squares(fitted) / np.maximum(self.sizes - len(free), 1)
        finest = 1e-24 * np.mean(np.prod(self.working, axis=0) ** 2)
        for group in np.flatnonzero(means > LAGGING * np.median(means[first]) + finest).tolist():
            table[group] = _best(self._explorer(model, group), [table[group], *known], free)
        return table

    def follow(self, model: Model, leader: int, rounds: int) -> Model | None:
        """If it fits one group well, with random starts for those that it fits to half the digits.

        None at the first of them that no start helps, since the form is then not theirs.
        """
        table, spreads = model.table, self._squares_about_means()
        shares, local = self._squares(model) / spreads, model.local
        if not shares[leader] < GOOD_FIT or len(local) < table.shape[1]:
            return None
        bar = np.sqrt(shares[leader]) + 1e-20
        for group in np.argsort(-shares)[: np.count_nonzero(shares > bar)].tolist():
            explorer = self._explorer(model.with_table(table[leader, None]), group)
            table[group], loss = explorer.explore(rounds, LONG_STEPS)
            if loss > bar * spreads[group]:
                return None
        return model.with_table(table, local)

    def share(self, model: Model, local: Collection[int]) -> Model:
        """A start, from a fit with more local constants than these."""
        is_local = np.isin(range(len(model.formula.constants)), list(local))
        shared = model.with_table(np.where(is_local, model.table, model.typical), local)
        return self._descended(shared, HELD_PASSES, holds=True)

    def _descended(self, model: Model, passes: int, holds: bool = False) -> Model:
        """If it `holds` them, the shared constants do not move."""
        start = model.holding(np.full(len(model.unknowns), holds))
        found = self.solver.descend(
            start, self.working, (COARSE if holds else CAREFUL).settled, passes
        )
        return replace(found[0], known=model.known) if found else model

    def _squares(self, model: Model) -> Array:
        return squares_of(self.solver.triangles(model, self.working))

    def _squares_about_means(self) -> Array:
        (target, weights), groups = self.working, self.solver.data.groups
        assert groups is not None
        count, shares = len(self.members), (weights / weights.max()) ** 2
        means = np.bincount(groups, shares * target, count) / np.bincount(groups, shares, count)
        return np.bincount(groups, (weights * (target - means[groups])) ** 2, count) + 1e-300


def _best(explorer: Explorer, starts: Sequence[Array], free: Collection[int]) -> Array:
    """Of equal fits it takes the first, so that groups agree on signs and on the order of terms."""
    linear = [slot for slot in linear_slots(explorer.model.formula) if slot in free]
    values, losses = explorer.fit(
        explorer.fit(np.array(starts), 4, linear)[0], 2 * SHORT_STEPS, free
    )
    first = np.argmax(losses <= losses.min() * (1 + 1e-3) + explorer.floor)
    return np.asarray(explorer.fit(values[first, None], LONG_STEPS, free)[0][0])
