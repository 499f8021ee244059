"""Finds the columns that hold error bars, and whose bars each holds."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import cast

import numpy as np

from eqseek.errors import InputError
from eqseek.tables.cells import PLUS_MINUS
from eqseek.tables.table import Table

_ERROR_WORD = re.compile(
    r"±|\+/-|(?<![a-z])(err(or)?s?|errorbars?|sig(ma)?|std(ev|dev|err)?|sd|sem|unc(ert(ainty)?)?)"
    r"(?![a-z])"
)
MOST_PAIRED = 30  # inputs, among which error bars are looked for by name
_ERROR_OF = r"(d|e|u|s|sig|sigma|err|std|delta|δ|\u03c3)_?{0}|{0}_?(e|se|sd|std|err|error|sigma)"


def error_columns(table: Table, entries: Sequence[str]) -> Iterator[tuple[int | None, int]]:
    """From --x-sigma: the place of each input, if it is named, and that of its error bars."""
    for entry in entries:
        is_whole = entry in table.names or any(
            entry[:k] in table.names and entry[k + 1 :] in table.names for k in range(len(entry))
        )
        for part in [entry] if is_whole else entry.split(","):
            cuts = [k for k, sign in enumerate(part) if sign == "=" and part not in table.names]
            cut = next((k for k in cuts if part[:k] in table.names), max(cuts, default=-1))
            owner = table.place(part[:cut].strip()) if cuts else None
            yield owner, table.place(part[cut + 1 :].strip())


def input_error_places(
    table: Table, entries: Sequence[str], inputs: Sequence[int]
) -> dict[int, int]:
    """For each input that --x-sigma gives error bars, their place."""
    found = {}
    for owner, bar in error_columns(table, entries):
        named = (k for k in inputs if len(inputs) == 1 or is_error_bar(table, bar, k, False))
        if (owner := next(named, None) if owner is None else owner) not in inputs:
            raise InputError(
                f"--x-sigma gives {table.names[bar]!r} to no input; write INPUT=COLUMN, where "
                f"INPUT is one of: {', '.join(table.names[k] for k in inputs[:8])}"
            )
        found[cast(int, owner)] = bar
    return found


def bars_among(table: Table, places: Sequence[int]) -> dict[int, int]:
    """The columns that are named as another's error bars, and whose each is."""
    pairs = permutations(places, 2) if len(places) <= MOST_PAIRED else ()
    return {bar: k for bar, k in pairs if bar > k and is_error_bar(table, bar, k, is_next=False)}


def x_sigma_flag(table: Table, bar: int, owner: int) -> str:
    return "--x-sigma " + shlex.quote(f"{table.names[owner]}={table.names[bar]}")


def check_not_error_bar(table: Table, places: Sequence[int], can_ignore: bool) -> None:
    """Refuse to take the last column for the target in `x,y,dy` or `x,y,dx,dy`."""
    *measured, last = places
    bars = [last]
    while len(measured) > 2 and any(is_error_bar(table, measured[-1], k) for k in measured[:-1]):
        bars.insert(0, measured.pop())
    target = measured[-1]
    owners = measured if len(bars) > 1 else [target]
    if not any(is_error_bar(table, last, place) for place in owners):
        return
    sigma = next((bar for bar in bars if is_error_bar(table, bar, target, is_next=False)), last)
    names = {place: shlex.quote(table.names[place]) for place in (target, *bars)}
    owners_of = bars_among(table, [k for k in places if k not in (target, sigma)])
    others = "".join(f" {x_sigma_flag(table, bar, owner)}" for bar, owner in owners_of.items())
    spare = [bar for bar in bars if bar != sigma and bar not in owners_of and can_ignore]
    others += "".join(f" --ignore {names[bar]}" for bar in spare)
    raise InputError(
        f"the last column, {table.names[last]!r}, looks like an error bar; pass --target "
        f"{names[target]} --sigma {names[sigma]}{others}, or --target {names[last]} to fit it"
    )


def is_error_bar(table: Table, place: int, measured: int, is_next: bool = True) -> bool:
    """A name such as `error`, which does not say whose, counts only if the column `is_next`."""
    name, other = (
        re.sub(r"\s*[(\[].*|\s+(?=\S$)", "", table.names[each].lower())
        for each in (place, measured)
    )
    is_named = re.fullmatch(_ERROR_OF.format(re.escape(other)), name) or (
        place == measured + 2 and table.cell(0, place - 1) in PLUS_MINUS
    )
    if not (is_named or (is_next and _ERROR_WORD.search(name))):
        return False
    return not (table.has_times(place) or table.is_blank(place) or np.any(table.numbers(place) < 0))
