"""`eqseek fit`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import options
from eqseek.cli.options import option
from eqseek.cli.streams import logs_as_notes

_TIME_LIMIT = option("SECONDS", "Default: 10, or no limit if --max-evaluations is given.")
_MAX_EVALUATIONS = option("N", "Candidates to fit. With --seed, a repeatable budget.")
_JOBS = option("N", "Cores to use. Default: all.")
_MAX_SIZE = option("N", "The most numbers, variables and operators in a formula.")
_ENGINE = option(
    "NAME",
    "search (the default); selftrain, with the neural extra; or, with the llm extra, "
    "ppo, ppo:gpt2 or ppo:FOLDER.",
)
_KEEP_OUTLIERS = typer.Option("--keep-outliers", help="Set no row aside, however far off it is.")
_VERBOSE = typer.Option("--verbose", help="Log each round of PPO on standard error.")


def fit(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A text table, such as a CSV.")],
    target: Annotated[str | None, options.TARGET] = None,
    ignore: Annotated[list[str] | None, options.IGNORE] = None,
    sigma: Annotated[str | None, options.SIGMA] = None,
    drop_missing: Annotated[bool, options.DROP_MISSING] = False,
    keep_outliers: Annotated[bool, _KEEP_OUTLIERS] = False,
    time_limit: Annotated[float | None, _TIME_LIMIT] = None,
    max_evaluations: Annotated[int | None, _MAX_EVALUATIONS] = None,
    seed: Annotated[int | None, options.SEED] = None,
    jobs: Annotated[int | None, _JOBS] = None,
    operators: Annotated[str | None, options.OPERATORS] = None,
    max_size: Annotated[int | None, _MAX_SIZE] = None,
    engine: Annotated[str, _ENGINE] = "search",
    out: Annotated[Path | None, options.OUT] = None,
    as_json: Annotated[bool, options.JSON] = False,
    verbose: Annotated[bool, _VERBOSE] = False,
) -> None:
    """Find the formula for one column of a table. Ctrl-C gives the best so far."""
    from eqseek.cli.outcome import check_out, deliver
    from eqseek.cli.progress import watch
    from eqseek.cli.rows import from_table
    from eqseek.run.driver import discover
    from eqseek.run.settings import Settings
    from eqseek.tables.roles import Roles

    settings = Settings(
        time_limit,
        max_evaluations,
        seed,
        jobs,
        operators,
        max_size,
        engine,
        keep_outliers=keep_outliers,
    )
    check_out(out, table)
    dataset = from_table(table, Roles(target, sigma, tuple(ignore or ()), drop_missing))
    with logs_as_notes(verbose), watch(dataset.columns) as observe:
        result = discover(dataset, settings, observe)
    deliver(result, out, as_json)
