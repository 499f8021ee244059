import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import sympy
from scipy.special import expit, softmax
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from eqseek import InputError, SymbolicClassifier, SymbolicRegressor, load
from eqseek.cli import main

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 3, (400, 2))
LINE = "a + b*x0 + c*x1"
TRUTH = 1.7 * X[:, 0] - 2.2 * X[:, 1] + 0.6
Y = (RNG.random(400) < expit(TRUTH)).astype(int)
SCORES = np.column_stack([4 - 2.5 * X[:, 0], 0 * TRUTH, 2.5 * X[:, 0] - 5 + 0.5 * X[:, 1]])
KINDS = np.array(["ant", "bee", "cat"])[(SCORES + RNG.gumbel(size=(400, 3))).argmax(axis=1)]


def classifier(evaluations=4, **options):
    return SymbolicClassifier(max_evaluations=evaluations, n_jobs=1, random_state=0, **options)


def values_and_errors(constants):
    return np.array([(each.value, each.stderr) for each in constants.values()]).T


@pytest.fixture(scope="module")
def three():
    return classifier(60).fit(X, KINDS)


@parametrize_with_checks([classifier(5)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_template_is_logistic_regression():
    repeats = RNG.integers(1, 4, len(Y))
    model = classifier(template=LINE).fit(X, Y, sample_weight=repeats)
    glm = sm.GLM(Y, sm.add_constant(X), sm.families.Binomial(), freq_weights=repeats).fit()
    np.testing.assert_allclose(values_and_errors(model.constants_), [glm.params, glm.bse], 2e-3)
    assert model.chi_square_ == pytest.approx(glm.deviance, rel=1e-6)
    edges = glm.get_prediction(sm.add_constant(X)).conf_int().T
    np.testing.assert_allclose(model.band(X), edges, atol=1e-3)
    chances = model.predict_proba(X)[:, 1]
    assert model.scores_.auc == pytest.approx(roc_auc_score(Y, chances, sample_weight=repeats))
    assert model.scores_.log_loss == pytest.approx(log_loss(Y, chances, sample_weight=repeats))
    assert model.verdict_ == "noise-level" and not model.separated_


def test_a_template_for_three_classes_is_multinomial_regression():
    model = classifier(template=LINE).fit(X, KINDS)
    logit = sm.MNLogit(KINDS, sm.add_constant(X)).fit(disp=0)
    assert model.formula_[0] == "0"
    for k in (1, 2):
        wanted = [logit.params[:, k - 1], logit.bse[:, k - 1]]
        np.testing.assert_allclose(values_and_errors(model.constants_[k]), wanted, 2e-3, 1e-3)
    draws = RNG.multivariate_normal(logit.params.T.ravel(), logit.cov_params(), 4000)
    scores = np.column_stack([np.zeros(4000), draws.reshape(-1, 2, 3) @ [1, 1.5, 2]])
    edges = np.quantile(softmax(scores, axis=1), [0.025, 0.975], axis=0)
    np.testing.assert_allclose(np.squeeze(model.band([[1.5, 2]])), edges, atol=0.015)


@pytest.mark.parametrize("is_complete", [True, False])
def test_separated_classes_get_finite_constants_and_are_named(is_complete):
    flag = np.arange(len(Y)) < 15
    inputs = X if is_complete else np.column_stack([X[:, 0], flag])
    labels = X[:, 0] > X[:, 1] if is_complete else (Y | flag).astype(bool)
    model = classifier(template=LINE).fit(inputs, labels)
    assert model.separated_ and "separate" in model.summary()
    assert np.abs(values_and_errors(model.constants_)).max() < 200
    assert model.score(inputs, labels) > (0.98 if is_complete else 0.6)


def test_verdicts_tell_a_wrong_form_and_noise():
    ring = RNG.random(len(Y)) < expit(3 - 6 * (X[:, 0] - 1.5) ** 2)
    assert classifier(template="a + b*x0").fit(X, ring).verdict_ == "approximate"
    noise = classifier(300).fit(X, RNG.random(len(Y)) < 0.3)
    assert noise.verdict_ == "nothing-found" and not noise.sympy().free_symbols


def test_a_search_finds_log_odds_in_one_column():
    x = RNG.uniform(0.5, 3, (1000, 1))
    truth = 3.1 * np.sin(2.7 * x[:, 0])
    model = classifier(guesses=["2.83*sin(2.613*x0)"]).fit(x, RNG.random(1000) < expit(truth))
    assert np.abs(model.predict_proba(x)[:, 1] - expit(truth)).max() < 0.1


def test_many_weak_columns_are_shrunk_and_kept():
    rng = np.random.default_rng(1)
    inputs = rng.normal(size=(3150, 30)) + 0.5 * rng.normal(size=(3150, 1))
    truth = inputs @ rng.normal(0.1, 0.25, 30)
    labels = rng.random(3150) < expit(truth)
    model = classifier().fit(inputs[:150], labels[:150])
    plain = sm.Logit(labels[:150], sm.add_constant(inputs[:150])).fit(disp=0)
    assert len(model.sympy().free_symbols) > 20
    loss = log_loss(labels[150:], model.predict_proba(inputs[150:]))
    assert loss < log_loss(labels[150:], plain.predict(sm.add_constant(inputs[150:]))) - 0.05
    again = model.refit(inputs[:150], labels[:150])
    np.testing.assert_allclose(again.predict_proba(inputs), model.predict_proba(inputs), atol=0.02)


def test_class_weights_move_the_intercept_and_add_no_evidence():
    plain = values_and_errors(classifier(template=LINE).fit(X, Y).constants_)
    model = classifier(template=LINE, class_weight={1: 4}).fit(X, Y)
    glm = sm.GLM(Y, sm.add_constant(X), sm.families.Binomial(), var_weights=1 + 3 * Y).fit()
    values, errors = values_and_errors(model.constants_)
    np.testing.assert_allclose(values, glm.params, 1e-3)
    assert np.all(errors > 0.9 * plain[1])


def test_groups_have_constants_of_their_own():
    groups = np.arange(len(Y)) % 2
    model = classifier(template="a + b*x0", shared=["b"]).fit(X, Y, groups=groups)
    glm = sm.Logit(Y, np.column_stack([1 - groups, groups, X[:, 0]])).fit(disp=0)
    np.testing.assert_allclose(values_and_errors(model.constants_), [glm.params, glm.bse], 3e-3)


def test_three_classes_are_calibrated_and_are_their_formulas(three):
    chances = three.predict_proba(X)
    assert np.abs(chances - softmax(SCORES, axis=1)).mean() < 0.05
    lines = [sympy.lambdify(sympy.symbols("x0 x1"), each)(*X.T) + 0 * Y for each in three.sympy()]
    np.testing.assert_allclose(softmax(np.transpose(lines), axis=1), chances, atol=1e-9)
    with pytest.raises(InputError, match="fitted together"):
        three.predict(X, size=1)


def test_three_classes_are_saved_pickled_exported_and_refitted(three, tmp_path):
    three.save(tmp_path / "m.json")
    chances, names = three.predict_proba(X), {}
    for copy in (load(tmp_path / "m.json"), pickle.loads(pickle.dumps(three))):
        assert type(copy) is SymbolicClassifier and list(copy.classes_) == ["ant", "bee", "cat"]
        np.testing.assert_allclose(copy.predict_proba(X), chances)
        np.testing.assert_allclose(copy.band(X), three.band(X))
    exec(three.export("python"), names)
    read = sorted({k for each in three.estimators_ for k in each.equation().member.formula.columns})
    np.testing.assert_allclose(names["predict"](*X.T[read]), chances)
    np.testing.assert_allclose(three.refit(X, KINDS).predict_proba(X), chances, atol=0.01)
    assert three.check(X, KINDS)[1].scores.auc == pytest.approx(three.scores_[1].auc)


def test_a_checkpoint_is_resumed(tmp_path):
    first = classifier(checkpoint=tmp_path / "c.json").fit(X, Y)
    second = classifier(checkpoint=tmp_path / "c.json", resume=True).fit(X, Y)
    assert second.result_.evaluations > first.result_.evaluations
    with pytest.raises(InputError, match="other data"):
        classifier(checkpoint=tmp_path / "c.json", resume=True).fit(X, 1 - Y)


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({}, np.ones(400), "one class"),
        ({}, np.array(["a", None] * 200), "missing label"),
        ({"class_weight": {2: 1}}, Y, "not among the classes"),
        ({"template": "log(y) = a*x0"}, Y, "left side"),
        ({"increasing": ["x0"]}, KINDS, "more than two classes"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, labels, message):
    with pytest.raises(InputError, match=message):
        classifier(**options).fit(X, labels)


def test_the_commands_keep_labels_as_text(tmp_path, capsys):
    from eqseek.cli import main

    def run(*arguments):
        assert main([str(each) for each in arguments]) == 0
        return capsys.readouterr().out

    table, model, page = (tmp_path / name for name in ("t.csv", "m.json", "r.html"))
    frame = pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "class": np.array(["<b>no", "=A1"])[Y]})
    frame.to_csv(table, index=False)
    found = json.loads(run("fit", table, "--template", "a + b*u + c*v", "--out", model, "--json"))
    assert found["classes"] == ["<b>no", "=A1"] and found["noise"] == "bernoulli"
    rows = [line.split(",") for line in run("predict", model, table).splitlines()[1:]]
    assert {row[-1] for row in rows} == {"<b>no", "'=A1"}
    wanted = load(model).predict_proba(frame[["u", "v"]])[:, 1]
    np.testing.assert_allclose([float(row[-2]) for row in rows], wanted)
    run("report", model, table, "--out", page)
    assert "<b>no" not in page.read_text() and "The boundary" in page.read_text()

    frame.assign(**{"class": Y}).to_csv(table, index=False)
    for options, noise in (((), "bernoulli"), (("--noise", "additive"), "additive")):
        found = json.loads(run("fit", table, "--template", "a + b*u", "--json", *options))
        assert found["noise"] == noise


