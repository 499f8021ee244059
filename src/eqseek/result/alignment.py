"""Puts new rows on the footing of a saved model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eqseek.data.classes import BERNOULLI
from eqseek.data.constraints import Rules
from eqseek.data.dataset import Dataset
from eqseek.data.knowledge import NOISES
from eqseek.data.labels import find_labels
from eqseek.errors import InputError
from eqseek.expression.units import Units
from eqseek.result.levels import refuse_unseen
from eqseek.result.record import Member, Result


def with_units(data: Dataset, units: Mapping[str, str]) -> Dataset:
    return replace(data, rules=Rules(units=Units.of(data.columns, data.target, units)))


def check_sized(data: Dataset, result: Result) -> None:
    """Counts cannot be compared with a proportion or a rate."""
    if (role := result.size_role) and role not in data.per_row:
        raise InputError(f"the model was fitted with {role}; give each row's {role} too")


def align(data: Dataset, result: Result, member: Member) -> Dataset:
    """With the model's units and kind of noise, and its numbers for the groups."""
    refuse_unseen(result, member, data.X, data.categories)
    data = replace(
        data, rules=Rules(units=Units.stored(result.units)), categories=result.categories
    )
    if data.sigma is None and member.noise in NOISES:
        data = replace(data, noise=member.noise)
    if result.classes:
        y, rules = (
            np.asarray(data.y == result.classes.own, float),
            replace(data.rules, shrinks=True),
        )
        data = replace(
            data, y=y, noise=BERNOULLI, classes=result.classes, recurring=True, rules=rules
        )
    check_sized(data, result)
    if not member.by_group:
        return replace(data, groups=None, labels=())
    if data.groups is None:
        raise InputError("the constants differ between groups; give each row's group")
    indices = find_labels(list(data.labels), len(data.labels), result.labels)
    return replace(data, groups=indices[data.groups], labels=result.labels)
