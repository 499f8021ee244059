"""The units of a system. Each rate must be in its state's unit, divided by that of time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.dynamics.courses import TimeCourses, velocity_name
from eqseek.dynamics.system import System
from eqseek.errors import InputError
from eqseek.expression.assembly import total
from eqseek.expression.formula import Formula
from eqseek.expression.names import find_column
from eqseek.expression.units import Units, read_unit, spell_unit


def as_pure_number(system: System, time: int) -> Formula:
    """A formula with the system's constants, which has no unit if the system's units are right."""
    span, terms = Formula.variable(time), list[Formula]()
    for state, part in (*enumerate(system.rates), *system.starts.items()):
        term = Formula.apply("*", part, span) if len(terms) < len(system) else part
        # A bare number, such as a start of 762 or a rate of zero, is in whatever unit is needed.
        is_bare = not (part.columns or part.constants)
        terms.append(
            Formula.number(1) if is_bare else Formula.apply("/", term, Formula.variable(state))
        )
    return total(terms)


@dataclass(frozen=True)
class SystemUnits:
    texts: tuple[str, ...]  # of each of the time courses' symbols; empty if unknown
    pure_constants: bool = False

    @staticmethod
    def of(
        courses: TimeCourses, given: Mapping[str, str], pure_constants: bool, clock: str = ""
    ) -> SystemUnits | None:
        """From the headers and the user's word. `clock` is the unit in which dates are counted."""
        names = courses.symbols
        stated = {names[find_column(name, names, "a unit")]: text for name, text in given.items()}
        found = Units.of(names[:-1], names[-1], stated | ({names[-1]: clock} if clock else {}))
        texts = dict(zip(names, found.texts if found else [""] * len(names), strict=True))
        for position, unit in list(texts.items()):
            if unit and texts[courses.time] and texts.get(velocity_name(position)) == "":
                texts[velocity_name(position)] = _divided(unit, texts[courses.time])
        if pure_constants and not all(texts.values()):
            raise InputError(
                "pure constants need a unit for every state, input and the time; give them"
            )
        return SystemUnits(tuple(texts.values()), pure_constants) if found else None

    @cached_property
    def _units(self) -> Units:
        return Units((*self.texts, "1"))

    @cached_property
    def _rules(self) -> Rules:
        return Rules(units=self._units, pure_constants=self.pure_constants)

    def _whole(self, system: System) -> Formula:
        return as_pure_number(system, len(self.texts) - 1)

    def of_rate(self, state: int) -> Units:
        """Of the symbols, and then of this state's rate as the target."""
        own, clock = self.texts[state], self.texts[-1]
        return Units((*self.texts, _divided(own, clock) if own and clock else ""))

    def allows(self, system: System) -> bool:
        return self._rules.allows(self._whole(system))

    def cost(self, system: System) -> float:
        """In nats, for the constants that must carry a unit."""
        return self._rules.cost(self._whole(system))

    def of_constants(self, system: System) -> tuple[str, ...]:
        return self._units.of_constants(self._whole(system))


def _divided(above: str, below: str) -> str:
    powers = read_unit(above)
    for name, power in read_unit(below).items():
        powers[name] = powers.get(name, 0) - power
    return spell_unit(list(powers), np.array(list(powers.values())))
