"""Finds waves, peaks and steps in residuals, along several lines of unevenly spaced values."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array

BINS = 150_000  # over all lines; random spacing shows far more cycles than there are rows
LEAST_CYCLES = 1.2  # slower waves are found by fitting
CHANCE = 3.0  # nats by which a find must beat the best that noise would give
MOST_FOUND = 3
PEAK_BINS = 256
JUMP_ROWS, JUMP_SHARE = 3, 0.8  # on each side, and of the squares: less may be a mere bend


class Wave(NamedTuple):
    """cos(rate*u + phase), for u on one line, where |u| is at most `reach`."""

    line: int
    rate: float
    phase: float
    reach: float


class Feature(NamedTuple):
    line: int
    centre: float
    width: float
    is_step: bool


def _tamed(values: Array) -> Array:
    """Centred, of size one, and with its largest values clipped, so that no few rows decide."""
    values = values - np.median(values)
    values = np.tanh(values / (2 * np.median(np.abs(values)) + 1e-300))
    return np.asarray((values - values.mean()) / (values.std() + 1e-300))


def find_waves(vectors: Array, residuals: Array, share: float) -> list[Wave]:
    """The strongest waves, on this share of the rows, those where a line is nearest zero.

    A wave whose amplitude changes sign shows in the residuals' size, at twice its rate.
    """
    count = max(int(share * len(residuals)), min(len(residuals), 32))
    rows = np.argpartition(np.abs(vectors), count - 1, axis=1)[:, :count]
    u = np.take_along_axis(vectors, rows, axis=1)
    u = np.where(np.abs(u) < 1e300, u, 0)
    low, span = u.min(axis=1, keepdims=True), np.ptp(u, axis=1, keepdims=True) + 1e-300
    size = 1 << int(math.log2(min(BINS / len(vectors), count**3 * 4)))
    bins = np.rint((u - low) / span * (size // 2 - 1)).astype(int)
    found = []
    for harmonic, signal in ((1, residuals), (2, np.abs(residuals - np.median(residuals)))):
        own = _tamed(signal)[rows]
        own -= own.mean(axis=1, keepdims=True)
        # Crowded rows are thinned, or their mean would ring at every rate.
        crowds = np.array([np.bincount(b)[b] for b in bins * 256 // size])
        own /= np.sqrt(np.maximum(crowds / (count / 128 + 2), 1))
        grid = np.array([np.bincount(b, w, size // 2) for b, w in zip(bins, own, strict=True)])
        power = np.abs(np.fft.rfft(grid.astype(np.float32), size)) ** 2
        power /= np.sum(own**2, axis=1, keepdims=True) + 1e-30
        peaks = (power[:, 1:-1] >= power[:, :-2]) & (power[:, 1:-1] >= power[:, 2:])
        power = (power[:, 1:-1] * peaks)[:, : size // 3]
        power[:, : int(2 * LEAST_CYCLES)] = 0
        threshold = min(math.log(power.size) + CHANCE, count / 3)
        for line in np.argsort(-power.max(axis=1))[:MOST_FOUND].tolist():
            if (best := power[line].max()) > threshold:
                cycles = (power[line].argmax() + 1 + np.linspace(-1, 1, 17)) / 2
                rates = 2 * np.pi * cycles / span[line]
                sums = np.exp(-1j * np.outer(rates, u[line])) @ own[line]
                k = np.abs(sums).argmax()
                rate, phase = rates[k] / harmonic, np.angle(sums[k]) / harmonic
                found.append((best, Wave(line, rate, phase, np.abs(u[line]).max())))
    return [wave for _, wave in sorted(found, reverse=True)[:MOST_FOUND]]


def find_features(vectors: Array, residuals: Array) -> list[Feature]:
    """The strongest bump and the strongest step, by matched filters of many widths."""
    count = min(PEAK_BINS, len(residuals))
    order = np.argsort(vectors, axis=1)
    edges = np.arange(count) * len(residuals) // count
    sums = np.add.reduceat((residuals - np.median(residuals))[order], edges, axis=1)
    sums = sums / (np.abs(sums).max() + 1e-300)
    places = np.take_along_axis(vectors, order, axis=1)[:, edges]
    widths = 2.0 ** np.arange(0, max(math.log2(count / 6), 0.1), 0.7)
    z = np.fft.fftfreq(2 * count, 1 / (2 * count)) / widths[:, None]
    # Neither responds to a level background.
    filters = np.array([np.exp(-z * z) - np.exp(-z * z / 9) / 3, z * np.exp(-z * z / 4)])
    filters /= np.linalg.norm(filters, axis=2, keepdims=True)
    spectra = np.fft.rfft(sums, 2 * count)[:, None] * np.fft.rfft(filters)[:, None]
    found = []
    noise = np.median(np.abs(np.diff(sums))) + 1e-9
    for is_step, scores in enumerate(np.abs(np.fft.irfft(spectra)[..., :count])):
        line, scale, k = np.unravel_index(scores.argmax(), scores.shape)
        ends = np.interp(k + widths[scale] * np.array([-1, 1]), np.arange(count), places[line])
        if (scores.max() / noise) ** 2 / 2 > math.log(scores.size) + CHANCE and ends[0] < ends[1]:
            found.append(
                Feature(int(line), float(places[line, k]), np.ptp(ends) / 2, bool(is_step))
            )
    return found


def find_jump(vectors: Array, background: Array, y: Array) -> tuple[int, float] | None:
    """The line and the place of a jump that explains most of what the `background` lines leave."""
    basis = np.linalg.qr(np.vstack([np.ones(len(y)), background]).T)[0]
    left, order = y - basis @ (basis.T @ y), np.argsort(vectors, axis=1)
    places, counts = np.take_along_axis(vectors, order, axis=1), np.arange(1, len(y))
    new = counts - np.sum(np.cumsum(basis[order], axis=1)[:, :-1] ** 2, axis=2)
    gains = np.cumsum(left[order], axis=1)[:, :-1] ** 2 / np.maximum(new, 1e-6)
    gains *= (np.diff(places) > 0) & (np.minimum(counts, counts[::-1]) >= JUMP_ROWS)
    line, k = np.unravel_index(gains.argmax(), gains.shape)
    if not gains[line, k] > JUMP_SHARE * (left @ left):
        return None
    low, high = places[line, k : k + 2].tolist()
    middles = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return int(line), next((each for each in (0.0, *middles) if low < each < high), low)
