"""Finds the standard model that a formula is, however it is spelt.

1/(a + b/x) is Michaelis-Menten, since that model can give the very same values.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from eqseek.catalogue.composite import UNKNOWN, Composite
from eqseek.catalogue.entries import all_entries, find_entry, with_signed_constants
from eqseek.catalogue.recognition import recognise, sign_cost, untagged
from eqseek.catalogue.starts import Starter
from eqseek.data.dataset import SIZES, Array, Dataset
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import CONSTANT
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate

PROBES, LONGEST = 48, 25  # points to compare on; and the size beyond which none is looked for
SAME = 1e-9  # of the values' spread
# A spelling may trade functions within one of these families, but not for another's.
_FAMILIES = (
    {"exp", "sinh", "cosh", "tanh", "sigmoid"}, {"log", "log10"}, {"sin", "cos"}, {"tan"},
    {"erf", "erfc"}, {"gamma"}, {"j0"}, {"j1"}, {"lambertw"},
    {"asin", "acos", "atan"}, {"abs", "sign", "min", "max", "where"},
)  # fmt: skip

Ranges = tuple[tuple[float, float], ...]


class Identification(NamedTuple):
    model: Composite
    slopes: Array  # of the model's constants, by the formula's


def identify(formula: Formula, ranges: Ranges) -> Identification | None:
    """Without the columns' ranges, only the catalogue's own spelling is known."""
    plain = with_signed_constants(untagged(formula))
    model = recognise(plain)
    if model and model.terms and _has_its_signs(model):
        pairs = zip(plain.constants, formula.constants, strict=True)
        return Identification(model, np.diag([1.0 if new == old else -1.0 for new, old in pairs]))
    is_short = bool(ranges and formula.columns) and len(formula) <= LONGEST
    return _respelt(formula, ranges) if is_short else None


def _has_its_signs(model: Composite) -> bool:
    return all(sign_cost(part.entry, part.values) < np.inf for part in model.parts)


@lru_cache(maxsize=64)
@np.errstate(all="ignore")
def _respelt(formula: Formula, ranges: Ranges) -> Identification | None:
    rng = np.random.default_rng(0)
    lowest, highest = np.array(ranges).T
    X = rng.uniform(lowest, highest, (PROBES, len(ranges)))
    y = evaluate(formula, X)
    if not SIZES[0] < np.std(y) <= np.abs(y).max() < SIZES[1]:
        return None
    starter = Starter(Dataset.build(X, y), [np.ones(PROBES)])
    for blank in _candidates(formula, starter):
        model = starter.fitted(blank, rng)
        if model is None or not _has_its_signs(model):
            continue
        values, slopes = differentiate(model.formula(), to_blocks(X), PROBES)
        effects = np.abs(slopes).max(axis=1)
        # A model with an idle term is a smaller one.
        is_whole = np.all(effects * np.abs(model.formula().constants) > 100 * SAME * np.std(y))
        if is_whole and np.abs(values - y).max() < SAME * np.std(y):
            given = differentiate(formula, to_blocks(X), PROBES)[1]
            solved = np.linalg.lstsq(slopes.T / effects, given.T, rcond=None)[0]
            return Identification(model, solved / effects[:, None])
    return None


def _candidates(formula: Formula, starter: Starter) -> Iterator[Composite]:
    """Those that could be it, from the fewest constants. A rare one needs a constant for each."""
    columns, count = formula.columns, len(formula.constants)
    numbers = sum(node.op == CONSTANT and node.role == FIXED for node in formula)
    for entry in sorted(all_entries(), key=lambda entry: len(entry.described)):
        spare = len(entry.described) - count
        is_near = 0 <= spare <= (0 if entry.use == "rare" else numbers) and entry.use != "named"
        if is_near and entry.width == len(columns) and _is_akin(entry.core, formula):
            for order in permutations(columns):
                yield Composite.of(starter.part(entry, order))
    if len(columns) > 1 and _is_akin(Formula.variable(0), formula) and count > len(columns):
        lines = tuple((starter.part(find_entry("line"), [column]),) for column in columns)
        yield Composite(lines, UNKNOWN)


def _is_akin(first: Formula, second: Formula) -> bool:
    """A slow exponential, spelt as a power, can match a polynomial to every digit compared."""
    is_related = _families(first.operators) == _families(second.operators)
    return is_related and _is_exponential(first) == _is_exponential(second)


def _is_exponential(formula: Formula) -> bool:
    if not _FAMILIES[0].isdisjoint(formula.operators):
        return True
    if "**" not in formula.operators:
        return False
    name, operands = formula.split()
    return bool(name == "**" and operands[1].columns) or any(map(_is_exponential, operands))


def _families(operators: set[str]) -> Sequence[bool]:
    return [not family.isdisjoint(operators) for family in _FAMILIES]
