"""A formula whose constants may differ between groups of rows."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate


@dataclass(frozen=True)
class Model:
    """Its *parameters* are each constant's values in turn: one, or one for each group."""

    formula: Formula  # with the first group's constants
    by_group: tuple[tuple[float, ...], ...] = ()  # each constant's values; empty if all are shared

    @staticmethod
    def of(formula: Formula, table: Array, local: Collection[int]) -> Model:
        """`table` has a line for each group. Constants that are not `local` take the first."""
        lines = [line if k in local else line[:1] for k, line in enumerate(table.T.tolist())]
        by_group = tuple(map(tuple, lines)) if local and len(table) > 1 else ()
        return Model(formula.with_constants(table[0].tolist()), by_group)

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
        sizes = np.array([len(line) for line in self.by_group] or [1] * len(self.parameters), int)
        groups = np.arange(sizes.max(initial=1))[:, None]
        return np.asarray(np.cumsum(sizes) - sizes + groups * (sizes > 1))

    @property
    def slots(self) -> Array:
        """The constant of each parameter."""
        return np.searchsorted(self.indices[0], np.arange(len(self.parameters)), "right") - 1

    @property
    def table(self) -> Array:
        return np.asarray(self.parameters[self.indices])

    def with_parameters(self, values: Array) -> Model:
        ends = pairwise([*self.indices[0], len(values)] if self.by_group else [])
        by_group = tuple(tuple(values[start:end].tolist()) for start, end in ends)
        return Model(self.formula.with_constants(values[self.indices[0]].tolist()), by_group)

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
