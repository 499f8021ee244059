"""The best formula of each size, and the gate through which candidates enter."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.model.aliases import is_too_fast, slowest_alias
from eqseek.model.simplifier import Simplifier
from eqseek.objectives.noise import Noise
from eqseek.selection.influence import has_one_row_term
from eqseek.selection.scorer import F, Fit, Scorer
from eqseek.selection.snapping import snap

SCREEN_STEPS = 6
LONGEST_CANDIDATE = 400
# Fits spent on snapping one formula. An exact law is rare, and worth writing well.
EXACT_TRIALS, NOISY_TRIALS = 30, 3
PLAUSIBLE_SIZE = 32  # a longer formula that is not exact gets one
SHRINKAGE = 1.25  # how much longer a candidate typically is than its canonical form
# A rival misses at most this many more nats than the pick. Only a share of its cost counts so far.
RIVAL_NLL, RIVAL_COST_SHARE = 6.0, 0.4
# A formula must beat the constant by so many nats, unless it is this short and gives every digit.
CHANCE_MARGIN, TINY_SIZE = 3.0, 7
OVERFLOW = "the residuals overflow; bring the target and sigma nearer one size"


def shortest(fits: Sequence[F]) -> F:
    """The pick among fits of growing size, of which the first is the constant."""
    best, constant = min(fits, key=lambda fit: fit.length), fits[0]
    is_tiny_law = best.rounding and len(best.formula) <= TINY_SIZE
    if constant.formula.columns or is_tiny_law or best.length <= constant.length - CHANCE_MARGIN:
        return best
    follow_trend = [fit for fit in fits if fit.nll < constant.nll - constant.trend / 2]
    return min(follow_trend, key=lambda fit: fit.length, default=constant)


def undominated(fits: Iterable[F]) -> list[F]:
    """By growing size, the fits that miss less or describe better than every smaller one."""
    kept: list[F] = []
    for fit in sorted(fits, key=lambda fit: (len(fit.formula), bool(fit.formula.columns))):
        closer = all(fit.nll < other.nll - 0.5 and not other.rounding for other in kept)
        if closer or all(fit.length < other.length for other in kept):
            kept.append(fit)
    return kept


class _Screened(NamedTuple):
    cost: float  # of the candidate as it was proposed
    nll: float
    formula: Formula
    noise: Noise


class Front:
    """Takes candidates from any proposer, and keeps those that earn their size.

    Screening a candidate is quick, but simplifying and snapping it is slow. So `offer` only keeps
    a shortlist, most of which is overtaken before `settle` is called to do the slow part.
    """

    def __init__(self, scorer: Scorer, operators: frozenset[str], max_size: int) -> None:
        self.scorer, self.operators, self.max_size = scorer, operators, max_size
        self._simplifier = Simplifier(scorer.data.X, operators)
        _, mean, noise = scorer.screen([Formula.constant(float(np.median(scorer.data.y)))], 30)[0]
        baseline = scorer.fit(mean, noise)
        if baseline is None:
            raise InputError(OVERFLOW)
        self.baseline, self.members = baseline, [baseline]
        self.admitted: dict[Formula, Fit] = {}  # by skeleton; the pick's rivals are among them
        self._by_size: dict[int, Fit] = {}
        self._waiting: list[_Screened] = []
        self._settled: list[_Screened] = []  # those that were usable, and so set the bar
        self._leads: list[_Screened] = []
        self._record = baseline.length  # the shortest description, as far as screening can tell
        self._rivals: dict[Formula, _Screened] = {}  # by skeleton
        self._heard: set[Formula] = set()
        self._nlls: dict[Formula, float] = {}  # the best seen for each skeleton

    @property
    def pick(self) -> Fit:
        return shortest(self.members)

    @property
    def leads(self) -> tuple[Formula, ...]:
        """The candidates that no cheaper one beats, settled or not, from the cheapest."""
        return tuple(screened.formula for screened in self._leads)

    def inherit(self, members: Sequence[Formula]) -> None:
        """Admit an earlier front as it is. Screening and snapping it again could make it worse."""
        scorer = self.scorer
        for formula in filter(self._allows, members):
            noises = Noise.candidates(scorer.data)
            fits = [way(formula, noise) for noise in noises for way in (scorer.score, scorer.fit)]
            if best := min(filter(None, fits), key=lambda fit: fit.length, default=None):
                self._admit(best)

    def offer(self, candidates: Sequence[Formula]) -> bool:
        """Shortlist candidates, and return whether one is the best yet.

        One that may be an exact law is settled at once.
        """
        record, candidates = self._record, self.scorer.data.rules.mend(candidates)
        usable = [formula for formula in candidates if len(formula) <= LONGEST_CANDIDATE]
        for missed, formula, noise in self.scorer.screen(usable, SCREEN_STEPS) if usable else ():
            new = _Screened(self.scorer.prior.screening_cost(formula), missed, formula, noise)
            if not missed < math.inf:
                continue
            self._record = min(self._record, new.cost + new.nll)
            if not _is_beaten(new, self._leads):
                leads = [new, *(old for old in self._leads if not _is_beaten(old, [new]))]
                self._leads = sorted(leads, key=lambda screened: screened.cost)
            if _is_beaten(new, self._settled):
                self._keep_rival(new)
            elif self.scorer.fit_exactly(formula, noise):
                self._consider(new)
            else:
                self._waiting.append(new)
        return self._record < record - 1

    @property
    def backlog(self) -> int:
        """The nodes that are waiting to be settled, less those of formulas since overtaken."""
        return sum(len(each.formula) for each in self._waiting if each in self._leads)

    def settle(self, rivals: int = 0, is_hasty: bool = False) -> None:
        """Simplify, snap and score the shortlist, from the cheapest up.

        Then do the same for this many `rivals`, which looked a little worse than the pick. At the
        noise floor the law is often among them, as its cost falls most when it is simplified.
        A hasty settling puts off the long formulas, but for the best that may be short enough.
        """
        waiting, self._waiting = sorted(self._waiting, key=lambda screened: screened[:2]), []
        usable = [each for each in waiting if len(each.formula) <= SHRINKAGE * self.max_size]
        best = min(usable, key=lambda each: each.cost + each.nll, default=None)
        for screened in waiting:
            if _is_beaten(screened, self._settled):
                self._keep_rival(screened)
            elif is_hasty and len(screened.formula) > PLAUSIBLE_SIZE and screened is not best:
                self._waiting.append(screened)
            elif len(screened.formula) <= SHRINKAGE * self.max_size + PLAUSIBLE_SIZE / 3:
                self._consider(screened)
        ranked = sorted(self._rivals.values(), key=lambda s: s.nll + RIVAL_COST_SHARE * s.cost)
        for screened in ranked[:rivals]:
            self._heard.add(screened.formula.skeleton)
            self._consider(screened)
        self._rivals.clear()

    def _keep_rival(self, screened: _Screened) -> None:
        if screened.nll < self.pick.nll + RIVAL_NLL:
            skeleton = screened.formula.skeleton
            if skeleton not in self._heard:
                self._rivals[skeleton] = screened

    def _simplify(self, formula: Formula) -> Formula:
        is_long = len(formula) > PLAUSIBLE_SIZE  # which is slow, and seldom a law
        return self._simplifier(formula, 1) if is_long else self._simplifier(formula)

    def _consider(self, screened: _Screened) -> None:
        X, noise = self.scorer.data.X, screened.noise
        formula = slowest_alias(self._simplify(screened.formula), X)
        if is_too_fast(formula, X):
            return
        if screened.nll > self._nlls.get(formula.skeleton, math.inf) - 0.5:
            return
        self._nlls[formula.skeleton] = screened.nll
        too_long = len(formula) > self.max_size + 2 * len(formula.constants)
        fit = None if too_long else self.scorer.fit(formula, noise)
        if fit is None:
            return

        def refit(snapped: Formula) -> Fit | None:
            simple = self._simplify(snapped)
            allowed = self._allows(simple) or not self._allows(formula)
            return self.scorer.fit(simple, noise) if allowed else None

        trials = NOISY_TRIALS if len(formula) <= PLAUSIBLE_SIZE else 1
        fit = snap(fit, refit, EXACT_TRIALS if fit.rounding else trials)
        if self._allows(fit.formula) and not has_one_row_term(fit, self.scorer):
            screened = screened._replace(nll=screened.nll + fit.penalty)
            self._settled = [old for old in self._settled if not _is_beaten(old, [screened])]
            self._settled.append(screened)
            self._admit(fit)

    def _allows(self, formula: Formula) -> bool:
        is_short = len(formula) <= self.max_size
        is_determined = len(formula.constants) <= self.scorer.data.most_constants
        is_usable = is_short and is_determined and formula.operators <= self.operators
        return is_usable and self.scorer.data.rules.allows(formula)

    def _admit(self, fit: Fit) -> None:
        self.admitted[fit.formula.skeleton] = fit
        rival = self._by_size.get(len(fit.formula))
        if fit.formula.columns and (rival is None or fit.length < rival.length - 0.01):
            self._by_size[len(fit.formula)] = fit
            self.members = undominated([self.baseline, *self._by_size.values()])


def _is_beaten(candidate: _Screened, others: Iterable[_Screened]) -> bool:
    """Whether another is no dearer and misses no more, or is much cheaper and about as good."""
    return any(
        other.cost <= candidate.cost + 1e-9
        and other.nll <= candidate.nll + 0.5 * (1 + candidate.cost - other.cost)
        for other in others
    )
