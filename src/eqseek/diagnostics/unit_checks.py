"""Says in words where a formula's units do not balance."""

from __future__ import annotations

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.data.natural_origin import is_near_origin
from eqseek.expression.dimensions import ZERO, Clash, balance
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse
from eqseek.expression.loosening import free_numbers
from eqseek.expression.names import symbols_for
from eqseek.expression.origins import without_origins
from eqseek.expression.temperatures import scale_zeros, with_offsets
from eqseek.expression.text import to_text
from eqseek.expression.units import spell_base_unit
from eqseek.kernels.evaluate import evaluate

COMPARED_ROWS = 5000


def unit_faults(formula: Formula, data: Dataset, is_template: bool = False) -> list[str]:
    """A template is at fault only if its numbers could not mend it by having units themselves."""
    units, symbols = data.rules.units, symbols_for(data.columns)
    assert units
    zeros = scale_zeros(units, [*data.columns, data.target])
    formula = collapse(formula)
    given, formula = formula, with_offsets(formula, zeros, are_kept=False)
    lenient = balance(free_numbers(formula), units.sized)
    if not data.rules.pure_constants:
        formula = without_origins(
            formula, lambda k, at: is_near_origin(at, data.natural_origins[k])
        )

    def describe(clash: Clash) -> str:
        text, off = to_text(clash.part, symbols), spell_base_unit(clash.excess)
        if clash.operator == "=":
            return f"the formula's unit is that of the target times {off}"
        if clash.operator in ("+", "-", "min", "max", "where"):
            return f"the two sides of {text} differ by a factor of {off}"
        return f"{text} needs a pure number, but is given {off}"

    if is_template:
        found = balance(formula, units.dimensions).clashes
        is_hopeless = balance(free_numbers(formula), units.dimensions).clashes
        return [describe(clash) for clash in found if is_hopeless]
    found, logarithms = balance(formula, units.dimensions)[1:]
    scaled = [each for each in lenient.clashes if np.all(np.abs(each.excess[:-1]) < ZERO)]
    faults = list(map(describe, [*found, *scaled, *logarithms]))
    if not faults and _mixes_scales(given, zeros, data.X[:COMPARED_ROWS]):
        used = (k for k in [*given.columns, -1] if np.isfinite(zeros[k]))
        scales = " and ".join(dict.fromkeys(units.texts[k] for k in used))
        return [f"it mixes {scales}, whose zeros differ; convert one, as in T + 273.15"]
    return faults


def _mixes_scales(formula: Formula, zeros: Array, X: Array) -> bool:
    """Whether it says something else once every temperature counts from the absolute zero."""
    used = zeros[[*formula.columns, -1]]
    if formula.constants or len(set(used[np.isfinite(used)].tolist())) < 2:
        return False  # a fitted constant can stand for the offset
    shifts, bare = np.nan_to_num(zeros), with_offsets(formula, zeros, are_kept=False)
    as_given = evaluate(with_offsets(formula, zeros, are_kept=True), X)
    absolute = evaluate(bare, X + shifts[:-1])

    def agree(first: Array, second: Array) -> bool:
        return not np.any(np.abs(first - second) > 1e-9 * np.nanmax(np.abs(first), initial=0))

    is_difference = agree(absolute, evaluate(bare, X + shifts[:-1] + np.isfinite(zeros[:-1])))
    return not agree(absolute, as_given + (0 if is_difference else shifts[-1]))
