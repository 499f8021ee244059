"""`eqseek predict`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.streams import write_table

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
    from eqseek.cli.class_predictions import predicted_classes
    from eqseek.cli.models import is_system, open_models
    from eqseek.cli.predictions import predicted
    from eqseek.cli.rows import tell_once
    from eqseek.result.probabilities import ClassModel
    from eqseek.tables.reader import open_table
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import Source
    from eqseek.tables.targets import for_each
    from eqseek.tables.writer import csv_pages

    if is_system(model):
        from eqseek.cli import systems

        return systems.predict(context, Source(table, sheet))
    opened, roles = open_models(model, size, rival, target), Roles.of(context.params)
    with open_table(Source(table, sheet), keep_empty=True) as rows:
        own = for_each(replace(roles, target=None), len(opened), rows.names)
        if opened[0][0].classes:
            found = [predicted_classes(ClassModel(opened), rows, own[0], band, level, averaged)]
        else:
            found = [
                predicted(*pair, rows, each, band, level, averaged)
                for pair, each in zip(opened, own, strict=True)
            ]
    tell_once(notes for _, notes in found)
    write_table(csv_pages(rows, {k: line for columns, _ in found for k, line in columns.items()}))
