"""The command, and the Python, that repeat a run."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from eqseek.data.classes import LABELS
from eqseek.data.input_errors import PREFIX, X_SIGMA, among
from eqseek.data.knowledge import ANY_FUNCTION
from eqseek.data.stated_shape import spelled
from eqseek.expression.definitions import functions_of
from eqseek.expression.operator_choice import spell_operators
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.result.record import DEFAULT_ENGINE, Result

_FLAGS = {"random_state": "seed", "guesses": "guess", "ranges": "range"}


def parameters(result: Result) -> dict[str, Any]:
    """The estimator's, where they are not its defaults."""
    given = result.knowledge.given()
    if result.stop != "fitted" or result.knowledge.holdout:
        given["random_state"] = result.seed
    if result.stop != "fitted":
        given |= {"max_evaluations": max(result.evaluations, 1), "max_size": result.max_size}
        if result.operators != DEFAULT_OPERATORS:
            given["operators"] = spell_operators(result.operators)
        if result.engine != DEFAULT_ENGINE:
            given["engine"] = result.engine
    if result.stop == "fitted" and functions_of(result.operators):
        given["operators"] = "; ".join(each.definition for each in functions_of(result.operators))
    return given | {name: True for name in ("keep_outliers", "guide") if getattr(result, name)}


def command(result: Result, table: str, ignored: Sequence[str]) -> str:
    target = {"target": result.measured} | ({"noise": LABELS} if result.classes else {})
    reading = {name: value for name, value in vars(result.reading).items() if value}
    columns = {} if result.reading.inputs else {"ignore": tuple(ignored)}
    if orders := {axis.order for axis in result.times.values() if axis.order}:
        reading["date_order"] = min(orders)
    return with_flags(
        "fit", table, target | reading | _roles(result) | columns | parameters(result)
    )


def with_flags(command: str, table: str, options: dict[str, Any]) -> str:
    is_like_a_flag = table.startswith("-") and table != "-"
    words = ["eqseek", command, "./" * is_like_a_flag + table]
    for name, value in options.items():
        flag = "--" + _FLAGS.get(name, name).replace("_", "-")
        flag = flag.replace("--", "--no-") if value is False else flag
        texts = spelled(name, value) or _values(value)
        words += [flag] if isinstance(value, bool) else [f"{flag}={text}" for text in texts]
    return " ".join(_quoted(word) for word in words)


def _roles(result: Result) -> dict[str, Any]:
    plain = {role: name for role, name in result.roles.items() if not role.startswith(PREFIX)}
    return plain | {X_SIGMA: among(result.roles)}


def _quoted(word: str) -> str:
    flag, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
    joint = equals if value.startswith("-") else " " * bool(equals)
    return flag + joint + (value and shlex.quote(value))


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, each in value.items():
            ends = each if isinstance(each, tuple) else (each,)
            text = ":".join("" if end is None else str(end) for end in ends)
            yield text if name == ANY_FUNCTION else f"{name}={text}"
    else:
        yield from map(str, value if isinstance(value, tuple) else (value,))


def script(result: Result, parts: Sequence[Result] = ()) -> str:
    """With several targets, `result` stands for the run, and `parts` are the targets' own."""

    def chosen(names: list[str]) -> str:
        return f"table[{names if len(set(names)) > 1 else names[0]!r}]"

    arguments = "".join(f"    {name}={value!r},\n" for name, value in parameters(result).items())
    targets = [each.measured for each in parts or [result]]
    shared = [role for role in result.roles if all(role in each.roles for each in parts)]
    roles = {role: [each.roles[role] for each in parts or [result]] for role in shared}
    rows = "".join(f", {k}={chosen(v)}" for k, v in roles.items() if not k.startswith(PREFIX))
    if errors := ", ".join(f"{k!r}: {chosen(v)}" for k, v in among(roles).items()):
        rows += f", {X_SIGMA}={{{errors}}}"
    used = [*dict.fromkeys(sum(roles.values(), [*result.columns, *targets]))]
    complete = f"table = table.dropna(subset={used!r})\n" * result.reading.drop_missing
    dates = "".join(
        f"table[{name!r}] = pd.to_datetime(table[{name!r}], dayfirst={axis.order == 'dmy'}, "
        f"yearfirst={axis.order == 'ymd'})\n"
        for name, axis in result.times.items()
        if axis.order
    )
    estimator = "SymbolicClassifier" if result.classes else "SymbolicRegressor"
    return (
        "import pandas as pd\n"
        * bool(dates)
        + f"from eqseek import {estimator}\n\n{dates}{complete}"
        f"model = {estimator}(\n{arguments})\n"
        f"model.fit(table[{list(result.columns)!r}], {chosen(targets)}{rows})"
    )
