import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

from eqseek import InputError, SymbolicRegressor, load
from eqseek.data.dataset import Dataset
from eqseek.objectives import KINDS

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 3, (300, 1))
DESIGN, SIZES = sm.add_constant(X), RNG.integers(5, 60, 300)
CHANCES, MEANS = expit(1.5 * X[:, 0] - 2), SIZES * np.exp(0.7 * X[:, 0] - 1.5)
HITS = RNG.binomial(SIZES, CHANCES)
LITTERS = RNG.binomial(SIZES, RNG.beta(9 * CHANCES, 9 * (1 - CHANCES)))  # correlated by 0.1
EVENTS, CLUSTERS = RNG.poisson(MEANS), RNG.negative_binomial(4, 4 / (4 + MEANS))
LOGISTIC, GROWTH = "1/(1 + exp(-(a + b*x0)))", "exp(a + b*x0)"


def values_and_errors(model):
    return np.array([(each.value, each.stderr) for each in model.constants_.values()]).T


@pytest.mark.parametrize("template", [LOGISTIC, "a + b*x0"])
def test_proportions_agree_with_a_binomial_glm(template):
    model = SymbolicRegressor(template=template).fit(X, HITS, trials=SIZES)
    glm = sm.GLM(np.column_stack([HITS, SIZES - HITS]), DESIGN, sm.families.Binomial()).fit()
    np.testing.assert_allclose(values_and_errors(model), [glm.params, glm.bse], 1e-3)
    assert model.chi_square_ == pytest.approx(glm.deviance, rel=1e-5)
    np.testing.assert_allclose(model.predict(X, trials=SIZES), SIZES * glm.fittedvalues, 1e-3)
    assert model.verdict_ == "noise-level"


def test_rates_agree_with_a_poisson_glm():
    model = SymbolicRegressor(template=GROWTH).fit(X, EVENTS, exposure=SIZES)
    glm = sm.GLM(EVENTS, DESIGN, sm.families.Poisson(), exposure=SIZES).fit()
    np.testing.assert_allclose(values_and_errors(model), [glm.params, glm.bse], 1e-3)
    assert model.chi_square_ == pytest.approx(glm.deviance, rel=1e-5)


def test_over_dispersed_counts_agree_with_negative_binomial_regression():
    model = SymbolicRegressor(template=GROWTH).fit(X, CLUSTERS, exposure=SIZES)
    alpha = sm.NegativeBinomial(CLUSTERS, DESIGN, exposure=SIZES).fit(disp=0).params[-1]
    glm = sm.GLM(CLUSTERS, DESIGN, sm.families.NegativeBinomial(alpha=alpha), exposure=SIZES).fit()
    np.testing.assert_allclose(values_and_errors(model), [glm.params, glm.bse], 2e-3)
    assert model.equation().member.objective.dispersion == pytest.approx(alpha, rel=2e-3)
    strict = SymbolicRegressor(template=GROWTH, noise="poisson").fit(X, CLUSTERS, exposure=SIZES)
    assert (model.verdict_, strict.verdict_) == ("noise-level", "approximate")


def test_over_dispersed_proportions_agree_with_a_weighted_glm():
    model = SymbolicRegressor(template=LOGISTIC).fit(X, LITTERS, trials=SIZES)
    correlation = model.equation().member.objective.dispersion
    weights = SIZES / (1 + (SIZES - 1) * correlation)
    glm = sm.GLM(LITTERS / SIZES, DESIGN, sm.families.Binomial(), var_weights=weights).fit()
    np.testing.assert_allclose(values_and_errors(model), [glm.params, glm.bse], 2e-3)
    assert glm.pearson_chi2 == pytest.approx(glm.df_resid, rel=3e-3)  # Williams's condition
    assert correlation == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(
    ("kind", "counts", "values", "law"),
    [
        ("binomial", HITS, CHANCES, stats.binom(SIZES, CHANCES)),
        ("beta-binomial", LITTERS, CHANCES, stats.betabinom(SIZES, 9 * CHANCES, 9 - 9 * CHANCES)),
        ("poisson-rate", EVENTS, MEANS / SIZES, stats.poisson(MEANS)),
        ("negative-binomial", CLUSTERS, MEANS / SIZES, stats.nbinom(10, 10 / (10 + MEANS))),
    ],
)
def test_likelihoods_and_quantiles_are_scipys(kind, counts, values, law):
    objective = type(KINDS[kind])(SIZES, 0.1 * KINDS[kind].has_nuisance)
    data = Dataset.build(X, counts, **{objective.role: SIZES})
    nll = objective.scatter(data, values[data.origins], 0).nll + 150 * np.log(2 * np.pi)
    assert nll == pytest.approx(-law.logpmf(counts).sum())
    edges = np.rint(SIZES * objective.quantile(values, 0 * values, values, 0.9, 0))
    assert np.all(law.cdf(edges) > 0.8999) and np.all(law.cdf(edges - 1) < 0.9001)


