"""The checkpoint: a `Memory` and what it belongs to, as versioned JSON that a person can read."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct

from eqseek.data.dataset import MOST_COLUMNS
from eqseek.documents import Kind, Label, as_json
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.names import constant_names, symbols_for, unnamed
from eqseek.expression.parser import parse
from eqseek.expression.text import to_text
from eqseek.run.checkpoint.memory import Memory, SampleRows, Turn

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


class _Turn(Struct):
    evaluations: Count
    columns: Annotated[int, Meta(ge=0, le=2 * MOST_COLUMNS)]
    formulas: list[_Formula]


class _Sample(Struct):
    rows: Count
    added: tuple[Count, ...]
    hidden: tuple[Count, ...]


class _Checkpoint(Label):
    run: Identity
    seed: Annotated[int, Meta(ge=0)]
    evaluations: Count
    seconds: Annotated[float, Meta(ge=0)]
    found_at: Count
    front: list[_Formula]
    leads: list[_Formula]
    sample: _Sample
    chains: tuple[Count, ...]
    turns: list[_Turn]


def encode(run: Identity, seed: int, memory: Memory) -> bytes:
    symbols = symbols_for(run.columns)
    front = [_store(f, symbols, n) for f, n in zip(memory.front, memory.lengths, strict=True)]
    leads = [_store(formula, symbols) for formula in memory.leads]
    turns = [
        _Turn(work, width, [_store(f, unnamed(width)) for f in found])
        for work, width, found in memory.turns
    ]
    stored = _Checkpoint(
        *CHECKPOINT.label, run, seed, memory.evaluations, memory.seconds, memory.found_at,
        front, leads, _Sample(*memory.rows), memory.chains, turns,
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
        tuple(_restore(each, symbols) for each in stored.front),
        tuple(each.description_length or 0.0 for each in stored.front), tuple(leads),
        SampleRows(sample.rows, sample.added, sample.hidden), stored.chains,
        tuple(map(_turn, stored.turns)),
    )  # fmt: skip


def _turn(stored: _Turn) -> Turn:
    symbols = unnamed(stored.columns)
    formulas = tuple(_restore(each, symbols) for each in stored.formulas)
    return Turn(stored.evaluations, stored.columns, formulas)


def _store(formula: Formula, symbols: Sequence[str], length: float | None = None) -> _Formula:
    names = constant_names(len(formula.constants), symbols)
    constants = dict(zip(names, formula.constants, strict=True))
    return _Formula(to_text(formula, symbols, names), constants, length)


def _restore(stored: _Formula, symbols: Sequence[str]) -> Formula:
    return parse(stored.formula, symbols, stored.constants)
