"""Proposes that constants which agree are one constant, as in a*exp(-k*t)*(1 + k*t)."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from eqseek.expression.formula import FREE, Formula
from eqseek.fitting.gauss_newton import standard_errors
from eqseek.search.context import SearchContext
from eqseek.search.strategy import Opening, Sprint, Strategy
from eqseek.selection.fit import Fit
from eqseek.selection.proposer import Snapshot

REACH = 3.0  # standard errors within which two constants agree
VAGUE = 0.05  # constants with a larger relative error would agree by chance
EFFORT = 3000  # charged, since asking again soon would only repeat the answer


class Ties(Strategy):
    SHARES, SPRINT = (1, 2, 50), Sprint(1)

    def share(self, snapshot: Snapshot) -> float:
        return super().share(snapshot) * bool(_tied(snapshot.pick))

    def open(self, context: SearchContext) -> Opening:
        found = (_tied(fit) for fit in context.front)
        return Opening(candidates=tuple(filter(None, found)), effort=EFFORT)


@lru_cache(maxsize=32)
def _tied(fit: Fit) -> Formula | None:
    values, errors = np.array(fit.formula.constants), standard_errors(fit.precision_root)
    sizes, role = np.abs(values), max(int(fit.formula.nodes["role"].max()), FREE)
    reach = REACH * np.hypot(errors, errors[:, None]) + 1e-12 * sizes
    agree = (np.abs(sizes - sizes[:, None]) < reach) & (reach < REACH * VAGUE * sizes)
    replacements: dict[int, Formula] = {}
    for first, others in enumerate(np.triu(agree)):
        slots = [slot for slot in np.flatnonzero(others).tolist() if slot not in replacements]
        if len(slots) > 1 and first in slots:
            shared = Formula.constant(sizes[first], role := role + 1)
            replacements |= {
                k: shared if values[k] > 0 else Formula.apply("neg", shared) for k in slots
            }
    return fit.formula.substitute(replacements) if replacements else None
