"""One candidate in words: its formula, typeset; the verdict; and its constants."""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial

from eqseek.result.record import Verdict
from eqseek.ui.state.advice import advise, sentence
from eqseek.ui.state.answer import Answer, Choice, Contenders, Description
from eqseek.ui.state.lanes import outcome
from eqseek.ui.state.pictures import typeset_lines
from eqseek.ui.views.elements import copy_button, hint, notice, row, table, tag
from eqseek.ui.views.following import Tab

REMEMBERED, MOST_CONSTANTS = 24, 300
# What a newcomer should make of each verdict.
UPSHOTS: dict[Verdict, str] = {
    "exact": "As far as these data can show, this is the law itself.",
    "noise-level": "It fits as well as these measurements allow.",
    "approximate": "Use it within the range of the data, and be wary beyond it.",
    "nothing-found": "The target may not depend on these inputs, or there may be too few rows.",
}


def front_of(tab: Tab, answer: Answer, target: int) -> Future[Contenders]:
    return tab.session.reading.ask("front", (answer, target), partial(answer.front, target))


def described(tab: Tab, answer: Answer, choice: Choice) -> Future[Description]:
    return tab.session.reading.ask("words", (answer, choice), partial(answer.describe, choice))


def _typeset(tab: Tab, slot: str, maths: list[str], texts: list[str]) -> None:
    """The text stands in until it is set, and for good if it cannot be."""

    def images() -> list[str] | None:
        task = partial(typeset_lines, maths)
        return outcome(tab.session.drawing.ask(slot, tuple(maths), task, REMEMBERED))

    def build(found: list[str] | None) -> None:
        for k, image in enumerate(found or ()):
            tag("img", src=image, alt="" if k else "; ".join(texts))
        if not found:
            tag("pre", "\n".join(texts), "so-far" + " waiting" * (found is None))

    tab.section(images, build, f"typeset {slot}")


def headline(tab: Tab, answer: Answer, choice: Choice) -> None:
    def build(words: Description) -> None:
        with row("spread"):
            with row():
                tag("h2", choice.title)
                if words.standard:
                    tag("span", words.standard.name, "chip", title="Its name, as a standard model")
            copy_button("Copy as text", "\n".join(words.lines), "quiet")
        _typeset(tab, "maths", words.maths, words.lines)
        if own := words.tabulated:
            names = ", ".join(f"“{name}”" for name in own)
            hint(f"For the values of {names} by group or level, see Constants.").classes("centred")
        _verdict(answer, choice, words)
        symbols = [line["name"] for line in words.constants]
        for caution in words.cautions:
            notice("warning", sentence(advise(caution).text, symbols))

    tab.awaited(partial(described, tab, answer, choice), build, "height: 190px")


def _verdict(answer: Answer, choice: Choice, words: Description) -> None:
    record = answer.records[choice.target]
    if choice.is_pick:
        word, text = str(record.verdict), f"{sentence(words.meaning)} {UPSHOTS[record.verdict]}"
    elif choice.rival:
        word, text = "rival", "These data cannot rule it out. It fits about as well as the pick, "
        text += f"which is {record.verdict}, but may part from it beyond the data."
    else:
        word = "simpler" if words.is_simpler else "longer"
        text = (
            "It is shorter than the pick, which explains the data better for its length."
            if words.is_simpler
            else "It is longer than the pick, and does not fit enough better to be worth that."
        )
        text += f" Only the pick has a verdict: it is {record.verdict}."
    with tag("div", classes="verdict"):
        tag("span", word, f"badge {word}")
        with tag("div"):
            tag("p", text)
            for line in words.closeness:
                hint(line)


def constants_panel(tab: Tab, answer: Answer, choice: Choice) -> None:
    def build(words: Description) -> None:
        if model := words.standard:
            tag("h3", f"As a standard model: {model.name}")
            tag("pre", model.form, "code")
            lines = (model.constants | model.derived).items()
            own = ((name, str(each), each.meaning or "derived") for name, each in lines)
            table(("Quantity", "Value and standard error", "Meaning"), own, (1,))
        _constants(tab, words)
        tag("h3", "The evidence")
        with tag("dl"):
            for title, said in words.sections:
                if said:
                    tag("dt", title)
                    tag("dd", "\n".join(advise(line).text for line in said))

    tab.awaited(partial(described, tab, answer, choice), build, "height: 300px")


def _constants(tab: Tab, words: Description) -> None:
    if not words.constants:
        hint("This formula has no fitted constants.")
        return
    tag("h3", "The constants")
    _typeset(tab, "forms", words.forms, words.template.splitlines())
    keys = {"name": "Constant", "value": "Value"}
    keys |= {"error": "Standard error", "interval": "95% interval"} if words.noise else {}
    numbers = range(1, len(keys))
    keys |= {"unit": "Unit"} if any(each["unit"] for each in words.constants) else {}
    shown = words.constants[:MOST_CONSTANTS]
    table(list(keys.values()), ([each[key] for key in keys] for each in shown), numbers)
    if more := len(words.constants) - len(shown):
        hint(f"The report has {more:,} more.")
    if words.noise:
        hint(f"The errors assume {words.noise}, and that the form is right.")
