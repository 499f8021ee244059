"""Finds changes of regime: `where`, `min` and `max`.

A fit cannot move a jump, and seldom moves a join far. So breaks are scanned for, with simple
pieces or with known formulas; then evolution looks for a better piece on one side at a time.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from eqseek.expression.assembly import Lift, times, total, variables
from eqseek.expression.canonical import canonical
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.operators import PIECEWISE
from eqseek.kernels.evaluate import evaluate
from eqseek.model.breaks import SWITCHING, switches
from eqseek.search.context import SearchContext
from eqseek.search.evolution.episodes import Episode, count_terms
from eqseek.search.strategies.regimes.amendments import Amendments
from eqseek.search.strategies.regimes.hardening import hardened
from eqseek.search.strategies.regimes.judging import PiecewiseScreen
from eqseek.search.strategies.regimes.segmentation import KINDS, Piece, SegmentFits
from eqseek.search.strategies.regimes.writing import BENDS, STRAIGHT, joined, jumping
from eqseek.search.strategy import Opening, Strategy
from eqseek.selection.proposer import Snapshot
from eqseek.trees.frame import Frame
from eqseek.trees.monomials import fit_monomial, write_monomial
from eqseek.trees.space import make_space
from eqseek.trees.subsample import Subsample

SCANNED_ROWS, EVOLVED_ROWS, LEAST_EVOLVED_ROWS = 256, 64, 6
MOST_PIECES, PAIRS = 5, 6  # and so many pairs of kinds are fitted in earnest
PROMISE = 3.0  # times the share of the effort, while the pick has a break
TERMS, FITS_PER_TERM = 4, 150
EXTREMUM_SHARE = 0.4  # of turns with no branch to improve, in which evolution may use min and max
EFFORT = 1500  # and twice that on a long table
WAIT = 5000  # evaluations, in which most smooth laws of several columns are found
_STEPS = {"sign", "tanh"}  # with which other strategies imitate a jump


class Regimes(Strategy):
    SHARES = 0.7, 0.6, 0.3
    SMOOTHED_SHARE = 0.0

    def share(self, snapshot: Snapshot) -> float:
        if self.problem.operators.isdisjoint(PIECEWISE):
            return 0
        if snapshot.pick.formula.operators & (SWITCHING | _STEPS):
            return PROMISE * super().share(snapshot)
        is_early = len(self.problem.columns) > 1 and snapshot.evaluations < WAIT
        return 0 if snapshot.verdict == "exact" or is_early else super().share(snapshot)

    def open(self, context: SearchContext) -> Opening:
        subsample = context.draw(SCANNED_ROWS, shifts=False)
        if context.turn % 2 == 0:
            subsample = subsample._replace(noise=context.noise)
        judge, (frame, sample, noise) = PiecewiseScreen(context, subsample), subsample
        candidates = [each for each in context.known if each.operators & PIECEWISE][-3:]
        # A break that improved a poor fit may be needless beside a good branch.
        candidates += [
            part for f in candidates if f.split()[0] in PIECEWISE for part in f.split()[1][-2:]
        ]
        for formula in dict.fromkeys([context.pick, *context.known[-2:]]):
            candidates += hardened(formula, sample.X)
        candidates += _segmented(context, subsample)
        for _, base in judge.fit(_bases(context, subsample)):
            candidates += Amendments(base, sample, subsample.weights, frame.columns)
        found = judge.best(candidates)
        episode = _one_side(context, subsample, found) or _with_extrema(context)
        # The pick's noise may only reflect the break that it lacks.
        for other in context.problem.noises if not context.turn else ():
            if other != noise:
                subsample = subsample._replace(noise=other)
                found += PiecewiseScreen(context, subsample).best(_segmented(context, subsample))
        return Opening(episode, tuple(found), EFFORT * (1 + (len(sample) == SCANNED_ROWS)))


def _segmented(context: SearchContext, subsample: Subsample) -> Iterator[Formula]:
    """Simple pieces, along the column on which two of them fit best."""
    (frame, sample, _), weights = subsample, subsample.weights
    scans = {j: SegmentFits(sample.X[:, j], sample.y, weights) for j in frame.columns}
    j = min(scans, key=lambda j: scans[j].pairs.min())
    scan, column, origin = scans[j], Formula.variable(j), context.data.natural_origins[j]
    lengths, found = scan.pairs, list[tuple[Piece, ...]]()
    for place in np.argsort(lengths.min(axis=2), axis=None)[:PAIRS]:
        kinds = divmod(int(place), len(KINDS))
        if lengths[kinds].min() < np.inf:
            found.append(scan.pieces(kinds, [lengths[kinds].argmin()]))
    others = list(_other_joins(scan, found[:1], context.rng))
    for count in range(2, MOST_PIECES + 1):
        found += [scan.best(count, kinds) for kinds in (STRAIGHT[:1], STRAIGHT, KINDS)]
    for pieces in filter(None, dict.fromkeys(found)):
        yield jumping(pieces, column, origin)
        yield from joined(pieces, column)
    for pieces in others:
        yield from joined(pieces, column)


def _other_joins(
    scan: SegmentFits, best: Sequence[tuple[Piece, ...]], rng: np.random.Generator
) -> Iterator[tuple[Piece, ...]]:
    """The best jump may be far from the best join, and a scan knows only a few of the shapes."""
    usable = np.flatnonzero(np.isfinite(scan.pairs[1, 1]))
    for cut in rng.choice(usable, 2).tolist() if len(usable) else ():
        yield from (scan.pieces(kinds, [cut]) for kinds in ((0, 1), (1, 0), (1, 1)))
    for left, right in filter(None, best):
        for kind in BENDS:
            for other in dict.fromkeys(["level", left.kind]):
                yield left._replace(kind=other), right._replace(kind=kind)
            for other in dict.fromkeys(["level", right.kind]):
                yield left._replace(kind=kind), right._replace(kind=other)


def _bases(context: SearchContext, subsample: Subsample) -> list[Formula]:
    """The formulas to amend: the pick, a known one and, now and then, a plane and a monomial."""
    frame, sample, _ = subsample
    bases = [context.pick, *context.some_known(1)]
    if len(frame.columns) > 1 and context.turn % 4 < 2:
        monomial = write_monomial(fit_monomial(sample.X[:, frame.columns], sample.y), frame)
        bases += [total([*(times(0, Formula.variable(j)) for j in frame.columns), times(0)])]
        positive = frozenset(np.flatnonzero(context.data.lowest >= 0).tolist())
        bases += [canonical(monomial, positive=positive)]
    return [each if each.constants else times(1, each) for each in dict.fromkeys(bases)]


def _one_side(
    context: SearchContext, subsample: Subsample, formulas: Sequence[Formula]
) -> Episode | None:
    """Evolution of one branch of the first formula that is nothing but branches, on its rows."""
    data, noise, width = context.data, subsample.noise, context.data.X.shape[1]
    whole = (f for f in formulas if f.split()[0] in PIECEWISE and f.nodes["role"].max() <= FREE)
    if (formula := next(whole, None)) is None:
        return None
    name, operands = formula.split()
    is_first = next(switches(formula, data.X)).is_first
    squares = noise.residuals(data, evaluate(formula, data.X)) ** 2
    side = int(context.rng.random() > np.clip(squares[is_first].sum() / squares.sum(), 0.15, 0.85))
    rows = context.rng.permutation(np.flatnonzero(is_first != side))
    if len(rows) < LEAST_EVOLVED_ROWS or not np.ptp(data.y[rows]):
        return None
    own, place = data.take(rows), len(operands) - 2 + side
    columns = np.array([j for j in subsample.frame.columns if np.ptp(own.X[:, j])], int)
    if not len(columns):
        return None
    frame = Frame.of(own, columns, np.take(data.natural_origins, columns))
    sample = own.take(np.arange(min(len(own), EVOLVED_ROWS)))
    terms = min(max(TERMS, count_terms(operands[place])), len(own) // 2)
    episode = Episode.begin(
        context, Subsample(frame, sample, noise), [operands[place]], terms, FITS_PER_TERM
    )
    outer = Formula.apply(name, *operands[:place], Formula.variable(width), *operands[place + 1 :])
    return replace(episode, lift=Lift(outer, width, tuple(variables(width))))


def _with_extrema(context: SearchContext) -> Episode | None:
    """For laws such as min(x*y, z), which change regime along no one column."""
    if len(context.problem.columns) < 2 or context.rng.random() > EXTREMUM_SHARE * bool(
        context.turn
    ):
        return None
    episode = Episode.begin(context, context.draw(), [context.pick], TERMS + 1, FITS_PER_TERM)
    extrema = context.problem.operators & {"min", "max"}
    episode.space["functions"] = make_space(extrema)["functions"]
    return episode
