"""A template: a formula with constants to fit, and perhaps with functions to be found."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import variables
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import level_slots
from eqseek.kernels.evaluate import evaluate
from eqseek.model.left_sides import solve
from eqseek.model.model import Model
from eqseek.model.roles import roles, tagged


class Call(NamedTuple):
    function: str
    arguments: tuple[Formula, ...]


class Sides(NamedTuple):
    """An equation whose left side is more than the target."""

    text: str  # of the left side
    left: Formula  # over the table's columns, and then the target
    right: Formula


@dataclass(frozen=True)
class Template:
    """Each call stands in `form` as a further column. Its constants have roles from one."""

    form: Model
    calls: tuple[Call, ...]
    width: int  # the table's own columns
    shared: frozenset[int] | None  # the places of those shared by groups; None leaves it open
    sides: Sides | None = None  # `form` is then left - right, until it is `solved`

    def solved(self, data: Dataset) -> Template:
        """With a form that gives the target. The rows decide between branches, such as ±sqrt."""
        if self.sides is None:
            return self
        formula = solve(self.sides.left, self.sides.right, data, self.sides.text)
        unknowns = [self.form.unknowns[role - 1] for role in roles(formula)]
        shared = self.shared and frozenset(roles(formula).index(k + 1) for k in self.shared)
        form = Model.of(tagged(formula, 1), dict(enumerate(unknowns, 1)))
        return replace(self, form=form, shared=shared)

    @property
    def functions(self) -> dict[str, int]:
        """The number of arguments of each unknown function."""
        return {call.function: len(call.arguments) for call in self.calls}

    @property
    def parts(self) -> list[Formula]:
        """All that the user wrote: the form, and the arguments of its calls."""
        return [self.form.formula, *(each for call in self.calls for each in call.arguments)]

    def calls_of(self, function: str) -> list[int]:
        return [k for k, call in enumerate(self.calls) if call.function == function]

    def arguments(self, function: str, X: Array) -> Array:
        """A function's own table: the rows of all its calls, one call after another."""
        calls = (self.calls[k].arguments for k in self.calls_of(function))
        return np.vstack([np.column_stack([evaluate(each, X) for each in own]) for own in calls])

    def local_slots(self, model: Model) -> list[int]:
        """The places, in a model made from it, of the constants that each group may have."""
        names = {u.name for k, u in enumerate(self.form.unknowns) if k not in (self.shared or ())}
        levels, unknowns = level_slots(model.formula), enumerate(model.unknowns)
        return [slot for slot, unknown in unknowns if unknown.name in names and slot not in levels]

    def fill(self, bodies: Mapping[str, Formula], values: Iterable[float] | None = None) -> Model:
        """With a formula over its arguments for each unknown function, and its own constants."""
        first, own, outer = len(self.form.unknowns) + 1, {}, self.form.formula
        for function in self.functions:
            own[function] = tagged(bodies[function], first)
            first += len(bodies[function].constants)
        parts = [own[call.function].compose(*call.arguments) for call in self.calls]
        outer = outer if values is None else outer.with_constants(values)
        whole = outer.compose(*variables(self.width), *parts)
        return Model.of(whole, dict(enumerate(self.form.unknowns, 1)))

    def split(self, formula: Formula) -> tuple[dict[str, Formula], list[float]] | None:
        """What `fill` would make this formula from; None if it is not of this template."""
        bodies: dict[str, Formula] = {}
        values: dict[int, float] = {}

        def match(pattern: Formula, part: Formula) -> bool:
            (name, patterns), (other, parts), node = (
                pattern.split(),
                part.split(),
                next(iter(pattern)),
            )
            if patterns:
                return name == other and all(map(match, patterns, parts))
            if pattern.columns and node.link >= self.width:
                call = self.calls[node.link - self.width]
                body = _over_arguments(part, call.arguments)
                return bool(body and bodies.setdefault(call.function, body))
            values[node.role] = next(iter(part)).value
            return not parts

        if not match(self.form.formula, formula):
            return None
        found = bodies, [values[role] for role in roles(self.form.formula)]
        return found if tagged(self.fill(*found).formula, 1) == tagged(formula, 1) else None

    def recognise(self, formula: Formula) -> Model | None:
        """The formula with its constants' names and bounds, if it is of this template."""
        found = self.split(formula)
        return found and self.fill(*found)


def _over_arguments(part: Formula, arguments: tuple[Formula, ...]) -> Formula | None:
    if part in arguments:
        return Formula.variable(arguments.index(part))
    name, operands = part.split()
    if not operands:
        return None if part.columns else part
    inner = [found for operand in operands if (found := _over_arguments(operand, arguments))]
    return Formula.apply(name, *inner) if len(inner) == len(operands) else None
