"""A curve, with what is known of each of its constants."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import Operator
from eqseek.model.model import Model


class Unknown(NamedTuple):
    """A constant to fit."""

    name: str = ""  # the user's, if it has one
    low: float = -math.inf
    high: float = math.inf
    started: bool = True  # whether its present value is worth starting from


@dataclass(frozen=True)
class Form:
    curve: Model
    unknowns: tuple[Unknown, ...]  # one for each of the formula's constants

    @staticmethod
    def of(formula: Formula, known: Mapping[int, Unknown] | None = None) -> Form:
        """`known` describes constants by their roles."""
        unknowns = tuple((known or {}).get(role, Unknown()) for role in roles(formula))
        return Form(Model(formula), unknowns)

    @property
    def formula(self) -> Formula:
        return self.curve.formula

    @property
    def limits(self) -> tuple[Array, Array]:
        """The lowest and the highest value of each constant."""
        return np.array([u.low for u in self.unknowns]), np.array([u.high for u in self.unknowns])

    def with_parameters(self, values: Array) -> Form:
        return replace(self, curve=self.curve.with_parameters(values))

    def with_table(self, table: Array, local: Collection[int] = ()) -> Form:
        return replace(self, curve=Model.of(self.formula, table, local))

    def started_at(self, table: Array, local: Collection[int] = ()) -> Form:
        """With values that a further fit should start from."""
        unknowns = tuple(unknown._replace(started=True) for unknown in self.unknowns)
        return replace(self.with_table(table, local), unknowns=unknowns)


def roles(formula: Formula) -> list[int]:
    """The role of each constant."""
    found = {slot: node.role for slot, node in zip(formula.slots, formula, strict=True)}
    return [role for slot, role in found.items() if slot != FIXED]


def tagged(formula: Formula, first: int) -> Formula:
    """With roles counted from `first`, so that its constants can be traced through any edit."""
    pairs = zip(formula.slots, formula, strict=True)
    return Formula.of(node if k == FIXED else node._replace(role=first + k) for k, node in pairs)


def arguments_of(formula: Formula, names: Collection[str]) -> list[tuple[str, Formula]]:
    """Each use of these functions on a column. A constant's role is then its place, from one."""
    found = []

    def branch(row: Operator, *operands: Formula) -> Formula:
        if row.name in names and operands[0].columns:
            found.append((row.name, operands[0]))
        return Formula.apply(row.name, *operands)

    tagged(formula, 1).fold(lambda node: Formula.of([node]), branch)
    return found
