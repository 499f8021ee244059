"""Batches of token sequences to formulas that are ready to fit, without passing through text.

Each outermost term gains a scale, and the whole an offset. They start at zero, where no other
constant has a slope, so a fit's first step is the linear one. Numerals are starting values,
except that whole exponents are fixed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import FIXED, FREE, NODE, Formula
from eqseek.expression.operators import CODES, CONSTANT, VARIABLE
from eqseek.expression.precedence import INFIX, SIGNED
from eqseek.jit.blocks import Array
from eqseek.jit.compiler import kernel, subroutine
from eqseek.language.vocabulary import DEFAULT_TOKENS, EOS, PAD, VAR, Vocabulary

ZERO, POINT, PLUS, MINUS, TIMES, CARET, OPEN, CLOSE = map(DEFAULT_TOKENS.index, "0.+-*^()")
NEGATE = PAD  # on the stack of pending operators, where padding cannot be
_NEG = CODES["neg"]
# For each token: its operator, how tightly it binds, and the least that its right operand may.
_RULE = np.dtype([("op", "i8"), ("level", "i8"), ("right", "i8")])
_SIZE, _PENDING = 0, 1


class Candidates(NamedTuple):
    formulas: list[Formula]
    slots: Array  # as `Formula.slots`, one line each
    starts: list[Array]  # as `Formula.constants`


class _Reader(NamedTuple):
    rules: Array
    pending: Array  # operators, each with the size of the formula when it was met
    counts: Array  # of nodes, and of pending operators


def stack(sequences: Sequence[Sequence[int]], width: int) -> Array:
    """Sequences of up to `width` tokens as one padded array."""
    tokens = np.full((len(sequences), width), PAD, np.int64)
    for line, sequence in zip(tokens, sequences, strict=True):
        line[: len(sequence)] = sequence
    return tokens


def read(vocabulary: Vocabulary, tokens: Array) -> Candidates:
    """Every line of `tokens` must follow the grammar, from SOS to EOS."""
    rules = np.full(len(vocabulary), -1, _RULE)
    for token, name in enumerate(vocabulary.tokens):
        level, _, right = INFIX.get(name := name.replace("^", "**"), (-1, -1, -1))
        rules[token] = CODES.get(name, -1), level, right
    rules[NEGATE] = _NEG, SIGNED, SIGNED
    room = 2 * tokens.shape[1] + 2
    nodes, sizes = np.zeros((len(tokens), room), NODE), np.empty(len(tokens), np.int64)
    nodes["role"] = FIXED
    reader = _Reader(rules, np.empty((room, 2), np.int64), np.empty(2, np.int64))
    _read(np.ascontiguousarray(tokens, np.int64), reader, nodes, sizes)
    free = nodes["role"][:, : sizes.max()] == FREE
    values = nodes["value"][:, : sizes.max()][free]
    return Candidates(
        [Formula(own[:size].tobytes()) for own, size in zip(nodes, sizes.tolist(), strict=True)],
        np.where(free, free.cumsum(axis=1) - 1, FIXED),
        np.split(values, free.sum(axis=1).cumsum()[:-1]),
    )


@subroutine
def _emit(reader: _Reader, nodes: Array, op: int, link: int, value: float, role: int) -> None:
    node = nodes[reader.counts[_SIZE]]
    node.op, node.link, node.value, node.role = op, link, value, role
    reader.counts[_SIZE] += 1


@subroutine
def _push(reader: _Reader, token: int) -> None:
    top = reader.pending[reader.counts[_PENDING]]
    top[0], top[1] = token, reader.counts[_SIZE]
    reader.counts[_PENDING] += 1


@subroutine
def _pop(reader: _Reader, nodes: Array) -> None:
    reader.counts[_PENDING] -= 1
    token, size = reader.pending[reader.counts[_PENDING], 0], reader.counts[_SIZE]
    operand = size - reader.pending[reader.counts[_PENDING], 1]
    if token == NEGATE and nodes[size - 1].op == CONSTANT:
        nodes[size - 1].value = -nodes[size - 1].value
    elif token != OPEN:
        _emit(reader, nodes, reader.rules[token].op, operand * (PLUS <= token <= CARET), 0.0, FIXED)


@subroutine
def _unwind(reader: _Reader, nodes: Array, level: int) -> None:
    """Apply the pending operators whose right operand cannot hold one of this level."""
    while reader.counts[_PENDING]:
        if reader.rules[reader.pending[reader.counts[_PENDING] - 1, 0]].right <= level:
            return
        _pop(reader, nodes)


@subroutine
def _numeral(line: Array, k: int) -> tuple[float, bool, int]:
    """Its value, whether it has no point, and where it ends."""
    digits, divisor, whole = 0.0, 1.0, True
    while ZERO <= line[k] <= POINT:
        if line[k] == POINT:
            whole = False
        else:
            digits, divisor = 10 * digits + (line[k] - ZERO), divisor * (1 if whole else 10)
        k += 1
    return digits / divisor, whole, k


@subroutine
def _read_one(line: Array, reader: _Reader, nodes: Array) -> None:
    """The shunting-yard algorithm."""
    k, depth = 1, 0
    while line[k] != EOS:
        token, before = line[k], line[k - 1]
        after_operand = ZERO <= before < POINT or before == CLOSE
        value, whole, end = _numeral(line, k + (token == VAR))
        top = reader.pending[max(reader.counts[_PENDING] - 1, 0), 0]
        if k == 1 or (depth == 0 and PLUS <= before <= MINUS and top == before):
            _emit(reader, nodes, CONSTANT, 0, 0.0, FREE)
            if ZERO <= token < POINT and line[end] != CARET:
                k = end  # a leading numeral is the scale
                continue
            _push(reader, TIMES)
        if token == VAR:
            _emit(reader, nodes, VARIABLE, int(value), 0.0, FIXED)
        elif end > k:
            sign = k - (before == MINUS)
            bracketed = line[sign - 1] == OPEN and line[end] == CLOSE
            exponent = line[sign - 1 - bracketed] == CARET and line[end + bracketed] != CARET
            _emit(reader, nodes, CONSTANT, 0, value, FIXED if whole and exponent else FREE)
        elif token == CLOSE:
            _unwind(reader, nodes, -1)
            _pop(reader, nodes)
            depth -= 1
        elif after_operand:
            _unwind(reader, nodes, reader.rules[token].level)
            _push(reader, token)
        else:
            _push(reader, NEGATE if token == MINUS else token)
            k, depth = k + (token > CLOSE), depth + (token >= OPEN)  # a name includes its bracket
            end = k
        k = max(end, k + 1)
    _unwind(reader, nodes, -1)
    _push(reader, PLUS)
    _emit(reader, nodes, CONSTANT, 0, 0.0, FREE)
    _pop(reader, nodes)


@kernel
def _read(tokens: Array, reader: _Reader, nodes: Array, sizes: Array) -> None:
    for f in range(len(tokens)):
        reader.counts[_SIZE] = reader.counts[_PENDING] = 0
        _read_one(tokens[f], reader, nodes[f])
        sizes[f] = reader.counts[_SIZE]
