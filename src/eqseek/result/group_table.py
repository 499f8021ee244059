"""The constants that differ by group, as a table with a line for each group."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eqseek.result.constants import Constant

MOST_LISTED, FIRST_LISTED = 40, 10  # groups; of more than the most, only the first and a summary


def group_table(constants: Mapping[str, Constant], title: str = "group") -> list[str]:
    """Shared constants are left out. `title` heads the groups' labels."""
    columns: dict[str, list[Constant]] = {}
    for key, constant in constants.items():
        if constant.group is not None:
            columns.setdefault(key.removesuffix(f"[{constant.group}]"), []).append(constant)
    if not columns:
        return []
    units = (own[0].unit for own in columns.values())
    heads = (n if u in ("", "1") else f"{n} [{u}]" for n, u in zip(columns, units, strict=True))
    groups = list(zip(*columns.values(), strict=True))
    listed = groups if len(groups) <= MOST_LISTED else groups[:FIRST_LISTED]
    rows = [[title, *heads]]
    rows += [[str(own[0].group), *(str(replace(c, unit="")) for c in own)] for own in listed]
    if hidden := len(groups) - len(listed):
        quantiles = np.quantile([[c.value for c in own] for own in groups], [0, 0.5, 1], axis=0)
        for name, line in zip(("least", "median", "greatest"), quantiles, strict=True):
            rows.append([f"({name})", *(f"{value:.4g}" for value in line)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if hidden:
        lines.insert(len(listed) + 1, f"and {hidden:,} more groups, which --json lists")
    return lines
