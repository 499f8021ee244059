"""A fitted formula as a standard model: its name, and its usual quantities with their errors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eqseek.catalogue import naming
from eqseek.catalogue.identification import Identification, Ranges, identify
from eqseek.data.dataset import Array
from eqseek.expression.text import to_form
from eqseek.expression.units import Units
from eqseek.result.constants import constant_key
from eqseek.result.derived import derived_lines
from eqseek.result.quantities import Parameters, Quantity
from eqseek.result.record import Member


@dataclass(frozen=True)
class StandardModel:
    name: str
    form: str  # with the constants' usual names
    entries: tuple[str, ...]  # the catalogue's keys of its parts
    constants: dict[str, Quantity] = field(repr=False)
    derived: dict[str, Quantity] = field(repr=False)  # such as "half-life"

    def lines(self) -> list[str]:
        return derived_lines(self.constants | self.derived)

    def __str__(self) -> str:
        return "\n".join([f"{self.name}: {self.form}", *self.lines()])


@np.errstate(all="ignore")
def standard_model(
    member: Member,
    symbols: Sequence[str],
    groups: Sequence[str],
    ranges: Ranges,
    units: Units | None,
) -> StandardModel | None:
    """With groups, every group's formula must be the same model."""
    formulas = [member.model.of_group(k) for k in range(len(member.model.indices))]
    first = identify(formulas[0], ranges)
    if first is None:
        return None
    keys, labels = _keys(first), naming.labels(first.model, symbols)
    labels = _apart_from(member.names, labels, first.slopes)
    found = [first, *(identify(formula, ranges) for formula in formulas[1:])]
    tables = []
    for group, identity in enumerate(found):
        if identity is None or _keys(identity) != keys:
            return None
        tables.append(_quantities(member, group, identity, labels, units))
    constants: dict[str, Quantity] = {}
    derived: dict[str, Quantity] = {}
    for place, name in enumerate(tables[0]):
        own = [table[name] for table in tables]
        is_shared = all(math.isclose(each.value, own[0].value, rel_tol=1e-9) for each in own)
        for label, each in [(None, own[0])] if is_shared else zip(groups, own, strict=True):
            quantity = replace(each, group=label)
            (constants if place < len(labels) else derived)[constant_key(name, label)] = quantity
    form = to_form(naming.usual_formula(first.model), symbols, [label.name for label in labels])
    return StandardModel(naming.title(first.model, symbols), form, keys, constants, derived)


def _apart_from(
    names: Sequence[str], labels: Sequence[naming.ConstantLabel], slopes: Array
) -> list[naming.ConstantLabel]:
    """A name that the user's template has for one constant is not given to another."""
    found = []
    for label, line in zip(labels, slopes, strict=True):
        own = [
            n
            for n, unit in zip(names, np.eye(len(line)), strict=False)
            if np.allclose(abs(line), unit)
        ]
        is_taken = label.name in names and label.name not in own
        found.append(
            label._replace(name=own[0] if own else f"{label.name}_") if is_taken else label
        )
    return found


def _keys(identity: Identification) -> tuple[str, ...]:
    return tuple(part.entry.key for part in identity.model.parts)


def _quantities(
    member: Member,
    group: int,
    identity: Identification,
    labels: Sequence[naming.ConstantLabel],
    units: Units | None,
) -> dict[str, Quantity]:
    """The labelled constants, and then the derived ones, with errors by the delta method."""
    signs, places = np.array([label.sign for label in labels]), member.model.indices[group].tolist()
    values, slopes = signs * identity.model.formula().constants, signs[:, None] * identity.slopes

    texts = units.of_constants(identity.model.formula()) if units else ("",) * len(labels)

    parameters = Parameters(member.model.parameters, member.stderrs, member.uncertainty)
    constants = [
        parameters.quantity(value, dict(zip(places, own, strict=True)), unit, label.meaning)
        for label, value, own, unit in zip(
            labels, values.tolist(), slopes.tolist(), texts, strict=True
        )
    ]
    found = {label.name: each for label, each in zip(labels, constants, strict=True)}
    for name, formula in naming.derived(identity.model):
        quantity = parameters.apply(formula, constants)
        found[name] = replace(quantity, unit="") if " in " in name else quantity  # "in J/mol"
    return found
