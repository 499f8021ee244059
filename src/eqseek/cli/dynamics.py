"""`eqseek dynamics`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import knowledge, options
from eqseek.cli.options import option
from eqseek.cli.streams import logs_as_notes, note

_TIME = option("COLUMN", "The column of times or dates.")
_STATES = option("COLUMN", "A state to use, leaving out all others. Default: every other column.")
_INPUTS = option("COLUMN", "A measured input that drives the system. Repeat it, or use commas.")
_GROUPS = option("COLUMN", "The column that says which run each row is from.")
_ORDER = option("N", "2 finds accelerations from positions alone. Default: 1.")
_TEMPLATE = option("EQUATION", 'Such as "S\' = -b*S*I", "x\'\' = f(x)" or "S(0) = 762". Repeat it.')
_NOISE = option("KIND", "auto (the default), additive or relative.")
_KEEP_OUTLIERS = typer.Option("--keep-outliers", help="Set no value aside, however far off it is.")
_MAX_SIZE = option("N", "The most numbers, variables and operators in one equation.")


def dynamics(
    context: typer.Context,
    table: Annotated[Path, options.TABLE],
    time: Annotated[str, _TIME],
    groups: Annotated[str | None, _GROUPS] = None,
    inputs: Annotated[list[str] | None, _INPUTS] = None,
    order: Annotated[int, _ORDER] = 1,
    template: Annotated[list[str] | None, _TEMPLATE] = None,
    start: Annotated[list[str] | None, knowledge.START] = None,
    bounds: Annotated[list[str] | None, knowledge.BOUNDS] = None,
    states: Annotated[list[str] | None, _STATES] = None,
    ignore: Annotated[list[str] | None, options.IGNORE] = None,
    sheet: Annotated[str | None, options.SHEET] = None,
    missing: Annotated[list[str] | None, options.MISSING] = None,
    date_order: Annotated[str | None, options.DATE_ORDER] = None,
    units: Annotated[list[str] | None, options.UNITS] = None,
    pure_constants: Annotated[bool, knowledge.PURE_CONSTANTS] = False,
    noise: Annotated[str | None, _NOISE] = None,
    keep_outliers: Annotated[bool, _KEEP_OUTLIERS] = False,
    derived: Annotated[list[str] | None, knowledge.DERIVED] = None,
    time_limit: Annotated[float | None, options.TIME_LIMIT] = None,
    max_evaluations: Annotated[int | None, options.MAX_EVALUATIONS] = None,
    seed: Annotated[int | None, options.SEED] = None,
    jobs: Annotated[int | None, options.JOBS] = None,
    operators: Annotated[list[str] | None, options.OPERATORS] = None,
    max_size: Annotated[int | None, _MAX_SIZE] = None,
    out: Annotated[Path | None, options.OUT] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Find the differential equations behind time courses. Ctrl-C gives the best so far."""
    from eqseek.cli.outcome import check_out
    from eqseek.cli.progress import interruptible, watch
    from eqseek.cli.systems import deliver
    from eqseek.tables.reader import open_table
    from eqseek.tables.source import Source
    from eqseek.workflows.dynamics import SystemRequest

    request = SystemRequest(context.params)
    request.check()
    check_out(out, table)
    with open_table(Source(table, sheet)) as cells:
        measurements = request.read(cells, note)
    del cells  # a long table's text would stay in memory throughout the search
    with logs_as_notes(), interruptible(), watch() as observe:
        found = request.run(measurements, observe)
    deliver(found, out, as_json)
