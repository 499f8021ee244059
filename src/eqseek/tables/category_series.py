"""The labels in a column of NumPy, pandas, polars or Arrow."""

from __future__ import annotations

import logging
import re
from numbers import Real
from typing import Any

import numpy as np

from eqseek.data.categories import Array, Category, are_whole, why_left_out
from eqseek.tables.cells import has_number, is_label

_CATEGORICAL = re.compile("categor|enum|dictionary", re.IGNORECASE)
_GAPS = ("None", "nan", "<NA>", "NaT")  # as the objects that stand for no value print
JUDGED_LABELS = 1000


def read_category(
    column: Any, name: str, known: Category | None, is_named: bool
) -> tuple[Array, Category] | None:
    """The codes, and the levels with any that are new; or None, if it holds no labels.

    `known` is a model's, for a column of text. A column `is_named` among the user's categories.
    """
    if known and not known.levels:
        return np.zeros(len(column)), known
    kind = column.dtype if hasattr(column, "dtype") else column.type
    is_stated = is_named or known or _CATEGORICAL.match(str(kind))
    values = np.asarray(column.to_pylist() if "dictionary" in str(kind) else column)
    if not known and values.dtype.kind not in "OUST":
        if not is_stated or values.dtype.kind == "b":
            return None
        if are_whole(values):
            return values, Category.of_numbers(values)
    places: dict[Any, int] = {}
    try:
        indices = np.fromiter((places.setdefault(v, len(places)) for v in values.tolist()), int)
    except TypeError:  # a cell that is a list, say
        return None
    if not (is_stated or _are_words(list(places))):
        return None
    labels = np.array([_label(cell) for cell in places])
    why = None if known or is_named else why_left_out(len(set(labels.tolist())), len(indices))
    if why:
        logging.getLogger("eqseek").warning("left out column %r, which %s", name, why)
        return np.zeros(len(indices)), Category()
    codes, category = (known or Category()).coded(labels)
    return codes[indices], category


def _label(cell: object) -> str:
    if isinstance(cell, str):
        return "" if cell == "nan" else cell  # what NumPy makes of a gap among texts
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    text = str(cell)
    return "" if text in _GAPS else text.removesuffix(".0" * isinstance(cell, Real))


def _are_words(cells: list[Any]) -> bool:
    """As for a file: text among numbers, or a number with its unit, is more likely a mistake."""
    present = [cell for cell in cells if _label(cell)]
    if not present or not all(isinstance(cell, str | bytes) for cell in present):
        return False
    texts = [_label(cell).strip() for cell in present]
    judged = texts[:JUDGED_LABELS]
    return 2 * sum(map(is_label, judged)) >= len(judged) and not has_number(texts)
