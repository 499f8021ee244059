"""The identifiers that stand for columns and constants in a printed formula."""

from __future__ import annotations

import difflib
import itertools
import keyword
import re
import unicodedata
from collections.abc import Sequence

from eqseek.errors import InputError
from eqseek.expression.operators import BY_NAME, SPECIAL

ALL_FUNCTIONS = tuple(name for name in BY_NAME if name.isidentifier() and name != "neg")
# Those whose names are reserved. `gamma` and its kind are functions only before a bracket.
FUNCTIONS = tuple(name for name in ALL_FUNCTIONS if name not in SPECIAL)
_WITH_UNIT = re.compile(r"(.*\S)\s*\[\s*((?:[^\W\d]|[%°]|1\s*/)[^\[\]]*|1|-)\]")


def split_unit(name: str) -> tuple[str, str]:
    """A header such as `v [m/s]` as its bare name and its unit, which may be empty."""
    match = _WITH_UNIT.fullmatch(name)
    return (match[1], match[2].strip()) if match else (name, "")


def unnamed(count: int) -> tuple[str, ...]:
    """The names of an array's columns."""
    return tuple(f"x{place}" for place in range(count))


def symbols_for(columns: Sequence[str]) -> tuple[str, ...]:
    """A distinct Python identifier for each column. A name that is one already is kept."""
    wanted = [_identifier(split_unit(name)[0]) or f"x{place}" for place, name in enumerate(columns)]
    symbols: dict[int, str] = {}
    taken: set[str] = set()
    # Names that need no change choose first, so that a repaired name never displaces one.
    for place in sorted(range(len(columns)), key=lambda k: wanted[k] != columns[k]):
        symbol, copies = wanted[place], 1
        while symbol in taken or (copies > 1 and symbol in wanted):
            copies += 1
            symbol = f"{wanted[place].rstrip('_')}_{copies}"
        symbols[place] = symbol
        taken.add(symbol)
    return tuple(symbols[place] for place in range(len(columns)))


def constant_names(count: int, symbols: Sequence[str]) -> list[str]:
    """c1, c2, ..., passing over any that is a column's symbol."""
    names = (f"c{number}" for number in itertools.count(1))
    return list(itertools.islice((name for name in names if name not in symbols), count))


def find_column(name: str, columns: Sequence[str], what: str) -> int:
    """The place of a column that a user gave by its name, its symbol or its bare name."""
    for spellings in (columns, symbols_for(columns), [split_unit(each)[0] for each in columns]):
        if name in spellings:
            return spellings.index(name)
    nearest = ", ".join(map(repr, difflib.get_close_matches(name, columns, n=8, cutoff=0)))
    raise InputError(f"{what} names {name!r}, which is not an input; the nearest are {nearest}")


def _identifier(name: str) -> str:
    # Python folds identifiers to NFKC, so two that differ only by that would be one variable.
    name = unicodedata.normalize("NFKC", name)
    if not name.isidentifier():
        spaced = "".join(letter if f"x{letter}".isidentifier() else " " for letter in name)
        name = re.sub("_* [ _]*", "_", spaced.strip())
        if name and not name.isidentifier():
            name = unicodedata.normalize("NFKC", f"x_{name}")
    is_function = name in FUNCTIONS and name != "where"  # which files may hold as a column's symbol
    return f"{name}_" if keyword.iskeyword(name) or is_function else name
