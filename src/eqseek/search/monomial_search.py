"""The proposer that evolves trees with monomial leaves.

Each stream runs one episode after another. An episode has its own rows, loss and limit on terms,
so that what traps one does not trap the next.
"""

from __future__ import annotations

import json, os
from dataclasses import dataclass, replace

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.jit.chance import make_state
from eqseek.kernels.least_squares import WEIGHT, TARGET, Rows
from eqseek.scoring.dataset import Array, Dataset
from eqseek.scoring.noise import Noise
from eqseek.scoring.proposer import Proposal, Standing, Task
from eqseek.scoring.rounding import Format
from eqseek.search.conversion import to_formula, to_tree
from eqseek.search.evolution import CELL, HELD, MOST_TERMS, Population, evolve, make_bench, make_population
from eqseek.search.frame import Frame, origin
from eqseek.search.space import make_space
from eqseek.search.tree import TERM, WIDTH, make_trees

K = dict(hope=1e-3, bend=3, motif=0.4, free_new=0.4, grow=0.65, none=0.45, half=0.75, deep=0.05, best=0.2, haste=8, admit=2, length=400, seeded=0.25, price=0.12, rows=64, rel=0.7, caps=[3,4,4,5,5,6,7,9], floors=[1e-3,1e-4,1e-5,1e-7], pat=0.5, big=[128,256,512])
K.update(json.loads(os.environ.get("K", "{}")))


@dataclass(frozen=True)
class Episode:
    frame: Frame
    rows: Rows
    space: Array
    population: Population
    length: int


@dataclass(frozen=True)
class Stream:
    episode: Episode | None
    first: bool = False


