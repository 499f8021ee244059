"""The integrator and the fit, against SciPy and finite differences."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.integrator import Integrator
from eqseek.dynamics.noise import Noise
from eqseek.dynamics.runge_kutta import DIVERGED, EXHAUSTED, Control, Pieces
from eqseek.dynamics.shooting import UNBROKEN, Shooting
from eqseek.dynamics.system import System
from eqseek.expression.parser import parse

ONE = np.zeros(1, np.int64)


def system_of(symbols, constants, *rates):
    whole = parse(" + ".join(f"({rate})" for rate in rates), symbols, constants)
    return System.of_sum(whole, len(rates), (), ())


def solved(rates, start, t):
    return solve_ivp(rates, t[[0, -1]], start, "LSODA", t, rtol=1e-11, atol=1e-13).y.T


def integrated(system, drive, start, constants, is_stiff=False, steps=10_000):
    integrator = Integrator(system, drive.shape[1] - 1, sensitivities=True, may_be_stiff=False)
    integrator.is_stiff, sizes = is_stiff, np.ones(len(system))
    out = np.full((len(drive), len(system), integrator.width), np.nan)
    control = Control(1e-10, 1e-3 * sizes, 1e9 * sizes, 1e-30, steps, 0, False)
    pieces = Pieces(drive, ONE, ONE + len(drive) - 1, ONE)
    return out, integrator.run(pieces, np.array([start]), np.array([constants]), control, out)


@pytest.mark.parametrize("is_stiff", [False, True])
def test_values_and_sensitivities_with_an_input_time_and_a_tie(is_stiff):
    system = system_of("xvut", {"a": 2.0, "b": 0.3}, "v + b*sin(t)", "u - a*sin(x) - b*v")
    t = np.array([0, 0.3, 1, 1.1, 2.5])
    u = np.array([0, 1, -1, 0.5, 0.5])

    def reference(p):
        def rates(s, y):
            return [y[1] + p[2] * np.sin(s), np.interp(s, t, u) - p[3] * np.sin(y[0]) - p[2] * y[1]]

        return solved(rates, p[:2], t)

    p = np.array([1.0, -0.5, *system.constants])
    out = integrated(system, np.c_[u, t], p[:2], p[2:], is_stiff)[0]
    slopes = [(reference(p + h) - reference(p - h)) / 2e-4 for h in 1e-4 * np.eye(4)]
    np.testing.assert_allclose(out[:, :, 0], reference(p), atol=1e-7)
    np.testing.assert_allclose(out[:, :, 1:], np.moveaxis(slopes, 0, 2), atol=2e-5)


def test_a_blow_up_is_timed_and_stiffness_runs_out_of_steps():
    t = np.array([[0], [0.5], [3.0]])
    out, outcome = integrated(system_of("xt", {}, "x**2"), t, [1.0], [])
    assert (outcome.status, outcome.stops[0]) == (DIVERGED, pytest.approx(1))
    np.testing.assert_allclose(out[:, 0, 0], [1, 2, np.nan])
    stiff = system_of("xt", {}, "-1e7*(x - cos(t))")
    assert integrated(stiff, t, [1.0], [], steps=200)[1].status == EXHAUSTED
    out = integrated(stiff, t, [1.0], [], is_stiff=True, steps=200)[0]
    np.testing.assert_allclose(out[:, 0, 0], np.cos(t[:, 0]), atol=1e-6)


def test_the_unbroken_fit_and_its_errors_are_those_of_single_shooting():
    rng, t = np.random.default_rng(0), np.sort(np.random.default_rng(1).uniform(0, 12, 40))

    def path(p):
        return solved(lambda _, y: [y[0] * (p[0] - y[1]), y[1] * (y[0] - p[1])], p[2:], t)

    X = path([1.2, 0.8, 1.5, 0.6]) + 0.05 * rng.standard_normal((40, 2))
    X[rng.random(X.shape) < 0.2] = np.nan
    courses, kept = TimeCourses.build(X, t), ~np.isnan(X)
    noise = Noise(np.full(2, 0.05), np.full(2, np.inf), np.ones(2), np.ones(courses.X.shape))
    system = system_of("xyt", {"a": 2.0, "b": 0.4}, "x*(a - y)", "y*(x - b)")
    fit = Shooting(courses, noise).fit(system, UNBROKEN, rescale=False, settled=1e-6, passes=60)
    plain = least_squares(
        lambda p: (path(p) - X)[kept] / 0.05, [1.2, 0.8, 1.5, 0.6], diff_step=1e-6
    )
    errors = np.sqrt(np.diag(np.linalg.inv(plain.jac.T @ plain.jac)))
    np.testing.assert_allclose(fit.system.constants, plain.x[:2], rtol=1e-4)
    np.testing.assert_allclose(fit.errors, errors[:2], rtol=1e-2)
    assert fit.squares.sum() == pytest.approx(2 * plain.cost, rel=1e-3)


def test_chaos_is_fitted_to_a_solvers_precision():
    def lorenz(_, y):
        return [10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]]

    t, start = np.linspace(0, 20, 300), {"s": 7.0, "r": 35.0, "b": 2.0}
    system = system_of("xyzt", start, "s*(y - x)", "x*(r - z) - y", "x*y - b*z")
    fit = Shooting(TimeCourses.build(solved(lorenz, [-8, 7, 27], t), t)).fit(system)
    assert fit.is_exact
    np.testing.assert_allclose(fit.system.constants, [10, 28, 8 / 3], rtol=1e-7)


@pytest.mark.parametrize("share", [0.0, 0.05])
def test_the_kind_and_level_of_noise_are_found(share):
    t = np.linspace(0, 6, 400)
    X = np.c_[np.exp(-t), 100 * np.exp(-t / 2)]
    deviations = share * X if share else np.broadcast_to([0.01, 3], X.shape)
    courses = TimeCourses.build(X + deviations * np.random.default_rng(0).normal(size=X.shape), t)
    np.testing.assert_allclose(Noise.fitted(courses, X).deviations, deviations, rtol=0.15)
    np.testing.assert_allclose(Noise.guess(courses).deviations, deviations, rtol=0.4)
