"""The search for a system of differential equations."""

from __future__ import annotations

import time

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.options import Found, SearchOptions
from eqseek.dynamics.search.driver import Search
from eqseek.dynamics.search.thinning import thinned
from eqseek.dynamics.search.unknowns import Rates
from eqseek.run.executors.blas import one_blas_thread
from eqseek.run.executors.choice import make_executor
from eqseek.run.settings import Settings


@np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
def search_systems(courses: TimeCourses, options: SearchOptions, template: None = None) -> Found:
    began = time.monotonic()
    courses = thinned(courses)
    unknowns = Rates(courses, options.operators, [Rules()] * len(courses.states))
    settings = Settings(jobs=options.n_jobs)
    with one_blas_thread(), make_executor(settings, None, lambda: time.monotonic() - began) as pool:
        return Search(courses, unknowns, options, began).run(pool)
