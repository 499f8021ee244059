"""Reads the text of a saved formula, in which a[species] stands for a lookup."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from eqseek.errors import InputError
from eqseek.expression.assembly import variables
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.lookups import SUBSCRIPTED, lookup
from eqseek.expression.parser import parse

FIRST_ROLE = 1000  # of a lookup that is used twice, and so tied: clear of the parser's own roles


class Levels(NamedTuple):
    codes: tuple[float, ...]
    values: tuple[float, ...]
    is_pinned: bool


def parse_stored(
    text: str,
    symbols: Sequence[str],
    constants: Mapping[str, float],
    levels: Callable[[str, int], Levels],
) -> Formula:
    """`levels` gives a lookup's, from its name and its column."""
    uses, trees, role = Counter(SUBSCRIPTED.findall(text)), [], FIRST_ROLE
    if not uses:
        return parse(text, symbols, constants)
    stem = "_" * max(map(len, [*symbols, *constants]))  # longer than any name
    stand_ins = {pair: f"{stem}{k}" for k, pair in enumerate(uses)}
    for (name, symbol), count in uses.items():
        if symbol not in symbols:
            raise InputError(f"{name}[{symbol}] names no column")
        own = levels(name, column := symbols.index(symbol))
        if not 1 < len(own.values) <= len(own.codes) + 1:
            raise InputError(f"{name}[{symbol}] does not match its levels")
        trees.append(lookup(column, *own, role if count > 1 else FREE))
        role += len(own.values) * (count > 1)

    def stand_in(match: re.Match[str]) -> str:
        return stand_ins[match[1], match[2]]

    bare = parse(SUBSCRIPTED.sub(stand_in, text), [*symbols, *stand_ins.values()], constants)
    return bare.compose(*variables(len(symbols)), *trees)
