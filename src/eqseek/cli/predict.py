"""`eqseek predict`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli.streams import note, printable

_SIZE = typer.Option(metavar="N", help="Use the front's formula of this size, not the pick.")


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `fit --out`.")],
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A table of the inputs.")],
    size: Annotated[int | None, _SIZE] = None,
) -> None:
    """Print a table as CSV, with the model's prediction last."""
    import numpy as np

    from eqseek.export.equations import Front, undefined_notice
    from eqseek.export.model_file import load_result
    from eqseek.tables.table import read_table
    from eqseek.tables.writer import csv_lines

    result = load_result(model)
    equation = Front.of(result).choose(size)
    rows = read_table(table)
    X = np.zeros((len(rows.records), len(result.columns)))
    for column in equation.member.formula.columns:
        X[:, column] = rows.numbers(rows.place(result.columns[column]))
    complete = np.isfinite(X).all(axis=1)
    predictions = np.where(complete, equation.predict(X), np.nan)

    for message in rows.layout.notes:
        note(message)
    if lacking := np.count_nonzero(~complete):
        note(f"an input is missing or infinite on {lacking} of {len(X)} rows, which are left empty")
    if notice := undefined_notice(predictions[complete]):
        note(f"{notice}, which are left empty")
    lines = csv_lines(rows, f"{result.target}_predicted", predictions.tolist())
    if sys.stdout.isatty():
        lines = (printable(line[:-1]) + "\n" for line in lines)
    sys.stdout.writelines(lines)
    sys.stdout.flush()  # here, where a closed pipe ends the command quietly
