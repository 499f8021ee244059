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
from eqseek.jit.blocks import Array
from eqseek.kernels.evaluate import evaluate, evaluate_all
from eqseek.search.context import Setting, Situation
from eqseek.search.evolution.episodes import Episode, count_terms
from eqseek.search.evolution.monomials import fit_monomial, fit_plane, write_monomial
from eqseek.search.polynomial_surrogate import smooth
from eqseek.search.strategies.scans.signals import Wave, find_features, find_jump, find_waves
from eqseek.search.strategy import Opening, Strategy
from eqseek.search.subexpressions import known_motifs

SCANNED_ROWS, FITTED_ROWS, MOST_ARGUMENTS = 1000, 160, 30
GUESSES, FITS_PER_TERM = 6, 60
EFFORT, TREND_TERMS = 550, 10
FINE_SHARE = 0.4  # of turns that also scan a few arguments to far higher rates
NARROWED_SHARE, NARROWED = 0.4, 0.2  # of those that keep to this share of the rows
SHAPES = ("exp(-(w*(u - v))**2)", "1/(1 + (w*(u - v))**2)"), ("tanh(w*(u - v))",)


_Scan = Callable[[Situation, Setting, Dataset, Formula, Array], tuple[list[list[Formula]], Array]]


class _Guess(NamedTuple):
    left: float  # the share of the base's squared error that remains
    formula: Formula


class Scans(Strategy):
    SHARES = 0.6, 1.0, 0
    SMOOTHED_SHARE = 0.0

    def open(self, situation: Situation) -> Opening:
        rng = situation.rng
        setting = situation.draw(FITTED_ROWS, shifts=False)
        sample = situation.some_rows(SCANNED_ROWS)
        level = times(float(np.median(sample.y)))
        (other,) = situation.some_known(1) if rng.random() < 0.7 else [level]
        best = (
            situation.pick if situation.pick.columns else situation.known[len(situation.known) // 2]
        )
        best = best if situation.is_noisy or not situation.turn or rng.random() < 0.3 else other
        scans: list[tuple[_Scan, Formula]] = [
            (_waves, best),
            (_features, best),
            (_features, situation.known[0]),
        ]
        scans += [(partial(_waves, is_fine=True), other)] * (rng.random() < FINE_SHARE)
        weights = 1 / setting.noise.deviations(sample, sample.y) if rng.random() < 0.25 else 1.0
        finds = []
        for scan, base in scans:
            residuals = np.nan_to_num((sample.y - evaluate(base, sample.X)) * weights)
            sets, rows = scan(situation, setting, sample, base, residuals)
            sets = [own for own in sets if total(own).operators <= situation.problem.operators]
            if guesses := _best(sets, base, sample.take(rows)):
                finds.append((guesses, rows))
        jumps = tuple(_jumps(situation, setting, sample, other))
        if not finds:
            return Opening(None, jumps, EFFORT)
        guesses, rows = min(finds, key=lambda find: find[0][0].left * rng.lognormal(0, 0.3))
        setting = Setting(
            setting.frame, sample.take(rows[:FITTED_ROWS]), situation.problem.noises[0]
        )
        formulas = [guess.formula for guess in guesses]
        terms = max(map(count_terms, formulas)) + 2
        episode = Episode.begin(situation, setting, formulas, terms, FITS_PER_TERM)
        return Opening(episode, (*jumps, formulas[0]), EFFORT)


def _arguments(situation: Situation, setting: Setting, is_fine: bool) -> list[Formula]:
    """The columns, the groups that known formulas bend, and some other small monomials."""
    frame, sample, _ = setting
    rng, columns = situation.rng, np.eye(len(frame.columns))
    lines = [power * column for column in columns for power in (2, 3, -1)]
    lines += [a + sign * b for a, b in combinations(columns, 2) for sign in (1, 1, -1)]
    lines += [b - a for a, b in combinations(columns, 2)]
    lines += [a + b + c - 2 * less for a, b, c in combinations(columns, 3) for less in (0, a, b, c)]
    lines = [lines[k] for k in rng.permutation(len(lines))]
    found = np.rint(known_motifs(situation.known[-3:], sample.X, frame.columns))[:4]
    lines = [*found, *-found, *lines]
    distinct = list(dict.fromkeys(tuple(line.tolist()) for line in [*columns, *lines]))
    if is_fine:
        power = rng.choice([1, 1, 1, 2, 3])
        distinct = (power * rng.permutation(columns)[: None if power == 1 else 2]).tolist()
    bases = [Formula.variable(j) for j in frame.columns]
    return [product(powers(bases, line)) for line in distinct[:MOST_ARGUMENTS]]


def _waves(
    situation: Situation,
    setting: Setting,
    sample: Dataset,
    base: Formula,
    residuals: Array,
    is_fine: bool = False,
) -> tuple[list[list[Formula]], Array]:
    """Sets of terms to add to the base, and the rows to fit them on."""
    arguments = _arguments(situation, setting, is_fine)
    values = evaluate_all(arguments, sample.X)
    share = NARROWED if is_fine and situation.rng.random() < NARROWED_SHARE else 1.0
    if len(sample) > 4 * TREND_TERMS:  # a trend would ring at the lowest rates of every argument
        X = sample.X[:, setting.frame.columns]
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
    X, y, frame = sample.X[rows], sample.y[rows], setting.frame
    size = fit_monomial(X[:, frame.columns], np.abs(y - evaluate(base, X)))
    envelope = write_monomial(size._replace(coefficient=1.0, odd=0), frame)
    singles = [write(wave) for wave in waves]
    shapes = [*singles, *map(product, combinations(singles, 2))]
    sets = [[shape] for shape in shapes] + [singles[:2]] * (len(singles) > 1)
    sets += [[product([scale, shape])] for shape in singles[:2] for scale in (base, envelope)]
    return sets, rows


def _features(
    situation: Situation, setting: Setting, sample: Dataset, base: Formula, residuals: Array
) -> tuple[list[list[Formula]], Array]:
    columns = setting.frame.columns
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
    situation: Situation, setting: Setting, sample: Dataset, base: Formula
) -> Iterator[Formula]:
    """A jump has no slope for a fit to follow, so its place is found here and stays fixed."""
    columns = list(map(Formula.variable, setting.frame.columns))
    for terms in ([], columns, [base]) if "sign" in situation.problem.operators else ():
        lines = evaluate_all([*columns, *terms], sample.X)
        inputs, background = np.split(lines, [len(columns)])
        if np.isfinite(lines).all() and (jump := find_jump(inputs, background, sample.y)):
            shape = step("sign(u - v)").compose(columns[jump[0]], Formula.number(jump[1]))
            yield from (guess.formula for guess in _best([[*terms, shape]], times(0), sample))


def _best(sets: list[list[Formula]], base: Formula, sample: Dataset) -> list[_Guess]:
    """The sums of the base and a set of terms that fit best."""
    guesses, y = [], sample.y
    for terms in sets:
        terms = [base, *terms] if base.columns else terms
        lines = evaluate_all(terms, sample.X)
        sizes = np.abs(lines).max(axis=1) + 1e-300
        if np.isfinite(sizes).all():
            *slopes, offset = fit_plane(lines.T / sizes, y)
            left = np.var(slopes @ (lines / sizes[:, None]) - y) / np.var(
                lines[0] * bool(base.columns) - y
            )
            scaled = map(times, (slopes / sizes).tolist(), terms)
            guesses.append(_Guess(left, total([*scaled, times(offset)])))
    return sorted(guesses, key=lambda guess: guess.left)[:GUESSES]
