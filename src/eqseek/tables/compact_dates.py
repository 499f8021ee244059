"""Dates that are written as bare digits, and so pass for numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqseek.expression.names import split_unit
from eqseek.tables.cells import is_missing
from eqseek.tables.dates import ORDERS, to_day

DATE_NAME = re.compile(r"(?<![a-z])(date|datum|fecha|month)|yymm|ddmm|mmdd", re.IGNORECASE)
_YEARS = (1800, 2100)  # between which a bare number may be a date
_SAMPLE = 100  # rows from which to count the digits


def compact_dates(numbers: NDArray[Any], name: str) -> NDArray[np.datetime64] | None:
    """Numbers such as 20240120 or 202401201330 as dates; None if they are just numbers.

    A name that says so also admits months, as 202401; hours, whose ten digits may otherwise be
    Unix time; and some faults, which become NaT.
    """
    sample = sorted(filter(math.isfinite, numbers[:_SAMPLE].tolist())) or [0]
    middle, is_named = sample[len(sample) // 2], bool(DATE_NAME.search(name))
    digits = len(f"{middle:.0f}")
    if digits not in (8, 12, 14, *[6, 10] * is_named) or (split_unit(name)[1] and not is_named):
        return None
    is_present = np.isfinite(numbers)
    is_whole = (abs(numbers) < 10.0**digits) & (np.round(numbers) == numbers)
    stamps = np.where(is_whole, numbers, 0).astype(np.int64) * 10 ** (14 - digits)
    stamps += 10**6 * (digits == 6)
    year, (month, day, hour, minute, second) = (
        stamps // 10**10,
        (stamps // 10**power % 100 for power in (8, 6, 4, 2, 0)),
    )
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    is_date = (_YEARS[0] <= year) & (year < _YEARS[1]) & (month >= 1) & (month <= 12)
    is_date &= (days.astype("M8[M]") == months) & (hour < 24) & (minute < 60) & (second < 60)
    if is_date.sum() < is_present.sum() * (0.6 if is_named and digits > 6 else 1):
        return None
    moments = days + (3600 * hour + 60 * minute + second).astype("m8[s]")
    return np.where(is_date, moments, np.datetime64("NaT", "s"))


def separated(cells: Sequence[str]) -> list[str] | None:
    """Such as 240130 or 30012024 with dashes put in, if they are dates in some order."""
    digits = {cell for cell in cells if not is_missing(cell)}
    width = max(map(len, digits), default=0)
    if width not in (6, 8) or not all(cell.isdecimal() for cell in digits):
        return None
    padded = {cell: cell.zfill(width) for cell in digits}  # a spreadsheet drops a leading zero
    dashed = {cell: f"{each[:2]}-{each[2:4]}-{each[4:]}" for cell, each in padded.items()}
    if any(all(to_day(text, order) is not None for text in dashed.values()) for order in ORDERS):
        return [dashed.get(cell, "") for cell in cells]
    return None
