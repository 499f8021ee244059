"""A test of fit for rows that say little one by one, such as labels and small counts.

The rows are pooled in bins: along the prediction, as in Hosmer and Lemeshow's test; along each
input; across pairs of inputs; and by group. In each, the total is compared with what was predicted.
"""

from __future__ import annotations

from itertools import combinations
from weakref import WeakKeyDictionary

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.objective import chi_square_tail

BINS, PAIR_BINS, PAIRED_COLUMNS = 10, 4, 6
MOST_ROWS, MOST_CELLS = 20_000, 400_000  # that are read
# A bin whose variance is less than a few counts is far from normal, so it counts for less.
CONTINUITY = 1.0

_BINS: WeakKeyDictionary[Dataset, list[Array]] = WeakKeyDictionary()


def binned_p_value(data: Dataset, values: Array, misses: Array, variances: Array) -> float:
    """The least p-value of any binning, times their number. `misses` are in counts."""
    rows = slice(min(MOST_ROWS, MOST_CELLS // data.X.shape[1]))
    if data not in _BINS:
        _BINS[data] = _binnings(data.X[rows]) + ([] if data.groups is None else [data.groups[rows]])
    binnings = [_bins(values[rows], BINS), *_BINS[data]]
    misses, variances = (data.shares[rows] * line[rows] for line in (misses, variances))
    return min(len(binnings) * min(_tail(bins, misses, variances) for bins in binnings), 1.0)


def _binnings(X: Array) -> list[Array]:
    varying = [line for line in X.T if np.ptp(line)]
    coarse = [_bins(line, PAIR_BINS) for line in varying[:PAIRED_COLUMNS]]
    pairs = [first * PAIR_BINS + second for first, second in combinations(coarse, 2)]
    return [*(_bins(line, BINS) for line in varying), *pairs]


def _bins(line: Array, count: int) -> Array:
    return np.searchsorted(np.sort(line)[np.arange(1, count) * len(line) // count], line, "right")


def _tail(bins: Array, misses: Array, variances: Array) -> float:
    totals, spreads = np.bincount(bins, misses), np.bincount(bins, variances)
    # Such a bin's term has a mean below one, and so is only a share of a degree of freedom.
    freedom = max(float(np.sum(spreads / (spreads + CONTINUITY))), 1.0)
    return chi_square_tail(float(np.sum(totals**2 / (spreads + CONTINUITY))), freedom)
