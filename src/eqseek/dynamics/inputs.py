"""The inputs that drive a simulation, as a table that is linear between its rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from eqseek.dynamics.courses import Array
from eqseek.errors import InputError
from eqseek.expression.names import find_column

# A function of time is sampled on a grid, whose gaps are halved until lines follow it to this share
# of its range. A pulse that is narrower than the grid may be missed.
GRID, STRAIGHT = 1021, 1e-5
HALVINGS, MOST_ROWS = 24, 200_000


def finite_numbers(given: Any, what: str) -> Array:
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must hold numbers") from None
    if not np.isfinite(values).all():
        raise InputError(f"{what} must hold no NaN or infinity; give finite numbers")
    return values


def driving_table(names: Sequence[str], given: Any, times: Array) -> tuple[Array, Array]:
    """The inputs and the time, at each time to integrate over; and the row of each of `times`."""
    lines = _lines(names, given)
    asked, firsts = np.unique(times, return_index=True)

    def sampler(name: str, line: Any) -> Callable[[Array], Array]:
        if callable(line):
            return lambda t: _values(name, [line(each) for each in t], len(t))
        values = _values(name, line, len(times))[firsts]
        return lambda t: np.interp(t, asked, values)

    samplers, t = list(map(sampler, names, lines)), asked
    for sample, line in zip(samplers, lines, strict=True):
        t = _refined(sample, t) if callable(line) else t
    table, places = np.column_stack([*(each(t) for each in samplers), t]), t.searchsorted(times)
    if times[-1] < times[0]:
        return table[::-1].copy(), len(t) - 1 - places
    return table, places


def _refined(sample: Callable[[Array], Array], times: Array) -> Array:
    t = np.union1d(times, np.linspace(times[0], times[-1], GRID))
    u, gaps = sample(t), np.arange(len(t) - 1)
    for _ in range(HALVINGS):
        middles = (t[gaps] + t[gaps + 1]) / 2
        values = sample(middles)
        is_bent = np.abs(values - (u[gaps] + u[gaps + 1]) / 2) > STRAIGHT * np.ptp(u)
        is_bent &= (t[gaps] < middles) & (middles < t[gaps + 1])
        if not len(gaps := gaps[is_bent]):
            break
        if len(t) + len(gaps) > MOST_ROWS + len(times):
            raise InputError(
                "an input changes too often to follow as a function; simulate a shorter time, or "
                "give its value at each time"
            )
        t, u = np.insert(t, gaps + 1, middles[is_bent]), np.insert(u, gaps + 1, values[is_bent])
        gaps = ((gaps + np.arange(len(gaps)))[:, None] + [0, 1]).ravel()
    return t


def _values(name: str, line: Any, count: int) -> Array:
    values = finite_numbers(line, f"input {name!r}")
    if values.shape not in ((), (count,)):
        raise InputError(f"input {name!r} has {values.size} values; give one, or one for each time")
    return np.broadcast_to(values, count)


def _lines(names: Sequence[str], given: Any) -> list[Any]:
    """By name, a number, a value for each time or a function of time; or else a table of them."""
    if given is None or not names:
        if names or given is not None:
            raise InputError(
                f"the system is driven by {', '.join(names)}; give its inputs at the times"
                if names else "the system has no inputs; leave them out"
            )  # fmt: skip
        return []
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        keys = list(given.keys() if isinstance(given, Mapping) else given.columns)
        keys = keys if isinstance(given, Mapping) else [key for key in keys if key in names]
        lines = {find_column(str(key), names, "inputs"): given[key] for key in keys}
    elif isinstance(given, list | tuple) and any(map(callable, given)):
        lines = dict(enumerate(given))
    elif len(names) == 1 and (callable(given) or np.ndim(given) < 2):
        lines = {0: given}
    else:
        lines = dict(enumerate(np.atleast_1d(finite_numbers(given, "the inputs")).T))
    if sorted(lines) != list(range(len(names))):
        raise InputError(f"the inputs do not match the system's; give each of {', '.join(names)}")
    return [lines[k] for k in range(len(names))]
