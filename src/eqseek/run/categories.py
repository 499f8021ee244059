"""Settles which of a dataset's columns are categories, and with which levels."""

from __future__ import annotations

import logging
import re
import unicodedata
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from eqseek.data.categories import AUTO, MISSING, NONE, Category, are_whole, why_left_out
from eqseek.data.dataset import Dataset
from eqseek.data.input_errors import among
from eqseek.data.knowledge import Knowledge
from eqseek.diagnostics.label_columns import label_columns
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import SUBSCRIPTED, lookups
from eqseek.expression.names import find_column, split_unit, symbols_for
from eqseek.expression.parser import names_in
from eqseek.expression.units import Units

_log = logging.getLogger("eqseek")


def with_categories(data: Dataset, known: Knowledge, forbidden: Collection[int]) -> Dataset:
    """Text comes coded. Columns of whole numbers are added by the user's word, or by a guess."""
    texts = [known.template or "", *known.guesses]
    subscripts = [column for text in texts for _, column in SUBSCRIPTED.findall(text)]
    listed = [n for n in known.categories if n not in (AUTO, NONE) or n in data.columns]
    named = {find_column(name, data.columns, "a category") for name in (*listed, *subscripts)}
    found = {data.columns.index(name): each for name, each in data.categories.items()}
    for j in sorted(named - set(found)):
        if not are_whole(data.X[:, j]):
            raise InputError(
                f"column {data.columns[j]!r} holds fractions; to use them as labels, list it among "
                "the categories"
            )
        is_read = j in _columns_called(data, _plain_names(texts))  # as in x**n + a[n]
        is_either = is_read and not any(find_column(n, data.columns, "") == j for n in listed)
        found[j] = Category.of_numbers(data.X[:, j], "either" if is_either else "number")
    for j, category in found.items():
        found[j] = _usable(data, j, category, j in named, j in forbidden)
    data = _with(data, found)
    if AUTO in known.categories and known.template is None:
        taken = {*found, *forbidden, *_quantities(data, known, texts)}
        guessed = dict(label_columns(data, [j for j in range(len(data.columns)) if j not in taken]))
        for j in (j for j, category in guessed.items() if category.kind == "number"):
            _note_guess(data.columns[j])
        data = _with(data, found | guessed)
    return data


def note_guesses(data: Dataset, pick: Formula) -> None:
    """A column that might be read either way is settled only by the pick."""
    for j in sorted({each.column for each in lookups(pick)}):
        if data.category_columns[j].kind == "either":
            _note_guess(data.columns[j])


def _note_guess(name: str) -> None:
    _log.warning(
        "column %r is read as labels, as a run's number is; if it is a quantity, set categories "
        "to %s", name, NONE,
    )  # fmt: skip


def with_label_units(units: Units | None, data: Dataset) -> Units | None:
    """A label has no unit, and so leaves none unknown."""
    kinds = {name: own.kind for name, own in data.categories.items()}
    labels = {j for j, name in enumerate(data.columns) if kinds.get(name, "either") != "either"}
    return units and Units(tuple("1" if j in labels else u for j, u in enumerate(units.texts)))


def _with(data: Dataset, found: dict[int, Category]) -> Dataset:
    categories = {data.columns[j]: found[j] for j in sorted(found)}
    return data if categories == data.categories else replace(data, categories=categories)


def _usable(data: Dataset, j: int, category: Category, is_named: bool, is_out: bool) -> Category:
    """With the levels that have rows; or with none, if the column is left out."""
    own, name = category.present(data.X[:, j]), data.columns[j]
    # Whoever names a column may have a level for each row, though not more than can be fitted.
    why = why_left_out(len(own.levels), np.iinfo(int).max if is_named else data.rows)
    if why and is_named and len(own.levels) > 1:
        raise InputError(f"column {name!r} {why}")
    if why and category.levels and not is_out:
        _log.warning("left out column %r, which %s", name, why)
    if own.is_text and not (why or is_out) and (twins := _look_alike(own.levels)):
        _log.warning(
            "column %r has both %r and %r, which are two levels as they stand", name, *twins
        )
    if MISSING in own.levels and not (why or is_out):
        count = int(data.repeats[data.X[:, j] == own.codes[own.levels.index(MISSING)]].sum())
        _log.warning("column %r lacks a label on %d rows, whose level is %s", name, count, MISSING)
    return Category(kind=category.kind) if is_out or (why and not is_named) else own


def _look_alike(levels: tuple[str, ...]) -> tuple[str, str] | None:
    """Two that may be one, typed twice. They are not merged, since AA and Aa may be genotypes."""
    seen: dict[str, str] = {}
    for level in levels:
        key = " ".join(unicodedata.normalize("NFKC", level).casefold().split()).strip(".,;:'\"")
        if seen.setdefault(key, level) != level:
            return seen[key], level
    return None


def _quantities(data: Dataset, known: Knowledge, texts: list[str]) -> set[int]:
    """The columns that are times, that have a unit, errors or a shape, or that a guess reads."""
    said = {*known.units, *data.times, *among(data.per_row)}
    said |= set(re.findall(r"\w+", repr([*known.shape.values()])))
    return _columns_called(data, said | _plain_names(texts))


def _plain_names(texts: list[str]) -> set[str]:
    """Those in formulas, but for the subscripts of lookups."""
    return {name for text in texts if text for name in names_in(SUBSCRIPTED.sub(r"\1", text))}


def _columns_called(data: Dataset, names: set[str]) -> set[int]:
    pairs = enumerate(zip(data.columns, symbols_for(data.columns), strict=True)) if names else ()
    return {j for j, (name, symbol) in pairs if names & {name, symbol, split_unit(name)[0]}}
