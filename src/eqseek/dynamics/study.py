"""From time courses and all that the user knows to a result. Both interfaces call this."""

from __future__ import annotations

import logging
import math
import threading
import time
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from eqseek.data.time_axis import TimeAxis
from eqseek.dynamics.blunders import Spikes, stacking_cautions
from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.finish import finish, finishing_seconds, settle
from eqseek.dynamics.fit import Ranked, SystemFit
from eqseek.dynamics.multistart import explore
from eqseek.dynamics.options import Found, Leads, SearchOptions
from eqseek.dynamics.progress import Observer, SystemProgress
from eqseek.dynamics.record import Equations, SystemResult
from eqseek.dynamics.set_starts import with_set_starts
from eqseek.dynamics.shooting import LOOSE, Shooting
from eqseek.dynamics.system import System
from eqseek.dynamics.templates import SystemTemplate, read_system
from eqseek.dynamics.units import SystemUnits
from eqseek.errors import InputError
from eqseek.expression.definitions import functions_of
from eqseek.expression.formula import Formula
from eqseek.expression.names import symbols_for
from eqseek.result.derived import check_syntax
from eqseek.result.record import Result
from eqseek.run.clock import LEAST_SHARE
from eqseek.run.compiling import announcing_compiles, warming_up
from eqseek.run.executors.blas import one_blas_thread
from eqseek.run.settings import Settings
from eqseek.selection.description_length import constants_cost, structure_cost

LEAST_TO_SEARCH = 8  # distinct times
NOISES = ("auto", "additive", "relative")


@dataclass(frozen=True)
class Measurements:
    """Time courses of order 1, and how they were given."""

    courses: TimeCourses
    columns: tuple[str, ...]  # the states and the inputs, in the user's order
    axis: TimeAxis | None = None  # if the times were dates
    roles: dict[str, str] = field(default_factory=dict)  # the column of the groups


@np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
def study(
    given: Measurements,
    settings: Settings,
    order: int = 1,
    observe: Observer | None = None,
    stop: threading.Event | None = None,
    spent: float = 0.0,
    leads: Leads | None = None,
) -> SystemResult:
    """Fit the template or search for the equations. `spent` is of the time limit, already."""
    known, stop, leads = settings.knowledge, stop or threading.Event(), leads or Leads()
    is_fresh = not leads.systems
    settings = replace(settings, seed=settings.draw_seed())
    courses, template = _prepare(given.courses, settings, order)
    units = SystemUnits.of(
        courses, known.units, known.pure_constants, given.axis.unit if given.axis else ""
    )
    is_search = template is None or bool(template.whole.calls)
    if is_search and len(courses) < LEAST_TO_SEARCH:
        raise InputError(
            f"too few rows ({len(courses)} distinct times) to find equations: it takes at least "
            f"{LEAST_TO_SEARCH}, and about 15 to be reliable; measure more, or give a template"
        )
    if template and units and not is_search and not units.allows(template.form):
        raise InputError(
            "the template's units are wrong: each term of a rate must be in its state's unit, "
            "divided by that of time; check the units, or add a constant"
        )
    load_kernels(is_search, settings.threads)
    began = time.monotonic() - spent
    deadline = began + settings.seconds
    seconds = max(
        settings.seconds - spent - finishing_seconds(courses), LEAST_SHARE * settings.seconds
    )
    spikes = Spikes.of(courses, settings.keep_outliers)
    courses = spikes.cleaned
    with one_blas_thread(), announcing_compiles():
        if template and not is_search:
            courses, found = _fit_given(courses, template.form, template.started, seconds, stop)
        else:
            options = SearchOptions(
                seconds=seconds, max_evaluations=settings.max_evaluations,
                seed=settings.draw_seed(), operators=settings.allowed_operators,
                max_size=settings.size_limit, n_jobs=settings.threads, units=units, stop=stop,
                leads=leads,
            )  # fmt: skip
            found = _search(courses, options, template, observe)
            if stop.is_set():
                deadline = min(deadline, time.monotonic() + finishing_seconds(courses))
        result = _result(given, courses, spikes, found, settings, units, not is_search, deadline)
    replayable = result.record.replayable and is_fresh
    record = replace(result.record, seconds=time.monotonic() - began, replayable=replayable)
    return replace(
        result, record=record, order=order, start_time=template.start_time if template else None
    )


