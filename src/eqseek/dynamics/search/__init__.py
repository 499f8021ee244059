"""The search for a system of differential equations.

Equations are proposed one at a time, on a regression that is quick to fit (`weak_form`,
`proposals`). Whole systems are then integrated and ranked (`judge`, `ranking`). `driver` alternates
the two.
"""

from __future__ import annotations

import time
from functools import cache

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.options import Found, SearchOptions
from eqseek.dynamics.search.driver import Search
from eqseek.dynamics.search.functions import UnknownFunctions
from eqseek.dynamics.search.ranking import Budget
from eqseek.dynamics.search.thinning import thinned
from eqseek.dynamics.search.unknowns import Rates, Unknowns
from eqseek.dynamics.templates import SystemTemplate
from eqseek.errors import InputError
from eqseek.expression.definitions import functions_of
from eqseek.result.record import DEFAULT_ENGINE
from eqseek.run.driver import load_kernels
from eqseek.run.executors.blas import one_blas_thread
from eqseek.run.executors.choice import make_executor
from eqseek.run.settings import Settings


@np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
def search_systems(
    courses: TimeCourses, options: SearchOptions, template: SystemTemplate | None = None
) -> Found:
    """The rates of all the states; or else the unknown functions of a template."""
    began = time.monotonic()
    budget, courses = Budget(options, began + options.seconds), thinned(courses)
    unknowns, settings = _unknowns(courses, options, template), Settings(jobs=options.n_jobs)
    executor = make_executor(settings, None, lambda: time.monotonic() - began, warm_up=load_search)
    with one_blas_thread(), executor:
        found = Search(courses, unknowns, executor, budget).run()
    if not found.ranked:
        raise InputError(
            "no system that the operators and units allow can be integrated over these rows; "
            "allow more operators, or look for wild values"
        )
    return found


def _unknowns(
    courses: TimeCourses, options: SearchOptions, template: SystemTemplate | None
) -> Unknowns:
    functions, units = functions_of(options.operators), options.units
    if template:
        return UnknownFunctions(
            courses, template, options.operators, Rules(functions=functions), units
        )
    rules = [
        Rules(
            units=units.of_rate(state) if units else None,
            pure_constants=bool(units and units.pure_constants),
            functions=functions,
        )
        for state in range(len(courses.states))
    ]
    return Rates(courses, options.operators, rules)


@cache
def load_search() -> None:
    """Load or compile every kernel, by making a tiny search, so that no clock counts it."""
    load_kernels(DEFAULT_ENGINE)
    t = np.arange(8.0)
    search_systems(TimeCourses.build(t**2, t), SearchOptions(max_evaluations=1))
