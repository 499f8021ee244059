"""`eqseek simplify`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.options import option
from eqseek.cli.streams import logs_as_notes, note, printable
from eqseek.workflows.arguments import spans

_TOLERANCE = option("ERROR", "The most error allowed over the range. Default: none.")
_RELATIVE = typer.Option("--relative", help="The tolerance is a share of the value.")
_TIME_LIMIT = option("SECONDS", "Default: none, but a budget of a second or a few.")


def simplify(
    context: typer.Context,
    formula: Annotated[str, options.FORMULA],
    ranges: Annotated[list[str] | None, options.RANGE] = None,
    tolerance: Annotated[float | None, _TOLERANCE] = None,
    relative: Annotated[bool, _RELATIVE] = False,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    target: Annotated[str | None, options.WHICH_TARGET] = None,
    time_limit: Annotated[float | None, _TIME_LIMIT] = None,
    max_evaluations: Annotated[int | None, options.MAX_EVALUATIONS] = None,
    seed: Annotated[int, option("N", "Default: 0.")] = 0,
    jobs: Annotated[int | None, options.JOBS] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Find a shorter formula that is equal, or is within a tolerance over a range."""
    from eqseek.cli.models import is_model, only, open_models
    from eqseek.documents import as_ascii
    from eqseek.run.settings import Settings
    from eqseek.run.simplification import Goal, simplify_member, simplify_text

    settings = Settings.of(context.params)
    goal = Goal(spans("--range", ranges), tolerance, relative)
    with logs_as_notes():
        if is_model(formula, size, rival):
            result, equation = only(open_models(Path(formula), size, rival, target))
            found = simplify_member(equation, result, goal, settings)
        else:
            found = simplify_text(formula, goal, settings)
    print(as_ascii(vars(found)) if as_json else printable(found.formula), flush=True)
    sizes, kind = f"size {found.original_size} became {found.size}", "relative " * relative
    remarks = {
        "none": "no shorter formula was found",
        "algebra": f"{sizes}, by algebra",
        "search": f"{sizes}; the worst {kind}error on the tested points is {found.worst_error:.3g}",
    }
    note(remarks[found.method])
