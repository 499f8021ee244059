"""`eqseek check`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.options import pairs, spans
from eqseek.cli.streams import logs_as_notes, printable_lines


def check(
    context: typer.Context,
    formula: Annotated[str, options.FORMULA],
    table: Annotated[Path, options.TABLE],
    sheet: Annotated[str | None, options.SHEET] = None,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    ranges: Annotated[list[str] | None, options.RANGE] = None,
    units: Annotated[list[str] | None, options.UNITS] = None,
    target: Annotated[str | None, options.TARGET] = None,
    inputs: Annotated[list[str] | None, options.INPUTS] = None,
    ignore: Annotated[list[str] | None, options.IGNORE] = None,
    sigma: Annotated[str | None, options.SIGMA] = None,
    groups: Annotated[str | None, options.GROUPS] = None,
    drop_missing: Annotated[bool, options.DROP_MISSING] = False,
    missing: Annotated[list[str] | None, options.MISSING] = None,
    date_order: Annotated[str | None, options.DATE_ORDER] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Examine a formula against a table: worst error, poles, idle terms, units and outliers."""
    from eqseek.cli.models import open_if_model
    from eqseek.cli.rows import for_model, from_table
    from eqseek.documents import as_ascii
    from eqseek.export.checks import Check
    from eqseek.model.model import Model
    from eqseek.model.templates import read_formula
    from eqseek.result.alignment import align, with_units
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import Source

    source, roles, given = Source(table, sheet), Roles.of(context.params), pairs("--units", units)
    with logs_as_notes():
        if model := open_if_model(formula, size, rival):
            result, member = model[0], model[1].member
            data = align(for_model(source, result, member, roles)[0], result, member)
            data = with_units(data, result.knowledge.units | given) if given else data
            curve = member.model
        else:
            data = with_units(from_table(source, replace(roles, time_units=given)), given)
            curve = Model(read_formula(formula, data.columns))
        found = Check.of(curve, data, spans("--range", ranges))
    print(as_ascii(found.to_dict()) if as_json else printable_lines(repr(found)), flush=True)
