"""The figures. Each draws on a Matplotlib figure or subfigure, so every view shows the same."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps

from eqseek.data.dataset import Array
from eqseek.data.input_errors import among
from eqseek.objectives.relative import Relative
from eqseek.report.scene import Scene, is_wide, short
from eqseek.result.equations import EquationTable

INK, ACCENT, FAINT = "#1f2937", "#2563eb", "#9ca3af"
WIDTH = 9.0  # inches
MOST_EFFECTS, MOST_KEYED, MOST_DRAWN = 12, 10, 30  # inputs; groups in a legend, and with curves
VECTOR_POINTS = 400  # more are drawn as pixels, which keeps the page small


class Panel(NamedTuple):
    title: str
    caption: str
    height: float
    draw: Callable[[Any, Any], None]  # on a figure, from a scene


def panels(scene: Scene) -> Iterator[Panel]:
    if scene.result.classes is None:
        yield from _fit_panels(scene)
    if len(scene.result.front) > 1:
        yield Panel(
            "The front", "The best formula of each size. The ring marks this one.", 2.8, _front
        )


def _fit_panels(scene: Scene) -> Iterator[Panel]:
    count, has_band = min(scene.axis_count, MOST_EFFECTS), scene.equation.has_errors
    fit = (
        "The dark band holds the true curve, and the pale one a new measurement, 95% of the time."
        if count <= 1
        else "Each row against the formula's value. The band should hold 95% of them."
    )
    member, note = scene.equation.member, "in standard deviations. Noise has no pattern."
    if not member.has_prediction_band:
        fit = (
            "The rows, and the formula." if count <= 1 else "Each row against the formula's value."
        )
        fit += " The band holds the true curve 95% of the time." * (count <= 1 and has_band)
        note = "in units of its spread. Under this loss it need not centre on zero."
    if scene.average.ensemble and (count <= 1 or member.has_prediction_band):
        fit += " Doubt about the form is included"
        is_plain = count <= 1 and not scene.data.labels
        fit += ": dashed lines are other forms that the data allow." if is_plain else "."
    yield Panel("The fit", fit, 4.0, _fit)
    yield Panel("Residuals", f"Measured less fitted, {note}", 2.6, _residuals)
    if count > 1:
        note = "The formula" + " and its 95% band" * has_band
        note += " as one input varies, with the others at their medians."
        note += " The points are the curve, moved by each row's residual."
        yield Panel("Each input's effect", note, 2.6 * math.ceil(count / 3), _effects)
    elif count:
        yield Panel("The input's effect", "The formula's slope.", 2.4, _slope)


def stack(shown: list[Panel], scene: Any, figure: Any) -> Any:
    """The panels, one below the other."""
    heights = [panel.height + 0.3 for panel in shown]
    figure.set_size_inches(WIDTH, sum(heights))
    figure.set_layout_engine("constrained")
    parts = figure.subfigures(len(shown), 1, squeeze=False, height_ratios=heights)[:, 0]
    for panel, part in zip(shown, parts, strict=True):
        part.suptitle(panel.title, fontweight="bold")
        panel.draw(part, scene)
    return figure


def dress(axes: Any, x: str, y: str, across: Array | None = None, up: Array | None = None) -> None:
    """Names are text, never mathematics. An axis is logarithmic if the given values need it."""
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eef0f3", linewidth=0.8)
    axes.set_axisbelow(True)
    for scale, limit, line in (
        (axes.set_xscale, axes.set_xlim, across),
        (axes.set_yscale, axes.set_ylim, up),
    ):
        if line is not None and is_wide(line):
            least = line[line > 0].min()
            scale("log") if line.all() else scale("symlog", linthresh=least, linscale=0.4)
            limit(least / 2 if line.all() else -0.3 * least, 2 * line.max())


def _groups(scene: Scene) -> Iterator[tuple[int, Array, Any]]:
    """Each group's number, rows and colour."""
    count = len(scene.data.labels)
    for group, rows in enumerate(scene.data.members):
        colour = (
            colormaps["tab10"](group)
            if count <= MOST_KEYED
            else colormaps["viridis"](group / count)
        )
        if len(rows):
            yield group, rows, colour if count else INK


