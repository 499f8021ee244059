"""Fits in block form, against dense ones."""

import numpy as np
import pytest
from scipy import optimize, stats

from eqseek.data.dataset import Dataset
from eqseek.expression.parser import parse
from eqseek.fitting.solver import FINEST, Solver, root_of
from eqseek.fitting.term_order import in_one_order
from eqseek.model.model import Model, Unknown
from eqseek.objectives.additive import Additive
from eqseek.selection.sharing import SPREAD_COST, spread_cost

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
RNG = np.random.default_rng(0)
GROUPS = np.repeat(np.arange(5), [4, 7, 9, 30, 70])
t = RNG.uniform(0, 4, len(GROUPS))
TABLE = np.column_stack([RNG.uniform(2, 5, 5), RNG.uniform(0.5, 1.5, 5), np.full(5, 0.7)])


def model_of(text, table, local):
    names = "abcdef"[: table.shape[1]]
    return Model(parse(text, "t", dict.fromkeys(names, 1.0))).with_table(table, local)


def solver_for(model, noise=0.0):
    y = model.values(t[:, None], GROUPS) + noise * np.random.default_rng(1).standard_normal(len(t))
    return Solver(Dataset.build(t[:, None], y, groups=GROUPS))


@pytest.mark.parametrize("local", [[0], [1], [0, 1], [0, 1, 2]])
def test_values_and_covariance_are_those_of_a_dense_fit(local):
    table = np.where(np.isin(range(3), local), TABLE, TABLE[0])
    truth = model_of("a*exp(-b*t) + c", table, local)
    solver = solver_for(truth, 0.002)
    data, start = solver.data, truth.with_parameters(1.5 * truth.parameters)
    fitted, triangles = solver.settle(start, Additive(), FINEST)
    dense = optimize.least_squares(
        lambda p: truth.with_parameters(p).values(data.X, data.groups) - data.y,
        truth.parameters, "3-point", xtol=1e-15, ftol=1e-15, gtol=1e-15,
    )  # fmt: skip
    root, covariance = root_of(fitted, triangles), np.linalg.inv(dense.jac.T @ dense.jac)
    np.testing.assert_allclose(fitted.parameters, dense.x, rtol=1e-6)
    np.testing.assert_allclose(root.errors, np.sqrt(np.diag(covariance)), rtol=1e-4)
    for found in (root.covariance(), root.covariance_root() @ root.covariance_root().T):
        np.testing.assert_allclose(found, covariance, rtol=1e-4, atol=1e-9)
    np.testing.assert_allclose(root.dense().T @ root.dense(), dense.jac.T @ dense.jac, atol=1e-5)


def test_a_bound_holds_in_each_group():
    truth = model_of("a*t + b", TABLE[:, [0, 2]], [0])
    solver, cap = solver_for(truth), np.median(TABLE[:, 0])
    start = Model(truth.formula, (), (Unknown("a", high=cap), Unknown("b")))
    fitted = solver.settle(start.with_table(np.ones((5, 2)), [0]), Additive(), FINEST)[0]
    data = solver.data
    design = np.column_stack([data.X * np.eye(5)[data.groups], np.ones(len(data))])
    best = optimize.lsq_linear(design, data.y, (-np.inf, [*[cap] * 5, np.inf]), "bvls").x
    np.testing.assert_allclose(fitted.parameters, best, rtol=1e-7)


def test_a_shared_constant_that_the_groups_can_mimic_is_unfixed():
    model = model_of("a*b*t + c", TABLE, [0])
    solver = solver_for(model)
    errors = solver.root(model, Additive().working(solver.data, None)).errors
    assert np.isinf(errors).tolist() == [True] * 6 + [False]


@pytest.mark.parametrize(
    ("text", "line", "exchanged"),
    [
        ("a*exp(-b*t) + c*exp(-d*t)", [5, 2, 1, 0.2], [1, 0.2, 5, 2]),
        ("a*exp(-b*t) - c*exp(-d*t)", [5, 2, 1, 0.2], [-1, 0.2, -5, 2]),
        ("a*(exp(-b*t) - exp(-c*t))/(c - b)", [5, 2, 0.2], [5, 0.2, 2]),
        ("a*exp(-(t - b)**2/c) + d*exp(-(t - e)**2/f)", [5, 1, 1, 2, 3, 1], [2, 3, 1, 5, 1, 1]),
    ],
)
def test_like_terms_are_put_in_one_order(text, line, exchanged):
    factors = np.linspace(0.9, 1.1, 5)[:, None]
    wanted = model_of(text, factors * line, range(len(line)))
    mixed = wanted.with_table(factors * [exchanged, line, line, exchanged, line], wanted.local)
    ordered = in_one_order(mixed, Additive(), solver_for(wanted))
    np.testing.assert_allclose(ordered.table, wanted.table, rtol=1e-6)


def test_the_cost_of_a_spread_is_that_of_random_effects():
    """With equal groups, all of one group's share of the digits is in the typical value's cost."""
    groups, levels = np.arange(60) % 6, np.array([1.0, 1.4, 0.2, 2.0, 1.1, 0.7])
    solver = Solver(Dataset.build(np.arange(60.0)[:, None], levels[groups], groups=groups))
    model = model_of("a", levels[:, None], [0])
    root = solver.root(model, Additive().working(solver.data, None))
    error, total = np.sqrt(0.1), np.sqrt(0.1 + levels.var(ddof=1))
    marginal = stats.norm.logpdf(0, 0, error) - stats.norm.logpdf(levels, levels.mean(), total)
    wanted = SPREAD_COST + marginal.sum() - np.log(total / error)
    assert spread_cost(model, root) == pytest.approx(wanted)
