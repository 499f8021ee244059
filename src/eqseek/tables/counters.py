"""Columns of numbers that only keep the books: an index, an identifier, a logger's record."""

from __future__ import annotations

import re

import numpy as np

from eqseek.tables.table import Table

_NO_NAME = re.compile(r"|unnamed: [\d.]+", re.IGNORECASE)
_NUMBER = r"(#|no\.?|nr\.?|num(ber)?|n[°º])"
_INDEX_NAME = re.compile(rf"#|index|idx|(row|rec(ord)?)([ _.]?(index|id|names|{_NUMBER}))?", re.I)
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uid|identifier))|.*[a-z](Id|ID)")
# These may also name a quantity, so they must count the rows one by one.
_COUNTER_NAME = re.compile(
    r"(sample|specimen|obs(ervation)?|measurement|reading|point|entry|item|case|line|run|trial|test"
    rf"|exp(eriment)?|scan|seq(uence)?|serial|s\.?|sl\.?|sr\.?|subject|patient|participant)"
    rf"[ _.]?({_NUMBER}|index|id)?(?<!^s)|{_NUMBER}",
    re.IGNORECASE,
)
_DATE_NAME = re.compile(r"(.*[ _])?(date|datum|fecha)", re.IGNORECASE)
_SERIAL_DATES = (20_000, 60_000)  # a spreadsheet's count of days, from 1954 to 2064


def counter(table: Table, place: int, is_first: bool, is_last: bool) -> str | None:
    """What to call a column whose header and numbers both say that it is not a measurement."""
    name = table.header[place]
    is_unnamed = bool(_NO_NAME.fullmatch(name)) and is_first and any(table.header)
    is_index, is_id = _INDEX_NAME.fullmatch(name), _ID_NAME.fullmatch(name)
    if not (is_unnamed or is_index or is_id or _COUNTER_NAME.fullmatch(name)):
        return None
    values = table.numbers(place, f"fix it or pass {table.ignoring(place)}")
    values = values[~np.isnan(values)]
    if not (len(values) and np.all(values == np.round(values)) and values.min() >= 0):
        return None
    distinct = np.unique(values)
    is_distinct, is_gapless = len(distinct) == len(values), np.ptp(distinct) == len(distinct) - 1
    if is_unnamed or is_index:
        # It may be shuffled or have gaps. A named one may be a refractive index, or a seat's row.
        is_counter = is_unnamed or is_distinct
    elif is_id:
        # Alone, the name may be an inner diameter or, as the target, a drain current.
        is_counter = len(name) > 2 or is_gapless or (is_distinct and not is_last)
    else:
        is_counter = is_distinct and is_gapless
    if not is_counter:
        return None
    return f"the index column {name!r}" if name else f"the unnamed index column, x{place}"


def is_identifier(table: Table, place: int) -> bool:
    """Whether its name and its whole numbers say that it identifies something, as a plate's id."""
    if not _ID_NAME.fullmatch(table.header[place]) or table.wording(place):
        return False
    return counter(table, place, False, place == len(table.header) - 1) is not None


def has_serial_dates(table: Table, place: int) -> bool:
    """Whether the column holds a spreadsheet's dates, which have lost their format."""
    if not _DATE_NAME.fullmatch(table.header[place]):
        return False
    values = table.numbers(place, f"fix it or pass {table.ignoring(place)}")
    return bool(_SERIAL_DATES[0] < values.min() and values.max() < _SERIAL_DATES[1])
