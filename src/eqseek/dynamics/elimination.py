"""The linear algebra of multiple shooting: QR of a block-bidiagonal Jacobian with a border.

A segment's rows depend on its own starting states and on the constants. Its last row, the gap, also
depends on the next segment's. Eliminating the states segment by segment is a square-root
information filter: linear in the rows, and stable for chaotic systems, as condensing is not.
"""

from __future__ import annotations

import math

from eqseek.jit.blocks import Array, load, store, total
from eqseek.jit.compiler import kernel, subroutine


@subroutine
def _absorb(triangle: Array, rows: Array) -> None:
    """Householder reflections fold a block of rows into the triangle, and leave the block zero."""
    size = len(triangle)
    for k in range(size):
        column = load(rows, 0, k)
        store(rows, 0, k, 0.0)
        squares = total(column * column)
        if squares == 0:
            continue
        corner = triangle[k, k]
        norm = math.copysign(math.sqrt(corner * corner + squares), corner)
        head = corner + norm
        scale, triangle[k, k] = 1 / (norm * head), -norm
        for j in range(k + 1, size):
            other = load(rows, 0, j)
            share = (head * triangle[k, j] + total(column * other)) * scale
            triangle[k, j] -= share * head
            store(rows, 0, j, other - column * share)


@subroutine
def _hand_over(triangle: Array, top: Array) -> None:
    """Keep the finished segment's lines, and move the next segment's states into its place."""
    count, size = top.shape
    for i in range(count):
        for j in range(size):
            top[i, j] = triangle[i, j]
        for j in range(size):
            source = j + count if j < count else j
            triangle[i, j] = 0.0 if count <= j < 2 * count else triangle[count + i, source]
        for j in range(size):
            triangle[count + i, j] = 0.0


@kernel
def eliminate(
    slopes: Array, residuals: Array, weights: Array, edges: Array, is_joined: Array,
    rows: Array, triangle: Array, tops: Array,
) -> float:  # fmt: skip
    """Return the log-determinant of the states' part of R. `rows` and `triangle` begin as zeros.

    The columns are a segment's states, the next one's, the constants and the residual. `tops` gets
    each segment's lines of R, and the constants' own lines are left in the corner of `triangle`.
    """
    count, size, log_determinant = slopes.shape[1], len(triangle), 0.0
    for segment in range(len(tops)):
        lane, last = 0, edges[segment + 1] - 1
        for row in range(edges[segment], last + 1):
            for i in range(count):
                weight = weights[row, i]
                if not weight:
                    continue
                if lane == rows.shape[2]:
                    _absorb(triangle, rows)
                    lane = 0
                for j in range(count):
                    rows[0, j, lane] = weight * slopes[row, i, 1 + j]
                if row == last and is_joined[segment]:
                    rows[0, count + i, lane] = -weight
                for j in range(2 * count, size - 1):
                    rows[0, j, lane] = weight * slopes[row, i, 1 + j - count]
                rows[0, size - 1, lane] = weight * residuals[row, i]
                lane += 1
        _absorb(triangle, rows)
        _hand_over(triangle, tops[segment])
        for i in range(count):
            log_determinant += math.log(abs(tops[segment, i, i]))
    return log_determinant


@kernel
def substitute(tops: Array, step: Array, share: float, moves: Array) -> None:
    """What to subtract from each segment's states, given that from the constants.

    The states follow the constants in full, and take `share` of their own correction.
    """
    segments, count, size = tops.shape
    for segment in range(segments - 1, -1, -1):
        for i in range(count - 1, -1, -1):
            rest = share * tops[segment, i, size - 1]
            for j in range(len(step)):
                rest -= tops[segment, i, 2 * count + j] * step[j]
            for j in range(count if segment + 1 < segments else 0):
                rest -= tops[segment, i, count + j] * moves[segment + 1, j]
            for j in range(i + 1, count):
                rest -= tops[segment, i, j] * moves[segment, j]
            moves[segment, i] = rest / tops[segment, i, i]
