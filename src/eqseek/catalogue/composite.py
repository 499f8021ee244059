"""A standard model as it is fitted: a sum of products of entries, and perhaps a level."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from eqseek.catalogue.entries import Entry, Parameter
from eqseek.expression.assembly import total
from eqseek.expression.formula import FREE, Formula

UNKNOWN = math.nan  # the value of a constant that has yet to be started
REPEAT_COST = 1.5  # of a further part like an earlier one: another peak, or another input's power
PEAK_COST = 2.5  # more, of a further peak: enough of them can draw any curve
JOIN_COST = 0.5  # of a further part of another kind, beyond its own cost
LEVEL_COST = 2.0  # of adding a baseline that the handbooks do not have, or of dropping one


class Part(NamedTuple):
    """An entry, without its level, on some columns."""

    entry: Entry
    columns: tuple[int, ...]
    origins: tuple[float, ...]  # one for each column
    values: tuple[float, ...]  # of the entry's parameters, with the signs that a formula holds

    def formula(self, first_role: int) -> Formula:
        """Its tied constants have roles from `first_role`."""
        inputs = [
            Formula.apply("-", column, Formula.number(origin)) if origin else column
            for column, origin in zip(
                map(Formula.variable, self.columns), self.origins, strict=True
            )
        ]
        nodes = self.entry.core.with_constants(self.values)
        if first_role > 1:
            nodes = Formula.of(
                node._replace(role=node.role + first_role - 1) if node.role > FREE else node
                for node in nodes
            )
        return nodes.compose(*inputs)


Term = tuple[Part, ...]  # its factors. Only the first has an amplitude: the others' is one


@dataclass(frozen=True)
class Composite:
    terms: tuple[Term, ...]
    level: float | None

    @staticmethod
    def of(part: Part) -> Composite:
        """An entry as the handbooks have it, with its level if it has one."""
        return Composite(((part,),), UNKNOWN if part.entry.level else None)

    @property
    def parts(self) -> list[Part]:
        return [part for term in self.terms for part in term]

    def constants(self) -> Iterator[tuple[Part, Parameter, float]]:
        """In the order of the formula's, which end with the level."""
        for term in self.terms:
            for place, part in enumerate(term):
                own = list(zip(part.entry.parameters, part.values, strict=True))
                yield from ((part, *each) for each in own[place > 0 :])

    def formula(self) -> Formula:
        addends, role = list[Formula](), 1
        for term in self.terms:
            product = None
            for part in term:
                own = part.formula(role)
                product = own.substitute({0: product}) if product else own
                role += len(part.values)
            assert product is not None
            addends += summands(product)
        return total(addends + ([] if self.level is None else [Formula.constant(self.level)]))

    def with_values(self, values: Sequence[float]) -> Composite:
        """From its formula's constants."""
        rest = iter(values)

        def filled(place: int, part: Part) -> Part:
            own = [1.0 if place and not k else next(rest) for k in range(len(part.values))]
            return part._replace(values=tuple(own))

        terms = tuple(tuple(filled(*each) for each in enumerate(term)) for term in self.terms)
        return replace(self, terms=terms, level=next(rest, None))

    def form_cost(self, width: int) -> float:
        """The nats to say which entries it has, on which of `width` columns."""
        cost, seen, parts = 0.0, list[Formula](), self.parts
        for part in parts:
            repeats = seen.count(part.entry.skeleton)
            # Parts of one kind may come in any order, and all those orders are one model.
            own = REPEAT_COST if repeats else part.entry.cost + JOIN_COST * bool(seen)
            own += PEAK_COST * (part.entry.is_peak and bool(seen))
            cost += own + len(part.columns) * math.log(width) - math.log(repeats + 1) * (width > 1)
            seen.append(part.entry.skeleton)
        is_usual = not parts or any(part.entry.level for part in parts) == (self.level is not None)
        return cost + LEVEL_COST * (not is_usual)


def summands(formula: Formula) -> list[Formula]:
    """The terms of a + b + c."""
    name, operands = formula.split()
    return [*summands(operands[0]), operands[1]] if name == "+" else [formula]
