"""Scans what a formula leaves unexplained for waves, peaks and steps.

A fit only finds these from a start within a cycle or a width of the truth.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array, to_blocks
from eqseek.kernels.evaluate import evaluate, evaluate_blocks
from eqseek.scoring.dataset import Dataset
from eqseek.search.episodes import Episode, count_terms
from eqseek.search.monomials import fit_monomial, fit_plane, write_monomial
from eqseek.search.parts import inner_parts, motifs, powers, product, step, times, total
from eqseek.search.signals import Wave, find_features, find_waves
from eqseek.search.situation import Setting, Situation
from eqseek.search.strategy import Opening, Strategy

SCANNED_ROWS, FITTED_ROWS, MOST_ARGUMENTS = 1000, 128, 24
GUESSES, FITS_PER_TERM = 6, 60
WAVE_SHARE, FINE_SHARE = 0.65, 0.4
NARROWED_SHARE, NARROWED = 0.25, 0.2  # of wave scans that keep to this share of the rows
SHAPES = ("exp(-(w*(u - v))**2)", "1/(1 + (w*(u - v))**2)"), ("tanh(w*(u - v))",)


class Scans(Strategy):
    SHARES = 0.5, 0.3, 0
    SMOOTHED_SHARE = 0.0

    def open(self, situation: Situation) -> Opening:
        rng, data, known = situation.rng, situation.data, situation.known
        setting = situation.draw(FITTED_ROWS, shifts=False)
        sample = data.take(rng.permutation(len(data))[:SCANNED_ROWS])
        options = [times(float(np.median(sample.y))), situation.pick, *situation.some_known(2)]
        base = options[rng.integers(len(options))] if known else options[0]
        weights = 1 / setting.noise.deviations(sample, sample.y) if rng.random() < 0.3 else 1.0
        residuals = np.nan_to_num((sample.y - evaluate(base, sample.X)) * weights)
        scan = _waves if rng.random() < WAVE_SHARE else _features
        guesses, rows = scan(situation, setting, sample, base, residuals)
        guesses = [guess for guess in guesses if guess.operators <= situation.problem.operators]
        if not guesses:
            return Opening(effort=600)
        setting = setting._replace(sample=sample.take(rows), noise=situation.problem.noises[0])
        terms = max(map(count_terms, guesses)) + 2
        episode = Episode.begin(situation, setting, guesses, terms, FITS_PER_TERM)
        return Opening(episode, tuple(guesses[:1]), effort=600)


def _arguments(situation: Situation, setting: Setting) -> list[Formula]:
    """The columns, the groups that known formulas bend, and some other small monomials."""
    frame, sample, _ = setting
    rng, columns = situation.rng, np.eye(len(frame.columns))
    lines = [power * column for column in columns for power in (2, 3, -1)]
    lines += [a + sign * b for a, b in combinations(columns, 2) for sign in (1, 1, -1)]
    lines += [b - a for a, b in combinations(columns, 2)]
    lines += [a + b + c - 2 * less for a, b, c in combinations(columns, 3) for less in (0, a, b, c)]
    lines = [lines[k] for k in rng.permutation(len(lines))]
    if groups := inner_parts(situation.known[-3:])[1]:
        values = evaluate_blocks(groups, to_blocks(sample.X))[:, : len(sample)]
        found = np.rint(motifs(values, sample.X[:, frame.columns]))[:4]
        lines = [*found, *-found, *lines]
    distinct = list(dict.fromkeys(tuple(line.tolist()) for line in [*columns, *lines]))
    if rng.random() < FINE_SHARE:  # fewer arguments are scanned to higher rates
        power = rng.choice([1, 1, 1, 2, 3])
        distinct = (power * rng.permutation(columns)[: None if power == 1 else 2]).tolist()
    bases = [Formula.variable(j) for j in frame.columns]
    return [product(powers(bases, line)) for line in distinct[:MOST_ARGUMENTS]]


def _waves(
    situation: Situation, setting: Setting, sample: Dataset, base: Formula, residuals: Array
) -> tuple[list[Formula], Array]:
    arguments = _arguments(situation, setting)
    values = evaluate_blocks(arguments, to_blocks(sample.X))[:, : len(sample)]
    share = NARROWED if situation.rng.random() < NARROWED_SHARE else 1.0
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
    return _best(sets, base, X, y), rows[:FITTED_ROWS]


def _features(
    situation: Situation, setting: Setting, sample: Dataset, base: Formula, residuals: Array
) -> tuple[list[Formula], Array]:
    columns = setting.frame.columns
    features = find_features(sample.X[:, columns].T, residuals)
    sets, near = [], np.zeros(len(sample), bool)
    for line, centre, width, is_step in features:
        near |= np.abs(sample.X[:, columns[line]] - centre) < 2 * width
        operands = Formula.variable(columns[line]), times(centre), times(1 / width)
        sets += [[step(shape).compose(*operands)] for shape in SHAPES[is_step]]
    sets += [[product([base, shape])] for (shape,) in sets[:2] if base.columns]
    rows = np.union1d(
        np.arange(len(sample))[:FITTED_ROWS], np.flatnonzero(near)[: FITTED_ROWS // 2]
    )
    return _best(sets, base, sample.X, sample.y), rows


def _best(sets: list[list[Formula]], base: Formula, X: Array, y: Array) -> list[Formula]:
    """The sums of the base and a set of terms that fit best."""
    scored, blocks = [], to_blocks(X)
    for terms in sets:
        terms = [base, *terms] if base.columns else terms
        lines = evaluate_blocks(terms, blocks)[:, : len(y)]
        sizes = np.abs(lines).max(axis=1) + 1e-300
        if np.isfinite(sizes).all():
            *slopes, offset = fit_plane(lines.T / sizes, y)
            loss = np.sum((slopes @ (lines / sizes[:, None]) + offset - y) ** 2)
            scaled = map(times, (slopes / sizes).tolist(), terms)
            scored.append((loss, total([*scaled, times(offset)])))
    return [formula for _, formula in sorted(scored, key=lambda pair: pair[0])[:GUESSES]]
