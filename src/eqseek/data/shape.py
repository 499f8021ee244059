"""What the user knows of a formula's shape, as claims over a box of the inputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.data.knowledge import Knowledge
from eqseek.data.ranges import read_ranges
from eqseek.errors import InputError
from eqseek.expression.assembly import variables
from eqseek.expression.formula import Formula
from eqseek.expression.names import find_column, symbols_for

# The order of the derivative that each kind bounds, and on which side.
DERIVATIVES = {
    "at least": (0, 1), "at most": (0, -1), "increasing": (1, 1), "decreasing": (1, -1),
    "convex": (2, 1), "concave": (2, -1),
}  # fmt: skip
SYMMETRIES = {"even": 1, "odd": -1, "symmetric": 1}  # the factor between mirrored values
EQUAL = 1e-9  # of the target's size: how near a value must be, as constants have finite digits


class Claim(NamedTuple):
    kind: str  # one of those above; or "finite", "through" or "asymptote"
    columns: tuple[int, ...] = ()
    value: float | None = None  # a bound, or the value at a point or in a limit
    at: tuple[float, ...] = ()  # the point, in `columns`

    @property
    def is_equality(self) -> bool:
        return self.kind in SYMMETRIES or (self.kind not in DERIVATIVES and self.value is not None)

    def mirrored(self, X: Array) -> Array:
        """The images of some points under a symmetry."""
        images, columns = X.copy(), list(self.columns)
        images[..., columns] = X[..., columns[::-1]] * (1 if self.kind == "symmetric" else -1)
        return images

    def reflected(self, formula: Formula, width: int) -> Formula:
        """The formula of a point's image."""
        inputs = variables(width)
        for column, other in zip(self.columns, self.columns[::-1], strict=True):
            image = Formula.variable(other)
            inputs[column] = image if self.kind == "symmetric" else Formula.apply("neg", image)
        return formula.compose(*inputs)


FINITE = Claim("finite")


@dataclass(frozen=True)
class Shape:
    claims: tuple[Claim, ...]  # from FINITE, which the others imply
    box: tuple[tuple[float, float], ...]  # each input's working range
    symbols: tuple[str, ...]
    target: str
    size: float  # of the target

    @staticmethod
    def of(known: Knowledge, data: Dataset) -> Shape:
        """An input with no range of its own has that of the data, out to any given points."""
        given = read_ranges(known.ranges, data.columns)
        claims = tuple(dict.fromkeys([FINITE, *_claims(known, data)]))
        for column in {k for claim in claims for k in claim.columns} | set(given):
            if data.columns[column] in data.categories:
                raise InputError(
                    f"{data.columns[column]!r} is a category, which has no order or range; "
                    "state the shape in the other inputs, and it will hold for every level"
                )
        spans = [[*own] for own in data.ranges]
        for column, x in (pair for c in claims for pair in zip(c.columns, c.at, strict=False)):
            spans[column].append(x)
        box = tuple(given.get(k, (min(own), max(own))) for k, own in enumerate(spans))
        size = float(np.abs(data.y).max()) or 1.0
        return Shape(claims, box, tuple(symbols_for(data.columns)), data.target, size)

    def of_kind(self, *kinds: str) -> list[Claim]:
        return [claim for claim in self.claims if claim.kind in kinds]

    def tolerance(self, claim: Claim) -> float:
        return EQUAL * max(self.size, abs(claim.value or 0))

    def text(self, claim: Claim) -> str:
        names = [self.symbols[k] for k in claim.columns]
        value = "a finite limit" if claim.value is None else written(claim.value)
        if claim.kind == "through":
            return f"equal to {value} at {self.place(claim.columns, claim.at)}"
        if claim.kind == "asymptote":
            return f"tending to {value} as {names[0]} grows"
        if names:
            return f"{claim.kind} in {' and '.join(names)}"
        return claim.kind if claim.value is None else f"{claim.kind} {value}"

    def place(self, columns: Sequence[int], at: Sequence[float]) -> str:
        pairs = zip(columns, at, strict=True)
        return ", ".join(f"{self.symbols[k]} = {written(x)}" for k, x in pairs)


def written(value: float) -> str:
    return f"{value:z.12g}"


def _claims(known: Knowledge, data: Dataset) -> Iterator[Claim]:
    def places(kind: str, *names: str) -> tuple[int, ...]:
        return tuple(find_column(name, data.columns, kind) for name in names)

    for kind, end in zip(("at least", "at most"), known.within, strict=True):
        yield from [] if end is None else [Claim(kind, (), end)]
    for kind in ("increasing", "decreasing", "convex", "concave", "odd", "even"):
        yield from (Claim(kind, places(kind, name)) for name in getattr(known, kind))
    for pair in known.symmetric:
        if len(set(columns := places("symmetric", *pair))) < 2:
            raise InputError(f"symmetric swaps {pair[0]!r} with itself; name two inputs")
        yield Claim("symmetric", tuple(sorted(columns)))
    yield from (_point(each, data) for each in known.through)
    for name, value in known.asymptote.items():
        yield Claim("asymptote", places("asymptote", name), value)


def _point(given: dict[str, Any], data: Dataset) -> Claim:
    names = [data.target, *symbols_for([data.target]), "y"]
    target = next((name for name in names if name in given and name not in data.columns), None)
    if target is None or len(given) < 2:
        raise InputError(
            f"through has {given!r}; give a value for {data.target!r} and for at least one input"
        )
    at = {find_column(n, data.columns, "through"): x for n, x in given.items() if n != target}
    return Claim("through", tuple(sorted(at)), given[target], tuple(at[k] for k in sorted(at)))
