"""The cells, a page at a time, under each column's role and unit."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from nicegui import ui

from eqseek.ui.state import setup as roles
from eqseek.ui.state.preview import Preview
from eqseek.ui.state.setup import Setup
from eqseek.ui.state.sheet import Cell, Spreadsheet
from eqseek.ui.views.elements import field, hint, icon_button, row, tag, with_props
from eqseek.ui.views.following import Tab

ReadPreview = Callable[[], Preview | None]

ROWS, COLUMNS, LONGEST_CELL = 10, 12, 80
UNITS = ("s", "min", "h", "day", "year", "m", "cm", "mm", "km", "kg", "g", "mg", "K", "degC")
_MORE_UNITS = ("m/s", "m/s^2", "N", "Pa", "J", "W", "V", "A", "Hz", "mol/L", "L", "%", "1")
_TINTS = {
    roles.TARGET: "target",
    roles.ALSO: "target",
    roles.STATE: "target",
    roles.UNUSED: "unused",
}
_TINTS |= {roles.INPUT: "input", roles.CATEGORY: "input", roles.TIME: "input"}
_TYPED = "e => e.target.matches('input') && emit(e.target.value)"


def show(tab: Tab, setup: Setup, preview: ReadPreview) -> None:
    sheet, pages = setup.sheet, setup.pages

    def blamed() -> Cell:
        return now.blamed if (now := preview()) else Cell(None, None)

    def turn_to(cell: Cell) -> None:
        for what, at, size in (("Rows", cell.row, ROWS), ("Columns", cell.place, COLUMNS)):
            pages.update({} if at is None else {what: at // size})

    def places() -> range:
        return _page(pages["Columns"], COLUMNS, len(sheet.columns))

    def rows() -> range:
        return _page(pages["Rows"], ROWS, len(sheet.table))

    with row("spread") as top:
        tag("h2", "The table")
        hint("Click a role or a unit to change it.")
    tab.follow(top, blamed, turn_to)
    tab.section(places, lambda own: _table(tab, setup, own, rows, blamed), "scrolls")
    with row("spread"):
        _pager(tab, pages, "Rows", ROWS, len(sheet.table))
        _pager(tab, pages, "Columns", COLUMNS, len(sheet.columns))


def _page(number: int, size: int, count: int) -> range:
    return range(number * size, min((number + 1) * size, count))


def _pager(tab: Tab, pages: dict[str, int], what: str, size: int, count: int) -> None:
    if count <= size:
        return
    last = (count - 1) // size

    def turn(by: int) -> None:
        pages[what] = min(max(pages[what] + by, 0), last)

    with row("pager"):
        icon_button(f"First {what.lower()}", "first_page", partial(turn, -last))
        icon_button(f"Earlier {what.lower()}", "chevron_left", partial(turn, -1))
        label = hint("")
        icon_button(f"Later {what.lower()}", "chevron_right", partial(turn, 1))
        icon_button(f"Last {what.lower()}", "last_page", partial(turn, last))
    tab.follow(
        label,
        lambda: _page(pages[what], size, count),
        lambda own: label.set_text(f"{what} {own.start + 1:,} to {own.stop:,} of {count:,}"),
    )


def _table(
    tab: Tab, setup: Setup, places: range, rows: Callable[[], range], blamed: Callable[[], Cell]
) -> None:
    sheet = setup.sheet

    def ask() -> Future[tuple[range, list[list[str]]]]:
        own = rows()
        return tab.session.reading.ask(
            "cells", (sheet, own, places), lambda: (own, sheet.cells(own, places))
        )

    with tag("table", classes="grid", aria_label="The table"):
        with tag("thead"), tag("tr"):
            tag("td", classes="count")
            for place in places:
                _head(tab, setup, place, blamed)
        body, page = tag("tbody"), tab.finished(ask)

    def fill(now: tuple[Future[tuple[range, list[list[str]]]] | None, Cell, list[str]]) -> None:
        future, fault, own = now
        with body.clear():
            if future and not future.exception():
                _cells(sheet, *future.result(), places, fault, own)

    tab.follow(body, lambda: (page(), blamed(), setup.roles[places.start : places.stop]), fill)


def _cells(
    sheet: Spreadsheet,
    rows: range,
    lines: list[list[str]],
    places: range,
    fault: Cell,
    own: list[str],
) -> None:
    for number, line in zip(rows, lines, strict=True):
        with tag("tr", classes="faulty" * (fault == Cell(number, None))):
            tag("th", f"{number + 1:,}", "count", scope="row")
            for place, text, role in zip(places, line, own, strict=True):
                kind = "number" * (sheet.columns[place].kind == "numbers")
                cell = tag("td", text[:LONGEST_CELL], f"{kind} {_TINTS.get(role, '')}")
                if fault == Cell(number, place):
                    with_props(cell.classes("faulty"), aria_invalid="true", data_reveal="true")


def _head(tab: Tab, setup: Setup, place: int, blamed: Callable[[], Cell]) -> None:
    column = setup.sheet.columns[place]
    with tag("th", scope="col") as head:
        tag("div", column.name, "name", title=column.name)
        role = with_props(field(ui.select({})), aria_label=f"Role of {column.name}").classes("role")
        typed = setup.units.get(place, "")
        known = list(dict.fromkeys([*UNITS, *_MORE_UNITS, *filter(None, [typed])]))
        unit = field(ui.select(known, with_input=True, new_value_mode="add-unique", clearable=True))
        with_props(unit, aria_label=f"Unit of {column.name}", placeholder=column.unit or "Unit")
        unit.classes("unit").props("hide-dropdown-icon")
    tab.follow(
        role,
        lambda: setup.menu(place),
        lambda menu: role.set_options(menu, value=setup.roles[place]),
    )
    tab.bind(role, lambda: setup.roles[place], partial(setup.set_role, place))

    def show_unit(text: str) -> None:
        unit.set_options(list(dict.fromkeys([*known, *filter(None, [text])])), value=text or None)

    def give_unit(text: str | None) -> None:
        setup.units[place] = (text or "").strip()

    tab.follow(unit, lambda: setup.units.get(place, ""), show_unit)
    unit.on_value_change(lambda event: give_unit(event.value))
    # What was typed counts without Enter, as in any other field.
    unit.on("focusout", lambda event: give_unit(event.args), js_handler=_TYPED)
    measured = (roles.TARGET, roles.ALSO, roles.INPUT, roles.TIME, roles.STATE)
    tab.follow(
        unit, lambda: setup.roles[place] in measured and column.kind != "labels", unit.set_enabled
    )
    tab.follow(
        head,
        lambda: _TINTS.get(setup.roles[place], "other") + " faulty" * (blamed().place == place),
        lambda tint: head.classes(replace=tint),
    )
