"""`eqseek fit`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli import knowledge, options, shape
from eqseek.cli.options import option
from eqseek.cli.streams import logs_as_notes, note
from eqseek.errors import InputError

_MAX_SIZE = option("N", "The most numbers, variables and operators in a formula.")
_ENGINE = option(
    "NAME",
    "search (the default); selftrain, selftrain:small or selftrain:FOLDER, with the neural extra; "
    "or, with the llm extra, ppo, ppo:gpt2 or ppo:FOLDER.",
)
_KEEP_OUTLIERS = typer.Option("--keep-outliers", help="Set no row aside, however far off it is.")
_GUIDE = typer.Option("--guide/--no-guide", help="Let a network suggest formulas to the search.")
_CHECKPOINT = option("FILE", "Keep what the search has found here, as it runs.")
_RESUME = typer.Option("--resume", help="Go on from the checkpoint, if there is one yet.")
_CLUSTER = option("ADDRESS", "A Dask scheduler to search on. It needs the cluster extra.")
_VERBOSE = typer.Option("--verbose", help="Log each round of PPO on standard error.")


def fit(
    context: typer.Context,
    table: Annotated[Path, options.TABLE],
    sheet: Annotated[str | None, options.SHEET] = None,
    target: Annotated[str | None, options.TARGETS] = None,
    inputs: Annotated[list[str] | None, options.INPUTS] = None,
    ignore: Annotated[list[str] | None, options.IGNORE] = None,
    sigma: Annotated[str | None, options.SIGMA] = None,
    x_sigma: Annotated[list[str] | None, options.X_SIGMA] = None,
    weights: Annotated[str | None, options.WEIGHTS] = None,
    sample_weight: Annotated[str | None, options.SAMPLE_WEIGHT] = None,
    categories: Annotated[list[str] | None, knowledge.CATEGORIES] = None,
    groups: Annotated[str | None, options.GROUPS] = None,
    trials: Annotated[str | None, options.TRIALS] = None,
    exposure: Annotated[str | None, options.EXPOSURE] = None,
    drop_missing: Annotated[bool, options.DROP_MISSING] = False,
    missing: Annotated[list[str] | None, options.MISSING] = None,
    date_order: Annotated[str | None, options.DATE_ORDER] = None,
    keep_outliers: Annotated[bool, _KEEP_OUTLIERS] = False,
    time_limit: Annotated[float | None, options.TIME_LIMIT] = None,
    max_evaluations: Annotated[int | None, options.MAX_EVALUATIONS] = None,
    seed: Annotated[int | None, options.SEED] = None,
    jobs: Annotated[int | None, options.JOBS] = None,
    operators: Annotated[list[str] | None, options.OPERATORS] = None,
    max_size: Annotated[int | None, _MAX_SIZE] = None,
    engine: Annotated[str, _ENGINE] = "search",
    guide: Annotated[bool, _GUIDE] = False,
    checkpoint: Annotated[Path | None, _CHECKPOINT] = None,
    resume: Annotated[bool, _RESUME] = False,
    cluster: Annotated[str | None, _CLUSTER] = None,
    template: Annotated[str | None, knowledge.TEMPLATE] = None,
    start: Annotated[list[str] | None, knowledge.START] = None,
    bounds: Annotated[list[str] | None, knowledge.BOUNDS] = None,
    shared: Annotated[list[str] | None, knowledge.SHARED] = None,
    guesses: Annotated[list[str] | None, knowledge.GUESS] = None,
    require: Annotated[list[str] | None, knowledge.REQUIRE] = None,
    forbid: Annotated[list[str] | None, knowledge.FORBID] = None,
    max_nesting: Annotated[list[str] | None, knowledge.MAX_NESTING] = None,
    units: Annotated[list[str] | None, options.UNITS] = None,
    pure_constants: Annotated[bool, knowledge.PURE_CONSTANTS] = False,
    catalogue: Annotated[bool, knowledge.CATALOGUE] = True,
    increasing: Annotated[list[str] | None, shape.INCREASING] = None,
    decreasing: Annotated[list[str] | None, shape.DECREASING] = None,
    convex: Annotated[list[str] | None, shape.CONVEX] = None,
    concave: Annotated[list[str] | None, shape.CONCAVE] = None,
    within: Annotated[str | None, shape.WITHIN] = None,
    through: Annotated[list[str] | None, shape.THROUGH] = None,
    asymptote: Annotated[list[str] | None, shape.ASYMPTOTE] = None,
    odd: Annotated[list[str] | None, shape.ODD] = None,
    even: Annotated[list[str] | None, shape.EVEN] = None,
    symmetric: Annotated[list[str] | None, shape.SYMMETRIC] = None,
    ranges: Annotated[list[str] | None, options.RANGE] = None,
    noise: Annotated[str | None, knowledge.NOISE] = None,
    loss: Annotated[str | None, knowledge.LOSS] = None,
    tolerance: Annotated[float | None, knowledge.TOLERANCE] = None,
    derived: Annotated[list[str] | None, knowledge.DERIVED] = None,
    class_weight: Annotated[list[str] | None, knowledge.CLASS_WEIGHT] = None,
    shrinkage: Annotated[bool, knowledge.SHRINKAGE] = False,
    holdout: Annotated[float | None, knowledge.HOLDOUT] = None,
    bootstrap: Annotated[int | None, knowledge.BOOTSTRAP] = None,
    out: Annotated[Path | None, options.OUT] = None,
    as_json: Annotated[bool, options.JSON] = False,
    verbose: Annotated[bool, _VERBOSE] = False,
) -> None:
    """Find the formula for a column of a table, or for several. Ctrl-C gives the best so far."""
    from eqseek.cli.outcome import check_out, deliver
    from eqseek.cli.progress import interruptible, watch
    from eqseek.tables.reader import open_table
    from eqseek.tables.source import Source
    from eqseek.workflows.fit import FitRequest

    request = FitRequest(context.params)
    request.check()
    check_out(out, table)
    if out and checkpoint and out.resolve() == checkpoint.resolve():
        raise InputError("--out would overwrite the checkpoint; give each its own path")
    with open_table(Source(table, sheet)) as cells:
        rows = request.read(cells, note)
    del cells  # a long table's text would stay in memory throughout the search
    with logs_as_notes(verbose), interruptible(), watch() as observe:
        found = request.run(rows, observe)
    deliver(found, out, as_json)
