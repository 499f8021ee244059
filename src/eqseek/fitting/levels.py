"""A quick fit for a formula whose lookups have many levels.

A row depends on one value of each lookup, so the normal equations can be summed from a few
derivatives a row. The kernels would take a derivative by every level on every row.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.assembly import total
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.lookups import FRACTION, Lookup, level_slots, lookups, with_parts
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.objectives.objective import Working

KERNEL_LEVELS = 24  # values in all, up to which the kernels are quicker
FIRST_DAMPING, RETRIES = 1e-6, 6
SETTLED = 0.01  # of a row's mean square: a step that gains less ends the fit

Weigh = Callable[[Array, int], Working]  # from the formula's values, and the step's number


def has_many_levels(formula: Formula) -> bool:
    return sum(len(each.values) for each in lookups(formula)) > KERNEL_LEVELS


def block_lookups(formula: Formula) -> list[Lookup]:
    """Those of the category that has the most values, each once.

    Two levels of one category share no row, so these values' normal equations are block diagonal.
    """
    by_column: dict[int, dict[tuple[int, ...], Lookup]] = {}
    for each in lookups(formula):
        by_column.setdefault(each.column, {})[each.slots] = each
    sets = ([*own.values()] for own in by_column.values())
    return max(sets, key=lambda own: sum(len(each.slots) for each in own), default=[])


def _solve(normal: Array, pulls: Array, blocks: Array, rest: Array, damping: float) -> Array:
    """The damped step, by the Schur complement. A line of `blocks` holds one level's places."""
    own = normal[blocks[:, :, None], blocks[:, None]] + damping * np.eye(blocks.shape[1])
    right = np.column_stack([normal[:, rest], pulls])
    inner = blocks.ravel()
    solved = np.linalg.solve(own, right[blocks]).reshape(len(inner), len(rest) + 1)
    reduced, step = right[rest] - right[inner, :-1].T @ solved, np.empty(len(pulls))
    step[rest] = np.linalg.solve(reduced[:, :-1] + damping * np.eye(len(rest)), reduced[:, -1])
    step[inner] = solved[:, -1] - solved[:, :-1] @ step[rest]
    return step


class _Sparse:
    """The formula with a column for each lookup, and each row's parameter for each derivative."""

    def __init__(self, formula: Formula, X: Array) -> None:
        found, inner, width = lookups(formula), level_slots(formula), X.shape[1]
        # A constant of zero beside each column gives the derivative by that column.
        parts = [
            total([Formula.variable(width + k), Formula.constant(0.0)]) for k in range(len(found))
        ]
        form = with_parts(formula, parts)
        self._form = form.with_columns({j: k for k, j in enumerate(form.columns)})
        self._X, nodes = X[:, [j for j in form.columns if j < width]], list(form)
        stands_for = {
            form.slots[k + 1]: node.link - width
            for k, node in enumerate(nodes)
            if Formula.of([node]).columns and node.link >= width
        }
        plain = iter(k for k in range(len(formula.constants)) if k not in inner)
        levels = [
            np.searchsorted(np.add(e.edges, FRACTION), X[:, e.column], "right") for e in found
        ]
        # A reference level has a parameter too, after the others, which never moves.
        self.start = np.array([*formula.constants, *(each.values[0] for each in found)])
        slots = [
            np.where(np.equal(each.slots, FIXED), len(formula.constants) + k, each.slots)
            for k, each in enumerate(found)
        ]
        self._looked_up = [each[own] for each, own in zip(slots, levels, strict=True)]
        self.blocks = np.column_stack([slots[found.index(e)] for e in block_lookups(formula)])
        self.rest = np.setdiff1d(np.arange(len(self.start)), self.blocks)
        self._is_plain = np.array([k not in stands_for for k in range(len(form.constants))])
        self.places = np.array([
            self._looked_up[stands_for[k]] if k in stands_for else np.full(len(X), next(plain))
            for k in range(len(form.constants))
        ])  # fmt: skip

    def slopes(self, parameters: Array) -> tuple[Array, Array]:
        X = np.column_stack([self._X, *(parameters[places] for places in self._looked_up)])
        form = self._form.with_constants((parameters[self.places[:, 0]] * self._is_plain).tolist())
        return differentiate(form, to_blocks(X), len(X))


def fit_levels(formula: Formula, X: Array, weigh: Weigh, steps: int) -> Formula:
    """By Levenberg-Marquardt, reweighted at each step."""
    sparse, count, damping = _Sparse(formula, X), len(formula.constants), FIRST_DAMPING
    parameters, places, size = sparse.start, sparse.places, len(sparse.start)
    pairs = (places[:, None] * size + places[None]).ravel()
    values, slopes = sparse.slopes(parameters)
    for step in range(steps if np.isfinite(values).all() else 0):
        target, weights = weigh(values, step)
        lines, misses = np.nan_to_num(slopes * weights), (target - values) * weights
        sums = np.bincount(pairs, (lines[:, None] * lines[None]).ravel(), size**2)
        normal = np.asarray(sums, float).reshape(size, size)
        pulls = np.bincount(places.ravel(), (lines * misses).ravel(), size)
        normal[count:] = normal[:, count:] = pulls[count:] = 0  # the references
        scales, before = np.sqrt(np.diag(normal)) + 1e-150, float(misses @ misses)
        if not np.isfinite(normal.sum() + before):
            break
        normal /= scales
        normal /= scales[:, None]
        for _ in range(RETRIES):
            move = _solve(normal, pulls / scales, sparse.blocks, sparse.rest, damping)
            trial = parameters + move / scales
            moved = sparse.slopes(trial)
            if (after := float(np.sum(((target - moved[0]) * weights) ** 2))) <= before:
                break
            damping = max(30 * damping, 1e-3)
        else:
            break
        parameters, (values, slopes), damping = trial, moved, max(damping / 30, 1e-12)
        if before - after < SETTLED * after / len(X):
            break
    return formula.with_constants(parameters[:count].tolist())
