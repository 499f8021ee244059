"""Lines of tokens as the sketches that the fitter takes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from eqseek.expression.operators import CODES
from eqseek.jit.blocks import Array
from eqseek.jit.compiler import kernel, subroutine
from eqseek.language.skeletons.tokens import (
    CLOSE,
    FIRST_COLUMN,
    FIRST_HEAD,
    FIRST_POWER,
    FREE_LEAF,
    FUNCTIONS,
    POWERS,
)
from eqseek.language.skeletons.tokens import TERM as TERM_TOKEN
from eqseek.trees.sketches import FITTED_POWER, FIXED, FREE, LOOSE, STEP, STROKE
from eqseek.trees.tree import BRACKET, DEAD, MAX_PARTS, TERM

_OPS = np.array([BRACKET, *(CODES[name] for name in FUNCTIONS)])
_POWERS = np.array([round(STEP * power) for power in POWERS])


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
        if token == TERM_TOKEN or FIRST_HEAD <= token < FIRST_POWER:
            count += count == 0 and token != TERM_TOKEN  # a product's term is not written
            if count == len(sketch):
                return False
            stroke, count, column = sketch[count], count + 1, -1
            if token == TERM_TOKEN:
                stroke.op, stroke.parent, stroke.freedom, term = TERM, factor, FIXED, count
            else:
                stroke.op, stroke.parent, stroke.power = ops[token - FIRST_HEAD], term, STEP
                factor = count
        elif token == CLOSE:
            term = np.int64(sketch[factor - 1].parent)  # type: ignore[assignment]
            factor = np.int64(sketch[term - 1].parent)  # type: ignore[assignment]
        elif token == FREE_LEAF:
            sketch[term - 1].freedom = FREE
        elif token >= FIRST_COLUMN:
            column = columns[token - FIRST_COLUMN]
            sketch[term - 1].exponents[column] = STEP
        elif token >= FIRST_POWER and column < 0:
            sketch[factor - 1].power = powers[token - FIRST_POWER]
        elif token >= FIRST_POWER and powers[token - FIRST_POWER] == FITTED_POWER:
            sketch[term - 1].freedom = LOOSE
        elif token >= FIRST_POWER:
            sketch[term - 1].exponents[column] = powers[token - FIRST_POWER]
    return True
