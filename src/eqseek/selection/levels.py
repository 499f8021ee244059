"""What a lookup costs, and which lookups a formula can do without.

Its values are priced as groups' are: a typical one as any constant, and the levels' departures
from that as Gaussian random effects.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import Lookup, collapse, lookups, origins, with_parts
from eqseek.fitting.gauss_newton import upper
from eqseek.model.model import Model
from eqseek.selection.description_length import LEAF_COST
from eqseek.selection.fit import Fit
from eqseek.selection.sharing import SPREAD_COST

HOPELESS = 3.0  # times a lookup's price: one that seems to save more is not worth a trial without


class Collapsed(NamedTuple):
    formula: Formula  # with a constant in place of each lookup
    precision_root: Array  # over those constants
    cost: float  # of the lookups, beyond those constants


def collapsed(formula: Formula, root: Array, width: int) -> Collapsed:
    """By Laplace's approximation to the marginal likelihood. The table has `width` columns."""
    if not (found := lookups(formula)):
        return Collapsed(formula, root, 0.0)
    values, lines = np.array(formula.constants), origins(formula)
    varied = [line for line in lines if line[1:]]
    cost = len(found) * (LEAF_COST + math.log(width)) + SPREAD_COST * len(varied)
    if not varied:
        return Collapsed(collapse(formula), root, cost)
    offsets = [values[line] - values[line].mean() for line in varied]
    spreads = [
        np.full(len(each), np.hypot.reduce(each) / math.sqrt(len(each) - 1)) for each in offsets
    ]
    scales, slots = np.concatenate(spreads) + 1e-300, np.concatenate(varied)
    pulls, count = np.concatenate(offsets) / scales, len(slots)
    together = np.column_stack([root[:, line].sum(axis=1) for line in lines])
    priors = np.eye(count, count + len(lines))
    posterior = upper(np.vstack([np.hstack([root[:, slots] * scales, together]), priors]))
    own = posterior[:count, :count]
    # No posterior is vaguer than its prior, though rounding can make it seem so.
    np.fill_diagonal(own, np.copysign(np.maximum(np.abs(np.diag(own)), 1), np.diag(own)))
    excused = np.linalg.solve(own.T, pulls)
    cost += np.log(np.abs(np.diag(own))).sum() + max(pulls @ pulls - excused @ excused, 0) / 2
    return Collapsed(collapse(formula), posterior[count:, count:], float(cost))


def rough_price(chi_square: float, freedom: int) -> float:
    """Of a lookup that adds so many values and saves this chi-square, if its levels are even."""
    freedom = max(freedom, 1)
    spread = SPREAD_COST + LEAF_COST if freedom > 1 else SPREAD_COST
    return spread + freedom / 2 * math.log(max(chi_square / freedom, 1)) + freedom / 2


def screening_cost(formula: Formula) -> float:
    """A quick stand-in for the lookups' own cost, before their errors are known."""
    return sum(rough_price(0, len(e.values) - 1) + len(e.values) / 4 for e in lookups(formula))


def without_idle_lookups(fit: Fit, refit: Callable[[Formula, Model], Fit | None]) -> Fit:
    """Make each lookup one constant, if that shortens the description."""
    while True:
        found = lookups(fit.formula)
        worths = sorted((_worth(fit, each), k) for k, each in enumerate(found))
        for k in (k for worth, k in worths if worth < HOPELESS):
            parts = [each.tree for each in found]
            own = found[k]
            parts[k] = Formula.number(own.values[0]) if own.is_pinned else collapse(own.tree)
            trial = refit(with_parts(fit.formula, parts), fit.model)
            if trial and trial.length < fit.length:
                fit = trial
                break
        else:
            return fit


def _worth(fit: Fit, own: Lookup) -> float:
    """What it saves by Wald's test, over its price."""
    root, values = fit.precision_root, np.array(own.values)
    departures = (values - values[0])[own.is_pinned :]
    others = np.delete(root, own.free, axis=1)
    if not own.is_pinned:
        others = np.column_stack([others, root[:, own.free].sum(axis=1)])
    chi_square = float(
        upper(np.column_stack([others, root[:, own.free] @ departures]))[-1, -1] ** 2
    )
    return chi_square / 2 / rough_price(chi_square, len(values) - 1)
