"""The table's screen: what to look for, the reader's notes, the cells and a plot."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from nicegui import ui

from eqseek.report.scene import short
from eqseek.tables.lines import listed
from eqseek.ui.state import downloads
from eqseek.ui.state import setup as roles
from eqseek.ui.state.answer import Answer
from eqseek.ui.state.lanes import outcome
from eqseek.ui.state.options import changed
from eqseek.ui.state.plots import Plot
from eqseek.ui.state.preview import Preview
from eqseek.ui.state.setup import Setup
from eqseek.ui.views import charts, grid, options
from eqseek.ui.views.elements import button, card, field, hint, notice, row, tag, toggle
from eqseek.ui.views.following import Tab
from eqseek.ui.views.messages import message
from eqseek.ui.views.take_away import download_button

TASKS = {"formula": "Formula", "classes": "Classes", "dynamics": "Time course"}
NAMED, MOST_NOTES = 5, 6


def screen(tab: Tab, setup: Setup) -> None:
    finished = tab.finished(tab.session.preview)

    def preview() -> Preview | None:
        return outcome(finished())

    _heading(tab, setup)
    with card(classes="goal"):
        _goal(tab, setup, preview)
        tab.section(
            lambda: tab.view.kept.get("options") and setup.task, partial(options.panel, tab, setup)
        )
    tab.section(preview, partial(_notes, tab, setup))
    with tag("div", classes="table-and-plot"):
        with card(classes="cells"):
            grid.show(tab, setup, preview)
        with card(classes="preview"):
            tab.section(preview, partial(_plot, tab))


def _heading(tab: Tab, setup: Setup) -> None:
    sheet = setup.sheet
    with row("heading"):
        tag("h1", sheet.title, tabindex="-1", data_focus="true")
        counts = {"row": len(sheet.table), "column": len(sheet.columns)}
        hint(", ".join(f"{count:,} {what}{'s' * (count != 1)}" for what, count in counts.items()))
        if sheet.others:
            shown = next((n for n in sheet.others if f"sheet {n!r}" in sheet.table.origin), None)
            tab.bind(
                field(ui.select(list(sheet.others), label="Sheet")).classes("narrow"),
                lambda: sheet.source.sheet or shown,
                lambda name: tab.session.open(replace(sheet.source, sheet=name)),
            )


def _aim(setup: Setup) -> str:
    def named(*own: str) -> str:
        return listed(map(short, setup.names(*own)), NAMED) or "…"

    if setup.task == "dynamics":
        return f"How {named(roles.STATE)} change with {named(roles.TIME)}"
    verb = "Tell the classes of" if setup.task == "classes" else "Explain"
    return f"{verb} {named(roles.TARGET, roles.ALSO)} from {named(roles.INPUT, roles.CATEGORY)}"


def _goal(tab: Tab, setup: Setup, preview: grid.ReadPreview) -> None:
    session, kept = tab.session, tab.view.kept
    with row("spread"):
        with tag("div", classes="aim"):
            aim = tag("p", classes="sentence")
            tab.follow(aim, partial(_aim, setup), aim.set_text)
            tab.section(lambda: setup.tasks, partial(_tasks, tab, setup))
        with row():
            more = button("Options", lambda: kept.update(options=not kept.get("options")), "tune")
            tab.follow(
                more,
                lambda: len(changed(setup.values, setup.task)),
                lambda count: more.set_text(f"Options ({count} set)" if count else "Options"),
            )
            tab.follow(
                more,
                lambda: bool(kept.get("options")),
                lambda is_open: more.props(f"aria-expanded={str(is_open).lower()}"),
            )
            go = button("", session.search, "auto_awesome", "main").classes("large")
            tab.follow(
                go,
                lambda: setup.task == "dynamics",
                lambda is_system: go.set_text(
                    f"Find the {'equations' if is_system else 'formula'}"
                ),
            )

            def is_ready() -> bool:
                now = preview()
                return not (session.run or (now and now.refusal and session.preview().done()))

            tab.follow(go, is_ready, go.set_enabled)


def _tasks(tab: Tab, setup: Setup, offered: list[str]) -> None:
    if offered[1:]:
        with row():
            hint("Look for")
            control = toggle({task: TASKS[task] for task in offered}, "What to look for")
            tab.bind(control, lambda: setup.task, setup.set_task)


def _notes(tab: Tab, setup: Setup, preview: Preview | None) -> None:
    if preview is None:
        return
    answer = tab.session.answer
    if answer and setup.is_automatic and answer.is_asked_by(setup.sheet):
        _offer_predictions(tab, setup, answer)
    elif preview.refusal:
        inputs, place = setup.having(roles.INPUT, roles.CATEGORY), preview.blamed.place
        spare = place if place in inputs and inputs[1:] else None
        message(tab, "error", preview.refusal, "This needs your attention", spare)
    for note in preview.notes[:MOST_NOTES]:
        message(tab, "note", note)
    if more := preview.notes[MOST_NOTES:]:
        with ui.expansion(f"{len(more):,} more notes"):
            tag("pre", "\n".join(more), "code")


def _offer_predictions(tab: Tab, setup: Setup, answer: Answer) -> None:
    """In place of a refusal to fit it, which is not what the table was opened for."""
    choice, target = tab.view.choice, short(answer.records[0].measured)
    text = f"This table has the result's inputs and no {target}, so its rows can be predicted."
    with notice("note", text), row():
        label = f"Download the predictions of {choice.title.lower()}"
        download_button(tab, downloads.predictions(answer, choice, setup.sheet, label))


def _plot(tab: Tab, preview: Preview | None) -> None:
    if preview is None or preview.rows is None:
        with tag("div", classes="empty"):
            ui.icon("scatter_plot")
            hint("The plot appears once the table can be read." if preview else "Reading the rows…")
        return
    kept, axes, targets = tab.view.kept, preview.axes, preview.targets
    keys = ("plotted input", *axes.values()), ("plotted target", *targets.values())
    with row("spread"):
        tag("h2", "The rows")
        with row():
            for key, menu, label in zip(
                keys[::-1], (targets, axes), ("Plot", "Against"), strict=True
            ):
                if len(menu) > 1:
                    tab.kept(
                        field(ui.select(menu, label=label)).classes("narrow"), key, next(iter(menu))
                    )

    def ask() -> Future[Plot]:
        column, target = kept.get(keys[0]), kept.get(keys[1], 0)
        return tab.session.reading.ask(
            "plot", (preview, column, target), partial(preview.plot, column, target)
        )

    tab.awaited(ask, partial(charts.plotted, classes="chart tall"), "height: 380px")
