"""All that the page knows. There is one session, which every tab shows."""

from __future__ import annotations

import itertools
import shutil
import tempfile
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from eqseek.dynamics.model_file import load_system
from eqseek.dynamics.record import SystemResult
from eqseek.errors import InputError
from eqseek.result.model_file import SYSTEM
from eqseek.result.several import load_model
from eqseek.ui.state.answer import Answer, Choice
from eqseek.ui.state.examples import Example
from eqseek.ui.state.formula_answer import FormulaAnswer
from eqseek.ui.state.kernels import Kernels
from eqseek.ui.state.lanes import Lane, guarded, noting, outcome
from eqseek.ui.state.live import Frames
from eqseek.ui.state.preview import Preview, launch_of, preview_of, reading_of
from eqseek.ui.state.run import Launch, LiveRun
from eqseek.ui.state.setup import GROUPS, Setup
from eqseek.ui.state.sheet import Named, Spreadsheet, excerpt, sheet_names
from eqseek.ui.state.system_answer import SystemAnswer

T = TypeVar("T")
Screen = Literal["start", "data", "results"]

KEPT_ANSWERS = 10  # each holds its table
CLOSING_SECONDS = 3.0
_MODEL_HEAD = 200  # bytes within which a model's file says what it is


class Failure(NamedTuple):
    title: str
    message: str
    lines: tuple[tuple[int, str, bool], ...] = ()  # of a file, about the faulty one
    others: tuple[Named, ...] = ()  # a workbook's sheets, of which one may do


@dataclass
class Viewpoint:
    """Where the user is. It is kept here, and not in a tab, so that a reload loses nothing."""

    screen: Screen = "start"
    tab: str = "Fit"
    choice: Choice = field(default_factory=Choice)
    kept: dict[Hashable, Any] = field(default_factory=dict)  # whatever else was typed or chosen


