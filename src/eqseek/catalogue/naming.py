"""A standard model in its handbook's words: its title, its constants' names, and what follows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from eqseek.catalogue.composite import Composite, Part
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.parser import names_in, parse

_WHOLES = {("line", " + "): "Multiple linear regression", ("power", " * "): "Power product"}


class ConstantLabel(NamedTuple):
    name: str
    meaning: str
    sign: int  # of the formula's constant, where this one is positive


def title(model: Composite, symbols: Sequence[str]) -> str:
    """Such as "Exponential decay + 2 x Gaussian peak"."""
    parts, joint = model.parts, " + " if len(model.terms) > 1 else " * "
    has_columns = len({part.columns for part in parts}) > 1
    keys = {part.entry.key for part in parts}
    is_uniform = len(keys) == 1 and has_columns and len(model.terms) in (1, len(parts))

    def name(part: Part) -> str:
        return part.entry.name + f" in {_inputs(part, symbols)}" * has_columns

    counts = Counter(" * ".join(map(name, term)) for term in model.terms)
    text = " + ".join(f"{count} x {each}" if count > 1 else each for each, count in counts.items())
    text = _WHOLES.get((min(keys), joint), text) if is_uniform else text
    is_added = model.level is not None and not any(part.entry.level for part in parts)
    return text + " + baseline" * is_added


def labels(
    model: Composite, symbols: Sequence[str], taken: Collection[str] = ()
) -> list[ConstantLabel]:
    """One for each of its formula's constants. No name is a symbol, or `taken`."""
    found, is_alone = [], len(model.parts) == 1
    for number, part, place in _numbered(model):
        whose = "" if is_alone else f" ({part.entry.name} in {_inputs(part, symbols)})"
        for k, each in list(enumerate(part.entry.parameters))[place > 0 :]:
            is_common = not k and len(next(t for t in model.terms if part in t)) > 1
            meaning = "the product's coefficient" if is_common else each.meaning + whose
            found.append(ConstantLabel(each.name + number, meaning, each.sign))
    if model.level is not None:
        own = model.parts[0].entry.level if is_alone else None
        found.append(
            ConstantLabel(own.name, own.meaning, 1)
            if own
            else ConstantLabel("y0", "the baseline", 1)
        )
    names: list[str] = []
    for label in found:
        name = label.name
        while name in (*symbols, *taken, *names):
            name += "_"
        names.append(name)
    return [label._replace(name=name) for label, name in zip(found, names, strict=True)]


def usual_formula(model: Composite) -> Formula:
    """With the labelled constants, so exp(-k*x) where its own formula has a negative constant."""
    formula, constants = model.formula(), enumerate(model.constants())
    return formula.substitute(
        {
            k: Formula.apply("neg", Formula.constant(-value, FREE))
            for k, (_, each, value) in constants
            if each.sign < 0
        }
    )


def derived(model: Composite) -> Iterator[tuple[str, Formula]]:
    """Each derived quantity, over a column for each labelled constant."""
    first = 0
    for number, part, place in _numbered(model):
        entry, is_factor = part.entry, len(next(t for t in model.terms if part in t)) > 1
        names = [each.name for each in entry.parameters[place > 0 :]]
        columns = dict(zip(names, range(first, first + len(names)), strict=True))
        first += len(names)
        if is_factor:  # what needs the amplitude depends on the other factors too
            columns.pop(entry.parameters[0].name, None)
        if entry.level and model.level is not None and not number:
            columns[entry.level.name] = first
        inputs = [*map(Formula.variable, columns.values()), Formula.constant(part.origins[0])]
        for name, text in entry.derived:
            if set(names_in(text)) <= {*columns, "x0", "pi"}:
                yield (
                    name + number.replace("_", " "),
                    parse(text, [*columns, "x0"]).compose(*inputs),
                )


def _numbered(model: Composite) -> Iterator[tuple[str, Part, int]]:
    """Each part, with the suffix of its names and its place in its product."""
    places = [(part, place) for term in model.terms for place, part in enumerate(term)]
    for count, (part, place) in enumerate(places, 1):
        yield f"_{count}" * (len(places) > 1), part, place


def _inputs(part: Part, symbols: Sequence[str]) -> str:
    return " and ".join(symbols[column] for column in part.columns)
