"""What the figures show: an equation, on a sample of a table's rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eqseek.data.categories import Category
from eqseek.data.dataset import Array, Dataset
from eqseek.expression.lookups import collapse, lookups
from eqseek.expression.names import split_unit
from eqseek.objectives.input_errors import InputErrors, with_effective_errors
from eqseek.result.averaging import ModelAverage
from eqseek.result.bands import deviations
from eqseek.result.equations import Equation
from eqseek.result.record import Result

DRAWN_ROWS, GRID, LONGEST_LABEL = 3000, 300, 48
DRAWN_FORMS, DRAWN_WEIGHT = 5, 0.02
BEYOND = 0.15  # of an input's range, that is drawn on each side to show how the bands widen
DECADES = 500.0  # values that span this ratio get a logarithmic axis


class Trace(NamedTuple):
    """The formula along some rows, with its 95% bands where the model has errors."""

    values: Array
    confidence: tuple[Array, Array] | None
    prediction: tuple[Array, Array] | None


@dataclass(frozen=True)
class Scene:
    result: Result
    equation: Equation
    data: Dataset  # aligned with the model

    def __post_init__(self) -> None:
        if self._coloured is not None:
            object.__setattr__(self, "data", self.data.grouped_by(self._coloured))

    @cached_property
    def categories(self) -> dict[int, Category]:
        """Those that the formula looks up, by column."""
        found = lookups(self.equation.member.formula)
        return {each.column: self.equation.categories[each.column] for each in found}

    @cached_property
    def _coloured(self) -> int | None:
        """The category whose levels are drawn as groups are: a colour and a curve for each."""
        quantities = collapse(self.equation.member.formula).columns
        if self.data.labels or not quantities:
            return None
        return next((column for column in self.categories if column not in quantities), None)

    @property
    def inputs(self) -> list[int]:
        """Those that need an axis."""
        return [k for k in self.equation.member.formula.columns if k != self._coloured]

    @property
    def axis_count(self) -> int:
        """A category cannot be a curve's axis, so alone it counts as several."""
        has_levels = any(column in self.categories for column in self.inputs)
        return max(len(self.inputs), 2 * has_levels)

    @cached_property
    def typical(self) -> Array:
        """A row of medians, with each category at its commonest level."""
        row = np.median(self.data.X, axis=0)
        for column, own in self.categories.items():
            row[column] = own.codes[np.bincount(own.indices(self.data.X[:, column])).argmax()]
        return np.asarray(row)

    def moved(self, column: int) -> Array:
        """The rows, with every input but this one, and the one that is coloured, typical."""
        is_kept = [k in (column, self._coloured) for k in range(len(self.typical))]
        return np.where(is_kept, self.data.X, self.typical)

    @cached_property
    def values(self) -> Array:
        return self.equation.member.model.values(self.data.X, self.data.groups)

    @cached_property
    def average(self) -> ModelAverage:
        return ModelAverage.of(self.result, self.equation.member)

    @cached_property
    def sigma(self) -> Array | None:
        """The rows' error bars, if the table has any."""
        sigma, doubt = self.data.sigma, self.equation.member.uncertainty
        if sigma is not None and self.data.noise == "weighted":
            return sigma * doubt.floor / np.median(sigma) if doubt else None
        return sigma

    @cached_property
    def pulls(self) -> Array:
        """Measured less fitted, in standard deviations."""
        member, y = self.equation.member, self.data.y
        if not member.objective.is_continuous:
            return -member.objective.residuals(self.data, self.values)
        bars = self.sigma
        if member.noise == InputErrors.kind:
            bars = with_effective_errors(member.model, self.data).sigma
        spread = deviations(member, self.values, bars) if member.uncertainty else member.rmse
        return np.asarray((y - self.values) / np.where(spread > 0, spread, 1))

    def trace(self, X: Array, groups: Array | None, sigma: Array | None = None) -> Trace:
        member = self.equation.member
        values = member.model.values(X, groups)
        if member.uncertainty is None:
            return Trace(values, None, None)
        X, kinds = X.copy(), ("confidence", "prediction")[: 1 + member.has_prediction_band]
        X[:, self.average.other_columns] = np.nan  # a figure has no axis for them
        edges = [self.average.band(X, kind, 0.95, groups, sigma) for kind in kinds]
        return Trace(values, edges[0], edges[1] if edges[1:] else None)

    def other_forms(self, X: Array, groups: Array) -> list[Array]:
        """The values of the likeliest others that the bands average over, in the same inputs."""
        forms = sorted(self.average.forms[1:], key=lambda pair: -pair[0])
        drawn = [
            form
            for weight, form in forms
            if weight >= DRAWN_WEIGHT
            and set(form.formula.columns) <= set(self.equation.member.formula.columns)
        ]
        return [form.model.values(X, groups) for form in drawn[:DRAWN_FORMS]]

    def sweep(self, column: int, rows: Array, base: Array, is_extended: bool = False) -> Array:
        """Rows like `base`, in which one input runs over its range among `rows`.

        It `is_extended` past them only for averaged bands, and never across zero.
        """
        line = self.data.X[rows, column]
        low, high = line.min(), line.max()
        is_logarithmic = is_wide(line) and low > 0
        if is_extended and self.average.ensemble:
            margin = BEYOND * (high - low)
            low = max(low - margin, low / 2) if low >= 0 else low - margin
            high = min(high + margin, high / 2) if high <= 0 else high + margin
        X = np.tile(base, (GRID, 1))
        if self._coloured is not None:
            X[:, self._coloured] = self.data.X[rows[0], self._coloured]
        if own := self.categories.get(column):
            X = X[: len(own.codes)]
            X[:, column] = own.codes
            return X
        X[:, column] = (np.geomspace if is_logarithmic else np.linspace)(low, high, GRID)
        return X

    def label(self, column: int) -> str:
        """For an axis. The target is column -1."""
        name = [*self.result.columns, self.result.subject][column]
        if axis := self.result.times.get(name):
            return f"{short(split_unit(name)[0])} [{axis}]"
        unit = self.result.units[column] if self.result.units else ""
        return short(name if split_unit(name)[1] or unit in ("", "1") else f"{name} [{unit}]")


def short(name: str) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def is_wide(line: Array) -> bool:
    """Whether a linear axis would squeeze most values against zero."""
    sizes = line[line > 0]
    spans = len(sizes) and line.min() >= 0 and sizes.max() > DECADES * np.quantile(sizes, 0.05)
    return bool(spans and np.median(line) < 0.1 * sizes.max())
