"""The admitted forms that are neither on the front nor rivals, but have a say in the bands."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from eqseek.refit.reporting import report
from eqseek.result.record import Outcome
from eqseek.selection.fit import Fit
from eqseek.selection.scorer import Scorer

MOST_ALTERNATIVES, REACH = 5, 10.0  # formulas, and nats behind the pick; more changed no coverage
MOST_VALUES = 50  # that one may have, so that groups do not swell the model file


def with_alternatives(outcome: Outcome, admitted: Iterable[Fit], scorer: Scorer) -> Outcome:
    """`scorer` has every row, so they need no refit.

    Each keeps the kind of noise that suits it, since beyond the data that is in doubt too.
    """
    front, pick = list(outcome.front), outcome.front[outcome.pick]
    if outcome.verdict == "exact" or not pick.evidence:
        return outcome
    shown = {member.formula.skeleton for member in [*front, *pick.evidence.rivals]}
    near = [
        fit
        for fit in admitted
        if fit.length < pick.description_length + REACH
        and len(fit.root) <= MOST_VALUES
        and fit.formula.skeleton not in shown
    ]
    best = sorted(near, key=lambda fit: fit.length)[:MOST_ALTERNATIVES]
    evidence = replace(pick.evidence, alternatives=tuple(report(fit, scorer) for fit in best))
    front[outcome.pick] = replace(pick, evidence=evidence)
    return outcome._replace(front=tuple(front))
