"""Gives each column of a table its role in a fit: input, target, error bar, or none."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eqseek.data.knowledge import pick_fields
from eqseek.data.time_axis import DateOrder, time_unit
from eqseek.errors import InputError
from eqseek.expression.names import split_unit, symbols_for
from eqseek.result.record import ROW_ROLES
from eqseek.tables import category_columns
from eqseek.tables.cells import is_label
from eqseek.tables.counters import counter, has_serial_dates
from eqseek.tables.dates import ORDERS
from eqseek.tables.error_columns import (
    bars_among,
    check_not_error_bar,
    error_columns,
    is_error_bar,
    x_sigma_flag,
)
from eqseek.tables.header import REMARKS_NAME
from eqseek.tables.limits import is_on_its_side
from eqseek.tables.table import Table

_LISTS = ("ignore", "inputs", "missing", "x_sigma", "categories")


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The user's choices. Columns are given by name."""

    target: str | None = None
    sigma: str | None = None
    x_sigma: tuple[str, ...] = ()  # each INPUT=COLUMN, or a column whose input is plain
    ignore: tuple[str, ...] = ()
    drop_missing: bool = False
    weights: str | None = None
    sample_weight: str | None = None
    groups: str | None = None
    trials: str | None = None
    exposure: str | None = None
    inputs: tuple[str, ...] = ()  # if none are named, all columns with no other role
    missing: tuple[str, ...] = ()  # the numbers that stand for a missing value
    noise: str = "auto"  # any other kind takes the place of error bars in the target's cells
    loss: str = "squares"  # error bars in cells are read only if it can use them
    tolerance: float | None = None
    may_classify: bool = False  # whether a target of labels, or of 0 and 1, is read as classes
    date_order: DateOrder | None = None
    time_units: Mapping[str, str] = field(default_factory=dict)  # in which to count, by column
    mentioned: frozenset[str] = frozenset()  # the names in a template, a guess and the like
    reads_labels: bool = False  # whether columns of labels may be inputs
    categories: tuple[str, ...] = ()  # the columns that hold labels, though they may be numbers
    has_template: bool = False

    def __post_init__(self) -> None:
        if self.date_order not in (None, *ORDERS):
            raise InputError(
                f"unknown date order {self.date_order!r}; choose from: {' '.join(ORDERS)}"
            )

    @staticmethod
    def of(given: Mapping[str, Any]) -> Roles:
        """From a command's arguments, by name."""
        lists = {name: tuple(given.get(name) or ()) for name in _LISTS}
        required = [name for entry in given.get("require") or () for name in entry.split(",")]
        formulas = [given.get("template"), given.get("formula"), *(given.get("guesses") or ())]
        mentioned = frozenset([*required, *re.findall(r"\w+", " ".join(filter(None, formulas)))])
        return Roles(
            **pick_fields(
                Roles,
                {
                    **given,
                    **lists,
                    "mentioned": mentioned,
                    "has_template": bool(given.get("template")),
                },
            )
        )

    def mentions(self, column: str) -> bool:
        return bool(self.mentioned) and not self.mentioned.isdisjoint(spellings(column))

    def lists_category(self, column: str) -> bool:
        words = {word.strip() for each in self.categories for word in (each, *each.split(","))}
        return bool(words) and not words.isdisjoint(spellings(column))

    def names(self, column: str) -> bool:
        """Whether any option or formula names the column."""
        given = [self.target, *map(vars(self).get, ROW_ROLES), *self.ignore, *self.inputs]
        words = {word for entry in given if entry for word in (entry, *entry.split(","))}
        return not self.mentioned.union(words, self.time_units).isdisjoint(spellings(column))

    def places(self, table: Table) -> dict[str, int]:
        """The columns that describe rows, by their arguments to `Dataset.build`."""
        named = {role: vars(self)[role] for role in ROW_ROLES}
        return {role: table.place(name) for role, name in named.items() if name is not None}


def unit_of(column: str, given: Mapping[str, str]) -> str:
    """Of a time, as the user or else the header states it. A header's may be `[UTC]` instead."""
    stated = (given[name] for name in spellings(column) if name in given)
    return next(stated, time_unit(split_unit(column)[1]) or "")


def spellings(column: str) -> tuple[str, ...]:
    return column, split_unit(column)[0], *symbols_for([column])


