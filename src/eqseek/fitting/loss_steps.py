"""For each kind of loss, the step that minimises it once the model is made linear."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.programs import Linearised
from eqseek.objectives.custom import Custom
from eqseek.objectives.largest import Largest
from eqseek.objectives.loss import Loss
from eqseek.objectives.quantile import Quantile

# A formula's kinks are smoothed over this share of a typical miss, and then over ever less.
FIRST_WIDTH, NARROWING, NEWTON_STEPS, BRACKETS = 0.5, 0.15, 12, 40
LEAST_WIDTH, PLAIN_STEPS, ROUGH_GAIN = 1e-10, 6, 0.1
CHOSEN_ROWS, EXCHANGES = 96, 12
FLATTEST = 0.01  # of a row's slope over its width: the curvature that it is given at least


class StepRule(NamedTuple):
    """How to step from some values."""

    unit: Array  # a residual of one on each row, in which the loss is about one
    step: Callable[[Linearised, float, float], tuple[Array, float]]


def plan(loss: Loss, data: Dataset, values: Array, total: float) -> StepRule:
    """`total` is the loss at these values, and is positive."""
    if isinstance(loss, Custom):
        widths = loss.widths(data, values)
        return StepRule(widths, partial(_smoothed, loss, values, widths, total))
    unit, residuals = total / loss.gains(data, values), loss.residuals(data, values) / total
    if isinstance(loss, Quantile):
        return StepRule(unit, partial(_pinball, loss.share, residuals))
    assert isinstance(loss, Largest)
    return StepRule(unit, partial(_minimax, residuals))


def _pinball(
    share: float, residuals: Array, linear: Linearised, damping: float, precision: float
) -> tuple[Array, float]:
    """The loss of a residual r is max(r, 0) - share*r."""
    weights = linear.data.shares / linear.data.count
    hinges = np.empty((len(linear.lines) + 2, len(weights)))
    np.multiply(linear.lines, weights, out=hinges[:-2])
    hinges[-2], hinges[-1] = residuals * weights, share
    x = linear.solve(
        hinges, slice(None), -share * linear.pulled(weights), linear.damping(damping), precision
    )
    after = residuals + linear.moves(x)
    return x, 1 - float(weights @ (after * ((after > 0) - share)))


def _minimax(
    residuals: Array, linear: Linearised, damping: float, precision: float
) -> tuple[Array, float]:
    """A further unknown is the level, and a residual beyond it costs more than raising it.

    Few rows matter, so it takes the worst and a sample, and then any that its answer misses.
    """
    costs, curvature = np.append(np.zeros(linear.count), 0.5), linear.damping(damping / 2)
    sizes, count = np.abs(residuals), len(residuals)
    some = max(CHOSEN_ROWS, 8 * linear.count)
    is_chosen = (np.arange(count) < some) | (count <= 3 * some)
    for _ in range(EXCHANGES):
        is_chosen[np.argpartition(-sizes, min(some, count - 1))[:some]] = True
        rows = np.flatnonzero(is_chosen)
        hinges, own = np.empty((len(linear.lines) + 3, 2, len(rows))), residuals[rows]
        hinges[:-3, 0] = linear.lines[:, rows]
        hinges[:-3, 1], hinges[-3] = -hinges[:-3, 0], -1
        hinges[-2], hinges[-1] = (own - 1.2, -own - 1.2), 0.25 / len(rows)
        lines = hinges.reshape(len(hinges), -1)
        x = linear.solve(lines, np.tile(rows, 2), costs, curvature, precision / 2)[:-1]
        sizes = np.abs(residuals + linear.moves(x))
        if not sizes.max() > sizes[rows].max() + precision:
            break
        sizes[rows] = 0
    return x, 1 - float(np.abs(residuals + linear.moves(x)).max())


def _smoothed(
    loss: Custom,
    values: Array,
    widths: Array,
    total: float,
    linear: Linearised,
    damping: float,
    precision: float,
) -> tuple[Array, float]:
    """Newton's method. If kinks stall it, then on the loss averaged over a window that narrows.

    That is Madsen and Nielsen's smoothing.
    """
    data, x = linear.data, np.zeros(linear.count)
    weights, brake = data.shares * widths / (data.count * total), linear.damping(damping)
    none = np.zeros((len(linear.lines) + 2, 0)), np.zeros(0, int)

    def at(x: Array) -> Array:
        return np.asarray(values + widths * linear.moves(x))

    def slope(share: float, x: Array) -> tuple[Array, Array]:
        rows = weights * loss.smoothed_slopes(data, at(x), share * widths)
        return linear.pulled(rows) + linear.quadratic(brake, x), rows

    def newton(x: Array, share: float, steps: int) -> tuple[Array, bool]:
        pull, rows = slope(share, x)
        for turn in range(steps):
            if share or not turn:
                bends = (
                    weights * widths * loss.curvatures(data, at(x), (share or FIRST_WIDTH) * widths)
                )
                curvature = linear.curvature(np.maximum(bends, 0) + FLATTEST * np.abs(rows)) + brake
            costs = pull - linear.quadratic(curvature, x)
            step = linear.solve(*none, costs, curvature, precision / 100) - x
            if not (gain := -pull @ step) > precision:
                return x, True
            length, (pull, rows) = _line_search(partial(slope, share), x, step, gain)
            if not length:
                break
            x = x + length * step
        return x, False

    x, is_settled = newton(x, 0.0, PLAIN_STEPS)
    share, left = FIRST_WIDTH, loss.total(data, at(x)) / total
    best = x, left
    # A step that gains much is soon made again, so it need not be exact.
    while not is_settled and left > 1 - ROUGH_GAIN and share > LEAST_WIDTH:
        x, before = newton(x, share, NEWTON_STEPS)[0], left
        left, share = loss.total(data, at(x)) / total, share * NARROWING
        best = min(best, (x, left), key=lambda each: each[1])
        is_settled = abs(before - left) < precision
    return best[0], 1 - best[1]


def _line_search(
    slope: Callable[[Array], tuple[Array, Array]], x: Array, step: Array, gain: float
) -> tuple[float, tuple[Array, Array]]:
    """Where the slope along a step has mostly gone, by false position; and `slope` there."""
    (low, falling), (high, rising), length = (0.0, -gain), (1.0, math.inf), 1.0
    for _ in range(BRACKETS):
        found = slope(x + length * step)
        along = float(found[0] @ step)
        if abs(along) < 0.2 * gain or (along < 0 and length == 1):
            return length, found
        if along < 0:
            low, falling = length, along
        else:  # or else it is outside the loss's domain
            high, rising = length, along if along < math.inf else math.inf
        length = low + (high - low) * min(max(falling / (falling - rising), 0.2), 0.8)
    return low, slope(x + low * step)
