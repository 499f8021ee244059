"""The last refit under shape constraints. It is the printed formula that must obey them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from eqseek.diagnostics.claims import proofs_of
from eqseek.diagnostics.conflicts import find_conflicts
from eqseek.errors import InputError
from eqseek.expression.assembly import times, total
from eqseek.expression.formula import Formula
from eqseek.fitting.constrained import (
    JOINT_PARAMETERS,
    ConstrainedFit,
    LinearConditions,
    broken_groups,
)
from eqseek.fitting.solver import Convergence
from eqseek.model.model import Model
from eqseek.objectives.objective import Objective
from eqseek.refit.choice import front_around
from eqseek.refit.digits import LEAST_DIGITS, NOISY_SHIFT, round_model
from eqseek.selection.fit import Fit
from eqseek.selection.front import Front, undominated
from eqseek.selection.rivals import find_rivals
from eqseek.selection.shaping import Shaper
from eqseek.shapes.conditions import Conditions

EFFORT, TEMPLATE_EFFORT = Convergence(0.01, 25, 0), Convergence(1e-3, 100, 0)
FINER = (1, 0.01, 1e-4)  # of the usual rounding, tried in turn
EQUALITY_DIGITS = 0.002  # of an equality's tolerance, that rounding may use up
NEAR_STARTS = 3  # that a template always has; the rest are for when none of them obeys
STARTS, SPREADS = 40, (0.03, 0.3, 1.0, 3.0)  # for a template, in the logarithm of each constant


def drop_unlawful_constant(front: Front, shaper: Shaper) -> None:
    """It served the search as a yardstick, and may have kept worse fits off the front."""
    if not shaper.obeys(front.baseline.model):
        if not front.admitted:  # a plane meets most shapes, however badly it fits
            named = sorted({k for claim in shaper.shape.claims for k in claim.columns})
            slopes = (times(1.0, Formula.variable(k)) for k in named)
            front.inherit([total([*slopes, Formula.constant(1.0)])])
        by_length = sorted(front.admitted.values(), key=lambda fit: -fit.length)
        if not by_length:
            raise _none_found(shaper)
        front.members = undominated({fit.size: fit for fit in by_length}.values())


def refitted(free: Fit | None, start: Model, objective: Objective, shaper: Shaper) -> Fit | None:
    """The fit that ignored the constraints, if it obeys them; else one from a start that did."""
    if free and shaper.obeys(free.model):
        return free
    found = ConstrainedFit(shaper.scorer.solver, objective, shaper.probes).fit(start, EFFORT)
    found = found or (start if shaper.obeys(start) else None)
    if found is None:
        return None
    model = _rounded(shaper, objective, LEAST_DIGITS, found, shaper.probes)
    return shaper.rescored(model, objective)


def proved(
    fits: Sequence[Fit],
    choose: Callable[[Sequence[Fit]], Fit],
    shaper: Shaper,
    spare: Iterable[Fit],
) -> list[Fit]:
    """The fits, once all that would be reported are certified. `spare` ones are a last resort."""
    checked: dict[Fit, Fit | None] = {}
    data, left = shaper.scorer.data, list(fits)
    while left:
        pick = choose(left)
        alike = [fit for fit in left if fit.objective == pick.objective]
        shown = [*front_around(pick, alike), *find_rivals(pick, alike, data, int(data.count))]
        if not (due := [fit for fit in shown if fit not in checked.values()]):
            return left
        checked |= {fit: _certified(fit, shaper, LEAST_DIGITS) for fit in due}
        left = [found for fit in left if (found := checked.get(fit, fit))]
    for fit in sorted(spare, key=lambda fit: fit.length):
        own = refitted(None, fit.model, fit.objective, shaper)
        if own := own and _certified(own, shaper, LEAST_DIGITS):
            return [own]
    raise _none_found(shaper)


def _none_found(shaper: Shaper) -> InputError:
    claims = _listed(map(shaper.shape.text, shaper.shape.claims))
    return InputError(
        f"no formula was found that is {claims}{_conflicts(shaper)}; "
        "search for longer, or drop a constraint"
    )


def template_fit(free: Fit, start: Model, shaper: Shaper, digits: int) -> Fit:
    """From the fit that ignored the constraints, from the user's start, or from further afield."""
    objective, best = free.objective, None
    if shaper.obeys(free.model) and (found := _certified(free, shaper, digits)):
        return found
    fitter = ConstrainedFit(shaper.scorer.solver, objective, shaper.probes)
    for tried, model in enumerate(_starts(free.model, start)):
        if best and (tried >= NEAR_STARTS or len(model.parameters) > JOINT_PARAMETERS):
            break
        own = fitter.fit(model, TEMPLATE_EFFORT if tried < NEAR_STARTS else EFFORT)
        own = own and _rounded(shaper, objective, digits, own, shaper.probes)
        fit = own and shaper.scorer.score(own, objective)
        if fit and (best is None or fit.nll < best.nll - 0.1):
            best = _certified(fit, shaper, digits) or best
    if best is None:
        proofs = proofs_of(free.model, shaper.shape, shaper.scorer.data.labels)
        unmet = _listed(proof.claim for proof in proofs if proof.status != "proved")
        raise InputError(
            f"no constants were found that make the formula {unmet}{_conflicts(shaper)}; "
            "change the form or its starting values, or drop the constraint"
        )
    return best


