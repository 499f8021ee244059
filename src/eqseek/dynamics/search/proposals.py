"""The tasks that propose equations for one regression. Each is a pure function.

The stepwise search goes over monomials, or over a whole library. `search_freely` sets the plain
search's strategies to work on a table of estimated rates, and judges all that they propose on the
regression itself.
"""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.dynamics.search.assembly import holders, leaders, polynomials, promising
from eqseek.dynamics.search.expansion import terms_of
from eqseek.dynamics.search.library import RateLibrary
from eqseek.dynamics.search.prices import Prices
from eqseek.dynamics.search.projection import LinearProblem
from eqseek.dynamics.search.stepwise import RatePool, RateSearch, ScoredRate
from eqseek.dynamics.search.terms import TermSum, form_of
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.operators import DEFAULT_OPERATORS, PIECEWISE
from eqseek.result.record import DEFAULT_ENGINE
from eqseek.run.executors.base import Executor
from eqseek.run.scheduler import Scheduler
from eqseek.run.state import SearchState
from eqseek.run.tasks import Searcher, Workers
from eqseek.selection.proposer import Problem
from eqseek.selection.scorer import Scorer

HOLDING = 30.0  # nats behind the best, within which a term may yet pay for itself by being shared
WEIGHT_RANGE = 30.0  # of a table's deviations, to either side of their median
JUDGING = 0.2  # of a task's time: what is kept for judging the plain proposers' formulas
PRUNED = 6  # of the proposers' best, which lose their terms one by one


class Assignment(NamedTuple):
    regression: LinearProblem
    prices: Prices
    others: tuple[TermSum, ...]  # the rest of the system
    seeds: tuple[TermSum, ...]  # the best so far
    max_size: int
    work: int  # in fits
    seconds: float
    seed: int
    depth: int  # how far down the ranking equations are returned


class Proposed(NamedTuple):
    ranked: list[ScoredRate]  # the best first
    work: int


def search_monomials(context: object, task: Assignment) -> Proposed:
    return search_library(context, task, is_rich=False)


def search_library(_: object, task: Assignment, is_rich: bool = True) -> Proposed:
    deadline = time.monotonic() + task.seconds
    pool = RatePool(task.regression, task.prices, task.others)
    lent = (term.factor for each in (*task.others, *task.seeds[:1]) for term in each.terms)
    factors = list(dict.fromkeys(filter(None, lent)))
    library = RateLibrary(task.regression, task.prices, pool.known, factors, is_rich)
    RateSearch(pool, library).run(task.seeds, task.work, deadline)
    return Proposed(_kept(pool, task), max(pool.work, 1))


def search_freely(_: object, task: Assignment) -> Proposed:
    deadline, prices = time.monotonic() + task.seconds, task.prices
    seeds = [each.formula for each in task.seeds]
    columns = sorted({*prices.columns, *(column for each in seeds for column in each.columns)})
    try:
        data = _table(task.regression, prices, columns)
        own = [each.with_columns({column: k for k, column in enumerate(columns)}) for each in seeds]
        formulas, work = _propose(data, own, task, time.monotonic() + (1 - JUDGING) * task.seconds)
    except InputError:  # the estimated rates overflow, or there is no column to read
        return Proposed([], 1)
    pool = RatePool(task.regression, prices, task.others)
    for formula in takewhile(lambda _: time.monotonic() < deadline, formulas):
        lifted = formula.with_columns(dict(enumerate(columns)))
        pool.fit(terms_of(lifted, task.regression.X, prices.width), promise=0.0)
    for scored in takewhile(lambda _: time.monotonic() < deadline, pool.ranked()[:PRUNED]):
        pool.snap(scored)
        pool.prune(scored)
    return Proposed(_kept(pool, task), max(work, 1))


def _table(regression: LinearProblem, prices: Prices, columns: list[int]) -> Dataset:
    shares = regression.deviations / np.median(regression.deviations)
    weights = shares.clip(1 / WEIGHT_RANGE, WEIGHT_RANGE) ** -2
    data = Dataset.build(regression.X[:, columns], regression.values, weights=weights)
    units = prices.rules.units
    return replace(data, rules=replace(prices.rules, units=units and units.select(columns)))


def _propose(
    data: Dataset, seeds: list[Formula], task: Assignment, deadline: float
) -> tuple[list[Formula], int]:
    """What a plain search of the table has on its front and among its leads."""
    operators = task.prices.operators
    if operators == DEFAULT_OPERATORS:  # a jump would only follow the estimated rates' errors
        operators -= PIECEWISE
    state = SearchState(operators, task.max_size, ())
    state.open(Scorer(data), seeds, 0)
    searcher = Searcher(
        DEFAULT_ENGINE, Problem(data, operators, task.max_size), state.front.assessor
    )
    scheduler, found = Scheduler(len(searcher.proposers), task.seed), dict[Formula, None]()
    proposals = partial(scheduler.proposals, searcher.proposers, lambda: state.snapshot, task.work)
    for proposal in proposals(Workers(Executor(searcher)).propose):
        state.merge(proposal)
        found |= dict.fromkeys(state.front.leads)
        if time.monotonic() > deadline:
            break
    else:
        state.front.settle(is_hasty=True)
    admitted = [fit.formula for fit in state.front.admitted.values()]
    return [*admitted, *found], state.snapshot.evaluations


def _kept(pool: RatePool, task: Assignment) -> list[ScoredRate]:
    """Those that a system may use, from the best."""
    size, max_size = pool.prices.rules.functions.size, task.max_size
    ranked = [
        each
        for each in pool.ranked()
        if sum(len(form_of(term.shape)) + 3 for term in each.equation.terms) <= max_size
        or size(each.equation.formula) <= max_size
    ]
    if not ranked:
        return []
    near = [each for each in ranked if each.length < ranked[0].length + HOLDING]
    plain = polynomials(ranked)
    kept = [
        *promising(ranked, task.depth),
        *leaders(plain),
        *(each for each, _, _ in holders(near).values()),
    ]
    return sorted(dict.fromkeys(kept), key=lambda each: each.length)
