"""The frequencies that a wave may start from, and the usual way to write a fitted one."""

from __future__ import annotations

import math

import numpy as np

from eqseek.catalogue.composite import Composite
from eqseek.catalogue.roles import Interval
from eqseek.data.dataset import Array

OVERSAMPLING, MOST_FREQUENCIES = 5, 2000
PEAKS = 3


def strongest_frequencies(x: Array, y: Array, plausible: Interval) -> Array:
    """The highest peaks of the periodogram, from one cycle in all up to the plausible limit."""
    x, lowest = x - x.mean(), math.tau / np.ptp(x)
    y = y - x * (x @ y) / (x @ x)  # a trend would leak into the slow ones
    step = lowest / OVERSAMPLING
    count = int(np.clip((math.exp(plausible.high) - lowest) / step, 1, MOST_FREQUENCIES))
    turns = np.cumprod(np.broadcast_to(np.exp(1j * step * x), (count, len(x))), axis=0)
    power = np.abs(turns @ (y * np.exp(1j * (lowest - step) * x)))
    padded = np.pad(power, 1)
    peaks = np.flatnonzero((power >= padded[:-2]) & (power >= padded[2:]))
    return np.asarray(lowest + step * peaks[np.argsort(-power[peaks])[:PEAKS]])


def with_usual_phases(model: Composite) -> Composite:
    """The same curve, with each wave's amplitude positive and its phase within half a turn."""
    constants = list(model.constants())
    values, amplitude = [value for _, _, value in constants], 0
    for k, (_, each, _) in enumerate(constants):
        if each.role.kind in ("amplitude", "fraction"):
            amplitude = k
        elif each.role.kind == "phase":
            values[k] = math.remainder(values[k] + math.pi * (values[amplitude] < 0), math.tau)
            values[amplitude] = abs(values[amplitude])
    return model.with_values(values + ([] if model.level is None else [model.level]))
