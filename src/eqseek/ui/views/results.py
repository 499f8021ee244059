"""An answer's screen: the front on one side, and on the other the formula that is chosen."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from eqseek.export.findings import STOPS
from eqseek.ui.state.answer import Answer, Choice, Contender, Contenders
from eqseek.ui.views import charts, compare, edit, figures, formula, predict, take_away
from eqseek.ui.views.elements import button, card, field, hint, row, tag, toggle, with_props
from eqseek.ui.views.following import Tab
from eqseek.ui.views.messages import message

PANELS: dict[str, Callable[[Tab, Answer, Choice], None]] = {
    "Fit": figures.panel,
    "Constants": formula.constants_panel,
    "Compare": compare.panel,
    "Predict": predict.panel,
    "Edit": edit.panel,
    "Export": take_away.panel,
}
MOST_TOGGLED = 5  # more targets get a menu


def screen(tab: Tab, answer: Answer) -> None:
    def choice() -> Choice:
        """A search may end, and replace the answer, between two ticks."""
        own = tab.view.choice
        return own if tab.session.answer is answer else Choice()

    _heading(tab, answer, choice)
    for note in answer.notes:
        message(tab, "note", note)
    with tag("div", classes="results"):
        with card(classes="headline"):
            tab.section(choice, partial(formula.headline, tab, answer))
        with card("Accuracy against size", "rail"):
            tab.section(lambda: choice().target, partial(_rail, tab, answer, choice))
        with card(classes="explorer"):
            with ui.tabs().props("no-caps align=left outside-arrows mobile-arrows") as tabs:
                for name in PANELS:
                    ui.tab(name)
            tab.bind(tabs, lambda: tab.view.tab, partial(setattr, tab.view, "tab"))
            panel = tab.section(
                lambda: (tab.view.tab, choice()),
                lambda now: PANELS[now[0]](tab, answer, now[1]),
                "panel",
            )
            with_props(panel, role="tabpanel")


def _heading(tab: Tab, answer: Answer, choice: Callable[[], Choice]) -> None:
    session, records = tab.session, answer.records
    with row("heading spread"):
        with row():
            with_props(tag("h1", "Result"), tabindex="-1", data_focus="true")
            if len(records) > 1:
                menu = {k: record.target for k, record in enumerate(records)}
                is_short = len(menu) <= MOST_TOGGLED
                control: ui.element = (
                    toggle(menu, "Target") if is_short else field(ui.select(menu, label="Target"))
                )
                tab.bind(
                    control, lambda: choice().target, lambda k: _choose(tab, answer, Choice(k))
                )
            ending = hint("")
            tab.follow(ending, lambda: _ending(answer, choice().target), ending.set_text)
        with row():
            if len(earlier := session.answers) > 1:
                titles = {k: each.title for k, each in enumerate(earlier)}
                history = ui.select(titles, label="History", value=earlier.index(answer))
                field(history).classes("history").on_value_change(
                    lambda event: session.choose_answer(earlier[event.value])
                )
            if answer.can_go_on:
                button("Search longer", session.search_longer, "fast_forward")


def _ending(answer: Answer, target: int) -> str:
    record = answer.records[target]
    if answer.launch is None:
        return answer.title.rpartition(", ")[0]
    count = answer.evaluations(target)
    tried = f", having tried {count:,} formulas" * bool(count)
    return f"{STOPS[record.stop]} after {record.seconds:.1f} s{tried}"


def _choose(tab: Tab, answer: Answer, choice: Choice) -> None:
    if tab.session.answer is answer:
        tab.view.choice = choice


def _rail(tab: Tab, answer: Answer, choice: Callable[[], Choice], target: int) -> None:
    def build(front: Contenders) -> None:
        def clicked(event: Any) -> None:
            if event.series_index == 0:
                _choose(tab, answer, front.candidates[-1 - event.data_index].choice)

        if front.candidates[1:]:
            hint("Click a point or a line. Lower fits closer.")
            label = "Error against size. The list below has the same candidates."
            made = charts.chart(charts.of_front(front, choice()), label, "chart front")
            made.on_point_click(clicked)
            tab.follow(made, choice, lambda own: charts.redraw(made, charts.of_front(front, own)))
        else:
            hint("There is only one candidate here.")
        with tag("div", classes="candidates", role="group", aria_label="Candidates"):
            ranked = sorted(
                front.candidates, key=lambda e: (not e.choice.is_pick, not e.choice.rival)
            )
            for each in ranked:
                _candidate(tab, answer, each, choice)

    tab.awaited(partial(formula.front_of, tab, answer, target), build, "height: 420px")


def _candidate(tab: Tab, answer: Answer, each: Contender, choice: Callable[[], Choice]) -> None:
    kind = "pick" if each.choice.is_pick else "rival" if each.choice.rival else "member"
    with tag("button", classes=f"candidate {kind}", type="button") as made:
        with tag("span", classes="line spread"):
            size = f", size {each.size}" * (kind != "member")
            tag("strong", each.choice.title + size)
            tag("span", each.score)
        tag("code", each.text)
        if each.name:
            tag("small", each.name)
    made.on("click", partial(_choose, tab, answer, each.choice), [])
    tab.follow(
        made,
        lambda: choice() == each.choice,
        lambda is_chosen: made.props(f"aria-pressed={str(is_chosen).lower()}"),
    )
