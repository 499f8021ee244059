"""The left side of a template, as in log(p) = A - B/T, and the equation solved for the target.

A left side is a formula over the table's columns and then the target.
"""

from __future__ import annotations

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.errors import InputError
from eqseek.expression.assembly import step
from eqseek.expression.formula import Formula
from eqseek.expression.names import symbols_for
from eqseek.kernels.evaluate import evaluate

# By operator and the place of the operand that holds the target: that operand, from the result `u`
# and the other operand `v`. Where there are several branches, the data say which is meant.
_INVERSES: dict[tuple[str, int], tuple[str, ...]] = {
    ("+", 0): ("u - v",),
    ("+", 1): ("u - v",),
    ("-", 0): ("u + v",),
    ("-", 1): ("v - u",),
    ("*", 0): ("u/v",),
    ("*", 1): ("u/v",),
    ("/", 0): ("v*u",),
    ("/", 1): ("v/u",),
    ("**", 0): ("u**(1/v)", "-u**(1/v)", "sign(u)*abs(u)**(1/v)"),
    ("**", 1): ("log(u)/log(v)",),
    ("square", 0): ("sqrt(u)", "-sqrt(u)"),
    ("neg", 0): ("-u",),
    ("sqrt", 0): ("u**2",),
    ("exp", 0): ("log(u)",),
    ("log", 0): ("exp(u)",),
    ("log10", 0): ("10**u",),
    ("sin", 0): ("asin(u)", "pi - asin(u)"),
    ("cos", 0): ("acos(u)", "-acos(u)"),
    ("tan", 0): ("atan(u)", "pi + atan(u)"),
    ("asin", 0): ("sin(u)",),
    ("acos", 0): ("cos(u)",),
    ("atan", 0): ("tan(u)",),
    ("sinh", 0): ("log(u + sqrt(u**2 + 1))",),
    ("cosh", 0): ("log(u + sqrt(u**2 - 1))", "-log(u + sqrt(u**2 - 1))"),
    ("tanh", 0): ("log(2/(1 - u) - 1)/2",),
    ("abs", 0): ("u", "-u"),
}
_ROUND_TRIP = 1e-6  # the relative error that an operator and its inverse may leave


def solve(left: Formula, right: Formula, data: Dataset, text: str) -> Formula:
    """The target, given that `left` equals `right`. Errors quote `text` for the left side."""
    table, target = np.column_stack([data.X, data.y]), data.X.shape[1]
    (name,) = symbols_for([data.target])
    lost = data.as_given(np.flatnonzero(~np.isfinite(evaluate(left, table))))[0]
    if len(lost) and not left.constants:
        raise InputError(
            f"the left side, {text}, is undefined in row {lost[0] + 1}; "
            f"remove such rows, or write the template as {name} = ..."
        )
    while left != Formula.variable(target):
        undone = _undo(left, table)
        if undone is None:
            raise InputError(
                f"the left side, {text}, cannot be solved for one value of {name} on "
                f"these rows; write the template as {name} = ..."
            )
        left, inverse, other = undone
        right = inverse.compose(right, other)
    return right


def _undo(left: Formula, table: Array) -> tuple[Formula, Formula, Formula] | None:
    """Take off the last operator: what remains, the inverse, and the other operand."""
    (name, operands), target = left.split(), table.shape[1] - 1
    indices = [k for k, operand in enumerate(operands) if target in operand.columns]
    inner, other = operands[indices[0]], operands[indices[0] - 1]
    name = "square" if name == "**" and operands[1] == Formula.number(2) else name
    if len(indices) == 1:
        inverses = list(map(step, _INVERSES.get((name, indices[0]), ())))
    elif name == "/" and left.columns == [target] and not left.constants:
        inner, inverses = Formula.variable(target), [_linear_fractional(*operands)]
    else:
        return None
    for inverse in inverses:
        if left.constants:  # with no values to try, only what is plainly one to one will do
            is_valid = len(inverses) == 1 or (name == "**" and _is_positive(inner, table))
        else:
            wanted, found = evaluate(inner, table), evaluate(inverse.compose(left, other), table)
            is_valid = np.allclose(found, wanted, _ROUND_TRIP, 1e-12 * np.abs(wanted).max())
        if is_valid:
            return inner, inverse, other
    return None


def _is_positive(formula: Formula, table: Array) -> bool:
    return not formula.constants and bool(np.all(evaluate(formula, table) >= 0))


def _linear_fractional(top: Formula, bottom: Formula) -> Formula:
    """The inverse of (a*y + b)/(c*y + d), as in the odds y/(1 - y)."""
    ends = np.repeat([[0.0], [1.0]], top.columns[0] + 1, axis=1)
    (b, a), (d, c) = (np.diff(evaluate(part, ends), prepend=0).tolist() for part in (top, bottom))
    u, number = Formula.variable(0), Formula.number

    def less(first: Formula, value: float, term: str) -> Formula:
        second = step(term).compose(u, number(abs(value)))
        return Formula.apply("-" if value > 0 else "+", first, second) if value else first

    # (d - b/u)/(a/u - c) has a value even where `u` overflows.
    lower = less(Formula.apply("/", number(a), u), c, "v")
    return Formula.apply("/", less(number(d), b, "v/u"), lower)


def logarithmic_slope(left: Formula, data: Dataset) -> float | None:
    """The k for which the left side is k*log(target), plus any function of the inputs."""
    once, twice = (evaluate(left, np.column_stack([data.X, data.y * k])) for k in (1, np.e))
    slopes = twice - once
    is_even = slopes[0] and np.allclose(slopes, slopes[0], 1e-9, 0) and np.ptp(data.y)
    return float(np.median(slopes)) if is_even else None
