"""Templates with a left side, against linear regression and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from eqseek import InputError, SymbolicRegressor, check, load

T = np.linspace(280, 400, 40)
X, NOISE = pd.DataFrame({"T": T}), np.random.default_rng(0).standard_normal(40)
p = pd.Series(np.exp(20 - 4000 / T + 0.05 * NOISE), name="p")


def fit(template, y=p, rows=None, **parameters):
    return SymbolicRegressor(template=template, **parameters).fit(X, y, **(rows or {}))


def values(model, what="value"):
    return np.array([getattr(model.constants_[name], what) for name in "AB"])


@pytest.mark.parametrize("noise", ["auto", "additive"])
@pytest.mark.parametrize(
    ("left", "scaled"),
    [("log(p)", np.log(p)), ("-log10(y)", -np.log10(p)), ("ln(p/T)", np.log(p / T))],
)
def test_a_logarithm_is_fitted_on_its_own_scale(left, scaled, noise):
    model, line = fit(f"{left} = A + B/T", noise=noise), stats.linregress(1 / T, scaled)
    np.testing.assert_allclose(values(model), [line.intercept, line.slope], rtol=1e-7)
    np.testing.assert_allclose(values(model, "stderr"), [line.intercept_stderr, line.stderr])
    np.testing.assert_allclose(model.predict(X), p, rtol=0.2)
    assert model.front_.choose().r2 == pytest.approx(model.score(X, p))


def test_a_saved_model_predicts_bands_and_refits_the_target(tmp_path):
    fit("log(p) = A - B/T", units={"p": "Pa", "T": "K"}).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    (A, B), (low, high) = values(model), model.band(X, "prediction")
    np.testing.assert_allclose(model.predict(X), np.exp(A - B / T))
    np.testing.assert_allclose((high - low) / 2 / model.predict(X), 0.09, rtol=0.2)
    again = model.refit(X, 3 * p.to_numpy()).refit(X, 3 * p)
    np.testing.assert_allclose(values(again), [A + np.log(3), B], rtol=1e-7)


def test_error_bars_are_those_of_the_target():
    model = fit("log(p) = A - B/T", rows={"sigma": np.full(40, 500.0)})
    best = optimize.curve_fit(lambda T, A, B: np.exp(A - B / T), T, p, [20, 4000])[0]
    np.testing.assert_allclose(values(model), best, rtol=1e-4)


def test_groups_share_the_right_constant():
    groups = np.arange(40) % 2
    y = np.exp(20 - 4000 / T) * (1 + groups)
    model = fit("log(y) = A - B/T", y, {"groups": groups}, shared="B")
    assert list(model.constants_) == ["A[0]", "A[1]", "B"]
    np.testing.assert_allclose(model.predict(X, groups=groups), y)


u = 0.2 + 90 / T


@pytest.mark.parametrize(
    ("left", "y"),
    [
        ("log(y)", np.exp(u)),
        ("1/y", 1 / u),
        ("sqrt(y)", u**2),
        ("y**2", -np.sqrt(u)),
        ("y**3", np.cbrt(u)),
        ("y*T/8", 8 * u / T),
        ("2**y", np.log2(u)),
        ("sin(y)", np.arcsin(u)),
        ("tanh(y)", np.arctanh(u)),
        ("sinh(y)", np.arcsinh(u)),
        ("log(y/(1 - y))", 1 / (1 + np.exp(-u))),
        ("(y - 1)/(y + 2)", (1 + 2 * u) / (1 - u)),
        ("y(T)", u),
    ],
)
def test_an_exact_law_is_solved_for_the_target(left, y):
    model = fit(f"{left} = A + B/T", y)
    np.testing.assert_allclose(values(model), [0.2, 90], rtol=1e-8)
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-8)
    assert model.verdict_ == "exact"


def test_a_left_side_may_hold_a_constant():
    model = fit("log(y - A) = B/T", 7 + np.exp(900 / T), shared=())
    np.testing.assert_allclose(values(model), [7, 900], rtol=1e-8)


def test_an_unknown_function_is_found_behind_a_left_side():
    y = np.exp(900 / T)
    model = fit("log(y) = f(T)", y, max_evaluations=20_000, n_jobs=1, random_state=0)
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-6)


@pytest.mark.parametrize(
    ("left", "cause"),
    [
        ("banana", "does not hold the target, 'p'"),
        ("log(T)", "does not hold the target"),
        ("p + log(p)", "cannot be solved"),
        ("sign(p)", "cannot be solved"),
        ("(p - 3000)**2", "cannot be solved"),
        ("log(p - 3000)", "undefined in row 1"),
        ("g(p)", "unknown function"),
    ],
)
def test_a_left_side_that_cannot_be_solved_is_named(left, cause):
    with pytest.raises(InputError, match=cause) as caught:
        fit(f"{left} = A - B/T")
    assert left in str(caught.value)


def test_a_check_does_not_drop_a_left_side():
    with pytest.raises(InputError, match=r"left side, log\(p\)"):
        check("log(p) = 20 - 4000/T", X, p)
