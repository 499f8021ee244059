"""Lets units prune the search, by Buckingham's theorem.

If its constants are pure numbers, a law is a product of columns that has the target's unit, times
a function of products that have none. Those are fewer than the columns, so each proposer gets a
twin that searches among them. The proposer itself stays, for laws with dimensional constants.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.data.dataset import SIZES, Array
from eqseek.expression.assembly import Lift, monomial, variables
from eqseek.expression.dimensions import ZERO
from eqseek.expression.formula import Formula
from eqseek.expression.names import unnamed
from eqseek.expression.units import Units
from eqseek.kernels.evaluate import evaluate
from eqseek.model.model import Model
from eqseek.objectives import objectives_for
from eqseek.objectives.objective import Objective
from eqseek.search.subproblems.delegate import Make
from eqseek.selection.fit import Fit
from eqseek.selection.proposer import Problem, Proposal, Proposer, Snapshot, Task

MOST_CHOICES = 500  # of repeating columns, that are compared
BASES = 3  # a law is short in some bases only, so several are searched
FRACTION_COST = 4.0
# A twin's effort against its proposer's, and the same once dimensional constants give a good fit.
SHARE, LEAST_SHARE = 2.0, 0.4


class Basis(NamedTuple):
    """Exponents of the columns."""

    groups: Array  # a line for each dimensionless product
    scale: Array  # the product that has the target's unit
    own: list[int]  # the column that each group alone holds


def find_bases(units: Units, usable: Array) -> list[Basis]:
    """From the simplest. There are none if no product of the columns has the target's unit.

    A column of unknown unit counts as a pure number. Only `usable` ones may repeat.
    """
    lines, target = np.nan_to_num(units.dimensions[:-1]), np.nan_to_num(units.dimensions[-1])
    rank, found = np.linalg.matrix_rank(lines), []
    candidates = np.flatnonzero(lines.any(axis=1) & usable).tolist()
    for chosen in map(list, islice(combinations(candidates, rank), MOST_CHOICES)):
        wanted = np.vstack([lines, target])
        exponents = np.zeros((len(wanted), len(lines)))
        exponents[:, chosen] = np.round(np.linalg.lstsq(lines[chosen].T, wanted.T)[0].T * 60) / 60
        if np.all(np.abs(exponents @ lines - wanted) < ZERO):
            own = [k for k in range(len(lines)) if k not in chosen]
            found.append(Basis((np.eye(len(lines)) - exponents[:-1])[own], exponents[-1], own))

    def cost(basis: Basis) -> float:
        exponents = np.vstack([basis.groups, basis.scale / 2])
        fractions = np.count_nonzero(np.vstack([basis.groups, basis.scale]) % 1)
        return float(np.abs(exponents).sum() + FRACTION_COST * fractions)

    return sorted(found, key=cost)


def with_twins(make: Make, problem: Problem) -> Sequence[Proposer]:
    """The proposers for a table. Where it has units, each has its twin."""
    units, plain = problem.data.rules.units, make(problem)
    if units is None or not units.texts[-1]:
        return plain
    bases = find_bases(units, np.asarray(problem.data.X.all(axis=0)))
    reduced = (DimensionlessTwin.of(b, problem, make) for b in bases if len(b.own) < len(b.scale))
    views = list(islice(filter(None, reduced), BASES))
    if not views:
        return plain
    # The schedule starts them in this order, so neither kind of law waits for all of the other.
    return [
        each for k, own in enumerate(plain) for each in (Twin(views, k, problem.data.rules), own)
    ]


class DimensionlessTwin(NamedTuple):
    """The proposers for a table of other columns, and the ways to and from its formulas."""

    proposers: Sequence[Proposer]
    lift: Lift
    lower: Lift
    noises: tuple[Objective, ...]

    @staticmethod
    def of(basis: Basis, problem: Problem, make: Make) -> DimensionlessTwin | None:
        data, columns = problem.data, variables(len(basis.scale))
        scale, *groups = (monomial(columns, line.tolist()) for line in (basis.scale, *basis.groups))
        scales = evaluate(scale, data.X)
        # With no group, the law is the scale itself, and any column serves to find its factor.
        X = np.column_stack([evaluate(each, data.X) for each in groups or [Formula.variable(0)]])
        y, sigma = data.y / scales, None if data.sigma is None else data.sigma / np.abs(scales)
        if not (np.isfinite(X).all() and SIZES[0] < np.abs(y).max() < SIZES[1]):
            return None
        reduced = replace(
            data, X=X, y=y, sigma=sigma, columns=unnamed(X.shape[1]), rules=Rules(catalogue=False)
        )
        inverse = [  # each column over the groups, where the repeating ones are one
            Formula.variable(basis.own.index(k)) if k in basis.own else Formula.number(1)
            for k in range(len(basis.scale))
        ]
        lift = Lift.scaling(scale, len(columns), groups or [Formula.number(1)])
        lower = Lift(Formula.variable(0), 0, tuple(inverse))
        return DimensionlessTwin(
            make(replace(problem, data=reduced)), lift, lower, objectives_for(reduced)
        )

    def reduce(self, fit: Fit) -> Fit:
        alike = (each for each in self.noises if type(each) is type(fit.objective))
        model = Model(self.lower(fit.formula))
        return replace(fit, model=model, objective=next(alike, self.noises[0]))


class Twin:
    """Its chains take the bases in turn. A state is a basis's place, and its proposer's state."""

    def __init__(self, views: list[DimensionlessTwin], kind: int, rules: Rules) -> None:
        self._rules = rules
        self._views, self._proposers = views, [view.proposers[kind] for view in views]

    def streams(self, evaluations: int) -> int:
        return self._proposers[0].streams(evaluations)

    def share(self, snapshot: Snapshot) -> float:
        share = SHARE
        if snapshot.verdict in ("exact", "noise-level") and self._rules.cost(snapshot.pick.formula):
            share = LEAST_SHARE
        return share * self._proposers[0].share(snapshot)

    def quota(self, state: tuple[int, Any] | None, evaluations: int) -> int:
        place, own = state or (0, None)
        return self._proposers[place].quota(own, evaluations)

    def propose(self, task: Task) -> Proposal:
        turn, place = divmod(task.turn, len(self._views))
        place, state = task.state or (place, None)
        view, now = self._views[place], task.snapshot
        leads = tuple(map(view.lower, now.leads))
        front, pick = tuple(map(view.reduce, now.front)), view.reduce(now.pick)
        now = replace(now, front=front, pick=pick, leads=leads)
        proposal = self._proposers[place].propose(
            replace(task, state=state, snapshot=now, turn=turn)
        )
        state = None if proposal.state is None else (place, proposal.state)
        lifted = tuple(view.lift(each) for each in proposal.candidates if isinstance(each, Formula))
        return replace(proposal, state=state, candidates=lifted)
