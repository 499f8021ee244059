"""Tables of time courses with the mistakes that people make."""

import numpy as np
import pandas as pd
import pytest

from eqseek import SymbolicDynamics, load
from eqseek.cli import main
from eqseek.dynamics.blunders import Spikes, stacking_cautions
from eqseek.dynamics.courses import TimeCourses

T = np.linspace(0, 8, 60)
NOISE = np.random.default_rng(0).normal(0, 0.02, (2, 60))
DECAY = 5 * np.exp(-0.4 * T) + NOISE[0]
SLIPPED = np.where(np.isin(np.arange(60), [9, 30]), 10 * DECAY, DECAY)
TEMPLATE = "x0' = -k*x0"


def test_wild_values_are_set_aside_and_named():
    with pytest.warns(UserWarning, match=f"outliers: 'x0' is {SLIPPED[9]:.6g} at t = 1.22"):
        found = SymbolicDynamics(max_evaluations=200, n_jobs=1, random_state=0).fit(SLIPPED, T)
    assert found.verdict_ == "approximate"
    np.testing.assert_allclose(found.simulate([5], T)[:, 0], 5 * np.exp(-0.4 * T), atol=0.03)
    with pytest.warns(UserWarning, match="outliers"):
        assert found.refit(SLIPPED, T).result_.record.rows == 58


@pytest.mark.filterwarnings("ignore:the sampling")
def test_wild_values_can_be_kept(tmp_path):
    pd.DataFrame({"t": T, "x0": SLIPPED}).to_csv(table := tmp_path / "t.csv", index=False)
    options = ["--time", "t", "--template", TEMPLATE, "--keep-outliers"]
    assert main(["dynamics", str(table), *options, "--out", str(tmp_path / "m.json")]) == 0
    model = load(tmp_path / "m.json")
    assert model.keep_outliers
    assert model.result_.record.rows == model.refit(SLIPPED, T).result_.record.rows == 60


def test_a_spike_that_the_equations_meet_is_put_back():
    u = np.arange(60) == 30
    x = np.where(np.arange(60) == 30, 5, 0) + 2 * np.exp(-0.4 * T) + NOISE[0]
    assert Spikes.of(TimeCourses.build(x, T)).cells.sum() == 1
    # The input rises into that row and falls out of it, which leaves the state nearly as it was.
    table = pd.DataFrame({"x": x, "u": u + 0.0})
    template = "x' = -k*x + a*u*(t0 - t); t0 = " + repr(float(T[30]))
    found = SymbolicDynamics(template=template, inputs="u", noise="additive").fit(table, T)
    assert found.result_.record.rows == 60


def test_noise_peaks_and_steps_are_not_wild():
    peak, step = np.exp(-(((T - 4) / 0.15) ** 2)), T > 3
    X = np.column_stack([DECAY, NOISE[1], peak, step, np.arange(60) == 7, np.exp(-9 * T)])
    assert not Spikes.of(TimeCourses.build(X, T)).cells.any()


def test_runs_with_no_labels_are_told_from_replicates():
    def cautions(start):
        other = start * np.exp(-0.4 * T) + NOISE[1]
        return stacking_cautions(TimeCourses.build(np.r_[DECAY, other], np.r_[T, T]))

    assert "give groups" in cautions(12)[0]
    assert not cautions(5)


def test_an_empty_row_needs_no_time():
    assert len(TimeCourses.build(np.r_[DECAY, np.nan], np.r_[T, np.nan])) == 60


def test_predict_says_that_a_state_was_not_measured(tmp_path, capsys):
    table = pd.DataFrame({"t": T, "x": np.cos(T) + NOISE[0]})
    SymbolicDynamics(template="x'' = -k*x").fit(table, "t").save(model := tmp_path / "m.json")
    table.to_csv(path := tmp_path / "t.csv", index=False)
    assert main(["predict", str(model), str(path)]) == 2
    assert "'x_dot', a state that was not measured" in capsys.readouterr().err


def test_a_setting_of_each_run_does_not_flatter_the_fit():
    x, runs = np.r_[DECAY, 2 * DECAY] + NOISE.ravel() * 30, np.repeat([1, 2], 60)
    table = pd.DataFrame({"x": x, "dose": 10.0 * runs})
    with pytest.warns(UserWarning, match="'dose' is constant within each run"):
        found = SymbolicDynamics(template="x' = -k*x; dose' = 0").fit(table, np.r_[T, T], runs)
    fitted = np.concatenate([found.simulate(None, T, group=run)[:, 0] for run in (1, 2)])
    assert found.equation().r2 == pytest.approx(1 - np.mean((x - fitted) ** 2) / x.var(), abs=1e-3)


def test_a_known_start_has_no_band():
    model = SymbolicDynamics(template=[TEMPLATE, "x0(0) = 5"]).fit(DECAY, T)
    low, high = model.band(None, T)
    assert low[0, 0] == high[0, 0] == pytest.approx(5, abs=1e-3)
    assert np.all(low[1:] < high[1:])
