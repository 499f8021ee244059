"""Rational functions, alone or as a correction to a skeleton, by Sanathanan and Koerner's method.

P - y*Q is linear in the coefficients; dividing it by the last Q makes it the true error.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.assembly import step
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate, evaluate_all
from eqseek.search.strategies.approximation.table import TargetSample

REWEIGHTINGS, MOST_DEGREE, CLOSE = 4, 24, 0.4  # the last is an error, in tolerances
# How a ratio u meets the skeleton v; and what the ratio must then be, given the target u.
JOINS = {"v*u": "u/v", "v + u": "u - v", "exp(u)": "log(u)", "u": "u"}

_ONE = Formula.number(1)

Powers = tuple[int, ...]


def rationals(
    table: TargetSample, bases: Sequence[Formula], skeleton: Formula, join: str, most_size: int
) -> Iterator[Formula]:
    """Of rising degree in the bases, until one is close enough."""
    lines, y = evaluate_all(bases, table.X), table.y
    given = np.column_stack([y, evaluate(skeleton, table.X)])
    target = evaluate(step(JOINS[join]), given)
    weights = table.weights * np.abs({"v*u": given[:, 1], "exp(u)": y}.get(join, 1))
    scales = np.abs(lines).max(axis=1)
    if not (np.isfinite(target + weights).all() and np.all((scales > 0) & (scales < 1e20))):
        return
    for total in range(1, MOST_DEGREE):
        splits = {(total - total // 2, total // 2), (total // 2, total - total // 2), (total, 0)}
        for degrees in sorted(splits):
            above, below = (_powers(len(bases), degree) for degree in degrees)
            if 2 * (len(above) + len(below)) > min(len(y), most_size):
                return
            found = _fit(lines / scales[:, None], target, weights, above, below)
            if found is None:
                continue
            top, bottom = (
                {p: c / float(np.prod(scales ** np.array(p))) for p, c in zip(*own, strict=True)}
                for own in ((above, found[0]), (below, found[1]))
            )
            yield step(join).compose(_ratio(top, bottom, bases), skeleton)
            if found[2] < CLOSE:
                return


def _powers(count: int, degree: int) -> list[Powers]:
    return [each for each in product(range(degree + 1), repeat=count) if sum(each) <= degree]


def _fit(
    lines: Array, y: Array, weights: Array, above: list[Powers], below: list[Powers]
) -> tuple[Array, Array, float] | None:
    """The two polynomials' coefficients, and the error. None if there is a pole."""
    tops, bottoms = (np.prod(lines ** np.array(p)[:, :, None], axis=1) for p in (above, below))
    divisor, centred = np.ones(len(y)), bottoms[1:] - bottoms[1:].mean(axis=1, keepdims=True)
    for _ in range(REWEIGHTINGS if len(below) > 1 else 1):  # the divisor's mean is one
        matrix = (np.vstack([tops, -y * centred]) * (weights / np.abs(divisor))).T
        if not np.isfinite(matrix).all():
            return None
        norms = np.linalg.norm(matrix, axis=0) + 1e-300
        found = np.linalg.lstsq(matrix / norms, y * weights / np.abs(divisor), 1e-15)[0] / norms
        top, rest = found[: len(above)], found[len(above) :]
        divisor = 1 + rest @ centred
    bottom = np.append(1 - rest @ bottoms[1:].mean(axis=1), rest)
    error = float(np.linalg.norm((top @ tops / divisor - y) * weights))
    return (top, bottom, error) if divisor.min() > 0 and bottom[-1] else None


def _ratio(
    top: dict[Powers, float], bottom: dict[Powers, float], bases: Sequence[Formula]
) -> Formula:
    """The divisor's last coefficient is made one, and so need not be written."""
    *_, (last, lead) = bottom.items()
    above = _horner({p: c / lead for p, c in top.items()}, bases)
    if len(bottom) == 1:
        return above
    below = _horner({p: None if p == last else c / lead for p, c in bottom.items()}, bases)
    return Formula.apply("/", above, below)


def _horner(terms: Mapping[Powers, float | None], bases: Sequence[Formula]) -> Formula:
    """None stands for a coefficient of exactly one."""
    if not bases:
        return _ONE if terms[()] is None else Formula.constant(terms[()] or 0.0)
    whole = None
    for power in sorted({p[0] for p in terms}, reverse=True):
        part = _horner({p[1:]: c for p, c in terms.items() if p[0] == power}, bases[1:])
        if whole is not None:
            raised = bases[0] if whole == _ONE else Formula.apply("*", bases[0], whole)
            part = Formula.apply("+", raised, part)
        whole = part
    assert whole is not None
    return whole
