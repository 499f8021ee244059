"""`eqseek derive`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.streams import printable_lines

_FORMULAS = typer.Argument(
    metavar="FORMULA...", help='In the constants, such as "log(2)/k" or "t_half = log(2)/k".'
)


def derive(
    context: typer.Context,
    model: Annotated[Path, options.MODEL],
    formulas: Annotated[list[str], _FORMULAS],
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    target: Annotated[str | None, options.WHICH_TARGET] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Work out formulas in a model's constants, with their errors."""
    from eqseek.cli.models import is_system, only, open_models
    from eqseek.documents import as_ascii
    from eqseek.result.constants import describe_constants
    from eqseek.result.derived import derived_lines

    if is_system(model):
        from eqseek.cli import systems

        return systems.derive(context, formulas, as_json)
    result, equation = only(open_models(model, size, rival, target))
    found = equation.deriver(result.knowledge.derived).derive_all(formulas)
    lines = derived_lines(found, result.roles.get("groups", "group"))
    print(as_ascii(describe_constants(found)) if as_json else printable_lines("\n".join(lines)))