def _prepare(
    courses: TimeCourses, settings: Settings, order: int
) -> tuple[TimeCourses, SystemTemplate | None]:
    known = settings.knowledge
    for what in ("checkpoint", "cluster"):
        if getattr(settings, what) is not None:
            raise InputError(
                f"a search for equations takes no {what}; leave it out, and use n_jobs"
            )
    if known.noise not in NOISES:
        raise InputError(
            f"noise {known.noise!r} is not for time courses; choose from: {' '.join(NOISES)}"
        )
    functions = functions_of(settings.allowed_operators)
    functions.check_apart_from(symbols_for(courses.symbols))
    check_syntax(known.derived, functions)
    courses = replace(courses, noise=known.noise)
    if known.template is None or order not in (1, 2):
        return courses.of_order(order), None
    template, courses = read_system(courses, known, order, functions)
    courses.check_motion()
    return _from_start(courses, template.form, template.start_time), template


def _from_start(courses: TimeCourses, system: System, start_time: float | None) -> TimeCourses:
    """From the time of the known starts. A cell that only repeats one is no measurement."""
    if start_time is None:
        return courses
    courses = courses.beginning_at(start_time)
    X, counts, firsts = courses.X.copy(), courses.counts.copy(), courses.edges[:-1]
    for state, (value, _) in system.start_values(np.array(system.constants)).items():
        if not system.starts[state].constants and np.count_nonzero(counts[:, state]) > len(firsts):
            copies = firsts[X[firsts, state] == value]
            X[copies, state], counts[copies, state] = np.nan, 0
    return replace(courses, X=X, counts=counts)


def load_kernels(is_search: bool, threads: int = 1) -> None:
    """Load or compile them, by making a tiny fit, so that no clock counts it."""
    with warming_up(20 if is_search else 10, threads):
        if is_search:
            from eqseek.dynamics.search import load_search

            load_search()
        _fit_briefly()


@cache
def _fit_briefly() -> None:
    t = np.arange(5.0)
    Shooting(TimeCourses.build(t**2, t)).fit(System((Formula.constant(1.0),)))


def _search(
    courses: TimeCourses,
    options: SearchOptions,
    template: SystemTemplate | None,
    observe: Observer | None,
) -> Found:
    from eqseek.dynamics.search import search_systems
    from eqseek.dynamics.search.thinning import thinned

    searched = thinned(courses) if observe else courses
    began, so_far = time.monotonic(), list[Found]()

    def on_progress(best: Ranked, evaluations: int) -> None:
        so_far[:], seconds = [Found([best], evaluations, "interrupted")], time.monotonic() - began
        if observe:
            fraction = max(
                seconds / options.seconds, evaluations / (options.max_evaluations or math.inf)
            )
            observe(
                SystemProgress(
                    evaluations=evaluations, seconds=seconds, fraction=min(fraction, 1.0),
                    system=best.fit.system, columns=courses.symbols, courses=searched,
                    values=best.fit.values,
                )
            )  # fmt: skip

    try:
        return search_systems(courses, replace(options, on_progress=on_progress), template)
    except KeyboardInterrupt:
        if not so_far:
            raise
        return so_far[0]


def _fit_given(
    courses: TimeCourses, system: System, started: list[bool], seconds: float, stop: threading.Event
) -> tuple[TimeCourses, Found]:
    unknown = len(started) + (len(system) - len(system.starts)) * len(courses.runs)
    if courses.count <= unknown:
        raise InputError(
            f"too few rows: {courses.count} measurements cannot fix {unknown} constants and "
            "starts; measure more, or give some of them as numbers"
        )
    fit = _explored(courses, system, started, time.monotonic() + seconds, stop)
    courses, fit = with_set_starts(courses, fit)
    if courses.set_starts is not None:
        logging.getLogger("eqseek").warning(
            "the first row is too round to be measured, so it is taken as the exact start; to fit "
            "a start, name it in the template, as in x(%g) = x0", courses.t[0],
        )  # fmt: skip
    whole, rows = fit.system.summed, np.ones((len(fit.values), len(courses.symbols)))
    rows[:, : len(system)] = fit.values
    cost = structure_cost(whole, rows.shape[1]) + constants_cost(whole, fit.precision_root, rows)
    ranked = [Ranked(fit, fit.nll + cost)]
    return courses, Found(ranked, 0, "interrupted" if stop.is_set() else "fitted")


