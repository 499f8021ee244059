"""Searches that use what the user knows."""

import pickle

import numpy as np
import pandas as pd
import pytest

from eqseek import SymbolicRegressor, load, simplify
from eqseek.data.knowledge import Knowledge
from eqseek.expression.units import Units
from eqseek.run import study
from eqseek.run.dimensionless import find_bases
from eqseek.run.settings import Settings

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 4, (150, 3)), columns=list("ABT"))
(A, B, T), NOISE = X.to_numpy().T, RNG.standard_normal(150)


def fit(y, rows=None, X=X, **parameters):
    quick = {"max_evaluations": 3000, "n_jobs": 1, "random_state": 0}
    return SymbolicRegressor(**quick | parameters).fit(X, y, **(rows or {}))


def test_unknown_functions_are_found():
    y, known = A * np.exp(-2 / T) + A * B**2, {"template": "A*f(T) + g(A, B)"}
    # So short a search finds it about two times in three.
    models = (fit(y, **known, max_evaluations=12_000, random_state=seed) for seed in range(8))
    model = next(each for each in models if each.verdict_ == "exact")
    assert model.predict(X * 3) == pytest.approx(3 * A * np.exp(-2 / (3 * T)) + 27 * A * B**2)


def test_named_constants_beside_an_unknown_function():
    model = fit(2.5 * A**1.3 * np.exp(-2 / T), template="k*A**n*f(T)")
    assert (model.formula_, list(model.constants_)) == ("2.5*A**1.3*exp(-2/T)", ["k", "n"])


def test_groups_get_one_form_and_share_what_they_can():
    groups = np.arange(150) % 3
    y = np.array([1.3, 2.1, 3.7])[groups] * np.exp(-0.83 * A) + 0.001 * NOISE
    first, second = (
        fit(y, {"groups": groups}, X[["A"]], n_jobs=jobs, max_evaluations=6000) for jobs in (1, 2)
    )
    values = [constant.value for constant in first.constants_.values()]
    assert np.abs(values) == pytest.approx([1.3, 2.1, 3.7, 0.83], rel=0.01)
    assert first.constants_ == second.constants_


def test_counts_with_empty_bins():
    x = np.linspace(0, 9, 40)[:, None]
    model = fit(
        np.random.default_rng(1).poisson(900 * np.exp(-0.93 * x[:, 0])), X=x, noise="poisson"
    )
    assert model.verdict_ == "noise-level"
    assert model.predict([[12.0]]) == pytest.approx(900 * np.exp(-0.93 * 12), rel=0.5)


def test_a_robust_search_outlasts_a_fifth_of_wild_rows():
    y = 2.7 * A**2 / B + 0.05 * NOISE + 20 * B * (np.arange(150) < 30)
    model = fit(y, loss="cauchy", max_evaluations=6000)
    assert model.predict(X) == pytest.approx(2.7 * A**2 / B, rel=0.01)


def test_a_guess_brings_a_hard_law_within_reach():
    y = np.sin(7.3 * A) * np.exp(-B * T / 3) + np.cos(B**2)
    guess = "sin(a*A)*exp(-B*T/3.1) + cos(B**2)"
    assert fit(y, guesses=guess, max_evaluations=50).verdict_ == "exact"


def test_required_and_forbidden_columns():
    model = fit(2.7 * A * T + 0.01 * NOISE, require="B", forbid=["T"], max_evaluations=1000)
    assert len(model.front_) > 1
    assert all("B" in each.text and "T" not in each.text for each in model.front_[1:])


def test_nesting():
    y = np.sin(np.exp(A / 2))
    for each in fit(y, guesses="sin(exp(A/2))", max_nesting=1, max_evaluations=500).front_:
        assert "sin(exp" not in each.text
    assert (
        fit(y, guesses="sin(exp(A/2))", max_nesting={"exp": 1}, max_evaluations=9).verdict_
        == "exact"
    )


