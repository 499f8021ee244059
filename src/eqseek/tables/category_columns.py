"""Which of a table's columns are categories, and their codes."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from eqseek.data.categories import MISSING, NONE, Array, Category, are_whole, why_left_out
from eqseek.tables.counters import is_identifier
from eqseek.tables.header import REMARKS_NAME
from eqseek.tables.table import Table

if TYPE_CHECKING:
    from eqseek.tables.roles import Roles


def holds_labels(table: Table, place: int, roles: Roles) -> bool:
    """Text, an identifier, or what the user has named. The fit judges other whole numbers."""
    if not roles.reads_labels:
        return False
    if roles.lists_category(table.names[place]) or table.wording(place) == "labels":
        return True
    is_open = not (roles.has_template or NONE in roles.categories)
    return is_open and is_identifier(table, place) and _why_out(table, place, roles) is None


def is_input(table: Table, place: int, roles: Roles, tell: Callable[[str], None]) -> bool:
    """Of a column that holds labels. It tells the user why not."""
    name = table.names[place]
    if why := _why_out(table, place, roles):
        tell(f"left out column {name!r}, which {why}")
    return why is None


def _why_out(table: Table, place: int, roles: Roles) -> str | None:
    name = table.names[place]
    if roles.mentions(name) or roles.lists_category(name):
        return None
    if roles.has_template:
        advice = f"`--groups {shlex.quote(name)}` fits constants for each"
        return f"holds labels that the template does not use; {advice}"
    if REMARKS_NAME.fullmatch(name):
        return "holds remarks; --inputs can choose it"
    return why_left_out(len(np.unique(table.labels(place))), len(table))


def coded(
    table: Table, place: int, known: Category | None, drops_missing: bool
) -> tuple[Array, Category]:
    """Each row's code, and the levels with any that are new. `known` is a model's.

    A missing label is a level of its own; or NaN, if such rows are dropped or the model had none.
    """
    if known is None and not _has_text(table, place) and are_whole(values := table.numbers(place)):
        return values, Category.of_numbers(values)
    labels = table.labels(place, known.levels if known else ())
    codes, category = (known or Category()).coded(labels)
    is_level = MISSING in known.levels if known else not drops_missing
    return codes if is_level else np.where(labels == "", np.nan, codes), category


def _has_text(table: Table, place: int) -> bool:
    return any(place in block.texts for block in table.blocks)
