"""The saved model: a whole `Result` as versioned JSON that a person can read."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args

from msgspec import Meta, Struct, field

from eqseek.data.categories import Category
from eqseek.data.classes import BERNOULLI, Classes
from eqseek.data.input_errors import PREFIX
from eqseek.data.knowledge import Knowledge
from eqseek.data.time_axis import TimeAxis
from eqseek.documents import Kind, Label, as_json, read_file
from eqseek.errors import InputError
from eqseek.expression.definitions import functions_of
from eqseek.expression.operator_choice import select_operators
from eqseek.files import write_atomically
from eqseek.result.equations import Equation, EquationTable
from eqseek.result.plain_unpickler import is_pickle
from eqseek.result.record import (
    DEFAULT_ENGINE,
    ROW_ROLES,
    Ensemble,
    Member,
    Outliers,
    Reading,
    Result,
    RoundsStop,
    Stability,
    Stop,
    Verdict,
)
from eqseek.result.stored_member import (
    Count,
    Spread,
    StoredMember,
    restore_member,
    store_member,
    unless_null,
)

MODEL = Kind("model", 2, "make one with `eqseek fit --out`", "restore it or fit again")
# These hold models. They are named here, so that telling a file's kind imports none of their code.
TARGETS = Kind("targets", 1, MODEL.if_foreign, MODEL.if_damaged)
SYSTEM = Kind("system", 1, "make one with `eqseek dynamics --out`", MODEL.if_damaged)

# What format 1 has words for. Since these never grow, anything new makes a file format 2.
_FORMAT_1_OPERATORS = {
    "+", "-", "*", "/", "**", "neg", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "asin",
    "acos", "atan", "sinh", "cosh", "tanh", "abs", "sign", "erf", "min", "max",
}  # fmt: skip
_FORMAT_1_KNOWLEDGE = {
    "template", "start", "bounds", "shared", "guesses", "require", "forbid", "max_nesting",
    "units", "pure_constants", "noise", "loss", "holdout", "bootstrap",
}  # fmt: skip
_FORMAT_1_NOISES = {"rounding", "additive", "relative", "stated", "weighted", "poisson"}


class _Outliers(Struct, omit_defaults=True):
    rows: list[Count]
    measured: list[float]
    predicted: list[float | None]
    included: StoredMember
    r2: float | None = None


class _Column(Struct, omit_defaults=True):
    name: str
    symbol: str
    range: tuple[float, float] | None = None
    median: float | None = None
    time: TimeAxis | None = None
    category: Category | None = None


class _Model(Label, omit_defaults=True):
    target: str
    columns: Annotated[list[_Column], Meta(min_length=1)]
    verdict: Verdict
    pick: Count
    front: list[StoredMember]
    rows: Count
    seed: int
    evaluations: Count
    seconds: Spread
    stop: Stop
    operators: list[str]
    max_size: Count
    engine: str = DEFAULT_ENGINE
    outliers: _Outliers | None = None
    keep_outliers: bool = False
    guide: bool = False
    knowledge: dict[str, Any] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    bootstrap: Stability | None = None
    ensemble: Ensemble | None = None
    conflicts: tuple[str, ...] = ()
    reading: Reading | None = None
    replayable: bool = True
    classes: Classes | None = None
    per: Literal["trials", "exposure"] | None = None
    separated: bool = False
    joint_root: tuple[tuple[float, ...], ...] = ()


def save_result(result: Result, path: Path) -> None:
    write_atomically(path, encode_result(result))


def encode_result(result: Result) -> bytes:
    front = EquationTable.of(result)
    symbols = front.choose().symbols
    ranges, medians = result.ranges or repeat(None), result.medians or repeat(None)
    times, categories = (map(own.get, result.columns) for own in (result.times, result.categories))
    model = _Model(
        *MODEL.label,
        target=result.target,
        columns=list(map(_Column, result.columns, symbols, ranges, medians, times, categories)),
        verdict=result.verdict,
        pick=result.pick,
        front=[store_member(equation) for equation in front],
        rows=result.rows,
        seed=result.seed,
        evaluations=result.evaluations,
        seconds=result.seconds,
        stop=result.stop,
        operators=sorted(result.operators),
        max_size=result.max_size,
        engine=result.engine,
        outliers=_store_outliers(result.outliers, front.choose()) if result.outliers else None,
        keep_outliers=result.keep_outliers,
        guide=result.guide,
        knowledge=result.knowledge.given(),
        roles=dict(result.roles),
        groups=result.labels,
        units=result.units,
        bootstrap=result.stability,
        ensemble=result.ensemble,
        conflicts=result.conflicts,
        reading=None if result.reading == Reading() else result.reading,
        replayable=result.replayable,
        classes=result.classes,
        per=cast(Any, result.size_role),
        separated=result.is_separated,
        joint_root=result.joint_root,
    )
    model.format = 1 if _suits_format_1(result) else MODEL.format
    return as_json(model)


def _suits_format_1(result: Result) -> bool:
    """Whether a release that knows only that would predict and refit as this one does."""
    return (
        result.operators <= _FORMAT_1_OPERATORS
        and result.knowledge.given().keys() <= _FORMAT_1_KNOWLEDGE
        and not (result.times or result.categories)
        and all(
            member.noise in _FORMAT_1_NOISES
            and not (member.loss or (member.uncertainty and member.uncertainty.extra))
            for member in result.front
        )
    )


def _store_outliers(outliers: Outliers, pick: Equation) -> _Outliers:
    included = store_member(replace(pick, member=outliers.included))
    rows, measured = [*outliers.rows], [*outliers.measured]
    return _Outliers(rows, measured, [*outliers.predicted], included, outliers.r2)


def load_result(path: Path) -> Result:
    data, name = read_file(path), repr(str(path))
    if is_pickle(data):
        raise InputError(f"{name} is not an eqseek model; if it is a pickle, use `eqseek convert`")
    return decode_result(data, name)


def decode_result(data: bytes, name: str) -> Result:
    return MODEL.decode(data, name, _Model, _restore)


def _check(model: _Model) -> None:
    """That its parts agree."""
    columns, count = {column.name for column in model.columns}, len(model.columns)
    if len(columns) < count or len({column.symbol for column in model.columns}) < count:
        raise InputError("two columns have one name")
    if model.pick >= len(model.front):
        raise InputError("the pick is not on the front")
    ranges = sum(column.range is not None for column in model.columns)
    medians = sum(column.median is not None for column in model.columns)
    if {ranges, medians} - {0, count} or len(model.units) not in (0, count + 1):
        raise InputError("the ranges or the units do not match the columns")
    roles = {*ROW_ROLES, *(PREFIX + name for name in columns)}
    if not set(model.roles) <= roles or len(set(model.groups)) < len(model.groups):
        raise InputError("a role is unknown, or two groups have one label")
    if any((member.noise == BERNOULLI) != bool(model.classes) for member in model.front):
        raise InputError("its classes and its kind of noise do not match")
    if model.ensemble:
        _check_ensemble(model.ensemble, count, len(model.front[model.pick].constants))


def _restore(model: _Model) -> Result:
    _check(model)
    columns = tuple(column.name for column in model.columns)
    symbols = [column.symbol for column in model.columns]
    operators = select_operators(model.operators)
    categories = {k: column.category for k, column in enumerate(model.columns) if column.category}
    restore = partial(
        restore_member, symbols=symbols, labels=model.groups,
        functions=functions_of(operators), categories=categories,
    )  # fmt: skip
    return Result(
        columns=columns,
        target=model.target,
        front=tuple(map(restore, model.front)),
        pick=model.pick,
        verdict=model.verdict,
        rows=model.rows,
        seed=model.seed,
        evaluations=model.evaluations,
        seconds=model.seconds,
        stop=model.stop,
        operators=operators,
        max_size=model.max_size,
        engine=model.engine,
        outliers=None if model.outliers is None else _restore_outliers(model.outliers, restore),
        keep_outliers=model.keep_outliers,
        guide=model.guide,
        knowledge=Knowledge.of(model.knowledge),
        roles=model.roles,
        labels=model.groups,
        ranges=tuple(column.range for column in model.columns if column.range),
        medians=tuple(column.median for column in model.columns if column.median is not None),
        times={column.name: column.time for column in model.columns if column.time},
        categories={columns[k]: each for k, each in categories.items()},
        units=model.units,
        stability=model.bootstrap,
        ensemble=model.ensemble,
        conflicts=model.conflicts,
        reading=model.reading or Reading(),
        replayable=model.replayable and model.stop not in get_args(RoundsStop),
        classes=model.classes,
        size_role=model.per,
        is_separated=model.separated,
        joint_root=model.joint_root,
    )


def _check_ensemble(ensemble: Ensemble, columns: int, parameters: int) -> None:
    found = ensemble.discrepancy
    if not ensemble.temperature > 0 or (found and not found.suits(columns, parameters)):
        raise InputError("the ensemble does not match the pick")


def _restore_outliers(stored: _Outliers, restore: Callable[[StoredMember], Member]) -> Outliers:
    if not len(stored.rows) == len(stored.measured) == len(stored.predicted):
        raise InputError("the outliers' rows and values do not match")
    predicted = tuple(unless_null(value, math.nan) for value in stored.predicted)
    included = restore(stored.included)
    return Outliers(tuple(stored.rows), tuple(stored.measured), predicted, included, stored.r2)
