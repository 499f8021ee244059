"""`eqseek check`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eqseek.cli import options, shape
from eqseek.cli.streams import logs_as_notes, printable_lines
from eqseek.workflows.arguments import pairs, read_shape

if TYPE_CHECKING:
    from eqseek.export.checks import Check

_OPERATORS = options.option("DEFINITION", 'A function that the formula calls: "sq(x) = x**2".')


def check(
    context: typer.Context,
    formula: Annotated[str, options.FORMULA],
    table: Annotated[Path, options.TABLE],
    sheet: Annotated[str | None, options.SHEET] = None,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    ranges: Annotated[list[str] | None, options.RANGE] = None,
    increasing: Annotated[list[str] | None, shape.INCREASING] = None,
    decreasing: Annotated[list[str] | None, shape.DECREASING] = None,
    convex: Annotated[list[str] | None, shape.CONVEX] = None,
    concave: Annotated[list[str] | None, shape.CONCAVE] = None,
    within: Annotated[str | None, shape.WITHIN] = None,
    through: Annotated[list[str] | None, shape.THROUGH] = None,
    asymptote: Annotated[list[str] | None, shape.ASYMPTOTE] = None,
    odd: Annotated[list[str] | None, shape.ODD] = None,
    even: Annotated[list[str] | None, shape.EVEN] = None,
    symmetric: Annotated[list[str] | None, shape.SYMMETRIC] = None,
    units: Annotated[list[str] | None, options.UNITS] = None,
    operators: Annotated[list[str] | None, _OPERATORS] = None,
    target: Annotated[str | None, options.TARGET] = None,
    inputs: Annotated[list[str] | None, options.INPUTS] = None,
    ignore: Annotated[list[str] | None, options.IGNORE] = None,
    sigma: Annotated[str | None, options.SIGMA] = None,
    groups: Annotated[str | None, options.GROUPS] = None,
    trials: Annotated[str | None, options.TRIALS] = None,
    exposure: Annotated[str | None, options.EXPOSURE] = None,
    drop_missing: Annotated[bool, options.DROP_MISSING] = False,
    missing: Annotated[list[str] | None, options.MISSING] = None,
    date_order: Annotated[str | None, options.DATE_ORDER] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Examine a formula against a table: worst error, poles, shape, idle terms and outliers."""
    from eqseek.cli.models import is_model, open_for_table
    from eqseek.cli.rows import for_models, from_table
    from eqseek.export.checks import Check
    from eqseek.expression.definitions import functions_of
    from eqseek.expression.operator_choice import select_operators
    from eqseek.model.model import Model
    from eqseek.model.template_reader import read_formula
    from eqseek.result.alignment import with_units
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import Source
    from eqseek.workflows.rows import aligned

    source, roles, given = Source(table, sheet), Roles.of(context.params), pairs("--units", units)
    curves, functions = [], functions_of(select_operators(operators or None))
    with logs_as_notes():
        if is_model(formula, size, rival):
            _, opened, roles = open_for_table(Path(formula), size, rival, roles)
            datasets, _ = for_models(source, opened, roles)
            for (result, equation), read in zip(opened, aligned(datasets, opened), strict=True):
                data = with_units(read, result.knowledge.units | given) if given else read
                curves.append((equation.member.model, data, result.knowledge.shape))
        else:
            data = with_units(from_table(source, replace(roles, time_units=given)), given)
            curves.append((Model(read_formula(formula, data.columns, functions)), data, {}))
        found = {
            data.target: Check.of(curve, data, own, read_shape(context.params, data.columns))
            for curve, data, own in curves
        }
    print(_as_json(found) if as_json else _as_text(found), flush=True)


def _as_json(found: dict[str, Check]) -> str:
    from eqseek.documents import as_ascii

    first, *others = each = [check.to_dict() for check in found.values()]
    return as_ascii({"targets": dict(zip(found, each, strict=True))} if others else first)


def _as_text(found: dict[str, Check]) -> str:
    titled = (f"--- {name} ---\n" * (len(found) > 1) + repr(each) for name, each in found.items())
    return printable_lines("\n\n".join(titled))
