"""Carries the doubt about a pick's form into its refit: the rivals are tried on the new rows."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.errors import InputError
from eqseek.result.bands import known
from eqseek.result.equations import Equation, EquationTable
from eqseek.result.record import Member, Result
from eqseek.run.widening import averaged
from eqseek.selection.rivals import LONGER, WORSE_FIT

FitForm = Callable[[Result, Equation, Dataset], Result]


def with_refitted_rivals(
    result: Result, old: Result, equation: Equation, data: Dataset, fit: FitForm
) -> Result:
    """`result` is `equation` refitted to `data`. Only a pick whose bands were averaged has any."""
    pick = result.front[0]
    is_pick = equation.member is old.front[old.pick]
    if not (old.ensemble and is_pick and pick.evidence) or result.verdict == "exact":
        return result
    aside = np.isin(data.origins, result.outliers.rows if result.outliers else ())
    refitted = _refits(old, pick, data.without(np.flatnonzero(aside)) if aside.any() else data, fit)
    left = (each for each in refitted if _is_left(each, pick))
    rivals = tuple(sorted(left, key=lambda each: each.description_length))
    if rivals and rivals[0].description_length < pick.description_length - WORSE_FIT:
        logging.getLogger("eqseek").warning("these data favour rival 1 over the refitted formula")
    pick = replace(pick, evidence=replace(pick.evidence, rivals=rivals))
    return averaged(replace(result, front=(pick,)), data, old.knowledge)


def _refits(old: Result, pick: Member, data: Dataset, fit: FitForm) -> Iterator[Member]:
    """Of the rivals that have a value on every row, under the pick's kind of noise."""
    rivals = EquationTable.of(old).rivals
    if pick.noise in ("additive", "relative", "poisson"):
        old = replace(old, knowledge=replace(old.knowledge, noise=pick.noise))
    for rival in rivals:
        # A column that the table lacks is read as a constant.
        others = sorted(set(rival.member.formula.columns) - set(pick.formula.columns))
        if np.any(data.lowest[others] == data.highest[others]):
            continue
        try:
            found = fit(old, replace(rival, member=replace(rival.member, noise=pick.noise)), data)
        except InputError:
            continue
        yield replace(found.front[0], evidence=None)


def _is_left(rival: Member, pick: Member) -> bool:
    """By the rule that a search has for its rivals."""
    own, other = known(pick.uncertainty), known(rival.uncertainty)
    missed = (other.chi_square - own.chi_square) / 2
    if own.p_value is None or own.extra:  # the level of the noise is estimated
        missed = own.freedom / 2 * math.log((other.chi_square + 1e-300) / (own.chi_square + 1e-300))
    is_near = missed < WORSE_FIT and rival.description_length < pick.description_length + LONGER
    return is_near and rival.formula.skeleton != pick.formula.skeleton
