"""The rows to explain."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eqseek.data import ordering
from eqseek.data.categories import Category
from eqseek.data.classes import Classes
from eqseek.data.constraints import Rules
from eqseek.data.counts import per_size
from eqseek.data.labels import number_labels
from eqseek.data.losses import LARGEST
from eqseek.data.natural_origin import natural_origin
from eqseek.data.row_values import as_column, as_per_row, error_bars, refuse_rows
from eqseek.errors import InputError
from eqseek.expression.names import unnamed

Array = NDArray[Any]

MIN_ROWS = 3
MOST_ROWS, MOST_COLUMNS = 50_000_000, 10_000
SPARE_ROWS = 2  # beyond one for each constant
SIZES = (1e-120, 1e120)  # of the target and its error bars; beyond them, squares overflow
# Rows recur by themselves, and so are evidence, where the target has this few digits and they
# recur this often. Otherwise they are copies or weights, and would excuse fitting their noise.
COARSE_DIGITS, RECURRENCE = 3, 3
SCANNED_ROWS = 16384  # at a time
GROUP_ROWS, LEVEL_ROWS = 30, 5  # that a sample takes from each group and each level, at least


@dataclass(frozen=True, eq=False)
class Dataset:
    """Distinct rows, in an order that depends on their values alone and looks random.

    So a result does not depend on the order of a table's rows, a repeated row is the same as a
    weighted one, and the first rows are a fair sample.
    """

    X: Array
    y: Array
    repeats: Array  # how often each row counts
    sigma: Array | None
    columns: tuple[str, ...]
    target: str
    rows: int  # as given, repeats included
    origins: Array  # each row's place in the user's table, from zero
    copies: Array  # for each row that was merged into another, that row's place and its own
    recurring: bool = False  # whether each repeat is a measurement of its own
    noise: str = "auto"  # the kind, if the user has said. With "weighted", `sigma` has no scale
    loss: str = "squares"
    tolerance: float | None = None  # the goal for the largest error, which a view keeps too
    groups: Array | None = None  # each row's place in `labels`
    labels: tuple[str, ...] = ()
    rules: Rules = field(default_factory=Rules)  # that formulas for it must obey
    roles: Mapping[str, str] = field(default_factory=dict)  # the columns behind sigma and the like
    # What else an objective needs of each row, such as its trials: a value or a line for each.
    per_row: Mapping[str, Array] = field(default_factory=dict)
    classes: Classes | None = None  # if the target is of labels
    categories: Mapping[str, Category] = field(default_factory=dict)  # of the inputs with levels
    times: frozenset[str] = frozenset()  # the inputs that are dates or times

    @staticmethod
    def build(
        X: ArrayLike,
        y: ArrayLike,
        columns: Sequence[str] | None = None,
        target: str = "y",
        sample_weight: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        origins: Array | None = None,
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **per_row: ArrayLike | None,
    ) -> Dataset:
        """Check a user's arrays, and put them in order. `origins` is for a table with gaps."""
        inputs = np.asarray(X)
        inputs = inputs if inputs.dtype.kind in "fiub" else np.asarray(X, float)
        if inputs.ndim != 2 or inputs.shape[1] == 0:
            raise InputError("the inputs must be a table with at least one column")
        check_shape(*inputs.shape)
        count = len(inputs)
        names = tuple(columns or unnamed(inputs.shape[1]))
        for name, uses in Counter(names).items():
            if uses > 1:
                raise InputError(f"{uses} columns are named {name!r}; give each its own name")
        values = as_column(y, count, f"the target {target!r}")
        errors = error_bars(sigma, weights, count)
        repeats = _repeats(sample_weight, None if weights is None else errors, count)
        kept = repeats > 0
        _check_size(max(values.max(), -values.min()) or 1, f"the target {target!r}")
        for size in () if errors is None else (errors[kept].min(), errors[kept].max()):
            _check_size(size, "sigma")
        codes, labels = (None, ()) if groups is None else number_labels(groups, kept)
        others = [np.asarray(each, float) for each in (values, errors, codes) if each is not None]
        own = {k: as_per_row(v, count, k) for k, v in sorted(per_row.items()) if v is not None}
        others += [line for each in own.values() for line in each.reshape(count, -1).T]
        values = per_size(values, target, own)
        order, twins = _sort(inputs, names, others, kept)
        rows, repeats, copies = _merge(order, twins, repeats)
        values, errors = values[rows], None if errors is None else errors[rows]
        is_coarse = all(float(f"{v:.{COARSE_DIGITS}g}") == v for v in values[:200])
        return Dataset(
            ordering.gather(inputs, rows), values, repeats, errors,
            names, target, len(order), rows if origins is None else origins[rows],
            copies if origins is None else origins[copies],
            recurring=is_coarse and repeats.mean() >= RECURRENCE,
            noise="auto" if weights is None else "weighted",
            groups=None if codes is None else codes[rows], labels=labels,
            per_row={name: each[rows] for name, each in own.items()},
        )  # fmt: skip

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array | slice) -> Dataset:
        sigma = None if self.sigma is None else self.sigma[rows]
        groups = None if self.groups is None else self.groups[rows]
        X, y, repeats, origins = (a[rows] for a in (self.X, self.y, self.repeats, self.origins))
        return replace(
            self, X=X, y=y, repeats=repeats, sigma=sigma, origins=origins, groups=groups,
            per_row={name: each[rows] for name, each in self.per_row.items()},
        )  # fmt: skip

    def find(self, test: Callable[[Dataset], Array]) -> Array:
        """The rows that pass a test, which sees a run of them at a time."""
        starts = range(0, len(self), SCANNED_ROWS)
        found = (k + np.flatnonzero(test(self.take(slice(k, k + SCANNED_ROWS)))) for k in starts)
        return np.concatenate(list(found))

    def without(self, rows: Array) -> Dataset:
        rest = self.take(np.delete(np.arange(len(self)), rows))
        return replace(rest, rows=self.rows - len(self.as_given(rows)[0]))

    def blanked(self, columns: Collection[int]) -> Dataset:
        """With zeros in these columns. One that never varies is never used."""
        is_blank = np.isin(range(self.X.shape[1]), [*columns])
        return replace(self, X=np.where(is_blank, 0, self.X)) if columns else self

    def as_given(self, rows: Array) -> tuple[Array, Array]:
        """The places in the user's table that these rows stand for, in order; and whose each is."""
        rows = rows[np.argsort(self.origins[rows])]
        own = self.origins[rows]
        firsts, others = self.copies[np.isin(self.copies[:, 0], own)].T
        indices, rows = np.append(own, others), np.append(rows, rows[np.searchsorted(own, firsts)])
        return np.sort(indices), rows[np.argsort(indices)]

    @cached_property
    def members(self) -> list[Array]:
        """The rows of each group. With no groups, all are one."""
        if self.groups is None:
            return [np.arange(len(self))]
        ends = np.cumsum(np.bincount(self.groups, minlength=len(self.labels)))
        return np.split(np.argsort(self.groups, kind="stable"), ends[:-1])

    @cached_property
    def category_columns(self) -> dict[int, Category]:
        """By their places. One with a single level has nothing to look up."""
        own = ((j, self.categories.get(name)) for j, name in enumerate(self.columns))
        return {j: each for j, each in own if each and each.levels[1:]} if self.categories else {}

    def grouped_by(self, column: int) -> Dataset:
        """With a category's levels as the groups."""
        own = self.category_columns[column]
        return replace(self, groups=own.indices(self.X[:, column]), labels=own.levels)

    @cached_property
    def count(self) -> float:
        """The number of measurements that count as evidence."""
        return float(self.repeats.sum() if self.recurring else len(self))

    @cached_property
    def shares(self) -> Array:
        """Weights that add up to `count`."""
        # Sums over such a view differ in their last bits from those over a worker's copy of it.
        if (
            len(self) > 2 * SCANNED_ROWS
            and not self.repeats.strides[0]
            and self.repeats[:1].sum() == 1
        ):
            return self.repeats  # ones, which take no memory
        return np.asarray(self.repeats / (1 if self.recurring else self.repeats.mean()))

    @property
    def has_goal(self) -> bool:
        """Whether its formulas are ranked by the tolerance."""
        return self.tolerance is not None and self.loss == LARGEST

    @property
    def most_constants(self) -> int:
        """With any more, every formula would fit."""
        return int(max(min(len(self), self.count - SPARE_ROWS), 1))

    @cached_property
    def _extremes(self) -> Array:
        return ordering.extremes(self.X)

    @cached_property
    def lowest(self) -> Array:
        return np.asarray(self.X[self._extremes[0], np.arange(self.X.shape[1])])

    @cached_property
    def highest(self) -> Array:
        return np.asarray(self.X[self._extremes[1], np.arange(self.X.shape[1])])

    @property
    def ranges(self) -> tuple[tuple[float, float], ...]:
        return tuple(zip(self.lowest.tolist(), self.highest.tolist(), strict=True))

    @cached_property
    def natural_origins(self) -> tuple[float, ...]:
        return tuple(natural_origin(low, high) for low, high in self.ranges)

    @cached_property
    def _landmarks(self) -> Array:
        """The rows that every sample has."""
        firsts = [rows[:GROUP_ROWS] for rows in self.members] if self.labels else []
        for column in self.category_columns:
            firsts += [rows[:LEVEL_ROWS] for rows in self.grouped_by(column).members]
        return np.concatenate([*self._extremes, [self.y.argmin(), self.y.argmax()], *firsts])

    def sample(self, count: int, wanted: Sequence[int] | Array = ()) -> Dataset:
        """About `count` rows, with the wanted ones and the extremes, where formulas fail first."""
        return self if len(self) <= count else self.take(self.sample_rows(count, wanted))

    def sample_rows(self, count: int, wanted: Sequence[int] | Array = ()) -> Array:
        """The places of a sample's rows, in order."""
        if len(self) <= count:
            return np.arange(len(self))
        others = np.union1d(self._landmarks, np.asarray(wanted, int))
        return np.concatenate([np.arange(count), others[others >= count]])


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that is too large, before anything is done with it."""
    if rows > MOST_ROWS:
        raise InputError(f"too many rows ({rows:,}): the limit is {MOST_ROWS:,}; fit a sample")
    if columns > MOST_COLUMNS:
        raise InputError(
            f"too many columns ({columns:,}): the limit is {MOST_COLUMNS:,}; "
            "leave some out, or transpose the table if its rows are the variables"
        )


def _check_size(size: float, what: str) -> None:
    if not SIZES[0] <= size <= SIZES[1]:
        raise InputError(
            f"{what} reaches {size:.0e}; use units that bring it within {SIZES[0]} to {SIZES[1]}"
        )


def _repeats(sample_weight: ArrayLike | None, errors: Array | None, count: int) -> Array:
    """How often each row counts. One with an infinite error does not."""
    repeats: Array = np.broadcast_to(1.0, count)
    if sample_weight is not None:
        repeats = as_column(sample_weight, count, "sample_weight")
        refuse_rows(repeats < 0, "sample_weight is negative", "use zero to leave a row out")
    if errors is not None:
        repeats = np.where(errors < np.inf, repeats, 0)
    kept = np.count_nonzero(repeats)
    if count and not kept:
        raise InputError("the weight is zero for every row; give some rows a weight")
    if kept < MIN_ROWS:
        raise InputError(f"too few rows ({kept}): a formula needs at least {MIN_ROWS}")
    return repeats


def _sort(X: Array, names: Sequence[str], others: list[Array], kept: Array) -> tuple[Array, Array]:
    keys, is_finite = ordering.hash_rows(X, others)
    for name, column in () if is_finite else zip(names, X.T, strict=True):
        as_column(column, len(X), f"column {name!r}")
    return ordering.distinct(keys, [*X.T, *others], kept)


def _merge(order: Array, twins: Array, repeats: Array) -> tuple[Array, Array, Array]:
    """The distinct rows, how often each counts, and the pairs for `Dataset.copies`."""
    if not len(twins):
        own = repeats[order] if repeats.strides[0] else repeats[: len(order)]
        return order, own, np.zeros((0, 2), order.dtype)
    firsts = np.delete(np.arange(len(order), dtype=order.dtype), twins)
    copies = np.column_stack([firsts[twins - np.arange(len(twins)) - 1], twins])
    return order[firsts], np.add.reduceat(repeats[order], firsts), order[copies]