@pytest.mark.parametrize(
    ("counts", "role", "truth", "kind"),
    [
        (LITTERS, "trials", CHANCES, "beta-binomial"),
        (EVENTS, "exposure", MEANS / SIZES, "poisson-rate"),
    ],
)
def test_a_search_finds_the_curve_and_the_noise(counts, role, truth, kind, tmp_path):
    rows = {role: SIZES}
    model = SymbolicRegressor(max_evaluations=600, n_jobs=1, random_state=0).fit(X, counts, **rows)
    assert model.equation().member.noise == kind
    assert np.abs(model.predict(X) - truth).mean() < 0.04 * truth.mean()
    model.save(tmp_path / "m.json")
    low, high = load(tmp_path / "m.json").band(X, "prediction", 0.9, **rows)
    assert 0.88 < np.mean((low <= counts) & (counts <= high)) < 0.98
    with pytest.raises(InputError, match=f"give each row's {role}"):
        model.refit(X, counts)


@pytest.mark.parametrize(
    ("options", "y", "rows", "message"),
    [
        ({}, HITS / SIZES, {"trials": SIZES}, "multiply a proportion"),
        ({}, SIZES + 1, {"trials": SIZES}, "has only"),
        ({}, EVENTS, {"exposure": 0 * SIZES}, "must be positive"),
        ({}, HITS, {"trials": SIZES, "exposure": SIZES}, "give one"),
        ({}, HITS, {"trials": SIZES, "sigma": 1}, "leave out sigma"),
        ({"noise": "poisson"}, HITS, {"trials": SIZES}, "cannot have poisson"),
        ({"noise": "binomial"}, HITS, {}, "give trials"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, y, rows, message):
    with pytest.raises(InputError, match=message):
        SymbolicRegressor(max_evaluations=1, **options).fit(X, y, **rows)


def test_a_few_outcomes_are_not_fitted_by_a_step():
    """Least squares prefers one, which gives the last success no chance at all."""
    x, y = np.arange(50.0, 74), np.isin(range(24), [0, 1, 2, 3, 4, 5, 12, 17]) * 1
    model = SymbolicRegressor(template=LOGISTIC, noise="binomial").fit(x[:, None], y)
    glm = sm.GLM(y, sm.add_constant(x), sm.families.Binomial()).fit()
    np.testing.assert_allclose(values_and_errors(model), [glm.params, glm.bse], 1e-2)


def test_a_few_counts_are_not_fitted_by_a_spike():
    x, y = np.array([50, 50.2, *range(53, 80, 2)]), np.isin(range(16), [4, 9]) * 1
    y[0] = 4
    model = SymbolicRegressor(template=GROWTH, noise="poisson").fit(x[:, None], y)
    glm = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit()
    np.testing.assert_allclose(values_and_errors(model), [glm.params, glm.bse], 1e-2)


@pytest.mark.parametrize(("hits", "is_told"), [([0, 0, 5, 9, 9], True), ([0, 1, 5, 9, 9], False)])
def test_proportions_that_separate_get_a_note(hits, is_told, caplog):
    SymbolicRegressor(template=LOGISTIC).fit(np.arange(5.0)[:, None], hits, trials=9)
    assert ("failures separate" in caplog.text) == is_told
