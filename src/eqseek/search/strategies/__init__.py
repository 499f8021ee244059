"""The search's strategies. A new one is a file here, and an entry in STRATEGIES."""

from __future__ import annotations

from collections.abc import Callable

from eqseek.search.context import PreparedProblem
from eqseek.search.strategies.additive import Additive
from eqseek.search.strategies.exchanges import Exchanges
from eqseek.search.strategies.fresh import Fresh
from eqseek.search.strategies.guide import Guide
from eqseek.search.strategies.phases import Phases
from eqseek.search.strategies.ratios import Ratios
from eqseek.search.strategies.reduction import Reduction
from eqseek.search.strategies.refinement import Refinement
from eqseek.search.strategies.regimes import Regimes
from eqseek.search.strategies.scans import Scans
from eqseek.search.strategies.sparse import Sparse
from eqseek.search.strategies.standard import Standard
from eqseek.search.strategies.terms import Terms
from eqseek.search.strategies.ties import Ties
from eqseek.search.strategies.weak_terms import WeakTerms
from eqseek.selection.proposer import Problem, Proposer

STRATEGIES: tuple[Callable[[PreparedProblem], Proposer], ...] = (
    Standard, Fresh, Regimes, Ratios, Reduction, Sparse, Guide, Refinement, Scans, Additive, Ties,
    Terms, Phases, WeakTerms, Exchanges,
)  # fmt: skip


def make_strategies(original: Problem) -> list[Proposer]:
    problem = PreparedProblem(original)
    return [strategy(problem) for strategy in STRATEGIES]
