"""What the commands do with a system of equations, in place of a formula."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import typer

from eqseek.cli import outcome
from eqseek.cli.streams import logs_as_notes, note, printable_lines, write_table
from eqseek.documents import as_ascii
from eqseek.dynamics import reading, study
from eqseek.dynamics.model_file import load_system, save_system
from eqseek.dynamics.output import exports, findings
from eqseek.dynamics.record import Equations, SystemResult
from eqseek.errors import InputError
from eqseek.export.findings import aligned
from eqseek.result.constants import describe_constants
from eqseek.result.derived import derived_lines
from eqseek.result.equations import undefined_notice
from eqseek.result.record import Reading
from eqseek.tables.columns import Columns
from eqseek.tables.reader import open_table
from eqseek.tables.roles import Roles
from eqseek.tables.source import Source
from eqseek.tables.writer import csv_pages

# The options of those commands that mean something for a system.
_USED = {"model", "table", "sheet", "size", "rival", "out", "as_json", "missing", "date_order"}


def deliver(result: SystemResult, out: Path | None, as_json: bool) -> None:
    text = findings.to_json(result) if as_json else None
    outcome.save_and_show(partial(save_system, result), out, text or _lines(result))


def _lines(result: SystemResult) -> Iterator[tuple[str, bool]]:
    front, replay = result.front, outcome.replay_options(result.record)
    if len(front) > 1:
        yield from ((line, place == front.pick) for place, line in enumerate(front.lines(), -1))
        yield "", False
    yield from ((line, True) for line in front.choose().lines)
    yield "", False
    for line in aligned(iter([*findings.sections(result), ("Replay", [replay] * bool(replay))])):
        yield line, False


def _open(context: typer.Context, *used: str) -> Equations:
    given = context.params
    for option in context.command.params:
        if option.name not in (*_USED, *used) and (given[option.name or ""] or None) != (
            option.default or None
        ):
            way = "use `eqseek simulate --band`" if option.name == "band" else "leave it out"
            raise InputError(f"{option.opts[0]} is not for a system of equations; {way}")
    return load_system(Path(given["model"])).front.choose(given["size"], given["rival"])


def _rows(context: typer.Context, model: SystemResult) -> study.Measurements:
    source = Source(Path(context.params["table"]), context.params["sheet"])
    with open_table(source) as table:
        return reading.from_table(table, model.time, Roles.of(context.params), note, model=model)


def export(context: typer.Context, to: str, name: str | None, out: Path | None) -> None:
    equations, precision = _open(context, "to", "name", "precision"), context.params["precision"]
    text = exports.export(equations, to, name or exports.DEFAULT_NAME, out, precision)
    if out is None:
        print(printable_lines(text), end="", flush=True)


def report(context: typer.Context, out: Path, title: str) -> None:
    from eqseek.dynamics.output import page

    equations = _open(context, "groups")
    with logs_as_notes():
        page.write(
            out, equations, study.aligned(_rows(context, equations.result), equations), title
        )
    note(f"wrote {out}")


def refit(context: typer.Context, out: Path | None, as_json: bool) -> None:
    equations, given = _open(context, "groups"), context.params
    with logs_as_notes():
        result = study.refit(_rows(context, equations.result), equations)
    codes = tuple(given["missing"] or equations.result.record.reading.missing)
    record = replace(result.record, reading=Reading(given["sheet"], missing=codes))
    deliver(replace(result, record=record), out, as_json)


def derive(context: typer.Context, formulas: list[str], as_json: bool) -> None:
    found = _open(context, "formulas").deriver().derive_all(formulas)
    lines = "\n".join(derived_lines(found))
    print(as_ascii(describe_constants(found)) if as_json else printable_lines(lines))


def predict(context: typer.Context, source: Source) -> None:
    """The table, with each state's rate last."""
    equations = _open(context)
    model = equations.result
    with open_table(source, keep_empty=True) as rows:
        table = reading.joined(rows, model.time)[0]
        columns = Columns(table, Roles.of(context.params), note, model.record)
        X = np.zeros((len(table), len(model.record.columns)))
        for k in sorted({k for rate in equations.system.rates for k in rate.columns}):
            name = model.record.columns[k]
            if name in model.states and name not in model.measured and not table.matches(name):
                raise InputError(
                    f"the rates depend on {name!r}, a state that was not measured; give it as a "
                    "column, or use `eqseek simulate`, whose table has every state"
                )
            X[:, k] = columns.inputs(table.place(name))
    rates, complete = equations.rates(X), np.isfinite(X).all(axis=1)
    if lacking := np.count_nonzero(~complete):
        note(f"a value is missing on {lacking} of {len(X)} rows, whose rates may be empty")
    if notice := undefined_notice(rates[complete].sum(axis=1)):
        note(f"{notice}, which are left empty")
    added = {
        f"{symbol}_rate": line for symbol, line in zip(equations.symbols, rates.T, strict=False)
    }
    write_table(csv_pages(rows, added))
