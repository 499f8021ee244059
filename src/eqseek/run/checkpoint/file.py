"""The checkpoint: a `Memory` and what it belongs to, as versioned JSON that a person can read."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from eqseek.data.dataset import MOST_COLUMNS
from eqseek.documents import Kind, Label, as_json
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import SUBSCRIPTED, level_slots, lookups
from eqseek.expression.names import constant_names, symbols_for, unnamed
from eqseek.expression.parser import names_in
from eqseek.expression.stored_lookups import Levels, parse_stored
from eqseek.expression.text import to_text
from eqseek.model.model import Candidate, Model
from eqseek.run.checkpoint.memory import Memory, SampleRows
from eqseek.search.subproblems.views import ViewMemory

CHECKPOINT = Kind("checkpoint", 1, "choose another path", "delete it to start afresh")

Count = Annotated[int, Meta(ge=0, le=2**53)]


class Identity(Struct):
    """What a run must share with a checkpoint to go on from it."""

    target: str
    columns: list[str]
    rows: Count
    sha256: str
    settings: dict[str, Any]


class _Formula(Struct, omit_defaults=True):
    formula: str
    constants: dict[str, float]
    description_length: float | None = None
    groups: dict[str, list[float]] | None = None  # the values of those that differ by group
    lookups: dict[str, Levels] | None = None


class _Part(Struct):
    columns: Annotated[int, Meta(ge=0, le=2 * MOST_COLUMNS)]
    formulas: list[_Formula]


class _Sample(Struct):
    rows: Count
    added: tuple[Count, ...]
    hidden: tuple[Count, ...]


class _Checkpoint(Label, rename={"parts": "turns"}):
    run: Identity
    seed: Annotated[int, Meta(ge=0)]
    evaluations: Count
    seconds: Annotated[float, Meta(ge=0)]
    found_at: Count
    front: list[_Formula]
    leads: list[_Formula]
    sample: _Sample
    chains: tuple[Count, ...]
    parts: list[_Part]


def encode(run: Identity, seed: int, memory: Memory) -> bytes:
    symbols = symbols_for(run.columns)
    front = [_store(f, symbols, n) for f, n in zip(memory.front, memory.lengths, strict=True)]
    leads = [_store(formula, symbols) for formula in memory.leads]
    parts = [_Part(k, [_store(f, unnamed(k)) for f in found]) for k, found in memory.parts]
    stored = _Checkpoint(
        *CHECKPOINT.label, run, seed, memory.evaluations, memory.seconds, memory.found_at,
        front, leads, _Sample(*memory.rows), memory.chains, parts,
    )  # fmt: skip
    return as_json(stored)


def decode(content: bytes, name: str) -> tuple[Identity, int, Memory]:
    """The run that it belongs to, its seed, and what it had found."""
    return CHECKPOINT.decode(content, name, _Checkpoint, lambda s: (s.run, s.seed, _memory(s)))


def _memory(stored: _Checkpoint) -> Memory:
    symbols, sample, leads = symbols_for(stored.run.columns), stored.sample, []
    for lead in stored.leads:
        with suppress(InputError):  # a raw candidate may be longer than the parser takes
            leads.append(_restore(lead, symbols))
    return Memory(
        stored.evaluations, stored.seconds, stored.found_at,
        tuple(_with_groups(each, symbols) for each in stored.front),
        tuple(each.description_length or 0.0 for each in stored.front), tuple(leads),
        SampleRows(sample.rows, sample.added, sample.hidden), stored.chains,
        tuple(map(_part, stored.parts)),
    )  # fmt: skip


def _part(stored: _Part) -> ViewMemory:
    symbols = unnamed(stored.columns)
    return ViewMemory(stored.columns, tuple(_restore(each, symbols) for each in stored.formulas))


def _store(found: Candidate, symbols: Sequence[str], length: float | None = None) -> _Formula:
    model = found if isinstance(found, Model) else Model(found)
    names = constant_names(len(model.unknowns), symbols)
    inner, pairs = (
        level_slots(model.formula),
        enumerate(zip(names, model.formula.constants, strict=True)),
    )
    constants = {name: value for slot, (name, value) in pairs if slot not in inner}
    own = lookups(model.formula)
    levels = {names[e.free[0]]: Levels(e.edges, e.values, e.is_pinned) for e in own} or None
    groups = {names[slot]: [*model.by_group[slot]] for slot in model.local} or None
    return _Formula(to_text(model.formula, symbols, names), constants, length, groups, levels)


def _with_groups(stored: _Formula, symbols: Sequence[str]) -> Candidate:
    formula, groups = _restore(stored, symbols), stored.groups
    names = [n for n in names_in(SUBSCRIPTED.sub("0", stored.formula)) if n in stored.constants]
    if not (groups and groups.keys() <= {*names}):
        return formula
    inner = level_slots(formula)
    slots = dict(
        zip(names, (k for k in range(len(formula.constants)) if k not in inner), strict=True)
    )
    own = {slots[name]: line for name, line in groups.items()}
    lines = (own.get(slot, value) for slot, value in enumerate(formula.constants))
    table = np.column_stack(np.broadcast_arrays(*lines))
    if not len(table):
        raise InputError("a constant has no values")
    return Model(formula).with_table(table, list(own))


def _restore(stored: _Formula, symbols: Sequence[str]) -> Formula:
    def levels(name: str, _: int) -> Levels:
        if name not in (stored.lookups or {}):
            raise InputError(f"the lookup {name} has no values")
        return (stored.lookups or {})[name]

    return parse_stored(stored.formula, symbols, stored.constants, levels)
