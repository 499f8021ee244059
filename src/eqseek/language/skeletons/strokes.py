"""Lines of tokens as the sketches that the fitter takes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from eqseek.expression.operators import CODES
from eqseek.jit.blocks import Array
from eqseek.jit.compiler import kernel, subroutine
from eqseek.language.skeletons import tokens as words
from eqseek.trees.sketches import FITTED_POWER, FIXED, FREE, LOOSE, STEP, STROKE
from eqseek.trees.tree import BRACKET, DEAD, MAX_PARTS, TERM

_OPS = np.array([BRACKET, *(CODES[name] for name in words.FUNCTIONS)])
_POWERS = np.array([round(STEP * power) for power in words.POWERS])
_TERM, _CLOSE, _FREE_LEAF = words.TERM, words.CLOSE, words.FREE_LEAF
_HEAD, _POWER, _COLUMN = words.FIRST_HEAD, words.FIRST_POWER, words.FIRST_COLUMN


def to_strokes(lines: ArrayLike, columns: ArrayLike, parts: int = MAX_PARTS - 1) -> Array:
    """One sketch for each line that keeps to the grammar. Column token k stands for `columns[k]`.

    A skeleton of more than so many parts gives a sketch whose first stroke is DEAD.
    """
    lines = np.array(lines, np.int64, order="C")
    strokes = np.zeros((len(lines), parts), STROKE)
    strokes["op"] = DEAD
    _draw(lines, np.array(columns, np.int64), _OPS, _POWERS, strokes)
    return strokes


@kernel
def _draw(lines: Array, columns: Array, ops: Array, powers: Array, strokes: Array) -> None:
    for k in range(len(lines)):
        if not _draw_one(lines[k], columns, ops, powers, strokes[k]):
            for stroke in strokes[k]:
                stroke.op = DEAD


@subroutine
def _draw_one(line: Array, columns: Array, ops: Array, powers: Array, sketch: Array) -> bool:
    """Whether it fits. Parts are numbered from one; `factor` and `term` are the open ones."""
    count, factor, term, column = 0, 0, 1, -1
    sketch[0].op, sketch[0].freedom = TERM, FREE
    for token in line:
        if token == _TERM or _HEAD <= token < _POWER:
            count += count == 0 and token != _TERM  # a product's term is not written
            if count == len(sketch):
                return False
            stroke, count, column = sketch[count], count + 1, -1
            if token == _TERM:
                stroke.op, stroke.parent, stroke.freedom, term = TERM, factor, FIXED, count
            else:
                stroke.op, stroke.parent, stroke.power = ops[token - _HEAD], term, STEP
                factor = count
        elif token == _CLOSE:
            term = np.int64(sketch[factor - 1].parent)  # type: ignore[assignment]
            factor = np.int64(sketch[term - 1].parent)  # type: ignore[assignment]
        elif token == _FREE_LEAF:
            sketch[term - 1].freedom = FREE
        elif token >= _COLUMN:
            column = columns[token - _COLUMN]
            sketch[term - 1].exponents[column] = STEP
        elif token >= _POWER and column < 0:
            sketch[factor - 1].power = powers[token - _POWER]
        elif token >= _POWER and powers[token - _POWER] == FITTED_POWER:
            sketch[term - 1].freedom = LOOSE
        elif token >= _POWER:
            sketch[term - 1].exponents[column] = powers[token - _POWER]
    return True
