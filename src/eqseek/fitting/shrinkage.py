"""Ridge regression for a sum of log-odds, with its strength chosen by the marginal likelihood.

A term's *effect* is its standard deviation over the rows. The effects are taken to be normal about
zero, with one size that the data choose. Many weak terms are then shrunk hard, and a few strong
ones hardly at all.
"""

from __future__ import annotations

import math

import numpy as np

from eqseek.data.dataset import Array
from eqseek.model.sums import LinearForm

# The effects' size is log-normal: its median, and the deviation of its logarithm.
USUAL_EFFECT, EFFECT_SPREAD = 1.0, 1.2
SCALED_ROWS = 1024  # that give the effects

_SIZES = np.linspace(math.log(0.01), math.log(1000), 70)  # logarithms
_STRENGTHS = np.exp(-2 * _SIZES)
_SIZE_COSTS = ((_SIZES - math.log(USUAL_EFFECT)) / EFFECT_SPREAD) ** 2 / 2


def spreads_of(terms: LinearForm, slopes: Array) -> Array:
    """The effect of each term at a coefficient of one. `slopes` has a line for each constant."""
    lines = slopes[terms.coefficients, :SCALED_ROWS]
    return np.asarray(np.maximum(lines.std(axis=1), 1e-9 * np.abs(lines).max(axis=1)) + 1e-150)


def ridge(terms: LinearForm, spreads: Array, values: Array, normal: Array, pull: Array) -> Array:
    """The prior precision of each constant, given the likelihood's curvature and slope there."""
    own, precisions = terms.coefficients, np.zeros(len(values))
    curvature, slope = normal[np.ix_(own, own)], pull[own]
    for offset in terms.offsets[:1]:  # which is free
        share = normal[own, offset] / normal[offset, offset]
        curvature = curvature - np.outer(share, normal[offset, own])
        slope = slope - share * pull[offset]
    powers, axes = np.linalg.eigh(curvature / spreads / spreads[:, None])
    pulls = axes.T @ ((slope + curvature @ values[own]) / spreads)
    totals = np.maximum(powers, 0) + _STRENGTHS[:, None]
    costs = np.sum(np.log(totals / _STRENGTHS[:, None]) - pulls**2 / totals, axis=1) / 2
    precisions[own] = math.exp(-2 * _best_size(costs)) * spreads**2
    return precisions


def effects_cost(effects: Array, root: Array) -> tuple[float, float]:
    """The nats to send them, by Laplace's approximation; and what one more of zero would take.

    `root` is that of their posterior precision.
    """
    squares = float(effects @ effects)
    expected = squares + float(np.sum(np.linalg.pinv(root) ** 2))
    size = _best_size(_STRENGTHS * expected / 2 + len(effects) * _SIZES)
    digits = np.maximum(np.log(np.abs(np.diag(root)) + 1e-300) + size, 0)
    own = np.interp(size, _SIZES, _SIZE_COSTS) + math.log1p(2 * len(effects) * EFFECT_SPREAD**2) / 2
    # The weakest effects were the ones left out, and their half a nat each is not saved by that.
    further = float(digits[-3:].mean()) + 0.5
    return float(digits.sum() + squares * math.exp(-2 * size) / 2 + own), further


def _best_size(costs: Array) -> float:
    """Its logarithm, from a parabola through the best on the grid."""
    costs = costs + _SIZE_COSTS
    k = min(max(int(costs.argmin()), 1), len(costs) - 2)
    before, least, after = costs[k - 1 : k + 2]
    shift = (before - after) / (2 * max(before - 2 * least + after, 1e-300))
    return float(_SIZES[k] + min(max(shift, -1), 1) * (_SIZES[1] - _SIZES[0]))
