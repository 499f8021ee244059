"""The columns that `eqseek predict` adds to a table, for one target."""

from __future__ import annotations

import numpy as np

from eqseek.data.counts import TRIALS
from eqseek.data.dataset import Array
from eqseek.data.row_values import error_bars
from eqseek.result.averaging import ModelAverage
from eqseek.result.count_bands import role_of, sized_band, sizes_for
from eqseek.result.equations import Equation, undefined_notice
from eqseek.result.extrapolation import extrapolation_notice
from eqseek.result.record import Result
from eqseek.tables.datasets import to_query
from eqseek.tables.other_inputs import with_other_inputs
from eqseek.tables.roles import Roles
from eqseek.tables.table import Table


def predicted(
    result: Result,
    equation: Equation,
    rows: Table,
    roles: Roles,
    band: str | None,
    level: float,
    averaged: bool,
) -> tuple[dict[str, Array], list[str]]:
    """By their names; and notes on them."""
    average, added = ModelAverage.of(result, equation.member, averaged and band is not None), {}
    X, labels, errors, notes = to_query(rows, roles, result, equation.member, band == "prediction")
    inputs, lacks = with_other_inputs(X, rows, roles, result, average.other_columns)
    if band is not None and result.size_role is None:
        indices, errors = equation.indices(labels, len(X)), error_bars(errors, None, len(X))
        added["low"], added["high"] = average.band(inputs, band, level, indices, errors)
    added["predicted"] = equation.predict(X, labels)

    complete, values = np.asarray(np.isfinite(X).all(axis=1)), added["predicted"]
    if result.size_role:
        indices, sizes = equation.indices(labels, len(X)), _sizes(result, rows, roles)
        added = _counts(average, inputs, indices, values, sizes, band, level)
    notes = [*notes, *lacks, *gap_notes(complete, values)]
    X[~complete] = np.nan
    if notice := extrapolation_notice(result, equation.member, X):
        notes.append(notice)
    return {f"{result.target}_{k}": np.where(complete, v, np.nan) for k, v in added.items()}, notes


def gap_notes(complete: Array, values: Array) -> list[str]:
    """On the rows that lack an input, and the others that have no value."""
    notes = []
    if lacking := np.count_nonzero(~complete):
        notes.append(f"an input is missing or infinite on {lacking} of {len(complete)} rows")
    if notice := undefined_notice(values[complete]):
        notes.append(notice)
    return [f"{each}, which are left empty" for each in notes]


def _sizes(result: Result, rows: Table, roles: Roles) -> Array | None:
    """The rows' trials or exposures, if the table has them."""
    saved = result.roles.get(role := result.size_role or "")
    name = vars(roles)[role] or (saved if saved in rows.names else None)
    return None if name is None else rows.numbers(rows.place(name))


def _counts(
    average: ModelAverage,
    X: Array,
    groups: Array | None,
    values: Array,
    sizes: Array | None,
    band: str | None,
    level: float,
) -> dict[str, Array]:
    """The proportion or the rate; and, where a row's size is known, its count."""
    role = role_of(average.member) or ""
    name = "proportion" if role == TRIALS else "rate"
    if sizes is None:
        edges = average.band(X, band, level, groups) if band else ()
        return dict(zip((f"{name}_low", f"{name}_high"), edges, strict=False)) | {name: values}
    usable = sizes_for(average.member, len(X), **{role: np.where(sizes > 0, sizes, 1)})
    assert usable is not None
    edges = sized_band(average, X, band, level, groups, usable) if band else ()
    counts = dict(zip(("low", "high"), edges, strict=False)) | {"predicted": values * usable}
    return {name: values} | {k: np.where(sizes > 0, v, np.nan) for k, v in counts.items()}
