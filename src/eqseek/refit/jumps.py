"""The jumps that a search found: placed among all the rows, and made constants with errors."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse
from eqseek.expression.loosening import free_jumps
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.precision import PrecisionRoot
from eqseek.fitting.steps import jump_lines
from eqseek.model.breaks import relocated
from eqseek.model.model import Model, Unknown
from eqseek.selection.fit import Fit
from eqseek.selection.scorer import Scorer


def placed(fit: Fit, data: Dataset) -> Fit:
    """The search saw only a sample, whose gaps are wider."""
    if fit.model.local or fit.objective.is_robust or "where" not in collapse(fit.formula).operators:
        return fit
    misses, held = partial(fit.objective.residuals, data), fit.functions.places(fit.formula)
    formula = relocated(fit.formula, data.X, misses, held)
    return replace(fit, model=replace(fit.model, formula=formula))


def with_jump_errors(fit: Fit, scorer: Scorer) -> Fit:
    """A template's own numerals stay as they were written."""
    if (
        scorer.template
        or not fit.objective.has_errors
        or "where" not in collapse(fit.formula).operators
    ):
        return fit
    model, is_old = _freed(fit.model, fit.functions.places(fit.formula))
    lines = jump_lines(model, GlobalFit(scorer.solver, fit.objective))
    if not fit.rounding:  # as the root is, which is rescaled when it is reported
        lines *= fit.scatter.error_level / fit.scatter.level
    root = np.zeros((len(model.parameters),) * 2)
    root[: len(fit.root), np.take(is_old, model.slots)] = fit.root.dense()
    return (
        replace(fit, model=model, root=PrecisionRoot(root).with_lines(lines)) if len(lines) else fit
    )


def _freed(model: Model, held: set[int]) -> tuple[Model, list[bool]]:
    """And for each of its constants, whether it had that before. Nodes in `held` stay."""
    nodes = enumerate(zip(model.formula, free_jumps(model.formula), strict=True))
    formula = Formula.of(old if k in held else new for k, (old, new) in nodes)
    origins = dict(zip(formula.slots, model.formula.slots, strict=True))
    olds = [origins[slot] for slot in range(len(formula.constants))]
    pairs = zip(olds, formula.constants, strict=True)
    by_group = [model.by_group[k] if k >= 0 else (value,) for k, value in pairs if model.by_group]
    known = [model.known[k] if k >= 0 else Unknown() for k in olds if model.known]
    return Model(formula, tuple(by_group), tuple(known)), [k >= 0 for k in olds]
