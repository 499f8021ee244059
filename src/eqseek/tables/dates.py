"""Dates, times of day and durations, as people write them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, get_args

import numpy as np

from eqseek.data.time_axis import SECOND, UNITS, DateOrder, TimeKind, Times
from eqseek.errors import InputError
from eqseek.tables.cells import is_missing

ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_ISO = re.compile(r"(\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?)?", re.ASCII)
_CLOCK = re.compile(
    r"(?:^(?P<minus>-)|^|(?<=[\sT_+]))(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d|60))?(?:[.,](?P<fraction>\d+))?(?:\s*(?P<half>[ap])\.?m\.?)?"
    r"(?P<zone>\s*(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<east>[01]\d):?(?P<rest>[0-5]\d)?)?)(?=\s|$)",
    re.IGNORECASE | re.ASCII,
)
_BASIC_CLOCK = re.compile(r"(?<=^\d{8})[T_ ](\d\d)(\d\d)(\d\d)")  # 20240120T103000
_DAYS = re.compile(r"(-?\d{1,5}) days?,? ?\+?")
_QUARTER = re.compile(r"(\d{4})-?Q([1-4])")
_FILLER = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|T)\b|[\s/.,_-]", re.I
)
_NAMED = ("%d %b %Y", "%b %d %Y", "%d %b %y", "%Y %b %d", "%b %Y")
_FORMATS = ("%Y %m %d", "%Y %m", "%m %Y", *_NAMED, *(each.replace("b", "B") for each in _NAMED))
_ORDERED: dict[DateOrder | None, tuple[str, ...]] = {
    None: _FORMATS,
    "dmy": ("%d %m %Y", "%d %m %y", *_FORMATS),
    "mdy": ("%m %d %Y", "%m %d %y", *_FORMATS),
    "ymd": ("%y %m %d", *_FORMATS),
}
MINUTES_NAME = re.compile(r"(?<![a-z:])(mm?|min):s", re.IGNORECASE)  # in a name, as `lap (mm:ss)`
_LAST_YEAR = 2049  # that two digits can stand for
_MOST_YEARS = 90  # that such dates can span, before their century is in doubt


class _Parts(NamedTuple):
    date: str  # what stands beside the clock
    nanoseconds: int  # on the clock, less its zone's offset
    is_zoned: bool


@dataclass(frozen=True)
class DateReader:
    """Reads one column. All of its cells together tell which number is the day."""

    name: str
    locate: Callable[[int], str]  # a row and its cell, for a message
    how_to_order: str  # the way out where they do not
    order: DateOrder | None = None  # as the user said
    usual: DateOrder | None = None  # as a model's own table had it

    def read(self, cells: Sequence[str]) -> Times:
        cells = ["" if is_missing(cell) else cell for cell in cells]
        if all(map(_ISO.fullmatch, cells)):
            with suppress(ValueError):  # a day that no calendar has is named below
                return Times(np.array(cells, "datetime64[us]"), "dates")
        rows = [row for row, cell in enumerate(cells) if cell]
        has_minutes = bool(MINUTES_NAME.search(self.name))
        parts = [_split(cells[row], has_minutes) for row in rows]
        firsts = {part.date: row for row, part in zip(rows[::-1], parts[::-1], strict=True)}
        kind = self._kind(rows, parts)
        days, order = self._days(firsts) if "dates" in kind else (self._lengths(firsts), None)
        if "dates" in kind:
            self._check_century(days, firsts)
        clocks = np.array([part.nanoseconds for part in parts], "m8[ns]")
        clocks = clocks if (clocks.astype(int) % 1000).any() else clocks.astype("m8[us]")
        present = np.array([days[part.date] for part in parts]) + clocks
        values = np.full(len(cells), "NaT", present.dtype)
        values[rows] = present
        return Times(values, kind, order)

    def _kind(self, rows: Sequence[int], parts: Sequence[_Parts]) -> TimeKind:
        for row, part in zip(rows, parts, strict=True):
            if part.is_zoned != parts[0].is_zoned:
                raise InputError(
                    f"column {self.name!r} has times with a zone and without, in "
                    f"{self.locate(rows[0])} and {self.locate(row)}; write them all alike"
                )
        if not parts[0].date or _DAYS.fullmatch(parts[0].date):
            return "durations" if any(part.date for part in parts) else "times of day"
        return "dates with a time zone" if parts[0].is_zoned else "dates"

    def _lengths(self, firsts: dict[str, int]) -> dict[str, Any]:
        """The whole days before each clock, as in `2 days 03:00:00`."""
        found = {text: _DAYS.fullmatch(text or "0 days") for text in firsts}
        if faulty := [firsts[text] for text, match in found.items() if not match]:
            raise self._unreadable(min(faulty))
        return {text: np.timedelta64(int(match[1]), "D") for text, match in found.items() if match}

    def _days(self, firsts: dict[str, int]) -> tuple[dict[str, Any], DateOrder | None]:
        """The day that each text names, and the order of its numbers if that was in question."""
        plain = {text: to_day(text, None) for text in firsts}
        if None not in plain.values():
            return plain, None
        # Nobody writes the month first between points.
        is_dotted = all("." in text for text, day in plain.items() if day is None)
        orders = (self.order,) if self.order else ORDERS[:1] if is_dotted else ORDERS
        readings = {order: {text: to_day(text, order) for text in firsts} for order in orders}
        faults = {
            order: [firsts[text] for text, day in days.items() if day is None]
            for order, days in readings.items()
        }
        if not (valid := [order for order in orders if not faults[order]]):
            fewest = min(faults.values(), key=len)
            raise self._unreadable(min(fewest))
        chosen = self.usual if self.usual in valid else valid[0]
        for other in () if self.usual in valid else valid[1:]:
            if unlike := [t for t in firsts if readings[other][t] != readings[chosen][t]]:
                text = min(unlike, key=firsts.__getitem__)
                raise InputError(
                    f"column {self.name!r} has an ambiguous date in {self.locate(firsts[text])}, "
                    f"which may be {readings[chosen][text]} or {readings[other][text]}; "
                    + self.how_to_order.format(chosen, other)
                )
        return readings[chosen], chosen

    def _check_century(self, days: dict[str, Any], firsts: dict[str, int]) -> None:
        short = [text for text in days if not re.search(r"\d{4}", text)]
        years = {text: days[text].astype("M8[Y]").astype(int) for text in short}
        if short and max(years.values()) - min(years.values()) > _MOST_YEARS:
            row = firsts[max(short, key=years.__getitem__)]
            raise InputError(
                f"column {self.name!r} has a date of unclear century in {self.locate(row)}; "
                "write the years with four digits"
            )

    def _unreadable(self, row: int) -> InputError:
        return InputError(
            f"column {self.name!r} has no date or time like the others in {self.locate(row)}; "
            "write them as 2024-01-20, 2024-01-20 13:30:00 or 13:30:00"
        )


def _split(cell: str, has_minutes: bool) -> _Parts:
    """With `has_minutes`, 12:30 is minutes and seconds, as a stopwatch's 12:30.5 always is."""
    cell = _BASIC_CLOCK.sub(r" \1:\2:\3", cell)
    if not (clock := _CLOCK.search(cell)):
        return _Parts(cell, 0, False)
    hours, minutes, seconds = (int(clock[part] or 0) for part in ("hours", "minutes", "seconds"))
    if (has_minutes or clock["fraction"]) and not clock["seconds"]:
        hours, minutes, seconds = 0, hours, minutes
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"] in "pP")
    east = 60 * int(clock["east"] or 0) + int(clock["rest"] or 0)
    minutes += east if clock["sign"] == "-" else -east
    fraction = int((clock["fraction"] or "")[:9].ljust(9, "0"))
    nanoseconds = (3600 * hours + 60 * minutes + seconds) * SECOND + fraction
    date = (cell[: clock.start()] + cell[clock.end() :]).strip()
    if date and hours > 24:
        return _Parts(cell, 0, False)
    return _Parts(
        date, -nanoseconds if clock["minus"] else nanoseconds, bool(clock["zone"].strip())
    )