def _starts(free: Model, given: Model) -> Iterator[Model]:
    rng, table = np.random.default_rng(0), free.table
    yield free
    yield free.with_table(np.broadcast_to(given.table[0], table.shape), free.local)
    for k in range(STARTS if table.size else 0):
        factors = np.exp(SPREADS[k % len(SPREADS)] * rng.standard_normal(table.shape[1]))
        signs = np.where(rng.random(table.shape[1]) < 0.3 * k / STARTS, -1, 1)
        yield free.with_table(np.clip(table * factors * signs, *free.limits), free.local)


def _listed(texts: Iterable[str]) -> str:
    *others, last = [*texts] or ["obey the constraints"]
    return f"{', '.join(others)} and {last}" if others else last


def _conflicts(shaper: Shaper) -> str:
    return "".join(f"; {each}" for each in find_conflicts(shaper.shape, shaper.scorer.data))


def _certified(fit: Fit, shaper: Shaper, digits: int) -> Fit | None:
    return shaper.certified(fit, EFFORT, partial(_rounded, shaper, fit.objective, digits))


def _rounded(
    shaper: Shaper, objective: Objective, digits: int, model: Model, conditions: Conditions
) -> Model:
    """With few digits, but for the constants that must make up for the rest in an equality."""
    if not (fit := shaper.scorer.score(model, objective)):
        return model
    groups, solver = range(len(model.indices)), shaper.scorer.solver
    pivots = np.zeros(0, int)
    if conditions.is_equal.any() and len(model.parameters) <= JOINT_PARAMETERS:
        pivots = LinearConditions.of(model, conditions, groups).pivots(fit.root.effects)
    for share in FINER:
        rounded = round_model(model, fit.root, share * NOISY_SHIFT, digits, solver.data)
        if len(pivots):
            found = ConstrainedFit(solver, objective, conditions, 0).restore(
                rounded, groups, pivots
            )
            rounded = _shortened(found, pivots.tolist(), conditions) if found else rounded
        if broken_groups(rounded, conditions) == []:
            return rounded
    return model


def _shortened(model: Model, pivots: Sequence[int], conditions: Conditions) -> Model:
    def is_met(trial: Model) -> bool:
        lines = (conditions.values(trial.of_group(k)) for k in range(len(trial.indices)))
        misses = (
            np.abs(conditions.gaps(v)) - EQUALITY_DIGITS * conditions.slacks(v) for v in lines
        )
        return all(np.all(each[conditions.is_equal] <= 0) for each in misses)

    for k in pivots:
        value, is_own = model.parameters[k], np.arange(len(model.parameters)) == k
        numbers = [0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 17))]
        trials = (model.with_parameters(np.where(is_own, n, model.parameters)) for n in numbers)
        model = next(filter(is_met, trials), model)
    return model