def _points(axes: Any, scene: Scene, x: Array, y: Array, bars: Array | None = None) -> None:
    is_dense = len(x) > VECTOR_POINTS
    style = {"markersize": 2 if is_dense else 3.5, "alpha": 0.5 if is_dense else 0.9, "zorder": 3}
    for _, rows, colour in _groups(scene):
        errors = None if bars is None or is_dense else bars[rows]
        axes.errorbar(
            x[rows], y[rows], errors, fmt="o", color=colour, elinewidth=0.8, markeredgewidth=0,
            rasterized=is_dense, **style,
        )  # fmt: skip


def _key(axes: Any, scene: Scene) -> None:
    if 0 < len(scene.data.labels) <= MOST_KEYED:
        labels = [short(scene.data.labels[group]) for group, _, _ in _groups(scene)]
        key = axes.legend(
            axes.containers, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
        )
        for text in key.get_texts():
            text.set_parse_math(False)


def _curve(axes: Any, x: Array, values: Array, bands: list[Any], colour: Any) -> None:
    for edges, alpha in zip(bands, (0.3, 0.1), strict=False):
        if edges is not None:
            axes.fill_between(x, *edges, color=colour, alpha=alpha, linewidth=0)
    axes.plot(x, values, color=colour, linewidth=1.3)


def _steps(axes: Any, x: Array, values: Array, bands: list[Any], colour: Any) -> None:
    """As `_curve`, at a category's levels."""
    for low, high in filter(None, bands):
        axes.bar(x, high - low, 0.6, low, color=colour, alpha=0.3, linewidth=0)
    axes.hlines(values, x - 0.3, x + 0.3, color=colour, linewidth=1.3)


def _frame(axes: Any, points: Array) -> None:
    """Neither a pole nor a flaring band may flatten the points."""
    if len(points := points[np.isfinite(points)]):
        (low, high), room = axes.get_ylim(), 0.3 * (np.ptp(points) or 1)
        axes.set_ylim(max(low, points.min() - room), min(high, points.max() + room))


def _fit(figure: Any, scene: Scene) -> None:
    axes, data = figure.subplots(), scene.data
    if scene.axis_count > 1:
        trace, order = scene.trace(data.X, data.groups, scene.sigma), np.argsort(scene.values)
        order = order[np.isfinite(scene.values[order])]
        order = order[np.unique(np.linspace(0, len(order) - 1, min(len(order), 200)).astype(int))]
        edges = trace.prediction and [edge[order] for edge in trace.prediction]
        _curve(axes, scene.values[order], scene.values[order], [edges], ACCENT)
        _points(axes, scene, scene.values, data.y, scene.sigma)
        dress(
            axes,
            f"{scene.label(-1)}, by the formula",
            f"{scene.label(-1)}, measured",
            data.y,
            data.y,
        )
    else:
        column = (scene.inputs or [int(np.ptp(data.X, axis=0).astype(bool).argmax())])[0]
        x = data.X[:, column]
        for group, rows, colour in list(_groups(scene))[:MOST_DRAWN]:
            X, order = scene.sweep(column, rows, data.X[0], True), rows[np.argsort(x[rows])]
            bars = (
                None
                if scene.sigma is None
                else np.interp(X[:, column], x[order], scene.sigma[order])
            )
            values, *bands = scene.trace(X, np.full(len(X), group), bars)
            _curve(axes, X[:, column], values, bands, colour if data.labels else ACCENT)
            for line in () if data.labels else scene.other_forms(X, np.full(len(X), group)):
                axes.plot(X[:, column], line, "--", color=INK, linewidth=0.7, alpha=0.5)
        _points(axes, scene, x, data.y, scene.sigma)
        across = among(data.per_row).get(data.columns[column])
        if across is not None and len(x) <= VECTOR_POINTS:
            axes.hlines(data.y, x - across, x + across, INK, linewidth=0.8)
        _frame(axes, data.y)
        dress(axes, scene.label(column), scene.label(-1), x, data.y)
    _key(axes, scene)


