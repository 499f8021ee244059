"""Searches under a loss or a tolerance, and what their results do and do not claim."""

import pickle

import numpy as np
import pytest
from scipy import special

from eqseek import SymbolicRegressor, load
from eqseek.errors import InputError

rng = np.random.default_rng(0)
X = rng.uniform(1, 4, (400, 2))
LAW, NOISE = X[:, 0] * X[:, 1] ** 2, rng.normal(size=400)


def search(evaluations=1000, **options):
    return SymbolicRegressor(max_evaluations=evaluations, n_jobs=1, random_state=0, **options)


def test_absolute_errors_see_past_wild_rows():
    y = np.where(np.arange(400) % 6, LAW + 0.1 * NOISE, 300 * NOISE)
    model = search(10_000, loss="absolute").fit(X, y)
    np.testing.assert_allclose(model.predict(X), LAW, rtol=0.005)
    assert not len(model.outliers_) and model.verdict_ == "noise-level"


@pytest.mark.parametrize("loss", ["quantile:0.9", "max(0.9*(y - f), 0.1*(f - y))"])
def test_a_quantile_follows_noise_that_the_mean_does_not_show(loss):
    model = search(3000, loss=loss).fit(X, X[:, 0] ** 2 * NOISE)
    is_below, is_left = model.predict(X) > X[:, 0] ** 2 * NOISE, X[:, 0] < 2.5
    # Under a constant they would be 0.99 and 0.81.
    assert [is_below[is_left].mean(), is_below[~is_left].mean()] == pytest.approx(
        [0.9] * 2, abs=0.06
    )
    assert "standard deviation" not in model.summary()
    assert np.all(np.diff(model.band(X), axis=0) > 0)
    with pytest.raises(InputError, match="no prediction band"):
        model.band(X, "prediction")


@pytest.mark.parametrize("loss", ["absolute", "quantile:0.95", "max", "abs(y - f)**1.5"])
def test_noise_gets_no_formula_and_a_law_is_exact(loss):
    assert search(loss=loss).fit(X, NOISE).verdict_ == "nothing-found"
    model = search(loss=loss).fit(X, LAW)
    assert (model.verdict_, model.formula_) == ("exact", "x0*x1**2")


def test_the_largest_error_claims_no_standard_errors(tmp_path):
    y = LAW + rng.uniform(-1, 1, 400)
    search(loss="max", holdout=0.2).fit(X, y).save(tmp_path / "model.json")
    model = pickle.loads(pickle.dumps(load(tmp_path / "model.json")))
    assert model.loss_ < 1.01 and model.verdict_ == "approximate" and model.covariance_ is None
    model = model.refit(X, 1.3 * y)
    assert model.loss_ == pytest.approx(np.abs(model.predict(X) - 1.3 * y).max())
    for text in (model.summary(), *map(model.export, ("c", "latex", "python"))):
        assert not any(word in text for word in ("±", "+-", r"\pm", "unknown", "nan"))
    with pytest.raises(InputError, match="no standard errors"):
        model.band(X)


@pytest.mark.parametrize("noise", ["auto", "relative"])
def test_a_tolerance_is_met_as_printed_by_the_shortest_member(noise):
    x = np.linspace(0.1, 4, 5000)  # of which the search sees a sample
    y = special.k0(x)
    model = search(1500, tolerance=1e-3, noise=noise).fit(x[:, None], y)
    printed = eval(model.formula_, vars(np) | {"x0": x, "max": np.maximum, "min": np.minimum})
    error = np.abs((printed - y) / (y if noise == "relative" else 1)).max()
    assert error <= 1e-3 and error == pytest.approx(model.loss_) and model.within_tolerance_
    *shorter, pick = model.front_
    assert pick.text == model.formula_ and all(each.loss > 1e-3 for each in shorter)
    assert len(model.constants_) <= 7 and "largest error" in repr(model.front_)


def test_a_tolerance_prefers_a_short_formula_to_the_law_and_stops():
    model = search(100_000, tolerance=0.02).fit(X, X[:, 0] + 0.01 * np.sin(X[:, 1]))
    assert (model.formula_, model.result_.stop) == ("x0", "tolerance")


def test_a_tolerance_out_of_reach_is_said_to_be():
    with pytest.warns(UserWarning, match="no formula was found within 0.01"):
        model = search(500, tolerance=0.01, max_size=15).fit(X, LAW + NOISE)
    assert model.within_tolerance_ is False and "NOT MET" in model.summary()
    assert model.loss_ == min(each.loss for each in model.front_)


def test_a_tolerance_is_met_through_a_point_beyond_the_rows():
    x = np.linspace(0, 0.98, 100)
    y, options = np.sqrt(1 - x) * (1 + 0.3 * x), {"through": {"x0": 1, "y": 0}, "noise": "relative"}
    model = search(1000, tolerance=0.005, **options).fit(x[:, None], y)
    assert np.abs(model.predict(x[:, None]) / y - 1).max() <= 0.005
    assert abs(model.equation().predict(np.ones((1, 1)))[0]) < 1e-6
