"""`eqseek selftrain`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eqseek.cli import options
from eqseek.cli.options import option
from eqseek.cli.streams import compiling_as_note, note, tell
from eqseek.errors import InputError

if TYPE_CHECKING:
    from eqseek.data.dataset import Dataset
    from eqseek.data.time_axis import TimeAxis
    from eqseek.neural.set_lstm.rounds import Round
    from eqseek.tables.roles import Roles

_TABLE = typer.Argument(metavar="[TABLE]", help="A table, in place of --x and --y.")
_X = typer.Option("--x", metavar="NUMBERS", help='Inputs, as "1,2,3". Repeat it for each variable.')
_Y = typer.Option("--y", metavar="NUMBERS", help="The target at each input.")
_ROUNDS = option("N", "The most rounds. Default: 15.")
_CANDIDATES = option("N", "Formulas in each round. Default: 96.")
_THRESHOLD = option(
    "R2", "Stop above this validation R². Default: 0.995 below 15 rows, else an exact fit."
)
_PATIENCE = option("N", "Stop after this many rounds without a gain. Default: 5.")
_TEMPERATURE = option("T", "Of the sampling. Default: 1.")
_SAVE = option("FOLDER", "Save the adapted network here.")


def selftrain(
    context: typer.Context,
    table: Annotated[Path | None, _TABLE] = None,
    x: Annotated[list[str] | None, _X] = None,
    y: Annotated[list[str] | None, _Y] = None,
    target: Annotated[str | None, options.TARGET] = None,
    inputs: Annotated[list[str] | None, options.INPUTS] = None,
    ignore: Annotated[list[str] | None, options.IGNORE] = None,
    sheet: Annotated[str | None, options.SHEET] = None,
    sigma: Annotated[str | None, options.SIGMA] = None,
    drop_missing: Annotated[bool, options.DROP_MISSING] = False,
    rounds: Annotated[int, _ROUNDS] = 15,
    candidates: Annotated[int, _CANDIDATES] = 96,
    threshold: Annotated[float | None, _THRESHOLD] = None,
    patience: Annotated[int, _PATIENCE] = 5,
    temperature: Annotated[float, _TEMPERATURE] = 1.0,
    operators: Annotated[str | None, options.OPERATORS] = None,
    seed: Annotated[int | None, options.SEED] = None,
    model: Annotated[str | None, options.NETWORK] = None,
    save: Annotated[Path | None, _SAVE] = None,
    out: Annotated[Path | None, options.OUT] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Train the network on your points, a round at a time. Ctrl-C gives the best so far."""
    from eqseek.cli.outcome import check_out, deliver
    from eqseek.expression.operator_choice import select_operators
    from eqseek.tables.roles import Roles

    data, times = _rows(table, sheet, Roles.of(context.params), x, y)

    from eqseek.neural.set_lstm.adaptation import adapt
    from eqseek.neural.set_lstm.model import FILES, SymbolicRegressionModel, claim
    from eqseek.neural.set_lstm.self_training import SelfTraining

    allowed = select_operators(operators)
    settings = SelfTraining(rounds, candidates, threshold, patience, temperature, operators=allowed)
    network = SymbolicRegressionModel.from_pretrained(model)
    network.check_columns(len(data.columns))
    if save is not None:
        claim(save)
    check_out(out, table)
    folders = {Path(folder).resolve() for folder in (save, model) if folder}
    if out and out.name in FILES and out.resolve().parent in folders:
        raise InputError(f"--out {str(out)!r} would overwrite the network; choose another name")
    with compiling_as_note():
        adapted = adapt(data, settings, network, seed, _report)
    if (adapted.result.stop, adapted.result.verdict) == ("threshold", "approximate"):
        note("raise --threshold, or use `eqseek fit --engine selftrain`, to go on to the law")
    try:
        if save is not None:
            adapted.model.save_pretrained(save)
            note(f"saved the adapted network in {str(save)!r}")
    finally:
        result = replace(adapted.result, times=times)
        deliver(result, out, as_json, replay=f"--seed {result.seed}")


def _rows(
    table: Path | None, sheet: str | None, roles: Roles, x: list[str] | None, y: list[str] | None
) -> tuple[Dataset, dict[str, TimeAxis]]:
    from eqseek.cli.rows import for_one, from_lists
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import Source

    if table is not None and x is None and y is None:
        return for_one(Source(table, sheet), roles)
    if table is not None or not x or y is None:
        raise InputError("give either a table, or both --x and --y")
    if roles != Roles() or sheet is not None:
        raise InputError(
            "--target, --inputs, --ignore, --sheet, --sigma and --drop-missing are for a table"
        )
    if len(y) > 1:
        raise InputError("--y is given twice; there is one target")
    return from_lists(x, y[0]), {}


def _report(last: Round) -> None:
    from eqseek.result.equations import format_r2

    scores = "no formula is defined on every row"
    if last.best:
        scores = (
            f"training R² {format_r2(last.best.r2)}  validation R² {format_r2(last.validation_r2)}"
        )
    rollback = "  (worse, so rolled back)" * last.rolled_back
    tell(f"round {last.number:>3}  reward {last.quality:.3f}  {scores}{rollback}")
