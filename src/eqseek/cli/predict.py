"""`eqseek predict`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.options import option
from eqseek.cli.streams import note, printable_lines

_BAND = option("KIND", "Add the edges of the confidence or the prediction band.")
_LEVEL = option("FRACTION", "The band's coverage. Default: 0.95.")
_AVERAGED = typer.Option(help="Whether the band allows for doubt about the form.")


def predict(
    context: typer.Context,
    model: Annotated[Path, options.MODEL],
    table: Annotated[Path, options.TABLE],
    sheet: Annotated[str | None, options.SHEET] = None,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    band: Annotated[str | None, _BAND] = None,
    level: Annotated[float, _LEVEL] = 0.95,
    averaged: Annotated[bool, _AVERAGED] = True,
    sigma: Annotated[str | None, options.SIGMA] = None,
    groups: Annotated[str | None, options.GROUPS] = None,
    missing: Annotated[list[str] | None, options.MISSING] = None,
    date_order: Annotated[str | None, options.DATE_ORDER] = None,
) -> None:
    """Print a table as CSV, with the model's prediction last."""
    import numpy as np

    from eqseek.cli.models import open_model
    from eqseek.data.dataset import error_bars
    from eqseek.result.averaging import ModelAverage
    from eqseek.result.equations import undefined_notice
    from eqseek.result.extrapolation import extrapolation_notice
    from eqseek.tables.datasets import to_query
    from eqseek.tables.other_inputs import with_other_inputs
    from eqseek.tables.reader import open_table
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import Source
    from eqseek.tables.writer import csv_pages

    result, equation = open_model(model, size, rival)
    roles, added = Roles.of(context.params), {}
    average = ModelAverage.of(result, equation.member, averaged and band is not None)
    with open_table(Source(table, sheet), keep_empty=True) as rows:
        X, labels, errors, notes = to_query(
            rows, roles, result, equation.member, band == "prediction"
        )
        inputs, lacks = with_other_inputs(X, rows, roles, result, average.other_columns)
    if band is not None:
        indices, errors = equation.indices(labels, len(X)), error_bars(errors, None, len(X))
        added["low"], added["high"] = average.band(inputs, band, level, indices, errors)
    added["predicted"] = equation.predict(X, labels)

    complete = np.isfinite(X).all(axis=1)
    for message in notes + lacks:
        note(message)
    if lacking := np.count_nonzero(~complete):
        note(f"an input is missing or infinite on {lacking} of {len(X)} rows, which are left empty")
    if notice := undefined_notice(added["predicted"][complete]):
        note(f"{notice}, which are left empty")
    X[~complete] = np.nan
    if notice := extrapolation_notice(result, equation.member, X):
        note(notice)
    columns = {f"{result.target}_{k}": np.where(complete, v, np.nan) for k, v in added.items()}
    for page in csv_pages(rows, columns):
        sys.stdout.write(printable_lines(page) if sys.stdout.isatty() else page)
    sys.stdout.flush()  # here, where a closed pipe ends the command quietly
