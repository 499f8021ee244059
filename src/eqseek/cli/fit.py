"""`eqseek fit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eqseek.cli.streams import logs_as_notes, note, tell
from eqseek.errors import InputError

if TYPE_CHECKING:
    from eqseek.scoring.result import Result


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


_TARGET = _option("COLUMN", "The column to explain. Default: the last with no other role.")
_IGNORE = _option("COLUMN", "A column to leave out. Repeat it, or separate names by commas.")
_SIGMA = _option("COLUMN", "The column with the target's error bars.")
_DROP_MISSING = typer.Option("--drop-missing", help="Leave out rows with missing values.")
_TIME_LIMIT = _option("SECONDS", "Default: 10, or no limit if --max-evaluations is given.")
_MAX_EVALUATIONS = _option("N", "Candidates to fit. With --seed, a repeatable budget.")
_SEED = _option("N", "Default: a fresh one, shown with the result.")
_JOBS = _option("N", "Cores to use. Default: all.")
_OPERATORS = _option("NAMES", 'What formulas may use, such as "+ - * / exp" or "default erf".')
_MAX_SIZE = _option("N", "The most numbers, variables and operators in a formula.")
_ENGINE = _option("NAME", "search (the default), or selftrain, which needs the neural extra.")
_OUT = _option("MODEL", "Save the model in this JSON file.")
_JSON = typer.Option("--json", help="Print the result as one JSON object.")


def fit(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A text table, such as a CSV.")],
    target: Annotated[str | None, _TARGET] = None,
    ignore: Annotated[list[str] | None, _IGNORE] = None,
    sigma: Annotated[str | None, _SIGMA] = None,
    drop_missing: Annotated[bool, _DROP_MISSING] = False,
    time_limit: Annotated[float | None, _TIME_LIMIT] = None,
    max_evaluations: Annotated[int | None, _MAX_EVALUATIONS] = None,
    seed: Annotated[int | None, _SEED] = None,
    jobs: Annotated[int | None, _JOBS] = None,
    operators: Annotated[str | None, _OPERATORS] = None,
    max_size: Annotated[int | None, _MAX_SIZE] = None,
    engine: Annotated[str, _ENGINE] = "search",
    out: Annotated[Path | None, _OUT] = None,
    as_json: Annotated[bool, _JSON] = False,
) -> None:
    """Find the formula for one column of a table. Ctrl-C gives the best so far."""
    from eqseek.cli.progress import watch
    from eqseek.run.driver import discover
    from eqseek.run.settings import Settings
    from eqseek.tables.roles import Roles, to_dataset
    from eqseek.tables.table import read_table

    settings = Settings(time_limit, max_evaluations, seed, jobs, operators, max_size, engine)
    if out is not None:
        _check_out(out, table)
    roles = Roles(target, sigma, tuple(ignore or ()), drop_missing)
    dataset, notes = to_dataset(read_table(table), roles)
    for message in notes:
        note(message)
    with logs_as_notes(), watch(dataset.columns) as observe:
        result = discover(dataset, settings, observe)
    # Saved first, since printing ends the command if its reader has gone.
    is_saved = out is None or _save(result, out)
    _print(result, as_json)
    if not is_saved:
        raise typer.Exit(1)


def _check_out(out: Path, table: Path) -> None:
    from eqseek.files import check_writable

    check_writable(out)
    if out.exists() and table.exists() and out.samefile(table):
        raise InputError(f"--out {str(out)!r} would overwrite the table; choose another path")


def _save(result: Result, out: Path) -> bool:
    from eqseek.export.model_file import save_result

    try:
        save_result(result, out)
    except (OSError, InputError) as error:
        tell(f"error: the model was not saved: {error}")
        return False
    return True


def _print(result: Result, as_json: bool) -> None:
    from eqseek.cli.outcome import show
    from eqseek.export.summary import to_json

    if as_json:
        print(to_json(result), flush=True)
    else:
        show(result)
