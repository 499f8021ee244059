"""The options that the page offers. Each is a flag of `eqseek fit` or `eqseek dynamics`.

No other argument can come from the browser, and none of these names a file or an address.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, Literal, NamedTuple

from eqseek.data.knowledge import NOISES
from eqseek.errors import InputError
from eqseek.extras import require
from eqseek.result.record import DEFAULT_ENGINE
from eqseek.run.engines import ENGINES

Task = Literal["formula", "classes", "dynamics"]
# A list's entries are separated by semicolons, or by lines.
Kind = Literal["text", "list", "lines", "number", "whole", "switch", "choice", "columns"]

FORMULA: tuple[Task, ...] = ("formula",)
STATIC: tuple[Task, ...] = ("formula", "classes")
MEASURED: tuple[Task, ...] = ("formula", "dynamics")
SYSTEM: tuple[Task, ...] = ("dynamics",)
EVERY: tuple[Task, ...] = ("formula", "classes", "dynamics")
_ENGINE_NAMES = {
    DEFAULT_ENGINE: ("Search", ""),
    "selftrain": ("Self-trained network", "neural"),
    "ppo": ("Language model, trained by PPO", "llm"),
}


class Option(NamedTuple):
    name: str  # the command's parameter
    label: str
    kind: Kind
    hint: str
    tasks: tuple[Task, ...] = EVERY
    default: Any = ""
    choices: tuple[tuple[Any, str], ...] = ()

    def read(self, value: Any) -> Any:
        """As the flag would give it."""
        if self.kind == "choice" and value not in dict(self.choices):
            raise InputError(f"“{self.label}” has no choice {value!r}; take one from its menu")
        if self.kind in ("switch", "choice", "columns"):
            return list(map(str, value)) if self.kind == "columns" else value
        text = str(value).strip()
        if self.kind in ("list", "lines"):
            parts = text.replace(";", "\n").splitlines()
            return [part.strip() for part in parts if part.strip()]
        try:
            return {"number": float, "whole": int}.get(self.kind, str)(text)
        except ValueError:
            wanted = "a whole number" if self.kind == "whole" else "a number"
            raise InputError(f"“{self.label}” has {text!r}; give {wanted}") from None


def _engines() -> Iterable[tuple[str, str]]:
    """Only those that ship with eqseek: a further name could be a folder, or on the Hub."""
    for name, (label, extra) in _ENGINE_NAMES.items():
        with suppress(InputError):
            if extra:
                require(extra)
            if name in ENGINES:
                yield name, label


def _columns(name: str, label: str, hint: str) -> Option:
    return Option(name, label, "columns", hint, STATIC, ())


def _switch(name: str, label: str, hint: str, tasks: tuple[Task, ...] = EVERY) -> Option:
    return Option(name, label, "switch", hint, tasks, name == "catalogue")


def _choice(name: str, label: str, hint: str, tasks: Any, choices: Iterable[Any]) -> Option:
    pairs = tuple(each if isinstance(each, tuple) else (each, each) for each in choices)
    return Option(name, label, "choice", hint, tasks, pairs[0][0], pairs)


@cache
def groups() -> dict[str, tuple[Option, ...]]:
    orders = [("", "As the dates show"), ("dmy", "Day, month, year")]
    orders += [("mdy", "Month, day, year"), ("ymd", "Year, month, day")]
    rates = [(1, "First: rates of change"), (2, "Second: accelerations")]
    more = "The network engines need eqseek's neural or llm extra"
    return {
        "Model": (
            Option("template", "Template", "text", "Such as a*exp(-k*x), or a*f(x)", STATIC),
            Option("template", "Equations", "lines", "One on each line: S' = -b*S*I", SYSTEM),
            _choice("order", "Order", "Of the differential equations", SYSTEM, rates),
            Option("start", "Starting values", "list", "Of its constants: k=0.5, a=10"),
            Option("bounds", "Bounds", "list", "On its constants: k=0:1, a=0:"),
            Option("shared", "Shared by all groups", "list", "Constants' names, or auto", STATIC),
            Option("guesses", "Guesses", "list", "Formulas to start from: a*x; b/x", STATIC),
            Option("derived", "Derived quantities", "list", "Such as t_half = log(2)/k"),
            _switch("catalogue", "Let standard models compete", "Such as Hill's", STATIC),
        ),
        "Constraints": (
            _columns("increasing", "Rises with", "It never falls as these inputs grow"),
            _columns("decreasing", "Falls with", "It never rises as these inputs grow"),
            _columns("convex", "Convex in", "Its slope never falls"),
            _columns("concave", "Concave in", "Its slope never rises"),
            _columns("asymptote", "Levels off with", "It tends to a limit"),
            _columns("require", "Must use", "Inputs that the formula must read"),
            _columns("odd", "Odd in", "A change of sign negates it"),
            _columns("even", "Even in", "A change of sign leaves it as it is"),
            Option("within", "Stays within", "text", "Such as 0:1, or 0: for positive", STATIC),
            Option("through", "Passes through", "list", "A point, such as x=0,y=0", FORMULA),
            Option("ranges", "Holds over", "list", "Such as x=0:100. Else the data's", STATIC),
            Option("operators", "Operators", "list", "Such as + - * / exp, or default -trig"),
            Option("max_size", "Largest size", "whole", "Numbers, variables and operators"),
            Option("max_nesting", "Deepest nesting", "list", "Of functions in functions", STATIC),
            _switch("pure_constants", "No constant has a unit", "It needs the columns' units"),
        ),
        "Noise and tests": (
            _choice("noise", "Noise", "How measurements scatter", FORMULA, NOISES),
            _choice("noise", "Noise", "How measurements scatter", SYSTEM, NOISES[:3]),
            Option("loss", "Loss", "text", "huber, cauchy, absolute, quantile:0.9, max", FORMULA),
            Option("tolerance", "Tolerance", "number", "The shortest formula this close", FORMULA),
            Option("class_weight", "Class weights", "list", "balanced, or yes=5", ("classes",)),
            Option("holdout", "Share held back", "number", "To test on, such as 0.2", STATIC),
            Option("bootstrap", "Resamples", "whole", "Searches again on each", STATIC),
            _switch("keep_outliers", "Keep outliers", "Set no row aside", MEASURED),
        ),
        "Search": (
            Option("time_limit", "Time limit", "number", "In seconds. Default: 10"),
            Option("max_evaluations", "Formulas to try", "whole", "With a seed, it repeats"),
            Option("seed", "Seed", "whole", "Default: a fresh one"),
            Option("jobs", "Cores", "whole", "Default: all"),
            _choice("engine", "Engine", more, STATIC, _engines()),
        ),
        "Reading": (
            _switch("drop_missing", "Leave out incomplete rows", "Else they are refused", STATIC),
            Option("missing", "Codes for missing values", "list", "Such as -999, or none"),
            _choice("date_order", "Order of dates", "For dates such as 01/02/2024", EVERY, orders),
        ),
    }


def offered(task: Task) -> list[Option]:
    return [option for group in groups().values() for option in group if task in option.tasks]


def changed(values: Mapping[Option, Any], task: Task) -> dict[Option, Any]:
    """Those that are not at their defaults."""
    own = {option: values.get(option, option.default) for option in offered(task)}
    plain = {o: v.strip() if isinstance(v, str) else v for o, v in own.items()}
    return {option: value for option, value in plain.items() if value != option.default}