def test_the_true_law_of_a_long_table_leaves_no_pattern():
    rng = np.random.default_rng(2)
    inputs = rng.uniform(0.5, 3, (110_000, 2))
    labels = rng.random(len(inputs)) < expit(3.1 * inputs[:, 0] - 4.2 * inputs[:, 1] + 1.3)
    model = classifier(1).fit(inputs, labels)
    assert model.verdict_ == "noise-level"
    assert model.decision_function([[2.0, 1.0]]) == pytest.approx(3.3, abs=0.1)


@pytest.mark.parametrize(
    "labels", [Y.astype(object), (Y > 0).astype(object), np.datetime64("2020-01-01") + Y]
)
def test_objects_and_dates_as_labels(labels):
    expected = classifier(template=LINE).fit(X, Y).score(X, Y)
    assert classifier(template=LINE).fit(X, labels).score(X, labels) == expected


@pytest.mark.parametrize(
    ("template", "link"),
    [
        (f"(1 + erf(({LINE})/sqrt(2)))/2", sm.families.links.Probit),
        (f"1 - exp(-exp({LINE}))", sm.families.links.CLogLog),
    ],
)
def test_a_probability_is_not_taken_for_log_odds(template, link):
    with pytest.raises(InputError, match="set the noise to binomial"):
        classifier(template=template).fit(X, Y)
    model = SymbolicRegressor(template=template, noise="binomial").fit(X, Y)
    glm = sm.GLM(Y, sm.add_constant(X), sm.families.Binomial(link())).fit()
    np.testing.assert_allclose(values_and_errors(model.constants_), [glm.params, glm.bse], 1e-2)


def test_a_template_that_may_be_a_probability_gets_a_note(caplog):
    classifier(template="a + b*x0**c").fit(X, Y)
    assert not caplog.text
    classifier(template="top/(1 + exp(a + b*x0))").fit(X, Y)
    assert "was read as the log-odds" in caplog.text


def test_mistaken_ways_to_give_labels_are_named(tmp_path, capsys):
    with pytest.raises(InputError, match="use SymbolicClassifier"):
        SymbolicRegressor().fit(X, pd.Series(KINDS))
    pd.DataFrame({"x": X[:, 0], "w": X[:, 1], "y": Y}).to_csv(tmp_path / "t.csv", index=False)
    assert main(["fit", str(tmp_path / "t.csv"), "--weights", "w", "--template", "a*x"]) == 0
    assert "pass --sample-weight" in capsys.readouterr().err
