"""A network looks at the table, or at what a partial fit leaves of it, and writes skeletons.

They are fitted, and an episode of evolution starts from the best.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.assembly import Lift, variables
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.kernels.evaluate import evaluate
from eqseek.search.context import PreparedProblem, SearchContext
from eqseek.search.strategy import Opening, Strategy
from eqseek.selection.front import Front
from eqseek.selection.proposer import Problem, Snapshot
from eqseek.selection.scorer import Scorer

PARTIAL_SHARE = 0.25  # of turns that ask what to multiply a known formula by


class Guide(Strategy):
    SHARES = 6, 5, 0.5

    def share(self, snapshot: Snapshot) -> float:
        return super().share(snapshot) * self.problem.original.guide

    def open(self, context: SearchContext) -> Opening:
        from eqseek.search.guidance import ask_network  # which a plain fit does not load

        data, (partial,) = context.data, context.some_known(1)
        if partial.columns and context.turn and context.rng.random() < PARTIAL_SHARE:
            values, width = evaluate(partial, data.X), data.X.shape[1]
            if np.abs(values).min() > 1e-100 and np.isfinite(values).all():
                errors = context.noise.deviations(data, data.y) / np.abs(values)
                quotient = context.reduced(replace(data, y=data.y / values, sigma=errors))
                episode, effort = ask_network(quotient)
                lift = Lift.scaling(partial, width, variables(width))
                return Opening(replace(episode, lift=lift), effort=effort)
        episode, effort = ask_network(context)
        return Opening(episode, effort=effort)


@cache
@np.errstate(all="ignore")
def load_guide() -> None:
    """Ask it once, which loads its weights and loads or compiles its kernels."""
    from eqseek.search.guidance import ask_network

    x = np.arange(1.0, 9.0)
    problem = Problem(Dataset.build(x[:, None], x), DEFAULT_OPERATORS, 20)
    baseline = Front(Scorer(problem.data), problem.operators, problem.max_size).baseline
    now, rng = Snapshot((baseline,), baseline, "approximate", 0, ()), np.random.default_rng(0)
    ask_network(SearchContext.of(PreparedProblem(problem), now, 0, rng))
