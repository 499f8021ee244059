"""What one cell can be: a number in some spelling, a missing value, or text."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Mark = Literal[".", ","]  # the decimal mark

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
DASHES = {"", "-", "\u2013", "\u2014"}
_MISSING = {*DASHES, "--", "?", ".", "na", "n/a", "nan", "-nan", "null", "none"}
_MISSING.update(SPREADSHEET_ERRORS)
_TRUTHS = {"true": 1.0, "false": 0.0}
_WORDS = {
    spell(word): f"{value:g}"
    for word, value in (dict.fromkeys(_MISSING, math.nan) | _TRUTHS).items()
    for spell in (str.lower, str.upper, str.title)
}
_INFINITE = re.compile(r"[-+]?(inf(inity)?|∞)", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019\u00a0\u202f\u2009", "--''''")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}']\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eEdD][-+]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("dD", "ee", ",'"), ",": str.maketrans("dD,", "ee.", ".'")}
_DATE_OR_TIME = re.compile(
    r"\d+([-/.])\d+\1\d+|-?\d+:\d\d|\d+[ -][^\W\d]{3,}\.?[ -]\d+|\d{4}-\d\d$|\d+ days?\W+\d+:"
    r"|[^\W\d]{3,}\.? \d\d?, \d{4}"
)
# The lines that may be numbers. It sifts a whole column at once.
_LIKE_NUMBER = re.compile(
    r"\n([^\w\n]?[\d.,'\u2019\u00a0\u202f\u2009]++(?:[ed].?\d+)?|.?inf.*|.?∞|true|false)(?=\n)",
    re.IGNORECASE,
)
_STARTS_AS_NUMBER = re.compile(r"[^\w#]{0,3}\d")


def to_number(cell: str, mark: Mark) -> float | None:
    """The cell's value: NaN if it is missing, and None if it is text."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell.translate(_TYPOGRAPHY))
    if _NUMBER[mark].fullmatch(cell) and not cell.endswith(","):
        return float(cell.translate(_TO_PYTHON[mark]))
    if _INFINITE.fullmatch(cell):
        return -math.inf if cell[0] == "-" else math.inf
    return math.nan if is_missing(cell) else _TRUTHS.get(cell.lower())


def plain_numbers(cells: list[str], mark: Mark | None) -> NDArray[np.float64] | None:
    """A column's values, many times sooner than by `to_number`; None unless all are plain."""
    text = "\n".join(map(_WORDS.get, cells, cells))
    if "_" in text or (mark == "," and ("." in text or ",\n" in f"{text}\n")):
        return None
    text = text.replace(",", ".") if mark == "," else text
    try:
        numbers = np.array(list(map(float, text.lower().replace("d", "e").split("\n"))))
    except ValueError:
        return None
    return numbers if len(numbers) == len(cells) else None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


@lru_cache(maxsize=1 << 14)  # the search for a layout asks about each cell many times
def is_number(cell: str) -> bool:
    return not is_missing(cell) and any(to_number(cell, mark) is not None for mark in (".", ","))


def has_number(cells: Sequence[str]) -> bool:
    return any(map(is_number, set(_LIKE_NUMBER.findall("\n".join(["", *cells, ""])))))


def is_date(cell: str) -> bool:
    return bool(_DATE_OR_TIME.match(cell))


def is_label(cell: str) -> bool:
    """A word or a date. A number with a unit or a currency sign is not one: it is a mistake."""
    if is_missing(cell) or is_number(cell):
        return False
    return is_date(cell) or not _STARTS_AS_NUMBER.match(cell)


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))