class Session:
    def __init__(self) -> None:
        self.folder, self._names = Path(tempfile.mkdtemp(prefix="eqseek-ui-")), itertools.count()
        # Matplotlib's settings are global, so all drawing is on one thread.
        self.searching, self.reading, self.drawing = map(Lane, ("search", "read", "draw"))
        self.kernels, self.view = Kernels(self.searching), Viewpoint()
        self.setup: Setup | None = None
        self.loading: str | None = None  # the name of a file that is being read
        self.run: LiveRun | None = None
        self.frames = Frames()  # of that run
        self.answers: list[Answer] = []
        self.answer: Answer | None = None
        self.failure: Failure | None = None

    @property
    def sheet(self) -> Spreadsheet | None:
        return self.setup.sheet if self.setup else None

    def new_path(self, suffix: str = "") -> Path:
        """In the session's own folder. No name from the browser is ever part of a path."""
        return self.folder / f"{next(self._names)}{suffix}"

    def open(self, source: Named, prepare: Callable[[Setup], None] | None = None) -> Future[None]:
        """A table or a saved model. One that is refused leaves everything as it was."""
        self.loading, self.failure = source.title, None

        def read() -> None:
            try:
                guarded(partial(self._open, source, prepare))
            except InputError as error:
                message = str(error).replace(repr(str(source.path)), source.name)
                lines, title = tuple(excerpt(source, message)), f"{source.title} was not opened"
                names = (name for name in sheet_names(source) if name != source.sheet)
                others = (replace(source, sheet=name) for name in names)
                self.failure = Failure(title, message, lines, tuple(others))
            finally:
                self.loading = None

        return self.reading.submit(read)

    def open_example(self, example: Example) -> Future[None]:
        def prepare(setup: Setup) -> None:
            setup.set_task(example.task)
            if example.groups is not None:
                setup.set_role(example.groups, GROUPS)

        return self.open(Named(example.path, None, example.file), prepare)

    def _open(self, source: Named, prepare: Callable[[Setup], None] | None) -> None:
        if _is_model(source.path):
            model = (load_system if SYSTEM.is_in(source.path) else load_model)(source.path)
            self._adopt(model, f"Opened {source.title}", self.sheet)
            return
        old, is_wanted = self.answer, False
        fitted = old.records[0].reading.sheet if old and old.launch is None else None
        if fitted and source.sheet is None and fitted in sheet_names(source):
            source = replace(source, sheet=fitted)  # the first may have the same columns
        setup = Setup(Spreadsheet.of(source))
        if prepare:
            prepare(setup)
        if old and old.launch is None and old.suits(setup.sheet):  # an opened model takes it
            is_wanted = self.view.screen == "results"
            self._show(replace(old, sheet=setup.sheet), in_place_of=old)
        self.setup, self.view.screen = setup, "results" if is_wanted else "data"

    def preview(self) -> Future[Preview]:
        """For the setup as it now is."""
        assert self.setup
        if self.setup.task == "dynamics":
            self.kernels.load(is_for_systems=True)
        try:
            launch = launch_of(self.setup)
            return self.reading.ask("preview", reading_of(launch), partial(preview_of, launch))
        except InputError as error:
            return self.reading.ask("preview", str(error), partial(Preview, refusal=str(error)))

    def search(self) -> Future[None] | None:
        assert self.setup
        try:
            return self.launch(launch_of(self.setup), self.preview())
        except InputError as error:
            self.failure = Failure("The search could not start", str(error))
            return None

    def search_longer(self) -> Future[None] | None:
        answer = self.answer
        if not (answer and answer.launch):
            return None
        earlier = answer.results if isinstance(answer, FormulaAnswer) else answer.records
        return self.launch(answer.launch.longer(earlier))

    def refit(self, template: str) -> Future[None] | None:
        assert self.answer
        if not template.strip():
            self.failure = Failure("There is nothing to fit", "write a formula, such as a*x + b")
            return None
        return self.launch(self.answer.refit(self.view.choice, template))

    def launch(self, launch: Launch, preview: Future[Preview] | None = None) -> Future[None] | None:
        """One run at a time. If it fails, the user is back where they were."""
        if self.run:
            return None
        self.frames = Frames()
        run, screen = LiveRun(launch, self.frames), self.view.screen
        self.run, self.failure, self.view.screen = run, None, "results"

        def complete() -> None:
            try:
                guarded(partial(self._complete, run, preview))
            except InputError as error:
                self.failure = Failure(f"The {launch.title.lower()} failed", str(error))
                self.view.screen = screen
            finally:
                self.run = None if self.run is run else self.run

        return self.searching.submit(complete)

    def _complete(self, run: LiveRun, waited: Future[Preview] | None) -> None:
        if run.launch.rows is None:
            wait([waited] if waited and not waited.cancelled() else [])
            preview = outcome(waited) or preview_of(run.launch)
            if preview.refusal:
                raise InputError(preview.refusal)
            run.launch = replace(run.launch, rows=preview.rows)
        if self.run is not run:  # it was stopped before it began
            return
        notes: list[str] = []
        with noting(notes), self.kernels.watching():
            model = run.complete()
        self._adopt(model, run.launch.title, run.launch.sheet, run.launch, notes)

    def stop(self) -> None:
        """The best so far becomes the result. A run that has not begun is only called off."""
        if run := self.run:
            run.stop.set()
            if run.began is None:
                self.run = None
                self.view.screen = self.view.screen if self.answer else "data"

    def _adopt(
        self,
        model: Any,
        title: str,
        sheet: Spreadsheet | None,
        launch: Launch | None = None,
        notes: list[str] | None = None,
    ) -> None:
        kind = SystemAnswer if isinstance(model, SystemResult) else FormulaAnswer
        when, where = time.strftime("%H:%M:%S"), f" on {sheet.title}" if sheet and launch else ""
        title = f"{title}{where}, {when}"
        answer = kind(model=model, title=title, sheet=sheet, launch=launch, notes=notes or [])
        answer.sheet = sheet if launch or (sheet and answer.suits(sheet)) else None
        self._show(answer)
        if launch is None:
            self.view.screen = "results"
        elif self.view.tab == "Edit":
            self.view.tab = "Fit"

    def _show(self, answer: Answer, in_place_of: Answer | None = None) -> None:
        others = [each for each in self.answers if each is not in_place_of]
        self.answers = [*others, answer][-KEPT_ANSWERS:]
        self.choose_answer(answer)

    def choose_answer(self, answer: Answer) -> None:
        self.view.choice = Choice()  # first, since it suits any answer
        self.answer = answer

    def close(self) -> bool:
        """Whether all work has ended. Reading a long table, say, cannot be cut short."""
        self.stop()
        self.kernels.is_closing = True
        lanes = (self.searching, self.reading, self.drawing)
        busy = wait([lane.close() for lane in lanes], CLOSING_SECONDS).not_done
        shutil.rmtree(self.folder, ignore_errors=True)
        return not busy


def _is_model(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(_MODEL_HEAD)
            return b'"kind"' in head and b'"eqseek-' in head
    return False
