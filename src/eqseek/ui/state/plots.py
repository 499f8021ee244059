"""What the page's own charts show: the rows, the fit so far, and rivals beyond the data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from eqseek.data.classes import spelt
from eqseek.data.dataset import Array, Dataset
from eqseek.dynamics.courses import TimeCourses
from eqseek.report.figures import MOST_KEYED
from eqseek.report.scene import is_wide, short
from eqseek.result.equations import Equation

DRAWN_ROWS, GRID = 1200, 240  # a chart's points cross the socket, perhaps several times a second


class Layer(NamedTuple):
    kind: Literal["points", "line", "dashed", "band"]
    x: Array
    y: Array
    name: str = ""  # for the legend
    colour: int | None = None  # a place in the palette; None for the plain colour of its kind
    top: Array | None = None  # a band's upper edge


@dataclass(frozen=True)
class Plot:
    x_label: str
    y_label: str
    series: list[Layer] = field(default_factory=list)
    levels: Sequence[str] = ()  # if x counts these
    fitted: tuple[float, float] | None = None  # the range of x that the data cover
    note: str = ""

    def is_logarithmic(self, axis: Literal["x", "y"]) -> bool:
        """As in the report, but only where nothing would be lost at zero."""
        own = [each for each in self.series if each.kind == "points"] or self.series[:1]
        line = np.concatenate([[], *(getattr(each, axis) for each in own)])
        line = line[np.isfinite(line)]
        return bool(len(line) and line.min() > 0 and is_wide(line)) and not self.levels


def scatter(x: Array, y: Array, groups: Array | None, labels: Sequence[str]) -> Iterator[Layer]:
    if groups is None or not 1 < len(labels) <= MOST_KEYED:
        yield Layer("points", x, y)
        return
    for k, label in enumerate(labels):
        yield Layer("points", x[groups == k], y[groups == k], short(label), k)


def of_rows(data: Dataset, column: int) -> Plot:
    """The target against one input. Classes are colours, against that input and the next."""
    data, categories = data.sample(DRAWN_ROWS), data.category_columns
    x, y, title, groups, labels = data.X[:, column], data.y, data.target, data.groups, data.labels
    others = [k for k in np.roll(range(len(data.columns)), -column)[1:] if k not in categories]
    if data.classes:
        groups, labels = data.y.astype(int), tuple(map(spelt, data.classes.labels))
        y, title = (data.X[:, others[0]], data.columns[others[0]]) if others else (y, title)
    elif groups is None and (coded := [k for k in categories if k != column]):
        groups, labels = (
            categories[coded[0]].indices(data.X[:, coded[0]]),
            categories[coded[0]].levels,
        )
    levels: Sequence[str] = ()
    if own := categories.get(column):
        x, levels = own.indices(x), list(map(short, own.levels))
    return Plot(short(data.columns[column]), short(title), [*scatter(x, y, groups, labels)], levels)


def of_courses(courses: TimeCourses, values: Array | None = None) -> Plot:
    """Each measured state against time; with `values`, a system's trajectories too."""
    rows, series = slice(None, None, len(courses) // DRAWN_ROWS + 1), []
    shown = np.flatnonzero(courses.measured)[:MOST_KEYED].tolist()
    for k in shown:
        name = short(courses.states[k]) * (len(shown) > 1)
        series.append(Layer("points", courses.t[rows], courses.X[rows, k], name, k))
        if values is not None:
            ends = courses.edges[1:-1]
            t, line = (np.insert(each, ends, np.nan) for each in (courses.t, values[:, k]))
            series.append(Layer("line", t, line, name, k))
    title = short(courses.states[shown[0]]) if len(shown) == 1 else "states"
    return Plot(short(courses.time), title, series)


def of_fit(equation: Equation, data: Dataset) -> Plot:
    """A formula among a sample's rows, while the search goes on."""
    curve, groups, name = equation.member.model, None, short(data.target)
    if equation.member.by_group and data.groups is not None:
        places = {label: k for k, label in enumerate(equation.labels)}
        groups = np.array([places.get(label, -1) for label in data.labels])[data.groups]
        data, groups = data.take(groups >= 0), groups[groups >= 0]
    values, columns = curve.values(data.X, groups), equation.member.formula.columns or [0]
    if data.classes:
        line = np.linspace(np.nanmin(values) - 1, np.nanmax(values) + 1, GRID)
        series = [Layer("points", values, data.y), Layer("line", line, expit(line))]
        return Plot("log-odds, by the formula", "probability", series)
    if data.per_row and equation.member.objective.is_linked:
        return Plot(f"{name}, by the formula", name, [Layer("points", values, data.y)])
    if columns[1:] or columns[0] in data.category_columns:
        line = np.sort(values[np.isfinite(values)])
        line = line[:: max(len(line) - 1, 1)]
        series = [*scatter(values, data.y, data.groups, data.labels), Layer("line", line, line)]
        return Plot(f"{name}, by the formula", f"{name}, measured", series)
    x = data.X[:, columns[0]]
    series, X = [*scatter(x, data.y, data.groups, data.labels)], np.tile(data.X[0], (GRID * 3, 1))
    X[:, columns[0]] = spaced(x.min(), x.max(), is_wide(x), len(X))
    for group in [None] if groups is None else np.unique(groups)[:MOST_KEYED].tolist():
        line = curve.values(X, None if group is None else np.full(len(X), group))
        colour = None if group is None else data.labels.index(equation.labels[group])
        series.append(Layer("line", X[:, columns[0]], line, colour=colour))
    return Plot(short(data.columns[columns[0]]), name, series)


def spaced(low: float, high: float, is_spread: bool, count: int = GRID) -> Array:
    return (np.geomspace if is_spread and low > 0 else np.linspace)(low, high, count)


def beyond(low: float, high: float, reach: float, is_spread: bool) -> Array:
    """A grid that goes `reach` of the range past each end, but never across zero."""
    if is_spread and low > 0:
        return spaced(low * (low / high) ** reach, high * (high / low) ** reach, True, 3 * GRID)
    margin = reach * ((high - low) or 1)
    first = max(low - margin, 0) if low >= 0 else low - margin
    last = min(high + margin, 0) if high <= 0 and low < 0 else high + margin
    return spaced(first, last, False, 3 * GRID)
