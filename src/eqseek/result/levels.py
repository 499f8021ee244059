"""A fitted formula's lookups, as tables of levels; and the check that new rows have those."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eqseek.data.categories import Category
from eqseek.data.dataset import Array
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.lookups import collapse, lookups, origins
from eqseek.result.constants import Constant, constant_key
from eqseek.result.record import Member, Result
from eqseek.result.standard_model import StandardModel


class LookupTable(NamedTuple):
    column: int
    values: dict[str, Constant]  # by level. A reference is not fitted, and so has no error


def tables_of(
    formula: Formula,
    names: Sequence[str],
    categories: Mapping[int, Category],
    constants: Mapping[str, Constant],
) -> dict[str, LookupTable]:
    tables = {}
    for each in lookups(formula):
        name, levels = names[each.free[0]], categories[each.column].levels
        last = constants[constant_key(name, levels[-1])]
        reference = replace(last, value=each.values[0], stderr=0.0, group=levels[0])
        own = (
            reference if slot == FIXED else constants[constant_key(name, level)]
            for slot, level in zip(each.slots, levels, strict=True)
        )
        tables[name] = LookupTable(each.column, dict(zip(levels, own, strict=True)))
    return tables


def as_groups(member: Member) -> Member | None:
    """The same fit with the levels as groups, if all its lookups are of one category."""
    formula, found = member.formula, lookups(member.formula)
    if member.by_group or len({e.column for e in found}) > 1 or any(e.is_pinned for e in found):
        return None
    lines = origins(formula)
    by_group = tuple(tuple(formula.constants[slot] for slot in line) for line in lines)
    names = tuple(member.names[line[0]] for line in lines if member.names)
    first = collapse(formula).with_constants(line[0] for line in by_group)
    return replace(member, formula=first, by_group=by_group, names=names)


def by_category(model: StandardModel, symbol: str) -> StandardModel:
    """For a model that was named `as_groups`: its groups are this category's levels."""
    constants, derived = (
        {k: v if v.group is None else replace(v, category=symbol) for k, v in own.items()}
        for own in (model.constants, model.derived)
    )
    return replace(model, constants=constants, derived=derived)


def refuse_unseen(
    result: Result, member: Member, X: Array, spellings: Mapping[str, Category]
) -> None:
    """A lookup would take a neighbouring level's value. `spellings` name the new rows' codes."""
    for column in sorted({each.column for each in lookups(member.formula)}):
        name = result.columns[column]
        result.categories[name].refuse_unseen(name, X[:, column], spellings.get(name))


def are_unseen(formula: Formula, categories: Mapping[int, Category], X: Array) -> Array:
    """For each row, whether the formula has no value for one of its levels."""
    lines = [~np.isin(X[:, e.column], categories[e.column].codes) for e in lookups(formula)]
    return np.asarray(np.any([np.zeros(len(X), bool), *lines], axis=0))
