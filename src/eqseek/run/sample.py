"""The rows that the search sees: a sample of a long table, less those that look like mistakes."""

from __future__ import annotations

import numpy as np

from eqseek.scoring.dataset import Array, Dataset
from eqseek.scoring.finish import failing_rows
from eqseek.scoring.front import Front
from eqseek.scoring.outliers import NONE, Suspicion, are_at_edges, find_outliers, suspect
from eqseek.scoring.proposer import Standing
from eqseek.scoring.scorer import Scorer

SCORED_ROWS = 2000  # while searching; the result is refitted on every row
ADDED_ROWS = 200  # at a time, of those on which a law that seemed exact fails
MOST_REVIEWS = 12  # that change the hidden rows; each starts the search's episodes afresh
EDGE_WORK = 10_000  # evaluations that go into explaining a row at the range's edge


class Sample:
    def __init__(self, data: Dataset, keep_outliers: bool) -> None:
        self._data, self._keep_outliers = data, keep_outliers
        self._added, self._hidden, self._reviews = NONE, NONE, 0
        self._whole = Scorer(data.sample(SCORED_ROWS))

    @property
    def is_hiding(self) -> bool:
        return bool(len(self._hidden))

    def scorer(self) -> Scorer:
        whole = self._whole
        return Scorer(whole.data.without(self._hidden)) if len(self._hidden) else whole

    def review(self, front: Front, standing: Standing) -> bool:
        """Hide the rows that now look like mistakes. Return whether they are other rows."""
        if self._reviews == MOST_REVIEWS:
            return False
        rows = self._suspicion(front, strict=standing.verdict in ("exact", "noise-level")).rows
        if (
            standing.evaluations < EDGE_WORK
            and not self.is_hiding
            and are_at_edges(rows, self._whole.data)
        ):
            rows = NONE
        changed = self._hide(rows)
        self._reviews += changed
        return changed

    def widen(self, front: Front) -> bool:
        """If a law that is exact on the sample fails on other rows, add the worst of them."""
        data, sample, pick = self._data, self._whole.data, front.pick
        if len(sample) == len(data) or len(sample) > 2 * SCORED_ROWS:
            return False
        failures = failing_rows(pick, data, front.scorer)
        if len(failures) and not self._keep_outliers:
            failures = failures[~np.isin(failures, suspect(pick.formula, pick.noise, data).rows)]
        self._added = np.union1d(self._added, failures[:ADDED_ROWS])
        wider = data.sample(SCORED_ROWS, self._added) if len(failures) else sample
        if len(wider) == len(sample):
            return False
        self._hidden = np.flatnonzero(np.isin(wider.origins, sample.origins[self._hidden]))
        self._whole = Scorer(wider)
        return True

    def conclude(self, front: Front) -> tuple[Array, bool]:
        """The table's rows to set aside for good, and whether the sample has changed with them."""
        data, sample = self._data, self._whole.data
        rows, formula, _ = self._suspicion(front, strict=True)
        if len(sample) == len(data) or self._keep_outliers:
            return rows, self._hide(rows)
        rows = suspect(formula, front.pick.noise, data).rows
        return rows, self._hide(np.flatnonzero(np.isin(sample.origins, data.origins[rows])))

    def _suspicion(self, front: Front, strict: bool) -> Suspicion:
        pick = front.pick
        if self._keep_outliers or (
            pick.rounding and not (pick.formula.constants or self.is_hiding)
        ):
            return Suspicion(NONE, pick.formula, 0.0)
        return find_outliers(front.members, pick, self._whole, strict)

    def _hide(self, rows: Array) -> bool:
        before, self._hidden = self._hidden, np.sort(rows)
        return not np.array_equal(before, self._hidden)
