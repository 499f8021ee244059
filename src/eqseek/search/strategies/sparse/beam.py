"""Finds the few lines of a large table whose weighted sum is nearest a target, by beam search."""

from __future__ import annotations

import numpy as np

from eqseek.data.dataset import Array

BEAM = 12
PARTS = 24  # the table is cut into this many parts, and each set is extended by each part's best
INDEPENDENCE = 1e-5  # the least squared share of a line that is new; float32 sees no less
EXACT = 1e-11  # of the target's squares


def orthonormal(vectors: Array) -> Array:
    _, singular, right = np.linalg.svd(vectors, full_matrices=False)
    return np.asarray(right[singular > 1e-10 * singular[0]])


def pursue(
    table: Array, prices: Array, base: Array, target: Array, depth: int
) -> list[list[list[int]]]:
    """The best sets of each size up to `depth`, beside the lines of `base`, which are free.

    `table` is float32, and is overwritten. A set's loss is multiplied by its lines' `prices`.
    """
    free = orthonormal(base)
    _normalise(table, free.astype(np.float32))
    residual = target - free.T @ (free @ target)
    if not residual.any():
        return []
    residuals, sets = (residual / np.linalg.norm(residual))[None], np.zeros((1, 0), int)
    spans, paid = np.zeros((1, 0, len(target))), np.ones(1)
    novelty, found = np.ones((1, len(table)), np.float32), []
    for _ in range(depth):
        parents, vectors = _extensions(table, prices, residuals, novelty)
        new = table[vectors].astype(float)
        new -= np.einsum("kpr,kp->kr", spans[parents], np.einsum("kpr,kr->kp", spans[parents], new))
        new /= np.linalg.norm(new, axis=1, keepdims=True) + 1e-30
        left = residuals[parents] - new * np.sum(new * residuals[parents], axis=1, keepdims=True)
        losses = np.sum(left**2, axis=1) + EXACT
        order = np.argsort(losses * paid[parents] * prices[vectors])
        # Sets with the same loss say the same thing in other words.
        firsts = np.unique(np.rint(1000 * np.log(losses[order])), return_index=True)[1]
        kept = order[np.sort(firsts)[:BEAM]]
        parents, vectors, residuals = parents[kept], vectors[kept], left[kept]
        sets, paid = np.column_stack([sets[parents], vectors]), paid[parents] * prices[vectors]
        spans = np.concatenate([spans[parents], new[kept, None]], axis=1)
        found.append(sets.tolist())
        if losses[kept[0]] < 2 * EXACT or len(found) == depth:
            break
        novelty = novelty[parents] - _squared_products(new[kept], table)
    return found


def _normalise(table: Array, free: Array) -> None:
    """Make each line a unit vector at right angles to `free`, or else zero."""
    along = table @ free.T
    table -= along @ free
    after = np.einsum("kr,kr->k", table, table)
    is_usable = (after > 1e-9 * np.einsum("kr,kr->k", along, along) + 1e-30) & (after < np.inf)
    table /= np.sqrt(after)[:, None]
    table[~is_usable] = 0


def _squared_products(vectors: Array, table: Array) -> Array:
    products = vectors.astype(np.float32) @ table.T
    return np.asarray(np.square(products, out=products))


def _extensions(
    table: Array, prices: Array, residuals: Array, novelty: Array
) -> tuple[Array, Array]:
    """Promising pairs of a set and a further line."""
    scores = _squared_products(residuals, table)
    scores /= np.maximum(novelty, INDEPENDENCE)
    squares = np.sum(residuals**2, axis=1, keepdims=True).astype(np.float32)
    np.subtract(squares * np.float32(1.001), scores, out=scores)
    scores *= prices
    parts = min(PARTS * BEAM // len(residuals), len(table))
    length = len(table) // parts
    best = scores[:, : parts * length].reshape(len(scores), parts, length).argmin(axis=2)
    return np.repeat(np.arange(len(scores)), parts), (best + length * np.arange(parts)).ravel()
