"""Notes and refusals, with a button for each way out that they name."""

from __future__ import annotations

from functools import partial
from typing import Literal

from eqseek.ui.state.advice import Remedy, advise, leaving_out, sentence
from eqseek.ui.state.session import Failure
from eqseek.ui.views.elements import button, icon_button, notice, row, tag
from eqseek.ui.views.following import Tab


def message(
    tab: Tab,
    kind: Literal["note", "warning", "error"],
    text: str,
    title: str = "",
    spare: int | None = None,
) -> None:
    """`spare` is a column that could be left out, whether or not the text says so."""
    setup = tab.session.setup
    advice = advise(text, setup.sheet.table.names if setup else ())
    remedies = list(advice.remedies)
    if setup and spare is not None:
        remedies.append(leaving_out(setup.sheet.columns[spare].name, spare))

    def mend(remedy: Remedy) -> None:
        if setup:
            setup.apply(remedy.flags)
            tab.session.failure, tab.view.screen = None, "data"

    with notice(kind, sentence(advice.text), title):
        if remedies and setup:
            with row():
                for remedy in dict.fromkeys(remedies):
                    button(remedy.label, partial(mend, remedy))


def failure(tab: Tab, what: Failure | None) -> None:
    if what is None:
        return
    with tag("div", classes="failure"):
        message(tab, "error", what.message, what.title)
        icon_button("Dismiss", "close", lambda: setattr(tab.session, "failure", None))
        if what.others:
            with row("others"):
                for source in what.others:
                    button(f"Open sheet {source.sheet}", partial(tab.session.open, source))
        if what.lines:
            with tag("div", classes="excerpt", role="group", aria_label="The file, at the fault"):
                for number, text, is_faulty in what.lines:
                    with tag("div", classes="faulty" * is_faulty):
                        tag("span", str(number))
                        tag("code", text)
