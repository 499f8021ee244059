"""`eqseek export`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.options import option

_TO = option("FORMAT", "latex, python, c, fortran, excel, sympy, torch or jax.")
_OUT = option("FILE", "Save it here, and print nothing. With excel, an .xlsx gets a workbook.")
_NAME = option("NAME", "Of the function. Default: predict, or rhs for a system.")
_PRECISION = option("TYPE", "float64, or float32: the code then states the error that it adds.")
_GROUP = option("LABEL", "Use only this group's constants.")


def export(
    context: typer.Context,
    model: Annotated[Path, options.MODEL],
    to: Annotated[str, _TO],
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    target: Annotated[str | None, options.WHICH_TARGET] = None,
    group: Annotated[str | None, _GROUP] = None,
    name: Annotated[str | None, _NAME] = None,
    precision: Annotated[str, _PRECISION] = "float64",
    out: Annotated[Path | None, _OUT] = None,
) -> None:
    """Write a model's formula in another language."""
    from eqseek.cli.models import is_system, open_models
    from eqseek.cli.outcome import check_out
    from eqseek.cli.streams import note, printable_lines
    from eqseek.export import formats
    from eqseek.export.joint import JointListing

    check_out(out, None, model)
    if is_system(model):
        from eqseek.cli import systems

        return systems.export(context, to, name, out)
    listing = JointListing.of(
        open_models(model, size, rival, target), "predict" if name is None else name, group
    )
    text = formats.export(listing, to, out, precision)
    for line in replace(listing, precision=precision).rounding if out else ():
        note(line)
    for line in () if out and out.suffix.lower() == ".xlsx" else formats.legend(listing, to):
        note(line)
    if out is None:
        print(printable_lines(text), end="", flush=True)
