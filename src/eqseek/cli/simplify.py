"""`eqseek simplify`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.options import is_model, option, spans
from eqseek.cli.streams import logs_as_notes, note, printable

_TOLERANCE = option("ERROR", "The most error allowed over the range. Default: none.")
_RELATIVE = typer.Option("--relative", help="The tolerance is a share of the value.")
_TIME_LIMIT = option("SECONDS", "Default: none, but a budget of a second or a few.")


def simplify(
    formula: Annotated[str, options.FORMULA],
    ranges: Annotated[list[str] | None, options.RANGE] = None,
    tolerance: Annotated[float | None, _TOLERANCE] = None,
    relative: Annotated[bool, _RELATIVE] = False,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    time_limit: Annotated[float | None, _TIME_LIMIT] = None,
    max_evaluations: Annotated[int | None, options.MAX_EVALUATIONS] = None,
    seed: Annotated[int, option("N", "Default: 0.")] = 0,
    jobs: Annotated[int | None, options.JOBS] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Find a shorter formula that is equal, or is within a tolerance over a range."""
    from eqseek.export.equations import Front
    from eqseek.export.model_file import load_result
    from eqseek.export.summary import strict_json
    from eqseek.run.settings import Settings
    from eqseek.run.simplification import Goal, simplify_member, simplify_text

    settings = Settings(time_limit, max_evaluations, seed, jobs)
    goal = Goal(spans("--range", ranges), tolerance, relative)
    with logs_as_notes():
        if is_model(formula):
            result = load_result(Path(formula))
            member = Front.of(result).choose(size, rival).member
            found = simplify_member(member, result, goal, settings)
        else:
            found = simplify_text(formula, goal, settings)
    print(strict_json(vars(found)) if as_json else printable(found.formula), flush=True)
    sizes, kind = f"size {found.original_size} became {found.size}", "relative " * relative
    remarks = {
        "none": "no shorter formula was found",
        "algebra": f"{sizes}, by algebra",
        "search": f"{sizes}; the worst {kind}error on the tested points is {found.worst_error:.3g}",
    }
    note(remarks[found.method])
