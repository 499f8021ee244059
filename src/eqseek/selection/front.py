"""The best formula of each size, and the gate through which candidates enter."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.model.model import Candidate
from eqseek.selection.assessor import PLAUSIBLE_SIZE, Assessor, Refined, Screened
from eqseek.selection.fit import Fit
from eqseek.selection.scorer import Scorer

SHRINKAGE = 1.25  # how much longer a candidate typically is than its canonical form
# A long candidate is dropped once so many long ones beat it. One alone may prove unusable.
DEPTH = 3
# A rival misses at most this many more nats than the pick. Only a share of its cost counts so far.
RIVAL_NLL, RIVAL_COST_SHARE = 6.0, 0.4
# A formula must beat the constant by so many nats, unless it is this short and gives every digit.
CHANCE_MARGIN, TINY_SIZE = 2.5, 7
OVERFLOW = "the residuals overflow; bring the target and sigma nearer one size"

# Starts `Assessor.refine` on a worker, and returns a way to wait for it.
Delegate = Callable[[Screened, Mapping[Formula, float]], Callable[[], Refined | None]]
_Started = dict[int, Callable[[], Refined | None]]  # by the candidate's identity


def shortest(fits: Sequence[Fit]) -> Fit:
    """The pick among fits of growing size, of which the first is the constant."""
    best, constant = min(fits, key=lambda fit: fit.length), fits[0]
    is_tiny_law = best.rounding and best.size <= TINY_SIZE
    if constant.formula.columns or is_tiny_law or best.length <= constant.length - CHANCE_MARGIN:
        return best
    follow_trend = [fit for fit in fits if fit.nll < constant.nll - constant.trend / 2]
    return min(follow_trend, key=lambda fit: fit.length, default=constant)


def undominated(fits: Iterable[Fit]) -> list[Fit]:
    """By growing size, the fits that miss less or describe better than every smaller one."""
    kept: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: (fit.size, bool(fit.formula.columns))):
        closer = all(fit.nll < other.nll - 0.5 and not other.rounding for other in kept)
        if closer or all(fit.length < other.length for other in kept):
            kept.append(fit)
    return kept


class Front:
    """Takes candidates from any proposer, and keeps those that earn their size.

    It compares, and its `Assessor` computes. Screening is quick, but refining is slow. So `merge`
    only keeps a shortlist, most of which is overtaken before `settle` has the rest refined.
    """

    def __init__(self, scorer: Scorer, operators: frozenset[str], max_size: int) -> None:
        self.scorer, self.assessor = scorer, Assessor(scorer, operators, max_size)
        baseline = scorer.constant()
        if baseline is None:
            raise InputError(OVERFLOW)
        self.baseline, self.members = baseline, [baseline]
        self.admitted: dict[Formula, Fit] = {}  # by skeleton; the pick's rivals are among them
        self._by_size: dict[int, Fit] = {}
        self._waiting: list[Screened] = []
        self._settled: list[Screened] = []  # those that were usable, and so set the bar
        self._leads: list[Screened] = []
        self._rivals: dict[Formula, Screened] = {}  # by skeleton
        self._heard: set[Formula] = set()
        self._nlls: dict[Formula, float] = {}  # the best seen for each skeleton

    @property
    def pick(self) -> Fit:
        return shortest(self.members)

    @property
    def leads(self) -> tuple[Formula, ...]:
        """The candidates that no cheaper one beats, settled or not, from the cheapest."""
        return tuple(screened.formula for screened in self._leads)

    def inherit(self, members: Sequence[Candidate]) -> None:
        """Admit an earlier front as it is. Screening and snapping it again could make it worse."""
        scorer = self.scorer
        for model in map(scorer.model, members):
            ways = (scorer.score, scorer.fit) if self.assessor.allows(model.formula) else ()
            fits = [way(model, objective) for objective in scorer.objectives for way in ways]
            fits = [self._shaped(fit) for fit in fits]
            if best := min(filter(None, fits), key=lambda fit: fit.length, default=None):
                self._admit(best)

    def offer(self, candidates: Sequence[Candidate]) -> None:
        self.merge(self.assessor.screen(candidates))

    def merge(self, candidates: Iterable[Screened]) -> None:
        """Shortlist candidates. One that may be an exact law is settled at once."""
        for new in candidates:
            if not _is_beaten(new, self._leads):
                leads = [new, *(old for old in self._leads if not _is_beaten(old, [new]))]
                self._leads = sorted(leads, key=lambda screened: screened.cost)
            if _is_barred(new, self._settled):
                self._keep_rival(new)
            elif exact := self.scorer.find_exact(new.model, new.objective):
                self._consider(new._replace(model=exact.model), {})
            else:
                self._waiting.append(new)

    def backlog(self, is_hasty: bool) -> list[Formula]:
        """What a settling would refine, less the formulas since overtaken."""
        due = self._due(self._waiting, is_hasty)
        return [each.formula for each in self._leads if id(each) in due]

    def _due(self, waiting: Sequence[Screened], is_hasty: bool) -> dict[int, Screened]:
        longest = SHRINKAGE * self.assessor.max_size
        usable = [each for each in waiting if each.size <= longest]
        best = min(usable, key=lambda each: each.cost + each.nll, default=None)
        longest = min(longest + PLAUSIBLE_SIZE / 3, PLAUSIBLE_SIZE if is_hasty else np.inf)
        return {id(each): each for each in waiting if each.size <= longest or each is best}

    def settle(
        self, rivals: int = 0, is_hasty: bool = False, delegate: Delegate | None = None
    ) -> None:
        """Refine the shortlist, from the cheapest up.

        Then do the same for this many `rivals`, which looked a little worse than the pick. At the
        noise floor the law is often among them, as its cost falls most when it is simplified.
        A hasty settling puts off the long formulas, but for the best that may be short enough.
        With a `delegate` it is sooner done, and the outcome is the same.
        """
        waiting, self._waiting = list(_thinned(self._waiting)), []
        due = self._due(waiting, is_hasty)
        started: _Started = {}
        for screened in waiting:
            if _is_barred(screened, self._settled):
                self._keep_rival(screened)
            elif id(screened) in due:
                if delegate and id(screened) not in started:  # the first, or a stand-in
                    likely = [screened, *_unbeaten(due.values(), self._settled)]
                    self._start(likely, started, delegate)
                self._consider(screened, started)
            elif is_hasty:
                self._waiting.append(screened)
            due.pop(id(screened), None)
        ranked = sorted(self._rivals.values(), key=lambda s: s.nll + RIVAL_COST_SHARE * s.cost)
        if delegate:
            self._start(ranked[:rivals], started, delegate)
        for screened in ranked[:rivals]:
            self._heard.add(screened.formula.skeleton)
            self._consider(screened, started)
        self._rivals.clear()

    def _start(self, likely: Iterable[Screened], started: _Started, delegate: Delegate) -> None:
        """Have workers refine, side by side, those whose turn will probably come."""
        nlls = dict(self._nlls)
        for each in likely:
            started[id(each)] = started.get(id(each)) or delegate(each, nlls)

    def _keep_rival(self, screened: Screened) -> None:
        if screened.nll < self.pick.nll + RIVAL_NLL:
            skeleton = screened.formula.skeleton
            if skeleton not in self._heard:
                self._rivals[skeleton] = screened

    def _consider(self, screened: Screened, started: _Started) -> None:
        wait = started.get(id(screened))
        refined = wait() if wait else self.assessor.refine(screened, self._nlls)
        if not (refined and screened.improves_on(self._nlls, refined.skeleton)):
            return
        self._nlls[refined.skeleton] = screened.nll
        if fit := self._shaped(refined.fit):
            least = fit.nll if self.scorer.shaper else -np.inf  # screening may underprice a shape
            screened = screened._replace(nll=max(screened.nll + fit.penalty, least))
            self._settled = [old for old in self._settled if not _is_barred(old, [screened])]
            self._settled += [] if screened.is_standard else [screened]
            self._admit(fit)

    def _shaped(self, fit: Fit | None) -> Fit | None:
        shaper = self.scorer.shaper
        return shaper.admitted(fit, self.pick) if fit and shaper else fit

    def _admit(self, fit: Fit) -> None:
        self.admitted[fit.formula.skeleton] = fit
        rival = self._by_size.get(fit.size)
        if fit.formula.columns and (rival is None or fit.length < rival.length - 0.01):
            self._by_size[fit.size] = fit
            self.members = undominated([self.baseline, *self._by_size.values()])


def _thinned(candidates: Iterable[Screened]) -> Iterator[Screened]:
    """From the cheapest. Most long ones never set a bar, and would pile up as a run goes on."""
    long: list[Screened] = []
    for candidate in sorted(candidates, key=lambda screened: screened[:2]):
        if candidate.size > PLAUSIBLE_SIZE:
            if sum(_is_barred(candidate, [other]) for other in long) >= DEPTH:
                continue
            long.append(candidate)
        yield candidate


def _unbeaten(candidates: Iterable[Screened], bar: Sequence[Screened]) -> Iterator[Screened]:
    """Those that neither the bar nor an earlier one beats."""
    kept = list(bar)
    for candidate in candidates:
        if not _is_barred(candidate, kept):
            kept.append(candidate)
            yield candidate


def _is_barred(candidate: Screened, settled: Iterable[Screened]) -> bool:
    """A standard model neither bars nor is barred: screening cannot compare its price fairly."""
    others = (other for other in settled if not other.is_standard)
    return not candidate.is_standard and _is_beaten(candidate, others)


def _is_beaten(candidate: Screened, others: Iterable[Screened]) -> bool:
    """Whether another is no dearer and misses no more, or is much cheaper and about as good."""
    return any(
        other.cost <= candidate.cost + 1e-9
        and other.nll <= candidate.nll + 0.5 * (1 + candidate.cost - other.cost)
        for other in others
    )
