"""The time courses to explain: states measured at known times, in one run or several."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eqseek.data.dataset import SIZES, check_shape
from eqseek.data.labels import number_labels
from eqseek.errors import InputError
from eqseek.expression.names import symbols_for, unnamed

Array = NDArray[Any]

MIN_TIMES = 4  # for given equations; a search needs more
MOST_STATES = 30
# The correlation of successive samples, below which the motion between them is unknown. A wave
# has this at five samples a cycle.
COARSE = 0.3
LEAST_FOR_COARSE = 12  # pairs of samples; with fewer, the correlation says nothing


def velocity_name(position: str) -> str:
    return f"{symbols_for([position])[0].rstrip('_')}_dot"


@dataclass(frozen=True, eq=False)
class TimeCourses:
    """A row for each distinct time of each run. Runs are contiguous, and time rises within each.

    Formulas read the columns `symbols`: the states, then the inputs, then time. A state that was
    not measured is a column of NaN. With order 2, the velocities follow the positions as such.
    """

    t: Array
    X: Array  # the mean of the replicates, or NaN
    counts: Array  # the replicates in each cell of X
    scatter: Array  # their sum of squares about their mean
    U: Array  # the driving inputs, with no gaps. They are linear between rows
    edges: Array  # the first row of each run, and the number of rows
    states: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    time: str = "t"
    labels: tuple[str, ...] = ()  # of the runs, if the user gave groups
    order: int = 1
    noise: str = "auto"  # or "additive" or "relative", if the user has said
    set_starts: Array | None = None  # by run, the states that were set up exactly; NaN for others

    @staticmethod
    def build(
        X: ArrayLike,
        t: ArrayLike,
        states: Sequence[str] | None = None,
        *,
        groups: ArrayLike | None = None,
        U: ArrayLike | None = None,
        inputs: Sequence[str] | None = None,
        time: str = "t",
        order: int = 1,
    ) -> TimeCourses:
        """Check a user's arrays, sort them by run and time, and merge replicates."""
        values, times = _table(X, "the states"), _table(t, f"the time {time!r}")
        driving = np.empty((len(values), 0)) if U is None else _table(U, "the inputs")
        names = tuple(states or unnamed(values.shape[1]))
        forces = tuple(inputs or (f"u{k}" for k in range(driving.shape[1])))
        _check(values, times, driving, (*names, *forces, time))
        kept: Any = ~np.isnan(np.hstack([values, driving])).all(axis=1) & ~np.isnan(times[:, 0])
        runs, labels = np.zeros(len(kept), int), tuple[str, ...]()
        if groups is not None:
            runs, labels = number_labels(groups, np.asarray(~np.isnan(values).all(axis=1)))
            own = number_labels(groups, np.ones(len(kept), bool))
            kept &= np.isin(own[1], labels)[own[0]]
        rows = np.flatnonzero(kept)
        rows = rows[np.lexsort((times[rows, 0], runs[rows]))]
        times, runs = times[rows, 0], runs[rows]
        firsts = np.flatnonzero(np.r_[True, (np.diff(times) != 0) | (np.diff(runs) != 0)])
        if (count := len(firsts) if len(rows) else 0) < MIN_TIMES:
            raise InputError(
                f"too few rows ({count} distinct times): a differential equation needs at least "
                f"{MIN_TIMES}, and about 15 to be found; measure at more times"
            )
        edges = np.searchsorted(runs[firsts], np.arange(max(len(labels), 1) + 1))
        filled = _filled(times[firsts], _merged(driving[rows], firsts)[0], edges, forces)
        courses = TimeCourses(
            times[firsts],
            *_merged(values[rows], firsts),
            filled,
            edges,
            names,
            forces,
            time,
            labels,
        )
        for name, is_measured in zip(names, courses.measured, strict=True):
            if not is_measured:
                raise InputError(f"state {name!r} has no values; fill it in or leave it out")
        courses.check_motion()
        return courses.of_order(order)

    def __len__(self) -> int:
        return len(self.t)

    @property
    def symbols(self) -> tuple[str, ...]:
        return (*self.states, *self.inputs, self.time)

    @property
    def runs(self) -> list[slice]:
        return [slice(a, b) for a, b in pairwise(self.edges.tolist())]

    @cached_property
    def measured(self) -> Array:
        """For each state, whether it has any value."""
        return np.asarray(self.counts.any(axis=0))

    @cached_property
    def count(self) -> int:
        """The number of measurements."""
        return int(self.counts.sum())

    @cached_property
    def spreads(self) -> Array:
        """Each state's standard deviation; zero if it is constant or was not measured."""
        present = [x[~np.isnan(x)] for x in self.X.T]
        return np.array([x.std() if len(x) and np.ptp(x) else 0.0 for x in present])

    @cached_property
    def constant(self) -> Array:
        """For each state, whether it was measured and stays as it is within each run."""
        firsts = self.edges[:-1]
        moves = np.fmax.reduceat(self.X, firsts) > np.fmin.reduceat(self.X, firsts)
        repeated = np.add.reduceat(self.counts > 0, firsts, dtype=int) > 1
        return np.asarray(repeated.any(axis=0) & ~moves.any(axis=0))

    @cached_property
    def span(self) -> float:
        """The length of the longest run."""
        return float((self.t[self.edges[1:] - 1] - self.t[self.edges[:-1]]).max())

    def of_order(self, order: int) -> TimeCourses:
        if order not in (1, 2):
            raise InputError(f"order is {order!r}; give 1, or 2 for accelerations from positions")
        if order == 1:
            return self
        velocities = [velocity_name(name) for name in self.states]
        if taken := sorted({*velocities} & {*self.symbols}):
            raise InputError(
                f"order 2 names a velocity {taken[0]!r}, as a column is named; use order 1, since "
                "the velocity was measured, or leave that column out"
            )
        return replace(self.with_states([*self.states, *velocities]), order=2)

    def with_states(self, states: Sequence[str]) -> TimeCourses:
        """With these states, in this order. A new name is a state that was not measured."""
        places = [self.states.index(name) if name in self.states else -1 for name in states]

        def arranged(cells: Array, blank: float) -> Array:
            padded = np.column_stack([cells, np.full(len(self), blank, cells.dtype)])
            return np.ascontiguousarray(padded[:, places])

        X, counts, scatter = map(arranged, (self.X, self.counts, self.scatter), (np.nan, 0, 0))
        return replace(self, X=X, counts=counts, scatter=scatter, states=tuple(states))

    def take(self, rows: Array) -> TimeCourses:
        """Some rows, given in rising order. A run that loses all its rows is dropped."""
        edges = np.searchsorted(rows, self.edges)
        labels = tuple(name for name, n in zip(self.labels, np.diff(edges), strict=False) if n)
        t, X, counts, scatter, U = (
            cells[rows] for cells in (self.t, self.X, self.counts, self.scatter, self.U)
        )
        return replace(
            self, t=t, X=X, counts=counts, scatter=scatter, U=U, edges=np.unique(edges),
            labels=labels, set_starts=None,
        )  # fmt: skip

    def beginning_at(self, time: float) -> TimeCourses:
        """With an empty row at this time before each run that begins later."""
        firsts = self.edges[:-1]
        if (earliest := self.t[firsts].min()) < time:
            raise InputError(
                f"the starts are given at {self.time} = {time:g}, but the rows begin at "
                f"{earliest:g}; give them at or before the first row"
            )
        late = firsts[self.t[firsts] > time]
        t, X, counts, scatter, U = (
            np.insert(cells, late, np.asarray(blank), axis=0)
            for cells, blank in zip(
                (self.t, self.X, self.counts, self.scatter, self.U),
                (time, np.nan, 0, 0, self.U[late]),
                strict=True,
            )
        )
        edges = self.edges + np.searchsorted(late, self.edges)
        return replace(self, t=t, X=X, counts=counts, scatter=scatter, U=U, edges=edges)

    def cautions(self) -> list[str]:
        """What the user should know of these rows, whatever is fitted to them."""
        found = [
            f"state {name!r} is constant, so its rate is zero and its effect on the others cannot "
            "be told from a constant's; leave it out, or add runs in which it differs"
            if not spread
            else f"state {name!r} is constant within each run, so its rate is zero; if it is a "
            "setting of the run, such as a dose, give it among the inputs"
            for name, is_constant, spread in zip(
                self.states, self.constant, self.spreads, strict=True
            )
            if is_constant
        ]
        if coarse := self.coarse:
            found.append(
                f"the sampling is too coarse for the motion of {', '.join(map(repr, coarse))}, or "
                "noise hides it: a sample says little of the next, so the equations may be wrong; "
                "sample more often, at least 8 times a cycle"
            )
        return found

    @cached_property
    def coarse(self) -> list[str]:
        """The states whose samples are too far apart to show their motion."""
        return [name for k, name in enumerate(self.states) if self._continuity(k) < COARSE]

    def _continuity(self, state: int) -> float:
        """The correlation of successive samples, from von Neumann's ratio."""
        runs = [x[~np.isnan(x)] for x in (self.X[run, state] for run in self.runs)]
        runs = [x for x in runs if len(x) > 1]
        if self.constant[state] or sum(len(x) - 1 for x in runs) < LEAST_FOR_COARSE:
            return 1.0
        steps = sum(np.sum(np.diff(x) ** 2) for x in runs)
        return float(1 - steps / (2 * sum(len(x) * x.var() for x in runs)))

    def check_motion(self) -> None:
        if not self.span:
            raise InputError(
                "every run has a single time, so nothing is seen to change; give as groups the "
                "column that names each run"
            )
        if np.all(self.constant | (self.spreads == 0)):
            raise InputError(
                "every measured state is constant, so there is no motion to explain; give columns "
                "that change with time"
            )


