"""Reads the text that names a loss."""

from __future__ import annotations

import math
from functools import lru_cache

from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.parser import names_in, parse

LARGEST, ABSOLUTE, QUANTILE = "max", "absolute", "quantile"
LIKELIHOODS = ("squares", "huber", "cauchy")  # the others are minimised as they stand
_CHOICES = (
    f"choose from: {' '.join(LIKELIHOODS)} {ABSOLUTE} {QUANTILE}:0.9 {LARGEST}, "
    "or give a formula in y and f, such as abs(y - f)**1.5"
)


def read_loss(text: object) -> str | float | Formula:
    """A name; a quantile's share; or a formula over y and f."""
    if not isinstance(text, str):
        raise InputError(f"unknown loss {text!r}; {_CHOICES}")
    return _read(text)


@lru_cache(maxsize=32)
def _read(text: str) -> str | float | Formula:
    if text in (*LIKELIHOODS, ABSOLUTE, LARGEST):
        return text
    name, _, share = text.partition(":")
    if name.strip() == QUANTILE:
        return _share(share)
    if "f" not in names_in(text):
        raise InputError(f"unknown loss {text[:80]!r}; {_CHOICES}")
    try:
        formula = parse(text, ["y", "f"])
    except InputError as error:
        raise InputError(f"in the loss, which is a formula in y and f: {error}") from None
    if formula.columns != [0, 1]:
        raise InputError("the loss does not read the target; write it in both y and f")
    return formula


def _share(text: str) -> float:
    try:
        share = float(text)
    except ValueError:
        share = math.nan
    if not 0 < share < 1:
        raise InputError(
            f"the quantile is {text.strip()[:20]!r}; give a share between 0 and 1, as in "
            f"{QUANTILE}:0.9"
        )
    return share
