"""The weighted sums of states that a system's equations keep constant."""

from __future__ import annotations

import numpy as np

from eqseek.dynamics.courses import Array
from eqseek.dynamics.system import System
from eqseek.kernels.evaluate import evaluate_all

PROBES, JITTER = 200, 0.3
MOST_ENUMERATED = 12  # states, whose subsets are all tried
ZERO = 1e-9  # of a rate's size. Constants that merely come close do not conserve anything


def conserved_sums(system: System, table: Array) -> list[Array]:
    """Weights whose sum of rates is zero, about the rows of a table of states, inputs and time.

    The probes leave the trajectory, along which a sum may stay put for other reasons.
    """
    rng = np.random.default_rng(0)
    rows = table[rng.integers(len(table), size=(PROBES, table.shape[1])), np.arange(table.shape[1])]
    rates = evaluate_all(system.rates, rows * np.exp(JITTER * rng.standard_normal(rows.shape))).T
    rates = rates[np.isfinite(rates).all(axis=1)]
    sizes, found = np.linalg.norm(rates, axis=0), []
    basis: list[int] = []
    for state in np.flatnonzero(sizes) if len(rates) > 2 * len(system) else ():
        others, own = rates[:, basis] / sizes[basis], rates[:, state] / sizes[state]
        shares = np.linalg.lstsq(others, own, rcond=None)[0]
        if np.linalg.norm(others @ shares - own) > ZERO:
            basis.append(int(state))
            continue
        weights = np.zeros(len(system))
        weights[basis] = np.where(np.abs(shares) > ZERO**0.5, -shares / sizes[basis], 0)
        weights[state] = 1 / sizes[state]
        found.append(np.array([float(f"{w:.9g}") for w in weights / weights[weights != 0][0]]))
    return _plainest(found) if len(found) > 1 and len(system) <= MOST_ENUMERATED else found


def _plainest(basis: list[Array]) -> list[Array]:
    """Plain totals where the basis allows them, such as an enzyme's free and bound forms."""
    count, vectors = len(basis[0]), np.transpose(basis)
    subsets = (np.arange(1, 2**count)[:, None] >> np.arange(count) & 1).astype(float)
    missed = np.abs(subsets - subsets @ vectors @ np.linalg.pinv(vectors)).max(axis=1)
    kept: list[Array] = []
    for weights in (*sorted(subsets[missed < ZERO**0.5], key=sum), *basis):
        if np.linalg.matrix_rank([*kept, weights], rtol=ZERO**0.5) > len(kept):
            kept.append(weights)
    return kept
