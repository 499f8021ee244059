"""The first screen: a file, pasted cells, or an example."""

from __future__ import annotations

from functools import partial

from nicegui import ui

from eqseek.ui.state.examples import EXAMPLES
from eqseek.ui.views.elements import button, hint, row, tag, with_props
from eqseek.ui.views.following import Tab
from eqseek.ui.web.transfers import LIMIT


def choose_file(label: str, icon: str, is_main: bool = False) -> None:
    """The page's script opens the chooser, and sends the file."""
    with_props(button(label, icon=icon, kind="main" if is_main else "plain"), data_choose="true")


def screen(tab: Tab) -> None:
    with tag("div", classes="welcome"):
        tag("h1", "Find the formula behind your measurements")
        tag(
            "p",
            "Give it a table, with a column for each quantity and a row for each measurement.",
            "lead",
        )
        with tag("div", classes="dropzone"):
            ui.icon("upload_file")
            tag("strong", "Drop a spreadsheet here, or paste its cells")
            with row("centred"):
                choose_file("Choose a file", "folder_open", is_main=True)
                button("Paste cells", _paste_dialog().open, "content_paste")
                choose_file("Open a saved model", "functions")
            hint(f"CSV, Excel, Parquet or JSON, up to {LIMIT}. Nothing leaves this computer.")
        tag("h2", "Or try an example")
        with tag("div", classes="examples"):
            for example in EXAMPLES:
                with tag("button", classes="example", type="button") as each:
                    ui.icon(example.icon)
                    with tag("span"):
                        tag("strong", example.title)
                        tag("span", example.blurb)
                        tag("small", example.credit)
                each.on("click", partial(tab.session.open_example, example), [])


def _paste_dialog() -> ui.dialog:
    with ui.dialog() as dialog, ui.card().classes("dialog"):
        tag("h2", "Paste cells")
        hint("Copy them from your spreadsheet, with the row of names on top.")
        # The script reads it, since the socket would not take a long table.
        tag("textarea", classes="pasted", id="pasted", aria_label="Cells", autofocus=True)
        with row("ended"):
            button("Cancel", dialog.close, kind="quiet")
            with_props(button("Use these cells", dialog.close, kind="main"), data_send="pasted")
    return with_props(dialog, aria_label="Paste cells")
