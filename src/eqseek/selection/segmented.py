"""The cost of a segmented regression with simple pieces, on the footing of the standard models.

Handbooks treat it as one model, whatever its pieces. Priced node by node, it would lose to any
smooth standard curve that came near.
"""

from __future__ import annotations

import math

import numpy as np

from eqseek.catalogue.price import BASE_COST
from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import CODES, CONSTANT, PIECEWISE, VARIABLE
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.model.breaks import switches
from eqseek.selection.description_length import number_cost
from eqseek.selection.regimes import regime_cost

# Of each break, each piece that is not level, each that is curved as well, and each constant.
BREAK_COST, SLOPE_COST, CURVE_COST, TERM_COST = 2.5, 1.2, 2.5, 0.5
WIDTH = 2.0  # of a constant's prior: by how many times the target's spread it may move the curve
EFFECT_ROWS = 2048
_CURVES = ("exp", "log", "**", "sqrt")
_OPERATORS = PIECEWISE | {"+", "-", "*", "/", "neg", *_CURVES}


def form_cost(formula: Formula, data: Dataset) -> float:
    """The part that needs no errors. It is infinite for any other kind of formula."""
    operators = formula.operators
    if operators.isdisjoint(PIECEWISE) or not operators <= _OPERATORS:
        return math.inf
    if len(formula.columns) != 1 or not data.rules.catalogue:
        return math.inf
    found, count = list(switches(formula, data.X[:0])), len(formula.constants)
    ops, pieces = formula.nodes["op"], len(found) + 1
    curves = int(np.isin(ops, [CODES[name] for name in _CURVES]).sum())
    # Each piece reads the column once, with two constants at most, and each break reads it too.
    reads = int(np.sum(ops == VARIABLE)) - sum(each.word == "where" for each in found)
    if max(curves, reads) > pieces or count > 2 * pieces:
        return math.inf
    limits, origin = {each.limit for each in found}, data.natural_origins[formula.columns[0]]
    numbers = (
        node.value
        for k, node in enumerate(formula)
        if node.op == CONSTANT and node.role == FIXED and (node.value != origin or k in limits)
    )
    cost = BASE_COST + math.log(data.X.shape[1]) + BREAK_COST * len(found) + CURVE_COST * curves
    cost += sum(map(number_cost, numbers))
    return cost + SLOPE_COST * reads + TERM_COST * count + regime_cost(formula, data.X)


def segmented_cost(formula: Formula, precision_root: Array, data: Dataset) -> float:
    """With its constants under Zellner's g-prior, which no change of origin or unit alters."""
    cost = form_cost(formula, data)
    if cost == math.inf or not formula.constants:
        return cost
    rows = data.sample(EFFECT_ROWS)
    slopes = differentiate(formula, to_blocks(rows.X), len(rows))[1]
    effects = np.asarray(np.linalg.qr(slopes.T, "r"))
    try:
        ratios = np.linalg.svd(np.linalg.solve(effects.T, precision_root.T), compute_uv=False)
    except np.linalg.LinAlgError:  # some constant has no effect of its own
        return math.inf
    width = WIDTH * np.hypot.reduce(rows.y - rows.y.mean()) / math.sqrt(math.tau)
    return cost + float(np.log(np.hypot(1, ratios * width)).sum())
