"""The saved model: a whole `Result` as versioned JSON that a person can read."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from eqseek.errors import InputError
from eqseek.export.equations import Equation, Front
from eqseek.expression.operators import select_operators
from eqseek.expression.parser import parse
from eqseek.files import write_atomically
from eqseek.scoring.result import DEFAULT_ENGINE, Member, NoiseKind, Outliers, Result, Stop, Verdict

KIND, FORMAT = "eqseek-model", 1

_Count = Annotated[int, Meta(ge=0)]
_Spread = Annotated[float, Meta(ge=0)]


# JSON has no infinity or NaN. They are written as null, hence each `| None`.
class _Constant(Struct):
    value: float
    stderr: _Spread | None


class _Member(Struct):
    formula: str
    constants: dict[str, _Constant]
    r2: float | None
    rmse: _Spread | None
    description_length: float | None
    noise: NoiseKind


class _Outliers(Struct):
    rows: list[_Count]
    measured: list[float]
    predicted: list[float | None]
    included: _Member


class _Column(Struct):
    name: str
    symbol: str


class _Label(Struct):
    kind: str
    format: int


class _Model(_Label):
    target: str
    columns: Annotated[list[_Column], Meta(min_length=1)]
    verdict: Verdict
    pick: _Count
    front: list[_Member]
    rows: _Count
    seed: int
    evaluations: _Count
    seconds: _Spread
    stop: Stop
    operators: list[str]
    max_size: _Count
    engine: str = DEFAULT_ENGINE
    outliers: _Outliers | None = None
    keep_outliers: bool = False


def save_result(result: Result, path: Path) -> None:
    front = Front.of(result)
    model = _Model(
        kind=KIND,
        format=FORMAT,
        target=result.target,
        columns=list(map(_Column, result.columns, front.choose().symbols)),
        verdict=result.verdict,
        pick=result.pick,
        front=[_store(equation) for equation in front],
        rows=result.rows,
        seed=result.seed,
        evaluations=result.evaluations,
        seconds=result.seconds,
        stop=result.stop,
        operators=sorted(result.operators),
        max_size=result.max_size,
        engine=result.engine,
        outliers=result.outliers and _store_outliers(result.outliers, front.choose().symbols),
        keep_outliers=result.keep_outliers,
    )
    write_atomically(path, msgspec.json.format(msgspec.json.encode(model, enc_hook=_plain)) + b"\n")


def _plain(scalar: object) -> object:
    """NumPy's scalars, which pass for Python's everywhere else."""
    return scalar.item()  # type: ignore[attr-defined]


def _store(equation: Equation) -> _Member:
    member = equation.member
    constants = {name: _Constant(c.value, c.stderr) for name, c in equation.constants.items()}
    return _Member(
        equation.form, constants, member.r2, member.rmse, member.description_length, member.noise
    )


def _store_outliers(outliers: Outliers, symbols: tuple[str, ...]) -> _Outliers:
    included = _store(Equation(outliers.included, symbols))
    return _Outliers([*outliers.rows], [*outliers.measured], [*outliers.predicted], included)


def load_result(path: Path) -> Result:
    name = repr(str(path))
    try:
        data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; check the path") from None
    if KIND.encode() not in data:
        raise InputError(f"{name} is not an eqseek model; make one with `eqseek fit --out`")
    try:
        label = msgspec.json.decode(data, type=_Label)
        if label.format <= FORMAT:
            return _restore(msgspec.json.decode(data, type=_Model))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged ({error}); restore it or fit again") from None
    raise InputError(f"{name} has model format {label.format}, which is newer; upgrade eqseek")


def _restore(model: _Model) -> Result:
    columns = tuple(column.name for column in model.columns)
    symbols = [column.symbol for column in model.columns]
    if (model.kind, model.format) != (KIND, FORMAT):
        raise InputError("its kind or format is unknown")
    if len(set(columns)) < len(columns) or len(set(symbols)) < len(symbols):
        raise InputError("two columns have one name")
    if model.pick >= len(model.front):
        raise InputError("the pick is not on the front")
    return Result(
        columns=columns,
        target=model.target,
        front=tuple(_restore_member(member, symbols) for member in model.front),
        pick=model.pick,
        verdict=model.verdict,
        rows=model.rows,
        seed=model.seed,
        evaluations=model.evaluations,
        seconds=model.seconds,
        stop=model.stop,
        operators=select_operators(model.operators),
        max_size=model.max_size,
        engine=model.engine,
        outliers=None if model.outliers is None else _restore_outliers(model.outliers, symbols),
        keep_outliers=model.keep_outliers,
    )


def _restore_outliers(stored: _Outliers, symbols: list[str]) -> Outliers:
    if not len(stored.rows) == len(stored.measured) == len(stored.predicted):
        raise InputError("the outliers' rows and values do not match")
    predicted = tuple(_or(value, math.nan) for value in stored.predicted)
    included = _restore_member(stored.included, symbols)
    return Outliers(tuple(stored.rows), tuple(stored.measured), predicted, included)


def _restore_member(stored: _Member, symbols: list[str]) -> Member:
    constants = list(stored.constants.values())
    # Parsed with each constant's place as its value, the formula tells in what order it uses them.
    places = {name: float(place) for place, name in enumerate(stored.constants)}
    formula = parse(stored.formula, symbols, places)
    order = [int(place) for place in formula.constants]
    if sorted(order) != list(range(len(constants))) or places.keys() & set(symbols):
        raise InputError("a formula and its constants do not match")
    return Member(
        formula=formula.with_constants(constants[place].value for place in order),
        stderrs=tuple(_or(constants[place].stderr, math.inf) for place in order),
        r2=_or(stored.r2, -math.inf),
        rmse=_or(stored.rmse, math.inf),
        description_length=_or(stored.description_length, math.inf),
        noise=stored.noise,
    )


def _or(value: float | None, otherwise: float) -> float:
    return otherwise if value is None else value
