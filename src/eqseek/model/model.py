"""A formula with a parameter map: each constant is shared or has a value for each group."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate
from eqseek.model.roles import roles


class Unknown(NamedTuple):
    """What is known of a constant to fit."""

    name: str = ""  # the user's, if it has one
    low: float = -math.inf
    high: float = math.inf
    started: bool = True  # whether its present value is worth starting from


@dataclass(frozen=True)
class Model:
    """Its *parameters* are each constant's values in turn: one, or one for each group.

    The formula itself says which numbers are fixed, and which constants are tied.
    """

    formula: Formula  # with the first group's constants
    by_group: tuple[tuple[float, ...], ...] = ()  # each constant's values; empty if all are shared
    known: tuple[Unknown, ...] = ()  # of each constant; empty if nothing is

    @staticmethod
    def of(formula: Formula, known: Mapping[int, Unknown]) -> Model:
        """`known` describes constants by their roles."""
        return Model(formula, (), tuple(known.get(role, Unknown()) for role in roles(formula)))

    @property
    def unknowns(self) -> tuple[Unknown, ...]:
        return self.known or (Unknown(),) * len(self.formula.constants)

    @property
    def limits(self) -> tuple[Array, Array]:
        """The lowest and the highest value of each constant."""
        return np.array([u.low for u in self.unknowns]), np.array([u.high for u in self.unknowns])

    @property
    def is_bounded(self) -> bool:
        return any(u.low > -math.inf or u.high < math.inf for u in self.known)

    @property
    def local(self) -> list[int]:
        """The places of the constants that are fitted for each group."""
        return [slot for slot, line in enumerate(self.by_group) if len(line) > 1]

    @cached_property
    def parameters(self) -> Array:
        return np.concatenate(self.by_group or [self.formula.constants], dtype=float)

    @cached_property
    def indices(self) -> Array:
        """The parameter of each constant in each group. One line serves if all are shared."""
        return parameter_map([len(line) for line in self.by_group] or [1] * len(self.parameters))

    @property
    def slots(self) -> Array:
        """The constant of each parameter."""
        return np.searchsorted(self.indices[0], np.arange(len(self.parameters)), "right") - 1

    @property
    def table(self) -> Array:
        """A line of constants for each group."""
        return np.asarray(self.parameters[self.indices])

    @property
    def typical(self) -> Array:
        """A median of each constant's values."""
        return np.asarray(np.sort(self.table, axis=0)[(len(self.indices) - 1) // 2])

    def with_parameters(self, values: Array) -> Model:
        if not self.by_group:
            return Model(self.formula.with_constants(values.tolist()), (), self.known)
        ends = pairwise([*self.indices[0], len(values)])
        by_group = tuple(tuple(values[start:end].tolist()) for start, end in ends)
        formula = self.formula.with_constants(values[self.indices[0]].tolist())
        return Model(formula, by_group, self.known)

    def with_table(self, table: Array, local: Collection[int] = ()) -> Model:
        """Constants that are not `local` take the first line's values."""
        lines = [line if k in local else line[:1] for k, line in enumerate(table.T.tolist())]
        by_group = tuple(map(tuple, lines)) if local and len(table) > 1 else ()
        return Model(self.formula.with_constants(table[0].tolist()), by_group, self.known)

    def started_at(self, table: Array, local: Collection[int] = ()) -> Model:
        """With values that a further fit should start from."""
        known = tuple(unknown._replace(started=True) for unknown in self.known)
        return replace(self.with_table(table, local), known=known)

    def holding(self, is_held: Array) -> Model:
        """With bounds that keep these constants as they are, unless they are local."""
        is_held = is_held & ~np.isin(range(len(is_held)), self.local)
        both = zip(self.unknowns, self.formula.constants, is_held, strict=True)
        known = (u._replace(low=value, high=value) if held else u for u, value, held in both)
        return replace(self, known=tuple(known))

    def carried(self, formula: Formula) -> tuple[Array, set[int]]:
        """A table for a rewritten formula, and the places of its constants that stay shared.

        A constant is traced by its value, up to a sign or a reciprocal. Others start alike.
        """
        old, shared = self.table, set[int]()
        table = np.tile(np.array(formula.constants), (len(old), 1))
        for slot, value in enumerate(formula.constants):
            for power in (1, -1):
                found = np.flatnonzero(np.abs(np.abs(value / old[0] ** power) - 1) < 1e-9).tolist()
                if found:
                    origin = slot if slot in found else found[0]
                    table[:, slot] = value * (old[:, origin] / old[0, origin]) ** power
                    shared |= set() if origin in self.local else {slot}
                    break
        return table, shared

    def of_group(self, group: int) -> Formula:
        line = self.indices[group if self.by_group else 0]
        return self.formula.with_constants(self.parameters[line].tolist())

    def spread(self, X: Array, groups: Array | None) -> tuple[Formula, Array]:
        """One formula for every group, in which the local constants are further columns of X."""
        if not self.by_group or groups is None:
            return self.formula, X
        columns = {slot: Formula.variable(k) for k, slot in enumerate(self.local, X.shape[1])}
        return self.formula.substitute(columns), np.hstack([X, self.table[:, self.local][groups]])

    def values(self, X: Array, groups: Array | None = None) -> Array:
        return evaluate(*self.spread(X, groups))


Candidate = Formula | Model  # a bare formula leaves its parameter map open


def parameter_map(sizes: list[int]) -> Array:
    """`Model.indices`, from the number of values that each constant has."""
    counts = np.array(sizes, int)
    groups = np.arange(counts.max(initial=1))[:, None]
    return np.asarray(np.cumsum(counts) - counts + groups * (counts > 1))
