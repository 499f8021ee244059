"""Waves that are faster than the rows can show.

On evenly spaced rows, many frequencies give the same values, and only the lowest means anything
between them. On any rows, a wave that is fast enough can encode their noise.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.expression.operators import ARITIES, CODES
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate

WAVES = {CODES["sin"]: math.pi, CODES["cos"]: 0.0}  # the argument that mirrors each
MOST_CYCLES = 3.0  # between two neighbouring rows, typically
LEAST_LEVELS = 6  # to a cycle, where rows repeat them
OFF_GRID, STEPS = 0.02, 30  # how far a written value may be from its place, in steps


def _arguments(formula: Formula) -> Iterator[tuple[float, Formula, list[int]]]:
    """For each wave, its mirror, its argument, and the places of that one's nodes' constants."""
    if formula.operators.isdisjoint(("sin", "cos")):
        return
    nodes, starts = list(formula), list[int]()
    for k, node in enumerate(nodes):
        operands = ARITIES[node.op]
        starts[len(starts) - operands :] = starts[len(starts) - operands :][:1] or [k]
        if node.op in WAVES:
            own = slice(starts[-1], k)
            yield WAVES[node.op], Formula.of(nodes[own]), list(formula.slots[own])


def is_too_fast(formula: Formula, X: Array) -> bool:
    gaps = (np.diff(np.unique(evaluate(angle, X))) for _, angle, _ in _arguments(formula))
    return any(len(own) and np.median(own) > MOST_CYCLES * math.tau for own in gaps)


def hops_between_levels(formula: Formula, X: Array) -> bool:
    """Whether a fitted wave jumps about on a few repeated values, such as the numbers of runs.

    It can then stand in for their own effects, and the repeats make that look like evidence.
    """
    angles = (angle for _, angle, slots in _arguments(formula) if max(slots) >= 0)
    gaps = (np.diff(np.unique(evaluate(angle, X))) for angle in angles)
    return any(0 < 2 * len(own) < len(X) and own.mean() > math.tau / LEAST_LEVELS for own in gaps)


def slowest_alias(formula: Formula, X: Array) -> Formula:
    """The same values on these rows, with each wave along an even column as slow as can be."""
    for place in range(len(list(_arguments(formula)))):
        mirror, angle, slots = list(_arguments(formula))[place]
        if len(angle.columns) == 1 and max(slots) >= 0:
            target = _slowed(X[:, angle.columns[0]], evaluate(angle, X), mirror)
            formula = formula if target is None else _matched(formula, place, X, target)
    return formula


def _slowed(column: Array, angles: Array, mirror: float) -> Array | None:
    levels = np.unique(column)
    if len(levels) < 4 or not np.isfinite(angles).all():
        return None
    span = levels[-1] - levels[0]
    indices = column / span * round(span / np.diff(levels).min())
    offsets = indices - indices.min()
    rate = (angles[column.argmax()] - angles[column.argmin()]) / offsets.max()
    turns = round(rate / math.tau)
    is_linear = np.ptp(angles - rate * offsets) < OFF_GRID
    if not turns or not is_linear or np.abs(offsets - np.rint(offsets)).max() > OFF_GRID:
        return None
    slowed = angles - math.tau * turns * (offsets + round(indices.min()))
    return np.asarray(slowed if (rate - math.tau * turns) * rate > 0 else mirror - slowed)


def _matched(formula: Formula, place: int, X: Array, target: Array) -> Formula:
    """With its constants moved so that a wave has this argument; or unchanged, if none can."""
    trial, blocks = formula, to_blocks(X)
    for _ in range(STEPS):
        _, angle, slots = list(_arguments(trial))[place]
        values, slopes = differentiate(angle, blocks, len(X), slots)
        if not np.isfinite(values + slopes.sum(axis=0)).all():
            break
        if np.abs(values - target).max() < 1e-9:
            return trial
        step = np.linalg.lstsq(slopes.T, target - values, rcond=None)[0]
        moved = np.add(trial.constants, np.pad(step, (0, len(trial.constants) - len(step))))
        trial = trial.with_constants(moved.tolist())
    return formula
