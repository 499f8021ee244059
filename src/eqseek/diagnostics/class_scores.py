"""The plain measures of a classifier."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.bernoulli import Bernoulli, log_losses
from eqseek.result.record import ClassScores, Member

SCORED_ROWS = 200_000  # ranking more is slow, and changes no digit that is printed
LARGEST_LOSS = 1e3  # of one row, such as one where the formula has no value


def class_scores(data: Dataset, values: Array) -> ClassScores:
    """`values` are a formula's, on rows whose target is 1 for its class and 0 for any other."""
    data, values = data.take(slice(SCORED_ROWS)), values[:SCORED_ROWS]
    chances, weights = Bernoulli().mean(data, values), data.repeats / data.repeats.sum()
    false, true = roc_curve(data.y, np.nan_to_num(chances, nan=0.5), weights)
    auc = float(np.diff(false) @ (true[1:] + true[:-1]) / 2) if np.ptp(data.y) else None
    loss = float(weights @ np.fmin(log_losses(data, values), LARGEST_LOSS))
    return ClassScores(
        loss, auc, float(weights @ ((chances > 0.5) == data.y)), float(weights @ data.y)
    )


def retested(member: Member, data: Dataset) -> Member:
    """With its scores and its test of fit from these rows."""
    values, doubt = member.model.values(data.X, data.groups), member.uncertainty
    doubt = doubt and replace(doubt, p_value=Bernoulli().p_value(data, values, 0, 0, data.count))
    return replace(member, scores=class_scores(data, values), uncertainty=doubt)


def roc_curve(y: Array, chances: Array, weights: Array) -> tuple[Array, Array]:
    """The false and the true positive rates, as the threshold falls through every level."""
    order = np.argsort(-chances)
    ends = np.append(np.flatnonzero(np.diff(chances[order])), len(y) - 1)
    false, true = (np.append(0, np.cumsum((weights * each)[order])[ends]) for each in (1 - y, y))
    return false / (false[-1] or 1), true / (true[-1] or 1)