def test_units_give_groups_and_come_back_on_constants():
    units = Units(("m", "m", "s", "m/s"))
    (basis, _) = find_bases(units, np.array(True))
    assert (np.abs(basis.groups).tolist(), basis.scale[2]) == ([[1, 1, 0]], -1)
    given = dict(zip("ABTy", units.texts, strict=True))
    assert fit(A / T * np.exp(-A / B), units=given, pure_constants=True).verdict_ == "exact"
    # Its factors of one must stay, to carry units.
    model = fit(A * np.exp(-T), units=given, max_evaluations=6000)
    assert [constant.unit for constant in model.constants_.values()] == ["1/s", "1/s"]


def test_held_back_rows_are_never_seen(monkeypatch):
    seen, discover = [], study.discover
    monkeypatch.setattr(study, "discover", lambda job: seen.append(job.data) or discover(job))
    y = 2.7 * A + 0.1 * NOISE
    model = fit(y, holdout=0.2, max_evaluations=300)
    unseen = ~np.isin(y, seen[0].y)
    assert (model.result_.rows, model.held_back_.rows, unseen.sum()) == (120, 30, 30)
    assert model.held_back_.r2 == pytest.approx(model.score(X[unseen], y[unseen]))


def test_a_narrow_range_leaves_rivals_and_a_wide_one_a_stable_form(tmp_path):
    x = np.linspace(1, 1.3, 25)[:, None]
    model = fit(
        np.exp(x[:, 0]) + 0.01 * NOISE[:25], X=x, guesses=["a*x0**1.1", "a*exp(x0)", "a + b*x0"]
    )
    assert model.rivals_
    assert all(rival.rmse < 1.3 * model.equation().rmse for rival in model.rivals_)
    model = fit(2.7 * A / B + 0.1 * NOISE, bootstrap=3, holdout=0.1, max_evaluations=500)
    assert (model.bootstrap_.wins, model.bootstrap_.resamples) == (3, 3)
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").summary() == model.summary()


def test_refit_keeps_the_form_and_frees_numbers_only_if_it_must():
    model = fit(2 * A / B, max_evaluations=300)
    assert model.refit(X, 2 * A / B + 0.01 * NOISE).formula_ == model.formula_ == "2*A/B"
    (constant,) = model.refit(X, 2.3 * A / B + 0.01 * NOISE).constants_.values()
    assert constant.value == pytest.approx(2.3, abs=4 * constant.stderr)


@pytest.mark.parametrize("text", ["2*log(x - 10)", "abs(x - 10) + x", "3*sqrt(x - 20) + 1"])
def test_simplify_looks_beyond_small_values(text):
    assert "x" in simplify(text, max_evaluations=300).formula


def test_simplify():
    assert simplify("sin(x)**2 + cos(x)**2 + x", max_evaluations=50).formula == "x + 1"
    assert simplify("(x**2 - 1)/(x - 1)").formula == "x + 1"
    assert simplify("sqrt(x**2)*y", max_evaluations=300).formula == "abs(x)*y"
    series, span = "x - x**3/6 + x**5/120 - x**7/5040", {"x": (-1, 1)}
    found = simplify(series, 1e-5, span, max_evaluations=3000)
    assert found.formula == "sin(x)"
    assert found.worst_error == pytest.approx(1 / 362880, rel=0.02)
    assert simplify(series, 1e-9, span, max_evaluations=500).formula != "sin(x)"


def test_settings_can_be_pickled():
    settings = Settings(knowledge=Knowledge(template="a*x", start={"a": 1}, units={"x": "m"}))
    assert pickle.loads(pickle.dumps(settings)) == settings


def test_a_constant_column_can_carry_a_unit():
    frame = X[["A"]].assign(g=9.81)
    units = {"A": "m", "g": "m/s^2", "y": "s"}
    model = fit(2 * np.pi * np.sqrt(A / 9.81), X=frame, units=units, pure_constants=True)
    assert model.formula_ == "2*pi*sqrt(A/g)"


def test_a_required_copy_of_a_column_is_the_one_used():
    model = fit(3 * A**2, X=X[["A"]].assign(twin=A), require="twin")
    assert model.formula_ == "3*twin**2"


def test_one_row_in_each_group_is_no_exact_law():
    model = fit(NOISE[:8], {"groups": np.arange(8)}, X[["A"]][:8], max_evaluations=300)
    assert model.verdict_ == "nothing-found"
