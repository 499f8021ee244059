"""Errors in the inputs, against ODRPACK and published values."""

import numpy as np
import pytest
from odrpack import odr_fit

from eqseek import SymbolicRegressor, load
from eqseek.errors import InputError

# Pearson's points with York's weights, the usual test of a line with errors in both coordinates.
PEARSON_X = np.array([0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4])
PEARSON_Y = np.array([5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5])
YORK_X = np.array([1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1])
YORK_Y = np.array([1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500])


def scattered_line(rows, seed=0):
    """Least squares would give a slope of 1.6."""
    rng = np.random.default_rng(seed)
    x = rng.normal(5, 1, rows)
    y = 2 * x + 1 + rng.normal(0, 0.2, rows) + rng.normal(0, 0.8, rows)
    return (x + rng.normal(0, 0.5, rows))[:, None], y


def test_yorks_line():
    model = SymbolicRegressor(template="a + b*x0")
    model.fit(PEARSON_X[:, None], PEARSON_Y, sigma=YORK_Y**-0.5, x_sigma={"x0": YORK_X**-0.5})
    a, b = model.constants_.values()
    found = [a.value, b.value, a.stderr, b.stderr, model.chi_square_]
    np.testing.assert_allclose(found, [5.4799, -0.48053, 0.29497, 0.057985, 11.866], rtol=1e-4)


def test_a_curve_in_two_inputs_agrees_with_odrpack():
    def law(x, p):
        return p[0] * np.exp(-p[1] * x[0]) * x[1] ** p[2]

    rng = np.random.default_rng(0)
    true, dx = rng.uniform(1, 4, (2, 80)), rng.uniform(0.03, 0.15, (2, 80))
    x, dy = true + dx * rng.normal(size=dx.shape), rng.uniform(0.05, 0.2, 80)
    y = law(true, [5, 0.7, 1.5]) + dy * rng.normal(size=80)
    theirs = odr_fit(law, x, y, [5, 0.7, 1.5], weight_x=dx**-2, weight_y=dy**-2, sstol=1e-14)
    model = SymbolicRegressor(template="a*exp(-b*x0)*x1**c").fit(x.T, y, sigma=dy, x_sigma=dx.T)
    np.testing.assert_allclose([c.value for c in model.constants_.values()], theirs.beta, rtol=1e-5)
    np.testing.assert_allclose(model.covariance_, theirs.cov_beta, rtol=2e-3)
    assert model.chi_square_ == pytest.approx(theirs.sum_square, rel=1e-4)


@pytest.mark.parametrize(("sigma", "extra"), [(0.2, 0.8), (None, np.hypot(0.2, 0.8))])
def test_a_slope_is_not_flattened_and_the_scatter_is_found(sigma, extra):
    model = SymbolicRegressor(template="a*x0 + b")
    model.fit(*scattered_line(5000), sigma=sigma, x_sigma={"x0": 0.5})
    assert model.constants_["a"].value == pytest.approx(2, abs=0.06)
    assert model.equation().member.uncertainty.extra == pytest.approx(extra, rel=0.08)


def test_groups_share_the_true_slope():
    X, y = scattered_line(3000)
    groups = np.arange(3000) % 3
    model = SymbolicRegressor(template="a*x0 + b", shared="a")
    model.fit(X, y + 4 * groups, sigma=0.2, groups=groups, x_sigma={"x0": 0.5})
    assert model.constants_["a"].value == pytest.approx(2, abs=0.08)


def test_a_search_finds_the_true_slope_and_its_model_can_be_refitted(tmp_path):
    (X, y), rows = scattered_line(1000), {"sigma": 0.2, "x_sigma": {"x0": 0.5}}
    model = SymbolicRegressor(max_evaluations=1500, n_jobs=1, random_state=0, holdout=0.2)
    model.fit(X, y, **rows).save(tmp_path / "model.json")
    assert model.held_back_.inside == pytest.approx(0.95, abs=0.045)
    again = load(tmp_path / "model.json").refit(*scattered_line(1000, 1), **rows)
    for each in (model, again):
        assert np.diff(each.predict([[4.0], [6.0]]))[0] / 2 == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({}, {"x_sigma": {"v": 0.1}}, "not an input"),
        ({}, {"x_sigma": {"x0": -0.1}}, "negative in row 1"),
        ({}, {"x_sigma": {"x0": [0.1, 0.2]}}, "one value for each"),
        ({}, {"x_sigma": np.ones((20, 2))}, "whose errors"),
        ({}, {"x_sigma": 0.1, "weights": 1}, "give sigma"),
        ({"loss": "huber"}, {"x_sigma": 0.1}, "leave one out"),
    ],
)
def test_bad_errors_are_refused(options, rows, message):
    with pytest.raises(InputError, match=message):
        SymbolicRegressor(**options).fit(*scattered_line(20), **rows)
