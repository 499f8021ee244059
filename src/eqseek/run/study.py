"""From a dataset and all that the user knows to a result. Both interfaces call this."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from eqseek.data.counts import sizes_in
from eqseek.data.dataset import Dataset
from eqseek.data.losses import LIKELIHOODS
from eqseek.errors import InputError
from eqseek.expression.lookups import collapse, origins
from eqseek.refit import log_odds
from eqseek.refit.templates import fit_template
from eqseek.result.derived import check_syntax
from eqseek.result.equations import EquationTable
from eqseek.result.record import Member, Result
from eqseek.run import clock
from eqseek.run.categories import note_guesses
from eqseek.run.checkpoint.memory import Journal, Memory
from eqseek.run.compiling import announcing_compiles
from eqseek.run.driver import discover, load_kernels
from eqseek.run.executors.blas import one_blas_thread
from eqseek.run.job import Job
from eqseek.run.preparation import prepare, read_guesses
from eqseek.run.progress import Observer
from eqseek.run.settings import Settings, size_for_labels
from eqseek.run.widening import widened

if TYPE_CHECKING:
    from eqseek.run.checkpoint.keeper import Store

Keep = Callable[[str], "Store"]  # from a target's name


@np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
def study(
    data: Dataset,
    settings: Settings,
    observe: Observer | None = None,
    past: Memory | None = None,
    spent: float = 0.0,
    stop: threading.Event | None = None,
) -> Result:
    """Fit the template or search for the formula, and then test the result.

    `past` is for a warm start. `spent` is the seconds of the time limit that have already gone.
    Setting `stop`, from any thread, ends the run with the best so far.
    """
    began = clock.now()
    posed = Study(data, settings, past)
    spent += clock.now() - began
    if posed.is_search:
        load_kernels(settings.engine, settings.threads, settings.guide)
    with equipped(clock.less(posed.settings, spent)) as settings:
        job = posed.job(settings, observe, stop or threading.Event())
        return posed.tested(solve(job), job)


class Study:
    """What comes before and after one target's search. `keep` is for a shared checkpoint."""

    def __init__(
        self, given: Dataset, settings: Settings, past: Memory | None, keep: Keep | None = None
    ) -> None:
        known = settings.knowledge
        if given.classes and settings.max_size is None:
            settings = replace(settings, max_size=size_for_labels(len(given.columns)))
        data, template = prepare(given, settings)
        check_syntax(known.derived, data.rules.functions)
        self.is_search = template is None or bool(template.calls)
        if not self.is_search and (settings.checkpoint or settings.cluster is not None):
            what = "checkpoint" if settings.checkpoint else "cluster"
            raise InputError(
                f"a {what} is for a search, and this template needs none; leave it out"
            )
        self._journal, self.settings = _open_journal(given, settings, past, keep)
        self._ranges = (data if data.X is given.X else given).ranges  # so they are found only once
        if known.holdout:
            from eqseek.run import validation

            seed = self.settings.draw_seed()
            data, self._unseen = validation.hold_back(data, known.holdout, seed)
        self._guesses = read_guesses(data, settings) if known.guesses else []
        self._data, self._template = data, template

    def job(self, settings: Settings, observe: Observer | None, stop: threading.Event) -> Job:
        guesses, journal = self._guesses, self._journal
        return Job(self._data, settings, guesses, observe, journal, stop, self._template)

    def tested(self, result: Result, job: Job) -> Result:
        data, known = self._data, self.settings.knowledge
        if known.holdout or known.bootstrap:
            from eqseek.run import validation
        result = widened(result, data, known, self.is_search)
        if known.template is None and not known.guesses:
            note_guesses(data, result.front[result.pick].formula)
        if data.rules.shape:
            from eqseek.diagnostics.claims import with_proofs

            result = with_proofs(result, data, data.rules.shape)
        if known.holdout:
            result = validation.score_held_back(replace(result, knowledge=known), self._unseen)
        if known.bootstrap and result.stop != "interrupted":
            result = replace(result, stability=validation.bootstrap(result, job, discover))
        if units := data.rules.units:
            front = tuple(_with_units(member, data) for member in result.front)
            result = replace(result, front=front, units=units.texts)
        if sized := sizes_in(data.per_row):
            result = replace(result, size_role=sized[0])
        if data.classes:
            result = log_odds.concluded(result, data)
        result = replace(result, knowledge=known, ranges=self._ranges)
        result = replace(result, roles=data.roles, labels=data.labels)
        if known.derived and not self.is_search:  # a search's names cannot be known beforehand
            EquationTable.of(result).choose().deriver().derive_all(known.derived)
        return result


def _open_journal(
    data: Dataset, settings: Settings, past: Memory | None, keep: Keep | None
) -> tuple[Journal, Settings]:
    """It also settles the seed, which a checkpoint may hold."""
    if settings.checkpoint is None:
        return Journal(past), replace(settings, seed=settings.draw_seed())
    from eqseek.run.checkpoint.keeper import Checkpoints, Store

    store = keep(data.target) if keep else Store(settings.checkpoint)
    journal = Checkpoints(store, data, settings, past)
    return journal, replace(settings, seed=journal.seed)


@contextmanager
def equipped(settings: Settings) -> Iterator[Settings]:
    """With a client in place of the cluster's address: every search of a study shares it."""
    with one_blas_thread(), announcing_compiles():
        if settings.knowledge.loss not in LIKELIHOODS:
            from eqseek.fitting.loss_descent import load_kernel

            load_kernel()
        if settings.cluster is None:
            yield settings
            return
        from eqseek.run.executors.cluster import connect

        with connect(
            settings.cluster, partial(load_kernels, settings.engine, 1, settings.guide)
        ) as client:
            yield replace(settings, cluster=client)


def solve(job: Job) -> Result:
    if job.template is None or job.template.calls:
        return discover(job)
    began = clock.now()
    fit = log_odds.fit_given if job.data.classes else fit_template
    return job.result(fit(job.data, job.template), "fitted", 0, clock.now() - began)


def _with_units(member: Member, data: Dataset) -> Member:
    curve, evidence, units = member.model, member.evidence, data.rules.units
    texts = np.empty(len(curve.parameters), object)
    for group, indices in enumerate(curve.indices if units else ()):
        formula = curve.of_group(group)
        own = units.of_constants(collapse(formula)) if units else ()
        for unit, slots in zip(own, origins(formula), strict=True):
            texts[indices[slots]] = unit
    if evidence:
        evidence = replace(evidence, rivals=tuple(_with_units(m, data) for m in evidence.rivals))
    return replace(member, units=tuple(texts), evidence=evidence)
