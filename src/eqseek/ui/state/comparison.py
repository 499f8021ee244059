"""Formulas laid over each other along one input, within the data and beyond them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import expit

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.lookups import collapse
from eqseek.report.scene import Scene, is_wide, short
from eqseek.result.equations import Equation, EquationTable
from eqseek.result.record import Result
from eqseek.ui.state.answer import Choice
from eqseek.ui.state.plots import DRAWN_ROWS, Layer, Plot, beyond


def axes(result: Result, table: EquationTable) -> dict[int, str]:
    """The quantities that any candidate reads, from those of the pick."""
    equations = (table.choose(), *table.rivals, *table) if result.ranges else ()
    read = (k for each in equations for k in collapse(each.member.formula).columns)
    return {k: result.columns[k] for k in read}


def typical(result: Result) -> Array:
    """The fitted rows' medians, with each category at the level nearest to its own."""
    row = np.array(result.medians or np.mean(result.ranges, axis=1))
    for name, own in result.categories.items():
        k = result.columns.index(name)
        row[k] = min(own.codes, key=lambda code: abs(code - row[k]))
    return row


def overlaid(
    result: Result,
    equations: Mapping[Choice, Equation],
    data: Dataset | None,
    column: int,
    reach: float,
) -> Plot:
    """The first has its band. `data` is aligned with it."""
    (low, high), base, first = (
        result.ranges[column],
        typical(result),
        next(iter(equations.values())),
    )
    data = data and data.sample(DRAWN_ROWS)
    x = beyond(low, high, reach, is_wide(data.X[:, column]) if data else False)
    X, link = np.tile(base, (len(x), 1)), expit if result.classes else np.asarray
    X[:, column], series = x, []
    scene = Scene(result, first, data or _stand_in(result, X))
    groups = np.zeros(len(x), int) if result.labels else None
    if edges := scene.trace(X, groups if first.member.by_group else None).confidence:
        series.append(Layer("band", x, link(edges[0]), colour=0, top=link(edges[1])))
    for k, (choice, equation) in enumerate(equations.items()):
        line = equation.member.model.values(X, groups if equation.member.by_group else None)
        series.append(Layer("dashed" if k else "line", x, link(line), choice.title, k))
    held = sorted(
        {k for each in equations.values() for k in each.member.formula.columns} - {column}
    )
    if data and not result.size_role:
        series.append(_rows(first, data, base, column, bool(held or first.member.by_group)))
    notes = [f"{result.columns[k]} is {spelt(result, k, base[k])}" for k in held]
    notes += [f"the group is {result.labels[0]}"] if result.labels else []
    note = f"Here {', and '.join(notes)}." if notes else ""
    note += " The rows are moved to match." * bool(notes and data and not result.classes)
    title = f"P({short(result.classes.event)})" if result.classes else scene.label(-1)
    return Plot(scene.label(column), title, series, fitted=(low, high), note=note)


def _stand_in(result: Result, X: Array) -> Dataset:
    """A scene needs rows, though its bands and labels read none."""
    return replace(
        Dataset.build(X, np.arange(len(X)), result.columns), categories=result.categories
    )


def _rows(first: Equation, data: Dataset, base: Array, column: int, is_moved: bool) -> Layer:
    """With other inputs held, each row is the curve plus that row's residual."""
    x, y, curve = data.X[:, column], data.y, first.member.model
    if is_moved and not data.classes:
        moved = np.where(np.arange(len(base)) == column, data.X, base)
        groups = None if data.groups is None else np.zeros(len(y), int)
        y = y - curve.values(data.X, data.groups) + curve.values(moved, groups)
    return Layer("points", x, y)


def spelt(result: Result, column: int, value: float) -> str:
    """A value of an input, as its table would have it."""
    if own := result.categories.get(result.columns[column]):
        return own.level(value)
    axis = result.times.get(result.columns[column])
    return axis.spell(value) if axis else f"{value:.6g}"
