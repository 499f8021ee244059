"""A system of first-order differential equations, with its constants."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from eqseek.errors import InputError
from eqseek.expression.assembly import total
from eqseek.expression.formula import FIXED, FREE, Formula, Node
from eqseek.expression.operators import VARIABLE
from eqseek.jit.blocks import Array, allocate
from eqseek.kernels.evaluate import differentiate
from eqseek.model.roles import tagged

_NO_COLUMNS = allocate(1, 1)


class NamedConstant(NamedTuple):
    """What a template says of a constant."""

    name: str
    lower: float = -math.inf
    upper: float = math.inf


@dataclass(frozen=True)
class System:
    """Each state's rate, as a formula over the states, then the inputs, then time.

    Roles hold across the whole system: constants that share a role above FREE are one constant,
    whichever equations they are in.
    """

    rates: tuple[Formula, ...]
    parameters: Mapping[int, NamedConstant] = field(default_factory=dict, hash=False)  # by role
    # By state, its value at the start of every run, as a formula of constants. Others are fitted.
    starts: Mapping[int, Formula] = field(default_factory=dict, hash=False)

    def __len__(self) -> int:
        return len(self.rates)

    @property
    def formulas(self) -> tuple[Formula, ...]:
        return (*self.rates, *self.starts.values())

    @cached_property
    def joined(self) -> Formula:
        """All the formulas' nodes in a row. It numbers the constants, and has no value."""
        return Formula(b"".join(formula.code for formula in self.formulas))

    @staticmethod
    def of_sum(
        whole: Formula, count: int, known: Sequence[int], described: Sequence[NamedConstant]
    ) -> System:
        """The inverse of `summed`, for so many states, of which some have known starts."""
        rest, parts = tagged(whole, 1), list[Formula]()
        for _ in range(count + len(known) - 1):
            name, operands = rest.split()
            if name != "+":
                raise InputError("the equations do not match the states")
            rest, parts = operands[0], [operands[1], *parts]
        parts.insert(0, rest)
        starts = dict(zip(known, parts[count:], strict=True))
        return System(tuple(parts[:count]), dict(enumerate(described, 1)), starts)

    @property
    def summed(self) -> Formula:
        """One formula with the same constants, for code that names, prices or saves them."""
        return total(self.formulas)

    def over_constants(self, width: int) -> list[Formula]:
        """`formulas`, with the constants as further columns after so many."""
        slots = iter(self.joined.slots)
        return [
            Formula.of(
                node
                if (slot := next(slots)) == FIXED
                else Node(0.0, width + slot, FIXED, VARIABLE, 0)
                for node in formula
            )
            for formula in self.formulas
        ]

    def frozen(self) -> System:
        """With nothing left to fit."""
        fixed = [Formula.of(node._replace(role=FIXED) for node in each) for each in self.formulas]
        starts = dict(zip(self.starts, fixed[len(self) :], strict=True))
        return System(tuple(fixed[: len(self)]), {}, starts)

    @property
    def size(self) -> int:
        return sum(map(len, self.rates))

    @property
    def constants(self) -> list[float]:
        """The values to fit, from the first equation to the last. Tied ones count once."""
        return self.joined.constants

    @cached_property
    def described(self) -> tuple[NamedConstant, ...]:
        """The name and bounds of each of `constants`. One that no template named has no name."""
        roles = dict(zip(self.joined.slots, self.joined.nodes["role"].tolist(), strict=True))
        kept = (role for slot, role in roles.items() if slot != FIXED)
        return tuple(self.parameters.get(role, NamedConstant("")) for role in kept)

    @property
    def free_role(self) -> int:
        """A role that no constant has yet, nor any above it."""
        return max(int(self.joined.nodes["role"].max()), *self.parameters, FREE) + 1

    def with_constants(self, values: Iterable[float]) -> System:
        code, parts = self.joined.with_constants(values).code, []
        for formula in self.formulas:
            parts.append(Formula(code[: len(formula.code)]))
            code = code[len(formula.code) :]
        starts = dict(zip(self.starts, parts[len(self) :], strict=True))
        return replace(self, rates=tuple(parts[: len(self)]), starts=starts)

    def start_values(self, constants: Array) -> dict[int, tuple[float, Array]]:
        """Each known start at these constants, and its derivatives by them."""
        found, first = {}, self.size
        for state, formula in self.starts.items():
            slots, gradient = self.joined.slots[first : first + len(formula)], 0.0 * constants
            places = list(dict.fromkeys(slot for slot in slots if slot != FIXED))
            value, slopes = differentiate(formula.with_constants(constants[places]), _NO_COLUMNS, 1)
            gradient[places] = slopes[:, 0]
            found[state], first = (float(value[0]), gradient), first + len(formula)
        return found

    @property
    def skeleton(self) -> tuple[Formula, ...]:
        """Equal for two fits of one form."""
        return tuple(formula.skeleton for formula in self.formulas)
