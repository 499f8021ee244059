"""A break's position and its interval, from searches and from templates."""

import numpy as np
import pandas as pd
import pytest

import eqseek
from eqseek import SymbolicRegressor

YEARS = pd.DataFrame({"year": np.arange(1901.0, 1981)})
STEP = np.where(YEARS["year"] < 1940.5, 500.0, 400.0)


def noisy(level, seed=0):
    return STEP + level * np.random.default_rng(seed).standard_normal(len(STEP))


def fitted(y, X=YEARS, groups=None, **options):
    model = SymbolicRegressor(max_evaluations=12_000, random_state=0, n_jobs=1, **options)
    return model.fit(X, y, groups=groups)


def the_break(model, near):
    return min(model.constants_.values(), key=lambda each: abs(each.value - near))


@pytest.mark.parametrize(
    "options",
    [{}, {"template": "where(year < c, a, b)"}, {"template": "y = where(year >= c, b, a)"}],
)
def test_a_clear_jump_is_uncertain_by_its_gap_and_the_band_holds_both_sides(options, tmp_path):
    model = fitted(noisy(3), **options)
    model.save(tmp_path / "model.json")
    for each in (model, eqseek.load(tmp_path / "model.json")):
        found = the_break(each, 1940)
        assert found.value == 1940.5
        assert found.stderr == pytest.approx(12**-0.5, rel=0.02)
        low, high = each.band(pd.DataFrame({"year": [1930, 1940.1, 1940.9, 1950]}))
        assert (low < 402).tolist() == [False, True, True, True]
        assert (high > 498).tolist() == [True, True, True, False]


def test_a_faint_jump_has_the_error_of_its_posterior():
    y, x = noisy(45, 2), YEARS["year"].to_numpy()
    squares = np.array([np.var(y[:k]) * k + np.var(y[k:]) * (80 - k) for k in range(1, 80)])
    chances, places = (squares / squares.min()) ** -38.5, x[1:] - 0.5
    for options in ({}, {"template": "where(year < c, a, b)", "noise": "additive"}):
        found = the_break(fitted(y, **options), 1940)
        spread = np.average((places - found.value) ** 2 + 1 / 12, weights=chances) ** 0.5
        assert found.value == places[squares.argmin()]
        assert found.stderr == pytest.approx(spread, rel=0.25)


def test_a_template_may_have_a_branch_that_is_undefined_on_the_other_side():
    x = np.linspace(-3, 5, 41)
    y = np.where(x < 1.1, 2 * x, 7 + 3 * np.log(np.abs(x) + 1e-9))
    model = fitted(y, x[:, None], template="where(x0 <= c, a*x0, b + k*log(x0))")
    values = [model.constants_[name].value for name in "cabk"]
    assert values == pytest.approx([1.1, 2, 7, 3])


def test_a_guess_has_its_break_moved():
    model = fitted(noisy(3), guesses=["where(year < 1920.3, 480, 410)"])
    assert the_break(model, 1940).value == 1940.5


def test_a_jump_is_placed_among_all_the_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 30_000)
    y = np.where(x < 6.2345, 1, 3) + 0.05 * rng.standard_normal(len(x))
    model = fitted(y, x[:, None])
    assert np.abs(model.predict(x[:, None]) - y).max() < 0.5
    assert the_break(model, 6.2).stderr < 0.002


def test_groups_share_a_jump():
    X, groups = pd.concat([YEARS] * 2, ignore_index=True), np.repeat(["a", "b"], 80)
    found = the_break(fitted(np.append(noisy(3), 2 * noisy(3, 1)), X, groups), 1940)
    assert (found.value, found.stderr) == (1940.5, pytest.approx(12**-0.5, rel=0.02))


def test_a_break_has_its_columns_unit():
    table, speed = YEARS.set_axis(["t [s]"], axis=1), pd.Series(noisy(3), name="v [m/s]")
    model = fitted(speed, table)
    assert (the_break(model, 1940).value, the_break(model, 1940).unit) == (1940.5, "s")
    assert "consistent" in str(model.check(table, speed))
