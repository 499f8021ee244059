"""Finds where a formula predicts values far outside the target's own range."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.data.ranges import points_within
from eqseek.diagnostics.label_columns import levels_at
from eqseek.expression.names import symbols_for
from eqseek.model.model import Model

PROBES = 4096
OVERSHOOT = 0.1  # of the way from one row to another, by which a probe may pass them
# In widths of the target's range. A product of several inputs is large in corners that no row is
# near, so there it is given more room.
FAR, FAR_IN_CORNER = 3.0, 100.0

Spans = Mapping[int, tuple[float, float]]


class Excursion(NamedTuple):
    """The prediction that lies furthest above, or below, every measured value."""

    predicted: float
    where: dict[str, float]  # by symbol
    measured: tuple[float, float]  # the target's range
    group: str | None


@np.errstate(all="ignore")
def find_excursions(curve: Model, data: Dataset, ranges: Spans) -> list[Excursion]:
    """On the rows, between them and just past them; and over any `ranges` that are given."""
    low, high = float(data.y.min()), float(data.y.max())
    width, used = high - low or abs(high) or 1.0, curve.formula.columns
    if not used or data.classes:  # any log-odds give a probability
        return []
    X, groups, room = map(np.concatenate, zip(*_probes(data, used, ranges), strict=True))
    formula = curve.formula.with_columns({column: k for k, column in enumerate(used)})
    values = Model(formula, curve.by_group).values(X, groups)
    symbols, found = symbols_for(data.columns), []
    for excess in (low - values, values - high):
        is_far = np.isfinite(excess) & (excess > room * width)
        if is_far.any():
            k = int(np.where(is_far, excess, 0).argmax())
            point = dict(zip(used, X[k].tolist(), strict=True))
            point, levels = levels_at(data, curve.formula, point)
            where = {symbols[column]: x for column, x in point.items()}
            label = data.labels[groups[k]] if curve.local else levels
            found.append(Excursion(float(values[k]), where, (low, high), label))
    return found


def _probes(data: Dataset, used: list[int], ranges: Spans) -> Iterator[tuple[Array, Array, Array]]:
    """For each group: points in the used columns, its number, and how far a value may be there."""
    rng, members = np.random.default_rng(0), data.members
    count = max(PROBES // len(members), 64)
    is_given = np.isin(used, list(ranges))
    for group, indices in enumerate(members):
        if not len(indices):
            continue
        rows = data.X[indices[:, None], used]
        lowest, highest = rows.min(axis=0), rows.max(axis=0)
        limits = [ranges.get(column, (lowest[k], highest[k])) for k, column in enumerate(used)]
        box = points_within(np.array(limits), count, 0)
        first, second = rows[rng.integers(len(rows), size=(2, count))]
        near = first + rng.uniform(-OVERSHOOT, 1, (count, 1)) * (second - first)
        # A positive quantity may have no meaning near zero.
        near = np.where(lowest > 0, np.maximum(near, (1 - OVERSHOOT) * lowest), near)
        is_within = np.all((rows >= box.min(axis=0)) & (rows <= box.max(axis=0)), axis=1)
        sets = (rows[is_within], FAR), (np.where(is_given, box, near), FAR), (box, FAR_IN_CORNER)
        for points, room in sets:
            yield points, np.full(len(points), group), np.full(len(points), room)
