"""A formula's values over boxes, by interval arithmetic on its operators in turn."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.enclosures import outcomes
from eqseek.expression.formula import Formula
from eqseek.expression.intervals import Interval, Mask, point
from eqseek.expression.operators import BY_NAME, VARIABLE

Boxes = Array  # by column, end and box

_split = lru_cache(4096)(Formula.split)


class Enclosed(NamedTuple):
    bounds: Interval  # hold every value that the formula has in each box
    is_defined: Mask  # whether it surely has one throughout


def at_points(X: Array) -> Boxes:
    return np.stack([X.T, X.T], axis=1)


@np.errstate(all="ignore")
def enclose(formula: Formula, boxes: Boxes) -> Enclosed:
    bounds, is_defined = _enclose(formula, boxes)
    bounds = np.broadcast_to(bounds, (2, boxes.shape[2]))
    return Enclosed(bounds, is_defined & np.isfinite(bounds).all(axis=0))


def _enclose(formula: Formula, boxes: Boxes) -> Enclosed:
    name, operands = _split(formula)
    if not name:
        (node,) = formula
        bounds = boxes[node.link] if node.op == VARIABLE else point(node.value)
        return Enclosed(bounds, np.ones(1, bool))
    row, parts = BY_NAME[name], [_enclose(each, boxes) for each in operands[:2]]
    is_defined = parts[0].is_defined & parts[-1].is_defined
    if row.relation:
        holds, fails = outcomes(row.relation, parts[0].bounds, parts[1].bounds)
        sides = "<" in row.relation, ">" in row.relation
        for branch, is_below in zip(operands[2:], sides, strict=True):
            parts.append(_enclose(branch, _narrowed(boxes, operands[0], parts[1].bounds, is_below)))
        is_defined = is_defined & (fails | parts[2].is_defined) & (holds | parts[3].is_defined)
    rule, inputs = row.enclosure, [part.bounds for part in parts]
    if rule.is_defined:
        is_defined = is_defined & rule.is_defined(*inputs)
    return Enclosed(rule.bounds(*inputs), is_defined)


def _narrowed(boxes: Boxes, tested: Formula, limit: Interval, is_below: bool) -> Boxes:
    """The part in which a branch of where(x < c, f, g) can be taken."""
    if len(tested) > 1 or not tested.columns:
        return boxes
    (column,), boxes = tested.columns, boxes.copy()
    own = boxes[column]
    boxes[column] = np.minimum(own, limit[1]) if is_below else np.maximum(own, limit[0])
    return boxes