def to_day(text: str, order: DateOrder | None) -> Any:
    if quarter := _QUARTER.fullmatch(text):
        text = f"{quarter[1]} {3 * int(quarter[2]) - 2}"
    words = " ".join(_FILLER.sub(" ", text).lower().replace("sept ", "sep ").split())
    words = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", words)
    for form in _ORDERED[order]:
        with suppress(ValueError):
            day = datetime.strptime(words, form)
            is_late = "%y" in form and day.year > _LAST_YEAR
            return np.datetime64(day.replace(year=day.year - 100 * is_late), "D")
    return None


def check_midnight(times: Times, name: str, locate: Callable[[int], str]) -> None:
    """Refuse a clock that runs on past midnight: its later rows would pass for the earliest."""
    if times.kind != "times of day":
        return
    rows = np.flatnonzero(~np.isnat(times.values))
    days = times.values[rows] / np.timedelta64(UNITS["days"], "ns")
    steps = np.diff(days)
    # In rows that are not in order of time, a step back says nothing.
    if (back := steps < 0).any() and days.max() <= 1 and np.all(steps[back] < -0.5):
        raise InputError(
            f"column {name!r} passes midnight in {locate(int(rows[back.argmax() + 1]))}; give "
            "each time its date, or sort the rows by it if only the time of day matters"
        )
