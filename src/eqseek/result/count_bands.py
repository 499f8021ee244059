"""Bands for rows that each have their own trials or exposure."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from eqseek.data.counts import SIZE_ROLES, check_sizes, sizes_in
from eqseek.data.dataset import Array
from eqseek.errors import InputError
from eqseek.objectives.counted import Counted
from eqseek.result import bands
from eqseek.result.averaging import ModelAverage
from eqseek.result.record import Member


def role_of(member: Member) -> str | None:
    """That of the sizes which it can take, if any."""
    return member.objective.role if isinstance(member.objective, Counted) else None


def sizes_for(member: Member, count: int, **given: Any) -> Array | None:
    """New rows' trials or exposures, checked. None if neither is given."""
    if (found := sizes_in({role: given.get(role) for role in SIZE_ROLES})) is None:
        return None
    role, values = found
    if role != role_of(member):
        raise InputError(f"the model was not fitted with {role}; leave it out")
    try:
        sizes = np.broadcast_to(np.asarray(values, float).reshape(-1), count)
    except (TypeError, ValueError):
        raise InputError(f"{role} must be a number, or one for each of {count} rows") from None
    check_sizes(role, np.nan_to_num(sizes, posinf=0))
    return sizes


@np.errstate(all="ignore")
def sized_band(
    average: ModelAverage, X: Array, kind: str, level: float, groups: Array | None, sizes: Array
) -> tuple[Array, Array]:
    """In counts."""
    member, is_prediction = average.member, kind == "prediction"
    low, high = average.band(X, "confidence" if is_prediction else kind, level, groups)
    if is_prediction:
        assert isinstance(member.objective, Counted)
        edge = replace(member.objective, size=sizes).quantile
        values, tail = member.model.values(X, groups), (1 - level) / 2
        reach = bands.known(member.uncertainty).reach(level)
        below, above = (values - low) / reach, (high - values) / reach
        low, high = edge(values, below, below, tail, 0), edge(values, above, above, 1 - tail, 0)
        return np.rint(low * sizes), np.rint(high * sizes)
    return low * sizes, high * sizes
