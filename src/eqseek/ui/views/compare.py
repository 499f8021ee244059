"""Rivals laid over each other, beyond the data too."""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial

from nicegui import ui

from eqseek.ui.state.answer import Answer, Choice, Contenders
from eqseek.ui.state.plots import Plot
from eqseek.ui.views import charts
from eqseek.ui.views.elements import field, hint, notice, row, toggle
from eqseek.ui.views.following import Tab
from eqseek.ui.views.formula import front_of

REACHES = {0.0: "Data only", 0.5: "A little beyond", 2.0: "Far beyond"}
USUAL_REACH, USUAL_OTHERS = 0.5, 4


def panel(tab: Tab, answer: Answer, choice: Choice) -> None:
    if not (axes := answer.axes(choice.target)):
        notice("note", "There is nothing to compare here: it takes formulas of a numeric input.")
        return
    ask = partial(front_of, tab, answer, choice.target)
    tab.awaited(ask, partial(_comparison, tab, answer, choice, axes), "height: 420px")


def _comparison(
    tab: Tab, answer: Answer, own: Choice, axes: dict[int, str], front: Contenders
) -> None:
    others = [each.choice for each in front.candidates if each.choice != own]
    others.sort(key=lambda each: (not each.is_pick, not each.rival))
    usual = [k for k, each in enumerate(others) if each.size is None][:USUAL_OTHERS]
    kept, first = tab.view.kept, next(iter(axes))
    against, along = ("against", answer.serial, own), ("along", answer.serial, own.target)
    hint(
        "Rivals are formulas that the data cannot rule out. Where they part, the data do not say "
        "which is right. Grey is beyond the data, and blue is the chosen formula's 95% band."
    )
    with row("controls"):
        if others:
            menu = {k: each.title for k, each in enumerate(others)}
            select = field(ui.select(menu, label="Compare with", multiple=True)).classes("medium")
            tab.kept(select, against, usual)
        if len(axes) > 1:
            tab.kept(field(ui.select(axes, label="Show")).classes("narrow"), along, first)
        tab.kept(toggle(REACHES, "Range"), "reach", USUAL_REACH)

    def ask() -> Future[Plot]:
        choices = (own, *(others[k] for k in kept.get(against, usual)))
        given = choices, kept.get(along, first), kept.get("reach", USUAL_REACH)
        return tab.session.reading.ask("compare", (answer, given), partial(answer.compare, *given))

    def build(plot: Plot) -> None:
        charts.plotted(plot, "chart taller")
        if plot.note:
            hint(plot.note)

    tab.awaited(ask, build, "height: 440px")
    if not any(each.choice.rival for each in front.candidates):
        hint("The pick has no rivals.")
