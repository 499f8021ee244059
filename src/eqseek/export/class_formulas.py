"""An exported classifier gives probabilities."""

from __future__ import annotations

from collections.abc import Sequence

from eqseek.data.classes import Classes
from eqseek.expression.assembly import step, total
from eqseek.expression.formula import Formula


def as_probabilities(formulas: Sequence[Formula], classes: Classes | None) -> list[Formula]:
    """Each is one over a sum, so that a large score gives 0 or 1 where a ratio would give NaN."""
    if classes is None:
        return list(formulas)
    if not classes.is_joint:
        return [step("1/(1 + exp(-u))").compose(formula) for formula in formulas]
    one, found = Formula.number(1), []
    for k, own in enumerate(formulas):
        odds = [step("exp(u - v)").compose(each, own) for j, each in enumerate(formulas) if j != k]
        found.append(Formula.apply("/", one, total([one, *odds])))
    return found
