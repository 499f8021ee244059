"""What every export format starts from: an equation with its names, and the comments on it."""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from eqseek.data.categories import MISSING, Category
from eqseek.data.labels import find_label
from eqseek.data.time_axis import TimeAxis
from eqseek.errors import InputError
from eqseek.export.class_findings import described
from eqseek.export.class_formulas import as_probabilities
from eqseek.export.single_precision import added_errors, literal
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse, origins
from eqseek.expression.names import symbols_for
from eqseek.expression.user_functions import Functions
from eqseek.result.constants import Constant
from eqseek.result.equations import Equation, format_r2
from eqseek.result.record import Result
from eqseek.result.time_axes import fitted_range

DEFAULT_NAME = "predict"
LONGEST_NAME = 40
DOUBLE, SINGLE = "float64", "float32"


class ListedConstant(NamedTuple):
    """A constant of the formula."""

    name: str
    values: list[Constant]  # one, or one for each group or level
    category: Category | None = None  # of a lookup
    column: int = -1  # likewise

    @property
    def is_by_group(self) -> bool:
        return bool(self.values[1:]) and not self.category

    @property
    def is_text(self) -> bool:
        return bool(self.category and self.category.is_text)


class Names(NamedTuple):
    """Identifiers that are safe in one language."""

    inputs: list[str]
    constants: list[str]
    functions: list[list[str]]  # of each of the user's own: its name, and then its arguments'


@dataclass(frozen=True)
class Listing:
    result: Result
    equation: Equation
    name: str = DEFAULT_NAME  # of the function
    group: str | None = None  # the one group whose constants are wanted
    precision: str = field(default=DOUBLE, kw_only=True)

    @property
    def outputs(self) -> tuple[Listing, ...]:
        """A listing for each value that the function gives. See `JointListing`."""
        return (self,)

    @property
    def formulas(self) -> list[Formula]:
        """One for each output, over `inputs` and then `entries`."""
        return as_probabilities([self.formula], self.result.classes)

    @property
    def labels(self) -> tuple[str, ...]:
        """The groups that the exported formula must tell apart."""
        return self.result.labels if self.equation.member.by_group and self.group is None else ()

    @property
    def inputs(self) -> list[int]:
        return self.equation.member.formula.columns

    @property
    def axes(self) -> list[TimeAxis | None]:
        """One for each of `inputs`; None unless it is a date or a time."""
        return [self.result.times.get(self.result.columns[k]) for k in self.inputs]

    def elapsed(self, names: Sequence[str], number: Callable[[float], str]) -> list[str]:
        """The inputs as the formula reads them, from arguments that give times in seconds."""

        def counted(name: str, axis: TimeAxis) -> str:
            start = axis.origin_seconds
            shift = f"{'+' if start < 0 else '-'} {number(abs(start))}"
            return f"(({name} {shift})/{number(axis.unit_seconds)})"

        pairs = zip(names, self.axes, strict=True)
        return [counted(name, axis) if axis else name for name, axis in pairs]

    @property
    def target(self) -> str:
        return symbols_for([*self.result.columns, self.result.target])[-1]

    @property
    def entries(self) -> list[ListedConstant]:
        places, constants = self.equation.member.model.indices, [*self.equation.constants.values()]
        if self.group is not None:
            places = places[[find_label(str(self.group), self.result.labels) % len(places)]]
        names, tables, entries = self.equation.names, self.equation.lookups, []
        for slot, *_ in origins(self.equation.member.formula):
            if table := tables.get(names[slot]):
                category = self.equation.categories[table.column]
                entries.append(
                    ListedConstant(names[slot], [*table.values.values()], category, table.column)
                )
            else:
                own = dict.fromkeys(places[:, slot].tolist())
                entries.append(ListedConstant(names[slot], [constants[k] for k in own]))
        return entries

    @property
    def texts(self) -> dict[int, Category]:
        """The inputs that are given as text, by column."""
        return {e.column: e.category for e in self.entries if e.category and e.is_text}

    def argument(self, entry: ListedConstant, names: Names) -> str:
        """The input that a lookup reads."""
        return names.inputs[self.inputs.index(entry.column)]

    @property
    def formula(self) -> Formula:
        """Over the inputs that it reads, and then its constants as further columns."""
        formula = collapse(self.equation.member.formula)
        compact = formula.with_columns({column: k for k, column in enumerate(self.inputs)})
        slots = range(len(formula.constants))
        return compact.substitute({k: Formula.variable(len(self.inputs) + k) for k in slots})

    @property
    def operators(self) -> set[str]:
        return {name for formula in self.formulas for name in formula.operators}

    @property
    def functions(self) -> Functions:
        """The user's own that it needs."""
        return self.equation.member.functions.used_in(*self.formulas)

    @property
    def is_single(self) -> bool:
        return self.precision == SINGLE

    def number(self, value: float) -> str:
        return literal(value) if self.is_single else repr(value)

    @cached_property
    def rounding(self) -> list[str]:
        """What its precision costs, in words."""
        return added_errors(self) if self.is_single else []

    def names(
        self, reserved: re.Pattern[str], is_ascii: bool = True, library: Collection[str] = ()
    ) -> Names:
        """Distinct even without their case, and clear of the language's own words.

        A variable may hide one of the functions in its `library`, but a function may not.
        """
        if not re.fullmatch(r"[A-Za-z]\w{0,39}", self.name, re.ASCII) or reserved.fullmatch(
            self.name
        ):
            raise InputError(
                f"a function cannot be called {self.name!r} there; choose another name"
            )
        wanted = [*(self.equation.symbols[k] for k in self.inputs), *(e.name for e in self.entries)]
        taken = {self.name.lower()}
        names = _identifiers(wanted, taken, reserved, is_ascii)
        own = [function.name for function in self.functions]
        own = _identifiers(own, taken | set(library), reserved, is_ascii)
        outer = {self.name.lower(), *own, *(name.lower() for name in own if is_ascii)}
        signatures = [
            [name, *_identifiers(function.arguments, {*outer}, reserved, is_ascii)]
            for name, function in zip(own, self.functions, strict=True)
        ]
        return Names(names[: len(self.inputs)], names[len(self.inputs) :], signatures)

    @property
    def gives(self) -> str:
        if classes := self.result.classes:
            return f"the probability that {quoted(classes.column)} is {quoted(classes.label)}"
        if role := self.result.size_role:
            return f"{quoted(self.result.target)} over its {role}"
        return f"{quoted(self.result.target)}{_unit(self.result.units[-1:])}"

    @property
    def score(self) -> str:
        result, equation = self.result, self.equation
        is_pick = equation.member is result.front[result.pick]
        verdict = f", verdict {result.verdict}" * is_pick
        if scores := equation.member.scores:
            return f"{described(scores)} on {result.rows} rows{verdict}"
        return f"R^2 = {format_r2(equation.r2)} on {result.rows} rows{verdict}"

    def heading(self) -> Iterator[str]:
        yield from (f"Written by eqseek. {self.score}.", "", f"It gives {self.gives}.")

    def comments(
        self, names: Names, first_group: int | None = None, has_dates: bool | None = False
    ) -> Iterator[str]:
        """Lines in which a user's text cannot end a comment, in any of the languages.

        Unless the language `has_dates`, it takes times in seconds. With None, it takes them as
        the formula counts them.
        """
        result = self.result
        yield from self.heading()
        for name, k, axis in zip(names.inputs, self.inputs, self.axes, strict=True):
            unit = "" if axis else _unit(result.units[k : k + 1])
            line = f"{name} is {quoted(result.columns[k])}{unit}"
            if own := next((e.category for e in self.entries if e.column == k), None):
                yield f"{line}: one of {len(own.levels)} levels, {_level_argument(own, has_dates)}."
                continue
            yield line + (f", fitted from {fitted_range(result, k)}." if result.ranges else ".")
            if axis and has_dates is None:
                yield f"Give it as a number of {axis}."
            elif axis and has_dates is not None:
                yield f"Give it {_time_argument(axis, has_dates)}. The formula counts {axis}."
        for number, label in enumerate(self.labels * (first_group is not None), first_group or 0):
            yield f"group {number} is {quoted(label)}."
        yield from self.rounding


