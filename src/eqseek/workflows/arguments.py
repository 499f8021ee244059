"""A command's arguments, from the texts that its flags take to the estimator's types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from eqseek.errors import InputError

if TYPE_CHECKING:
    from eqseek.data.knowledge import Knowledge


def pairs(flag: str, entries: Sequence[str] | None) -> dict[str, str]:
    """From entries such as a=1,b=2. A name may hold = or, in an entry of its own, a comma."""
    found = {}
    for entry in entries or ():
        parts = entry.split(",")
        for part in parts if all("=" in part for part in parts) else [entry]:
            name, equals, value = part.rpartition("=")
            if not (equals and name.strip()):
                raise InputError(f"{flag} has {part!r}; write NAME=VALUE")
            found[name.strip()] = value.strip()
    return found


def number(flag: str, text: str, kind: type = float) -> Any:
    try:
        return kind(text)
    except ValueError:
        raise InputError(f"{flag} has {text!r} where a number should be; correct it") from None


def spans(flag: str, entries: Sequence[str] | None) -> dict[str, Any]:
    """From entries such as a=0:1. An end that is left out is None."""
    return {
        name: tuple(number(flag, end) if end.strip() else None for end in text.split(":"))
        for name, text in pairs(flag, entries).items()
    }


def read_knowledge(given: dict[str, Any], columns: Sequence[str]) -> Knowledge:
    """From the command's arguments, by name."""
    from eqseek.data.classes import BALANCED, LABELS
    from eqseek.data.knowledge import ANY_FUNCTION, Knowledge

    listed = partial(_listed, given, columns)
    depths = [each if "=" in each else f"{ANY_FUNCTION}={each}" for each in listed("max_nesting")]
    weights = given.get("class_weight") or []
    plain = {
        "noise": None if given["noise"] == LABELS else given["noise"],
        "class_weight": BALANCED
        if BALANCED in weights
        else {
            name: number("--class-weight", weight)
            for name, weight in pairs("--class-weight", weights).items()
        },
        "start": {n: number("--start", v) for n, v in pairs("--start", given["start"]).items()},
        "bounds": spans("--bounds", given["bounds"]),
        "units": pairs("--units", given["units"]),
        "max_nesting": {
            name: number("--max-nesting", depth, int)
            for name, depth in pairs("--max-nesting", depths).items()
        },
    }
    plain |= read_shape(given, columns) | {"categories": listed("categories") or None}
    return Knowledge.of(given | plain | {n: listed(n) for n in ("shared", "require", "forbid")})


def read_shape(given: Mapping[str, Any], columns: Sequence[str]) -> dict[str, Any]:
    """From the command's arguments to the estimator's, by name."""
    from eqseek.data.stated_shape import TRENDS

    listed = partial(_listed, given, columns)

    def point(text: str) -> dict[str, float]:
        return {name: number("--through", x) for name, x in pairs("--through", [text]).items()}

    within = given["within"]
    if within is not None and within.count(":") != 1:
        raise InputError(f"--within has {within!r}; write LOW:HIGH, such as 0: or 0:1")
    entries = [n if "=" in n and n not in columns else f"{n}=" for n in listed("asymptote")]
    limits = pairs("--asymptote", entries)
    return {name: listed(name) for name in TRENDS} | {
        "within": within and spans("--within", [f"y={within}"])["y"],
        "through": list(map(point, given["through"] or ())),
        "asymptote": {n: number("--asymptote", x) if x else None for n, x in limits.items()},
        "symmetric": [_swapped(each, columns) for each in given["symmetric"] or ()],
        "ranges": spans("--range", given["ranges"]),
    }


def _listed(given: Mapping[str, Any], columns: Sequence[str], name: str) -> list[str]:
    """A flag's entries. Commas separate them, except within a column's name."""
    entries = ([each] if each in columns else each.split(",") for each in given.get(name) or ())
    return [part.strip() for parts in entries for part in parts]


def _swapped(text: str, columns: Sequence[str]) -> list[str]:
    """A name may itself hold a comma."""
    halves = ([text[:k], text[k + 1 :]] for k, mark in enumerate(text) if mark == ",")
    plain = [name.strip() for name in text.split(",")]
    return next((pair for pair in halves if set(pair) <= set(columns)), plain)
