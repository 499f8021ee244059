"""`eqseek predict`: the columns that a model adds to a table."""

from __future__ import annotations

from dataclasses import replace

from eqseek.data.dataset import Array
from eqseek.result.probabilities import ClassModel
from eqseek.tables.roles import Roles
from eqseek.tables.table import Table
from eqseek.tables.targets import for_each
from eqseek.workflows.class_predictions import predicted_classes
from eqseek.workflows.opened import Opened
from eqseek.workflows.predictions import predicted
from eqseek.workflows.rows import Tell, tell_once


def added_columns(
    opened: Opened,
    table: Table,
    roles: Roles,
    tell: Tell,
    band: str | None = None,
    level: float = 0.95,
    averaged: bool = True,
) -> dict[str, Array]:
    own = for_each(replace(roles, target=None), len(opened), table.names)
    if opened[0][0].classes:
        found = [predicted_classes(ClassModel(opened), table, own[0], band, level, averaged)]
    else:
        found = [
            predicted(*pair, table, each, band, level, averaged)
            for pair, each in zip(opened, own, strict=True)
        ]
    tell_once((notes for _, notes in found), tell)
    return {name: line for columns, _ in found for name, line in columns.items()}
