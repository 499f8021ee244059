"""Gives each column of a table its role in a fit: input, target, error bar, or none."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eqseek.errors import InputError
from eqseek.scoring.knowledge import pick_fields
from eqseek.scoring.result import ROW_ROLES
from eqseek.tables.counters import counter, has_serial_dates
from eqseek.tables.table import Table

_WORDING_ADVICE = {
    "labels": "`fit --groups {}` fits constants for each",
    "dates": "to use them, convert them to elapsed time",
}
_ERROR_WORD = re.compile(
    r"±|\+/-|(?<![a-z])(err(or)?s?|errorbars?|sig(ma)?|std(ev|dev|err)?|sd|sem|unc(ert(ainty)?)?)"
    r"(?![a-z])"
)
_ERROR_OF = r"(d|e|u|s|sig|sigma|err|std|delta|δ|\u03c3)_?{0}|{0}_?(e|se|sd|std|err|error|sigma)"


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The user's choices. Columns are given by name."""

    target: str | None = None
    sigma: str | None = None
    ignore: tuple[str, ...] = ()
    drop_missing: bool = False
    weights: str | None = None
    sample_weight: str | None = None
    groups: str | None = None
    inputs: tuple[str, ...] = ()  # if none are named, all columns with no other role
    missing: tuple[str, ...] = ()  # the numbers that stand for a missing value
    noise: str = "auto"  # any other kind takes the place of error bars in the target's cells

    @staticmethod
    def of(given: Mapping[str, Any]) -> Roles:
        """From a command's arguments, by name."""
        lists = {name: tuple(given.get(name) or ()) for name in ("ignore", "inputs", "missing")}
        return Roles(**pick_fields(Roles, {**given, **lists}))

    def places(self, table: Table) -> dict[str, int]:
        """The columns that describe rows, by their arguments to `Dataset.build`."""
        named = {role: vars(self)[role] for role in ROW_ROLES}
        return {role: table.place(name) for role, name in named.items() if name is not None}


def assign(table: Table, roles: Roles, tell: Callable[[str], None]) -> tuple[list[int], int]:
    """The places of the inputs and of the target."""
    target = None if roles.target is None else table.place(roles.target)
    described = roles.places(table)
    chosen, ignored = (set(_listed(table, names)) for names in (roles.inputs, roles.ignore))
    named = [place for place in (target, *described.values(), *chosen) if place is not None]
    if clash := [place for place, uses in Counter([*named, *ignored]).items() if uses > 1]:
        raise InputError(f"column {table.names[clash[0]]!r} has two roles; give it one")
    if chosen and target is not None:
        return sorted(chosen), target

    free = sorted(set(range(len(table.names))) - {*ignored, *named})
    if chosen and not free:
        raise InputError("no column is left to be the target; leave the target out of --inputs")
    needed = (target is None) + (not chosen)
    inputs = _variables(table, free, needed, (lambda _: None) if chosen else tell)
    has_errors = "sigma" in described
    if target is None:
        target = inputs.pop()
        others = sorted([*inputs, *chosen])
        if not has_errors and len(others) > 1 and table.error_bars(target) is None:
            _check_not_error_bar(table, [*others, target], can_ignore=not chosen)
        if len(others) > 1 and _is_constant(table, target):
            tell(f"the target, {table.names[target]!r}, is constant; --target chooses another")
        name = table.header[target]
        if re.fullmatch(r"x\d*", name) and "y" in (table.header[place] for place in inputs):
            tell(f"the target is the last column, {name!r}; to explain 'y', pass --target y")
    elif not has_errors:
        for place in inputs:
            if place > target and _is_error_bar(table, place, target, is_next=place == target + 1):
                name = table.names[place]
                tell(f"column {name!r} is an input; if it is an error bar, use --sigma")
    return sorted(chosen) or inputs, target


def _listed(table: Table, given: Sequence[str]) -> Iterator[int]:
    for entry in given:
        for name in [entry] if entry in table.names else entry.split(","):
            yield from table.find(name)


def _variables(
    table: Table, places: Sequence[int], needed: int, tell: Callable[[str], None]
) -> list[int]:
    """Those of the columns that hold measurements."""
    kept, worded = [], []
    for place in places:
        if wording := table.wording(place):
            worded.append(f"column {table.names[place]!r} holds {wording}")
            advice = _WORDING_ADVICE[wording].format(shlex.quote(table.names[place]))
            tell(f"left out column {table.names[place]!r}, which holds {wording}; {advice}")
        elif table.header[place] or not table.is_blank(place):
            kept.append(place)
    for place, what in list(_bookkeeping(table, kept)) if len(kept) > needed else ():
        if _can_spare(table, place, kept, needed):
            kept.remove(place)
            tell(f"left out {what}; --inputs can choose it")
    if len(kept) < needed:
        advice = "check the columns, and that commas, semicolons, tabs or spaces separate them"
        raise InputError(
            "a fit needs two columns of numbers, an input and a target; "
            + (f"{worded[0]}, so convert it to numbers" if worded else advice)
        )
    return kept


def _bookkeeping(table: Table, places: Sequence[int]) -> Iterator[tuple[int, str]]:
    """The columns that are not measurements, from the least use as an input; and what each is."""
    for place in places:
        if what := counter(table, place, place == places[0], place == places[-1]):
            yield place, what
    for place in places:
        if has_serial_dates(table, place):
            yield place, f"column {table.names[place]!r}, which holds a spreadsheet's dates"


def _can_spare(table: Table, place: int, kept: Sequence[int], needed: int) -> bool:
    """Whether an input that varies would be left. If a target is needed, it is the last."""
    others = [other for other in kept if other != place]
    inputs = others[: len(others) + 1 - needed]
    return len(others) >= needed and not all(_is_constant(table, other) for other in inputs)


def _check_not_error_bar(table: Table, places: Sequence[int], can_ignore: bool) -> None:
    """Refuse to take the last column for the target in `x,y,dy` or `x,y,dx,dy`."""
    *measured, last = places
    bars = [last]
    while len(measured) > 2 and any(_is_error_bar(table, measured[-1], k) for k in measured[:-1]):
        bars.insert(0, measured.pop())
    target = measured[-1]
    owners = measured if len(bars) > 1 else [target]
    if not any(_is_error_bar(table, last, place) for place in owners):
        return
    sigma = next((bar for bar in bars if _is_error_bar(table, bar, target, is_next=False)), last)
    names = {place: shlex.quote(table.names[place]) for place in (target, *bars)}
    ignored = "".join(f" --ignore {names[bar]}" for bar in bars if bar != sigma and can_ignore)
    raise InputError(
        f"the last column, {table.names[last]!r}, looks like an error bar; pass --target "
        f"{names[target]} --sigma {names[sigma]}{ignored}, or --target {names[last]} to fit it"
    )


def _is_error_bar(table: Table, place: int, measured: int, is_next: bool = True) -> bool:
    """A name such as `error`, which does not say whose, counts only if the column `is_next`."""
    name, other = (
        re.sub(r"\s*[(\[].*|\s+(?=\S$)", "", table.names[each].lower())
        for each in (place, measured)
    )
    is_named = re.fullmatch(_ERROR_OF.format(re.escape(other)), name) or (
        place == measured + 2 and table.cell(0, place - 1) in ("±", "+-", "+/-")
    )
    if not (is_named or (is_next and _ERROR_WORD.search(name))):
        return False
    return not np.any(table.numbers(place) < 0)


def _is_constant(table: Table, place: int) -> bool:
    first = table.blocks[0].values[0, place]
    return all(place not in b.texts and np.all(b.values[:, place] == first) for b in table.blocks)
