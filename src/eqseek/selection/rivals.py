"""The formulas that the data cannot rule out beside the pick."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.fitting.gauss_newton import standard_errors
from eqseek.kernels.evaluate import evaluate
from eqseek.selection.fit import Fit

MOST_RIVALS, LONG_TABLE = 5, 200_000  # each must be refitted, so a long table gets two
# A rival misses at most so many more nats, which is three standard deviations. It may cost more,
# but not without limit, since enough constants will fit anything.
WORSE_FIT, LONGER = 4.5, 15.0
SAME = 1e-4  # two formulas that agree to this, beyond the data too, are one
UNSEEN = 0.2  # and so are two within this many errors of a mean, as rounding may part them
SURE = 2.5  # standard errors between a constant and zero
PROBES, STRETCH = 64, 1.5


def find_rivals(pick: Fit, fits: Iterable[Fit], data: Dataset, rows: int) -> list[Fit]:
    """From the shortest description, with one writing of each function."""
    close = [
        fit
        for fit in fits
        if fit.nll < pick.nll + WORSE_FIT
        and fit.length < pick.length + LONGER
        and bool(fit.rounding) >= bool(pick.rounding)
        and not _is_padded(fit, pick)
    ]
    kept: list[Fit] = []
    slack = _unseen(pick, data) if close else 0.0
    for fit in sorted(close, key=lambda fit: fit.length):
        if len(kept) == (MOST_RIVALS if rows < LONG_TABLE else 2):
            break
        known = [pick.formula, *(other.formula for other in kept)]
        if not any(is_same(fit.formula, other, data.X, slack) for other in known):
            kept.append(fit)
    return kept


def _unseen(pick: Fit, data: Dataset) -> Array | float:
    """For each probed row, a difference that is far too small for the data to show."""
    if pick.rounding or not pick.objective.is_least_squares:
        return 0.0
    deviations = pick.scatter.level * pick.objective.deviations(data, data.y)[:PROBES]
    return np.tile(UNSEEN * deviations / np.sqrt(data.count), 2)


def _is_padded(fit: Fit, pick: Fit) -> bool:
    """Whether it may be the pick again, with a further constant that the data do not call for."""
    values = fit.formula.constants
    is_longer = len(pick.precision_root) < len(fit.precision_root) == len(values)
    return is_longer and bool(np.any(SURE * standard_errors(fit.precision_root) > np.abs(values)))


def is_same(first: Formula, second: Formula, X: Array, slack: Array | float = 0.0) -> bool:
    if first.skeleton == second.skeleton:
        return True
    rows = X[:PROBES]
    probes = np.vstack(
        [rows, rows * STRETCH ** np.random.default_rng(0).uniform(-1, 1, rows.shape)]
    )
    a, b = evaluate(first, probes), evaluate(second, probes)
    sizes = np.abs(a - np.mean(a[: len(rows)])) + np.std(a[: len(rows)])
    return not np.any(np.abs(a - b) > SAME * sizes + slack)
