"""`eqseek predict`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.streams import note, write_table

_AVERAGED = typer.Option(help="Whether the band allows for doubt about the form.")


def predict(
    context: typer.Context,
    model: Annotated[Path, options.MODEL],
    table: Annotated[Path, options.TABLE],
    sheet: Annotated[str | None, options.SHEET] = None,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    target: Annotated[str | None, options.WHICH_TARGET] = None,
    band: Annotated[str | None, options.BAND] = None,
    level: Annotated[float, options.LEVEL] = 0.95,
    averaged: Annotated[bool, _AVERAGED] = True,
    sigma: Annotated[str | None, options.SIGMA] = None,
    groups: Annotated[str | None, options.GROUPS] = None,
    trials: Annotated[str | None, options.TRIALS] = None,
    exposure: Annotated[str | None, options.EXPOSURE] = None,
    missing: Annotated[list[str] | None, options.MISSING] = None,
    date_order: Annotated[str | None, options.DATE_ORDER] = None,
) -> None:
    """Print a table as CSV, with the model's prediction last."""
    from eqseek.cli.models import is_system, open_models
    from eqseek.tables.reader import open_table
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import Source
    from eqseek.tables.writer import csv_pages
    from eqseek.workflows.predict import added_columns

    if is_system(model):
        from eqseek.cli import systems

        return systems.predict(context, Source(table, sheet))
    opened, roles = open_models(model, size, rival, target), Roles.of(context.params)
    with open_table(Source(table, sheet), keep_empty=True) as rows:
        added = added_columns(opened, rows, roles, note, band, level, averaged)
    write_table(csv_pages(rows, added))
