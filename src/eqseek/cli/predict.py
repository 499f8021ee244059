"""`eqseek predict`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from eqseek.cli import options
from eqseek.cli.options import option
from eqseek.cli.streams import note, printable

_BAND = option("KIND", "Add the edges of the confidence or the prediction band.")
_LEVEL = option("FRACTION", "The band's coverage. Default: 0.95.")


def predict(
    model: Annotated[Path, options.MODEL],
    table: Annotated[Path, options.TABLE],
    sheet: Annotated[str | None, options.SHEET] = None,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    band: Annotated[str | None, _BAND] = None,
    level: Annotated[float, _LEVEL] = 0.95,
    sigma: Annotated[str | None, options.SIGMA] = None,
    groups: Annotated[str | None, options.GROUPS] = None,
) -> None:
    """Print a table as CSV, with the model's prediction last."""
    import numpy as np

    from eqseek.export.equations import Front, undefined_notice
    from eqseek.export.model_file import load_result
    from eqseek.tables.reader import read_table
    from eqseek.tables.source import Source
    from eqseek.tables.writer import csv_pages

    result = load_result(model)
    equation = Front.of(result).choose(size, rival)
    rows = read_table(Source(table, sheet))
    X = np.zeros((len(rows), len(result.columns)))
    for column in equation.member.formula.columns:
        X[:, column] = rows.numbers(rows.place(result.columns[column]))
    groups = groups or (result.roles.get("groups") if equation.member.by_group else None)
    labels = None if groups is None else rows.labels(rows.place(groups))
    added = {}
    if band is not None:
        sigma = sigma or (
            result.roles["sigma"] if result.roles.get("sigma") in rows.names else None
        )
        errors = rows.numbers(rows.place(sigma)) if sigma and band == "prediction" else None
        added["low"], added["high"] = equation.band(X, band, level, labels, errors)
    added["predicted"] = equation.predict(X, labels)

    complete = np.isfinite(X).all(axis=1)
    for message in rows.notes:
        note(message)
    if lacking := np.count_nonzero(~complete):
        note(f"an input is missing or infinite on {lacking} of {len(X)} rows, which are left empty")
    if notice := undefined_notice(added["predicted"][complete]):
        note(f"{notice}, which are left empty")
    columns = {f"{result.target}_{k}": np.where(complete, v, np.nan) for k, v in added.items()}
    for page in csv_pages(rows, columns):
        is_shown = sys.stdout.isatty()
        sys.stdout.write("\n".join(map(printable, page.split("\n"))) if is_shown else page)
    sys.stdout.flush()  # here, where a closed pipe ends the command quietly
