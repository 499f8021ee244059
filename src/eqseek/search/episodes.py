"""Sets up episodes of search.

Each has its own columns, rows, loss and limit on terms, so that what traps one does not trap the
next. The very first has the settings that find simple laws soonest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.expression.operators import CODES, OPERATORS
from eqseek.kernels.least_squares import TARGET, WEIGHT, Rows
from eqseek.scoring.dataset import Array, Dataset
from eqseek.scoring.noise import Noise
from eqseek.scoring.proposer import Standing
from eqseek.scoring.rounding import Format
from eqseek.search.columns import Columns
from eqseek.search.conversion import to_tree
from eqseek.search.evolution import MOST_TERMS, Population, make_population
from eqseek.search.frame import Frame
from eqseek.search.pursuit import Pursuit
from eqseek.search.seeds import fit_growth, make_seeds
from eqseek.search.space import make_space

# An episode draws one from each of these.
TERMS = (3, 4, 4, 5, 5, 6, 7, 9)
GUESSED_TERMS = (5, 6, 7, 9)
ROWS = (64, 64, 64, 128)  # few rows tell a law from an approximation, if they are clean
NOISY_ROWS = (128, 256, 512)  # at the noise floor, only more rows tell rivals apart
FLOORS = (1e-3, 1e-4, 1e-5, 1e-7)
KNEES = (0.1, 0.5)  # quantiles of the target, below which a relative loss turns additive

RELATIVE_SHARE = 0.7  # of episodes with a relative loss, which sees the small values too
GUESSED_SHARE = 0.45  # of those that start from guesses
SEEDED_SHARE, NOISY_SEEDED_SHARE = 0.12, 0.25  # and from the front
# Many short episodes beat a few long ones. A guess that is right needs very few fits.
FITS_PER_TERM, GUESSED_FITS_PER_TERM = 400, 200
MOST_FITS, LONG_FITS = 2400, 400  # trees past TERMS are slow to fit, and seldom laws
PRICE = 0.12  # of a unit of cost, in log-loss
# With few or noisy rows, the price is what keeps a tree from fitting chance: this, over the rows.
CHANCE_PRICE, NOISY_CHANCE_PRICE = 4.0, 6.0
# An exact loss is up to this many times that of the target's rounding, within these bounds.
ROUNDING_MARGIN, EXACT_LOSSES = 30.0, (1e-27, 1e-9)


class _Start(NamedTuple):
    formulas: Sequence[Formula]
    terms: int
    fits_per_term: int


FIRST_START = _Start((), 4, FITS_PER_TERM)


@dataclass(frozen=True)
class Episode:
    frame: Frame
    rows: Rows
    space: Array
    population: Population
    length: int
    is_noisy: bool

    @property
    def fits_left(self) -> int:
        """It runs for its length, and for half of that after its last gain."""
        status = self.population.status[0]
        return max(int(max(self.length, status["gained"] + self.length // 2) - status["fits"]), 0)


class Episodes:
    """Draws episodes for one dataset."""

    def __init__(self, data: Dataset, operators: frozenset[str], max_size: int) -> None:
        self.data, self.columns, self._space = data, Columns(data), make_space(operators)
        self._most_terms = min(MOST_TERMS, (max_size + 1) // 2, data.most_constants)
        self._noises, self._format = Noise.candidates(data), Format.of(data.y)
        self._pursuit, self._operators = Pursuit(data, operators), operators

    def begin(self, standing: Standing, rng: np.random.Generator, first: bool) -> Episode:
        noisy = standing.verdict == "noise-level"
        frame = self.columns.frame(standing.pick.formula.columns, rng)
        count = ROWS[0] if first else rng.choice(NOISY_ROWS if noisy else ROWS)
        sample = self.data.take(rng.permutation(len(self.data))[:count])
        noise = self._noises[-1] if first else standing.pick.noise if noisy else self._noise(rng)
        features = frame.features(sample.X)
        rows = noise.rows(sample, features, frame.unit)
        spread = _normalise(rows)

        start = FIRST_START if first else self._start(standing, frame, sample, noise, rng)
        trees = [tree for f in start.formulas[::-1] if (tree := to_tree(f, frame)) is not None]
        plain = make_seeds(features[:, : len(frame.columns)], sample.y / frame.unit, frame.signed)
        terms = min(start.terms, self._most_terms)
        if standing.verdict == "exact":  # only a shorter form can win now
            terms = min(terms, max(2, len(standing.pick.formula) // 3))

        space = self._space.copy()
        space["columns"], space["signed"] = len(frame.columns), frame.signed
        space["zeros"], space["units"][0, : len(frame.units)] = frame.zeros, frame.units
        space["most_terms"] = terms
        price = max(PRICE, CHANCE_PRICE / sample.count)
        space["price"] = NOISY_CHANCE_PRICE / sample.count if noisy else price
        space["floor"] = EXACT_LOSSES[0] if noisy else rng.choice(FLOORS)
        space["exact"] = np.clip(self._rounding_loss(sample, noise) / spread**2, *EXACT_LOSSES)
        length = LONG_FITS if terms > max(TERMS) else min(start.fits_per_term * terms, MOST_FITS)
        population = make_population(np.stack([*trees, *plain]))
        return Episode(frame, rows, space, population, length, noisy)

    def _start(
        self,
        standing: Standing,
        frame: Frame,
        sample: Dataset,
        noise: Noise,
        rng: np.random.Generator,
    ) -> _Start:
        """Start from guesses, from a member of the front, or from the plainest forms."""
        members = [standing.front[k].formula for k in rng.integers(len(standing.front), size=3)]
        kind = rng.random()
        if kind < GUESSED_SHARE and not any(frame.shifts):
            weights = 1 / noise.deviations(sample, sample.y)
            guesses = self._pursuit.guess(sample, weights, frame, members, rng)
            terms = max([rng.choice(GUESSED_TERMS), *map(_count_terms, guesses[:1])])
            return _Start(guesses, terms, GUESSED_FITS_PER_TERM)
        if kind > 1 - (NOISY_SEEDED_SHARE if standing.verdict == "noise-level" else SEEDED_SHARE):
            formula = standing.pick.formula if rng.random() < 0.5 else members[0]
            terms = max(rng.choice(TERMS), len(formula.constants) + 3, _count_terms(formula))
            return _Start([formula], terms, FITS_PER_TERM)
        growth = [fit_growth(sample, frame)] if "exp" in self._operators else []
        return _Start(growth, rng.choice(TERMS), FITS_PER_TERM)

    def _noise(self, rng: np.random.Generator) -> Noise:
        noise = self._noises[-1 if rng.random() < RELATIVE_SHARE else 0]
        if noise.kind == "relative" and rng.random() < 0.5:
            sizes = np.abs(self.data.y[self.data.y != 0])
            return Noise("relative", max(float(np.quantile(sizes, rng.choice(KNEES))), noise.scale))
        return noise

    def _rounding_loss(self, sample: Dataset, noise: Noise) -> float:
        if self._format.digits <= 3:  # so few digits are more likely exact than rounded
            return 0.0
        errors = self._format.error(sample.y) / noise.deviations(sample, sample.y)
        return float(ROUNDING_MARGIN * (sample.shares @ errors**2))


def _normalise(rows: Rows) -> float:
    """Divide the weights so that the best constant has a loss of one. Return the divisor."""
    targets, weights = rows.goal[:, TARGET], rows.goal[:, WEIGHT]
    mean = np.sum(targets * weights**2) / np.sum(weights**2)
    spread = float(np.sqrt(np.sum(((targets - mean) * weights) ** 2))) or 1.0
    weights /= spread
    return spread


def _count_terms(formula: Formula) -> int:
    """About as many as its tree has: each sign, function and bracket adds one."""
    ops = formula.nodes["op"]
    sums = np.isin(ops, [CODES["+"], CODES["-"]])
    functions = np.isin(ops, [row.code for row in OPERATORS if row.name.isalnum()])
    return int(1 + sums.sum() + functions.sum() + np.sum(sums[:-1] & ~sums[1:] & ~functions[1:]))
