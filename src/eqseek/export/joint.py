"""Several equations over the same inputs, listed as one function with several outputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from eqseek.export.class_formulas import as_probabilities
from eqseek.export.listing import DEFAULT_NAME, ListedConstant, Listing
from eqseek.expression.formula import Formula
from eqseek.result.equations import Equation
from eqseek.result.record import Result


@dataclass(frozen=True)
class JointListing(Listing):
    """Its `result` and `equation` are the first output's, and speak only for the inputs."""

    members: tuple[Listing, ...] = ()

    @staticmethod
    def of(
        models: Sequence[tuple[Result, Equation]],
        name: str = DEFAULT_NAME,
        group: str | None = None,
    ) -> Listing:
        """One model gets a plain listing."""
        members = tuple(Listing(result, equation, name, group) for result, equation in models)
        return JointListing(*models[0], name, group, members) if members[1:] else members[0]

    @property
    def outputs(self) -> tuple[Listing, ...]:
        return self.members

    @property
    def labels(self) -> tuple[str, ...]:
        """The groups for which every output has constants."""
        lines = [each.labels for each in self.members if each.labels] or [()]
        return tuple(label for label in lines[0] if all(label in line for line in lines))

    @property
    def inputs(self) -> list[int]:
        return sorted({column for each in self.members for column in each.inputs})

    @property
    def entries(self) -> list[ListedConstant]:
        """A constant's name ends with its output's."""
        labels, entries = set(self.labels), []
        for each in self.members:
            for entry in each.entries:
                known = [v for v in entry.values if v.group in labels]
                values = known if entry.is_by_group else entry.values
                entries.append(entry._replace(name=f"{entry.name}_{each.target}", values=values))
        return entries

    @property
    def formulas(self) -> list[Formula]:
        inputs, formulas = self.inputs, []
        first = len(inputs)
        for each in self.members:
            count = len(each.entries)
            places = [*map(inputs.index, each.inputs), *range(first, first + count)]
            formulas.append(each.formula.with_columns(dict(enumerate(places))))
            first += count
        return as_probabilities(formulas, self.result.classes)

    def heading(self) -> Iterator[str]:
        yield f"Written by eqseek. It gives {len(self.members)} values, in this order:"
        yield ""
        for each in self.members:
            yield f"{each.gives}, with {each.score}."
        yield ""
