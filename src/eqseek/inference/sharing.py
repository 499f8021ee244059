"""Finds the constants that groups agree on."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from eqseek.fitting.gauss_newton import newton_step, standard_errors, upper
from eqseek.inference.appraisal import with_exactness
from eqseek.inference.estimation import Estimate, Fitter
from eqseek.model.model import Model
from eqseek.selection.description_length import digits_cost

HOPELESS = 6.0  # standard errors by which the typical group differs, where no hasty fit tries


def with_sharing(estimate: Estimate, fitter: Fitter) -> Estimate:
    """Share each constant for which that shortens the description.

    A refit is dear, so those that the covariance favours are first tried together. Where groups
    are small, that forecast can be far too gloomy, so the rest are then tried one by one.
    """
    if len(slots := _promising(estimate)) > 1:
        estimate = _shorter(estimate, slots, fitter)
    for slot, disagreement in _disagreements(estimate).items():
        if disagreement < HOPELESS or not fitter.is_hasty:
            estimate = _shorter(estimate, [slot], fitter)
    return estimate


def _shorter(estimate: Estimate, slots: Collection[int], fitter: Fitter) -> Estimate:
    trial = fitter.share(estimate, [k for k in estimate.form.curve.local if k not in slots])
    trial = trial and with_exactness(trial, fitter)
    return trial if trial and trial.length < estimate.length else estimate


def _disagreements(estimate: Estimate) -> dict[int, float]:
    """For each local constant, in standard errors, from the one that the groups agree on best."""
    curve, errors = estimate.form.curve, standard_errors(estimate.precision_root)
    misses = np.abs(curve.table - np.median(curve.table, axis=0)) / errors[curve.indices]
    typical = np.median(misses, axis=0).tolist()
    return {slot: typical[slot] for slot in sorted(curve.local, key=typical.__getitem__)}


def _promising(estimate: Estimate) -> list[int]:
    curve, chosen = estimate.form.curve, list[int]()
    length = digits_cost(curve.parameters, estimate.precision_root)
    for slot in _disagreements(estimate):
        trial = _forecast(estimate, [k for k in curve.local if k not in (*chosen, slot)])
        if trial < length:
            chosen, length = [*chosen, slot], trial
    return chosen


def _forecast(estimate: Estimate, local: Collection[int]) -> float:
    """The constants' cost and the added NLL with fewer local ones, if the fit were linear."""
    old, precision_root = estimate.form.curve, estimate.precision_root
    new = Model.of(old.formula, old.table, local)
    merging = np.zeros((len(old.parameters), len(new.parameters)))
    merging[old.indices, new.indices] = 1
    full = upper(
        precision_root @ np.column_stack([merging, merging @ new.parameters - old.parameters])
    )
    step, gain = newton_step(full, np.ones(len(new.parameters), bool))
    added = (np.sum(full[:, -1] ** 2) - gain) / 2
    return float(added + digits_cost(new.parameters - step, full[:-1, :-1]))
