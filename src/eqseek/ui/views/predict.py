"""Type inputs, and get a prediction."""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial

from nicegui import ui

from eqseek.ui.state.advice import advise, sentence
from eqseek.ui.state.answer import Answer, Choice, Prediction
from eqseek.ui.views import charts
from eqseek.ui.views.elements import field, hint, notice, tag, with_props
from eqseek.ui.views.following import Tab


def panel(tab: Tab, answer: Answer, choice: Choice) -> None:
    fields, kept = answer.fields(choice), tab.view.kept
    keys = {each.name: ("typed", each.name, each.usual) for each in fields}
    hint("The prediction follows as you type." if fields else "This formula reads no input.")
    with tag("div", classes="fields"):
        for each in fields:
            control: ui.element = (
                ui.select(list(each.levels), label=each.name)
                if each.levels
                else ui.input(each.name)
            )
            tab.kept(field(control, each.hint), keys[each.name], each.usual)

    def ask() -> Future[Prediction]:
        typed = {name: kept[key] for name, key in keys.items() if key in kept}
        key = answer, choice, tuple(typed.items())
        return tab.session.reading.ask("predict", key, partial(answer.predict, choice, typed))

    with with_props(tag("div", classes="prediction"), aria_live="polite"):
        tab.awaited(ask, _show, "height: 120px")


def _show(prediction: Prediction) -> None:
    with tag("div", classes="estimates"):
        for estimate in prediction.estimates:
            with tag("div", classes="estimate"):
                tag("span", estimate.name)
                tag("output", estimate.value)
                for what, ends in estimate.ranges:
                    hint(f"{what}: {ends}")
    if any(each.ranges for each in prediction.estimates):
        hint("Each range holds what it names 95% of the time.")
    for note in prediction.notes:
        notice("warning", sentence(advise(note).text))
    if prediction.plot:
        charts.plotted(prediction.plot, "chart tall")
