"""Refits a form that reads a time. New rows may go on from the old, or start an experiment anew."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.data.time_axis import ZERO, TimeAxis
from eqseek.errors import InputError
from eqseek.result.equations import Equation
from eqseek.result.record import Result
from eqseek.run import refitting


def refit(old: Result, equation: Equation, data: Dataset) -> tuple[Result, Dataset]:
    """From the model's origins, unless the new rows' own clearly fit better; and the rows on them.

    `data` counts from the model's origins.
    """
    trials = [(data, dict(old.times))]
    if (restarted := _restarted(old, equation, data))[1] != old.times:
        trials.append(restarted)
    fits, errors = [], []
    for rows, axes in trials:
        try:
            fits.append((replace(refitting.refit(old, equation, rows), times=axes), rows))
        except InputError as error:  # a decay may overflow, far from its origin
            errors.append(error)
    if not fits:
        raise errors[0]
    kept, moved = (result.front[0].description_length for result, _ in (fits[0], fits[-1]))
    return fits[-1] if moved < kept - refitting.CLEAR_GAIN else fits[0]


def _restarted(
    old: Result, equation: Equation, data: Dataset
) -> tuple[Dataset, dict[str, TimeAxis]]:
    """With each time counted from its earliest row. A duration keeps its zero."""
    axes, X = dict(old.times), data.X
    for column in equation.member.formula.columns:
        axis = axes.get(old.columns[column])
        if axis is None or axis.origin == ZERO:
            continue
        per_second = 1e6 if axis.unit_seconds >= 1 else 1e9
        per_unit = round(axis.unit_seconds * per_second)
        ticks = np.round(X[:, column] * per_unit)  # whole, so that subtracting loses nothing
        seconds = math.floor(ticks.min() / per_second)
        X = X.copy()
        X[:, column] = (ticks - seconds * per_second) / per_unit
        axes[old.columns[column]] = axis.moved(seconds)
    return replace(data, X=X), axes
