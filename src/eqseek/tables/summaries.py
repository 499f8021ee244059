"""Refuses rows of totals, means and the like, which would pass for measurements."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from eqseek.data.dataset import Array
from eqseek.errors import InputError
from eqseek.tables.lines import listed
from eqseek.tables.table import Table

_TOTAL = r"(grand|sub)?[ -]?total(s|e|es)?|sum(me|ma|a)?|somm[ae]|gesamt(summe)?|totaal"
_MEAN = r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio"
# Alone, one of these may be a name: Max, or SD for South Dakota.
_OTHER = r"median|min(imum)?|max(imum)?|s\.?d|se|sem|st(d|andard)?\.? ?(dev|err)\w*|std|var(iance)?"
_SUMMARY = re.compile(
    rf"(?:(?P<total>{_TOTAL})|(?P<mean>{_MEAN})|{_OTHER}|count|n|range|cv)\.?( ?\(.*\))?:?",
    re.IGNORECASE,
)
_LAST_ROWS = 5  # whose numbers are tested. Each is one more chance of a coincidence
_LEAST_ROWS = 4  # that a sum or a mean is of
# The odds against a match by chance that are needed: of a row beyond the others, or among them.
_OUTER_ODDS, _INNER_ODDS = 100, 1000
_APART_ODDS = 20  # that an empty row above adds to them
_DOUBLING = 0.1  # leeway in the ratio of 1, 2, 4, 8, ..., where each term is nearly a sum
_DIGITS = 12  # that are searched for a column's last
_PRECISION = 5e-4  # of a sum that is shown to four digits
_ROWS_FOR_DIGITS = 100  # from which to tell how a column was rounded


def check_labels(table: Table) -> None:
    for rows, what in _labelled(table):
        places = listed(map(table.where, rows))
        raise InputError(
            f"{places} {'is a summary' if len(rows) == 1 else 'are summaries'} ({what!r}) and not "
            "measured; delete such a row, or begin it with #; if it is measured, rename it"
        )


def check_numbers(table: Table, values: Array) -> None:
    """`values` are the inputs, and then the target."""
    with np.errstate(all="ignore"):
        for row, what in _computed(table, values):
            raise InputError(
                f"{table.where(row)} is a summary: it holds the {what} of the rows "
                f"{'above' if row else 'below'} it; delete it, or begin it with #; if it is "
                "measured, move it among the other rows"
            )


def _labelled(table: Table) -> Iterator[tuple[list[int], str]]:
    """The rows that a column of labels calls summaries, and one such label."""
    first, last = table.blocks[0], table.blocks[-1]
    for place in first.texts:
        cells = first.cells(place)
        if _kind(cells[0]) == "total" and cells.count(cells[0]) == 1:
            yield [0], cells[0]
    for place in last.texts:
        cells = last.cells(place)
        uses = Counter(cells)
        found: list[int] = []
        # A label that recurs is a category, such as an `average` rating.
        for row in reversed(range(len(cells))):
            if _kind(cells[row]) and (uses[cells[row]] == 1 or "sub" in cells[row].lower()):
                found.insert(0, row)
            elif row < len(cells) - _LAST_ROWS:
                break
        is_run = len(found) > 1 and found[-2] == len(cells) - 2
        is_run = is_run and any(len(cells[row]) > 2 for row in found)  # N and Se are elements
        if is_run or any(_kind(cells[row]) != "other" for row in found if row >= len(cells) - 3):
            yield [len(table) - len(last) + row for row in found], cells[found[0]]


def _kind(label: str) -> str | None:
    if not (match := _SUMMARY.fullmatch(label)):
        return None
    return "total" if match["total"] else "mean" if match["mean"] else "other"


def _computed(table: Table, values: Array) -> Iterator[tuple[int, str]]:
    """The first and last rows that hold, in every column, the sum or the mean of the others."""
    sums, counts = np.einsum("ij->j", values), np.full(values.shape[1], len(values))
    if np.isnan(sums).any():
        sums, counts = np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    for row in [*range(_LEAST_ROWS, len(values))[-_LAST_ROWS:], 0]:
        rest, others = (values[row:], values[:row]) if row else (values[:1], values[1:])
        total, count = sums - np.nansum(rest, axis=0), counts - (~np.isnan(rest)).sum(axis=0)
        if count.min() < _LEAST_ROWS or not np.isfinite(values[row]).all():
            continue
        if what := _statistic(table, row, values[row], others, total, count):
            yield row, what


def _statistic(
    table: Table, row: int, cells: Array, others: Array, total: Array, count: Array
) -> str | None:
    """What the cells are to the others, unless chance may be the cause."""
    near = np.nan_to_num(np.vstack([others[-_ROWS_FOR_DIGITS:], cells]), posinf=0, neginf=0)
    step, digit = _resolution(near)
    # Cells may have been rounded for display, after they were summed.
    slack = np.where(digit < 1, digit * np.sqrt(count), 0) + abs(total) * _PRECISION
    off_sum, off_mean = abs(cells - total), abs(cells - total / count)
    is_sum, is_mean = off_sum <= slack, off_mean <= np.minimum(digit, 1) / 2 + slack / count
    if not (is_sum | is_mean).all():
        return None
    each = np.maximum(_freedom(near) / np.maximum(step, 2 * np.minimum(off_sum, off_mean)), 1)
    odds = each[~(is_mean & _is_centre(cells, others, digit))].prod()
    odds *= _APART_ODDS if _is_set_apart(table, row) else 1
    leap = abs(cells) / np.nanmax(abs(others), axis=0)
    if np.all(abs(leap - 2) < _DOUBLING) or odds < (_OUTER_ODDS if leap.max() > 1 else _INNER_ODDS):
        return None
    return "means" if is_mean.all() else "sums"


def _is_centre(cells: Array, others: Array, digit: Array) -> Array:
    """Where a column is symmetric about its cell, as in a designed experiment: no coincidence."""
    ordered = np.sort(others, axis=0)
    return np.asarray(np.all(abs(ordered + ordered[::-1] - 2 * cells) <= 1.5 * digit, axis=0))


def _freedom(values: Array) -> Array:
    """How far each column ranges. Under a linear law the target would match whenever inputs do."""
    centred = values - values.mean(axis=0)
    scaled = np.nan_to_num(centred[:, :-1] / np.ptp(values[:, :-1], axis=0), posinf=0, neginf=0)
    centred[:, -1] -= scaled @ np.linalg.pinv(scaled) @ centred[:, -1]
    return np.asarray(np.ptp(centred, axis=0))


def _resolution(values: Array) -> tuple[Array, Array]:
    """For each column, the step that all values are multiples of, and the last digit's worth."""
    sizes = np.maximum(abs(values).max(axis=0), np.finfo(float).tiny * 10.0**_DIGITS)
    finest = 10 ** (np.ceil(np.log10(sizes)) - _DIGITS)
    steps = np.maximum(np.gcd.reduce(np.round(values / finest).astype(np.int64)), 1)
    zeros = (steps[:, None] % 10 ** np.arange(1, _DIGITS + 1) == 0).sum(axis=1)
    return steps * finest, 10 ** np.round(zeros + np.log10(finest))


def _is_set_apart(table: Table, row: int) -> bool:
    """Whether an empty line stands above the row, as none does above the two before it."""
    lines = [table.line(each) or 0 for each in range(max(row - 3, 0), row + 1)]
    gaps = np.diff(lines).tolist()
    return gaps[:2] == [1, 1] and gaps[-1] > 1
