"""The whole page: its header, what the session is busy with, and one of its screens."""

from __future__ import annotations

from functools import partial
from typing import Any

from nicegui import ui

from eqseek.ui.state.run import LiveRun
from eqseek.ui.state.session import Screen, Session
from eqseek.ui.views import data, results, running, start
from eqseek.ui.views.elements import hint, tag, with_props
from eqseek.ui.views.following import Tab
from eqseek.ui.views.messages import failure

STEPS: dict[Screen, str] = {"start": "Open", "data": "Data", "results": "Result"}


def show(session: Session) -> None:
    tab = Tab(session)
    with tag("header", classes="top"):
        with tag("div", classes="brand"):
            tag("span", classes="mark")
            tag("span", "eqseek")
        with tag("nav", aria_label="Steps"):
            for number, screen in enumerate(STEPS, 1):
                _step(tab, number, screen)
        with tag("div", classes="private"):
            ui.icon("lock")
            tag("span", "Runs on this computer")
    with tag("div", classes="page"):
        tab.section(lambda: session.kernels.fraction is not None, partial(_compiling, tab))
        tab.section(lambda: session.loading, _loading)
        tab.section(lambda: session.failure, partial(failure, tab))
        tab.section(partial(_subject, session), partial(_screen, tab))


def _step(tab: Tab, number: int, screen: Screen) -> None:
    session = tab.session
    with tag("button", classes="step", type="button", aria_label=STEPS[screen]) as made:
        tag("span", str(number), "index")
        tag("span", STEPS[screen])
    made.on("click", lambda: setattr(tab.view, "screen", screen), [])

    def state() -> tuple[bool, bool]:
        has = {"start": True, "data": session.setup, "results": session.run or session.answer}
        return bool(has[screen]), _subject(session)[0] == screen

    def dress(now: tuple[bool, bool]) -> None:
        with_props(made, disabled=not now[0], aria_current="step" if now[1] else "false").update()

    tab.follow(made, state, dress)


def _subject(session: Session) -> tuple[Screen, Any]:
    """The screen, and what it shows."""
    screen = session.view.screen
    if screen == "results" and (shown := session.run or session.answer):
        return screen, shown
    return ("data", session.setup) if screen != "start" and session.setup else ("start", None)


def _screen(tab: Tab, now: tuple[Screen, Any]) -> None:
    screen, shown = now
    if screen == "start":
        start.screen(tab)
    elif screen == "data":
        data.screen(tab, shown)
    elif isinstance(shown, LiveRun):
        running.screen(tab, shown)
    else:
        results.screen(tab, shown)


def _loading(name: str | None) -> None:
    if name:
        with tag("div", classes="busy", role="status"):
            ui.spinner(size="20px")
            tag("span", f"Reading {name}…")


def _compiling(tab: Tab, is_compiling: bool) -> None:
    if not is_compiling:
        return
    kernels = tab.session.kernels
    with tag("div", classes="busy compiling"):
        tag("strong", "Compiling for this computer")
        bar = ui.linear_progress(show_value=False, size="6px").props("rounded instant-feedback")
        words = hint("")

    def fill(fraction: float) -> None:
        with_props(bar, aria_label="Compiling").set_value(fraction)
        words.set_text(f"{fraction:.0%}. This happens only once, and you can carry on meanwhile.")

    tab.follow(bar, lambda: round(kernels.fraction or 0, 2), fill)
