"""How a column of dates or times becomes numbers: as the time elapsed since an origin."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError

DateOrder = Literal["dmy", "mdy", "ymd"]
TimeKind = Literal["dates", "dates with a time zone", "times of day", "durations"]

SECOND = 10**9  # in nanoseconds, as are the units
UNITS = {
    "years": 31_557_600 * SECOND,  # of 365.25 days
    "weeks": 604_800 * SECOND,
    "days": 86_400 * SECOND,
    "hours": 3600 * SECOND,
    "minutes": 60 * SECOND,
    "seconds": SECOND,
    "milliseconds": 10**6,
    "microseconds": 10**3,
    "nanoseconds": 1,
}
# fmt: off
_SYMBOLS = {
    "a": "years", "yr": "years", "d": "days", "h": "hours", "hr": "hours", "min": "minutes",
    "s": "seconds", "sec": "seconds", "ms": "milliseconds", "us": "microseconds",
    "\u00b5s": "microseconds", "\u03bcs": "microseconds", "ns": "nanoseconds",
}
# fmt: on
LEAST_SPAN = 2  # units that the rows cover, where the user names none
ZERO = "00:00:00"
_CLOCK = re.compile(r"([0-9]{2,9}):([0-5][0-9]):([0-5][0-9])")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d{1,9})?Z?)?", re.ASCII)


class Times(NamedTuple):
    """A column as it was read."""

    values: NDArray[Any]  # datetime64, in UTC if there are zones; or timedelta64. Missing is NaT
    kind: TimeKind
    order: DateOrder | None = None  # of dates written like 01/02/2024


@dataclass(frozen=True)
class TimeAxis:
    origin: str  # a date in ISO 8601, with Z if the dates have zones; or else HH:MM:SS
    unit: str
    order: DateOrder | None = None  # in which the fitted table wrote its dates

    def __post_init__(self) -> None:
        if self.unit not in UNITS or not (_CLOCK.fullmatch(self.origin) or self.has_dates):
            raise InputError("the origin or the unit of a time is unknown")
        self._start()  # refuses a day that no calendar has

    @staticmethod
    def of(times: Times, name: str, unit: str = "") -> TimeAxis:
        """From the earliest time, in the given unit or else the largest that the rows fill."""
        present = times.values[~np.isnat(times.values)]
        if not len(present):
            raise InputError(f"column {name!r} has no values; fill it in or leave it out")
        (first, last), (early, late) = _split(np.array([present.min(), present.max()]))
        span = (last - first) * SECOND + late - early
        filled = (each for each, size in UNITS.items() if span >= LEAST_SPAN * size)
        chosen = next((each for each in filled if each != "weeks"), "seconds")
        if present.dtype.kind == "M":
            origin = _spell_date(present.min(), times.kind == "dates with a time zone")
        else:  # a stopwatch starts near zero, where a clock need not
            is_late = times.kind == "times of day" and first > last - first
            origin = _spell_clock(int(first) * bool(is_late))
        return TimeAxis(origin, _find_unit(unit, name) if unit else chosen, times.order)

    @property
    def has_dates(self) -> bool:
        return bool(_DATE.fullmatch(self.origin))

    @property
    def is_utc(self) -> bool:
        return self.origin.endswith("Z")

    @property
    def origin_seconds(self) -> float:
        """Since 1970 began, or since midnight."""
        seconds, nanoseconds = _split(self._start())
        return float(seconds + nanoseconds / SECOND)

    @property
    def unit_seconds(self) -> float:
        return UNITS[self.unit] / SECOND

    def elapsed(self, times: Times, name: str) -> NDArray[np.float64]:
        """With NaN for missing times."""
        own = "dates" + " with a time zone" * self.is_utc if self.has_dates else "times"
        given = times.kind if times.values.dtype.kind == "M" else "times"
        if given != own and not np.isnat(times.values).all():
            raise InputError(
                f"column {name!r} holds {times.kind}, but the model counts {self}; write them as "
                "that origin is written"
            )
        (seconds, rest), (start, early) = _split(times.values), _split(self._start())
        elapsed = ((seconds - start) * SECOND + (rest - early)) / UNITS[self.unit]
        return np.where(np.isnat(times.values), np.nan, elapsed)

    def moved(self, seconds: int) -> TimeAxis:
        """With a later origin."""
        start = self._start() + np.timedelta64(seconds, "s")
        if self.has_dates:
            return replace(self, origin=_spell_date(start, self.is_utc))
        return replace(self, origin=_spell_clock(int(_split(start)[0])))

    def spell(self, elapsed: float) -> str:
        """The time at this value, for a message."""
        seconds = round(elapsed * self.unit_seconds)
        is_coarse = self.origin != ZERO and self.unit_seconds >= 1 and 0 <= seconds < 10**11
        return self.moved(seconds).origin if is_coarse else f"{elapsed:g} {self.unit}"

    def _start(self) -> Any:
        if clock := _CLOCK.fullmatch(self.origin):
            hours, minutes, seconds = map(int, clock.groups())
            return np.timedelta64(3600 * hours + 60 * minutes + seconds, "s")
        return np.datetime64(self.origin.removesuffix("Z"))

    def __str__(self) -> str:
        return f"{self.unit} since {self.origin}"


def _split(values: Any) -> tuple[Any, Any]:
    """Whole seconds and further nanoseconds, as floats. Nanoseconds alone span only 292 years."""
    whole = values.astype(f"{values.dtype.kind}8[s]")
    rest = values.astype(np.promote_types(values.dtype, whole.dtype)) - whole
    return whole.astype(float), rest / np.timedelta64(1, "ns")


def _spell_date(moment: Any, is_utc: bool) -> str:
    units: tuple[Any, ...] = ("D", "s", "ms", "us")[is_utc:]
    unit: Any = next((each for each in units if moment.astype(f"M8[{each}]") == moment), "ns")
    return str(np.datetime_as_string(moment, unit)) + "Z" * is_utc


def _spell_clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def time_unit(text: str) -> str | None:
    """The name in `UNITS` for such as `h` or `day`."""
    unit = _SYMBOLS.get(text, text.removesuffix("s") + "s")
    return unit if unit in UNITS else None


def _find_unit(text: str, name: str) -> str:
    if not (unit := time_unit(text)):
        raise InputError(
            f"column {name!r} holds times, which cannot be counted in {text!r}; choose a unit "
            f"from: {' '.join(UNITS)}"
        )
    return unit
