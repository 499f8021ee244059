"""`eqseek check`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from eqseek.cli import options
from eqseek.cli.options import is_model, pairs, spans
from eqseek.cli.streams import logs_as_notes, printable


def check(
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
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Examine a formula against a table: worst error, poles, idle terms, units and outliers."""
    from eqseek.cli.rows import for_model, from_table
    from eqseek.export.checks import Check
    from eqseek.export.equations import Front
    from eqseek.export.model_file import load_result
    from eqseek.export.summary import strict_json
    from eqseek.inference.alignment import align, with_units
    from eqseek.inference.examination import examine
    from eqseek.inference.ranges import read_ranges
    from eqseek.inference.templates import read_formula
    from eqseek.scoring.curve import Curve
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import Source

    source, left_out, chosen = Source(table, sheet), tuple(ignore or ()), tuple(inputs or ())
    roles = Roles(target, sigma, left_out, drop_missing, groups=groups, inputs=chosen)
    with logs_as_notes():
        if is_model(formula):
            result = load_result(Path(formula))
            member = Front.of(result).choose(size, rival).member
            data = align(for_model(source, result, member, roles)[0], result, member)
            data = (
                with_units(data, result.knowledge.units | pairs("--units", units))
                if units
                else data
            )
            curve = member.curve
        else:
            data = with_units(from_table(source, roles), pairs("--units", units))
            curve = Curve(read_formula(formula, data.columns))
        found = Check(
            **vars(examine(curve, data, read_ranges(spans("--range", ranges), data.columns)))
        )
    text = strict_json(found.to_dict()) if as_json else repr(found)
    print("\n".join(map(printable, text.split("\n"))), flush=True)
