"""The last step under the largest error: minimax fits, their digits, and the pick among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import CAREFUL, Solver
from eqseek.model.model import Model
from eqseek.objectives.largest import Largest, Tolerance
from eqseek.refit.reporting import present, report
from eqseek.result.record import Outcome
from eqseek.selection.fit import Fit
from eqseek.selection.front import Front, shortest, undominated
from eqseek.selection.scorer import Scorer
from eqseek.selection.verdict import weigh

# Rounding may add this share to the largest error; or use this share of the room below the goal.
ROUNDING_SHARE, ROOM_SHARE = 1e-3, 0.1
CHECKED_ROWS, STANDBYS = 4000, 3
POLISH = CAREFUL._replace(passes=20)

RefitExact = Callable[[Fit, Scorer], Fit | None]


def conclude(fits: Sequence[Fit], front: Front, scorer: Scorer, exactly: RefitExact) -> Outcome:
    """`fits` are the front's members that are worth refitting, and `scorer` has every row."""
    loss = scorer.objectives[0]
    assert isinstance(loss, Largest)
    if isinstance(loss, Tolerance) and len(scorer.data) > len(front.scorer.data):
        within = (fit for fit in front.admitted.values() if not fit.nll and fit not in fits)
        fits = [*fits, *sorted(within, key=lambda fit: fit.length)[:STANDBYS]]
    members = undominated(filter(None, (_refit(fit, loss, scorer, exactly) for fit in fits)))

    def choose(some: Sequence[Fit]) -> Fit:
        if isinstance(loss, Tolerance):
            return min(some, key=lambda fit: fit.length)
        return shortest(_borne_out(some, scorer))

    if scorer.shaper:
        from eqseek.refit.shaped import proved

        members = proved(members, choose, scorer.shaper, front.admitted.values())
    pick = choose(members)
    if isinstance(loss, Tolerance):
        return _within(undominated(members[: members.index(pick) + 1]), loss, scorer, exactly)
    return present(pick, members, [], scorer, lambda fit: report(fit, scorer))


def _refit(fit: Fit, loss: Largest, scorer: Scorer, exactly: RefitExact) -> Fit | None:
    start, free = GlobalFit(scorer.solver, loss).extend(fit.model), None
    if fit.rounding:
        free = exactly(fit, scorer)
    if free is None and (found := scorer.solver.settle(start, loss, POLISH)):
        free = scorer.score(_rounded(found[0], loss, scorer.solver), loss)
    if scorer.shaper is None:
        return free
    from eqseek.refit.shaped import refitted

    return refitted(free, start, loss, scorer.shaper)


def _rounded(model: Model, loss: Largest, solver: Solver) -> Model:
    """With the fewest digits that hardly add to the largest error, and never lose the goal."""
    data, sizes = solver.data, np.abs(loss.residuals(solver.data, solver.values(model)))
    error = float(sizes.max())
    most = error * (1 + ROUNDING_SHARE)
    if isinstance(loss, Tolerance) and error <= loss.goal:
        most = error + ROOM_SHARE * (loss.goal - error)
    worst = np.argpartition(-sizes, min(CHECKED_ROWS // 2, len(sizes) - 1))[: CHECKED_ROWS // 2]
    some = Solver(data.sample(CHECKED_ROWS, worst))

    def holds(values: Array, rows: Solver = some) -> bool:
        trial = model.with_parameters(np.clip(values, *(e[model.slots] for e in model.limits)))
        return loss.total(rows.data, rows.values(trial)) <= most

    def cut(digits: Array) -> Array:
        return np.array(
            [float(f"{v:.{n}g}") for v, n in zip(model.parameters, digits, strict=True)]
        )

    options = (np.full(len(model.parameters), count) for count in range(3, 17))
    if (
        alike := next((d for d in options if holds(cut(d)) and holds(cut(d), solver)), None)
    ) is None:
        return model
    digits = alike
    for k in range(0 if model.local else len(digits)):
        while digits[k] > 3 and holds(cut(fewer := digits - (np.arange(len(digits)) == k))):
            digits = fewer
    values = cut(digits if holds(cut(digits), solver) else alike)
    return model.with_parameters(np.clip(values, *(e[model.slots] for e in model.limits)))


def _borne_out(fits: Sequence[Fit], scorer: Scorer) -> list[Fit]:
    """Those that least squares also prefers to every smaller one.

    Under noise, the largest error rests on a few rows, which any further term can bend to.
    """
    data = scorer.data.sample(CHECKED_ROWS)
    plain = scorer.on(replace(data, loss="squares", noise=fits[0].objective.kind))
    kept, least = list[Fit](), math.inf
    for fit in fits:
        own = plain.fit(fit.model, plain.objectives[0])
        if fit.rounding or not kept or (own and own.length < least):
            kept.append(fit)
        least = min(least, own.length if own else math.inf)
    return kept


def _within(fits: Sequence[Fit], goal: Tolerance, scorer: Scorer, exactly: RefitExact) -> Outcome:
    """The last is the pick. They were ranked by size, but are reported with true lengths."""
    best, plain = fits[-1], scorer.on(replace(scorer.data, tolerance=None))
    loss = plain.objectives[0]
    scored = [own for fit in fits[:-1] if (own := plain.score(fit.model, loss))]
    pick, exact = plain.score(best.model, loss) or best, plain.fit_exactly(best.model, loss)
    baseline = (scored or [pick])[0]
    if exact and weigh(exact, baseline, plain)[0] == "exact" and (law := exactly(exact, plain)):
        is_within = goal.total(plain.data, plain.values(law.model)) <= goal.goal
        pick = (
            law if is_within and not (plain.shaper and not plain.shaper.obeys(law.model)) else pick
        )
    verdict, evidence = weigh(pick, baseline, plain)
    members = [report(fit, plain) for fit in (*scored, pick)]
    members[-1] = replace(members[-1], evidence=evidence)
    return Outcome(tuple(members), len(scored), verdict if verdict == "exact" else "approximate")


def missed_rows(pick: Fit, data: Dataset, goal: Tolerance) -> Array:
    """If no constants bring a table within the goal, the rows that the pick misses, worst first."""
    solver = Solver(data)
    model = GlobalFit(solver, goal).extend(pick.model)
    found = solver.settle(model, goal, POLISH)
    if found and goal.total(data, solver.values(found[0])) <= goal.goal:
        return np.zeros(0, int)
    sizes = np.nan_to_num(np.abs(goal.residuals(data, solver.values(model))), nan=np.inf)
    missed = np.flatnonzero(sizes > goal.goal)
    return missed[np.argsort(-sizes[missed], kind="stable")]
