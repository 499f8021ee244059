"""What a series shows of its own noise, and the series with that noise taken out."""

from __future__ import annotations

import numpy as np

from eqseek.data.dataset import Array

ORDER, SHORT_ORDER, SHORT = 6, 3, 30  # of the differences that cancel the signal; in short series
KNEES = (np.inf, 1.0, 0.3, 0.1, 0.03, 0.01)  # of a state's size: where relative noise levels off
CLIP, TURNS = 9.0, 5  # a square counts as at most so many variances, so that spikes are no noise
ROUGH = 5.0  # variances, beyond which a local difference is signal that the samples do not resolve


def differences(t: Array, order: int) -> tuple[Array, Array]:
    """Divided differences, each scaled to pass white noise unchanged: its rows, and its weights."""
    rows = np.arange(len(t) - order)[:, None] + np.arange(order + 1)
    steps = (t[rows[:, -1]] - t[rows[:, 0]])[:, None, None] / order
    weights = 1 / ((t[rows][:, :, None] - t[rows][:, None]) / steps + np.eye(order + 1)).prod(2)
    return rows, weights / np.linalg.norm(weights, axis=1, keepdims=True)


def local_mean(values: Array, reach: int = 1) -> Array:
    """A binomial average over neighbours."""
    for _ in range(reach):
        values = np.convolve(np.pad(values, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    return values


def noise_law(squares: Array, sizes: Array, kind: str = "auto") -> tuple[float, float]:
    """The likeliest a and b for squares whose means are a + b*sizes."""
    typical, options = float(sizes.mean()) or 1.0, []
    for knee in {"additive": KNEES[:1], "relative": KNEES[-1:]}.get(kind, KNEES):
        a, b = (1.0, 0.0) if knee == np.inf else (knee**2 * typical, 1.0)
        ratios = squares / (a + b * sizes)
        level = float(ratios.mean()) + 1e-300
        for _ in range(TURNS):
            level = float(np.minimum(ratios, CLIP * level).mean()) + 1e-300
        variances = level * (a + b * sizes)
        misfit = CLIP * np.log1p(squares / variances / CLIP)  # Student's, for the same reason
        options.append((float(np.sum(np.log(variances) + misfit)), level * a, level * b))
    return min(options)[1:]


def noise_of(
    series: list[tuple[Array, Array, Array, Array]], kind: str
) -> list[tuple[Array, Array]]:
    """Each sample's variance, and the further variance of what the samples do not resolve.

    A series is its times, its values, the state that they are deviations in, and its replicates.
    """
    squares, sizes, locals_ = [], [], []
    for t, values, state, counts in series:
        rows, weights = differences(t, min(ORDER if len(t) >= SHORT else SHORT_ORDER, len(t) - 1))
        shares = weights**2 / counts[rows]
        own = np.sum(weights * values[rows], axis=1) ** 2
        squares.append(own / shares.sum(axis=1))
        sizes.append(np.sum(shares * state[rows] ** 2, axis=1) / shares.sum(axis=1))
        locals_.append(np.interp(np.arange(len(t)), rows.mean(axis=1), local_mean(own, 4)))
    a, b = noise_law(np.concatenate(squares), np.concatenate(sizes), kind)
    variances = [(a + b * local_mean(state**2)) / counts for _, _, state, counts in series]
    return [
        (own, np.maximum(local - ROUGH * own, 0))
        for own, local in zip(variances, locals_, strict=True)
    ]


def smoothed(t: Array, values: Array, deviations: Array) -> Array:
    """Whittaker's smoother on third differences, with its strength chosen by Mallows' Cp."""
    if len(t) < 6:
        return values
    rows, weights = differences(t, 3)
    penalty = np.zeros((len(rows), len(t)))
    np.put_along_axis(penalty, rows, weights, axis=1)
    penalty *= deviations
    penalty /= np.linalg.norm(penalty, axis=1, keepdims=True)
    roughness, modes = np.linalg.eigh(penalty.T @ penalty)
    amounts = modes.T @ (values / deviations)
    kept = 1 / (1 + np.logspace(-2, 8, 21)[:, None] * roughness.clip(0))
    risks = np.sum(((1 - kept) * amounts) ** 2 + 2 * kept, axis=1)
    return np.asarray(deviations * (modes @ (kept[risks.argmin()] * amounts)))
