"""The result of a fit, saved and shown."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import typer

from eqseek.cli.streams import printable, tell
from eqseek.errors import InputError
from eqseek.export.class_findings import overall_lines
from eqseek.export.findings import aligned, sections
from eqseek.files import check_writable
from eqseek.result.equations import EquationTable
from eqseek.result.record import DEFAULT_ENGINE, Result
from eqseek.result.several import Several, save_model


def check_out(out: Path | None, table: Path | None, model: Path | None = None) -> None:
    """Refuse before the work what could not be saved after it, or would destroy an input."""
    if out is None:
        return
    check_writable(out)
    for what, path in (("table", table), ("model", model)):
        if path and out.exists() and path.exists() and out.samefile(path):
            raise InputError(f"--out {str(out)!r} would overwrite the {what}; choose another path")


def deliver(
    result: Result | Several, out: Path | None, as_json: bool, replay: str | None = None
) -> None:
    """`replay` holds the options that repeat the run, if they are not those of `eqseek fit`."""
    shown: str | Iterator[tuple[str, bool]]
    if as_json:
        from eqseek.result.summary import to_json

        shown = to_json(result)
    elif isinstance(result, Several):
        shown = _lines_of_several(result)
    else:
        shown = _lines(result, replay or replay_options(result))
    save_and_show(partial(save_model, result), out, shown)


def save_and_show(
    save: Callable[[Path], None], out: Path | None, shown: str | Iterator[tuple[str, bool]]
) -> None:
    """`shown` is JSON, or else lines and whether each is bold."""
    # Saved first, since printing ends the command if its reader has gone.
    is_saved = out is None or _save(save, out)
    if isinstance(shown, str):
        print(shown, flush=True)
    else:
        _show(shown)
    if not is_saved:
        raise typer.Exit(1)


def _save(save: Callable[[Path], None], out: Path) -> bool:
    try:
        save(out)
    except (OSError, InputError) as error:
        tell(f"error: the model was not saved: {error}")
        return False
    return True


def replay_options(result: Result) -> str:
    if result.stop == "fitted" or not result.replayable:
        return ""
    engine = "" if result.engine == DEFAULT_ENGINE else f"--engine {shlex.quote(result.engine)} "
    engine += "" if result.knowledge.catalogue else "--no-catalogue "
    return f"{engine}--seed {result.seed} --max-evaluations {max(result.evaluations, 1)}"


def _show(lines: Iterator[tuple[str, bool]]) -> None:
    """Print it. Lines are never wrapped, so formulas can be copied; a pipe gets no styles."""
    for line, is_bold in lines:
        typer.secho(printable(line), bold=is_bold or None)


def _lines_of_several(several: Several) -> Iterator[tuple[str, bool]]:
    """Each target in full, and then all the picks together."""
    first = several.results[0]
    for result in several:
        yield from (("", False), (f"--- {result.target} ---", True))[result is several.results[0] :]
        yield from _lines(result, "")
    yield from (("", False), (f"--- all {'classes' if first.classes else 'targets'} ---", True))
    for result in several:
        yield f"{result.subject} = {EquationTable.of(result).choose().text}", True
    verdicts = [f"{result.target}: {result.verdict}" for result in several]
    replay = replay_options(several.as_one())
    yield "", False
    overall = ("Scores", list(overall_lines(first)))
    for line in aligned(
        iter([overall, ("Verdicts", verdicts), ("Replay", [replay] * bool(replay))])
    ):
        yield line, False


def _lines(result: Result, replay: str) -> Iterator[tuple[str, bool]]:
    """The front comes first, so that the pick is still on screen below a long one."""
    front = EquationTable.of(result)
    pick = front.choose()
    if result.stop != "fitted":
        for place, line in enumerate(front.lines(), -1):
            yield line, place == front.pick
        yield "", False
    yield f"{result.subject} = {pick.text}", True
    yield "", False
    last = ("Replay", [replay] * bool(replay))
    for line in aligned(iter([*sections(result), last])):
        yield line, False
