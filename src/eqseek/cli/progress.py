"""The live front and the progress bar, on standard error when that is a terminal."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import RenderableType

    from eqseek.dynamics.progress import SystemProgress
    from eqseek.run.progress import Compiling, Progress

# Seconds between frames. Drawing holds the GIL, which the search's threads need too.
FRAME_SECONDS = 0.125


@contextmanager
def watch() -> Iterator[Callable[[Progress | SystemProgress], None] | None]:
    """An observer for a run, or None in a pipe. The display is erased at the end."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.live import Live

    from eqseek.run.progress import observing_compiles

    console = Console(stderr=True)
    next_frame = 0.0
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:

        def observe(progress: Progress | SystemProgress | Compiling) -> None:
            nonlocal next_frame
            if time.monotonic() >= next_frame:
                live.update(_frame(progress, console.height), refresh=True)
                next_frame = time.monotonic() + FRAME_SECONDS

        with observing_compiles(observe):
            yield observe


def _frame(progress: Progress | SystemProgress | Compiling, height: int) -> RenderableType:
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    header, lines, pick, work = progress.frame
    # A frame taller than the terminal cannot be erased, so keep the lines around the pick.
    room = max(height - 4, 1)
    start = max(0, min(pick - room // 2, len(lines) - room))
    styled = [(line, "bold" if k == pick else "") for k, line in enumerate(lines)]
    shown = [(header, "dim"), *styled[start : start + room], ("", "")] if header else []
    bar = Table.grid(padding=(0, 2))
    bar.add_row(
        ProgressBar(total=1, completed=progress.fraction, width=24),
        Text(f"{progress.seconds:.1f} s  {work}  Ctrl-C to stop", no_wrap=True),
    )
    return Group(*(Text(*each, no_wrap=True, overflow="ellipsis") for each in shown), bar)


@contextmanager
def interruptible() -> Iterator[None]:
    """A batch system's request to end is taken as Ctrl-C, so the best so far is not lost."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
