"""Copy the formula, download files, and see what repeats the run."""

from __future__ import annotations

import asyncio
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from nicegui import ui

from eqseek.errors import InputError
from eqseek.ui.state import downloads
from eqseek.ui.state.answer import Answer, Choice, Replay
from eqseek.ui.state.downloads import Download
from eqseek.ui.state.session import Failure
from eqseek.ui.views.elements import button, code, copy_button, hint, row, tag, toggle
from eqseek.ui.views.following import Tab
from eqseek.ui.web.transfers import offer

FORMATS = {"latex": "LaTeX", "excel": "Excel", "python": "Python", "c": "C", "fortran": "Fortran"}
FORMATS |= {"sympy": "SymPy", "torch": "PyTorch", "jax": "JAX"}


def panel(tab: Tab, answer: Answer, choice: Choice) -> None:
    session, key = tab.session, ("format", answer.formats)
    tag("h3", "Copy the formula")
    tab.kept(toggle({name: FORMATS[name] for name in answer.formats}, "Format"), key, "latex")

    def ask() -> Future[tuple[str, str, str]]:
        to = tab.view.kept.get(key, "latex")
        return session.reading.ask(
            "export",
            (answer, choice, to),
            lambda: (to, answer.export(choice, to), answer.legend(choice, to)),
        )

    def show(found: tuple[str, str, str]) -> None:
        to, text, legend = found
        code(text, f"The formula in {FORMATS[to]}")
        if legend:
            hint(legend)
        with row():
            copy_button(f"Copy {FORMATS[to]}", text)
            download_button(tab, downloads.export(answer, choice, to))

    tab.awaited(ask, show, "height: 160px")
    tag("h3", "Download")
    with tag("div", classes="downloads"):
        for each in downloads.files(answer, choice, session.sheet):
            with tag("div"):
                download_button(tab, each)
                hint(each.purpose)
    tag("h3", "Repeat this run")
    tab.awaited(partial(session.reading.ask, "replay", answer, answer.replay), _replay)


def download_button(tab: Tab, download: Download) -> None:
    async def fetch() -> None:
        session, write = tab.session, download.write
        path = session.new_path(Path(download.name).suffix)
        made.props("loading")
        try:
            await asyncio.wrap_future(session.drawing.submit(partial(write, path)))
            with client:
                ui.download.from_url(offer(path, download.name), download.name)
        except InputError as error:
            session.failure = Failure(f"{download.name} could not be written", str(error))
        finally:
            if not made.is_deleted:
                made.props(remove="loading")

    client, made = ui.context.client, button(download.label, fetch, "download")


def _replay(replay: Replay) -> None:
    hint(
        "Run either in the table's folder. On the same kind of machine it gives this result again."
        if replay.is_exact
        else "Nothing repeats this run exactly, since it went on from an earlier one, or was cut "
        "short. These search with the same options, and the saved model holds the result."
    )
    for what, text in (("the command", replay.command), ("the Python", replay.script)):
        code(text, what.capitalize())
        with row():
            copy_button(f"Copy {what}", text)