class MonomialSearch:
    def __init__(self, data: Dataset, operators: frozenset[str], max_size: int) -> None:
        self.data, self.space = data, make_space(operators)
        self.most_terms = min(MOST_TERMS, (max_size + 1) // 2, max(len(data) - 2, 1))
        varying = np.flatnonzero(data.lowest < data.highest)
        distinct = {data.X[:, j].tobytes(): j for j in varying[::-1]}
        self.columns = np.sort(list(distinct.values()))
        self.noises = Noise.candidates(data)
        self.format = Format.of(data.y)

    def streams(self, evaluations: int) -> int:
        if not len(self.columns):
            return 0
        return 1 if evaluations < 1500 else 4 if evaluations < 100_000 else 8

    def start(self, stream: int, seed: int) -> Stream:
        return Stream(None, stream == 0)

    def quota(self, state: Stream, evaluations: int) -> int:
        blocks = len(state.episode.rows.data) if state.episode else 16
        return max(min(evaluations // 2, 4000 // blocks), 20)

    def propose(self, task: Task) -> Proposal:
        rng = np.random.default_rng(task.seed)
        episode = task.state.episode or self._begin(task.standing, rng, task.state.first)
        population = Population(*(array.copy() for array in episode.population))
        bench = make_bench(len(episode.rows.data))
        evolve(population, episode.space, episode.rows, bench, make_state(task.seed), task.quota)
        status = population.status[0]
        over = status["fits"] >= max(episode.length, status["gained"] + K["pat"] * episode.length)
        state = Stream(None if over else replace(episode, population=population))
        return Proposal(state, self._harvest(population, episode.frame), task.quota)

    def _harvest(self, population: Population, frame: Frame) -> tuple[Formula, ...]:
        entries, found, least = population.entries, [], np.inf
        leaders = entries["score"][:HELD].reshape(-1, CELL).argmin(axis=1) + np.arange(0, HELD, CELL)
        for k in leaders:
            loss = entries["loss"][k]
            if loss < least and entries["new"][k]:
                found.append(to_formula(population.trees[k], frame))
                entries["new"][k] = False
            least = min(least, loss)
        return tuple(found)

    def _begin(self, standing: Standing, rng: np.random.Generator, first: bool) -> Episode:
        data, columns = self.data, self.columns
        if len(columns) > WIDTH:
            columns = np.sort(rng.choice(columns, WIDTH, replace=False))
        low, high = data.lowest[columns], data.highest[columns]
        narrow = (high - low < 0.02 * np.abs(low)) & (rng.random() < 0.5)
        shifts = np.array([origin(a, b) if n else 0.0 for a, b, n in zip(low, high, narrow, strict=True)])
        frame = Frame.of(data, columns, shifts)
        settled = standing.verdict == "noise-level"
        count = int(rng.choice(K["big"])) if settled else K["rows"] * (1 if first else int(rng.choice([1, 1, 1, 2])))
        sample = data.take(rng.permutation(len(data))[:count])
        if settled:
            noise = standing.pick.noise
        else:
            noise = self.noises[-1 if first or rng.random() < K["rel"] else 0]
            if noise.kind == "relative" and not first and rng.random() < 0.5:
                noise = Noise("relative", float(np.quantile(np.abs(data.y[data.y != 0]), rng.choice([0.1, 0.5]))))
        features = frame.features(sample.X)
        rows = noise.rows(sample, features, frame.unit)
        weights = rows.goal[:, WEIGHT]
        mean = np.sum(rows.goal[:, TARGET] * weights**2) / np.sum(weights**2)
        spread = np.sqrt(np.sum(((rows.goal[:, TARGET] - mean) * weights) ** 2)) or 1.0
        weights /= spread
        space = self.space.copy()
        d = len(columns)
        space["columns"], space["signed"], space["zeros"] = d, frame.signed, frame.zeros
        space["units"][0, :d] = frame.units
        seeds = self._seeds(frame, features, sample.y / frame.unit, rows)
        most = 4 if first else int(rng.choice(K["caps"]))
        if not first and rng.random() < (0.5 if settled else K["seeded"]):
            fit = standing.pick if rng.random() < 0.5 else standing.front[rng.integers(len(standing.front))]
            tree = to_tree(fit.formula, frame)
            if tree is not None:
                seeds = np.concatenate([tree[None], seeds])
                most = max(most, len(fit.formula.constants) + 3)
        if standing.verdict == "exact":
            most = min(most, max(2, len(standing.pick.formula) // 3))
        space["most_terms"] = most = min(most, self.most_terms)
        space["price"] = 6 / len(sample) if settled else max(K["price"], 4 / len(sample))
        space["floor"] = 1e-30 if settled else rng.choice(K["floors"])
        error = self.format.error(sample.y) / noise.deviations(sample, sample.y)
        space["exact"] = 30 * np.sum(error**2) / spread**2 if self.format.digits > 3 or self.format.single else 1e-27
        space["exact"] = np.clip(space["exact"], 1e-27, 1e-9)
        space["knobs"][0, :11] = [K[k] for k in ("free_new", "grow", "none", "half", "deep", "best", "haste", "admit", "motif", "bend", "hope")]
        return Episode(frame, rows, space, make_population(seeds), K["length"] * most)

    def _seeds(self, frame: Frame, features: Array, y: Array, rows: Rows) -> Array:
        d = len(frame.columns)
        trees = make_trees(3)
        trees["op"][:, 1 : d + 2] = TERM
        # the best monomial
        masks = np.arange(1 << d)
        masks = masks[masks & ~frame.signed == 0]
        negative = (features[:, :d] < 0) @ (1 << np.arange(d))
        agreement = (1 - 2.0 * (np.bitwise_count(masks[:, None] & negative) & 1)) @ np.sign(y)
        best = np.abs(agreement).argmax()
        usable = (y != 0) & (features[:, :d] != 0).all(axis=1)
        design = np.column_stack([np.ones(len(y)), features[:, d:]])[usable]
        solution = np.linalg.lstsq(design, np.log(np.abs(y[usable])), rcond=None)[0]
        m = trees[2, 1]
        m["value"], m["odd"], m["free"] = np.copysign(np.exp(solution[0]), agreement[best]), masks[best], (1 << d) - 1
        m["exponents"][:d] = solution[1:]
        trees["end"][2, 0] = trees["end"][1, 0] = 2
        trees["value"][1, 1] = np.median(y) or 1.0
        trees["end"][0, 0] = d + 2
        trees["value"][0, 1 : d + 2] = np.linalg.lstsq(np.column_stack([features[:, :d], np.ones(len(y))]), y, rcond=None)[0]
        trees["exponents"][0, 1 : d + 1] = np.eye(WIDTH)[:d]
        trees["odd"][0, 1 : d + 1] = frame.signed & 1 << np.arange(d)
        return trees
