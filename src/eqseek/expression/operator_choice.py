"""Reads a user's choice of operators."""

from __future__ import annotations

import re
from collections.abc import Iterable

from eqseek.errors import InputError
from eqseek.expression.definitions import functions_of, split_definitions
from eqseek.expression.operators import ALL_OPERATORS, CODES, DEFAULT_OPERATORS, PIECEWISE, SPECIAL

GROUPS = {
    "default": DEFAULT_OPERATORS,
    "all": ALL_OPERATORS,
    "arithmetic": frozenset({"+", "-", "*", "/"}),
    "trig": frozenset({"sin", "cos", "tan", "asin", "acos", "atan"}),
    "hyperbolic": frozenset({"sinh", "cosh", "tanh"}),
    "piecewise": PIECEWISE,
    "special": SPECIAL | {"erf"},
}
_SPELLINGS = {"^": "**", "pow": "**", "power": "**", "ln": "log"}
_KNOWN = " ".join([*GROUPS, *(name for name in CODES if name in ALL_OPERATORS - {"neg"})])


def select_operators(names: str | Iterable[str] | None) -> frozenset[str]:
    """Check a user's choice of operators: names, or one text with commas or spaces between.

    A minus sign before a name takes it away from those before, or else from the default. A
    definition adds the user's own function: to the default, if nothing else is named.
    """
    if names is None:
        return DEFAULT_OPERATORS
    is_many = isinstance(names, Iterable) and not isinstance(names, str)
    pieces = [split_definitions(str(text)) for text in (names if is_many else [names])]
    definitions = frozenset(str(each) for _, found in pieces for each in found)
    defined = functions_of(definitions).by_name
    for name in GROUPS.keys() & defined.keys():
        raise InputError(f"{name!r} is a group of operators; give the function another name")
    listed = (word for text, _ in pieces for word in re.split(r"[\s,;]+", text))
    words = [word for word in listed if word and word not in defined]
    is_amendment = _is_removal(words[0]) if words else bool(defined)
    chosen = set(DEFAULT_OPERATORS if is_amendment else ())
    for word in words:
        chosen = chosen - _named(word[1:]) if _is_removal(word) else chosen | _named(word)
    if not chosen - {"neg"}:
        cause = "is left" if any(map(_is_removal, words)) else "was given"
        raise InputError(f"no operator {cause}; choose from: {_KNOWN}")
    return frozenset(chosen | {"neg"} | definitions)  # a leading minus is always allowed


def spell_operators(operators: frozenset[str]) -> str:
    """As one text, which `select_operators` reads back."""
    names = sorted(operators & ALL_OPERATORS - {"neg"})
    return "; ".join([" ".join(names), *(each.definition for each in functions_of(operators))])


def _is_removal(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _named(word: str) -> frozenset[str]:
    name = _SPELLINGS.get(word, word)
    if name not in GROUPS and name not in ALL_OPERATORS:
        raise InputError(f"unknown operator {word!r}; choose from: {_KNOWN}")
    return GROUPS.get(name, frozenset({name}))
