"""`eqseek refit`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.streams import logs_as_notes


def refit(
    context: typer.Context,
    model: Annotated[Path, options.MODEL],
    table: Annotated[Path, options.TABLE],
    sheet: Annotated[str | None, options.SHEET] = None,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    target: Annotated[str | None, options.SAVED_TARGET] = None,
    sigma: Annotated[str | None, options.SIGMA] = None,
    x_sigma: Annotated[list[str] | None, options.X_SIGMA] = None,
    weights: Annotated[str | None, options.WEIGHTS] = None,
    sample_weight: Annotated[str | None, options.SAMPLE_WEIGHT] = None,
    groups: Annotated[str | None, options.GROUPS] = None,
    trials: Annotated[str | None, options.TRIALS] = None,
    exposure: Annotated[str | None, options.EXPOSURE] = None,
    drop_missing: Annotated[bool, options.DROP_MISSING] = False,
    missing: Annotated[list[str] | None, options.MISSING] = None,
    date_order: Annotated[str | None, options.DATE_ORDER] = None,
    out: Annotated[Path | None, options.OUT] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Fit a model's form to a new table, with no search."""
    from eqseek.cli.models import is_system, open_for_table
    from eqseek.cli.outcome import check_out, deliver
    from eqseek.cli.rows import for_models
    from eqseek.result.extrapolation import medians
    from eqseek.result.probabilities import ClassModel
    from eqseek.result.record import Reading
    from eqseek.result.several import Several, naming
    from eqseek.run import time_origins
    from eqseek.run.classes import refit_classes
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import Source

    check_out(out, table, model)
    if is_system(model):
        from eqseek.cli import systems

        return systems.refit(context, out, as_json)
    _, opened, roles = open_for_table(model, size, rival, Roles.of(context.params))
    found, first = [], opened[0][0]
    with logs_as_notes():
        datasets, _ = for_models(Source(table, sheet), opened, roles)
        if first.classes and first.classes.is_joint:
            found = [(each, datasets[0]) for each in refit_classes(ClassModel(opened), datasets[0])]
        for (old, equation), given in () if found else zip(opened, datasets, strict=True):
            with naming(old.target, is_needed=len(opened) > 1):
                found.append(time_origins.refit(old, equation, given))
    reading = Reading(sheet, (), drop_missing, roles.missing or first.reading.missing)
    results = [replace(result, reading=reading, medians=medians(data)) for result, data in found]
    deliver(Several.of(results), out, as_json)
