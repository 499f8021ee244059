"""What constants cost when each group has its own, and which of them the groups can share."""

from __future__ import annotations

from collections.abc import Callable, Collection

import numpy as np

from eqseek.fitting.arrowhead import back_substitute
from eqseek.fitting.gauss_newton import upper
from eqseek.fitting.precision import PrecisionRoot
from eqseek.model.model import Model
from eqseek.selection.fit import Fit

SPREAD_COST = 3.0  # of saying that a constant varies, and by about how much
# Standard errors by which the typical group differs. Chance alone gives 0.7.
LIKELY, HOPELESS = 1.5, 2.5

Share = Callable[[Model, Collection[int]], Fit | None]


def spread_cost(model: Model, root: PrecisionRoot) -> float:
    """Of sending the groups' values, given typical ones, as Gaussian random effects.

    It is Laplace's approximation to their marginal likelihood. So groups that are much alike cost
    little, and a value that its group's rows hardly fix costs next to nothing.
    """
    values, count = model.table[:, model.local], len(model.local)
    offsets = values - values.mean(axis=0)
    spreads = np.hypot.reduce(offsets, axis=0) / np.sqrt(len(values) - 1) + 1e-300
    priors = np.broadcast_to(np.eye(count), (len(values), count, count))
    posteriors = upper(np.concatenate([root.own[:, :, :count] * spreads, priors], axis=1))
    # No posterior is vaguer than its prior, though rounding can make it seem so.
    diagonals = np.maximum(np.abs(np.diagonal(posteriors, axis1=1, axis2=2)), 1)
    digits, pulls = np.log(diagonals).sum(), offsets / spreads
    excused = back_substitute(posteriors.swapaxes(1, 2)[:, ::-1, ::-1], pulls[:, ::-1])
    distances = np.maximum(np.sum(pulls**2, axis=1) - np.sum(excused**2, axis=1), 0).sum() / 2
    return float(SPREAD_COST * count + digits * (1 - 1 / len(values)) + distances)


def with_sharing(fit: Fit, share: Share, is_thorough: bool) -> Fit:
    """Share each constant for which that shortens the description.

    A refit is dear, so those that the groups agree on are first tried together. Where groups are
    small, the errors can be far too hopeful, so a thorough search tries every other one too.
    """

    def shorter(fit: Fit, slots: Collection[int]) -> Fit:
        trial = share(fit.model, [slot for slot in fit.model.local if slot not in slots])
        return trial if trial and trial.length < fit.length else fit

    if len(slots := [k for k, apart in _disagreements(fit).items() if apart < LIKELY]) > 1:
        fit = shorter(fit, slots)
    for slot, apart in _disagreements(fit).items():
        if apart < HOPELESS or is_thorough:
            fit = shorter(fit, [slot])
    return fit


def _disagreements(fit: Fit) -> dict[int, float]:
    """For each local constant, in standard errors, from the one that the groups agree on best."""
    model = fit.model
    if not model.local:
        return {}
    misses = np.abs(model.table - np.median(model.table, axis=0)) / fit.root.errors[model.indices]
    typical = np.median(misses, axis=0).tolist()
    return {slot: typical[slot] for slot in sorted(model.local, key=typical.__getitem__)}
