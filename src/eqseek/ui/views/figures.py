"""The report's own figures: the fit with its band, the residuals, and each input's effect."""

from __future__ import annotations

from functools import partial
from typing import Any

from eqseek.report.figures import WIDTH, Panel
from eqseek.report.images import draw
from eqseek.ui.state.answer import Answer, Choice
from eqseek.ui.views.elements import hint, notice, row, tag
from eqseek.ui.views.following import Tab
from eqseek.ui.views.start import choose_file

REMEMBERED = 4  # candidates whose figures are kept


def needs_table(purpose: str) -> None:
    with notice("note", f"A saved model holds no rows. Open its table to {purpose}."), row():
        choose_file("Choose the table", "folder_open")


def panel(tab: Tab, answer: Answer, choice: Choice) -> None:
    if answer.sheet is None:
        needs_table("see the fit")
        return
    if answer.launch is None:
        hint(f"The saved model, on the rows of {answer.sheet.title}.")
    key, lane = (answer, choice), tab.session.drawing

    def build(found: tuple[list[Panel], Any]) -> None:
        for k, each in enumerate(found[0]):
            with tag("figure"):
                tag("h3", each.title)
                hint(each.caption)
                ask = partial(
                    lane.ask, ("figure", k), key, partial(draw, each, found[1]), REMEMBERED
                )
                show = partial(_image, each)
                tab.awaited(ask, show, f"aspect-ratio: {WIDTH} / {each.height}")

    ask = partial(tab.session.reading.ask, "panels", key, partial(answer.panels, choice))
    tab.awaited(ask, build, "height: 420px")


def _image(each: Panel, image: str) -> None:
    tag("img", classes="figure", src=image, alt=each.title)
