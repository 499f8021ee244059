"""A model's columns of dates and times, in words and as plain data."""

from __future__ import annotations

from eqseek.expression.names import symbols_for
from eqseek.expression.units import Units
from eqseek.result.record import Result

LISTED_LEVELS = 12


def time_section(result: Result) -> tuple[str, list[str]]:
    """What each symbol of a time stands for, under a title."""
    pairs = zip(result.columns, symbols_for(result.columns), strict=True)
    axes = ((symbol, result.times.get(name)) for name, symbol in pairs)
    return "Time", [f"{symbol} is in {axis}" for symbol, axis in axes if axis]


def units_with_times(result: Result) -> Units | None:
    """The columns' units, where a time has the one in which it is counted."""
    texts = list(result.units or [""] * (len(result.columns) + 1))
    for k, name in enumerate(result.columns):
        texts[k] = result.times[name].unit if name in result.times else texts[k]
    return Units.stored(texts) if any(texts) else None


def describe_times(result: Result) -> dict[str, dict[str, str]]:
    return {name: {"origin": axis.origin, "unit": axis.unit} for name, axis in result.times.items()}


def fitted_range(result: Result, column: int) -> str:
    """An input's lowest and highest value, as its table would have them; or its levels."""
    if (own := result.categories.get(result.columns[column])) and own.kind != "either":
        more = [f"and {len(own.levels) - LISTED_LEVELS} more"] * (len(own.levels) > LISTED_LEVELS)
        return ", ".join([*own.levels[:LISTED_LEVELS], *more])
    axis = result.times.get(result.columns[column])
    return " to ".join(axis.spell(end) if axis else f"{end:g}" for end in result.ranges[column])
