"""Sums of a few gentle terms, chosen stepwise on all rows: the regime of tables with no law.

A term is a product of up to three simple functions of one column each. None has a pole in the
data's range or grows faster than a square, so the sum holds on rows that it has not seen.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.assembly import step, times, total
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array
from eqseek.kernels.evaluate import evaluate_all
from eqseek.search.context import SearchContext, is_rough
from eqseek.search.strategies.additive.stepwise import AdditiveStepwise
from eqseek.search.strategy import Opening, Strategy
from eqseek.selection.proposer import Snapshot

ROWS, MOST_COLUMNS, MOST_FACTORS = 1000, 80, 3
PARTNERS = 50  # atoms by which each chosen term is multiplied, to make new candidates
TERM_SIZE = 3  # a sign, a coefficient and a product
LEAST_GAIN = 0.8  # nats for each node of a term
FRUGALITY = (0.3, 1.1)  # a term's gain is divided by its size to a power drawn from here
WIDEST_RECIPROCAL = 30.0  # a column's largest value over its least


class Additive(Strategy):
    SHARES = 0.7, 0.3, 0
    SMOOTHED_SHARE = 0.0

    def share(self, snapshot: Snapshot) -> float:
        return super().share(snapshot) * is_rough(snapshot, self.problem.data)

    def open(self, context: SearchContext) -> Opening:
        problem, rng = context.problem, context.rng
        sample = context.some_rows(ROWS)
        columns = problem.columns.relevant(MOST_COLUMNS)
        atoms = [atom for j in columns for atom in _atoms(problem.data, j, rng)]
        atoms = [atom for atom in atoms if atom.operators <= problem.operators]
        values = evaluate_all(atoms, sample.X)
        noise = context.noise if rng.random() < 0.5 else problem.noises[0]
        weights = np.sqrt(sample.shares) / noise.deviations(sample, sample.y)
        found = list(_sums(atoms, values, sample.y, weights, problem.original.max_size, rng))
        effort = 150 + len(sample) * (len(atoms) + 600) * (len(found) + 2) / 30_000
        return Opening(candidates=tuple(found[::-1][::2][:4]), effort=effort)


def _atoms(data: Dataset, j: int, rng: np.random.Generator) -> Iterator[Formula]:
    column, low, high = Formula.variable(j), data.lowest[j], data.highest[j]
    yield column
    levels = np.unique(data.X[:200, j])
    if len(levels) < 3:
        return
    texts = ["u**2", *["sqrt(u)"] * int(low >= 0), *["log(u)"] * int(low > 0)]
    texts += ["1/u"] * int(0 < high < WIDEST_RECIPROCAL * low)
    yield from (step(text).compose(column) for text in texts)
    centres, spread = rng.choice(levels[1:-1], 3), data.X[:200, j].std()
    for centre in centres.tolist():
        yield step("abs(u - v)").compose(column, times(centre))
        rate = times(rng.lognormal(0.5, 0.6) / spread)
        yield step("tanh(w*(u - v))").compose(column, times(centre), rate)
    yield step("(u - v)**2").compose(column, times(centres[0]))
    for rate in (-rng.lognormal(0.3, 0.6) / spread, rng.uniform(1, 4) / (high - low)):
        if abs(rate) * max(-low, high) < 20:
            yield Formula.apply("exp", times(rate, column))


def _sums(
    atoms: list[Formula],
    values: Array,
    y: Array,
    weights: Array,
    room: int,
    rng: np.random.Generator,
) -> Iterator[Formula]:
    """Ever longer sums, each after trying to exchange its terms for better ones."""
    sizes = np.array([len(atom) + 1 for atom in atoms])
    scales = np.abs(values).max(axis=1) + 1e-300
    scaled = np.nan_to_num(values / scales[:, None]).astype(np.float32)
    terms: list[tuple[int, ...]] = [(k,) for k in range(len(atoms))]
    fit, frugality = AdditiveStepwise(y, weights), rng.uniform(*FRUGALITY)
    fit.offer(scaled, sizes + TERM_SIZE - 1)
    while fit.grow(room - 1, frugality, LEAST_GAIN):
        partners = np.argsort(-fit.gains()[: len(atoms)] / sizes)[:PARTNERS]
        partners = np.union1d(partners, [k for place in fit.chosen for k in terms[place]])
        if len(newest := terms[fit.chosen[-1]]) < MOST_FACTORS:
            terms += [(*newest, k) for k in partners.tolist()]
            own = sizes[list(newest)].sum() + TERM_SIZE - 1
            fit.offer(scaled[partners] * scaled[list(newest)].prod(axis=0), sizes[partners] + own)
        fit.exchange(room - 1)
        *coefficients, offset = fit.coefficients()
        chosen = [list(terms[place]) for place in fit.chosen]
        pairs = zip(coefficients, chosen, strict=True)
        summands = [times(c / scales[own].prod(), *(atoms[k] for k in own)) for c, own in pairs]
        yield total([*summands, times(offset)])
