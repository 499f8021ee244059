"""`eqseek refit`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from eqseek.cli import options
from eqseek.cli.streams import logs_as_notes


def refit(
    model: Annotated[Path, options.MODEL],
    table: Annotated[Path, options.TABLE],
    sheet: Annotated[str | None, options.SHEET] = None,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    target: Annotated[str | None, options.SAVED_TARGET] = None,
    sigma: Annotated[str | None, options.SIGMA] = None,
    weights: Annotated[str | None, options.WEIGHTS] = None,
    sample_weight: Annotated[str | None, options.SAMPLE_WEIGHT] = None,
    groups: Annotated[str | None, options.GROUPS] = None,
    drop_missing: Annotated[bool, options.DROP_MISSING] = False,
    out: Annotated[Path | None, options.OUT] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Fit a model's form to a new table, with no search."""
    from eqseek.cli.outcome import check_out, deliver
    from eqseek.cli.rows import for_model
    from eqseek.export.equations import Front
    from eqseek.export.model_file import load_result
    from eqseek.run import refitting
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import Source

    check_out(out, table, model)
    old = load_result(model)
    equation = Front.of(old).choose(size, rival)
    roles = Roles(target, sigma, (), drop_missing, weights, sample_weight, groups)
    with logs_as_notes():
        data, _ = for_model(Source(table, sheet), old, equation.member, roles)
        result = refitting.refit(old, equation, data)
    deliver(result, out, as_json)
