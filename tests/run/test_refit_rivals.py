from dataclasses import replace

import numpy as np
import pytest

from eqseek import SymbolicRegressor, load
from eqseek.result.model_file import save_result
from eqseek.result.record import Ensemble

pytestmark = pytest.mark.filterwarnings("ignore:.*far outside")


def measure(x, seed=0):
    return x[:, None], 5 * x / (3 + x) + np.random.default_rng(seed).normal(0, 0.08, len(x))


NEAR = np.linspace(0.5, 2, 15)
WIDE = np.append(NEAR, [8, 14, 20])


def undecided(path, *templates, noise="additive", sigma=None):
    """As a search would leave it. The first is the pick."""
    fits = (
        SymbolicRegressor(template=t, noise=noise).fit(*measure(NEAR), sigma=sigma)
        for t in templates
    )
    first, *others = (model.result_ for model in fits)
    rivals = tuple(replace(each.front[0], evidence=None) for each in others)
    pick = replace(first.front[0], evidence=replace(first.front[0].evidence, rivals=rivals))
    save_result(replace(first, front=(pick,), ensemble=Ensemble(4.0, (0.7, 2.0))), path)
    return load(path)


def test_a_refit_keeps_the_rivals_that_its_rows_allow(tmp_path):
    model = undecided(tmp_path / "m.json", "a*x0/(b + x0)", "a*x0**b")
    again, decided = model.refit(*measure(NEAR, 1)), model.refit(*measure(WIDE))
    (rival,) = again.rivals_
    assert rival.constants != model.rivals_[0].constants
    assert again.band([[20.0]])[1] > rival.predict(np.array([[20.0]]))
    assert again.suggest(ranges={"x0": (0, 20)}).separations[0] > 3
    assert not decided.rivals_
    assert "No rival is left" in repr(decided.suggest())


def test_a_rival_that_wins_is_named_and_takes_the_band(tmp_path, caplog):
    model = undecided(tmp_path / "m.json", "a*x0**b", "a*x0/(b + x0)").refit(*measure(WIDE))
    assert "favour rival 1" in caplog.text
    low, high = model.band([[100.0]])
    assert low < 5 * 100 / 103 < high
    assert model.band([[100.0]], averaged=False)[0] > 5


def test_scatter_beyond_the_error_bars_does_not_rule_a_rival_out(tmp_path):
    bars = np.full(len(NEAR), 0.002)
    options = {"noise": "scatter", "sigma": bars}
    model = undecided(tmp_path / "m.json", "a*x0/(b + x0)", "a*x0**b", **options)
    for seed in range(1, 5):
        assert len(model.refit(*measure(NEAR, seed), sigma=bars).rivals_) == 1
