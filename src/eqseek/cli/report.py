"""`eqseek report`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.options import option
from eqseek.cli.streams import logs_as_notes, note

_OUT = option("FILE", "Default: report.html, unless that is another kind of page.")
_DEFAULT = Path("report.html")


def report(
    context: typer.Context,
    model: Annotated[Path, options.MODEL],
    table: Annotated[Path, options.TABLE],
    sheet: Annotated[str | None, options.SHEET] = None,
    out: Annotated[Path | None, _OUT] = None,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    target: Annotated[str | None, options.SAVED_TARGET] = None,
    sigma: Annotated[str | None, options.SIGMA] = None,
    groups: Annotated[str | None, options.GROUPS] = None,
    trials: Annotated[str | None, options.TRIALS] = None,
    exposure: Annotated[str | None, options.EXPOSURE] = None,
    drop_missing: Annotated[bool, options.DROP_MISSING] = False,
    missing: Annotated[list[str] | None, options.MISSING] = None,
    date_order: Annotated[str | None, options.DATE_ORDER] = None,
) -> None:
    """Write one HTML page on a model and a table, which works offline."""
    from eqseek.cli.models import is_system, open_for_table
    from eqseek.cli.outcome import check_out
    from eqseek.cli.rows import for_models
    from eqseek.errors import InputError
    from eqseek.report import page
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import STANDARD_INPUT, Source
    from eqseek.workflows.report import write_report

    if out is None and _DEFAULT.is_file() and b'class="eqseek"' not in _DEFAULT.read_bytes():
        raise InputError("report.html exists, and is not eqseek's; name a file with --out")
    out = out or _DEFAULT
    check_out(out, table, model)
    title = page.TABLE if table == STANDARD_INPUT else table.name
    if is_system(model):
        from eqseek.cli import systems

        return systems.report(context, out, title)
    saved, opened, roles = open_for_table(model, size, rival, Roles.of(context.params))
    with logs_as_notes():
        given, others = for_models(Source(table, sheet), opened, roles)
        write_report(out, saved, opened, given, title, others)
    note(f"wrote {out}")
