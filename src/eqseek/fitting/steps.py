"""The position of a step, as in where(x < c, f, g) or sign(x - c), which has no slope to follow.

The likelihood changes only when the step passes a row. So it is profiled over the gaps between
rows: the position is the middle of the best gap, and its error is the posterior's spread about it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.fitting.gauss_newton import SETTLED
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import Solver
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate
from eqseek.model.breaks import SMOOTH_STEPS, between, is_sharp, jump_slots
from eqseek.model.model import Model
from eqseek.model.roles import arguments_of, roles

# The smooth ones make a step only when they are very steep, and abs only as in abs(u)/u.
SWITCHES = SMOOTH_STEPS | {"where", "sign", "abs"}
PROFILED_GAPS = 100  # at a time; more are thinned, and then filled in where the posterior lies
QUICK_GAPS = 24  # for each of a search's formulas, whose jumps are in place already
NEGLIGIBLE = 1e-3  # of the posterior
ON_THE_EDGE = 5.0  # nats by which a step must fit better with a row on it, at half its height
SECANT_STEPS, SWEEPS = 20, 4


class Jump(NamedTuple):
    """A parameter that only a step can fix."""

    place: int
    edges: Array  # its values at which the step passes a row
    switches: frozenset[tuple[int, int]]  # those that it moves, by their number and their group


def with_steps(model: Model, fitter: GlobalFit) -> tuple[Model, Array]:
    """With each step in its likeliest place; and the lines that these add to a precision root."""
    steps, errors = list(_steps(model, fitter)), dict[int, float]()
    if not steps:
        return model, np.zeros((0, len(model.parameters)))
    moves = _moves(steps, model, fitter.data.X)
    for _ in range(SWEEPS):  # moving one step may move another
        values = before = model.parameters
        fitted = fitter.solver.values(model)
        for k, edges, _ in steps:
            profile = _profile(model.with_parameters(values), k, moves[k], fitted, fitter)
            is_jump = model.slots[k] in jump_slots(model.formula)
            values, errors[k] = _locate(edges, values[k], profile, is_jump)
        model = fitter.settle(model.with_parameters(values)) or model
        if np.allclose(values[[*errors]], before[[*errors]], 1e-12, 0):
            break
        steps = list(_steps(model, fitter, errors))
    # A line for each step. In sign(k*x - c) one line fixes only a combination, as it should.
    kinds = list(dict.fromkeys(step.switches for step in steps))
    vectors = np.zeros((len(kinds), len(moves)))
    for k, _, switches in steps:
        vectors[kinds.index(switches), k] = 1 / errors[k]
    return model, np.linalg.solve(moves, vectors.T).T


def jump_lines(model: Model, fitter: GlobalFit) -> Array:
    """The lines that the limits of its `where`s add to a precision root, where they now stand."""
    places = np.flatnonzero(np.isin(model.slots, jump_slots(model.formula))).tolist()
    units, fitted, lines = np.eye(len(model.parameters)), fitter.solver.values(model), []
    for k, edges, _ in _steps(model, fitter, places) if places else ():
        profile, present = _profile(model, k, units[k], fitted, fitter), model.parameters[k]
        lines.append(units[k] / _posterior(edges, present, profile, QUICK_GAPS).error(present))
    return np.reshape(lines, (len(lines), len(units)))


def _steps(model: Model, fitter: GlobalFit, known: Collection[int] = ()) -> Iterator[Jump]:
    """Of the `known` parameters; or else of those that no slope fixes, or only one row's."""
    data, solver, (low, high) = fitter.data, fitter.solver, model.limits
    if not (switches := arguments_of(model.formula, SWITCHES)):
        return
    root = solver.root(model, solver.working(model, fitter.objective))
    root *= 1 / solver.scatter(model, fitter.objective).error_level
    errors, effects = root.errors, root.effects
    groups = data.groups if model.local and data.groups is not None else np.zeros(len(data), int)
    for k in known or range(len(errors)):
        slot, own = int(model.slots[k]), np.flatnonzero((model.indices == k).any(axis=1)).tolist()
        rows = data.members[own[0]] if slot in model.local else slice(None)
        found, moved = [], set[tuple[int, int]]()
        for number, (name, argument) in enumerate(switches):
            if slot + 1 not in roles(argument):
                continue
            at = _by_constant(argument, slot, data.X[rows], model.table[groups[rows]])
            values = model.parameters[[k] * len(groups[rows])]
            is_loose = errors[k] > abs(model.parameters[k]) or not effects[k]
            if is_sharp(at(values)) if name in SMOOTH_STEPS else is_loose or known:
                crossings = _crossings(at, values)
                if len(crossings) > 1 and (name != "abs" or effects[k] * np.ptp(crossings) < 1):
                    found.append(crossings)
                    moved |= {(number, group) for group in own}
        edges = np.unique(np.clip(np.concatenate([[], *found]), low[slot], high[slot]))
        if len(edges) > 1:
            yield Jump(k, edges, frozenset(moved))


def _moves(steps: list[Jump], model: Model, X: Array) -> Array:
    """A line for each parameter: how all go with it, so that it moves only its own step.

    A window's width, as in sign(x - k) - sign(x - k - w), must shrink as its start advances.
    """
    moves, switches = np.eye(len(model.parameters)), arguments_of(model.formula, SWITCHES)
    for first, second in permutations(steps, 2):
        if second.switches < first.switches:
            argument = switches[min(second.switches)[0]][1]
            slopes = differentiate(argument, to_blocks(X[:1]), 1)[1][:, 0]
            own = (roles(argument).index(model.slots[step.place] + 1) for step in (first, second))
            ratio = np.divide(*slopes[[*own]])
            moves[first.place, second.place] = -ratio if np.isfinite(ratio) else 0
    return moves


