"""The best formula of each size, and the gate through which candidates enter."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from eqseek.expression.canonical import canonical
from eqseek.expression.formula import Formula
from eqseek.scoring.noise import Noise
from eqseek.scoring.scorer import Fit, Scorer
from eqseek.scoring.snapping import snap

SCREEN_STEPS = 6
SHRINKAGE = 0.65  # about the most that canonical form and snapping shorten a candidate
CHANCE_MARGIN = 2.0  # nats by which a formula must beat the constant to be picked


def shortest(fits: Sequence[Fit]) -> Fit:
    """The pick among fits of growing size, of which the first is the constant."""
    best = min(fits, key=lambda fit: fit.length)
    is_chance = not fits[0].formula.columns and best.length > fits[0].length - CHANCE_MARGIN
    return fits[0] if is_chance and not best.rounding else best


def undominated(fits: Iterable[Fit]) -> list[Fit]:
    """By growing size, the fits that miss less or describe better than every smaller one."""
    kept: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: (len(fit.formula), bool(fit.formula.columns))):
        closer = all(fit.misfit < other.misfit - 0.5 and not other.rounding for other in kept)
        if closer or all(fit.length < other.length for other in kept):
            kept.append(fit)
    return kept


class Front:
    """Takes candidates from any proposer, and keeps those that earn their size."""

    def __init__(self, scorer: Scorer, operators: frozenset[str], max_size: int) -> None:
        self.scorer, self.operators, self.max_size = scorer, operators, max_size
        self._positive = frozenset(np.flatnonzero(scorer.data.lowest >= 0).tolist())
        self._misfits: dict[Formula, float] = {}  # the best seen for each skeleton
        _, mean, noise = scorer.screen([Formula.constant(float(np.median(scorer.data.y)))], 30)[0]
        baseline = scorer.fit(mean, noise)
        assert baseline is not None
        self.baseline = baseline
        self._by_size: dict[int, Fit] = {}
        self.members = [baseline]

    @property
    def pick(self) -> Fit:
        return shortest(self.members)

    def offer(self, candidates: Sequence[Formula]) -> None:
        if not candidates:
            return
        for missed, formula, noise in self.scorer.screen(list(candidates), SCREEN_STEPS):
            if missed < self._bar(SHRINKAGE * len(formula) - 2):
                self._consider(self._simplify(formula), noise, missed)

    def _bar(self, size: float) -> float:
        """The misfit that a formula of this size must beat to have a chance."""
        smaller = (fit for fit in self.members if len(fit.formula) <= max(size, 1))
        # Screening does not know of rounding, so it overstates an exact fit's misfit.
        slack = 2 * len(self.scorer.data)
        return min(fit.misfit + (slack if fit.rounding else 2.0) for fit in smaller)

    def _simplify(self, formula: Formula) -> Formula:
        return canonical(formula, self.operators, positive=self._positive)

    def _consider(self, formula: Formula, noise: Noise, missed: float) -> None:
        size, skeleton = len(formula), formula.skeleton
        if size > self.max_size + 2 * len(formula.constants) or missed >= self._bar(size - 2):
            return
        if missed > self._misfits.get(skeleton, math.inf) - 0.5:
            return
        self._misfits[skeleton] = missed
        fit = self.scorer.fit(formula, noise)
        if fit is None:
            return

        def refit(snapped: Formula) -> Fit | None:
            simple = self._simplify(snapped)
            allowed = self._allows(simple) or not self._allows(formula)
            return self.scorer.fit(simple, noise) if allowed else None

        self._admit(snap(fit, refit))

    def _allows(self, formula: Formula) -> bool:
        return len(formula) <= self.max_size and formula.operators <= self.operators

    def _admit(self, fit: Fit) -> None:
        size = len(fit.formula)
        rival = self._by_size.get(size)
        if self._allows(fit.formula) and fit.formula.columns and not (rival and rival.length <= fit.length + 0.01):
            self._by_size[size] = fit
            self.members = undominated([self.baseline, *self._by_size.values()])
