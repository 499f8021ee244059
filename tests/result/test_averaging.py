import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

from eqseek import InputError, SymbolicRegressor, load
from eqseek.data.dataset import Dataset
from eqseek.diagnostics.discrepancy import fit_discrepancy, with_ensemble
from eqseek.result.averaging import ModelAverage
from eqseek.result.bands import band, curve_errors
from eqseek.result.model_file import save_result
from eqseek.result.record import Ensemble

RNG = np.random.default_rng(0)
X = np.linspace(1, 3, 30)[:, None]
NOISE = RNG.normal(0, 0.05, 30)
Y = 2 * X[:, 0] + NOISE
GRID = np.linspace(0.2, 8, 40)[:, None]


def fitted(template, y=Y, **rows):
    noise = "auto" if rows else "additive"
    return SymbolicRegressor(template=template, noise=noise).fit(X, y, **rows).result_


def average_of(*lengths_and_templates, **rows):
    """With no discrepancy, at a temperature of one. The first is the pick."""
    results = [(length, fitted(text, **rows)) for length, text in lengths_and_templates]
    front = tuple(replace(each.front[0], description_length=length) for length, each in results)
    result = replace(results[0][1], front=front, ensemble=Ensemble(1.0, (2.0, 6.0)))
    return ModelAverage.of(result, front[0])


@pytest.fixture(scope="module")
def searched():
    y = 5 * X[:, 0] / (2 + X[:, 0]) + NOISE
    return SymbolicRegressor(max_evaluations=3000, random_state=0, n_jobs=1).fit(X, y)


def test_the_edges_are_quantiles_of_the_mixture():
    sigma, point = np.full(30, 0.05), np.array([[6.0]])
    average = average_of((0, "a*x0"), (1, "a*x0**b + c"), sigma=sigma)
    weights = np.array([1, np.exp(-1)]) / (1 + np.exp(-1))
    means, errors = np.hstack([curve_errors(form, point, None) for _, form in average.forms])
    truth = [
        brentq(lambda v, p=share: weights @ norm.cdf(v, means, errors) - p, 0, 30)
        for share in (0.025, 0.975)
    ]
    assert np.ravel(average.band(point)) == pytest.approx(truth, abs=1e-3)


@pytest.mark.parametrize("kind", ["confidence", "prediction"])
@pytest.mark.parametrize("rival", ["a*x0 + 1e-30*exp(x0**3)", "a*x0 + 1e-9*sqrt(4 - x0)"])
def test_a_rival_that_explodes_or_is_undefined_leaves_the_band_finite(rival, kind):
    far = np.array([[5.0], [8.0], [50.0]])
    low, high = average_of((0, "a*x0"), (0, rival)).band(far, kind)
    assert np.all((low < 2 * far[:, 0] * 1.02) & (high > 2 * far[:, 0] * 0.98))
    assert np.all(high - low < 10 * far[:, 0])


def test_a_form_that_the_data_rule_out_changes_nothing():
    average = average_of((0, "a*x0"), (40, "a*x0**2"))
    assert np.allclose(average.band(GRID), band(average.member, GRID), rtol=1e-4)


def test_an_alternative_has_its_say_and_is_saved(tmp_path):
    result, other = fitted("a*x0"), fitted("a*x0**b + c").front[0]
    pick = result.front[0]
    other = replace(other, evidence=None, description_length=pick.description_length)
    pick = replace(pick, evidence=replace(pick.evidence, alternatives=(other,)))
    ensemble = Ensemble(1.0, (2.0, 6.0))
    save_result(replace(result, front=(pick,), ensemble=ensemble), tmp_path / "model.json")
    model, far = load(tmp_path / "model.json"), np.array([[4.0]])
    assert not model.rivals_
    assert np.ptp(model.band(far)) > 2 * np.ptp(model.band(far, averaged=False))


def test_the_discrepancy_covers_a_bend_that_the_rows_hardly_show():
    def truth(x):
        return 2 * x + 0.06 * (x - 2) ** 2

    beyond, hits = np.array([[3.6]]), np.zeros(2)
    for seed in range(30):
        y = truth(X[:, 0]) + np.random.default_rng(seed).normal(0, 0.05, 30)
        result = with_ensemble(fitted("a*x0 + b", y), Dataset.build(X, y))
        for k, is_wanted in enumerate((False, True)):
            low, high = ModelAverage.of(result, result.front[0], is_wanted).band(beyond)
            hits[k] += low[0] <= truth(3.6) <= high[0]
    assert hits[0] <= 6
    assert hits[1] >= 25


def test_the_residuals_decide_whether_there_is_a_discrepancy():
    wavy = Y + 0.3 * np.sin(3 * X[:, 0])
    plain, found = (
        fit_discrepancy(fitted("a*x0", y).front[0], Dataset.build(X, y)) for y in (Y, wavy)
    )
    assert plain.probability < 0.5
    assert found.probability > 0.999


@pytest.mark.filterwarnings("ignore:.*far outside")
@pytest.mark.parametrize("level", [0.2, 0.95, 0.999])
def test_a_search_holds_its_own_band_and_widens_beyond_the_rows(searched, level):
    low, high = searched.band(GRID, level=level)
    own_low, own_high = searched.band(GRID, level=level, averaged=False)
    assert np.all((low <= own_low) & (own_high <= high))
    assert np.all((low < searched.predict(GRID)) & (searched.predict(GRID) < high))
    if level > 0.9:
        assert high[-1] - low[-1] > 2 * (own_high[-1] - own_low[-1])


def test_a_template_and_an_exact_law_keep_their_own_bands():
    template = SymbolicRegressor(template="a*x0").fit(X, Y)
    law = SymbolicRegressor(max_evaluations=3000, random_state=0, n_jobs=1).fit(X, X[:, 0] ** 2)
    assert law.verdict_ == "exact"
    for model in (template, law):
        assert np.array_equal(model.band(X), model.band(X, averaged=False))


def test_the_bands_survive_the_model_file(searched, tmp_path):
    searched.save(path := tmp_path / "model.json")
    for kind in ("confidence", "prediction"):
        assert np.array_equal(load(path).band(X, kind), searched.band(X, kind))
    stored = json.loads(path.read_text())
    stored["ensemble"]["discrepancy"]["mean"].pop()
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match="damaged"):
        load(path)
    del stored["ensemble"]
    path.write_text(json.dumps(stored))
    assert np.array_equal(load(path).band(X), searched.band(X, averaged=False))


def test_counts_have_whole_edges():
    counts = np.random.default_rng(1).poisson(20 * X[:, 0])
    result = SymbolicRegressor(template="a*x0", noise="poisson").fit(X, counts).result_
    result = with_ensemble(result, Dataset.build(X, counts))
    edges = np.array(ModelAverage.of(result, result.front[0]).band(GRID, "prediction"))
    own = band(result.front[0], GRID, "prediction")
    assert np.all(edges % 1 == 0)
    assert np.all(edges[0] <= own[0])
    assert edges[1, -1] > own[1][-1]