def _residuals(figure: Any, scene: Scene) -> None:
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(5, 1))
    x, name = scene.values, f"{scene.label(-1)}, by the formula"
    if scene.axis_count == 1:
        x, name = scene.data.X[:, scene.inputs[0]], scene.label(scene.inputs[0])
    elif not scene.inputs:
        x, name = scene.data.origins + 1.0, "row"
    left.axhspan(-2, 2, color=ACCENT, alpha=0.07, linewidth=0)
    left.axhline(0, color=ACCENT, linewidth=1)
    _points(left, scene, x, scene.pulls)
    dress(left, name, "residual", x[np.isfinite(x)])
    pulls, z = scene.pulls[np.isfinite(scene.pulls)], np.linspace(-3.5, 3.5, 100)
    if len(pulls):
        bins = int(np.clip(2 * math.sqrt(len(pulls)), 6, 40))
        span = min(pulls.min(), -3), max(pulls.max(), 3)
        right.hist(
            pulls,
            bins,
            range=span,
            density=True,
            orientation="horizontal",
            color=FAINT,
            histtype="stepfilled",
        )
    if scene.equation.member.has_prediction_band:
        right.plot(np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi), z, color=ACCENT, linewidth=1.3)
    right.set_axis_off()


def _effects(figure: Any, scene: Scene) -> None:
    data, inputs = scene.data, scene.inputs[:MOST_EFFECTS]
    across = {1: 1, 2: 2, 4: 2}.get(len(inputs), 3)
    grid = figure.subplots(math.ceil(len(inputs) / across), across, squeeze=False).ravel()
    base, curve = scene.typical, scene.equation.member.model
    for axes, column in zip(grid, inputs, strict=False):
        for group, rows, colour in list(_groups(scene))[:MOST_DRAWN]:
            X = scene.sweep(column, rows, base, is_extended=True)
            values, confidence, _ = scene.trace(X, np.full(len(X), group))
            draw = _steps if column in scene.categories else _curve
            draw(axes, X[:, column], values, [confidence], colour if data.labels else ACCENT)
        partial = curve.values(scene.moved(column), data.groups)
        if isinstance(scene.equation.member.objective, Relative):
            partial *= data.y / scene.values
        else:
            partial += data.y - scene.values
        _points(axes, scene, data.X[:, column], partial)
        _frame(axes, partial)
        if own := scene.categories.get(column):
            dress(axes, scene.label(column), scene.label(-1))
            every = slice(None, None, -(-len(own.codes) // MOST_KEYED))
            names = list(map(short, own.levels[every]))
            axes.set_xticks(own.codes[every], names, parse_math=False, rotation=30, ha="right")
        else:
            dress(axes, scene.label(column), scene.label(-1), data.X[:, column])
    for axes in grid[len(inputs) :]:
        axes.set_axis_off()


def _slope(figure: Any, scene: Scene) -> None:
    axes, (column,), is_relative = figure.subplots(), scene.inputs, is_wide(scene.values)
    for group, rows, colour in list(_groups(scene))[:MOST_DRAWN]:
        X = scene.sweep(column, rows, scene.data.X[0])
        values = scene.equation.member.model.values(X, np.full(len(X), group))
        slopes = np.gradient(values, X[:, column], edge_order=2) / (values if is_relative else 1)
        slopes = np.where(np.abs(slopes / slopes[0] - 1) < 1e-8, slopes[0], slopes)
        _curve(axes, X[:, column], slopes, [], colour if scene.data.labels else ACCENT)
    dress(
        axes,
        scene.label(column),
        "slope / value" if is_relative else "slope",
        scene.data.X[:, column],
    )


def front_errors(front: EquationTable) -> tuple[str, Callable[[Any], float]]:
    """The name of what a front's formulas are compared by, and how to find it for one."""
    member, floor = front.choose().member, max(each.rmse for each in front) * 1e-17
    is_largest = bool(member.loss and member.loss.is_largest)

    def error(each: Any) -> float:
        plain = each.loss if is_largest else each.rmse
        return float(max(each.member.scores.log_loss if member.scores else plain, floor))

    return "log loss" if member.scores else "largest error" if is_largest else "RMSE", error


def _front(figure: Any, scene: Scene) -> None:
    front, own = EquationTable.of(scene.result), scene.equation
    sizes, least = [each.size for each in front], min(e.member.description_length for e in front)
    first, error = front_errors(front)
    scores: dict[str, Callable[[Any], float]] = {
        first: error,
        "nats beyond the shortest": lambda each: each.member.description_length - least,
    }
    for axes, (name, score) in zip(figure.subplots(1, 2), scores.items(), strict=True):
        axes.plot(sizes, list(map(score, front)), "o-", color=INK, markersize=4, linewidth=1)
        axes.plot(own.size, score(own), "o", color=ACCENT, markersize=12, fillstyle="none", mew=2)
        axes.set_yscale("log") if name == first else axes.set_yscale("symlog", linthresh=10)
        axes.locator_params("x", integer=True)
        dress(axes, "size", name)