def assign(table: Table, roles: Roles, tell: Callable[[str], None]) -> tuple[list[int], int]:
    """The places of the inputs and of the target."""
    target = None if roles.target is None else table.place(roles.target)
    described = roles.places(table)
    chosen, ignored = (set(_listed(table, names)) for names in (roles.inputs, roles.ignore))
    bars = dict.fromkeys(bar for _, bar in error_columns(table, roles.x_sigma))
    named = [place for place in (target, *described.values(), *chosen, *bars) if place is not None]
    if clash := [place for place, uses in Counter([*named, *ignored]).items() if uses > 1]:
        raise InputError(f"column {table.names[clash[0]]!r} has two roles; give it one")
    if chosen and target is not None:
        return sorted(chosen), target

    free = sorted(set(range(len(table.names))) - {*ignored, *named})
    if chosen and not free:
        raise InputError("no column is left to be the target; leave the target out of --inputs")
    if not named:
        _check_not_transposed(table)
    said = (lambda _: None) if chosen else tell
    labelled = [k for k in free if category_columns.holds_labels(table, k, roles)]
    labels = [k for k in labelled if category_columns.is_input(table, k, roles, said)]
    inputs = _variables(table, [k for k in free if k not in labelled], roles, said, bool(labels))
    has_errors = "sigma" in described
    if target is None:
        target = inputs.pop()
        others = sorted([*inputs, *(k for k in chosen if table.wording(k) != "labels")])
        # Beside a date or an id that was left out, the only input may be the true target.
        spare = [k for k in free if k not in (*others, target) and table.header[k]]
        has_choice = len(others) > 1 or any(table.wording(k) != "labels" for k in spare)
        if not has_errors and has_choice and others and table.error_bars(target) is None:
            check_not_error_bar(table, [*others, target], can_ignore=not chosen)
        if len(others) > 1 and _is_constant(table, target):
            tell(f"the target, {table.names[target]!r}, is constant; --target chooses another")
        name = table.header[target]
        if re.fullmatch(r"x\d*", name) and "y" in (table.header[place] for place in inputs):
            tell(f"the target is the last column, {name!r}; to explain 'y', pass --target y")
    elif not has_errors:
        for place in inputs:
            if place > target and is_error_bar(table, place, target, is_next=place == target + 1):
                name = table.names[place]
                tell(f"column {name!r} is an input; if it is an error bar, use --sigma")
    for bar, owner in () if chosen else bars_among(table, inputs).items():
        name, flag = table.names[bar], x_sigma_flag(table, bar, owner)
        tell(f"column {name!r} is an input; if it is an error bar, use {flag}")
    return sorted(chosen or [*inputs, *labels]), target


def _listed(table: Table, given: Sequence[str]) -> Iterator[int]:
    for entry in given:
        for name in [entry] if entry in table.names else entry.split(","):
            yield from table.find(name)


def _variables(
    table: Table, places: Sequence[int], roles: Roles, tell: Callable[[str], None], has_labels: bool
) -> list[int]:
    """Those of the columns that hold measurements. If the target is not named, it is the last."""
    numbers, times, worded = _by_content(table, places, tell)
    targets = int(roles.target is None)
    needed = targets + (not (roles.inputs or has_labels))
    wanted = {place for place in places if roles.mentions(table.names[place])}

    def has_input(kept: Sequence[int]) -> bool:
        inputs = kept[: len(kept) - targets]
        return bool(roles.inputs) or not all(_is_constant(table, place) for place in inputs)

    for place in _empty(table, numbers, is_last_target=bool(targets)):
        if place not in wanted and len(numbers) + len(times) > needed:
            numbers.remove(place)
            tell(f"left out column {table.names[place]!r}, which has no values")
    for place, what in list(_bookkeeping(table, numbers)):
        others = [other for other in numbers if other != place]
        if (
            place not in wanted
            and len(others) >= targets
            and (times or has_labels or has_input(others))
        ):
            numbers = others
            tell(f"left out {what}; --inputs can choose it")
    for place in [place for place in times if place not in wanted] * has_input(numbers):
        times.remove(place)
        tell(f"left out column {table.names[place]!r}, which holds dates; --inputs can choose it")
    if len(numbers) < targets or len(numbers) + len(times) < needed:
        worded += [name for k, name in enumerate(table.names) if table.wording(k) == "labels"]
        advice = "check the columns, and that commas, semicolons, tabs or spaces separate them"
        raise InputError(
            "a fit needs two columns of numbers, an input and a target; "
            + (f"column {worded[0]!r} holds labels, so convert it to numbers" if worded else advice)
        )
    cut = len(numbers) - targets
    return [*sorted([*times, *numbers[:cut]]), *numbers[cut:]]


def _by_content(
    table: Table, places: Sequence[int], tell: Callable[[str], None]
) -> tuple[list[int], list[int], list[str]]:
    """The places of the numbers and of the times; and the names of the labels."""
    numbers, times, worded = [], [], []
    for place in places:
        if table.has_times(place):
            times.append(place)
        elif table.wording(place):
            worded.append(name := table.names[place])
            advice = f"`fit --groups {shlex.quote(name)}` fits constants for each"
            tell(f"left out column {name!r}, which holds labels; {advice}")
        elif table.header[place] or not table.is_blank(place):
            numbers.append(place)
    return numbers, times, worded


def _empty(table: Table, places: Sequence[int], is_last_target: bool) -> list[int]:
    """The columns that were never filled in, as for a channel that was off.

    An empty target is not among them, since another column would take its place unnoticed.
    """
    empty = [] if table.has_uncalculated else [*filter(table.is_blank, places)]
    measured = [k for k in places if k not in empty or not REMARKS_NAME.fullmatch(table.names[k])]
    return [k for k in empty if not (is_last_target and [k] == measured[-1:])]


def _check_not_transposed(table: Table) -> None:
    """Labels down the side of a wide table, with no names along its top, are the variables'."""
    rows, names = len(table), table.header[1:]
    is_wide = is_on_its_side(rows, len(names)) and not any(map(is_label, names))
    if is_wide and table.wording(0) == "labels":
        raise InputError(
            f"the table has {rows} labelled row(s) of {len(names)} values, so each row may be a "
            "variable; save its transpose, or name the target with --target"
        )


def _bookkeeping(table: Table, places: Sequence[int]) -> Iterator[tuple[int, str]]:
    """The columns that are not measurements, from the least use as an input; and what each is."""
    for place in places:
        if what := counter(table, place, place == places[0], place == places[-1]):
            yield place, what
    for place in places:
        if has_serial_dates(table, place):
            yield place, f"column {table.names[place]!r}, which holds a spreadsheet's dates"


def _is_constant(table: Table, place: int) -> bool:
    first = table.blocks[0].values[0, place]
    return all(place not in b.texts and np.all(b.values[:, place] == first) for b in table.blocks)
