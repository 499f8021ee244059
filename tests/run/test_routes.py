"""Counts, robust losses, groups, templates and unknown functions are all one pipeline."""

import json

import numpy as np
import pytest

from eqseek import SymbolicRegressor, load
from eqseek.data.dataset import Dataset
from eqseek.expression.parser import parse
from eqseek.selection.scorer import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
RNG = np.random.default_rng(0)
X, NOISE, GROUPS = RNG.uniform(1, 4, (120, 2)), RNG.standard_normal(120), np.arange(120) % 3
A, B = X.T
LAW, SIZES = 370 * A**2 / B, np.array([1, 1.7, 2.6])[GROUPS]
TABLES = {
    "additive": (LAW + 9 * NOISE, {"noise": "additive"}, {}),
    "relative": (LAW * (1 + 0.02 * NOISE), {"noise": "relative"}, {}),
    "stated": (LAW + 5 * A * NOISE, {}, {"sigma": 5 * A}),
    "weighted": (LAW + 5 * A * NOISE, {}, {"weights": A**-2}),
    "counts": (np.random.default_rng(1).poisson(LAW).astype(float), {"noise": "poisson"}, {}),
    "huber": (LAW + 9 * NOISE**3, {"noise": "additive", "loss": "huber"}, {}),
    "cauchy": (LAW + 9 * NOISE**3, {"noise": "additive", "loss": "cauchy"}, {}),
    "groups": (SIZES * LAW + 9 * NOISE, {"noise": "additive"}, {"groups": GROUPS}),
}


def fit(y, rows, X=X, **options):
    quick = {"max_evaluations": 300, "n_jobs": 1, "random_state": 0}
    return SymbolicRegressor(**quick | options).fit(X, y, **rows)


def picked(model):
    return model.equation().member


@pytest.mark.parametrize("name", TABLES)
def test_every_route_gives_one_formula_one_score(name):
    y, options, rows = TABLES[name]
    options = options | {"keep_outliers": True, "max_size": 8}
    searched = picked(fit(y, rows, guesses="k*x0**2/x1", **options))
    given = picked(fit(y, rows, template="k*x0**2/x1", **options))
    completed = picked(fit(y, rows, template="k*x0**2/f(x1)", **options))
    for other in (searched, completed):
        assert other.description_length == pytest.approx(given.description_length, abs=0.15)
        assert other.stderrs == pytest.approx(given.stderrs, rel=0.02)
        assert other.model.parameters == pytest.approx(given.model.parameters, rel=2e-3)


@pytest.mark.parametrize("name", ["counts", "huber", "groups"])
def test_a_pole_between_rows_is_paid_for(name):
    y, options, rows = TABLES[name]
    data = Dataset.build(X, y, **rows)
    scorer = Scorer(Dataset(**vars(data) | options))
    smooth, broken = (
        scorer.score(parse(f"k*a**2/b + 1/(a - {pole})", "ab", {"k": 370}), scorer.objectives[0])
        for pole in (-2.5, 2.5)
    )
    assert broken.penalty > smooth.penalty + 20


@pytest.mark.parametrize(
    ("name", "route"),
    [("counts", {}), ("huber", {}), ("groups", {}), ("additive", {"template": "f(x0)/x1"})],
)
def test_every_search_sets_a_mistake_aside(name, route, tmp_path):
    y, options, rows = TABLES[name]
    y = (LAW + 9 * NOISE if name == "huber" else y) * np.where(np.arange(120) == 17, 10, 1)
    fit(y, rows, max_evaluations=4000, **options, **route).save(tmp_path / "model.json")
    model, truth = load(tmp_path / "model.json"), LAW * (SIZES if name == "groups" else 1)
    assert model.outliers_.tolist() == [17]
    assert model.predict(X, groups=rows.get("groups")) == pytest.approx(truth, rel=0.02)
    assert "row 18" in model.summary()
    assert not len(fit(y, rows, template="k*x0**2/x1", **options).outliers_)


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_an_exact_law_is_found_beneath_wild_rows(loss):
    y = A**2 / B + 20 * np.abs(NOISE) * (np.arange(120) % 6 == 0)
    model = fit(y, {}, loss=loss, max_evaluations=6000)
    assert (model.formula_, model.verdict_, model.evidence_.discounted) == ("x0**2/x1", "exact", 20)


def test_each_group_gets_its_own_frequency():
    y = SIZES * np.sin(np.array([2.1, 4.3, 6.2])[GROUPS] * A)
    model = fit(y, {"groups": GROUPS}, X[:, :1], max_evaluations=15_000)
    assert model.verdict_ == "exact"
    assert model.predict([[5.0]], groups=[2]) == pytest.approx(2.6 * np.sin(31))


def test_the_noise_of_tiny_groups_is_no_pattern():
    rng, groups = np.random.default_rng(0), np.arange(600) % 300
    wide = rng.uniform(1, 4, (600, 2))
    y = rng.uniform(1, 3, 300)[groups] + wide[:, 0] + 0.01 * rng.standard_normal(600)
    model = fit(y, {"groups": groups}, wide, template="a + b*x0", shared="b")
    assert model.verdict_ == "noise-level"


def test_groups_are_printed_as_a_table():
    labels = np.array(["north", "south", "west"])[GROUPS]
    model = fit(SIZES * A + 3 * B + 0.01 * NOISE, {"groups": labels}, template="k*x0 + m*x1")
    lines = [line[11:].split() for line in model.summary().splitlines()]
    first = lines.index(["group", "k", "m"])
    table = [(line[0], float(line[1]), float(line[4])) for line in lines[first + 1 : first + 4]]
    assert [row[0] for row in table] == ["north", "south", "west"]
    np.testing.assert_allclose([row[1:] for row in table], [[1, 3], [1.7, 3], [2.6, 3]], atol=0.02)


def test_a_thousand_groups_make_a_small_file(tmp_path):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(1000), 10)
    t, (height, rate) = rng.uniform(0, 5, (10_000, 1)), rng.lognormal(0, 0.3, (2, 1000))
    truth = height[groups] * np.exp(-rate[groups] * t[:, 0]) + 0.4
    y = truth + 0.005 * rng.standard_normal(10_000)
    model = fit(y, {"groups": groups}, t, guesses="a*exp(-b*x0) + c", noise="additive")
    model.save(path := tmp_path / "model.json")
    again = load(path)
    assert (len(again.constants_), path.stat().st_size < 2e6) == (2001, True)
    assert np.std(again.predict(t, groups=groups) - truth) < 0.003
    np.testing.assert_array_equal(again.covariance_, model.covariance_)
    assert len(again.summary().splitlines()) < 80
    stored = json.loads(path.read_text())
    stored["front"][stored["pick"]]["uncertainty"]["blocks"].pop()
    path.write_text(json.dumps(stored))
    with pytest.raises(ValueError, match="is damaged"):
        load(path)
