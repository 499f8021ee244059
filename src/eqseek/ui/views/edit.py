"""Change a formula, and fit its constants again."""

from __future__ import annotations

from functools import partial

from nicegui import ui

from eqseek.expression.names import symbols_for
from eqseek.tables.lines import listed
from eqseek.ui.state.answer import Answer, Choice, Description
from eqseek.ui.views.elements import button, field, hint, row
from eqseek.ui.views.figures import needs_table
from eqseek.ui.views.following import Tab
from eqseek.ui.views.formula import described
from eqseek.ui.views.options import NAMED_SYMBOLS


def panel(tab: Tab, answer: Answer, choice: Choice) -> None:
    if answer.sheet is None:
        needs_table("fit it again")
        return

    def build(words: Description) -> None:
        key, kept = ("edited", answer.serial, choice), tab.view.kept
        symbols = listed(symbols_for(answer.records[choice.target].columns), NAMED_SYMBOLS)
        hint(
            f"Write it in terms of {symbols}, with + - * / ** and functions such as exp, log and "
            "sqrt. Any other name is a constant to fit, and a number stays as it is."
        )
        text = field(ui.textarea("Formula")).props("autogrow").classes("formula-field")
        tab.kept(text, key, words.template)

        def refit() -> None:
            tab.session.refit(kept.get(key, words.template))

        if "\n" not in words.template:
            text.on("keydown.enter.prevent", refit, [])
        with row():
            button("Refit", refit, "refresh", "main")
            button("Undo my changes", lambda: kept.pop(key, None), kind="quiet")
        hint("This result stays in the history, to go back to.")

    tab.awaited(partial(described, tab, answer, choice), build, "height: 160px")
