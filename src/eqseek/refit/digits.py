"""Gives each constant the fewest digits that leave the fit as good as it was."""

from __future__ import annotations

import math

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.precision import PrecisionRoot
from eqseek.model.model import Model
from eqseek.selection.fit import Fit

# How many standard errors rounding the constants may move a fit. An exact fit's errors are those
# of the data's last digit, so it can move further: 9.8100003 is 9.81.
NOISY_SHIFT, EXACT_SHIFT = 0.03, 2.5
LEAST_DIGITS = 3
# No row may move by this many times what the shift allows the residuals' root mean square.
UNFORESEEN, CHECKED_ROWS, MOST_BLAMED = 10.0, 20_000, 20


def roundings_of(fit: Fit, data: Dataset) -> list[Model]:
    """Its model with few digits. An exact one has ever more, since it must stay exact."""
    ways = [(EXACT_SHIFT, 1), (NOISY_SHIFT, 1)] if fit.rounding else [(NOISY_SHIFT, LEAST_DIGITS)]
    return list(dict.fromkeys(round_model(fit.model, fit.root, *way, data) for way in ways))


def round_model(
    model: Model, root: PrecisionRoot, shift: float, least: int, data: Dataset
) -> Model:
    """With the fewest digits that move the fit by `shift` standard errors at most.

    Errors know only the slopes, and a step has none. So the rows themselves have the last word.
    """
    values, digits = model.parameters, np.full(len(model.parameters), least)
    rows = data.take(slice(CHECKED_ROWS))
    before = model.values(rows.X, rows.groups)
    reach = np.linalg.norm(before - rows.y) / math.sqrt(len(rows)) * max(shift, NOISY_SHIFT)

    def is_moved(trial: Array) -> bool:
        moves = np.abs(model.with_parameters(trial).values(rows.X, rows.groups) - before)
        return not np.all(moves <= UNFORESEEN * reach + 1e-13 * np.abs(before))

    while True:
        rounded = root.round(values, shift, digits)
        if digits.min(initial=17) >= 17 or not is_moved(rounded):
            return model.with_parameters(np.clip(rounded, *(e[model.slots] for e in model.limits)))
        # Those that move it alone get another digit; if none does, or they are many, all do.
        alone = np.eye(len(values) if len(values) <= MOST_BLAMED else 0, dtype=bool)
        blamed = np.array([is_moved(np.where(own, rounded, values)) for own in alone], bool)
        digits += blamed if blamed.any() else 1
