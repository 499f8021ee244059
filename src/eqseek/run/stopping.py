"""When a run has found what there is to find. These rules read counted work, never the clock."""

from __future__ import annotations

import math

from eqseek.data.dataset import Dataset
from eqseek.expression.lookups import collapse
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.objectives.largest import Tolerance
from eqseek.result.record import Stop
from eqseek.run.settings import DEFAULT_SECONDS, Settings
from eqseek.search.strategies.phases.carrier import find_carrier
from eqseek.selection.proposer import Snapshot
from eqseek.selection.verdict import evidence

# After an exact fit, shorter forms get about as many evaluations as it takes to find them: this
# many for a fit of three nodes, and more for each further node.
FIRST_TURN, TURN_GROWTH, LONGEST_TURN = 10, 1.3, 8000
# The right function is often in a clumsy form if it has a second arbitrary constant, took long to
# find, or does without an operator that the user added. Each further arbitrary constant triples
# this turn, since a few can mimic any smooth law to six digits.
CLUMSY_TURN = 3000
# A fit that explains only a few times its cost may be a lucky approximation. Doubt multiplies the
# turn, until the evidence reaches this ratio.
CERTAIN_EVIDENCE = 100
# At the noise floor a rival can only win by being simpler, and a dearer pick has more such rivals.
# The search goes on for this many evaluations after a pick of no cost, doubled for each so many
# nats that the pick does cost; or for as long again as it took to get here.
NOISE_PATIENCE, DOUBLING_COST, MOST_DOUBLINGS = 4000, 6.5, 7
# A monomial has no simpler rival, only the chance of a weak further factor.
MONOMIAL_OPERATORS, MONOMIAL_PATIENCE = {"*", "/", "**", "sqrt", "neg"}, 20_000
# Residuals with lighter tails than noise's may be a fast wave, which takes this long to look for.
WAVE_PATIENCE = 60_000
# A few noisy rows can single out only a few formulas. So a run ends once its pick has stood for so
# many evaluations a row, whatever the verdict. A pick that explains more nats a row than this (its
# error is under 1%) may approximate a clean law, and the patience grows as the error falls.
ROW_PATIENCE, LEAST_ROWS, NOISY_NATS = 600, 25, 4.6
# Once a tolerance is met, shorter formulas get so many evaluations, which grow with each node of
# the pick; or as many again as it took to get here.
GOAL_TURN, GOAL_GROWTH, LONGEST_GOAL_TURN = 1000, 1.3, 25_000


def reason_to_stop(
    snapshot: Snapshot, found_at: int, operators: frozenset[str], data: Dataset
) -> Stop | None:
    """`found_at` is the work that had been done when the pick last changed its form."""
    waited, pick = snapshot.evaluations - found_at, snapshot.pick
    if isinstance(pick.objective, Tolerance):
        patience = min(GOAL_TURN * GOAL_GROWTH ** len(pick.formula), LONGEST_GOAL_TURN)
        is_over = waited >= (max(patience, found_at) if len(pick.formula) > 1 else 0)
        return "tolerance" if not pick.nll and is_over else None
    if snapshot.verdict == "exact" and waited >= _turn(snapshot, found_at, operators):
        return "exact"
    patience = NOISE_PATIENCE * 2 ** min(snapshot.pick.form_cost / DOUBLING_COST, MOST_DOUBLINGS)
    if collapse(snapshot.pick.formula).operators <= MONOMIAL_OPERATORS:
        patience = min(patience, MONOMIAL_PATIENCE)
    if snapshot.verdict == "noise-level" and waited >= max(patience, found_at):
        is_wave = waited < WAVE_PATIENCE and find_carrier(pick.formula, data)
        return None if is_wave else "noise-level"
    return None


def is_on_plateau(snapshot: Snapshot, found_at: int, data: Dataset, settings: Settings) -> bool:
    """Whoever asks for more than the default gets it: all of a work budget, or more patience."""
    if settings.max_evaluations or snapshot.verdict == "exact" or data.has_goal:
        return False
    explained = (snapshot.front[0].nll - snapshot.pick.nll) / data.count
    patience = (
        ROW_PATIENCE * max(len(data), LEAST_ROWS) * max(settings.seconds / DEFAULT_SECONDS, 1)
    )
    waited = snapshot.evaluations - found_at
    return waited > patience and math.log(waited / patience) > explained - NOISY_NATS


def _turn(snapshot: Snapshot, found_at: int, operators: frozenset[str]) -> float:
    """The evaluations that shorter forms get after an exact fit."""
    formula = collapse(snapshot.pick.formula)
    if len(formula) == 1:
        return 0
    arbitrary = sum(f"{value:.5g}" != f"{value:.9g}" for value in formula.constants)
    turn = max(
        FIRST_TURN * TURN_GROWTH ** (len(formula) - 3),
        CLUMSY_TURN if arbitrary > 1 or operators - DEFAULT_OPERATORS - formula.operators else 0,
        found_at if found_at > CLUMSY_TURN / 2 else 0,
    )
    doubt = max(CERTAIN_EVIDENCE / evidence(snapshot.pick, snapshot.front[0]), 1)
    mimicry = CLUMSY_TURN * 3 ** min(arbitrary - 2, 3) if arbitrary > 2 else 0
    return max(min(turn, LONGEST_TURN), mimicry) * doubt
