"""The proposer that evolves trees with monomial leaves. A stream is one episode after another."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.jit.chance import make_state
from eqseek.scoring.dataset import Dataset
from eqseek.scoring.proposer import Proposal, Task
from eqseek.search.conversion import to_formula
from eqseek.search.episodes import Episode, Episodes
from eqseek.search.evolution import CELL, HELD, Population, evolve, make_bench

# One stream runs alone at first, since it usually ends the run. Later there is a stream for each
# so many evaluations: more could keep more cores busy, but leave more episodes unfinished.
SOLO_WORK, STREAM_WORK, LEAST_STREAMS, MOST_STREAMS = 1500, 15_000, 6, 64
# A task's fits times its blocks of rows. Short tasks stop sooner; long ones spend less in Python.
TASK_WORK, LEAST_QUOTA, OPENING_QUOTA = 4000, 20, 250
EAGER_WORK = 8000  # until then, every task hands over what it has found
RIVALS, RIVAL_COST = 12, 5.0  # the most that a noisy episode hands over, and how far behind


@dataclass(frozen=True)
class Stream:
    episode: Episode | None
    first: bool = False


class MonomialSearch:
    def __init__(self, data: Dataset, operators: frozenset[str], max_size: int) -> None:
        self._episodes = Episodes(data, operators, max_size)

    def streams(self, evaluations: int) -> int:
        if not len(self._episodes.columns):
            return 0
        if evaluations < SOLO_WORK:
            return 1
        return min(max(evaluations // STREAM_WORK, LEAST_STREAMS), MOST_STREAMS)

    def start(self, stream: int, seed: int) -> Stream:
        return Stream(None, stream == 0)

    def quota(self, state: Stream, evaluations: int) -> int:
        most, episode = OPENING_QUOTA, state.episode
        if episode:
            most = max(min(TASK_WORK // len(episode.rows.data), episode.fits_left), OPENING_QUOTA)
        return max(min(evaluations // 2, most), LEAST_QUOTA)

    def propose(self, task: Task) -> Proposal:
        rng = np.random.default_rng(task.seed)
        before = task.state.episode or self._episodes.begin(task.standing, rng, task.state.first)
        population = Population(*(array.copy() for array in before.population))
        bench = make_bench(len(before.rows.data))
        evolve(population, before.space, before.rows, bench, make_state(task.seed), task.quota)
        episode = replace(before, population=population)
        # What a later episode's opening finds is soon overtaken, so it is not worth scoring.
        is_opening = task.standing.evaluations >= EAGER_WORK and not task.state.episode
        is_exact = population.entries["loss"].min() < episode.space["exact"][0]
        found = () if is_opening and episode.fits_left and not is_exact else _harvest(episode)
        return Proposal(Stream(episode if episode.fits_left else None), found, task.quota)


def _harvest(episode: Episode) -> tuple[Formula, ...]:
    """The best tree of each number of terms, if it is new and fits better than the shorter ones."""
    entries, found, least = episode.population.entries, [], np.inf
    leaders = entries["score"][:HELD].reshape(-1, CELL).argmin(axis=1) + np.arange(0, HELD, CELL)
    for k in leaders:
        found += [k] * bool(entries["loss"][k] < least)
        least = min(least, entries["loss"][k])
    if episode.is_noisy and not episode.fits_left:
        # A sample cannot tell close rivals apart, so they all go on to be judged on every row.
        scores = entries["score"][:HELD]
        close = np.flatnonzero(scores < scores.min() + RIVAL_COST * episode.space["price"][0])
        found += close[np.argsort(scores[close])][:RIVALS].tolist()
    new = [k for k in dict.fromkeys(found) if entries["new"][k]]
    entries["new"][new] = False
    return tuple(to_formula(episode.population.trees[k], episode.frame) for k in new)
