"""The `eqseek` command. Each command imports what it needs when it runs, so help is quick."""

from __future__ import annotations

import atexit
import gc
import io
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from eqseek.cli.catalogue import models
from eqseek.cli.check import check
from eqseek.cli.convert import convert
from eqseek.cli.corpus import corpus
from eqseek.cli.demo import demo
from eqseek.cli.derive import derive
from eqseek.cli.dynamics import dynamics
from eqseek.cli.evaluate import evaluate
from eqseek.cli.export import export
from eqseek.cli.fit import fit
from eqseek.cli.predict import predict
from eqseek.cli.push import push
from eqseek.cli.refit import refit
from eqseek.cli.report import report
from eqseek.cli.selftrain import selftrain
from eqseek.cli.simplify import simplify
from eqseek.cli.simulate import simulate
from eqseek.cli.streams import tell
from eqseek.cli.suggest import suggest
from eqseek.cli.train import train
from eqseek.cli.train_gpt2 import train_gpt2
from eqseek.cli.ui import ui
from eqseek.errors import InputError

BAD_INPUT = 2
# Between garbage collections. Python's 700 has them revisit all that the imports made.
YOUNG_OBJECTS = 20_000

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_COMMANDS: list[Callable[..., None]] = [
    ui,
    fit,
    predict,
    export,
    report,
    refit,
    check,
    derive,
    suggest,
    simplify,
    dynamics,
    simulate,
    models,
]
_COMMANDS += [demo, selftrain, corpus, evaluate, convert, push]
for command in _COMMANDS:
    app.command()(command)
train.command("gpt2")(train_gpt2)
app.add_typer(train, name="train")


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Find the formula behind a table of measurements."""
    if version:
        from importlib import metadata

        print("eqseek", metadata.version("eqseek"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if arguments is None:  # the process is ours
        gc.set_threshold(YOUNG_OBJECTS)
        atexit.register(gc.freeze)  # or Python would take every module apart before it exits
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names may be in any script, and the table reader expects UTF-8 back.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = app(arguments, prog_name="eqseek", standalone_mode=False)
    except InputError as error:
        tell(f"error: {error}")
        return BAD_INPUT
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "eqseek"
        tell(f"error: {error.format_message().rstrip('.')}; see `{command} --help`")
        return BAD_INPUT
    except OSError as error:  # a full disk, say
        tell(f"error: cannot write the output: {error.strerror}")
        return 1
    return int(status or 0)
