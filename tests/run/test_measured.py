"""Small, noisy tables get the formula that a scientist would write."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq

from eqseek import InputError, SymbolicRegressor, load
from eqseek.data.dataset import Dataset
from eqseek.expression.loosening import free_decimals
from eqseek.expression.parser import parse
from eqseek.refit.choice import discounting_discrepancy, representative
from eqseek.selection.scorer import Scorer
from eqseek.selection.trend import trend_gain


def searched(X, y, **rows):
    model = SymbolicRegressor(max_evaluations=6000, n_jobs=1, random_state=0)
    return model.fit(np.reshape(X, (len(y), -1)), y, **rows)


def fits_of(texts, x, y):
    scorer = Scorer(Dataset.build(x[:, None], y))
    formulas = [free_decimals(parse(text, "x")) for text in texts]
    return [scorer.constant(), *(scorer.fit(f, scorer.objectives[0]) for f in formulas)], scorer


@pytest.mark.parametrize(("origin", "unit"), [(1970, 1), (1.7e9, 86400)])
def test_an_origin_or_a_unit_does_not_change_the_curve(origin, unit):
    t, beyond = np.arange(30.0), np.arange(0.0, 36)[:, None]
    y = 80 / (1 + np.exp(-0.3 * (t - 17))) + np.random.default_rng(0).normal(0, 1, 30)
    plain, moved = searched(t, y), searched(origin + unit * t, y)
    np.testing.assert_allclose(moved.predict(origin + unit * beyond), plain.predict(beyond), atol=2)
    assert all(1e-7 < abs(each.value) < 1e10 for each in moved.constants_.values()), moved.formula_


def scattered():
    rng = np.random.default_rng(0)
    x, sigma = rng.uniform(1, 9, 200), np.exp(rng.uniform(-6, -1, 200))
    return x[:, None], 2 + 0.7 * x + rng.normal(0, np.hypot(sigma, 0.3)), sigma


def test_scatter_beyond_the_bars_buys_no_term_and_widens_the_band(tmp_path):
    X, y, sigma = scattered()
    searched(X, y, sigma=sigma).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert len(model.constants_) == 2 and model.verdict_ == "approximate", model.formula_
    for each in (model, model.refit(X, y, sigma=sigma)):
        low, high = each.band(X, "prediction", sigma=sigma)
        assert 0.9 < np.mean((low < y) & (y < high)) < 0.99


def test_extra_scatter_is_paule_and_mandels():
    X, y, sigma = scattered()
    design = np.column_stack([X, np.ones(len(y))])

    def line(extra):
        weights = 1 / np.hypot(sigma, extra)
        return np.linalg.lstsq(design * weights[:, None], y * weights)[:2]

    extra = brentq(lambda extra: line(extra)[1][0] - (len(y) - 2), 0.01, 3)
    model = SymbolicRegressor(template="a*x0 + b", noise="scatter").fit(X, y, sigma=sigma)
    assert [each.value for each in model.constants_.values()] == pytest.approx(line(extra)[0], 1e-4)
    assert f"a further {extra:.3g}" in model.summary()
    with pytest.raises(InputError, match="give sigma"):
        model.fit(X, y)


def test_a_short_law_beats_a_long_one_with_one_more_digit():
    x = np.linspace(1, 3, 400)
    y = 2.3 * x**2 + 1e-7 * np.exp(np.sin(2 * x))
    fits, scorer = fits_of(["2.3*x**2", "2.3*x**2 + 1e-8 + 1e-8*x + 1e-8/x + 1e-8*log(x)"], x, y)
    assert fits[2].length < fits[1].length
    _, short, long = discounting_discrepancy(fits, scorer)
    assert short.length < long.length


def test_forms_that_agree_outvote_one_that_narrowly_leads():
    x = np.arange(1.0, 13)
    y = 70 / (1 + np.exp(-0.7 * (x - 6))) + np.random.default_rng(0).normal(0, 3, 12)
    curves = [
        "70.1/(1 + exp(-0.7*(x - 6.1)))",
        "70.1*x**4/(1300.1 + x**4)",
        "70.1*exp(-20.1*0.6**x)",
    ]
    (constant, line, *others), scorer = fits_of(["6.1*x", *curves], x, y)
    for behind, is_line in ((1, False), (20, True)):
        rivals = [replace(fit, cost=line.length + behind - fit.nll) for fit in others]
        assert (representative([constant, line, *rivals], scorer) is line) == is_line


def test_a_target_of_mostly_zeros_gets_its_mean():
    rng = np.random.default_rng(3)
    y = (rng.random(300) < 0.1) * rng.lognormal(3, 0.5, 300)
    model = searched(rng.uniform(1, 9, 300), y)
    assert model.predict([[5.0]]) == pytest.approx(y.mean(), rel=0.02), model.formula_


def test_the_effects_of_numbered_runs_are_no_wave():
    rng = np.random.default_rng(0)
    run, dose = np.repeat(np.arange(1.0, 10), 16), np.tile(np.geomspace(0.1, 20, 16), 9)
    y = 3 * dose / (2 + dose) + 0.025 * np.sin(1.9 * run) + rng.normal(0, 0.03, len(run))
    assert "sin" not in searched(np.column_stack([run, dose]), y).formula_


def test_a_templates_phase_is_within_half_a_turn():
    year = np.linspace(1990, 1995, 80)
    y = 3 * np.sin(2 * np.pi * year + 0.8) + np.random.default_rng(0).normal(0, 0.1, 80)
    model = SymbolicRegressor(template="A*sin(2*pi*x0 + p)", bounds={"A": (0, None)})
    assert model.fit(year[:, None], y).constants_["p"].value == pytest.approx(0.8, abs=0.03)


def test_a_templates_names_are_not_given_other_meanings():
    X, y, _ = scattered()
    found = SymbolicRegressor(template="a*x0 + b").fit(X, y)
    assert found.standard_model_.constants["a"].value == found.constants_["a"].value


def test_one_kind_of_noise_serves_the_whole_front():
    t = np.arange(1.0, 16)
    y = 700 / (1 + np.exp(4.4 - 0.68 * t)) * np.random.default_rng(0).normal(1, 0.05, 15)
    assert len({member.noise for member in searched(t, y).result_.front}) == 1


def test_a_trend_may_show_in_the_ranks_alone():
    x = np.geomspace(1, 1e6, 14)
    y = np.arange(14.0)
    y[6] = 40
    assert trend_gain(Dataset.build(x[:, None], y)) < np.inf


def test_a_form_that_runs_wild_beyond_the_rows_is_outvoted():
    x = np.linspace(1, 10, 14)
    y = 2 * x + np.random.default_rng(0).normal(0, 0.5, len(x))
    texts = ["2.1*x + 0.1", "2.1*x**1.01", "200.1*x/(99.1 + x)"]
    (constant, *fits), scorer = fits_of(texts, x, y)
    wild = scorer.score(free_decimals(parse("2.0*x + 1e-14*exp(3.1*x)", "x")), fits[0].objective)
    tame = [replace(fit, cost=wild.length + 1 - fit.nll) for fit in fits]
    assert representative([constant, wild, *tame], scorer) in tame


def test_a_switch_that_no_row_uses_is_dear():
    x = np.linspace(1, 10, 30)
    y = 7 - 0.5 * x + np.random.default_rng(0).normal(0, 0.3, len(x))
    (_, line, idle), _ = fits_of(["7.1 - 0.5*x", "7.1 - 0.5*max(x, 0)"], x, y)
    assert idle.length > line.length + 10
