"""Scans what a formula leaves unexplained for waves, peaks, steps and jumps.

A fit only finds these from a start within a cycle or a width of the truth.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.assembly import powers, product, step, times, total
from eqseek.expression.formula import Formula
from eqseek.fitting.polynomial_surrogate import smooth
from eqseek.jit.blocks import Array
from eqseek.kernels.evaluate import evaluate, evaluate_all
from eqseek.search.context import SearchContext
from eqseek.search.evolution.episodes import Episode, count_terms
from eqseek.search.strategies.scans.signals import Wave, find_features, find_jump, find_waves
from eqseek.search.strategy import Opening, Strategy
from eqseek.search.subexpressions import known_motifs
from eqseek.trees.monomials import fit_monomial, fit_plane, write_monomial
from eqseek.trees.subsample import Subsample

SCANNED_ROWS, FITTED_ROWS, MOST_ARGUMENTS = 1000, 160, 30
GUESSES, FITS_PER_TERM = 6, 60
EFFORT, TREND_TERMS = 550, 10
FINE_SHARE = 0.4  # of turns that also scan a few arguments to far higher rates
NARROWED_SHARE, NARROWED = 0.4, 0.2  # of those that keep to this share of the rows
SHAPES = ("exp(-(w*(u - v))**2)", "1/(1 + (w*(u - v))**2)"), ("tanh(w*(u - v))",)


_Scan = Callable[
    [SearchContext, Subsample, Dataset, Formula, Array], tuple[list[list[Formula]], Array]
]


class _Guess(NamedTuple):
    left: float  # the share of the base's squared error that remains
    formula: Formula


class Scans(Strategy):
    SHARES = 0.6, 1.0, 0
    SMOOTHED_SHARE = 0.0

    def open(self, context: SearchContext) -> Opening:
        rng = context.rng
        subsample = context.draw(FITTED_ROWS, shifts=False)
        sample = context.some_rows(SCANNED_ROWS)
        level = times(float(np.median(sample.y)))
        (other,) = context.some_known(1) if rng.random() < 0.7 else [level]
        best = context.pick if context.pick.columns else context.known[len(context.known) // 2]
        best = best if context.is_noisy or not context.turn or rng.random() < 0.3 else other
        scans: list[tuple[_Scan, Formula]] = [
            (_waves, best),
            (_features, best),
            (_features, context.known[0]),
        ]
        scans += [(partial(_waves, is_fine=True), other)] * (rng.random() < FINE_SHARE)
        weights = 1 / subsample.noise.deviations(sample, sample.y) if rng.random() < 0.25 else 1.0
        finds = []
        for scan, base in scans:
            residuals = np.nan_to_num((sample.y - evaluate(base, sample.X)) * weights)
            sets, rows = scan(context, subsample, sample, base, residuals)
            sets = [own for own in sets if total(own).operators <= context.problem.operators]
            if guesses := _best(sets, base, sample.take(rows)):
                finds.append((guesses, rows))
        jumps = tuple(_jumps(context, subsample, sample, other))
        if not finds:
            return Opening(None, jumps, EFFORT)
        guesses, rows = min(finds, key=lambda find: find[0][0].left * rng.lognormal(0, 0.3))
        subsample = Subsample(
            subsample.frame, sample.take(rows[:FITTED_ROWS]), context.problem.noises[0]
        )
        formulas = [guess.formula for guess in guesses]
        terms = max(map(count_terms, formulas)) + 2
        episode = Episode.begin(context, subsample, formulas, terms, FITS_PER_TERM)
        return Opening(episode, (*jumps, formulas[0]), EFFORT)


def _arguments(context: SearchContext, subsample: Subsample, is_fine: bool) -> list[Formula]:
    """The columns, the groups that known formulas bend, and some other small monomials."""
    frame, sample, _ = subsample
    rng, columns = context.rng, np.eye(len(frame.columns))
    vectors = [power * column for column in columns for power in (2, 3, -1)]
    vectors += [a + sign * b for a, b in combinations(columns, 2) for sign in (1, 1, -1)]
    vectors += [b - a for a, b in combinations(columns, 2)]
    vectors += [
        a + b + c - 2 * less for a, b, c in combinations(columns, 3) for less in (0, a, b, c)
    ]
    vectors = [vectors[k] for k in rng.permutation(len(vectors))]
    found = np.rint(known_motifs(context.known[-3:], sample.X, frame.columns))[:4]
    vectors = [*found, *-found, *vectors]
    distinct = list(dict.fromkeys(tuple(line.tolist()) for line in [*columns, *vectors]))
    if is_fine:
        power = rng.choice([1, 1, 1, 2, 3])
        distinct = (power * rng.permutation(columns)[: None if power == 1 else 2]).tolist()
    bases = [Formula.variable(j) for j in frame.columns]
    return [product(powers(bases, line)) for line in distinct[:MOST_ARGUMENTS]]


def _waves(
    context: SearchContext,
    subsample: Subsample,
    sample: Dataset,
    base: Formula,
    residuals: Array,
    is_fine: bool = False,
) -> tuple[list[list[Formula]], Array]:
    """Sets of terms to add to the base, and the rows to fit them on."""
    arguments = _arguments(context, subsample, is_fine)
    values = evaluate_all(arguments, sample.X)
    share = NARROWED if is_fine and context.rng.random() < NARROWED_SHARE else 1.0
    if len(sample) > 4 * TREND_TERMS:  # a trend would ring at the lowest rates of every argument
        X = sample.X[:, subsample.frame.columns]
        residuals = residuals - smooth(
            X, residuals, np.ones(len(X)), TREND_TERMS if len(X.T) > 1 else 3
        )
    waves = find_waves(values, residuals, share)
    if not waves:
        return [], np.zeros(0, int)

    def write(wave: Wave) -> Formula:
        return Formula.apply(
            "cos", total([times(wave.rate, arguments[wave.line]), times(wave.phase)])
        )

    rows = np.flatnonzero(np.abs(values[waves[0].line]) <= waves[0].reach)
    X, y, frame = sample.X[rows], sample.y[rows], subsample.frame
    size = fit_monomial(X[:, frame.columns], np.abs(y - evaluate(base, X)))
    envelope = write_monomial(size._replace(coefficient=1.0, odd=0), frame)
    singles = [write(wave) for wave in waves]
    shapes = [*singles, *map(product, combinations(singles, 2))]
    sets = [[shape] for shape in shapes] + [singles[:2]] * (len(singles) > 1)
    sets += [[product([scale, shape])] for shape in singles[:2] for scale in (base, envelope)]
    return sets, rows


def _features(
    context: SearchContext, subsample: Subsample, sample: Dataset, base: Formula, residuals: Array
) -> tuple[list[list[Formula]], Array]:
    columns = subsample.frame.columns
    features = find_features(sample.X[:, columns].T, residuals)
    sets, near = [], np.zeros(len(sample), bool)
    for line, centre, width, is_step in features:
        near |= np.abs(sample.X[:, columns[line]] - centre) < 2 * width
        operands = Formula.variable(columns[line]), times(centre), times(1 / width)
        sets += [[step(shape).compose(*operands)] for shape in SHAPES[is_step]]
    sets += [[product([base, shape])] for (shape,) in sets[:2] if base.columns]
    firsts = np.flatnonzero(near)[: FITTED_ROWS // 3]
    return sets, np.append(firsts, np.delete(np.arange(len(sample)), firsts))


def _jumps(
    context: SearchContext, subsample: Subsample, sample: Dataset, base: Formula
) -> Iterator[Formula]:
    """A jump has no slope for a fit to follow, so its place is found here and stays fixed."""
    columns = list(map(Formula.variable, subsample.frame.columns))
    operators = context.problem.operators  # `where` says it better, and has its own strategy
    for terms in ([], columns, [base]) if "sign" in operators and "where" not in operators else ():
        vectors = evaluate_all([*columns, *terms], sample.X)
        inputs, background = np.split(vectors, [len(columns)])
        if np.isfinite(vectors).all() and (jump := find_jump(inputs, background, sample.y)):
            shape = step("sign(u - v)").compose(columns[jump[0]], Formula.number(jump[1]))
            yield from (guess.formula for guess in _best([[*terms, shape]], times(0), sample))


def _best(sets: list[list[Formula]], base: Formula, sample: Dataset) -> list[_Guess]:
    """The sums of the base and a set of terms that fit best."""
    guesses, y = [], sample.y
    for terms in sets:
        terms = [base, *terms] if base.columns else terms
        vectors = evaluate_all(terms, sample.X)
        sizes = np.abs(vectors).max(axis=1) + 1e-300
        if np.isfinite(sizes).all():
            *slopes, offset = fit_plane(vectors.T / sizes, y)
            left = np.var(slopes @ (vectors / sizes[:, None]) - y) / np.var(
                vectors[0] * bool(base.columns) - y
            )
            scaled = map(times, (slopes / sizes).tolist(), terms)
            guesses.append(_Guess(left, total([*scaled, times(offset)])))
    return sorted(guesses, key=lambda guess: guess.left)[:GUESSES]
