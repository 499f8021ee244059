"""The options, which a beginner need never open."""

from __future__ import annotations

from functools import partial
from typing import Any

from nicegui import ui

from eqseek.catalogue.entries import all_entries
from eqseek.expression.names import symbols_for
from eqseek.tables.lines import listed
from eqseek.ui.state.options import Option, Task, groups
from eqseek.ui.state.setup import CATEGORY, INPUT, STATE, TIME, Setup
from eqseek.ui.views.elements import button, field, hint, row, tag, toggle
from eqseek.ui.views.following import Tab

NAMED_SYMBOLS = 12


def panel(tab: Tab, setup: Setup, task: Task | None) -> None:
    if not task:
        return
    with tag("div", classes="options", role="region", aria_label="Options"):
        with row("spread"):
            tab.kept(toggle({name: name for name in groups()}, "Kind of option"), "group", "Model")
            button("Reset all", setup.values.clear, "restart_alt", "quiet")
        tab.section(lambda: tab.view.kept.get("group", "Model"), partial(_group, tab, setup, task))


def _group(tab: Tab, setup: Setup, task: Task, name: str) -> None:
    if name == "Model":
        words = hint("")
        tab.follow(
            words, lambda: setup.names(INPUT, CATEGORY, STATE, TIME), partial(_explain, words)
        )
    with tag("div", classes="fields"):
        if name == "Model" and task != "dynamics":
            _catalogue(tab, setup)
        for option in groups()[name]:
            if task in option.tasks:
                _control(tab, setup, option)


def _explain(words: Any, names: list[str]) -> None:
    words.set_text(
        f"If you know the form, write it in terms of {listed(symbols_for(names), NAMED_SYMBOLS)}. "
        "Other names are constants to fit, and f(…) is a part to search for."
    )


def _catalogue(tab: Tab, setup: Setup) -> None:
    """A standard model is a template that goes by its key."""
    template = setup.option("template")
    assert template
    entries = sorted(all_entries(), key=lambda entry: entry.name)
    menu = {entry.key: f"{entry.name}: {entry.text}" for entry in entries}
    control = ui.select(menu, label="Standard model", with_input=True, clearable=True)
    field(control, f"Type to look among {len(menu)}, such as Hill or logistic").classes("wide")

    def chosen() -> str | None:
        return key if (key := setup.values.get(template)) in menu else None

    def choose(event: Any) -> None:
        if event.value != chosen():
            setup.values[template] = event.value or ""

    tab.follow(control, chosen, control.set_value)
    control.on_value_change(choose)


def _control(tab: Tab, setup: Setup, option: Option) -> None:
    control: ui.element

    def read() -> Any:
        value = setup.values.get(option, option.default)
        return list(value) if option.kind == "columns" else value

    def write(value: Any) -> None:
        setup.values[option] = tuple(value) if option.kind == "columns" else value

    if option.kind == "switch":
        with tag("div", classes="switch"):
            control = ui.switch(option.label).props("dense")
            hint(option.hint)
    elif option.kind == "choice":
        control = field(ui.select(dict(option.choices), label=option.label), option.hint)
    elif option.kind == "columns":
        control = menu = field(ui.select([], label=option.label, multiple=True), option.hint)
        tab.follow(
            menu,
            lambda: list(dict.fromkeys([*setup.names(INPUT, CATEGORY), *read()])),
            lambda names: menu.set_options(names, value=read()),
        )
    elif option.kind == "lines":
        control = field(ui.textarea(option.label), option.hint).props("autogrow").classes("wide")
    else:
        control = field(ui.input(option.label), option.hint).classes(
            "wide" * (option.name == "template")
        )
    tab.bind(control, read, write)
