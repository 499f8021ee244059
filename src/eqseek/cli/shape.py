"""The options of `eqseek fit` and `eqseek check` that state a formula's shape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from eqseek.cli.options import number, option, pairs, spans
from eqseek.errors import InputError

INCREASING = option("COLUMN", "An input with which the formula never falls.")
DECREASING = option("COLUMN", "An input with which it never rises.")
CONVEX = option("COLUMN", "An input in which its slope never falls.")
CONCAVE = option("COLUMN", "An input in which its slope never rises.")
WITHIN = option("LOW:HIGH", "Bounds on its value. Either end may be left out.")
THROUGH = option("POINT", "A point that it passes through, such as T=647.096,hfg=0.")
ASYMPTOTE = option("COLUMN", "An input with whose growth it levels off; t=0 also gives the limit.")
ODD = option("COLUMN", "An input whose change of sign negates it.")
EVEN = option("COLUMN", "An input whose change of sign leaves it as it is.")
SYMMETRIC = option("COLUMN,COLUMN", "Inputs that can be swapped without changing it.")


def read(given: Mapping[str, Any], columns: Sequence[str]) -> dict[str, Any]:
    """From the command's arguments to the estimator's, by name."""
    from eqseek.data.stated_shape import TRENDS

    def listed(name: str) -> list[str]:
        entries = ([each] if each in columns else each.split(",") for each in given[name] or ())
        return [part.strip() for parts in entries for part in parts]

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


def _swapped(text: str, columns: Sequence[str]) -> list[str]:
    """A name may itself hold a comma."""
    halves = ([text[:k], text[k + 1 :]] for k, mark in enumerate(text) if mark == ",")
    plain = [name.strip() for name in text.split(",")]
    return next((pair for pair in halves if set(pair) <= set(columns)), plain)