def _by_constant(argument: Formula, slot: int, X: Array, table: Array) -> Callable[[Array], Array]:
    """The argument on each row, from one constant's value there. `table` has the others'."""
    width, points = X.shape[1], np.hstack([X, table])
    formula = argument.substitute(
        {k: Formula.variable(width + role - 1) for k, role in enumerate(roles(argument))}
    )

    def at(values: Array) -> Array:
        points[:, width + slot] = values
        return evaluate(formula, points)

    return at


def _crossings(at: Callable[[Array], Array], old: Array) -> Array:
    """The values of a constant at which the argument is zero on some row, by the secant method."""
    new, before = old + 1e-3 * (np.abs(old) + (old == 0)), at(old)
    for _ in range(SECANT_STEPS):
        now = at(new)
        moves = np.where((now == before) | (now == 0), 0, now * (new - old) / (now - before))
        old, new, before = new, new - moves, now
        if not np.any(np.abs(moves) > 1e-15 * np.abs(new)):
            break
    reach = 1e-9 * (np.abs(new) + np.nanmax(np.abs(new), initial=0, where=np.isfinite(new)))
    roots = np.sort(new[at(new - reach) * at(new + reach) < 0])
    return np.asarray(roots[np.diff(roots, prepend=-np.inf) > 1e-14 * np.abs(roots)])


Profile = Callable[[float], tuple[float, Array]]


def _profile(model: Model, k: int, move: Array, fitted: Array, fitter: GlobalFit) -> Profile:
    """From a value of parameter k to the least NLL, with the parameters that give it."""
    data, solver, objective = fitter.data, fitter.solver, fitter.objective
    slot, indices = int(model.slots[k]), np.arange(len(model.parameters))
    free, own = move == 0, model
    if slot in model.local:  # then the other groups, and what they share, are left alone
        group = k - model.indices[0, slot]
        rows, indices = data.members[group], model.indices[group]
        solver, fitted = Solver(replace(data.take(rows), groups=None, labels=())), fitted[rows]
        own, free = Model(model.of_group(group)), np.isin(range(len(indices)), model.local)
        free &= move[indices] == 0
    working = objective.working(solver.data, fitted, len(indices), turn=0)
    low, high = (limit[model.slots][indices] for limit in model.limits)

    def at(position: float) -> tuple[float, Array]:
        options = [own.parameters + move[indices] * (position - model.parameters[k])]
        options[0][indices == k] = position
        held = np.isin(range(len(own.unknowns)), own.slots[~free])
        start = own.with_parameters(np.clip(options[0], low, high)).holding(held)
        if found := solver.descend(start, working, SETTLED, 1):
            options.append(found[0].parameters)
        nlls = [solver.scatter(own.with_parameters(each), objective).nll for each in options]
        values = model.parameters.copy()
        values[indices] = options[int(np.argmin(nlls))]
        return min(nlls), values

    return at


class _Posterior(NamedTuple):
    """Of a position, under a flat prior, over the gaps that were tried."""

    middles: Array
    widths: Array
    chances: Array
    best: int  # among all the gaps

    def error(self, position: float) -> float:
        """The root mean square distance from it."""
        variance = self.chances @ ((self.middles - position) ** 2 + self.widths**2 / 12)
        return math.sqrt(variance) if variance > 0 else math.inf


def _locate(edges: Array, present: float, profile: Profile, is_jump: bool) -> tuple[Array, float]:
    """The best parameters, and the position's error. The limit of a `where` gets few digits."""
    posterior = _posterior(edges, present, profile, PROFILED_GAPS)
    low, high = edges[posterior.best : posterior.best + 2].tolist()
    position = between(low, high) if is_jump else (low + high) / 2
    nll, values = profile(position)
    for other, moved in map(profile, [low, high, present]):
        nll, values = (other, moved) if other < nll - ON_THE_EDGE else (nll, values)
    return values, posterior.error(position)


def _posterior(edges: Array, present: float, profile: Profile, count: int) -> _Posterior:
    """So many gaps are tried at a time, ever nearer the best."""
    middles = (edges[1:] + edges[:-1]) / 2
    first, last = 0, len(middles) - 1
    own = int(np.clip(np.searchsorted(edges, present) - 1, first, last))
    tried = {own: profile(middles[own])[0]}
    while True:
        wanted = np.unique(np.linspace(first, last, count).round().astype(int)).tolist()
        tried |= {gap: profile(middles[gap])[0] for gap in wanted if gap not in tried}
        gaps = np.array(sorted(tried))
        nlls = np.array([tried[gap] for gap in gaps])
        # A gap that was tried stands for its neighbours that were not.
        widths = np.diff(edges[[0, *(gaps[1:] + gaps[:-1] + 1) // 2, len(middles)]])
        posterior = widths * np.exp(nlls.min() - nlls)
        posterior /= posterior.sum()
        low, high = np.searchsorted(np.cumsum(posterior), [NEGLIGIBLE, 1 - NEGLIGIBLE])
        best, span = int(nlls.argmin()), last - first
        if gaps[min(high + 1, len(gaps) - 1)] - gaps[max(low - 1, 0)] > span / 2:
            low = high = best
        first, last = gaps[max(low - 1, 0)], gaps[min(high + 1, len(gaps) - 1)]
        if span < count or last - first >= span:
            break
    return _Posterior(middles[gaps], widths, posterior, int(gaps[best]))
