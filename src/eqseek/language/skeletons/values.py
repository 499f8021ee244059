"""The values of random laws: skeletons, with coefficients drawn to suit a table.

Each term is given a size near one, so that none hides the others, and a sum is shrunk into its
function's domain. The odds trade practice on one kind of law against practice on the rest.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from eqseek.jit import maths
from eqseek.jit.blocks import (
    Array,
    allocate,
    dispatch,
    fill,
    lane_count,
    load,
    recipe,
    store,
    total,
)
from eqseek.jit.chance import below, coin, make_state, scatter, uniform
from eqseek.jit.compiler import kernel, subroutine
from eqseek.language.skeletons.grammar import DEEPEST
from eqseek.language.skeletons.tokens import (
    BRACKET,
    CLOSE,
    FIRST_COLUMN,
    FIRST_HEAD,
    FIRST_POWER,
    FITTED,
    HEADS,
    POWERS,
    TERM,
)
from eqseek.language.vocabulary import EOS

NATURAL_SHARE = 0.3  # of laws, whose coefficients are plain numbers in the table's own units
UNIT_SHARE = 0.7  # of terms with no monomial, whose coefficient is one, as in exp(u) - 1
SHARED_SHARE, SIZE_SPREAD = 0.55, 0.8  # of laws whose terms are all of one size; the log-spread
NEGATIVE_SHARE, NEGATIVE_SHARE_IN_EXP = 0.42, 0.72  # of terms; more laws decay than grow
# The shares of brackets that are kept from zero, if they divide, and if they need not be.
POLE_FREE_SHARE, ROOT_FREE_SHARE = 0.85, 0.3
WAVE_GAIN = 1.8  # a wave's argument is larger than others, or it would look like a parabola
MOST_TERMS = 5

_PLAIN = np.array([1.0] * 9 + [2.0, 2.0, 0.5, 0.5, 3.0, math.pi])
_POWERS = np.array(POWERS)
_BRACKET, _EXP, _LOG, _SIN, _COS = map(HEADS.index, (BRACKET, "exp", "log", "sin", "cos"))
_LIMITS = {"exp": 12, "sin": 25, "cos": 25, "tan": 1.55, "asin": 1, "acos": 1, "sinh": 8, "cosh": 8}
_LARGEST = np.array([_LIMITS.get(head, math.inf) for head in HEADS])  # of an argument
_PLAIN_HEADS: dict[str, Callable[..., Any]] = {BRACKET: lambda x: x, "abs": lambda x: abs(x)}
_apply = dispatch([_PLAIN_HEADS.get(head) or getattr(maths, head) for head in HEADS])
_power = recipe(maths.power)
# A factor that is being read. `plain` has a bit for each of its terms that has no monomial.
_LEVEL = np.dtype([("head", "i8"), ("power", "f8"), ("terms", "i8"), ("plain", "i8")])
_Level = Any  # one record of that type
_SUM = (DEEPEST + 1) * MOST_TERMS  # the shelf after those of every level's terms


def draw_values(lines: Array, X: Array, seed: int) -> Array:
    """One line of values for each line of tokens, which ends with EOS. Some are not finite."""
    blocks = -(-len(X) // lane_count())
    columns, out = allocate(X.shape[1], blocks), allocate(len(lines), blocks)
    columns.reshape(len(columns), -1)[:] = X[np.arange(blocks * lane_count()) % len(X)].T
    work, levels = allocate(_SUM + 1, blocks), np.zeros(DEEPEST + 1, _LEVEL)
    _draw(lines, columns, work, levels, make_state(seed), out)
    return out.reshape(len(out), -1)[:, : len(X)]


@kernel
def _draw(lines: Array, columns: Array, work: Array, levels: Array, rng: Array, out: Array) -> None:
    for k in range(len(lines)):
        line, depth = lines[k], 0
        is_natural = uniform(rng) < NATURAL_SHARE
        size = scatter(rng, -0.1, SIZE_SPREAD) if uniform(rng) < SHARED_SHARE else 0.0
        _open(levels[0], _BRACKET, 1.0)
        if line[0] != TERM:
            _begin_term(levels[0], 0, work)
        for place in range(len(line)):
            token, level = line[place], levels[depth]
            if token in (EOS, CLOSE):
                _add_up(level, depth, work, size, is_natural, rng)
                if token == EOS:
                    break
                _confine(level, depth, work, rng)
                depth -= 1
                _multiply(work, depth, levels[depth], work, _SUM, level.head, level.power)
            elif token == TERM:
                _begin_term(level, depth, work)
            elif token >= FIRST_COLUMN:
                level.plain &= ~(1 << level.terms - 1)
                power = _read_power(line[place + 1], rng)
                _multiply(work, depth, level, columns, token - FIRST_COLUMN, _BRACKET, power)
            elif token < FIRST_POWER:
                depth += 1
                _open(levels[depth], token - FIRST_HEAD, _read_power(line[place + 1], rng))
        for block in range(work.shape[1]):
            store(out, k, block, load(work, _SUM, block))


@subroutine
def _open(level: _Level, head: int, power: float) -> None:
    level["head"], level["power"], level["terms"], level["plain"] = head, power, 0, 0


@subroutine
def _begin_term(level: _Level, depth: int, work: Array) -> None:
    for block in range(work.shape[1]):
        store(work, depth * MOST_TERMS + level["terms"], block, 1.0)
    level["plain"] |= 1 << level["terms"]
    level["terms"] += 1


@subroutine
def _read_power(token: int, rng: Array) -> float:
    power: float = _POWERS[token - FIRST_POWER] if FIRST_POWER <= token < FIRST_COLUMN else 1.0
    return coin(rng) * scatter(rng, 0.0, 0.7) if power == FITTED else power


@subroutine
def _multiply(
    work: Array, depth: int, level: _Level, source: Array, shelf: int, head: int, power: float
) -> None:
    """The level's last term gains a power of a function of one shelf."""
    term = depth * MOST_TERMS + level["terms"] - 1
    for block in range(work.shape[1]):
        value = _apply(head, load(source, shelf, block))
        value = value if power == 1 else _power(value, power)
        store(work, term, block, load(work, term, block) * value)


