"""Puts new rows on the footing of a saved model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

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


def align(data: Dataset, result: Result, member: Member) -> Dataset:
    """With the model's units and kind of noise, and its numbers for the groups."""
    refuse_unseen(result, member, data.X, data.categories)
    data = replace(
        data, rules=Rules(units=Units.stored(result.units)), categories=result.categories
    )
    if data.sigma is None and member.noise in NOISES:
        data = replace(data, noise=member.noise)
    if not member.by_group:
        return replace(data, groups=None, labels=())
    if data.groups is None:
        raise InputError("the constants differ between groups; give each row's group")
    indices = find_labels(list(data.labels), len(data.labels), result.labels)
    return replace(data, groups=indices[data.groups], labels=result.labels)
