"""Local moves that a regression cannot judge: add a monomial, or change one power of a term.

Where the rows do not resolve a fast transient, or a state is slaved to the others, the weak form
says little. These neighbours are therefore integrated whatever it thinks of them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from eqseek.data.dataset import Array
from eqseek.dynamics.search.assembly import with_equations
from eqseek.dynamics.search.judge import SystemScorer
from eqseek.dynamics.search.library import monomials
from eqseek.dynamics.search.terms import Term, TermSum, times
from eqseek.dynamics.search.unknowns import Equations
from eqseek.kernels.evaluate import evaluate, evaluate_all

MOST_ADDED = 6  # of the cheapest monomials, to each equation
MOST_QUADRATIC = 30  # constants of a system that has every term of the second degree
RIDGE = 1e-4  # of a term's size: keeps terms that the trajectory cannot tell apart from cancelling


def exchanges(equations: Equations, judge: SystemScorer) -> Iterator[Equations]:
    for k, (equation, prices) in enumerate(zip(equations, judge.prices, strict=True)):
        terms = equation.merged.terms
        new = (Term(each) for each in sorted(monomials(prices.columns, 2), key=prices.of_monomial))
        options = [(*terms, term) for term in new if term not in terms][:MOST_ADDED]
        for place, term in enumerate(terms):
            steps = [((column, 1),) for column in prices.columns]
            steps += [((column, -np.sign(power).item()),) for column, power in term.powers]
            changed = (Term(times(term.powers, step), term.factor) for step in steps)
            options += [(*terms[:place], each, *terms[place + 1 :]) for each in changed]
        for option in options:
            if found := imitation(equation, list(dict.fromkeys(option)), judge.tables[k][0]):
                yield with_equations(equations, {k: found})


def quadratic(equations: Equations, judge: SystemScorer) -> Equations | None:
    """The nearest system with every term of the second degree; None if that is too large."""
    terms = [list(map(Term, monomials(prices.columns, 2))) for prices in judge.prices]
    if sum(map(len, terms)) > min(MOST_QUADRATIC, judge.shooting.courses.count / 3):
        return None
    found = list(map(imitation, equations, terms, (X for X, _ in judge.tables)))
    return None if None in found else tuple(filter(None, found))


def imitation(equation: TermSum, terms: Sequence[Term], X: Array) -> TermSum | None:
    """The sum of these terms that comes nearest to an equation, on some rows."""
    lines = evaluate_all([term.formula for term in terms], X)
    sizes, target = np.linalg.norm(lines, axis=1), evaluate(equation.formula, X)
    if not (
        np.isfinite(sizes).all() and sizes.all() and np.isfinite(target).all() and target.any()
    ):
        return None
    lines = lines / sizes[:, None]
    shares = np.linalg.solve(lines @ lines.T + RIDGE**2 * np.eye(len(terms)), lines @ target)
    shares[shares == 0] = RIDGE**2 * np.linalg.norm(target)
    return TermSum(tuple(terms), tuple((shares / sizes).tolist()))