def _identifiers(
    wanted: Sequence[str], taken: set[str], reserved: re.Pattern[str], is_ascii: bool
) -> list[str]:
    """They are added to `taken`."""
    names = []
    for symbol in wanted:
        stem = name = _ascii(symbol) if is_ascii else symbol
        copies = 1
        while (name.lower() if is_ascii else name) in taken or reserved.fullmatch(name):
            copies += 1
            name = f"{stem.rstrip('_')}_{copies}" if copies < 99 else f"v{copies}"
        taken.add(name.lower() if is_ascii else name)
        names.append(name)
    return names


def remark(entry: ListedConstant) -> str:
    """The comment on a constant."""
    first, *others = entry.values
    error = "minimax" if math.isnan(first.stderr) else f"+- {first.error}"
    if entry.category:
        return "by level" + _unit([first.unit])
    return "by group" if others else error + _unit([first.unit])


def _level_argument(category: Category, has_dates: bool | None) -> str:
    """A library of arrays, which has no dates, has no text either."""
    if not category.is_text:
        return "as a number"
    if has_dates is None:
        return "as its code in LEVELS"
    return "as text" + ", which is empty for no label" * (MISSING in category.levels)


def _time_argument(axis: TimeAxis, has_dates: bool) -> str:
    if not axis.has_dates:
        return "as a timedelta or HH:MM:SS" if has_dates else "in seconds since 00:00:00"
    form = "as a datetime or an ISO date" if has_dates else "in seconds since 1970-01-01"
    return form + ", in UTC" * axis.is_utc


def _unit(units: Sequence[str]) -> str:
    return f" in {quoted(units[0])}" if units and units[0] not in ("", "1") else ""


def quoted(text: str) -> str:
    """As a JSON string, on one line, with no comment mark of C and no trigraph."""
    escaped = json.dumps(text, ensure_ascii=False)
    escaped = "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in escaped)
    return escaped.replace("*/", "*\\/").replace("/*", "/\\u002a").replace("??", "?\\u003f")


def _ascii(symbol: str) -> str:
    def plain(letter: str) -> str:
        title = unicodedata.name(letter, "")
        return title.split()[-1].lower() if title.startswith("GREEK") else letter

    spelt = "".join(map(plain, unicodedata.normalize("NFKD", symbol)))
    return re.sub(r"^[\d_]+|\W", "", spelt, flags=re.ASCII)[:LONGEST_NAME] or "x"
