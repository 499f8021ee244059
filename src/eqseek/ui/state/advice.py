"""Messages for people who type no flags: each flag that one suggests becomes a button."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

# What stands for a flag: by itself, and with a value. The latter is also its button's label.
_BARE = {
    "drop-missing": "Leave out incomplete rows",
    "keep-outliers": "Keep outliers",
}
_WITH_COLUMN = {
    "ignore": "Leave out {}",
    "target": "Explain {}",
    "groups": "Group by {}",
    "categories": "Read {} as labels",
    "sigma": "Use {} as error bars",
}
_WITH_WORD = {
    "noise": (r"additive|relative|scatter|poisson|binomial", "Assume {} noise"),
    "missing": (r"none", "No codes for missing values"),
    "date-order": (r"dmy|mdy|ymd", "Read dates as {}"),
}
_PLACES = {
    "inputs": "the role “Input”",
    "states": "the role “State”",
    "target": "the role “Target”",
    "ignore": "the role “Not used”",
    "groups": "the role “Groups”",
    "sigma": "the role “Error bar”",
    "x-sigma": "the role “Error bar”",
    "weights": "the role “Weights”",
    "sample-weight": "the role “Repeats”",
    "sheet": "the “Sheet” menu",
    "units": "each column's “Unit”",
    "json": "the model's file",
    "start": "“Starting values”",
    "range": "“Holds over”",
    "within": "“Stays within”",
    "through": "“Passes through”",
    "missing": "“Codes for missing values”",
}
# A quoted name or cell is passed over, whatever it holds.
_TOKEN = re.compile(
    r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"|(?<![\w-])(?P<verb>pass )?`?(?:fit )?--(?P<flag>[a-z][a-z-]*[a-z])"
)
_IN_PYTHON = re.compile(r'`?(?: or [a-z_]+=(?:True|"\w+"))?')


class Remedy(NamedTuple):
    label: str
    flags: tuple[tuple[str, Any], ...]  # for `Setup.apply`


class Advice(NamedTuple):
    text: str
    remedies: tuple[Remedy, ...] = ()


def advise(message: str, names: Sequence[str] = ()) -> Advice:
    """`names` are the table's columns. Flags that follow one another are one remedy."""
    text, remedies, at, last_end = "", list[Remedy](), 0, -1
    while match := _TOKEN.search(message, at):
        if not (flag := match["flag"]):
            text, at = text + message[at : match.end()], match.end()
            continue
        remedy, end = _remedy(flag, message, match.end(), names)
        if remedy and last_end == at == match.start() - 1:
            before = remedies.pop()
            text = text.removesuffix(f"“{before.label}”")
            label = f"{before.label}, {remedy.label[0].lower()}{remedy.label[1:]}"
            remedy = Remedy(label, before.flags + remedy.flags)
        else:
            text += message[at : match.start()] + "choose " * bool(match["verb"])
        remedies += [remedy] if remedy else []
        plain = _PLACES.get(flag, f"“{flag.replace('-', ' ').capitalize()}”")
        text += f"“{remedy.label}”" if remedy else plain
        at = tail.end() if (tail := _IN_PYTHON.match(message, end)) else end
        last_end = at if remedy else -1
    return Advice(text + message[at:], tuple(dict.fromkeys(remedies)))


def leaving_out(name: str, place: int) -> Remedy:
    return Remedy(_WITH_COLUMN["ignore"].format(name), (("ignore", place),))


def sentence(text: str, symbols: Collection[str] = ()) -> str:
    """A message as prose. One that begins with a symbol, as in `k is at its bound`, keeps it."""
    first = text.partition(" ")[0]
    is_word = first.isalpha() and (len(first) > 2 or first in ("a", "an", "in", "it", "no", "on"))
    is_word = is_word and first not in symbols  # `a` and `A` may be two constants
    return (text[:1].upper() if is_word else text[:1]) + text[1:] + "." * (text[-1:] not in ".?")


def _remedy(flag: str, message: str, at: int, names: Sequence[str]) -> tuple[Remedy | None, int]:
    """And where the flag's value ends."""
    key, rest = flag.replace("-", "_"), message[at + 1 :]
    if flag in _BARE:
        return Remedy(_BARE[flag], ((key, True),)), at
    if flag in _WITH_WORD and (word := re.match(rf"(?:{_WITH_WORD[flag][0]})\b", rest)):
        return Remedy(_WITH_WORD[flag][1].format(word[0]), ((key, word[0]),)), at + 1 + word.end()
    said = [k for k, name in enumerate(names) if name in rest or shlex.quote(name) in rest]
    values: dict[str, tuple[str, Any]] = {}
    if flag in _WITH_COLUMN:
        values = {names[k]: (_WITH_COLUMN[flag].format(names[k]), k) for k in said}
    elif flag == "x-sigma":
        values = {
            f"{names[i]}={names[k]}": (f"Use {names[k]} as error bars of {names[i]}", (i, k))
            for i in said
            for k in said
        }
    for value in sorted(values, key=len, reverse=True):
        for spelt in (shlex.quote(value), value):
            if re.match(re.escape(spelt) + r"(?!\w)", rest):
                label, own = values[value]
                return Remedy(label, ((key, own),)), at + 1 + len(spelt)
    return None, at
