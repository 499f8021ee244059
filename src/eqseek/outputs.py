"""What can be done with a formula in Python: bands, exports, checks, pictures and simplifying."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eqseek.data.dataset import Dataset
from eqseek.data.knowledge import Knowledge
from eqseek.data.row_values import error_bars
from eqseek.data.stated_shape import SHAPE_FIELDS
from eqseek.errors import InputError, warn
from eqseek.export import formats
from eqseek.export.checks import Check
from eqseek.export.findings import aligned, sections
from eqseek.export.listing import DEFAULT_NAME, DOUBLE, Listing
from eqseek.export.suggestions import Suggestion, suggest
from eqseek.expression.definitions import functions_of
from eqseek.expression.names import unnamed
from eqseek.expression.operator_choice import select_operators
from eqseek.files import check_writable
from eqseek.frames import (
    NumericInputs,
    column_names,
    read_inputs,
    refuse_non_numbers,
    target_name,
    to_dataset,
)
from eqseek.model.model import Model
from eqseek.model.template_reader import read_formula
from eqseek.result.alignment import align, with_units
from eqseek.result.averaging import ModelAverage
from eqseek.result.derived import Derived
from eqseek.result.equations import Equation
from eqseek.result.extrapolation import extrapolation_notice
from eqseek.result.record import Result
from eqseek.run.settings import Settings
from eqseek.run.simplification import Goal, Simplified, simplify_member, simplify_text

KEPT_ROWS = 3000  # of its table, that a fitted model keeps for its figures

Ranges = Mapping[str, tuple[float, float]] | None


class Outputs(ABC):
    """Each method uses the pick, or the front's member of the given `size`.

    `rows` stands for sigma, weights, sample_weight and groups, as `fit` takes them.
    """

    result_: Result
    _sample: Dataset | None

    @abstractmethod
    def equation(self, size: int | None = None, rival: int | None = None) -> Equation: ...

    @abstractmethod
    def _inputs(self, X: Any, size: int | None = None) -> NDArray[np.float64]: ...

    @abstractmethod
    def _coded(self, X: Any) -> NumericInputs: ...

    def band(
        self,
        X: ArrayLike,
        kind: str = "confidence",
        level: float = 0.95,
        size: int | None = None,
        groups: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        averaged: bool = True,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The edges of the "confidence" band of the curve, or the "prediction" band of new rows.

        A search's pick allows for doubt about its form, unless `averaged` is false.
        """
        equation, inputs = self.equation(size), self._inputs(X, size)
        average = ModelAverage.of(self.result_, equation.member, averaged)
        indices, errors = (
            equation.indices(groups, len(inputs)),
            error_bars(sigma, None, len(inputs)),
        )
        edges = average.band(inputs, kind, level, indices, errors)
        self._warn_if_far(equation, inputs)
        return edges

    def derive(self, formula: str, size: int | None = None, rival: int | None = None) -> Derived:
        """A formula in the constants, such as "log(2)/k", with its `value`, `stderr` and `unit`.

        If it differs between groups, a dict from each group's label.
        """
        return self.equation(size, rival).deriver(self.result_.knowledge.derived).derive(formula)

    def suggest(
        self,
        count: int = 3,
        ranges: Ranges = None,
        group: object = None,
        sigma: float | None = None,
    ) -> Suggestion:
        """Where to measure next so as to tell the rivals apart, in the fitted or given ranges.

        `sigma` is the error bar of a new measurement, if it will differ from the model's noise.
        """
        self.equation()  # refuses a model that is not fitted
        return suggest(self.result_, count, ranges, group, sigma)

    def _warn_if_far(self, equation: Equation, inputs: NDArray[np.float64]) -> None:
        if notice := extrapolation_notice(self.result_, equation.member, inputs):
            warn(notice)

    def export(
        self,
        to: str,
        path: str | PathLike[str] | None = None,
        size: int | None = None,
        rival: int | None = None,
        group: object = None,
        name: str = DEFAULT_NAME,
        precision: str = DOUBLE,
    ) -> str:
        """The formula as "latex", "python", "c", "fortran", "excel", "sympy", "torch" or "jax".

        A path saves it. Code in the precision "float32" states the error that this adds.
        """
        equation, label = self.equation(size, rival), None if group is None else str(group)
        listing = Listing(self.result_, equation, name, label)
        return formats.export(listing, to, None if path is None else Path(path), precision)

    def check(
        self,
        X: ArrayLike,
        y: ArrayLike,
        size: int | None = None,
        ranges: Ranges = None,
        **rows: Any,
    ) -> Check:
        """The worst error, poles, undefined regions, idle terms, wrong units and outlying rows.

        It proves or refutes the model's shape constraints, and any that are given as keywords.
        """
        claims = _take_claims(rows, ranges)
        equation, data = self._aligned(X, y, size, rows)
        return Check.of(equation.member.model, data, self.result_.knowledge.shape, claims)

    def simplify(
        self,
        tolerance: float | None = None,
        ranges: Ranges = None,
        relative: bool = False,
        size: int | None = None,
        time_limit: float | None = None,
    ) -> Simplified:
        """A shorter formula that is equal, or within the tolerance, over the fitted ranges."""
        goal, settings = Goal(ranges, tolerance, relative), Settings(time_limit=time_limit, seed=0)
        return simplify_member(self.equation(size), self.result_, goal, settings)

    def summary(self) -> str:
        """The result in words, as `eqseek fit` prints it."""
        text = self.equation().text
        found = sections(self.result_)
        return "\n".join([f"{self.result_.subject} = {text}", "", *aligned(found)])

    def plot(self, X: Any = None, y: Any = None, size: int | None = None, **rows: Any) -> Any:
        """The report's figures, as one Matplotlib figure. By default, on the fitted rows."""
        from matplotlib import pyplot

        from eqseek.report.class_figures import all_panels
        from eqseek.report.figures import stack

        equation, data = self._aligned(X, y, size, rows)
        with np.errstate(all="ignore"):
            return stack(*all_panels(self.result_, equation, data), pyplot.figure())

    def report(
        self,
        path: str | PathLike[str],
        X: Any = None,
        y: Any = None,
        size: int | None = None,
        **rows: Any,
    ) -> None:
        """Write one HTML page, which works offline. By default, on the rows it was fitted to."""
        from eqseek.report import page

        check_writable(Path(path))
        page.write(Path(path), self.result_, *self._aligned(X, y, size, rows))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Once fitted, a notebook shows the report's findings and figures."""
        if not hasattr(self, "result_"):
            return dict(super()._repr_mimebundle_(**options))  # type: ignore[misc]
        from eqseek.report.page import render

        equation = self.equation()
        data = self._sample and align(self._sample, self.result_, equation.member)
        return {
            "text/plain": self.summary(),
            "text/html": render(self.result_, equation, data, None),
        }

    @property
    def _repr_html_(self) -> Any:
        if not hasattr(self, "result_"):
            return super()._repr_html_  # type: ignore[misc]
        return lambda: self._repr_mimebundle_()["text/html"]

    def _keep(self, data: Dataset | None) -> None:
        if data is not None and len(data) > KEPT_ROWS:
            sample = data.sample(KEPT_ROWS)
            data = replace(sample, rows=len(sample))
        self._sample = data

    def _dataset(self, X: Any, y: Any, rows: Mapping[str, Any]) -> Dataset:
        refuse_non_numbers(y, "y")
        read, result = self._coded(X), self.result_
        return read.added_to(to_dataset(read.numbers, y, result.columns, result.target, rows))

    def _aligned(
        self, X: Any, y: Any, size: int | None, rows: Mapping[str, Any]
    ) -> tuple[Equation, Dataset]:
        equation = self.equation(size)
        data = self._sample if X is None or y is None else self._dataset(X, y, rows)
        if data is None or (X is None) != (y is None):
            raise InputError("give both X and y; a loaded model holds no rows of its own")
        return equation, align(data, self.result_, equation.member)


