"""Reads a template of equations: rates, known starts, and names for numbers or columns."""

from __future__ import annotations

import difflib
import logging
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from eqseek.data.knowledge import Knowledge
from eqseek.dynamics.courses import MOST_STATES, TimeCourses, velocity_name
from eqseek.dynamics.system import NamedConstant, System
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.names import FUNCTIONS, symbols_for
from eqseek.expression.parser import MAX_LENGTH, names_in, parse
from eqseek.expression.user_functions import Functions
from eqseek.model.model import Model
from eqseek.model.template_reader import read_template
from eqseek.model.templates import Template

_NAME = r"[^\W\d]\w*"
_PRIMED = re.compile(rf"({_NAME})\s*('+)")
_LEIBNIZ = re.compile(rf"d(\^?2|\*\*2)? *\(?({_NAME})\)? */ *d *[^\W\d]\w*?(?:\^2|\*\*2)?")
_START = re.compile(rf"({_NAME})\s*('?)\s*\(\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*\)")
_SIDES = re.compile(r"([^=<>]*)=(?!=)(.*)")
_HOW = "write a rate as x' = -k*x, a start as x(0) = 1, or a name as N = 763"


@dataclass(frozen=True)
class SystemTemplate:
    """`whole` is the sum of the rates and the known starts, over the time courses' symbols.

    Its `calls`, `functions` and `arguments` describe the unknown functions. A state whose rate is
    left open has one of its own, over the states and the inputs.
    """

    whole: Template
    count: int  # of states
    known: tuple[int, ...]  # the states whose starts are given
    start_time: float | None

    @property
    def started(self) -> list[bool]:
        """For each named constant, whether the user gave it a start."""
        return [unknown.started for unknown in self.whole.form.unknowns]

    @property
    def form(self) -> System:
        """With each call of an unknown function as a further column, after the symbols."""
        return self._split(self.whole.form)

    def fill(self, bodies: Mapping[str, Formula], values: Iterable[float] | None = None) -> System:
        """With a formula over its arguments for each unknown function, and the named constants."""
        return self._split(self.whole.fill(bodies, values))

    def _split(self, model: Model) -> System:
        described = [NamedConstant(each.name, each.low, each.high) for each in model.unknowns]
        return System.of_sum(model.formula, self.count, self.known, described)


@dataclass
class _Lines:
    """The right sides, by the names on the left."""

    rates: dict[str, str] = field(default_factory=dict)
    starts: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    times: set[float] = field(default_factory=set)


def as_lines(template: str | Iterable[str] | None) -> str | None:
    """A user's equations as one text, with semicolons between them."""
    if template is None:
        return None
    given = (
        [template]
        if isinstance(template, str) or not isinstance(template, Iterable)
        else [*template]
    )
    if not all(isinstance(each, str) for each in given):
        raise InputError(f'the template is {template!r}; give a list of texts such as "x\' = -k*x"')
    lines = (line.strip() for each in given for line in re.split("[;\n]", each))
    return "; ".join(filter(None, lines)) or None


def read_system(
    courses: TimeCourses, known: Knowledge, order: int, functions: Functions
) -> tuple[SystemTemplate, TimeCourses]:
    """The template; and the time courses, which are of order 1, with just its states."""
    spelt = dict(zip(symbols_for(courses.symbols), courses.symbols, strict=True))
    symbols = list(spelt)
    columns, driving = symbols[: len(courses.states)], symbols[len(courses.states) :]
    lines = _resolved(_read_lines(known.template or ""), symbols)
    read = {name for text in lines.rates.values() for name in names_in(text)}
    kept = [name for name in columns if name in {*lines.rates, *lines.starts, *read}]
    open_ = [name for name in kept if name not in lines.rates]
    if order == 2:
        lines.rates |= {name: velocity_name(name) for name in open_}
        open_ = [velocity_name(name) for name in open_]
    states = list(dict.fromkeys([*kept, *lines.rates, *open_]))
    _check_states(lines, states, kept, columns, driving)
    arguments = ", ".join([*states, *driving[:-1]])
    lines.rates |= {name: f"f_{name}_({arguments})" for name in open_}
    given = sorted(map(states.index, lines.starts))
    parts = [*(lines.rates[name] for name in states), *(lines.starts[states[k]] for k in given)]
    text, idle = " + ".join(f"({part})" for part in parts), [n for n in columns if n not in kept]
    # With every state and the time in it, only an idle column can be what a typing error meant.
    probe = " + ".join([text, *states, driving[-1]])
    read_template(probe, [*states, *driving, *idle], driving[-1], known, functions)
    whole = read_template(
        text + f" + {driving[-1]}", [*states, *driving], driving[-1], known, functions
    )
    whole = replace(whole, form=replace(whole.form, formula=whole.form.formula.split()[1][0]))
    template = SystemTemplate(whole, len(states), tuple(given), min(lines.times, default=None))
    if any(start.columns for start in template.form.starts.values()):
        raise InputError(
            "a start reads a state, an input or the time; give it in numbers and constants"
        )
    for name in idle:
        logging.getLogger("eqseek").warning(
            "left out %r, which the template does not name", spelt[name]
        )
    courses = courses.with_states([spelt.get(name, name) for name in states])
    half = len(states) // 2
    velocities = [lines.rates[name].strip() for name in states[:half]]
    is_second = (
        velocities == states[half:] and [*courses.measured] == [True] * half + [False] * half
    )
    return template, replace(courses, order=1 + is_second)


