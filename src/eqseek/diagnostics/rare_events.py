"""Tells rare events from mistakes. Nothing predicts which rows are mistaken, or how far off."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.selection.influence import has_own_level

CHANCE = 0.005  # that scattered mistakes are taken for a pattern
TAIL_CHANCE = 0.03  # that the end of a heavy tail is taken for mistakes
TAIL_ROWS = (5, 20)  # a tenth of the others, within these bounds, show how heavy their tail is
DISPERSIONS = (0.3, 10.0)  # the variance of counts over their mean; 1 if they are Poisson's


def is_made_of_events(y: Array, values: Array) -> bool:
    """Whether a target is of a kind that has rare large values: 0/1, mostly one value, or counts.

    `values` are those of a fit, by which counts are told from a law in whole numbers.
    """
    frequencies = np.unique(y, return_counts=True)[1]
    if len(frequencies) <= 2 or frequencies.max() > len(y) / 2:
        return True
    if y.min() < 0 or np.any(y % 1):
        return False
    squares = np.sort((y - values) ** 2 / np.maximum(values, 1))
    dispersion = squares[: len(y) * 9 // 10].mean() / 0.62  # what trimming leaves of a variance
    return bool(dispersion > DISPERSIONS[0] and (dispersion < DISPERSIONS[1] or y.min() == 0))


def beyond_the_tail(sizes: Array, rows: Array) -> Array:
    """Those of the rows that the tail of the other residuals, in deviations, would not reach.

    In a Pareto tail the i-th gap between the sorted logarithms, times i, is exponential. So the
    gap below the rows is tested against the gaps around it. A lighter tail makes that stricter.
    """
    order = np.argsort(-sizes)
    tail = min(int(np.clip(len(sizes) / 10, *TAIL_ROWS)), len(sizes) - len(rows) - 1)
    logs = np.log(np.hypot(sizes[order[: len(rows) + tail + 1]], 1))
    gaps = -np.diff(logs) * np.arange(1, len(logs))
    own, others = gaps[: len(rows)], np.arange(len(rows)) + tail
    chances = (1 - own / (np.cumsum(gaps)[others] + 1e-300)) ** others
    chances = np.minimum(chances, np.exp(-own))  # no tail is heavier than Cauchy's
    chances[:-1] *= len(rows)  # any shorter list of them is one of many that could be tried
    clear = np.flatnonzero(chances < TAIL_CHANCE)
    return rows[np.isin(rows, order[: clear.max(initial=-1) + 1])]


def are_predicted(rows: Array, data: Dataset) -> Array:
    """For each of the rows, whether an input, a period or a run of rows picks it out."""
    vectors = [data.origins, *(line for line in data.X.T if np.ptp(line))]
    found = np.zeros(len(rows), bool)
    for line in vectors:
        found |= has_own_level(line, rows)
        for view, given in _views(line, rows):
            # Being all that a window holds is telling by itself, even of two rows in a run.
            least = 2 if view is data.origins else 3
            found |= _in_clusters(view, rows, given, least, CHANCE / len(vectors) / 2)
    return found


def _views(line: Array, rows: Array) -> Iterator[tuple[Array, int]]:
    """The line, and its phases under the rows' likely periods; and the rows that each used up."""
    yield line, 1
    own = np.unique(line[rows]).astype(float)
    if len(own) > 2:
        gaps, span = np.sort(np.diff(own)), own[-1] - own[0]
        for cycles in {round(span / gaps[0]), round(span / gaps[(len(gaps) - 1) // 2])}:
            yield np.round(((line - own[0]) * (cycles / span) + 0.5) % 1, 6), 2


def _in_clusters(line: Array, rows: Array, given: int, least: int, chance: float) -> Array:
    """A scan statistic: the rows in any window of the line that holds too many of them."""
    from scipy.special import bdtrc

    order, ranked, count = np.argsort(line[rows]), np.sort(line), len(rows)
    starts, ends = (np.searchsorted(ranked, line[rows][order], side) for side in ("left", "right"))
    if least <= count == ends[-1] - starts[0]:
        return np.ones(count, bool)
    lengths = {min(given + round(1.5**k), count) for k in range(40)} if count > given else set()
    windows, covered = sum(count - length + 1 for length in lengths), np.zeros(count + 1, int)
    for length in lengths:
        shares = (ends[length - 1 :] - starts[: count - length + 1] - 1) / (len(line) - 1)
        first = np.flatnonzero(windows * bdtrc(length - given - 1, count - given, shares) < chance)
        np.add.at(covered, first, 1)
        np.add.at(covered, first + length, -1)
    return np.asarray(np.cumsum(covered)[:-1] > 0)[np.argsort(order)]
