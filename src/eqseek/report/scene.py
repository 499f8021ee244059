"""What the figures show: an equation, on a sample of a table's rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.names import split_unit
from eqseek.inference.likelihood import deviance_residuals
from eqseek.result.bands import band, deviations
from eqseek.result.equations import Equation
from eqseek.result.record import Result

DRAWN_ROWS, GRID, LONGEST_LABEL = 3000, 300, 48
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

    @property
    def inputs(self) -> list[int]:
        return self.equation.member.formula.columns

    @cached_property
    def values(self) -> Array:
        return self.equation.member.model.values(self.data.X, self.data.groups)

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
        if member.noise == "poisson":
            return -deviance_residuals(self.values, y)
        spread = deviations(member, self.values, self.sigma) if member.uncertainty else member.rmse
        return np.asarray((y - self.values) / np.where(spread > 0, spread, 1))

    def trace(self, X: Array, groups: Array | None, sigma: Array | None = None) -> Trace:
        member = self.equation.member
        values = member.model.values(X, groups)
        if member.uncertainty is None:
            return Trace(values, None, None)
        kinds = ("confidence", "prediction")
        return Trace(values, *(band(member, X, kind, 0.95, groups, sigma) for kind in kinds))

    def sweep(self, column: int, rows: Array, base: Array) -> Array:
        """Rows like `base`, in which one input runs over its range among `rows`."""
        line = self.data.X[rows, column]
        space = np.geomspace if is_wide(line) and line.min() > 0 else np.linspace
        X = np.tile(base, (GRID, 1))
        X[:, column] = space(line.min(), line.max(), GRID)
        return X

    def label(self, column: int) -> str:
        """For an axis. The target is column -1."""
        name = [*self.result.columns, self.result.target][column]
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
