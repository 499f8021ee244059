"""The page's small parts. Text from a user goes only into an element's text, or a prop's value.

It never goes into markup, or into a string of props, which NiceGUI would parse.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeVar

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

E = TypeVar("E", bound=ui.element)

_ICONS = {"note": "info", "warning": "warning", "error": "error"}


def with_props(element: E, **props: Any) -> E:
    element.props.update({name.replace("_", "-"): value for name, value in props.items()})
    return element


def tag(name: str, text: str = "", classes: str = "", **attributes: Any) -> TextElement:
    return with_props(TextElement(tag=name, text=text).classes(classes), **attributes)


def card(title: str = "", classes: str = "") -> TextElement:
    with tag("section", classes=f"card {classes}") as box:
        if title:
            tag("h2", title)
    return box


def row(classes: str = "") -> TextElement:
    return tag("div", classes=f"line {classes}")


def hint(text: str) -> TextElement:
    return tag("p", text, "hint")


def button(
    label: str,
    act: Callable[[], Any] | None = None,
    icon: str | None = None,
    kind: Literal["main", "plain", "quiet"] = "plain",
) -> ui.button:
    made = ui.button(label, icon=icon, on_click=act, color="primary" if kind == "main" else None)
    return made.props("no-caps unelevated").classes(f"button {kind}")


def icon_button(label: str, icon: str, act: Callable[[], Any]) -> ui.button:
    made = ui.button(icon=icon, on_click=act, color=None).props("flat round dense")
    return with_props(made, aria_label=label, title=label)


def copy_button(label: str, text: str, kind: Literal["plain", "quiet"] = "plain") -> ui.button:
    """The page's script copies within the click itself, as browsers require."""
    return with_props(button(label, icon="content_copy", kind=kind), data_copy=text)


def field(control: E, help_text: str = "") -> E:
    control.props(
        "outlined dense options-dense" if isinstance(control, ui.select) else "outlined dense"
    )
    if isinstance(control, ui.input):
        control.props("spellcheck=false autocapitalize=off")
    return with_props(control, hint=help_text) if help_text else control


def toggle(options: dict[Any, str], label: str) -> ui.toggle:
    made = ui.toggle(options).props("no-caps unelevated").classes("toggle")
    return with_props(
        made, role="group", aria_label=label, toggle_color="white", toggle_text_color="primary"
    )


def notice(kind: Literal["note", "warning", "error"], text: str, title: str = "") -> TextElement:
    """Returns its body, for any buttons."""
    with tag("div", classes=f"notice {kind}", role="alert" if kind == "error" else "note"):
        ui.icon(_ICONS[kind])
        with tag("div", classes="body") as body:
            if title:
                tag("strong", title)
            tag("p", text)
    return body


def code(text: str, label: str) -> TextElement:
    return tag("pre", text.rstrip("\n"), "code", tabindex="0", role="region", aria_label=label)


def table(titles: Sequence[str], lines: Iterable[Sequence[str]], numbers: Sequence[int]) -> None:
    """`numbers` are the columns that are set to the right."""
    with tag("div", classes="scrolls"), tag("table", classes="facts"):
        with tag("thead"), tag("tr"):
            for k, title in enumerate(titles):
                tag("th", title, "number" * (k in numbers), scope="col")
        with tag("tbody"):
            for line in lines:
                with tag("tr"):
                    for k, cell in enumerate(line):
                        tag("td", cell, "number" * (k in numbers))
