"""JSON and JSON Lines: records, columns, or a list of rows, alone or among other entries."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from eqseek.errors import InputError
from eqseek.tables import limits
from eqseek.tables.arrays import Column, from_columns
from eqseek.tables.cells import is_label, is_number
from eqseek.tables.formats import JSON_START
from eqseek.tables.lines import listed
from eqseek.tables.source import Source
from eqseek.tables.table import Table

_BLANKS = re.compile(r"\s*")
_SURELY_JSON = re.compile(r"\s*(\{|\[\s*[\[{])")  # `[12:00:01] started` is a log
_SHAPES = "give a list of records, a list of rows, or an object with a list for each column"


def read_json(text: str, source: Source) -> Table | None:
    """None if the text is not JSON."""
    try:
        if not re.match(JSON_START, text) or not (documents := _documents(text, source)):
            return None
        notes: list[str] = []
        columns = _find(documents if len(documents) > 1 else documents[0], notes)
        if not columns and _has_numbers(record := _from_list(documents)):  # JSON Lines of one row
            columns = record
    except (RecursionError, UnicodeError) as error:
        raise source.damaged(error) from None
    if not columns:
        raise InputError(f"{source.name} is JSON with no table in it; {_SHAPES}")
    return from_columns(columns, source, notes)


def _documents(text: str, source: Source) -> list[Any]:
    # Numbers stay as they were written, like the cells of any other text.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    documents: list[Any] = []
    end = 0
    while (blanks := _BLANKS.match(text, end)) and (start := blanks.end()) < len(text):
        if len(documents) == 1 and text[start] not in "[{":
            return []  # an instrument's settings, above a table in text
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if documents or _SURELY_JSON.match(text):
                raise source.damaged(error) from None
            return []
        documents.append(document)
    return documents


def _find(value: Any, notes: list[str]) -> list[Column]:
    """The columns of the table that the value is, or holds. It may have none."""
    if isinstance(value, list):
        return _from_list(value)
    if not isinstance(value, dict) or not value:
        return []
    if isinstance(value.get("columns"), list) and _is_list_of(value.get("data"), list):
        return _from_split(value, notes)
    if _is_list_of(inner := list(value.values()), dict) and _are_alike(inner):
        return _from_keyed(value)
    # The table is in the entries with the most rows. The others describe it.
    told: dict[str, list[str]] = {key: [] for key in value}
    found = {key: _entry(key, entry, told[key]) for key, entry in value.items()}
    lists = [key for key, columns in found.items() if len(columns) == 1 and _has_numbers(columns)]
    tables = [key for key, columns in found.items() if len(columns) > 1 and _has_numbers(columns)]
    rows = max((len(found[key][0][1]) for key in lists + tables), default=0)
    kept = [key for key, columns in found.items() if columns and len(columns[0][1]) == rows]
    if not set(tables) & set(kept):
        kept = [key for key in found if key in kept + lists]  # so that a short column is reported
    elif len(tables) > 1:
        raise InputError(f"the JSON has several tables, {_listed(tables)}; keep one in a file")
    notes.extend(chain.from_iterable(told[key] for key in kept))
    if kept and (others := [key for key in value if key not in kept]):
        notes.append(f"read the JSON's {_listed(kept)}, and skipped {_listed(others)}")
    return [column for key in kept for column in found[key]]


def _entry(key: str, value: Any, notes: list[str]) -> list[Column]:
    columns = _find(value, notes)
    return [(name or key * (len(columns) == 1), cells) for name, cells in columns]


def _from_list(items: list[Any]) -> list[Column]:
    if not items:
        return []
    if not any(isinstance(item, list | dict) for item in items):
        return [_column("", items)]
    kind = dict if any(isinstance(item, dict) for item in items) else list
    for number, item in enumerate(items, 1):
        if not isinstance(item, kind):
            raise InputError(f"item {number} of the JSON's list is unlike the others; {_SHAPES}")
    if kind is dict:
        return _from_records(items)
    first = [_cell(item) for item in items[0]]
    if len(items) > 1 and any(map(is_label, first)) and not any(map(is_number, first)):
        return _from_rows(first, items[1:])
    return _from_rows([""] * len(first), items)


def _from_records(records: Sequence[dict[str, Any]]) -> list[Column]:
    flat = [dict(_flattened(record)) for record in records]
    names = dict.fromkeys(chain.from_iterable(flat))
    limits.check_shape(len(flat), len(names))
    return [_column(name, [record.get(name) for record in flat]) for name in names]


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _from_rows(names: Sequence[str], rows: Sequence[list[Any]]) -> list[Column]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(
                f"row {number} of the JSON has {len(row)} value(s) but the table has {len(names)} "
                "columns; give it one for each, with null for a missing one"
            )
    return [_column(name, [row[place] for row in rows]) for place, name in enumerate(names)]


def _from_split(value: dict[str, Any], notes: list[str]) -> list[Column]:
    """The names apart from the rows, as pandas and many web services write them."""
    names = [name.get("name") if isinstance(name, dict) else name for name in value["columns"]]
    if others := [key for key in value if key not in ("columns", "data", "index")]:
        notes.append(f"read the JSON's 'data', and skipped {_listed(others)}")
    index = [_column("", value["index"])] if isinstance(value.get("index"), list) else []
    return [*index, *_from_rows([*map(_cell, names)], value["data"])]


def _from_keyed(value: dict[str, dict[str, Any]]) -> list[Column]:
    """pandas keys cells by column and then by row, or the other way round."""

    def rowness(keys: list[str]) -> tuple[bool, int]:
        return all(map(is_number, keys)), len(keys)

    outer, inner = list(value), list(next(iter(value.values())))
    if rowness(outer) > rowness(inner) and not all(map(is_number, inner)):
        return [_column("", outer), *_from_records(list(value.values()))]
    columns = (_column(name, [cells[key] for key in inner]) for name, cells in value.items())
    return [_column("", inner), *columns]


def _are_alike(objects: Sequence[dict[str, Any]]) -> bool:
    is_flat = not any(isinstance(cell, list | dict) for each in objects for cell in each.values())
    return is_flat and all(each.keys() == objects[0].keys() for each in objects)


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _has_numbers(columns: Sequence[Column]) -> bool:
    return any(is_number(cell) for _, cells in columns for cell in cells)


def _column(name: str, values: Sequence[Any]) -> Column:
    name.encode()  # JSON can escape half of a character, which could never be printed
    return name, np.array([*map(_cell, values)], np.dtypes.StringDType())


def _cell(value: Any) -> str:
    if isinstance(value, list | dict):
        return "<list>" if isinstance(value, list) else "<object>"
    return "" if value is None else str(value)


def _listed(keys: Sequence[str]) -> str:
    return listed(map(repr, keys))
