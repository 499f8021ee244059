"""Templates under each loss, against other libraries' optima."""

import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from statsmodels.regression.quantile_regression import QuantReg

from eqseek import SymbolicRegressor
from eqseek.errors import InputError

rng = np.random.default_rng(0)
x = rng.uniform(1, 5, 300)
X, y = x[:, None], 2 + 3 * x + 0.3 * x * rng.normal(size=300)
LINE = np.column_stack([np.ones(300), x])


def fitted(template, loss, X=X, y=y, rows=None, **options):
    model = SymbolicRegressor(template=template, loss=loss, **options).fit(X, y, **rows or {})
    return model, np.array([constant.value for constant in model.constants_.values()])


def least_largest_error(A, y, scale=1.0, **limits):
    A, y, ones = A / np.reshape(scale, (-1, 1)), y / scale, np.ones((len(y), 1))
    costs, limits = np.eye(A.shape[1] + 1)[-1], {"bounds": (None, None)} | limits
    return linprog(costs, np.block([[A, -ones], [-A, -ones]]), np.append(y, -y), **limits).x


def least_pinball(A, y, share, bounds=(None, None)):
    count = len(y)
    costs = np.concatenate([np.zeros(A.shape[1]), np.repeat([share, 1 - share], count)]) / count
    limits = np.broadcast_to(np.array(bounds), (A.shape[1], 2)).tolist() + [(0, None)] * 2 * count
    matrix = np.hstack([A, np.eye(count), -np.eye(count)])
    return linprog(costs, A_eq=matrix, b_eq=y, bounds=limits)


@pytest.mark.parametrize(
    ("loss", "share"),
    [("absolute", 0.5), ("quantile:0.9", 0.9), ("max(0.2*(y - f), 0.8*(f - y))", 0.2)],
)
def test_quantiles_agree_with_statsmodels(loss, share):
    model, values = fitted("a + b*x0", loss)
    theirs = QuantReg(y, LINE).fit(q=share, p_tol=1e-10)
    np.testing.assert_allclose(values, theirs.params, rtol=1e-4)
    # Theirs take the noise to be alike on every row, which here it is not.
    np.testing.assert_allclose([c.stderr for c in model.constants_.values()], theirs.bse, rtol=0.45)
    assert model.chi_square_ is None


def test_a_quantiles_errors_match_its_scatter_under_uneven_noise():
    draws, pulls = np.random.default_rng(1), []
    for _ in range(40):
        model = fitted("a + b*x0", "quantile:0.75", y=2 + 3 * x + x * draws.normal(size=300))[0]
        pulls.append((model.constants_["b"].value - 3.6745) / model.constants_["b"].stderr)
    assert abs(np.mean(pulls)) < 0.4 and 0.7 < np.std(pulls) < 1.3


@pytest.mark.parametrize("rows", [200, 6000])
@pytest.mark.parametrize("noise", ["auto", "relative"])
def test_the_largest_error_is_that_of_a_linear_program(rows, noise):
    x = np.linspace(10, 12, rows)
    y, template = np.exp(x), "a + b*x0 + c*x0**2 + d*x0**3 + e*x0**4"
    model = fitted(template, "max", x[:, None], y, noise=noise)[0]
    scale = y if noise == "relative" else 1.0
    least = least_largest_error(np.vander(x - 11, 5), y, scale / np.mean(scale))[-1]
    error = np.abs((model.predict(x[:, None]) - y) / scale).max()
    assert error == pytest.approx(least / np.mean(scale), rel=1e-4)
    assert model.loss_ == pytest.approx(error, rel=1e-6)


def test_a_nonlinear_minimax_fit_equioscillates():
    x = np.linspace(0, 2, 400)
    model = fitted("(a + b*x0)/(1 + c*x0 + d*x0**2)", "max", x[:, None], np.exp(-x))[0]
    errors = model.predict(x[:, None]) - np.exp(-x)
    signs = np.sign(errors[np.abs(errors) > 0.9999 * np.abs(errors).max()])
    assert np.count_nonzero(np.diff(signs)) == 4  # Chebyshev's theorem, for four constants


@pytest.mark.parametrize(
    ("loss", "function"),
    [
        ("abs(y - f)**1.5", lambda f: np.abs(y - f) ** 1.5),
        ("f - y*log(f)", lambda f: f - y * np.log(f)),
        ("abs(log(y/f))", lambda f: np.abs(np.log(y / f))),
        ("max(abs(y - f) - 0.5, 0)", lambda f: np.maximum(np.abs(y - f) - 0.5, 0)),
        ("log(1 + (y - f)**2)", lambda f: np.log1p((y - f) ** 2)),
        ("(y - exp(f))**2", lambda f: (y - np.exp(f)) ** 2),
        ("quantile:0.1", lambda f: (f - y) * ((f > y) - 0.1)),
    ],
)
def test_no_simplex_improves_on_a_nonlinear_fit(loss, function):
    model, values = fitted("a*x0**b + c", loss)

    def total(p):
        return np.nan_to_num(function(p[0] * x ** p[1] + p[2]).mean(), nan=np.inf)

    options = {"xatol": 1e-9, "fatol": 1e-13}
    assert total(values) < minimize(total, values, method="Nelder-Mead", options=options).fun + 1e-8
    assert model.loss_ == pytest.approx(total(values))


def test_bounds_groups_and_weights_are_met_at_the_optimum():
    groups, weights = np.arange(300) % 3, 1 + np.arange(300) % 2
    A = np.column_stack([np.eye(3)[groups], x])
    options = {"shared": "b", "bounds": {"b": (None, 2.9)}, "y": y + groups}
    limits = [(None, None)] * 3 + [(None, 2.9)]
    rows = {"groups": groups, "sample_weight": weights}
    least = least_pinball(A.repeat(weights, 0), (y + groups).repeat(weights), 0.7, limits).fun
    for loss in ("quantile:0.7", "max(0.7*(y - f), 0.3*(f - y))"):
        assert fitted("a + b*x0", loss, rows=rows, **options)[0].loss_ == pytest.approx(least)
    least = least_largest_error(A, y + groups, bounds=[*limits, (0, None)])[-1]
    assert fitted("a + b*x0", "max", rows=rows, **options)[0].loss_ == pytest.approx(least)


def test_a_point_to_pass_through_is_met_at_the_optimum():
    through = {"x0": 0, "y": 1}
    least = least_largest_error(X, y - 1)[-1]
    assert fitted("a + b*x0", "max", through=through)[0].loss_ == pytest.approx(least, rel=1e-5)
    model = fitted("a + b*x0", "quantile:0.9", through=through)[0]
    assert model.loss_ == pytest.approx(least_pinball(X, y - 1, 0.9).fun, rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "absolut"}, "unknown loss"),
        ({"loss": len}, "unknown loss"),
        ({"loss": "quantile:90"}, "between 0 and 1"),
        ({"loss": "f**2"}, "does not read the target"),
        ({"loss": "(y - f)**2*w"}, "formula in y and f"),
        ({"loss": "f.__class__ + y"}, "formula in y and f"),
        ({"loss": "y - f"}, "without end"),
        ({"loss": "log(-y)*f**2"}, "undefined"),
        ({"loss": "abs(y - f)", "noise": "relative"}, "reads only y and f"),
        ({"loss": "absolute", "noise": "poisson"}, "give one"),
        ({"loss": "absolute", "tolerance": 0.1}, "takes no loss"),
        ({"tolerance": 0}, "positive number"),
    ],
)
def test_what_can_mean_nothing_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        SymbolicRegressor(**options).fit(X, y)
