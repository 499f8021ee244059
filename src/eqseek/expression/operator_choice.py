"""Reads a user's choice of operators."""

from __future__ import annotations

from collections.abc import Iterable

from eqseek.errors import InputError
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

    A minus sign before a name takes it away from those before, or else from the default.
    """
    if names is None:
        return DEFAULT_OPERATORS
    texts = [names] if isinstance(names, str) else map(str, names)
    words = [word for text in texts for word in text.replace(",", " ").split()]
    chosen = set(DEFAULT_OPERATORS if words and _is_removal(words[0]) else ())
    for word in words:
        chosen = chosen - _named(word[1:]) if _is_removal(word) else chosen | _named(word)
    if not chosen - {"neg"}:
        cause = "is left" if any(map(_is_removal, words)) else "was given"
        raise InputError(f"no operator {cause}; choose from: {_KNOWN}")
    return frozenset(chosen | {"neg"})  # a leading minus is always allowed


def _is_removal(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _named(word: str) -> frozenset[str]:
    name = _SPELLINGS.get(word, word)
    if name not in GROUPS and name not in ALL_OPERATORS:
        raise InputError(f"unknown operator {word!r}; choose from: {_KNOWN}")
    return GROUPS.get(name, frozenset({name}))
