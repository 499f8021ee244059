"""What one cell can be: a number in some spelling, a missing value, or text."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Mark = Literal[".", ","]  # the decimal mark

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
PLUS_MINUS = ("±", "+-", "+/-")
DASHES = {"", "-", "\u2013", "\u2014"}
_MISSING = {*DASHES, "--", "?", ".", "na", "n/a", "nan", "-nan", "null", "none"}
_MISSING.update(SPREADSHEET_ERRORS, ["---", "<na>", "missing"])
_MISSING.update(["nan(ind)", "-nan(ind)", "1.#qnan", "-1.#qnan", "-1.#ind"])  # Microsoft C's NaN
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
    r"\d+([-/.])\d+\1\d+|-?\d+:\d\d|\d+[ -][^\W\d]{3,}\.?[ -]\d+|\d{4}-\d\d$"
    r"|[^\W\d]{3,}\.? \d\d?, \d{4}|-?\d+ days?(\W+\d+:|$)|\d{8}[T _]\d\d|\d{4}-?Q[1-4]$"
    r"|\d\d?/\d{4}$|\d{4}/\d\d$|(?i:(\w+,? )?(\d\d?(st|nd|rd|th)? )?"
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|t?ember|ober)?"
    r"[ .-].*\d{4})"
)
# The lines that may be numbers. It sifts a whole column at once.
_LIKE_NUMBER = re.compile(
    r"\n([^\w\n]?[\d.,'\u2019\u00a0\u202f\u2009]++(?:[ed].?\d+)?|.?inf.*|.?∞|true|false)(?=\n)",
    re.IGNORECASE,
)
_MARKED_NUMBER = re.compile(r"\n([^\n%±]{1,40}(?:%|±|\+/?-)[^\n]{0,40})(?=\n)")
_WITH_ERROR = re.compile(r"(\()?(.+?)\s*(?:±|\+/?-)\s*([\d.,].*?)(?(1)\)([eE][-+]?\d{1,3}|\s*%)?)")
_CENSORED = re.compile(
    r"(?:[<>]=?|[≤≥])\s*(?:[-+]?[.,]?\d[\d.,]*(?:e[-+]?\d+)?\s*%?|l?lo[dq]|m?dl|uloq)"
    r"|n\.?d\.?|bdl|blq|bql|lo[dq]",
    re.IGNORECASE,
)
_STARTS_AS_NUMBER = re.compile(r"[^\w#]{0,3}\d")


def to_number(cell: str, mark: Mark) -> float | None:
    """The cell's value: NaN if it is missing or only bounded, and None if it is text."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell.translate(_TYPOGRAPHY))
    if _NUMBER[mark].fullmatch(cell) and not cell.endswith(","):
        return float(cell.translate(_TO_PYTHON[mark]))
    if _INFINITE.fullmatch(cell):
        return -math.inf if cell[0] == "-" else math.inf
    if is_gap(cell):
        return math.nan
    if measured := with_error(cell, mark):
        return measured[0]
    if cell.endswith("%") and _NUMBER[mark].fullmatch(bare := cell[:-1].rstrip(" '")):
        return shifted(float(bare.translate(_TO_PYTHON[mark])), -2)
    return _TRUTHS.get(cell.lower())


def with_error(cell: str, mark: Mark) -> tuple[float, float] | None:
    """The value and the error bar in `12.3 ± 0.4`, `12.3 ± 2%` or `(1.23+/-0.04)e1`."""
    if sum(map(cell.count, PLUS_MINUS)) != 1:
        return None
    if not (match := _WITH_ERROR.fullmatch(cell)):
        return None
    value, error = to_number(match[2], mark), to_number(match[3], mark)
    if value is None or error is None or math.isnan(value + error):
        return None
    if match[3].endswith("%") and not match[2].endswith("%"):
        error *= abs(value)
    elif match[2].endswith("%") and not match[3].endswith("%"):
        error = shifted(error, -2)
    power = -2 if "%" in (match[4] or "") else int((match[4] or "e0")[1:])
    return shifted(value, power), shifted(error, power)


def shifted(value: float, power: int) -> float:
    """Times a power of ten, with the same digits: they tell how the value was rounded."""
    return float(Decimal(repr(value)).scaleb(power))


def is_percentage(cell: str) -> bool:
    """Of a number: whether its value is in percent, and not just its error bar."""
    match = _WITH_ERROR.fullmatch(cell)
    return "%" in (match[2] + (match[4] or "") if match else cell)


def is_censored(cell: str) -> bool:
    """Whether it gives only a limit, as `<0.01` and `n.d.` do."""
    return bool(_CENSORED.fullmatch(cell))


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


def is_gap(cell: str) -> bool:
    return is_missing(cell) or is_censored(cell)


@lru_cache(maxsize=1 << 14)  # the search for a layout asks about each cell many times
def has_value(cell: str) -> bool:
    return not is_gap(cell) and any(to_number(cell, mark) is not None for mark in (".", ","))


def is_number(cell: str) -> bool:
    """A percentage is not one, since it may as well be a column's name."""
    return not cell.endswith("%") and has_value(cell)


def has_number(cells: Sequence[str]) -> bool:
    text = "\n".join(["", *cells, ""])
    sieves = [_LIKE_NUMBER, *[_MARKED_NUMBER] * any(sign in text for sign in ("%", *PLUS_MINUS))]
    return any(any(map(has_value, set(sieve.findall(text)))) for sieve in sieves)


def is_date(cell: str) -> bool:
    return bool(_DATE_OR_TIME.match(cell))


def is_label(cell: str) -> bool:
    """A word or a date. A number with a unit or a currency sign is not one: it is a mistake."""
    if is_missing(cell) or has_value(cell):
        return False
    return is_date(cell) or not _STARTS_AS_NUMBER.match(cell)


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))
