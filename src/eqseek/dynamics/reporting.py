"""One fitted system as it is reported: rounded constants with their errors, and its starts."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eqseek.diagnostics.autocorrelation import LEAST_ROWS, autocorrelation
from eqseek.dynamics.conservation import conserved_sums
from eqseek.dynamics.courses import Array
from eqseek.dynamics.elimination import substitute
from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.integrator import Integrator
from eqseek.dynamics.record import Matrix, RunStart, Trajectories
from eqseek.dynamics.runge_kutta import Control
from eqseek.dynamics.shooting import TIGHT, Shooting
from eqseek.dynamics.units import SystemUnits
from eqseek.dynamics.verdict import matches_digits, mean_r2, r2_by_state, residuals
from eqseek.fitting.gauss_newton import invert, round_within, upper
from eqseek.fitting.uncertainty import Uncertainty
from eqseek.objectives.objective import NoiseKind
from eqseek.refit.digits import EXACT_SHIFT, LEAST_DIGITS, NOISY_SHIFT
from eqseek.result.record import Member

# In an exact fit, a short number is taken if chance would come so near it this seldom.
COINCIDENCE, SOLVER_ERROR = 0.01, 1e-7
CLOSEST = 0.01  # of the noise's floor: no integration is good for more digits than that gives


def report(
    shooting: Shooting,
    fit: SystemFit,
    length: float,
    units: SystemUnits | None,
    is_correlated: bool = False,
) -> tuple[Member, Trajectories]:
    courses, knees = shooting.courses, shooting.noise.knees
    is_exact = matches_digits(shooting, fit)
    is_correlated &= not is_exact and courses.noise == "auto"
    system = fit.system.with_constants(_rounded(fit, is_exact, courses.count).tolist())
    fit, growth = _widened(shooting, fit) if is_correlated else (fit, 1.0)
    root = Uncertainty.pack(fit.precision_root)
    doubt = Uncertainty(
        root, float(fit.squares.sum()), fit.freedom, None, 0.0, is_correlated=growth > 1
    )
    kind: NoiseKind = "relative" if np.isfinite(knees).any() else "additive"
    squares = courses.counts * np.nan_to_num(courses.X - fit.values) ** 2 + courses.scatter
    names = tuple(each.name for each in system.described)
    member = Member(
        system.summed, tuple(fit.errors.tolist()), mean_r2(courses, fit.values),
        math.sqrt(squares.sum() / courses.count), length, "rounding" if is_exact else kind, doubt,
        names=names * any(names), units=units.of_constants(system) if units else (),
    )  # fmt: skip
    table = np.column_stack([fit.values, courses.U, courses.t])
    floors = np.where(courses.measured, fit.levels, 0)
    trajectories = Trajectories(
        tuple(system.starts), _runs(shooting, replace(fit, system=system), growth),
        _matrix(np.array(conserved_sums(system, table))), tuple(r2_by_state(courses, fit.values)),
        tuple(floors.tolist()), tuple((floors / knees).tolist()), fit.slack <= TIGHT,
    )  # fmt: skip
    return member, trajectories


def _matrix(values: Array) -> Matrix:
    return tuple(map(tuple, np.nan_to_num(values).tolist()))


def _widened(shooting: Shooting, fit: SystemFit) -> tuple[SystemFit, float]:
    """With a sandwich estimate for residuals that are correlated; and the errors' mean growth."""
    courses, root = shooting.courses, invert(fit.precision_root)[0]
    if len(courses) < LEAST_ROWS or not root.size:
        return fit, 1.0
    z, deviations = residuals(shooting, fit), fit.levels * shooting.noise.shapes
    slopes = _responses(shooting, fit) @ root * (np.sqrt(courses.counts) / deviations)[:, :, None]
    kept = (~np.isnan(z) & shooting.is_noisy).T  # one state after another
    found = autocorrelation(slopes.transpose(1, 0, 2)[kept], z.T[kept])
    if found is None:
        return fit, 1.0
    growths, axes = np.linalg.eigh(found.covariance)
    growths, frame = np.sqrt(np.maximum(growths, 1)), fit.precision_root @ root
    widened = upper(frame @ (axes / growths @ axes.T) @ frame.T @ fit.precision_root)
    return replace(fit, precision_root=widened), float(growths.mean())