@subroutine
def _add_up(
    level: _Level, depth: int, work: Array, shared: float, is_natural: bool, rng: Array
) -> None:
    """Give each term its coefficient, and put their sum on its shelf."""
    head = level["head"]
    for k in range(level["terms"]):
        term, sizes = depth * MOST_TERMS + k, fill(work, 0.0)
        for block in range(work.shape[1]):
            sizes += abs(load(work, term, block))
        if level["plain"] >> k & 1 and uniform(rng) < UNIT_SHARE:
            coefficient = 1.0
        elif is_natural:
            coefficient = _PLAIN[below(rng, len(_PLAIN))]
        else:
            size = shared if shared else scatter(rng, 0.0, SIZE_SPREAD)
            size *= WAVE_GAIN if head in (_SIN, _COS) else 1.0
            coefficient = size * work.shape[1] * work.shape[2] / total(sizes)
        if uniform(rng) < (NEGATIVE_SHARE_IN_EXP if head == _EXP else NEGATIVE_SHARE * (k > 0)):
            coefficient = -coefficient
        for block in range(work.shape[1]):
            value = load(work, term, block) * coefficient
            store(work, term, block, value)
            store(work, _SUM, block, value + load(work, _SUM, block) if k else value)


@subroutine
def _limits(values: Array) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for value in values.flat:
        low, high = min(low, value), max(high, value)
    return low, high


@subroutine
def _confine(level: _Level, depth: int, work: Array, rng: Array) -> None:
    """Bring the sum into the domain of its function and its power."""
    head, power, (low, high) = level["head"], level["power"], _limits(work[_SUM])
    largest, scale = max(-low, high), 1.0
    if largest > _LARGEST[head]:
        scale = _LARGEST[head] * (1 - 0.7 * uniform(rng) ** 2) / largest
    elif head in (_BRACKET, _LOG) and high <= 0:
        scale = -1.0
    elif head in (_BRACKET, _LOG) and low < 0:
        share = POLE_FREE_SHARE if power < 0 else ROOT_FREE_SHARE
        if head == _LOG or power % 1 != 0 or uniform(rng) < share:
            _make_positive(level, depth, work, rng)
    for block in range(work.shape[1]):
        store(work, _SUM, block, load(work, _SUM, block) * scale)


@subroutine
def _make_positive(level: _Level, depth: int, work: Array, rng: Array) -> None:
    """Shrink the other terms until one that keeps its sign outweighs them, if there is one."""
    first = below(rng, level["terms"]) if level["plain"] == 0 else 0
    for k in range(level["terms"]):
        term = depth * MOST_TERMS + (first + k) % level["terms"]
        low, high = _limits(work[term])
        if low * high <= 0:
            continue
        worst = 0.0
        for block in range(work.shape[1]):
            for lane in range(work.shape[2]):
                worst = max(worst, 1 - work[_SUM, block, lane] / work[term, block, lane])
        shrink = (0.98 - 0.7 * uniform(rng)) / worst
        for block in range(work.shape[1]):
            own = load(work, term, block)
            value = own + (load(work, _SUM, block) - own) * shrink
            store(work, _SUM, block, value * math.copysign(1.0, low))
        return
