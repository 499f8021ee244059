"""From a dataset and all that the user knows to a result. Both interfaces call this."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.jit.compiler import on_compile
from eqseek.run.driver import Observer, discover, load_kernels, one_blas_thread
from eqseek.run.preparation import prepare, read_guesses
from eqseek.run.settings import Settings
from eqseek.scoring.dataset import Dataset
from eqseek.scoring.result import Member, Result

if TYPE_CHECKING:
    from eqseek.inference.templates import Template


@np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
def study(data: Dataset, settings: Settings, observe: Observer | None = None) -> Result:
    """Fit the template or search for the formula, and then test the result."""
    known, settings = settings.knowledge, replace(settings, seed=settings.draw_seed())
    ranges = tuple(zip(data.lowest.tolist(), data.highest.tolist(), strict=True))
    data, template = prepare(data, known)
    if known.holdout or known.bootstrap:
        from eqseek.run import validation
    if known.holdout:
        data, unseen = validation.hold_back(data, known.holdout, settings.draw_seed())
    guesses = read_guesses(data, settings) if known.guesses else []
    if template is None or template.calls:
        load_kernels(settings.engine)
    note = "Compiling for this machine, once."
    with one_blas_thread(), on_compile(lambda: logging.getLogger("eqseek").warning(note)):
        result = _solve(data, settings, template, guesses, observe)
        if known.holdout:
            result = validation.score_held_back(replace(result, knowledge=known), unseen)
        if known.bootstrap and result.stop != "interrupted":
            stability = validation.bootstrap(
                result, data, settings, lambda d, s, guesses: _solve(d, s, template, guesses, None)
            )
            result = replace(result, stability=stability)
    if units := data.rules.units:
        front = tuple(_with_units(member, data) for member in result.front)
        result = replace(result, front=front, units=units.texts)
    return replace(result, knowledge=known, roles=data.roles, labels=data.labels, ranges=ranges)


def _solve(
    data: Dataset,
    settings: Settings,
    template: Template | None,
    guesses: Sequence[Formula],
    observe: Observer | None,
) -> Result:
    is_plain = data.noise != "poisson" and settings.knowledge.loss == "squares"
    if is_plain and template is None and len(data.labels) < 2:
        return discover(data, settings, observe, guesses)
    from eqseek.run.given import solve_given  # the plain search does not pay for its imports

    return solve_given(data, settings, template, guesses, observe)


def _with_units(member: Member, data: Dataset) -> Member:
    curve, evidence, units = member.curve, member.evidence, data.rules.units
    texts = np.empty(len(curve.parameters), object)
    for group, places in enumerate(curve.places if units else ()):
        texts[places] = units and units.of_constants(curve.of_group(group))
    if evidence:
        evidence = replace(evidence, rivals=tuple(_with_units(m, data) for m in evidence.rivals))
    return replace(member, units=tuple(texts), evidence=evidence)
