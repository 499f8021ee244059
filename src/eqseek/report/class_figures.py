"""A classifier's figures: its boundary or curves, calibration, the ROC curve and its mistakes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from eqseek.data.categories import Category
from eqseek.data.classes import spelt
from eqseek.data.dataset import Array, Dataset
from eqseek.diagnostics.class_scores import roc_curve
from eqseek.report.figures import (
    ACCENT,
    FAINT,
    INK,
    MOST_EFFECTS,
    MOST_KEYED,
    VECTOR_POINTS,
    Panel,
    dress,
    panels,
)
from eqseek.report.scene import DRAWN_ROWS, Scene, is_wide, short
from eqseek.result.equations import Equation
from eqseek.result.probabilities import ClassModel
from eqseek.result.record import Result

COUNTED_ROWS = 200_000  # in the curves and the matrix; fewer are drawn as points
BINS, BIN_ROWS, MESH = 10, 12, 160
WASH = 0.35  # the strength of a class's colour where it is certain
MOST_NUMBERED = 12  # classes in a matrix whose cells hold their counts


@dataclass(frozen=True)
class ClassScene:
    model: ClassModel
    data: Dataset  # aligned with one of its formulas
    places: Array  # each row's class

    @staticmethod
    def of(model: ClassModel, datasets: Sequence[Dataset]) -> ClassScene:
        """From the rows as each formula sees them."""
        own = [data.take(slice(COUNTED_ROWS)) for data in datasets]
        places = np.argmax([data.y for data in own], axis=0) if own[1:] else own[0].y.astype(int)
        return ClassScene(model, max(own, key=lambda data: len(data.labels)), places)

    @cached_property
    def first(self) -> Scene:
        return Scene(*self.model.opened[0], self.data)

    @cached_property
    def chances(self) -> Array:
        found = self.at(self.data.X, self.data.groups)
        return np.where(np.isnan(found), self.model.rates, found)

    @property
    def names(self) -> list[str]:
        return [short(spelt(label)) for label in self.model.classes.labels]

    @property
    def shown(self) -> list[int]:
        """The classes that get a curve. Of two, the first's would be the second's mirror."""
        return [classes.own for classes in self.model.classes.each()]

    @cached_property
    def categories(self) -> dict[int, Category]:
        """Those that any formula looks up, by column."""
        scenes = (Scene(*pair, self.data) for pair in self.model.opened)
        return {column: own for scene in scenes for column, own in scene.categories.items()}

    def sweep(self, column: int) -> Array:
        """Rows of medians and commonest levels, in which one input runs over its range."""
        X, line = self.data.X, self.data.X[:, column]
        base = np.median(X, axis=0)
        for k, own in self.categories.items():
            base[k] = own.codes[np.bincount(own.indices(X[:, k])).argmax()]
        spaced = np.geomspace if is_wide(line) and line.min() > 0 else np.linspace
        points: Any = spaced(line.min(), line.max(), MESH)
        points = self.categories[column].codes if column in self.categories else points
        rows = np.tile(base, (len(points), 1))
        rows[:, column] = points
        return rows

    def colour(self, place: int) -> Any:
        count = len(self.model.classes.labels)
        if count == 2:
            return ("#d97706", ACCENT)[place]
        return (
            colormaps["tab10"](place) if count <= MOST_KEYED else colormaps["turbo"](place / count)
        )

    def at(self, X: Array, groups: Array | None) -> Array:
        return self.model.probabilities(self.model.scores(X, groups))

    def largest_group(self, count: int) -> Array | None:
        groups = self.data.groups
        return None if groups is None else np.full(count, np.bincount(groups).argmax())


def class_panels(scene: ClassScene) -> Iterator[Panel]:
    def panel(
        title: str, note: str, height: float, draw: Callable[[Any, ClassScene], None]
    ) -> Panel:
        return Panel(title, note, height, lambda figure, _: draw(figure, scene))

    count, groups = min(len(scene.model.inputs), MOST_EFFECTS), scene.largest_group(1)
    which = "" if groups is None else f" It is for the group {scene.data.labels[groups[0]]!r}."
    is_curve = count == 1 and not scene.categories
    if count == 2 and not scene.categories:
        note = (
            "The colour is the probability, and the dark line is where the likeliest class changes."
        )
        yield panel("The boundary", note + which, 5.0, _boundary)
    if is_curve:
        note = "The probability and its 95% band. Dots are the shares among neighbouring rows, and "
        yield panel("The probability", note + "ticks are the rows." + which, 4.0, _effects)
    note = (
        "Left: rows of like probability, and how often the class occurs among them, with 95% "
        "intervals; they should lie on the diagonal. Right: the rows of a class that are found, "
        "against the others that are taken for it, as the threshold falls."
    )
    yield panel("Calibration and the ROC curve", note, 4.0, _calibration_and_roc)
    height = float(np.clip(0.5 * len(scene.names), 2.4, 7))
    yield panel(
        "The confusion matrix", "Each row is given its likeliest class.", height, _confusion
    )
    if count and not is_curve:
        note = "The probability and its 95% band as one input varies. Others are at their medians."
        note += f" These are the {count} that move it most." * (count < len(scene.model.inputs))
        yield panel("Each input's effect", note + which, 2.6 * math.ceil(count / 3), _effects)


def _legend(axes: Any, handles: list[Any], names: list[str], **place: Any) -> None:
    if 0 < len(names) <= MOST_KEYED:
        place = place or {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        for text in axes.legend(handles, names, frameon=False, **place).get_texts():
            text.set_parse_math(False)


def _boundary(figure: Any, scene: ClassScene) -> None:
    axes, data, (across, up) = figure.subplots(), scene.data, scene.model.inputs
    everywhere = np.arange(len(data))
    x, y = np.meshgrid(*(scene.sweep(k)[:, k] for k in (across, up)))
    X = np.tile(data.X[0], (x.size, 1))
    X[:, across], X[:, up] = x.ravel(), y.ravel()
    chances = scene.at(X, scene.largest_group(len(X))).reshape(*x.shape, -1)
    colours = np.array([to_rgb(scene.colour(k)) for k in range(len(scene.names))])
    wash = 1 - WASH * (np.nan_to_num(chances) ** 2 @ (1 - colours))
    axes.pcolormesh(x, y, wash, shading="gouraud", rasterized=True)
    for k in scene.shown:
        lead = chances[..., k] - np.delete(chances, k, axis=2).max(axis=2)
        if np.any(lead > 0) and np.any(lead < 0):
            axes.contour(x, y, lead, [0], colors=INK, linewidths=1.1)
    drawn, is_dense, handles = everywhere < DRAWN_ROWS, len(data) > VECTOR_POINTS, []
    for k in range(len(scene.names)):
        points = data.X[drawn & (scene.places == k)][:, [across, up]].T
        handles += axes.plot(
            *points, "os^Dv"[k % 5], color=scene.colour(k), markersize=2.5 if is_dense else 4.5,
            markeredgewidth=0, alpha=0.8, rasterized=is_dense, clip_on=False,
        )  # fmt: skip
    dress(axes, scene.first.label(across), scene.first.label(up), data.X[:, across], data.X[:, up])
    axes.grid(visible=False)
    _legend(axes, handles, scene.names)


def _shares(line: Array, hits: Array, repeats: Array) -> tuple[Array, Array, Array]:
    """In bins along a line: its mean, the share of hits, and the reach of Wilson's interval."""
    count = int(np.clip(repeats.sum() // BIN_ROWS, 2, BINS))
    bins = np.searchsorted(np.quantile(line, np.arange(1, count) / count), line)
    totals = np.bincount(bins, repeats)
    n = totals[totals > 0]
    means, shares = (np.bincount(bins, repeats * each)[totals > 0] / n for each in (line, hits))
    middles = (shares + 1.92 / n) / (1 + 3.84 / n)
    reach = 1.96 * np.sqrt(np.maximum(shares * (1 - shares), 0) / n + 0.96 / n**2) / (1 + 3.84 / n)
    return means, shares, np.maximum([shares - middles + reach, middles + reach - shares], 0)


def _calibration_and_roc(figure: Any, scene: ClassScene) -> None:
    (left, right), repeats, handles, names = figure.subplots(1, 2), scene.data.repeats, [], []
    for k in scene.shown:
        hits, chances = (scene.places == k) * 1.0, scene.chances[:, k]
        style = {"color": scene.colour(k), "linewidth": 1.3, "clip_on": False}
        left.errorbar(*_shares(chances, hits, repeats), fmt="o", markersize=4, **style)
        if np.ptp(hits):
            false, true = roc_curve(hits, chances, repeats)
            kept = np.unique(np.linspace(0, len(false) - 1, 500).astype(int))
            handles += right.plot(false[kept], true[kept], **style)
            names.append(f"{scene.names[k]}: AUC {np.diff(false) @ (true[1:] + true[:-1]) / 2:.3f}")
    for axes in (left, right):
        axes.plot([0, 1], [0, 1], "--", color=FAINT, linewidth=1, zorder=1)
        axes.set(xlim=(0, 1), ylim=(0, 1))
    dress(left, "probability, by the formula", "share of the rows")
    dress(right, "false positive rate", "true positive rate")
    _legend(right, handles, names, loc="lower right")


def _confusion(figure: Any, scene: ClassScene) -> None:
    axes, count = figure.subplots(), len(scene.names)
    cells = np.zeros((count, count))
    np.add.at(cells, (scene.places, scene.chances.argmax(axis=1)), scene.data.repeats)
    shares = cells / np.maximum(cells.sum(axis=1, keepdims=True), 1e-300)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect=0.55 if count < MOST_NUMBERED else 1)
    for (row, column), cell in np.ndenumerate(cells) if count <= MOST_NUMBERED else ():
        colour = "white" if shares[row, column] > 0.6 else INK
        axes.text(column, row, f"{cell:,.0f}", ha="center", va="center", color=colour)
    is_crowded = count > 3 or max(map(len, scene.names)) > 12
    turned = {"rotation": 45, "ha": "right"} if is_crowded else {}
    axes.set_xticks(range(count), scene.names, parse_math=False, **turned)
    axes.set_yticks(range(count), scene.names, parse_math=False)
    column = short(scene.model.classes.column)
    dress(axes, f"{column}, predicted", f"{column}, observed")
    axes.grid(visible=False)


def _effects(figure: Any, scene: ClassScene) -> None:
    data, sweeps = scene.data, {k: scene.sweep(k) for k in scene.model.inputs}
    curves = {k: scene.at(X, scene.largest_group(len(X))) for k, X in sweeps.items()}
    moved = sorted(sweeps, key=lambda k: -np.ptp(np.nan_to_num(curves[k]), axis=0).max())
    inputs = sorted(moved[:MOST_EFFECTS])
    across = len(inputs) if len(inputs) < 3 else 2 if len(inputs) == 4 else 3
    grid = figure.subplots(math.ceil(len(inputs) / across), across, squeeze=False, sharey=True)
    is_joint, has_errors = scene.model.classes.is_joint, scene.first.equation.member.uncertainty
    for place, (axes, column) in enumerate(zip(grid.ravel(), inputs, strict=False)):
        X, handles, levels = sweeps[column], [], scene.categories.get(column)
        edges = scene.model.band(X, 0.95, scene.largest_group(len(X))) if has_errors else None
        for j, k in enumerate(scene.shown):
            x, colour = X[:, column], scene.colour(k)
            handles += axes.plot(x, curves[column][:, k], "o" if levels else "-", color=colour)
            if edges:
                shade = axes.vlines if levels else axes.fill_between
                shade(
                    x, *(edge[:, j] for edge in edges), color=colour, alpha=0.2, lw=8 * bool(levels)
                )
        if len(sweeps) == 1 and not levels:
            _observed(axes, scene, data.X[:, column])
        name = "probability" if is_joint else f"P({short(scene.model.classes.event)})"
        dress(
            axes,
            scene.first.label(column),
            name * (place % across == 0),
            None if levels else data.X[:, column],
        )
        if levels:
            every = slice(None, None, -(-len(levels.codes) // MOST_KEYED))
            names = list(map(short, levels.levels[every]))
            axes.set_xticks(levels.codes[every], names, parse_math=False, rotation=30, ha="right")
        axes.set_ylim(-0.06, 1.06)
        if is_joint and place == min(across, len(inputs)) - 1:
            _legend(axes, handles, scene.names)
    for axes in grid.ravel()[len(inputs) :]:
        axes.set_axis_off()


def _observed(axes: Any, scene: ClassScene, x: Array) -> None:
    groups = scene.largest_group(len(x))
    own = np.ones(len(x), bool) if groups is None else scene.data.groups == groups
    x, places, repeats = x[own], scene.places[own], scene.data.repeats[own]
    for k in scene.shown:
        means, shares, _ = _shares(x, (places == k) * 1.0, repeats)
        axes.plot(means, shares, "o", color=scene.colour(k), markersize=4)
    for k in range(len(scene.names)):
        ticks = x[:DRAWN_ROWS][places[:DRAWN_ROWS] == k]
        height = 1.03 if scene.shown == [k] else -0.03
        axes.plot(ticks, 0 * ticks + height, "|", color=scene.colour(k), alpha=0.6, rasterized=True)


def all_panels(result: Result, equation: Equation, data: Dataset) -> tuple[list[Panel], Scene]:
    """Of any one formula. Those of three classes or more share theirs, on a page of them all."""
    scene, own = Scene(result, equation, data.sample(DRAWN_ROWS)), list[Panel]()
    if result.classes and not result.classes.is_joint:
        own += class_panels(ClassScene.of(ClassModel([(result, equation)]), [data]))
    return [*own, *panels(scene)], scene
