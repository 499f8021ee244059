"""What a table's columns mean to one command, which may have a saved model."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from eqseek.data.categories import Category
from eqseek.data.knowledge import SCATTER
from eqseek.data.losses import read_loss
from eqseek.data.time_axis import DateOrder, TimeAxis, Times
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.result.record import Result
from eqseek.tables import category_columns, sentinels
from eqseek.tables.cells import has_value, is_censored
from eqseek.tables.dates import MINUTES_NAME, DateReader, check_midnight
from eqseek.tables.roles import Roles, unit_of
from eqseek.tables.table import Table


@dataclass(frozen=True)
class Columns:
    """Gives each column's values, and tells the user whatever it read into them."""

    table: Table
    roles: Roles
    tell: Callable[[str], None]
    model: Result | None = None
    codes: dict[int, list[float]] = field(default_factory=dict)  # those read as missing, by place
    axes: dict[str, TimeAxis] = field(default_factory=dict)  # of the times among the inputs
    categories: dict[str, Category] = field(default_factory=dict)  # likewise, of the labels

    def inputs(self, place: int, remedy: str = "fix it") -> NDArray[np.float64]:
        """As `values`, but dates and times become the time elapsed, and labels become codes."""
        name, model = self.table.names[place], self.model
        if (labelled := self._category(place)) is not None:
            own, known = labelled
            drops = self.roles.drop_missing
            codes, self.categories[own] = category_columns.coded(self.table, place, known, drops)
            return codes
        if model is not None:
            saved = (axis for own, axis in model.times.items() if place in self.table.matches(own))
            if axis := next(saved, None):
                return axis.elapsed(self.times(place, axis.order), name)
        elif self.table.has_times(place):
            times, unit = self.times(place), unit_of(name, self.roles.time_units)
            if not any(axis.has_dates for axis in self.axes.values()):
                check_midnight(times, name, partial(self.table.locate, place=place))
            self.axes[name] = axis = TimeAxis.of(times, name, unit)
            self.tell(f"column {name!r} is read as {axis}")
            return axis.elapsed(times, name)
        return self.values(place, remedy)

    def has_labels(self, place: int) -> bool:
        return self._category(place) is not None

    def _category(self, place: int) -> tuple[str, Category | None] | None:
        """If the column is to be coded: its name and its levels, as any model has them."""
        if self.model is None:
            is_one = category_columns.holds_labels(self.table, place, self.roles)
            return (self.table.names[place], None) if is_one else None
        texts = ((name, own) for name, own in self.model.categories.items() if own.is_text)
        return next((pair for pair in texts if place in self.table.matches(pair[0])), None)

    def times(self, place: int, usual: DateOrder | None = None) -> Times:
        table, name = self.table, self.table.names[place]
        if (compact := table.compact_dates(place)) is not None:
            return Times(compact, "dates")
        cells = table.separated_dates(place) or list(table.cells(place))
        way_out = "pass --date-order {} or --date-order {}"
        locate = partial(table.locate, place=place)
        times = DateReader(name, locate, way_out, self.roles.date_order, usual).read(cells)
        if times.order and times.order != self.roles.date_order:
            self.tell(f"read the dates in column {name!r} in the order {times.order}")
        if re.fullmatch(r"\d+:\d\d", cells[0]) and not MINUTES_NAME.search(name):
            self.tell(
                f"read {cells[0]} in column {name!r} as hours and minutes; for minutes and "
                "seconds, put (mm:ss) in its name"
            )
        return times

    def values(self, place: int, remedy: str = "fix it") -> NDArray[np.float64]:
        """With NaN for the missing ones."""
        table, name = self.table, self.table.names[place]
        if table.wording(place) == "dates":
            raise InputError(
                f"column {name!r} holds dates or times, where numbers are needed; convert it to "
                "numbers, in your unit"
            )
        values = table.numbers(place, remedy)
        if table.has_percentages(place) and not table.is_in_percent(place):
            self.tell(f"read the percentages in column {name!r} as fractions: 50% is 0.5")
        if codes := self._find_codes(name, values):
            self.codes[place] = codes
            values[np.isin(values, codes)] = np.nan
        return values

    def _find_codes(self, name: str, values: NDArray[np.float64]) -> list[float]:
        model = self.model
        named = sentinels.read_codes(self.roles.missing or (model.reading.missing if model else ()))
        if named is not None:
            return [code for code in named if code in values]
        if not (model and model.ranges and name in model.columns):
            return sentinels.find_codes(values)
        # A few new rows say little alone, and what was fitted is no code.
        low, high = model.ranges[model.columns.index(name)]
        found = sentinels.find_codes(np.append(values, [low, high]))
        return [code for code in found if not low <= code <= high]

    def error_bars(self, target: int) -> NDArray[np.float64] | None:
        """Those in the target's cells, unless the user gave the noise in another way."""
        roles, names = self.roles, self.table.names
        is_given = roles.sigma or roles.weights or roles.noise not in ("auto", SCATTER)
        is_given = is_given or bool(roles.tolerance) or isinstance(read_loss(roles.loss), Formula)
        bars = None if is_given else self.table.error_bars(target)
        if bars is not None:
            self.tell(f"read the numbers after ± in column {names[target]!r} as its error bars")
        elif self.table.error_bars(target) is not None:
            self.tell(f"the error bars in column {names[target]!r} have no part in the fit")
        return bars

    def input_error_bars(self, inputs: Sequence[int]) -> dict[int, NDArray[np.float64]]:
        """Those in the inputs' cells, if the fit can use them. A cell with none is exact."""
        roles, found = self.roles, {}
        is_plain = roles.noise in ("auto", SCATTER) and roles.loss == "squares"
        for place in inputs:
            if (bars := self.table.error_bars(place)) is None:
                continue
            name = self.table.names[place]
            if is_plain and not (roles.weights or roles.tolerance):
                found[place] = np.nan_to_num(bars)
                self.tell(f"read the numbers after ± in column {name!r} as its error bars")
            else:
                self.tell(f"the error bars in column {name!r} have no part in the fit")
        return found

    def describe_codes(self, place: int) -> str:
        listed = " and ".join(f"{code:.10g}" for code in self.codes[place])
        return (
            f"read {listed} in column {self.table.names[place]!r} as a code for a missing value; "
            f"--missing {sentinels.NONE} reads it as measured"
        )

    def describe_gap(self, row: int, place: int, value: float) -> tuple[str, str]:
        """Why a cell gives no value; and a way out besides dropping its row, if it has one."""
        cell = self.table.cell(row, place)
        if np.isinf(value):
            return "an infinite value", ""
        if is_censored(cell):
            return "only a limit, and no value,", ""
        if not has_value(cell):
            return "a missing value", ""
        if self.table.numbers(place)[row] in self.codes.get(place, ()):
            way_out = f", or --missing {sentinels.NONE} if it is measured"
            return "a code for a missing value", way_out
        if self.table.has_times(place):
            return "a date that no calendar has", ""
        return "no error bar", ", or --noise additive to fit without error bars"
