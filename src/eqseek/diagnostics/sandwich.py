"""Tests the residuals in the table's row order, and widens the errors if they are correlated.

The constants stay those of the plain fit. Their covariance becomes a sandwich estimate.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.diagnostics.autocorrelation import LEAST_ROWS, autocorrelation, sequences
from eqseek.fitting.gauss_newton import upper
from eqseek.fitting.precision import PrecisionRoot
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.result.bands import deviations
from eqseek.result.record import Member, Result
from eqseek.selection.residual_tests import SIGNIFICANCE, serial_structure

# Errors widen on less evidence than changes a verdict: a wide band is the lesser harm.
SUSPICION = 2.5  # standard deviations
MOST_CELLS = 2_000_000  # of a Jacobian
MOST_PARAMETERS = 60  # more are all widened as a constant term would be


def allow_for_autocorrelation(result: Result, data: Dataset, widens: bool) -> Result:
    """With the verdict, and if it `widens` the errors, that the order of the rows calls for."""
    pick = result.front[result.pick]
    if result.verdict == "exact" or pick.noise == "rounding" or not pick.evidence:
        return result
    aside = result.outliers.rows if result.outliers else ()
    orders = [rows.take(~np.isin(rows.origins, aside)) for rows in sequences(data)]
    tests = [(serial_structure(_residuals(pick, rows)), rows) for rows in orders]
    excess, rows = max(tests, key=lambda test: test[0], default=(0.0, data))
    if not excess >= SUSPICION:
        return result
    evidence, front, verdict = (
        replace(pick.evidence, serial=excess),
        [*result.front],
        result.verdict,
    )
    if widens and len(rows) >= LEAST_ROWS:
        front = [_widened(member, rows) for member in front]
        evidence = replace(evidence, rivals=tuple(_widened(m, rows) for m in evidence.rivals))
    if evidence.others == "noise-level" and excess >= SIGNIFICANCE:
        evidence = replace(evidence, others="approximate")
    front[result.pick] = replace(front[result.pick], evidence=evidence)
    verdict = "approximate" if verdict == "noise-level" and excess >= SIGNIFICANCE else verdict
    return replace(result, front=tuple(front), verdict=verdict)


def _residuals(member: Member, rows: Dataset) -> Array:
    values = member.model.values(rows.X, rows.groups)
    spread = deviations(member, values, member.objective.linearised(rows, values).sigma) + 1e-300
    return np.asarray(np.nan_to_num((rows.y - values) / spread))


def _widened(member: Member, rows: Dataset) -> Member:
    doubt, count = member.uncertainty, len(member.stderrs)
    if doubt is None or member.noise == "rounding" or not doubt.precision.is_finite:
        return member
    is_few = count <= MOST_PARAMETERS
    rows = rows.take(slice(MOST_CELLS // (count + 1) if is_few else None))
    slopes = _slopes(member, rows) @ doubt.root if is_few else np.ones((len(rows), 1))
    found = autocorrelation(slopes, _residuals(member, rows))
    if found is None:
        return member
    growths, axes = np.linalg.eigh(found.covariance)
    shrink = axes / np.sqrt(np.maximum(growths, 1)) @ axes.T
    root = doubt.precision
    if not is_few:
        root *= shrink[0, 0]
    elif count:  # `doubt.root` maps these axes to the constants, and the factor maps them back
        frame = root.dense() @ doubt.root
        root = PrecisionRoot(upper(frame @ shrink @ frame.T @ root.dense()))
    growth = 1.0 if doubt.p_value is not None else math.sqrt(max(found.variance, 1))
    doubt = replace(
        doubt.with_root(root), floor=doubt.floor * growth,
        share=doubt.share * growth, is_correlated=True,
    )  # fmt: skip
    errors = np.where(np.isinf(member.stderrs), np.inf, root.errors)
    return replace(member, uncertainty=doubt, stderrs=tuple(errors.tolist()))


def _slopes(member: Member, rows: Dataset) -> Array:
    """The weighted Jacobian."""
    curve, slopes = member.model, np.zeros((len(rows), len(member.stderrs)))
    rows = member.objective.linearised(rows, curve.values(rows.X, rows.groups))
    for group, indices in enumerate(curve.indices):
        own = np.flatnonzero(rows.groups == group) if curve.local else np.arange(len(rows))
        if len(own):
            values, vectors = differentiate(curve.of_group(group), to_blocks(rows.X[own]), len(own))
            sigma = None if rows.sigma is None else rows.sigma[own]
            slopes[np.ix_(own, indices)] = (vectors / deviations(member, values, sigma)).T
    return slopes
