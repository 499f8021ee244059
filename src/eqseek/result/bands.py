"""Confidence bands for the curve, and prediction bands for new measurements."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Real

import numpy as np

from eqseek.data.dataset import Array
from eqseek.errors import InputError
from eqseek.fitting.uncertainty import Uncertainty
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import CHUNK_ROWS, differentiate
from eqseek.model.breaks import jump_slots
from eqseek.model.roles import arguments_of, roles
from eqseek.result.record import Member

KINDS = ("confidence", "prediction")
NO_ERRORS = (
    "a fit by the largest error has no standard errors and no bands; use its largest error, or fit "
    "by least squares"
)


def known(uncertainty: Uncertainty | None) -> Uncertainty:
    if uncertainty is None:
        raise InputError("this model was saved without its covariance; refit it to its table")
    return uncertainty


def doubt_of(member: Member) -> Uncertainty | None:
    if member.loss and member.uncertainty is None:
        raise InputError(NO_ERRORS)
    return member.uncertainty


def checked(level: float) -> float:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"the level is {level!r}; give a fraction, such as 0.95")
    return float(level)


def _moves(
    member: Member, X: Array, groups: Array | None, changes: Array
) -> Iterator[tuple[Array | slice, Array, Array]]:
    """Some rows, their values, and how these move with each column of changes to the parameters."""
    curve, used = member.model, member.formula.columns
    for group, indices in enumerate(curve.indices):
        formula = curve.of_group(group).with_columns({j: k for k, j in enumerate(used)})
        own = np.flatnonzero(groups == group) if curve.local else None
        for start in range(0, len(X if own is None else own), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            rows = chunk if own is None else own[chunk]
            table = X[rows][:, used]
            values, slopes = differentiate(formula, to_blocks(table), len(table))
            yield rows, values, slopes.T @ changes[indices]


def responses(member: Member, X: Array, groups: Array | None, changes: Array) -> Array:
    """The Jacobian, with a line for each row, times a matrix with a line for each parameter."""
    product = np.empty((len(X), changes.shape[1]))
    for rows, _, moves in _moves(member, X, groups, changes):
        product[rows] = moves
    return product


def curve_errors(member: Member, X: Array, groups: Array | None) -> tuple[Array, Array]:
    """The formula on each row, and its standard error there, to first order in the constants."""
    values, errors = np.empty(len(X)), np.empty(len(X))
    for rows, own, moves in _moves(member, X, groups, known(member.uncertainty).root):
        values[rows], errors[rows] = own, np.sqrt(np.einsum("ij,ij->i", moves, moves))
    return values, errors


def deviations(member: Member, values: Array, sigma: Array | None) -> Array:
    """How far one measurement strays from the curve. Without `sigma`, a typical one."""
    doubt = known(member.uncertainty)
    if sigma is not None:
        return np.asarray(np.hypot(sigma, doubt.extra))
    return member.objective.deviation(values, doubt.floor, doubt.share)


@np.errstate(all="ignore")
def band(
    member: Member,
    X: Array,
    kind: str = "confidence",
    level: float = 0.95,
    groups: Array | None = None,
    sigma: Array | None = None,
) -> tuple[Array, Array]:
    """The lower and the upper edge on each row, if the member's form is right."""
    if kind not in KINDS:
        raise InputError(f"unknown band {kind!r}; choose from: {' '.join(KINDS)}")
    checked(level)
    if doubt_of(member) and kind == "prediction" and not member.has_prediction_band:
        raise InputError(
            "this loss says nothing of where new rows lie, so there is no prediction band; ask for "
            'the confidence band, or fit "quantile:0.025" and "quantile:0.975"'
        )
    values, errors = curve_errors(member, X, groups)
    reach = known(member.uncertainty).reach(level)
    low, high = _with_steps_moved(member, X, groups, reach) or (values, values)
    if kind == "confidence":
        return member.objective.within(low - reach * errors, high + reach * errors)
    edge, spreads = member.objective.quantile, deviations(member, values, sigma)
    tail = (1 - level) / 2
    return edge(low, errors, spreads, tail, -reach), edge(high, errors, spreads, 1 - tail, reach)


def _with_steps_moved(
    member: Member, X: Array, groups: Array | None, reach: float
) -> tuple[Array, Array] | None:
    """The least and the greatest value as each step crosses its interval, which no slope shows."""
    curve, errors = member.model, np.array(member.stderrs)
    slots = {role - 1 for _, each in arguments_of(curve.formula, ["sign"]) for role in roles(each)}
    slots |= set(jump_slots(curve.formula))
    moves = [reach * np.where((curve.slots == k) & np.isfinite(errors), errors, 0) for k in slots]
    if not moves:
        return None
    shifted = (curve.parameters + move for move in [0, *moves, *np.negative(moves)])
    lines = [curve.with_parameters(each).values(X, groups) for each in shifted]
    return np.fmin.reduce(lines), np.fmax.reduce(lines)