def _responses(shooting: Shooting, fit: SystemFit) -> Array:
    """The derivatives of the fitted states by each constant, with the knots following it."""
    lines, count, sizes = (
        shooting.segments,
        len(fit.system),
        np.abs(fit.values).max(axis=0) + 1e-300,
    )
    integrator = Integrator(
        fit.system, len(shooting.courses.inputs), sensitivities=True, may_be_stiff=True
    )
    slopes, knots = (
        np.zeros((len(lines.rows), count, integrator.width)),
        fit.values[lines.pieces.first],
    )
    control = Control(1e-6, 1e-3 * sizes, np.inf * sizes, 1e-14, 500, 5000, False)
    integrator.run(lines.pieces, knots, np.array([fit.system.constants]), control, slopes)
    moves = np.empty((len(fit.errors), *knots.shape))
    for step, own in zip(np.eye(len(moves)), moves, strict=True):
        substitute(fit.tops, step, 0.0, own)
    slopes, segments = (
        slopes[lines.measurements],
        np.searchsorted(lines.edges, lines.measurements, "right") - 1,
    )
    return np.asarray(
        slopes[:, :, 1 + count :] + slopes[:, :, 1 : 1 + count] @ moves.transpose(1, 2, 0)[segments]
    )


def _rounded(fit: SystemFit, is_exact: bool, count: int) -> Array:
    """With the fewest digits that leave the trajectories as close as they were."""
    values, root = np.array(fit.system.constants), fit.precision_root
    # At the floor of the noise's levels, the residuals are smaller than the errors assume.
    closeness = np.clip(math.sqrt(fit.squares.sum() / max(fit.freedom, 1)), CLOSEST, 1)
    digits = np.where(np.isfinite(fit.errors), LEAST_DIGITS, 17)
    rounded = round_within(values, root, NOISY_SHIFT * closeness, digits)
    if is_exact:
        reaches = np.maximum(EXACT_SHIFT * fit.errors, SOLVER_ERROR * np.abs(values))
        short = np.array(list(map(_short, values, reaches, rounded)))
        rounded = short if np.sum((root @ (short - values)) ** 2) < count else rounded
    return np.clip(rounded, *np.reshape([each[1:] for each in fit.system.described], (-1, 2)).T)


def _short(value: float, reach: float, otherwise: float) -> float:
    for digits in range(1, 17):
        if not 2 * reach < COINCIDENCE * abs(value) * 10.0 ** (1 - digits):
            break
        if abs((short := float(f"{value:.{digits}g}")) - value) <= reach:
            return short
    return otherwise


def _runs(shooting: Shooting, fit: SystemFit, growth: float) -> tuple[RunStart, ...]:
    """Each start's error, by substituting back through the segments' lines of R."""
    courses, count, runs = shooting.courses, len(fit.system), list[RunStart]()
    inverses = np.linalg.inv(fit.tops[:, :, :count])
    parts = -inverses @ fit.tops[:, :, count:-1]
    owns, heads = inverses @ inverses.transpose(0, 2, 1), {*shooting.segments.heads.tolist()}
    slopes, covariance = np.zeros(parts[0, :, count:].shape), np.zeros((count, count))
    known = fit.system.start_values(np.array(fit.system.constants))
    for k in reversed(range(len(parts))):
        ahead = parts[k, :, :count]
        slopes, covariance = (
            ahead @ slopes + parts[k, :, count:],
            ahead @ covariance @ ahead.T + owns[k],
        )
        if k in heads:
            rows, scales = courses.runs[-1 - len(runs)], np.sqrt(np.diag(covariance))
            start = fit.values[rows.start].tolist()
            for state, (value, _) in known.items():
                start[state] = value
            variances, axes = np.linalg.eigh(covariance / scales / scales[:, None])
            root = growth * scales[:, None] * axes * np.sqrt(np.maximum(variances, 0))
            own = slopes
            if courses.set_starts is not None:
                is_free = np.isnan(given := courses.set_starts[-1 - len(runs)])
                start = np.where(is_free, start, given).tolist()
                own, root = slopes * is_free[:, None], root * is_free[:, None]
            span = float(courses.t[rows.start]), float(courses.t[rows.stop - 1])
            runs.append(RunStart(span, tuple(start), _matrix(own), _matrix(root)))
    return tuple(runs[::-1])
