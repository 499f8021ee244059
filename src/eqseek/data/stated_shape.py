"""The parameters that state a shape, checked and in plain types."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from eqseek.errors import InputError

TRENDS = ("increasing", "decreasing", "convex", "concave", "odd", "even")  # each names inputs
SHAPE_FIELDS = (*TRENDS, "within", "through", "asymptote", "symmetric", "ranges")


def read_points(given: Any) -> tuple[dict[str, float], ...]:
    points = [given] if isinstance(given, Mapping) else _listed(given)
    if not all(isinstance(point, Mapping) for point in points):
        raise InputError(f"through is {given!r}; give points such as {{'T': 647.096, 'y': 0}}")
    return tuple({str(n): _number("through", n, x) for n, x in p.items()} for p in points if p)


def read_asymptotes(given: Any) -> dict[str, float | None]:
    """None stands for any finite limit."""
    limits = given if isinstance(given, Mapping) else dict.fromkeys(map(str, _listed(given)))
    return {str(n): x if x is None else _number("asymptote", n, x) for n, x in limits.items()}


def read_pairs(given: Any) -> tuple[tuple[str, ...], ...]:
    """Several inputs that may be swapped at will are a pair for each with the next."""
    sets = _listed(given)
    sets = [sets] if sets and all(isinstance(each, str) for each in sets) else sets
    names = [_listed(each) for each in sets]
    if not all(len(own) > 1 and all(isinstance(name, str) for name in own) for own in names):
        raise InputError(f"symmetric is {given!r}; give inputs to swap, such as [('a', 'b')]")
    return tuple(tuple(own[k : k + 2]) for own in names for k in range(len(own) - 1))


def read_span(name: str, pair: Any) -> tuple[float, float]:
    try:
        low, high = map(float, pair)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low <= high < math.inf:
        raise InputError(f"the range of {name!r} is {pair!r}; give a low end and a high end")
    return low, high


def joined(shapes: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Of checked parameters. Later bounds, limits and ranges replace earlier ones."""
    whole: dict[str, Any] = {}
    for name, value in (pair for shape in shapes for pair in shape.items()):
        if isinstance(value, dict):
            whole[name] = whole.get(name, {}) | value
        else:
            whole[name] = value if name == "within" else whole.get(name, ()) + value
    return whole


def spelled(name: str, value: Any) -> list[str] | None:
    """A parameter as its flag's values, if that is not simply a list or a mapping."""
    if name == "within":
        return [":".join("" if end is None else str(end) for end in value)]
    if name == "through":
        return [",".join(f"{key}={x}" for key, x in point.items()) for point in value]
    return [",".join(pair) for pair in value] if name == "symmetric" else None


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _number(what: str, name: Any, value: Any) -> float:
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise InputError(f"{what} has {value!r} for {name!r}; give a finite number")
    return float(value)
