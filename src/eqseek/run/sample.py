"""The rows that the search sees: a sample of a long table, less those that look like mistakes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.diagnostics.lack_of_fit import rows_to_see
from eqseek.diagnostics.outliers import (
    NONE,
    Suspicion,
    are_at_edges,
    find_outliers,
    masking_rows,
    met_rows,
    suspect,
)
from eqseek.expression.formula import Formula
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import Solver
from eqseek.model.templates import Template
from eqseek.objectives.largest import Tolerance
from eqseek.refit.finish import failing_rows
from eqseek.refit.largest_error import missed_rows
from eqseek.run.checkpoint.memory import SampleRows
from eqseek.selection.front import Front
from eqseek.selection.proposer import Snapshot
from eqseek.selection.scorer import Scorer

SCORED_ROWS = 2000  # while searching; the result is refitted on every row
LABELLED_ROWS, RARER_ROWS = 4000, 400  # likewise; and of the rarer class, if it takes more
MOST_ROWS = 16_000  # that it grows to; each candidate is screened on them all
GROWING_WORK = 8000  # evaluations before a sample grows, unless the search would end
ADDED_ROWS = 200  # at a time, of those on which a law that seemed exact fails
WIDER_ROWS = 100_000
MOST_REVIEWS = 12  # that change the hidden rows; each starts the search's episodes afresh
EDGE_WORK = 10_000  # evaluations that go into explaining a row at the range's edge
# A few groups are enough to choose a form: so many, or more if it takes them to give these rows.
SEARCHED_GROUPS, MOST_SEARCHED_GROUPS, GROUPS_ROWS = 12, 30, 200

FindOutliers = Callable[..., Suspicion]  # `find_outliers`, perhaps on a worker


class Sample:
    def __init__(
        self, table: Dataset, keep_outliers: bool, rows: SampleRows, template: Template | None
    ) -> None:
        self._table, self._template, (self._chosen, data) = table, template, _some_groups(table)
        self._data, self._keep_outliers, self._reviews = data, keep_outliers, 0
        self._examined: set[Formula] = set()
        self._tried = NONE  # rows that were hidden because the pick had bent to them
        added = np.array([row for row in rows.added if row < len(data)], int)
        self._draw(max(rows.first, _first_rows(data)), added, np.array(rows.hidden, int))
        self._keep_outliers = keep_outliers or self._whole.objectives[0].keeps_rows

    def _draw(self, count: int, added: Array, hidden: Array) -> None:
        """`added` and `hidden` are places in the table."""
        self._count, self._added = count, added
        self._places = self._data.sample_rows(count, added)
        self._hidden = np.flatnonzero(np.isin(self._places, hidden))
        self._whole = Scorer(self._data.sample(count, added), None, self._template)

    @property
    def rows(self) -> SampleRows:
        hidden = self._places[self._hidden]
        return SampleRows(self._count, tuple(self._added.tolist()), tuple(hidden.tolist()))

    @property
    def is_hiding(self) -> bool:
        return bool(len(self._hidden))

    def scorer(self) -> Scorer:
        whole = self._whole
        if not self.is_hiding:
            return whole
        return Scorer(whole.data.without(self._hidden), None, self._template)

    def review(self, front: Front, snapshot: Snapshot, find: FindOutliers = find_outliers) -> bool:
        """Hide the rows that now look like mistakes. Return whether they are other rows."""
        if self._reviews == MOST_REVIEWS:
            return False
        strict = snapshot.verdict in ("exact", "noise-level")
        rows, model, _, together = self._suspicion(front, strict, find)
        if len(rows) and len(together) and len(self._places) < len(self._data):
            # Neighbours in the sample may be far apart in the table.
            wider = suspect(model, front.pick.objective, self._data.take(slice(WIDER_ROWS)), strict)
            rows = np.union1d(rows, together[np.isin(self._places[together], wider.rows)])
        if (
            snapshot.evaluations < EDGE_WORK
            and not self.is_hiding
            and are_at_edges(rows, self._whole.data)
        ):
            rows = NONE
        if not (len(rows) or self.is_hiding or self._keep_outliers or front.pick.rounding):
            # Only a search without such a row can tell whether it has bent the formula, or hid one.
            pick, data = front.pick, self._whole.data
            doubted = met_rows(pick, data) if pick.formula.columns else masking_rows(data)
            rows = np.setdiff1d(doubted, self._tried)[:1]
            self._tried = np.append(self._tried, rows)
        changed = self._hide(rows)
        self._reviews += changed
        return changed

    def widen(self, front: Front) -> bool:
        """If a law that is exact on the sample fails on other rows, add the worst of them."""
        data, sample, pick = self._data, self._whole.data, front.pick
        if len(sample) == len(data) or len(sample) > self._count + SCORED_ROWS:
            return False
        goal = pick.objective
        if isinstance(goal, Tolerance):
            failures = missed_rows(pick, data, goal)
        else:
            failures = failing_rows(pick, data, front.scorer)
        if len(failures) and not self._keep_outliers:
            failures = failures[~np.isin(failures, suspect(pick.model, pick.objective, data).rows)]
        added = np.union1d(self._added, failures[:ADDED_ROWS])
        if len(data.sample_rows(self._count, added)) == len(sample):
            return False
        self._draw(self._count, added, self._places[self._hidden])
        return True

    def grow(self, snapshot: Snapshot, is_ending: bool) -> bool:
        """If the whole table shows a pattern in what looks like noise here, take more rows."""
        pick, data = snapshot.pick, self._data
        is_due = is_ending or snapshot.evaluations >= GROWING_WORK
        is_noise = snapshot.verdict in ("noise-level", "nothing-found")
        has_room = 2 * self._count <= min(MOST_ROWS, len(data))
        if not (is_due and is_noise and has_room) or pick.formula.skeleton in self._examined:
            return False
        self._examined.add(pick.formula.skeleton)
        needed = rows_to_see(pick, data)
        if not self._count < needed <= 3 * MOST_ROWS:
            return False
        self._draw(int(min(max(needed, 2 * self._count), MOST_ROWS)), self._added, NONE)
        if not self._keep_outliers:
            self._hide(suspect(pick.model, pick.objective, self._whole.data).rows)
        return True

    def conclude(self, front: Front) -> tuple[Array, bool]:
        """The table's rows to set aside for good, and whether the sample has changed with them."""
        table, sample = self._table, self._whole.data
        rows, model, *_ = self._suspicion(front, strict=True)
        if len(sample) == len(table) or self._keep_outliers:
            return rows, self._hide(rows)
        objective = front.pick.objective
        if not front.pick.rounding:  # mistakes can make any noise look relative
            found = [suspect(model, each, sample).rows for each in self._whole.objectives]
            rows = np.concatenate([rows, *found])
        if len(np.setdiff1d(rows, self._hidden)):
            _, model, objective = Scorer(sample.without(rows)).screen([model], 10)[0]
        rows = suspect(GlobalFit(Solver(table), objective).extend(model), objective, table).rows
        places = self._places if self._chosen is None else self._chosen[self._places]
        return rows, self._hide(np.flatnonzero(np.isin(places, rows)))

    def restore(self) -> Array:
        """Hide no row."""
        self._hide(NONE)
        return NONE

    def _suspicion(
        self, front: Front, strict: bool, find: FindOutliers = find_outliers
    ) -> Suspicion:
        if self._keep_outliers:
            return Suspicion(NONE, front.pick.model, 0.0)
        return find(front.members, front.pick, self._whole, strict, not self.is_hiding)

    def _hide(self, rows: Array) -> bool:
        before, self._hidden = self._hidden, np.sort(rows)
        return not np.array_equal(before, self._hidden)


def _first_rows(data: Dataset) -> int:
    """A label says less than a measurement, and one of a common class says very little."""
    if not data.classes:
        return SCORED_ROWS
    rarer = min(share := float(data.y.mean()), 1 - share)
    return int(np.clip(RARER_ROWS / max(rarer, 1e-9), LABELLED_ROWS, 2 * MOST_ROWS))


def _some_groups(table: Dataset) -> tuple[Array | None, Dataset]:
    """The largest ones, and the places of their rows unless those are all."""
    if table.groups is None:
        return None, table
    sizes = np.bincount(table.groups)
    order = np.lexsort([np.random.default_rng(0).permutation(len(sizes)), -sizes])
    needed = np.searchsorted(np.cumsum(sizes[order]), GROUPS_ROWS) + 1
    chosen = np.sort(order[: np.clip(needed, SEARCHED_GROUPS, MOST_SEARCHED_GROUPS)])
    if len(chosen) == len(sizes):
        return None, table
    rows = np.flatnonzero(np.isin(table.groups, chosen))
    groups, labels = np.searchsorted(chosen, table.groups[rows]), [table.labels[k] for k in chosen]
    return rows, replace(table.take(rows), groups=groups, labels=tuple(labels))
