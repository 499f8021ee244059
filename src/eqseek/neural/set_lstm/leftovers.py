"""Questions about what a partial fit leaves: the residual, the quotient, or its logarithm.

The network's answer is joined to the partial fit's skeleton, and the whole is fitted again.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.kernels.evaluate import evaluate
from eqseek.language.skeletons.tokens import (
    BRACKET,
    CLOSE,
    FIRST_HEAD,
    FREE_LEAF,
    HEADS,
    TERM,
    Factor,
    Term,
    spell,
)
from eqseek.language.vocabulary import PAD
from eqseek.neural.grading import Grader, Remainder, SkeletonElite
from eqseek.neural.hindsight import to_skeleton
from eqseek.trees.writing import to_formula

RESIDUAL_SHARE, EXPONENT_SHARE = 0.5, 0.15  # of questions; the others are about a quotient
OMITTING_SHARE = 0.6  # that leave out one of the partial fit's terms or factors, to be replaced
MARGIN = 0.02  # by which a partial fit that is scaled to bound the target stays clear of it
_EXP = FIRST_HEAD + HEADS.index("exp")


class Leftover(NamedTuple):
    target: Array  # on the rows that the network is shown
    before: list[int]  # the tokens about the answer, which hold the partial fit
    after: list[int]
    is_factor: bool  # whether the answer is wanted as factors, and not as terms
    remainder: Remainder | None = None

    def join(self, answers: Array) -> Array:
        """The whole skeletons. Padding lies within them, which `to_strokes` passes over."""
        is_sum = answers[:, 1:2] == TERM
        if self.is_factor:
            opening, closing = np.where(is_sum, FIRST_HEAD, PAD), np.where(is_sum, CLOSE, PAD)
        else:
            opening, closing = np.where(is_sum, PAD, [TERM, FREE_LEAF]), answers[:, :0]
        before, after = (
            np.tile(np.array(own, int), (len(answers), 1)) for own in (self.before, self.after)
        )
        return np.hstack([before, opening, answers[:, 1:], closing, after])


def leftover(grader: Grader, elite: SkeletonElite, rng: np.random.Generator) -> Leftover | None:
    """None if nothing is left to read: the partial fit is undefined somewhere, or is all."""
    kind, y = rng.random(), grader.shown.y
    if kind < EXPONENT_SHARE and "exp" in grader.operators and (y.min() > 0 or y.max() < 0):
        found = _exponent(grader, elite)
    elif kind < 1 - RESIDUAL_SHARE and (len(elite.skeleton) > 1 or elite.skeleton[0].factors):
        found = _quotient(grader, elite, rng)
    else:
        found = _residual(grader, elite, rng)
    return found if np.isfinite(found.target).all() and np.ptp(found.target) > 0 else None


def _exponent(grader: Grader, elite: SkeletonElite) -> Leftover:
    """The logarithm of the target over the elite's round powers. It makes a product of x**y."""
    powers = {j: power for j, power in elite.skeleton[0].exponents.items() if power % 1 == 0}
    logs = np.log(np.abs(grader.X[:, list(powers)])) @ np.array(list(powers.values()))
    return Leftover(np.log(np.abs(grader.shown.y)) - logs, [_EXP], [CLOSE], False)


def _residual(grader: Grader, elite: SkeletonElite, rng: np.random.Generator) -> Leftover:
    terms, y = to_skeleton(elite.tree) or [], grader.shown.y
    kept, values = _omit(grader, elite.tree, 0, rng)
    ratios = y / values
    if len(terms) == 1 and ratios.min() > 0 and rng.random() < 0.5:
        # Least squares centres the residual, where a missing term more often keeps one sign.
        values *= ratios.min() * (1 - MARGIN) if rng.random() < 0.5 else ratios.max() * (1 + MARGIN)
    bracket = Factor(BRACKET, 1.0, [terms[k] for k in kept])
    return Leftover(
        y - values, spell([Term({}, [bracket])])[1:-1], [], False, Remainder(y - values, elite)
    )


def _quotient(grader: Grader, elite: SkeletonElite, rng: np.random.Generator) -> Leftover:
    if len(terms := elite.skeleton) > 1:
        factors, values = [Factor(BRACKET, 1.0, terms)], evaluate(elite.formula, grader.shown.X)
    else:
        kept, values = _omit(grader, elite.cleared, 1, rng)
        factors = [terms[0].factors[k] for k in kept]
    return Leftover(grader.shown.y / values, spell([Term({}, factors)]), [], True)


def _omit(
    grader: Grader, tree: Array, parent: int, rng: np.random.Generator
) -> tuple[list[int], Array]:
    """Which of a part's children stay, and the values without the other."""
    children = 1 + np.flatnonzero(tree["parent"][1 : tree["end"][0]] == parent)
    kept, tree = list(range(len(children))), tree.copy()
    if len(kept) > 1 and rng.random() < OMITTING_SHARE:
        tree["value"][children[kept.pop(rng.integers(len(kept)))]] = 0  # a coefficient, or a power
    return kept, np.array(evaluate(to_formula(tree, grader.frame), grader.shown.X))
