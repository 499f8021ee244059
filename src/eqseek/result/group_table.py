"""The constants that differ by group, as a table with a line for each group."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eqseek.result.constants import Constant

MOST_LISTED, FIRST_LISTED = 40, 10  # groups; of more than the most, only the first and a summary


def group_table(constants: Mapping[str, Constant], title: str = "group") -> list[str]:
    """Shared constants are left out. `title` heads the groups' labels.

    The levels of each category have a table of their own.
    """
    tables: dict[str | None, dict[str, list[Constant]]] = {}
    for key, constant in constants.items():
        if constant.group is not None:
            columns = tables.setdefault(constant.category, {})
            columns.setdefault(key.removesuffix(f"[{constant.group}]"), []).append(constant)
    return [
        line
        for category, columns in tables.items()
        for line in _table(columns, category or title, "levels" if category else "groups")
    ]


def _cell(constant: Constant) -> str:
    is_reference = constant.category and not constant.stderr and constant.value in (0, 1)
    return f"{constant.value:g} (reference)" if is_reference else str(replace(constant, unit=""))


def _table(columns: Mapping[str, list[Constant]], title: str, kind: str) -> list[str]:
    units = (own[0].unit for own in columns.values())
    heads = (n if u in ("", "1") else f"{n} [{u}]" for n, u in zip(columns, units, strict=True))
    by_label = [{each.group: each for each in own} for own in columns.values()]
    labels = [label for label in by_label[0] if all(label in own for own in by_label)]
    groups = [[own[label] for own in by_label] for label in labels]
    listed = groups if len(groups) <= MOST_LISTED else groups[:FIRST_LISTED]
    rows = [[title, *heads]]
    rows += [[str(own[0].group), *map(_cell, own)] for own in listed]
    if hidden := len(groups) - len(listed):
        quantiles = np.quantile([[c.value for c in own] for own in groups], [0, 0.5, 1], axis=0)
        for name, line in zip(("least", "median", "greatest"), quantiles, strict=True):
            rows.append([f"({name})", *(f"{value:.4g}" for value in line)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if hidden:
        lines.insert(len(listed) + 1, f"and {hidden:,} more {kind}, which --json lists")
    return lines
