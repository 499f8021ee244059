"""The error that float32 adds to an exported formula, over the fitted range."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from eqseek.data.dataset import Array
from eqseek.errors import InputError
from eqseek.expression.assembly import variables
from eqseek.expression.formula import Formula, Node
from eqseek.expression.operators import CONSTANT, VARIABLE, Operator
from eqseek.kernels.evaluate import evaluate

if TYPE_CHECKING:
    from eqseek.export.listing import Listing

POINTS, CORNERS = 20_000, 256  # that are tried; of which so many are corners of the range
_ADVICE = "export it in float64, or fit it in units that bring the numbers nearer one"


def literal(value: float) -> str:
    """The shortest decimal that gives the same float32."""
    return repr(float(str(np.float32(value))))


def _rounded(values: Array) -> Array:
    return values.astype(np.float32).astype(float)


def in_float32(formula: Formula, table: Array) -> Array:
    """With every input, number and intermediate result rounded to float32."""

    def leaf(node: Node) -> Array:
        is_column = node.op == VARIABLE
        return _rounded(table[:, node.link] if is_column else np.full(len(table), node.value))

    def branch(row: Operator, *operands: Array) -> Array:
        step = Formula.apply(row.name, *variables(row.arity))
        return _rounded(evaluate(step, np.column_stack(operands)))

    return formula.fold(leaf, branch)


def _table(listing: Listing) -> Array:
    """Points in the fitted range, each followed by the constants of one group or another."""
    rng, ranges = np.random.default_rng(0), listing.result.ranges
    lows, highs = np.reshape([ranges[k] for k in listing.inputs], (-1, 2)).T
    shares = rng.random((POINTS, len(lows)))
    shares[:CORNERS] = shares[:CORNERS].round()
    points = lows + shares * (highs - lows)
    # Half are spread by their logarithms, lest a range of many decades be tried only at its top.
    spread = np.where(lows > 0, lows * (highs / lows) ** shares, points)
    points[POINTS // 2 :] = spread[POINTS // 2 :]
    constants = [np.resize([each.value for each in e.values], POINTS) for e in listing.entries]
    return np.column_stack([points, *constants])


def _check_reach(listing: Listing) -> None:
    info = np.finfo(np.float32)
    numbers = [each.value for entry in listing.entries for each in entry.values]
    numbers += [node.value for each in listing.formulas for node in each if node.op == CONSTANT]
    for value in numbers:
        if value and not float(info.tiny) <= abs(value) <= float(info.max):
            raise InputError(f"float32 cannot hold the formula's number {value:.3g}; {_ADVICE}")


def added_errors(listing: Listing) -> list[str]:
    """A sentence for each output. A formula that float32 cannot evaluate is refused."""
    _check_reach(listing)
    if not listing.result.ranges:
        return ["The model has no fitted range, so the error that float32 adds is unknown."]
    with np.errstate(all="ignore"):
        return list(_sentences(listing, _table(listing)))


def _sentences(listing: Listing, table: Array) -> Iterator[str]:
    for number, formula in enumerate(listing.formulas, 1):
        exact, rough = evaluate(formula, table), in_float32(formula, table)
        exact, rough = exact[np.isfinite(exact)], rough[np.isfinite(exact)]
        lost = ~np.isfinite(rough)
        # Rounding may take a point on the very edge of the formula's domain over it.
        if lost[CORNERS:].any() or np.isinf(rough).any():
            raise InputError(f"float32 overflows within the fitted range; {_ADVICE}")
        errors, exact = np.abs(rough - exact)[~lost], exact[~lost]
        text = f"float32 adds an error of up to {errors.max(initial=0):.1e}"
        if len(exact) and (exact.min() > 0 or exact.max() < 0):
            text += f", and up to {np.max(errors / np.abs(exact)):.1e} of the value,"
        subject = f" to value {number}" * (len(listing.formulas) > 1)
        yield f"{text}{subject} over the fitted range."
        if lost.any():
            yield "On an edge of that range it may give NaN."
