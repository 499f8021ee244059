"""A saved system: a model file whose formulas are equations, with the fields that those need."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from eqseek.documents import Label, as_json, plain, read_file
from eqseek.dynamics.record import SystemResult, Trajectories
from eqseek.errors import InputError
from eqseek.files import write_atomically
from eqseek.result.model_file import MODEL, SYSTEM, decode_result, encode_result


class _Header(Label):
    states: Annotated[tuple[str, ...], Meta(min_length=1)]
    measured: tuple[str, ...]
    order: Annotated[int, Meta(ge=1, le=2)]
    start_time: float | None
    cautions: tuple[str, ...]
    front: list[dict[str, Any]]
    pick: Annotated[int, Meta(ge=0)]


class _Formulas(Struct):
    equations: dict[str, str]
    starts: dict[str, str]
    trajectories: dict[str, Any]


def save_system(result: SystemResult, path: Path) -> None:
    write_atomically(path, encode_system(result))


def _members(document: dict[str, Any]) -> list[dict[str, Any]]:
    """The front, and then the rivals."""
    evidence = document["front"][document["pick"]].get("evidence") or {}
    return [*document["front"], *evidence.get("rivals", ())]


def encode_system(result: SystemResult) -> bytes:
    document, count = msgspec.json.decode(encode_result(result.record)), len(result.states)
    for member, each in zip(_members(document), (*result.front, *result.front.rivals), strict=True):
        texts, own = each.named(is_verbatim=True), plain(each.trajectories)
        known = [result.states[k] for k in own.pop("known")]
        rest = {key: member.pop(key) for key in list(member)}
        del rest["formula"]
        member["equations"] = dict(zip(result.states, texts, strict=False))
        member |= {
            "starts": dict(zip(known, texts[count:], strict=True)),
            **rest,
            "trajectories": own,
        }
    for key in ("kind", "format", "target"):
        del document[key]
    header = {
        name: getattr(result, name)
        for name in ("states", "measured", "order", "start_time", "cautions")
    }
    return as_json(dict(zip(("kind", "format"), SYSTEM.label, strict=True)) | header | document)


def load_system(path: Path) -> SystemResult:
    return decode_system(read_file(path), repr(str(path)))


def decode_system(data: bytes, name: str) -> SystemResult:
    header, document, trajectories = SYSTEM.decode(data, name, dict[str, Any], _as_model)
    record = decode_result(msgspec.json.encode(document), name)
    result = SystemResult(
        record,
        trajectories,
        header.states,
        header.measured,
        header.order,
        header.start_time,
        header.cautions,
    )
    try:
        _check(result)
    except ValueError as error:
        raise InputError(f"{name} is damaged ({error}); {SYSTEM.if_damaged}") from None
    return result


def _as_model(document: dict[str, Any]) -> tuple[_Header, dict[str, Any], tuple[Trajectories, ...]]:
    header, trajectories = msgspec.convert(document, _Header), []
    try:
        members = _members(document)
    except (IndexError, AttributeError, TypeError):
        raise ValueError("the pick is not on the front") from None
    for member in members:
        own = msgspec.convert(member, _Formulas)
        if set(own.equations) != set(header.states) or not set(own.starts) <= set(header.states):
            raise ValueError("the equations do not match the states")
        texts = [*(own.equations[name] for name in header.states), *own.starts.values()]
        member["formula"] = " + ".join(f"({text})" for text in texts)
        known = [header.states.index(name) for name in own.starts]
        trajectories.append(msgspec.convert(own.trajectories | {"known": known}, Trajectories))
    label = dict(zip(("kind", "format"), MODEL.label, strict=True))
    return header, document | label | {"target": "rates"}, tuple(trajectories)


def _check(result: SystemResult) -> None:
    record, count = result.record, len(result.states)
    if record.columns[:-1][:count] != result.states or not record.ranges:
        raise ValueError("the states do not match the columns")
    if record.roles.keys() - {"groups"}:  # a role's name is written into the code that replays it
        raise ValueError("a role is unknown")
    for each in (*result.front, *result.front.rivals):
        own, shape = each.trajectories, (count, len(each.system.constants))
        lines = [
            own.r2_by_state,
            own.floors,
            own.shares,
            *own.conserved,
            *(run.start for run in own.runs),
        ]
        is_shaped = all(
            np.shape(run.slopes) == shape and np.shape(run.root) == (count, count)
            for run in own.runs
        )
        if not (own.runs and is_shaped and {*map(len, lines)} == {count}):
            raise ValueError("the trajectories do not match the states")
        if own.known and (
            result.start_time is None or any(f.columns for f in each.system.starts.values())
        ):
            raise ValueError("a known start has no time, or reads a column")
