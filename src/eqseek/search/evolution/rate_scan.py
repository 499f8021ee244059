"""Seeds for a problem of one column x: a power of x, times a power of one function of k*x**s.

Such a law is nearly a polynomial unless its rate k is right, so evolution drifts into
approximations. But its logarithm is linear in all else, and a grid of rates is quick to try.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.assembly import powers, product, step, times
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.operators import OPERATORS
from eqseek.kernels.evaluate import evaluate_all
from eqseek.kernels.least_squares import fit_formulas, make_rows
from eqseek.trees.monomials import fit_monomial, write_monomial
from eqseek.trees.subsample import Subsample

BODIES = (
    *(f"{row.name}(u)" for row in OPERATORS if row.arity == 1 and row.name.isalnum()),
    *("1 + u", "log(1 + u)", "1 + exp(u)", "1 - exp(u)", "exp(u) + exp(-u)", "exp(u) - exp(-u)"),
)
POWER_LAWS = {"neg", "sqrt", "abs", "sign"}  # of which a rate would only scale the whole
INNER_POWERS, OUTER_POWERS = np.array([1, -1, 2, -2]), np.array([1, -1, 2, -2, 0.5, -0.5])
RATES = np.outer([1, -1], np.geomspace(0.15, 40, 18))  # times the largest of x**s
FITTED, KEPT, STEPS = 20, 3, 12  # of the grid's best; and of those, once their rates are fitted
HEAVIEST = 0.8  # weights are capped at this quantile


class _Cell(NamedTuple):
    body: str
    inner: int  # a place in INNER_POWERS
    outer: float
    rate: float


def scan_rates(subsample: Subsample, operators: frozenset[str]) -> list[Formula]:
    """The closest few, from the best."""
    (frame, sample, _), bodies = subsample, _bodies(operators)
    x, y = sample.X[:, frame.columns[0]], sample.y
    is_usable = (x != 0) & (y != 0)
    x, y, weights = x[is_usable], y[is_usable], (subsample.weights * np.abs(y))[is_usable]
    if len(x) < 2 * KEPT or not bodies:
        return []
    weights = np.minimum(weights / np.sort(weights)[int(HEAVIEST * len(x))], 1)
    table, logs = np.column_stack([x[:, None] ** INNER_POWERS, np.log(np.abs(x))]), np.log(abs(y))
    cells = _best_cells(bodies, table, logs, weights)
    if not cells:
        return []
    starts = [_in_logarithms(*cell[:3]).with_constants([0, 0, cell.rate]) for cell in cells]
    values = evaluate_all(starts, table)
    design = np.column_stack([np.ones(len(x)), table[:, -1]]) * weights[:, None]
    linear = np.nan_to_num((logs - values) * weights) @ np.linalg.pinv(design).T
    triples = zip(starts, linear.tolist(), cells, strict=True)
    starts = [start.with_constants([*own, cell.rate]) for start, own, cell in triples]
    fitted, losses = fit_formulas(starts, make_rows(table, logs, weights), STEPS)
    column, seeds = Formula.variable(frame.columns[0]), []
    for k in np.argsort(losses)[: min(KEPT, np.isfinite(losses).sum())]:
        (body, inner, outer, _), rate = cells[k], fitted[k].constants[-1]
        base = step(body).compose(times(rate, *powers([column], [INNER_POWERS[inner]])))
        own = evaluate_all([base], sample.X[is_usable])[0]
        if own.max() < 0:
            base, own = Formula.apply("neg", base), -own
        monomial = fit_monomial(x[:, None], y / own**outer, weights)
        seeds.append(product([write_monomial(monomial, frame), *powers([base], [outer])]))
    return seeds


@cache
def _bodies(operators: frozenset[str]) -> list[str]:
    useful = (text for text in BODIES if text.removesuffix("(u)") not in POWER_LAWS)
    return [text for text in useful if step(text).operators - {"neg"} <= operators]


@cache
def _in_logarithms(body: str, inner: int, outer: float) -> Formula:
    """Over the inner powers of x, and then its logarithm. Its last constant is the rate."""
    rate = Formula.constant(1, FREE + 1)  # tied, if the body reads it twice
    base = step(f"log(abs({body}))").compose(product([rate, Formula.variable(inner)]))
    slope = times(1, Formula.variable(len(INNER_POWERS)))
    return step("u + v + w").compose(times(1), slope, product([Formula.number(outer), base]))


def _best_cells(bodies: list[str], table: Array, logs: Array, weights: Array) -> list[_Cell]:
    """Each form's best rate, by interpolating along the grid."""
    rates = RATES / np.abs(table[:, :-1]).max(axis=0)[:, None, None]  # by s, sign and size
    arguments = rates[..., None] * table.T[:-1, None, None]
    formulas = [step(f"log(abs({body}))") for body in bodies]
    lines = evaluate_all(formulas, arguments.reshape(-1, 1)).reshape(-1, len(logs)) * weights
    free = np.linalg.qr(np.column_stack([weights, table[:, -1] * weights]))[0]
    lines -= lines @ free @ free.T
    target = logs * weights - (logs * weights) @ free @ free.T
    lines = lines.reshape(-1, RATES.shape[1], len(logs))
    along, squares = lines @ target, np.einsum("fkr,fkr->fk", lines, lines)
    crossed, p = np.einsum("fkr,fkr->fk", lines[:, :-1], lines[:, 1:]), OUTER_POWERS[:, None, None]
    # From each rate to the next, the loss is a parabola.
    slopes = p * np.diff(along) - p**2 * (crossed - squares[:, :-1])
    curvatures = p**2 * (squares[:, :-1] + squares[:, 1:] - 2 * crossed)
    moves = np.clip(slopes / (curvatures + 1e-300), 0, 1)
    losses = (
        p**2 * squares[:, :-1] - 2 * p * along[:, :-1] + moves * (moves * curvatures - 2 * slopes)
    )
    losses[~np.isfinite(losses)] = np.inf
    # A form's two signs of rate compete, as they are often the same curve.
    losses, moves = (each.reshape(-1, 2 * moves.shape[2]) for each in (losses, moves))
    places, least, cells = losses.argmin(axis=1), losses.min(axis=1), []
    for form in np.argsort(least)[: min(FITTED, np.isfinite(least).sum())].tolist():
        rest, inner = divmod(form, len(INNER_POWERS))
        (outer, body), (sign, k) = divmod(rest, len(bodies)), divmod(places[form], len(RATES.T) - 1)
        low, high = rates[inner, sign, k : k + 2]
        rate = low * (high / low) ** moves[form, places[form]]
        cells.append(_Cell(bodies[body], inner, float(OUTER_POWERS[outer]), rate))
    return cells
