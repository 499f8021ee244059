"""The columns that `eqseek predict` adds to a table, for one target."""

from __future__ import annotations

import numpy as np

from eqseek.data.dataset import Array, error_bars
from eqseek.result.averaging import ModelAverage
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
    if band is not None:
        indices, errors = equation.indices(labels, len(X)), error_bars(errors, None, len(X))
        added["low"], added["high"] = average.band(inputs, band, level, indices, errors)
    added["predicted"] = equation.predict(X, labels)

    complete, notes = np.isfinite(X).all(axis=1), notes + lacks
    if lacking := np.count_nonzero(~complete):
        notes += [
            f"an input is missing or infinite on {lacking} of {len(X)} rows, which are left empty"
        ]
    if notice := undefined_notice(added["predicted"][complete]):
        notes.append(f"{notice}, which are left empty")
    X[~complete] = np.nan
    if notice := extrapolation_notice(result, equation.member, X):
        notes.append(notice)
    return {f"{result.target}_{k}": np.where(complete, v, np.nan) for k, v in added.items()}, notes
