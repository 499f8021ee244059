"""Tells a column of whole numbers that labels its rows, such as a run's, from a quantity.

A quantity's effect is smooth in its value. The effects of labels are exchangeable: neighbouring
numbers are no more alike than distant ones.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eqseek.data.categories import Category, are_whole, why_left_out
from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import FRACTION, collapse, lookups
from eqseek.expression.names import split_unit

GLANCED_ROWS, TESTED_ROWS = 64, 2000
MOST_TESTED, MOST_TERMS = 20, 150  # columns that are tested; and terms for the other inputs
# With no telling name, a column must count its levels almost one by one, and have so many levels
# of so many rows. New rows then seldom hold a value that was not seen.
LEAST_LEVELS, LEAST_ROWS, SPARSEST = 5, 3, 1.5
CERTAIN = 5.0  # standard deviations by which the levels' effects must exceed chance
# Effects are rough if a parabola leaves this share of what it would of exchangeable ones, and von
# Neumann's ratio, which is 2 for those, exceeds the second.
ROUGH_SHARE, ROUGH_RATIO = 0.3, 1.0

_NUMBER = r"[ _.-]?(#|no\.?|nr\.?|num(ber)?|id|code|index|idx)?"
_IDENTIFIER = re.compile(r"(?i:.+[ _.-](id|uid|code)|identifier|label|category)|.*[a-z](Id|ID)")
_LABEL = re.compile(
    "(run|batch|lot|trial|experiment|expt?|test|series|session|rep(licate)?|sample|specimen|plate|"
    "block|plot|site|station|lab|laboratory|operator|observer|machine|instrument|device|sensor|"
    f"subject|patient|participant|animal|group|cohort|class|type|kind|treatment|id|code){_NUMBER}",
    re.IGNORECASE,
)
# These are often whole numbers, and whoever fits them expects to predict at other values.
_QUANTITY = re.compile(
    "(.*[ _.])?(t|time|year|yr|month|week|day|date|hour|minute|second|age|duration|dose|dosage|"
    "conc(entration)?|ph|temp(erature)?|pressure|speed|frequency|freq|angle|voltage|current|load|"
    "mass|weight|length|height|width|depth|distance|size|count)s?([ _.].*)?",
    re.IGNORECASE,
)


class _Effects(NamedTuple):
    are_real: bool
    are_rough: bool


def label_columns(data: Dataset, columns: list[int]) -> Iterator[tuple[int, Category]]:
    """Those of the columns that are labels; or that may be, and are then of the kind "either"."""
    first = data.X[:GLANCED_ROWS, columns]
    whole = [
        j for j, is_whole in zip(columns, (first % 1 == 0).all(axis=0), strict=True) if is_whole
    ]
    tested = 0
    for j in whole:
        name, unit = split_unit(data.columns[j])
        is_named = bool(_IDENTIFIER.fullmatch(name) or _LABEL.fullmatch(name))
        # A label shifts a law in the other inputs. With none, a lookup is only a table of means.
        is_quantity = not is_named and (_QUANTITY.fullmatch(name) or not _has_others(data, j))
        if unit or is_quantity or not _may_label(data, j, is_named):
            continue
        category = Category.of_numbers(data.X[:, j])
        if _IDENTIFIER.fullmatch(name):
            yield j, category
        elif (tested := tested + 1) <= MOST_TESTED:
            effects = _effects(data.sample(TESTED_ROWS), j)
            if is_named and (effects.are_rough or not effects.are_real):
                yield j, category
            elif is_named or (effects.are_real and effects.are_rough):
                yield j, Category(category.levels, category.codes, "either")


def _has_others(data: Dataset, j: int) -> bool:
    return bool(np.delete(data.lowest < data.highest, j).any())


def _may_label(data: Dataset, j: int, is_named: bool) -> bool:
    """Two levels need no lookup, since their numbers are already an indicator."""
    if not is_named and np.ptp(data.X[:TESTED_ROWS, j]) > SPARSEST * data.rows / LEAST_ROWS:
        return False
    for rows in (slice(TESTED_ROWS), slice(None)):  # a long table mostly fails on its first rows
        codes, indices = np.unique(data.X[rows, j], return_inverse=True)
        if len(codes) < 3 or why_left_out(len(codes), data.rows) or not are_whole(codes):
            return False
    counts = np.bincount(indices, data.repeats)
    is_count = len(codes) >= LEAST_LEVELS and np.ptp(codes) < SPARSEST * len(codes)
    return is_named or bool(is_count and counts.min() >= LEAST_ROWS)


def _effects(data: Dataset, j: int) -> _Effects:
    """In an additive model, of the target or of its logarithm, whichever that fits better."""
    codes, indices = np.unique(data.X[:, j], return_inverse=True)
    dummies, others = np.eye(len(codes))[indices], _terms(data, j, len(codes))
    is_signed = data.y.min() <= 0 <= data.y.max()
    targets = np.column_stack([data.y] if is_signed else [data.y, np.log(np.abs(data.y))])
    targets = (targets - targets.mean(axis=0)) / (targets.std(axis=0) + 1e-300)
    degree = min(2, len(codes) - 2)
    powers = np.vander((data.X[:, j] - codes.mean()) / codes.std(), degree + 1)

    def fitted(own: Array) -> tuple[Array, Array, int]:
        terms = np.hstack([own, others])
        values, _, rank, _ = np.linalg.lstsq(terms, targets, rcond=1e-9)
        return values[: own.shape[1]], np.sum((targets - terms @ values) ** 2, axis=0), int(rank)

    (values, full, rank), smooth, none = map(fitted, (dummies, powers, powers[:, -1:]))
    best, freedom = int(full.argmin()), max(rank - none[2], 1)
    variance = full[best] / max(len(data) - rank, 1) + 1e-20
    explained, rough = none[1][best] - full[best], smooth[1][best] - full[best]
    are_real = explained / variance > freedom + CERTAIN * math.sqrt(2 * freedom)
    ratio = np.mean(np.diff(values[:, best]) ** 2) / (np.var(values[:, best], ddof=1) + 1e-300)
    is_left = rough > ROUGH_SHARE * explained * (len(codes) - 1 - degree) / (len(codes) - 1)
    # So few levels are too often in order by chance to count as a trend.
    return _Effects(bool(are_real), bool(is_left and ratio > ROUGH_RATIO) or len(codes) < 4)


def _terms(data: Dataset, j: int, levels: int) -> Array:
    """For the other inputs, from the plainest: as many as the rows can bear."""
    known = data.category_columns
    lines = [line for k, line in enumerate(data.X.T[:MOST_TERMS]) if k != j and k not in known]
    lines = [line for line in lines if np.ptp(line)]
    ranks = [np.searchsorted(np.sort(line), line) / len(line) - 0.5 for line in lines]
    terms = [(line - line.mean()) / line.std() for line in lines]
    labelled = [data.X[:, k] for k in known] + ([] if data.groups is None else [data.groups])
    terms += [line == code for line in labelled for code in np.unique(line)[1:MOST_TERMS]]
    terms += [rank**power for power in (2, 1, 3) for rank in ranks]
    count = min(MOST_TERMS, (len(data) - levels) // 3)
    return np.array(terms[:count], float).reshape(-1, len(data)).T


def levels_at(
    data: Dataset, formula: Formula, point: dict[int, float]
) -> tuple[dict[int, float], str | None]:
    """A probe's quantities; and in words, the levels that the formula's lookups take there."""
    own = {each.column: data.category_columns[each.column] for each in lookups(formula)}
    levels = [
        each.levels[int(each.indices(np.array(point[j] - FRACTION)))] for j, each in own.items()
    ]
    read = collapse(formula).columns
    return {j: value for j, value in point.items() if j in read}, ", ".join(levels) or None
