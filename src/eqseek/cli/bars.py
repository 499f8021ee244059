"""A progress bar, on standard error when that is a terminal."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Show(Protocol):
    def __call__(self, fraction: float, description: str | None = None) -> None: ...


@contextmanager
def progress_bar(description: str) -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    shown = console.is_terminal
    with Progress(console=console, transient=True, disable=not shown, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)

        def show(fraction: float, description: str | None = None) -> None:
            bar.update(task, description=description, completed=fraction, total=1)

        yield show