def _read_lines(template: str) -> _Lines:
    lines = _Lines()
    for line in template.split("; "):
        plain = unicodedata.normalize("NFKC", line).translate({0x2032: "'", 0x2019: "'"})
        if not (sides := _SIDES.fullmatch(plain)):
            raise InputError(f"{line!r} in the template is not an equation; {_HOW}")
        left, right = sides[1].strip(), _PRIMED.sub(_as_velocity, sides[2])
        _check_syntax(line, " " * (sides.end(1) + 1) + right)
        if found := _START.fullmatch(left):
            lines.times.add(float(found[3]))
            _enter(lines.starts, velocity_name(found[1]) if found[2] else found[1], right)
        elif (derivative := _derivative(left)) and derivative[1] <= 2:
            name, order = derivative
            if order == 2:
                _enter(lines.rates, name, velocity_name(name))
            _enter(lines.rates, name if order == 1 else velocity_name(name), right)
        elif left.isidentifier():
            _enter(lines.names, left, right.strip())
        else:
            raise InputError(f"the left side of {line!r} is not understood; {_HOW}")
    if len(lines.times) > 1:
        raise InputError("the template gives starts at several times; give them all at one")
    if not lines.rates:
        raise InputError(f"the template gives no rate; {_HOW}")
    return lines


def _as_velocity(found: re.Match[str]) -> str:
    return velocity_name(found[1]) + found[2][1:]


def _derivative(left: str) -> tuple[str, int] | None:
    if found := _PRIMED.fullmatch(left):
        return found[1], len(found[2])
    return (found[2], 1 + bool(found[1])) if (found := _LEIBNIZ.fullmatch(left)) else None


def _check_syntax(line: str, right: str) -> None:
    """Line by line, so that an error can say where it is."""
    try:
        parse(right, [n for n in names_in(right) if n not in FUNCTIONS], None, lambda _, a: a[0])
    except InputError as error:
        raise InputError(f"in {line!r}: {error}") from None


def _enter(entries: dict[str, str], name: str, text: str) -> None:
    if name in entries:
        raise InputError(f"the template gives {name!r} twice; keep one")
    entries[name] = text


def _resolved(lines: _Lines, symbols: Sequence[str]) -> _Lines:
    """With each name replaced by what it stands for, and each state by the column that shows it."""
    aliases, meanings = dict[str, str](), dict[str, str]()
    for name, text in lines.names.items():
        if name in symbols and text in lines.rates and text not in symbols:
            aliases |= {text: name, velocity_name(text): velocity_name(name)}
        elif name in lines.rates and text in symbols and name not in symbols:
            aliases |= {name: text, velocity_name(name): velocity_name(text)}
        elif name in (*symbols, *lines.rates):
            raise InputError(
                f"the template sets {name!r} equal to a formula; give its rate as {name}' = ..., "
                "or set a column equal to the one state that it measures"
            )
        else:
            meanings[name] = f"({text})"
    if "t" not in (*symbols, *lines.rates, *lines.names):
        aliases["t"] = symbols[-1]

    def replaced(text: str, by: Mapping[str, str]) -> str:
        return re.sub(rf"(?<![\w.]){_NAME}", lambda found: by.get(found[0], found[0]), text)

    def expanded(text: str) -> str:
        for _ in range(len(meanings) + 1):
            if (longer := replaced(text, meanings)) == text:
                return replaced(text, aliases)
            if len(text := longer) > MAX_LENGTH:
                break
        raise InputError(
            "a name in the template is defined by itself, or is too long; write it out"
        )

    found = _Lines(times=lines.times)
    for entries, given in ((found.rates, lines.rates), (found.starts, lines.starts)):
        for name, text in given.items():
            _enter(entries, aliases.get(name, name), expanded(text))
    return found


def _check_states(
    lines: _Lines, states: list[str], kept: list[str], columns: list[str], driving: list[str]
) -> None:
    """Any unknown name is a state that was not measured, so a mistyped column passes for one."""
    for name in (name for name in states if name in (*driving, *FUNCTIONS, "pi")):
        what = "an input or the time" if name in driving else "the name of a function or a number"
        raise InputError(
            f"the template gives a rate for {name!r}, which is {what}; rename or drop it"
        )
    for name in (name for name in lines.starts if name not in states):
        raise InputError(f"the template gives a start for {name!r}, but no rate; add {name}' = ...")
    idle = {name.casefold(): name for name in columns if name not in kept}
    for name in (name for name in states if name not in kept and not name.endswith("_dot")):
        for close in difflib.get_close_matches(name.casefold(), idle, n=1, cutoff=0.75):
            raise InputError(
                f"{name!r} in the template is not a column; did you mean {idle[close]!r}? If it is "
                "a state that was not measured, rename it or leave that column out"
            )
    if not kept:
        raise InputError(
            f"no state of the template is a column ({', '.join(columns[:12])}); use their names, "
            f"or say which state a column measures, as in {columns[0]} = {states[0]}"
        )
    if len(states) > MOST_STATES:
        raise InputError(f"the template has {len(states)} states; use at most {MOST_STATES}")
