"""Grows and prunes formulas towards a tolerance. It runs only when the user has given one.

The other strategies look for a law, and give up on forms that are merely close. A chain of this one
starts from their short formulas, from single terms or from rational functions, and keeps the best
few of each size. It edits each of those in turn, from the one that has most to show for its size.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import step
from eqseek.expression.formula import Formula
from eqseek.expression.ties import untied
from eqseek.kernels.evaluate import evaluate
from eqseek.kernels.least_squares import fit_formulas
from eqseek.search.context import PreparedProblem
from eqseek.search.strategies import STRATEGIES
from eqseek.search.strategies.approximation.moves import CandidateTerms, Editor, weight
from eqseek.search.strategies.approximation.rationals import JOINS, rationals
from eqseek.search.strategies.approximation.table import MOST_COLUMNS, TargetSample
from eqseek.selection.fit import Fit
from eqseek.selection.proposer import Problem, Proposal, Proposer, Snapshot, Task

SHARE = 40.0  # of the effort; the other strategies have about 10 between them
QUOTA, CHAIN_FITS = 300, 1500  # of a task and of a chain
FIT_EFFORT = 5  # of one of its fits on a block of rows, which takes many more steps than others'
FIRST_STEPS, MORE_STEPS, HOPE = 20, 100, 2.5  # the last is times the error that it must beat
KEPT = 3  # formulas of each size
PRICES = (0.08, 0.25)  # in the error's logarithm, for each node. A chain draws one
# Errors are root mean squares, in tolerances. Minimax may bring the first within the goal, and
# nearly always does the second. A formula may outgrow one that is within by so many nodes.
NEAR, WITHIN, OVERSHOOT = 0.85, 0.4, 4
EXCUSE = 1.5  # times the error, that one constant fewer is worth
ONWARD = 0.4  # of the price, in a chain that goes on from the best so far, where gains are smaller
SAME = 0.005  # errors that differ by this share are of one function
# A function of a simpler target, and that target.
_OUTERS = (
    ("u", "u"), ("u", "u"), ("exp(u)", "log(u)"), ("1/u", "1/u"), ("sqrt(u)", "u**2"),
    ("log(u)", "exp(u)"), ("tanh(u)", "log((1 + u)/(1 - u))/2"),
)  # fmt: skip


class Approximant(NamedTuple):
    error: float
    formula: Formula
    is_edited: bool = False

    def merit(self, price: float) -> float:
        return math.log(max(self.error, WITHIN / 2)) + price * weight(self.formula)


@dataclass(frozen=True)
class Chain:
    table: TargetSample
    terms: CandidateTerms
    price: float
    entries: tuple[Approximant, ...]
    bar: tuple[Approximant, ...]  # what the run already has
    fits: int = 0


class Approximation:
    def __init__(self, problem: PreparedProblem) -> None:
        self.problem, self.operators = problem, problem.operators

    def streams(self, evaluations: int) -> int:
        return 1

    def share(self, snapshot: Snapshot) -> float:
        return SHARE if len(self.problem.columns) else 0

    def quota(self, state: Chain | None, evaluations: int) -> int:
        return QUOTA

    def propose(self, task: Task) -> Proposal:
        rng, work, new = np.random.default_rng(task.seed), 0, list[Approximant]()
        chain, waiting = (task.state, []) if task.state else self._begin(task, rng)
        while work < task.quota:
            limit = self._limit(chain, task.snapshot.pick)
            if not waiting and (parent := _next_parent(chain, limit, rng)) is not None:
                editor = Editor(parent.formula, chain.table, self.operators)
                waiting = editor.edits(chain.terms, chain.price, rng)
                entries = (e._replace(is_edited=True) if e is parent else e for e in chain.entries)
                chain = replace(chain, entries=tuple(entries))
            elif not waiting:
                chain = replace(chain, fits=CHAIN_FITS)
                break
            formulas = [f for f in waiting if len(f) <= limit][: task.quota - work]
            chain, entered = self._enter(chain, formulas)
            work, waiting, new = work + max(len(formulas), 1), [], new + entered
        found = _harvest(new, chain)
        chain = replace(chain, bar=(*chain.bar, *found), fits=chain.fits + work)
        effort = work * FIT_EFFORT * len(chain.table.rows.data) + 50 * len(found)
        state = chain if chain.fits < CHAIN_FITS else None
        return Proposal(state, tuple(e.formula for e in found), max(work, 1), effort=effort)

    def _begin(self, task: Task, rng: np.random.Generator) -> tuple[Chain, list[Formula]]:
        """A chain, and the formulas that it starts from."""
        now, usable = task.snapshot, self.problem.columns
        columns = list(usable.frame(now.pick.formula.columns, rng, False).columns)[:MOST_COLUMNS]
        table = TargetSample.of(self.problem.data, columns, rng)
        terms = CandidateTerms.of(table.terms(self.operators, rng) or table.inputs, table)
        known = [untied(each) for each in (*now.leads, now.pick.formula)]
        bar = tuple(e for e in _fitted(known, table, FIRST_STEPS) if table.has_roots(e.formula))
        price = rng.uniform(*PRICES) * (ONWARD if task.turn % 4 == 3 else 1)
        chain = Chain(table, terms, price, (), bar)
        starts = self._starts(chain, task.turn, rng)
        return chain, [each for each in starts if each.operators <= self.operators]

    def _starts(self, chain: Chain, turn: int, rng: np.random.Generator) -> Iterator[Formula]:
        table, known = chain.table, [entry.formula for entry in chain.bar]
        kind, level = turn % 4, Formula.constant(float(np.median(table.y)) or 1.0)
        yield level
        known = known or [level]
        for each in table.inputs if len(table.roots) else ():
            yield step("v*u**w").compose(each, level, Formula.constant(0.5))
        if kind == 3:  # go on from the best so far
            yield from known
        elif kind == 1:
            short = [each for each in known if len(each) <= max(len(known[-1]) / 2, 9)] or [level]
            join = "u" if turn == 1 else str(rng.choice(list(JOINS)))
            texts = ["u", "u", "u", "u**2", "sqrt(u)", "log(u)", "1/u"][: 1 if turn == 1 else None]
            bases = [step(str(rng.choice(texts))).compose(each) for each in table.inputs]
            skeleton = short[rng.integers(len(short))]
            yield from rationals(table, bases, skeleton, join, self.problem.original.max_size)
        else:
            yield from _single_terms(chain, rng)
            short = [each for each in known if len(each) <= len(known[-1]) * 0.6]
            yield from [short[rng.integers(len(short))]] if short and kind else []

    def _limit(self, chain: Chain, pick: Fit) -> int:
        """The largest size worth trying. A chain's first task sees only a least-squares pick."""
        sizes = [len(each.formula) for each in (*chain.entries, *chain.bar) if each.error < WITHIN]
        sizes += [] if pick.nll else [len(pick.formula)]
        return min(min(sizes, default=10_000) + OVERSHOOT, self.problem.original.max_size)

    def _enter(self, chain: Chain, formulas: Sequence[Formula]) -> tuple[Chain, list[Approximant]]:
        """Fit them, and keep those that are among the best of their size."""
        entries, entered, most = list(chain.entries), [], self.problem.data.most_constants
        fitted = _fitted(
            [f for f in formulas if len(f.constants) <= most], chain.table, FIRST_STEPS
        )
        hopeful = [
            e.formula for e in fitted if _beaten(e._replace(error=e.error / HOPE), entries) < 2
        ]
        for entry in sorted(_fitted(hopeful, chain.table, MORE_STEPS), key=lambda e: e.error):
            size = len(entry.formula)
            is_copy = any(
                abs(entry.error - e.error) <= SAME * e.error and weight(e[1]) <= weight(entry[1])
                for e in entries
                if len(e.formula) <= size
            )
            if is_copy or _beaten(entry, entries) >= KEPT:
                continue
            if chain.table.is_sound(entry.formula, entry.error):
                entries.append(entry)
                entered.append(entry)
        entries = [e for e in entries if _beaten(e, entries) < 2 * KEPT] if entered else entries
        return replace(chain, entries=tuple(entries)), entered