def _explored(
    courses: TimeCourses, system: System, started: list[bool], deadline: float = math.inf,
    stop: threading.Event | None = None,
) -> SystemFit:  # fmt: skip
    # A fit under relative noise would leave residuals that confirm it, whatever the truth.
    plain = replace(courses, noise="additive") if courses.noise == "auto" else courses
    if fit := explore(Shooting(plain), system, started, deadline, stop):
        return fit
    raise InputError(
        "the equations blow up or are undefined on these rows, from every start that was tried; "
        "check them, and give their constants starts or bounds"
    )


def _result(
    given: Measurements, courses: TimeCourses, spikes: Spikes, found: Found, settings: Settings,
    units: SystemUnits | None, is_given: bool, deadline: float = math.inf,
) -> SystemResult:  # fmt: skip
    whole = spikes.restored(courses, found.ranked[0].fit)
    courses, aside = (whole, []) if whole else (courses, spikes.cautions(given.axis))
    done = finish(courses, found.ranked, units, is_given, deadline)
    if aside and done.verdict != "nothing-found":  # a verdict speaks for every row
        done = done._replace(verdict="approximate")
    table = np.column_stack(
        [np.where(courses.counts > 0, courses.X, done.values), courses.U, courses.t]
    )
    record = Result(
        columns=courses.symbols, target="rates", front=done.front, pick=done.pick,
        verdict=done.verdict, rows=int(courses.counts.max(axis=1).sum()), seed=settings.draw_seed(),
        evaluations=found.evaluations, seconds=0.0, stop=found.stopped,
        operators=settings.allowed_operators, max_size=settings.size_limit,
        knowledge=settings.knowledge, roles=given.roles, labels=courses.labels,
        ranges=tuple(zip(table.min(axis=0).tolist(), table.max(axis=0).tolist(), strict=True)),
        times={courses.time: given.axis} if given.axis else {},
        units=(*units.texts, "") if units else (), replayable=found.stopped != "interrupted",
        keep_outliers=settings.keep_outliers,
    )  # fmt: skip
    cautions = (*aside, *stacking_cautions(courses), *courses.cautions(), *done.cautions)
    return SystemResult(record, done.trajectories, courses.states, given.columns, cautions=cautions)


def aligned(given: Measurements, equations: Equations) -> TimeCourses:
    """New rows, with a model's states. They must have its inputs."""
    old = equations.result
    courses = given.courses.with_states(old.states)
    half = len(old.states) // 2
    is_second = [*courses.measured] == [True] * half + [False] * half and all(
        rate == Formula.variable(half + k) for k, rate in enumerate(equations.system.rates[:half])
    )
    courses = replace(courses, time=old.time, order=1 + is_second, noise=old.record.knowledge.noise)
    courses.check_motion()
    return _from_start(courses, equations.system, old.start_time)


@np.errstate(all="ignore")
def refit(given: Measurements, equations: Equations) -> SystemResult:
    """A model's form, fitted to other rows with no search."""
    old, courses, system = equations.result, aligned(given, equations), equations.system
    record = old.record
    load_kernels(False)
    began = time.monotonic()
    settings = Settings(
        seed=record.seed,
        operators=record.operators,
        max_size=record.max_size,
        knowledge=record.knowledge,
        keep_outliers=record.keep_outliers,
    )
    spikes = Spikes.of(courses, record.keep_outliers)
    units = SystemUnits(record.units[:-1]) if record.units else None
    with one_blas_thread(), announcing_compiles():
        courses, found = _fit_given(
            spikes.cleaned, system, [True] * len(system.constants), math.inf, threading.Event()
        )
        result = _result(given, courses, spikes, found, settings, units, is_given=True)
    new = replace(result.record, seconds=time.monotonic() - began, replayable=False)
    return replace(result, record=new, order=old.order, start_time=old.start_time)


@np.errstate(all="ignore")
def follow(courses: TimeCourses, equations: Equations) -> tuple[Shooting, SystemFit]:
    """The model's trajectories through aligned rows: only their starts are fitted."""
    load_kernels(False)
    with one_blas_thread(), announcing_compiles():
        fit = _explored(courses, equations.system.frozen(), [])
        if equations.result.record.stop == "fitted":
            courses, fit = with_set_starts(courses, fit)
        return settle(
            courses, fit if equations.trajectories.is_unbroken else replace(fit, slack=LOOSE)
        )
