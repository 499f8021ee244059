"""Finds a term that exists for one row. What only one row shows is no part of a law."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.expression.loosening import pruned
from eqseek.kernels.evaluate import evaluate, evaluate_blocks
from eqseek.selection.fit import Fit
from eqseek.selection.poles import divisors_of
from eqseek.selection.scorer import Scorer

REPLICATES = 4  # rows to a value, in a column of levels
FEW_ROWS = 100  # among which a steep power can vanish from one row to the next
SPIKE = 1e3  # times further from its usual value than on any other row
OWN_SHARE = 0.8  # of all the chi-square that a term saves, on the one row


def has_one_row_term(fit: Fit, scorer: Scorer) -> bool:
    """Whether a term or factor saves much on one row, and on all others less than it costs.

    The whole formula counts as a term too, against the mean of all rows but the farthest.
    An input that singles the row out, as an indicator does, may have a term of its own.
    """
    (formula, data, blocks), objective = scorer.solver.spread(fit.model), fit.objective
    if data.recurring or data.has_goal or not fit.formula.columns:
        return False
    if not objective.is_continuous:  # or a dispersion would make up for any term that is left out
        objective = objective.as_fitted(*objective.spread(data, fit.scatter))
    if len(data) <= FEW_ROWS and _has_pole_on_a_row(formula, data.X):
        return True
    level = np.delete(data.y, np.abs(data.y - data.y.mean()).argmax()).mean()
    variants = [*pruned(formula), (formula, Formula.constant(float(level)))]
    variants += _spikes(formula, data.X) if fit.rounding and len(data) <= FEW_ROWS else []
    values = evaluate_blocks([formula, *(rest for _, rest in variants)], blocks)[:, : len(data)]
    is_sound = ~objective.discounted(data, values[0], fit.scatter)
    if fit.rounding:
        tolerance = fit.rounding.tolerances(formula, data, blocks)[1]
        squares = 3 * ((values - data.y) / tolerance) ** 2 * is_sound
    else:
        squares = np.array([objective.row_losses(data, line) for line in values]) * is_sound
        squares /= squares[0].mean() + 1e-300
    savings = squares[1:] - squares[0]
    for (term, _), saved in zip(variants, savings, strict=True):
        row = int(saved.argmax())
        others = np.delete(saved, row).sum()
        is_own = others < min(2 * len(term), (1 - OWN_SHARE) * saved[row]) and saved[row] > 0
        if is_own and not (
            term.columns and all(_singles_out(data.X[:, j], row) for j in term.columns)
        ):
            return True
    return False


def _has_pole_on_a_row(formula: Formula, X: Array) -> bool:
    """With a zero beside it, a pole can move that row and leave every other as it was."""
    sizes = (np.sort(np.abs(evaluate(each, X))) for each in divisors_of(formula) if each.constants)
    return any(10 * SPIKE * own[0] < own[1] for own in sizes)


def _spikes(formula: Formula, X: Array) -> Iterator[tuple[Formula, Formula]]:
    """Each part that stirs on one row alone, and the formula with its usual value in its place."""
    name, parts = formula.split()
    for k, part in enumerate(parts):
        if not part.columns or len(part) == 1:
            continue
        usual = float(np.median(values := evaluate(part, X)))
        second, first = np.sort(np.abs(values - usual))[-2:]
        found = [(part, Formula.number(usual))] if first > SPIKE * second else []
        for term, rest in [*found, *_spikes(part, X)]:
            yield term, Formula.apply(name, *parts[:k], rest, *parts[k + 1 :])


def has_own_level(column: Array, rows: Array) -> Array:
    """Whether a column of a few levels, such as an indicator, has one for these rows alone."""
    levels = np.unique(np.delete(column, rows))
    return np.asarray(~np.isin(column[rows], levels) & (REPLICATES * len(levels) <= len(column)))


def _singles_out(column: Array, row: int) -> bool:
    others = np.delete(column, row)
    gap = max(column[row] - others.max(), others.min() - column[row])
    return bool(gap > np.ptp(others) or has_own_level(column, np.array([row]))[0])