def with_approximation(
    make: Callable[[Problem], Sequence[Proposer]], whole: Problem, view: Problem
) -> list[Proposer]:
    """It has no twins, on whose targets the tolerance would be another."""
    others, data = make(view), view.data
    if not whole.template and data.X.shape[1] == whole.data.X.shape[1]:
        data = replace(data, rules=replace(data.rules, shape=whole.data.rules.shape))
    own, place = Approximation(PreparedProblem(replace(view, data=data))), len(STRATEGIES)
    return [*others[:place], own, *others[place:]]


def _fitted(formulas: Sequence[Formula], table: TargetSample, steps: int) -> list[Approximant]:
    if not formulas:
        return []
    fitted, squares = fit_formulas(formulas, table.rows, steps)
    pairs = zip(squares.tolist(), fitted, strict=True)
    return [Approximant(math.sqrt(loss), formula) for loss, formula in pairs if loss < math.inf]


def _beaten(entry: Approximant, others: Sequence[Approximant]) -> int:
    """By how many that are closer, and no larger. Fewer constants excuse a larger error."""
    size, count = len(entry.formula.code), len(entry.formula.constants)
    return sum(
        other.error < entry.error * EXCUSE ** min(count - len(other.formula.constants), 0)
        for other in others
        if len(other.formula.code) <= size and other.error < entry.error
    )


def _next_parent(chain: Chain, limit: int, rng: np.random.Generator) -> Approximant | None:
    open_ = [e for e in chain.entries if not e.is_edited and len(e.formula) <= limit]
    return min(open_, key=lambda e: e.merit(chain.price) + 0.3 * rng.normal(), default=None)


def _harvest(new: Sequence[Approximant], chain: Chain) -> list[Approximant]:
    """Those that nothing beats; or, near the goal where minimax may reorder them, few do."""
    found: list[Approximant] = []
    for entry in sorted(new, key=lambda each: each.error):
        size = len(entry.formula)
        if any(e.error < WITHIN and len(e.formula) < size for e in (*chain.bar, *new)):
            continue
        is_near = entry.error < NEAR
        better = entry if is_near else entry._replace(error=1.1 * entry.error)
        found += [entry] * (_beaten(better, [*chain.bar, *found]) < (KEPT if is_near else 1))
    return found


def _single_terms(chain: Chain, rng: np.random.Generator) -> Iterator[Formula]:
    """A few terms, each fitted within a random outer function."""
    table, terms = chain.table, chain.terms
    outer, inner = _OUTERS[rng.integers(len(_OUTERS))]
    target = evaluate(step(inner), table.y[:, None])
    is_usable = np.isfinite(target)
    if is_usable.mean() < 0.9:
        outer, target, is_usable = "u", table.y, np.ones(len(target), bool)
    for k in rng.permutation(len(terms.formulas))[:6]:
        line = np.column_stack([terms.values[k], np.ones(len(target))])[is_usable]
        if np.isfinite(line).all():
            slope, offset = np.linalg.lstsq(line, target[is_usable], rcond=None)[0]
            parts = terms.formulas[k], Formula.constant(slope), Formula.constant(offset)
            yield step(outer).compose(step("v*u + w").compose(*parts))
