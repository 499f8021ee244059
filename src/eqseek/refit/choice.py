"""The last choice among the formulas, which allows for none of them being the law.

The search ranks as if some formula were true and its residuals white. Here a smooth discrepancy is
discounted, and the pick is the formula that best stands for all those that the data allow.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array
from eqseek.diagnostics.autocorrelation import discounting_drift
from eqseek.kernels.evaluate import evaluate
from eqseek.selection.extrapolation_penalty import Margin
from eqseek.selection.fit import Fit
from eqseek.selection.front import shortest, undominated
from eqseek.selection.residual_tests import SIGNIFICANCE, structure_in
from eqseek.selection.scorer import Scorer
from eqseek.selection.verdict import FINE

# A smooth error of under a thousandth says as much as this many independent rows, however many
# rows repeat it.
SMOOTH_ROWS = 10
CONTENDING, MOST_CONTENDERS = 6.0, 12  # nats behind the shortest description, and formulas
# Each form stands for many that were not met, so the evidence between them counts for a third.
TEMPERATURE = 3.0
# What a nat of description counts for, and a constant, against a nat of loss on one new row. A form
# that contains the others is near them all. Among many rows they hardly differ, and this decides.
BREVITY = 0.05
WORST_LOSS = 5.0  # nats, for a row where either form has no value


def contenders(fits: Iterable[Fit], best: Fit) -> list[Fit]:
    """Those that are near enough to the shortest description to have a say."""
    near = [fit for fit in fits if fit.formula.columns and fit.length < best.length + CONTENDING]
    has_doubt = best.formula.columns and not (best.rounding or best.model.local)
    return sorted(near, key=lambda fit: fit.length)[:MOST_CONTENDERS] if has_doubt else []


def discounting_discrepancy(fits: Sequence[Fit], scorer: Scorer) -> list[Fit]:
    """If even the best leaves a pattern, each as scored with such a pattern allowed for."""
    best, data = _shortest(fits), scorer.data
    is_plain = best.formula.columns and best.objective.is_centred and not best.rounding
    if not is_plain or len(data) <= SMOOTH_ROWS:
        return list(fits)
    floor = min(fits, key=lambda fit: bool(fit.formula.columns)).nll - FINE * data.count
    if best.nll > floor:
        return discounting_drift(fits, best, data)
    values = scorer.values(best.model)
    if structure_in(data, values, best.objective.residuals(data, values)) < SIGNIFICANCE:
        return list(fits)
    unearned = (max(floor - (fit.nll - fit.penalty), 0) for fit in fits)
    share = 1 - SMOOTH_ROWS / data.count
    return [replace(fit, nll=fit.nll + share * u) for fit, u in zip(fits, unearned, strict=True)]


def representative(fits: Sequence[Fit], scorer: Scorer) -> Fit:
    """The formula with the least expected loss on new rows, if any contender may be the law.

    The new rows lie among the old ones and a little beyond them. So five kinds of S-curve outvote
    the one straight line that narrowly beats each of them, and one that runs wild has little say.
    """
    best, data = _shortest(fits), scorer.data
    near = contenders(fits, best)
    if len(near) < 2 or near[0] is not best:
        return best
    lengths = np.array([fit.length - best.length for fit in near])
    weights = np.exp(-lengths / TEMPERATURE)
    values = np.array([scorer.values(fit.model) for fit in near])
    precisions = np.array(
        [
            fit.objective.working(data, own, len(fit.root)).weights / fit.scatter.level
            for fit, own in zip(near, values, strict=True)
        ]
    )
    losses = _losses(values, precisions)
    places, rows = Margin(data).around({j for fit in near for j in fit.formula.columns})
    for points in places if len(rows) else ():
        beyond = np.array([evaluate(fit.formula, points) for fit in near])
        losses += _losses(beyond, precisions[:, rows])
    # Log-odds are shrunk, so their constants follow the noise too little to count twice.
    wordiness = lengths + [len(fit.root) * (not fit.objective.is_linked) for fit in near]
    return near[int(np.argmin(losses @ weights / weights.sum() + BREVITY * wordiness))]


def _losses(values: Array, precisions: Array) -> Array:
    """The logarithm of each form's error over the noise, were each other form the law."""
    squares = np.array([np.mean(((own - values) * precisions) ** 2, axis=1) for own in values])
    return np.asarray(np.fmin(np.log1p(squares) / 2, WORST_LOSS))


def front_around(pick: Fit, fits: Iterable[Fit]) -> list[Fit]:
    """By growing size, with the pick in its own size's place."""

    def size(fit: Fit) -> tuple[int, bool]:
        return fit.size, bool(fit.formula.columns)

    by_size = {size(fit): fit for fit in sorted(fits, key=lambda fit: -fit.length)}
    kept = {size(fit): fit for fit in undominated(by_size.values())} | {size(pick): pick}
    return sorted(kept.values(), key=size)


def _shortest(fits: Sequence[Fit]) -> Fit:
    """Of fits under several objectives, and so with several constants."""
    return shortest(undominated(sorted(fits, key=lambda fit: fit.length)))