def check(
    formula: str,
    X: Any,
    y: Any,
    units: Mapping[str, str] | None = None,
    ranges: Ranges = None,
    operators: str | Iterable[str] | None = None,
    **rows: Any,
) -> Check:
    """Examine a formula, written in X's columns, against a table.

    Shape constraints, such as `increasing=["age"]`, are proved or refuted. `operators` defines any
    function of your own that the formula calls.
    """
    functions = functions_of(select_operators(operators))
    claims = _take_claims(rows, ranges)
    refuse_non_numbers(y, "y")
    columns = [str(name) for name in column_names(X) or unnamed(np.shape(X)[-1])]
    known = Knowledge.of({"units": units})
    read = read_inputs(X, None, known.units)
    data = read.added_to(to_dataset(read.numbers, y, columns, target_name(y, columns), rows))
    data = with_units(data, known.units)
    return Check.of(Model(read_formula(formula, columns, functions)), data, claims)


def _take_claims(keywords: dict[str, Any], ranges: Ranges) -> dict[str, Any]:
    claims = {name: keywords.pop(name) for name in SHAPE_FIELDS if name in keywords}
    return claims | {"ranges": ranges}


def simplify(
    formula: str,
    tolerance: float | None = None,
    ranges: Ranges = None,
    relative: bool = False,
    time_limit: float | None = None,
    max_evaluations: int | None = None,
) -> Simplified:
    """A shorter formula that is equal, or within the tolerance over the ranges."""
    settings = Settings(time_limit=time_limit, max_evaluations=max_evaluations, seed=0)
    return simplify_text(formula, Goal(ranges, tolerance, relative), settings)
