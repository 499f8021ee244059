"""The constants that differ by group, as a table with a line for each group."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eqseek.result.constants import constant_key
from eqseek.result.equations import Equation
from eqseek.result.record import Result

MOST_LISTED, FIRST_LISTED = 40, 10  # groups; of more than the most, only the first and a summary


def group_table(result: Result, equation: Equation) -> list[str]:
    model, constants, labels = equation.member.model, equation.constants, equation.labels
    names = [equation.names[slot] for slot in model.local]
    if not names:
        return []
    listed = labels if len(labels) <= MOST_LISTED else labels[:FIRST_LISTED]
    units = (constants[constant_key(name, labels[0])].unit for name in names)
    heads = (n if u in ("", "1") else f"{n} [{u}]" for n, u in zip(names, units, strict=True))
    rows = [[result.roles.get("groups", "group"), *heads]]
    for label in listed:
        own = (constants[constant_key(name, label)] for name in names)
        rows.append([label, *(str(replace(constant, unit="")) for constant in own)])
    if hidden := len(labels) - len(listed):
        quantiles = np.quantile(model.table[:, model.local], [0, 0.5, 1], axis=0)
        for title, line in zip(("least", "median", "greatest"), quantiles, strict=True):
            rows.append([f"({title})", *(f"{value:.4g}" for value in line)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if hidden:
        lines.insert(len(listed) + 1, f"and {hidden:,} more groups, which --json lists")
    return lines
