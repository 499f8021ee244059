"""Lets proposers that know only least squares serve any objective, and any kind of model.

Each chain of tasks is set a *view*: a plain table whose answer would help, such as the rows under
IRLS weights, one group alone, or the target of one unknown function. Its candidates are lifted to
the whole problem, and meet all others on the one front.
"""

from __future__ import annotations

from collections.abc import Sequence

from eqseek.model.model import Candidate
from eqseek.objectives import objectives_for
from eqseek.objectives.binomial import Binomial
from eqseek.search.subproblems.borrowed import Borrowed
from eqseek.search.subproblems.delegate import Delegate, Make, SubproblemCache
from eqseek.search.subproblems.functions import FunctionViews
from eqseek.search.subproblems.groups import Experiments
from eqseek.search.subproblems.log_odds import LOGISTIC, Proportions
from eqseek.search.subproblems.views import Views
from eqseek.selection.proposer import Problem, Proposer


def views_of(problem: Problem) -> Views | None:
    """None if the problem is plain already."""
    if problem.template:
        return FunctionViews(problem, problem.template)
    if problem.data.category_columns:
        from eqseek.search.subproblems.categories import CategoryViews

        return CategoryViews(problem)
    if problem.borrowed:
        return Borrowed(problem)
    if len(problem.data.labels) > 1:
        return Experiments(problem)
    if isinstance(objectives_for(problem.data)[0], Binomial) and problem.operators >= LOGISTIC:
        return Proportions(problem)
    return None if objectives_for(problem.data)[0].is_least_squares else Views(problem)


def openings(problem: Problem) -> list[Candidate]:
    """Candidates to offer before any task."""
    views = views_of(problem) if problem.data.category_columns else None
    return views.openings() if views else []


def with_views(make: Make, problem: Problem) -> Sequence[Proposer]:
    if (views := views_of(problem)) is None:
        return make(problem)
    poser = SubproblemCache(views, make)
    return [Delegate(poser, kind) for kind in range(len(poser.first.proposers))]