def _table(given: ArrayLike, what: str) -> Array:
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must hold numbers") from None
    if values.ndim not in (1, 2):
        raise InputError(f"the shape of {what} is {values.shape}; give a row for each time")
    return values[:, None] if values.ndim == 1 else values


def _check(X: Array, t: Array, U: Array, names: tuple[str, ...]) -> None:
    check_shape(*X.shape)
    if not 0 < X.shape[1] <= MOST_STATES:
        raise InputError(f"there are {X.shape[1]} states; give from 1 to {MOST_STATES} columns")
    if t.shape != (len(X), 1):
        raise InputError(f"there are {t.size} times for {len(X)} rows; give one time for each row")
    if len(U) != len(X):
        raise InputError(f"the inputs have {len(U)} rows and the states {len(X)}; give them alike")
    for name, uses in Counter(names).items():
        if uses > 1:
            raise InputError(f"{uses} columns are named {name!r}; give each its own name")
    for name, column in zip(names, [*X.T, *U.T, t[:, 0]], strict=True):
        if (faulty := np.abs(column) > SIZES[1]).any():
            raise InputError(
                f"column {name!r} is {column[faulty.argmax()]:g} in row {faulty.argmax() + 1}; "
                "leave the cell empty, or use larger units"
            )
    if (faulty := np.isnan(t[:, 0]) & ~np.isnan(X).all(axis=1)).any():
        raise InputError(
            f"the time is missing in row {faulty.argmax() + 1}; fill it in or remove the row"
        )


def _merged(values: Array, firsts: Array) -> tuple[Array, Array, Array]:
    """The mean, the number and the sum of squares of each cell's replicates."""
    present = ~np.isnan(values)
    counts = np.add.reduceat(present, firsts, dtype=float)
    with np.errstate(invalid="ignore"):
        means = np.add.reduceat(np.where(present, values, 0), firsts) / counts
    about = values - np.repeat(means, np.diff(firsts, append=len(values)), axis=0)
    return means, counts, np.add.reduceat(np.where(present, about, 0) ** 2, firsts)


def _filled(t: Array, U: Array, edges: Array, names: Sequence[str]) -> Array:
    """The inputs, with each gap bridged by a line."""
    for a, b in pairwise(edges):
        for name, u in zip(names, U[a:b].T, strict=True):
            if not (known := ~np.isnan(u)).any():
                raise InputError(f"input {name!r} has no value in a whole run; fill it in")
            u[:] = np.interp(t[a:b], t[a:b][known], u[known])
    return U
