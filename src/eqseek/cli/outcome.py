"""The result of a fit, saved and shown."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import typer

from eqseek.cli.streams import printable, tell
from eqseek.errors import InputError
from eqseek.export.equations import Equation, Front, format_r2
from eqseek.files import check_writable
from eqseek.scoring.result import DEFAULT_ENGINE, NoiseKind, Outliers, Result, Stop, Verdict

_LISTED_ROWS = 10
_VERDICTS: dict[Verdict, str] = {
    "exact": "the residuals are within the data's own rounding",
    "noise-level": "the residuals look like noise",
    "approximate": "the formula is not shown to be the whole law",
    "nothing-found": "no formula beats a constant by more than chance",
}
_NOISES: dict[NoiseKind, str] = {
    "rounding": "rounding alone",
    "additive": "noise of one size",
    "relative": "noise in proportion to the target",
    "stated": "the given error bars",
}
_STOPS: dict[Stop, str] = {
    "exact": "Stopped at an exact law",
    "noise-level": "Stopped at the noise level",
    "time-limit": "Reached the time limit",
    "max-evaluations": "Reached the evaluation limit",
    "exhausted": "Had nothing left to try",
    "interrupted": "Interrupted",
    "threshold": "Passed the threshold of validation R²",
    "plateau": "Stopped on a plateau",
    "rounds": "Reached the last round",
}


def check_out(out: Path | None, table: Path | None) -> None:
    """Refuse before the work what `deliver` could not save after it."""
    if out is None:
        return
    check_writable(out)
    if table and out.exists() and table.exists() and out.samefile(table):
        raise InputError(f"--out {str(out)!r} would overwrite the table; choose another path")


def deliver(result: Result, out: Path | None, as_json: bool, replay: str | None = None) -> None:
    """`replay` holds the options that repeat the run, if they are not those of `eqseek fit`."""
    # Saved first, since printing ends the command if its reader has gone.
    is_saved = out is None or _save(result, out)
    if as_json:
        from eqseek.export.summary import to_json

        print(to_json(result), flush=True)
    else:
        _show(result, replay or _replay(result))
    if not is_saved:
        raise typer.Exit(1)


def _save(result: Result, out: Path) -> bool:
    from eqseek.export.model_file import save_result

    try:
        save_result(result, out)
    except (OSError, InputError) as error:
        tell(f"error: the model was not saved: {error}")
        return False
    return True


def _replay(result: Result) -> str:
    engine = "" if result.engine == DEFAULT_ENGINE else f"--engine {result.engine} "
    return f"{engine}--seed {result.seed} --max-evaluations {max(result.evaluations, 1)}"


def _show(result: Result, replay: str) -> None:
    """Print it. Lines are never wrapped, so formulas can be copied; a pipe gets no styles."""
    for line, is_bold in _lines(result, replay):
        typer.secho(printable(line), bold=is_bold or None)


def _lines(result: Result, replay: str) -> Iterator[tuple[str, bool]]:
    """The front comes first, so that the pick is still on screen below a long one."""
    front = Front.of(result)
    pick = front.choose()
    for place, line in enumerate(front.lines(), -1):
        yield line, place == front.pick
    yield "", False
    yield f"{result.target} = {pick.text}", True
    yield "", False
    for title, lines in (*_details(result, front), ("Replay", [replay])):
        for line in lines:
            yield f"{title:<11}{line}", False
            title = ""


def _details(result: Result, front: Front) -> Iterator[tuple[str, list[str]]]:
    pick = front.choose()
    yield "R²", [f"{format_r2(pick.r2)} on {result.rows:,} rows"]
    yield "Verdict", [f"{result.verdict}: {_VERDICTS[result.verdict]}"]
    if constants := [f"{name} = {constant}" for name, constant in pick.constants.items()]:
        yield "Form", [pick.form]
        yield "Constants", [*constants, f"(standard errors, assuming {_NOISES[pick.member.noise]})"]
    if result.outliers:
        yield "Set aside", list(_set_aside(result.outliers, result.target))
        included = Equation(result.outliers.included, pick.symbols)
        yield "With them", [f"{result.target} = {included.text}", f"R² {format_r2(included.r2)}"]
    pairs = zip(result.columns, pick.symbols, strict=True)
    yield "Symbols", [f"{symbol} is {name!r}" for name, symbol in pairs if name != symbol]
    yield "Search", [f"{_STOPS[result.stop]} after {result.seconds:.2f} s"]


def _set_aside(outliers: Outliers, target: str) -> Iterator[str]:
    count = len(outliers.rows)
    rows = "1 isolated outlier" if count == 1 else f"{count:,} isolated outliers"
    yield f"{rows}, counting rows from 1 below the header; --keep-outliers fits all"
    listed = zip(outliers.rows[:_LISTED_ROWS], outliers.measured, outliers.predicted, strict=False)
    for row, measured, predicted in listed:
        yield f"row {row + 1}: {target} is {measured:.6g}, where the formula gives {predicted:.6g}"
    if count > _LISTED_ROWS:
        yield f"and {count - _LISTED_ROWS:,} more, which --json lists"
