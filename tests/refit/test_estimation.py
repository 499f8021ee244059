"""Template fits, against certified values, SciPy and closed forms."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from eqseek import InputError, SymbolicRegressor, load
from eqseek.export.findings import goodness

NIST = json.loads(Path(__file__).with_name("nist.json").read_text())["problems"]
x = np.linspace(0.1, 5, 40)
X, NOISE = pd.DataFrame({"x": x}), np.random.default_rng(0).standard_normal(40)


def fit(template, y, rows=None, **parameters):
    return SymbolicRegressor(template=template, **parameters).fit(X, y, **(rows or {}))


def values(model, what="value"):
    return np.array([getattr(constant, what) for constant in model.constants_.values()])


def test_e_is_still_a_constant_where_it_can_be_fitted(caplog):
    assert values(fit("a*e**x", 2 * 3**x)) == pytest.approx([2, 3])
    assert "not Euler's number" in caplog.text
    started = fit("e**(x**k)", 3 ** np.sqrt(x), start={"e": 2})
    assert values(started) == pytest.approx([3, 0.5])


@pytest.mark.parametrize("problem", NIST, ids=lambda problem: problem["name"])
def test_certified_values(problem):
    table, names = pd.DataFrame(problem["data"]), problem["parameters"]
    start = dict(zip(names, problem["start1"], strict=True))
    model = SymbolicRegressor(template=problem["formula"], start=start, noise="additive")
    model.fit(table[["x"]], table["y"])
    found = [model.constants_[name] for name in names]
    np.testing.assert_allclose([c.value for c in found], problem["certified"], rtol=1e-7)
    np.testing.assert_allclose([c.stderr for c in found], problem["certified_sd"], rtol=1e-5)
    model.set_params(start=None).fit(table[["x"]], table["y"])
    assert model.chi_square_ == pytest.approx(problem["certified_rss"], rel=1e-7)


@pytest.mark.parametrize("role", ["sigma", "weights"])
def test_error_bars_are_absolute_and_weights_are_not(role):
    sigma, y = 0.05 + 0.02 * x, 3 * np.exp(-0.7 * x) + 0.2 * NOISE
    model = fit("a*exp(-b*x)", y, {role: sigma if role == "sigma" else 7 / sigma**2})
    best, covariance = optimize.curve_fit(
        lambda x, a, b: a * np.exp(-b * x), x, y, sigma=sigma, absolute_sigma=role == "sigma"
    )
    np.testing.assert_allclose(values(model), best, rtol=1e-4)
    np.testing.assert_allclose(model.covariance_, covariance, rtol=1e-3)
    assert model.degrees_of_freedom_ == 38
    if role == "sigma":
        assert model.chi_square_ == pytest.approx(np.sum(((model.predict(X) - y) / sigma) ** 2))
        assert model.verdict_ == "approximate"  # the noise is larger than the error bars


def test_repeats_are_rows():
    y, repeats = 2 * x + NOISE, np.arange(40) % 3
    weighted = fit("a*x + b", y, {"sample_weight": repeats})
    line = stats.linregress(x.repeat(repeats), y.repeat(repeats))
    np.testing.assert_allclose(values(weighted, "stderr"), [line.stderr, line.intercept_stderr])


def test_counts_get_the_poisson_likelihood():
    counts = np.random.default_rng(1).poisson(30 * np.exp(-1.2 * x))
    model = fit("a*exp(-b*x)", counts, noise="poisson")
    rates = model.predict(X)
    slopes = np.array([1 / values(model)[0] + 0 * x, -x])  # of the logarithm
    np.testing.assert_allclose(slopes @ (counts - rates), 0, atol=2e-3)
    np.testing.assert_allclose(
        model.covariance_, np.linalg.inv(slopes * rates @ slopes.T), rtol=1e-3
    )
    ratio = stats.poisson.logpmf(counts, counts) - stats.poisson.logpmf(counts, rates)
    assert model.chi_square_ == pytest.approx(2 * ratio.sum())
    assert model.verdict_ == "noise-level"
    low, high = model.band(X, "prediction")
    assert low[-1] == 0 < high[-1]


def test_a_rate_is_never_negative():
    counts = np.random.default_rng(0).poisson(3 * np.maximum(x - 2, 0))
    rates = fit("a + b*x", counts, noise="poisson").predict(X)
    # The likeliest line starts from zero, and then its slope has a closed form.
    np.testing.assert_allclose(rates, (x - x[0]) * counts.sum() / np.sum(x - x[0]), atol=1e-3)


def test_bands_are_the_textbook_ones():
    model = fit("a*x + b", 2 * x + NOISE)
    spread = np.sqrt(model.chi_square_ / 38) * stats.t.ppf(0.95, 38)
    leverage = 1 / 40 + (x - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)
    for kind, own in (("confidence", 0), ("prediction", 1)):
        low, high = model.band(X, kind, 0.9)
        np.testing.assert_allclose((high - low) / 2, spread * np.sqrt(own + leverage), rtol=1e-8)


def test_bounds_hold_and_the_rest_adapts():
    y = 2 * x + 1 + 0.1 * NOISE
    model = fit("a*x + b", y, bounds={"a": (None, 1.5), "b": (0, 10)})
    np.testing.assert_allclose(values(model), [1.5, np.mean(y - 1.5 * x)], rtol=1e-8)
    assert "a is at its bound" in model.summary()


def test_a_frequency_is_found_with_no_start():
    t = np.random.default_rng(0).uniform(0, 1e-3, (150, 1))
    model = SymbolicRegressor(template="a*sin(w*x0 + p)").fit(t, 4e-9 * np.sin(6.1e4 * t[:, 0] + 1))
    assert (model.constants_["w"].value, model.verdict_) == (pytest.approx(6.1e4), "exact")


def test_constants_that_cannot_be_told_apart_are_named():
    model = fit("a*b*x + c", 2 * x + 5 + NOISE)
    assert model.tangled_ == [["a", "b"]]
    assert np.isinf(values(model, "stderr")).tolist() == [True, True, False]
    assert np.isfinite(model.band(X)).all()
    assert fit("a*x + c", 2 * x + 5 + NOISE).tangled_ == []


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_a_robust_loss_ignores_wild_rows(loss):
    y = 3 * np.exp(-0.7 * x) + 0.01 * NOISE + 20 * (np.arange(40) % 6 == 2)
    model = fit("a*exp(-b*x)", y, loss=loss)
    np.testing.assert_allclose(values(model), [3, 0.7], rtol=0.02)
    assert model.evidence_.discounted == 7
    assert values(model, "stderr")[0] < 0.03


def test_verdicts():
    assert fit("a*x**n", 2 * x**1.7).verdict_ == "exact"
    assert fit("a*x + b", 2 * x + NOISE).verdict_ == "noise-level"
    assert fit("a*x + b", x**2).verdict_ == "approximate"
    assert fit("a*x + b", NOISE).verdict_ == "nothing-found"


def test_groups_match_one_joint_linear_fit(tmp_path):
    groups = np.arange(40) % 3
    noise = np.abs(NOISE) * (-1) ** np.arange(40)  # so that no chance drift widens the errors
    y, labels = (1 + groups) * x + 4 + 0.1 * noise, np.array(["p", "q", "r"])[groups]
    design = np.column_stack([x[:, None] * np.eye(3)[groups], np.ones(40)])
    best, (squares,), *_ = np.linalg.lstsq(design, y)
    for shared in ("b", "auto"):
        fit("a*x + b", y, {"groups": labels}, shared=shared).save(tmp_path / "model.json")
        model = load(tmp_path / "model.json")
        assert list(model.constants_) == ["a[p]", "a[q]", "a[r]", "b"]
        np.testing.assert_allclose(model.predict(X, groups=labels), design @ best, rtol=1e-8)
        covariance = np.linalg.inv(design.T @ design) * squares / 36
        np.testing.assert_allclose(model.covariance_, covariance, rtol=1e-6)
    with pytest.raises(InputError, match="group 's' was not in the fitted data"):
        model.predict(X, groups="s")
    with pytest.raises(InputError, match="give each row's group"):
        model.predict(X)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"template": "a*epx(-b*time)"}, "unknown function 'epx' at character 3.*did you mean exp"),
        ({"template": "a*exp(-b*time"}, "unclosed"),
        ({"template": "a*exp(-b*tiem) + x"}, "did you mean 'time'"),
        ({"template": "a*e^(-time/tau) + x"}, "not Euler's number.*exp"),
        ({"template": "a*u + b"}, "reads no column"),
        ({"template": "a*x + y"}, "uses the target"),
        ({"template": "__import__('os')"}, "character"),
        ({"template": "f(g(x))"}, "inside f"),
        ({"template": "log(-a**2 - x)"}, "undefined"),
        ({"template": "a*x", "start": {"b": 1}}, "'b'.*its constants are a"),
        ({"template": "a*x", "start": {"a": 5}, "bounds": {"a": (0, 1)}}, "outside its bounds"),
        ({"template": "a*x", "bounds": {"a": (1, 0)}}, "a low one and a higher"),
        ({"template": "a*x", "shared": "a"}, "give the groups"),
        ({"template": "a*(x + time)", "units": {"x": "m", "time": "s"}}, "units are wrong"),
        ({"start": {"a": 1}}, "give the template"),
        ({"units": {"x": "furlongz"}}, "column 'x' has the unknown unit 'furlongz'"),
        ({"units": {"z": "m"}}, "'z', which is not an input"),
        ({"units": {"x": "m", "time": "s", "y": "kg"}, "pure_constants": True}, "no formula"),
        ({"noise": "poisson"}, "counts are whole"),
        ({"require": "x", "forbid": "x"}, "both required and forbidden"),
        ({"holdout": 1.5}, "holdout"),
        ({"loss": "l3"}, "unknown loss"),
        ({"guesses": "erf(x)"}, "add that to the operators"),
    ],
)
def test_a_mistake_is_named(parameters, message):
    with pytest.raises(InputError, match=message):
        SymbolicRegressor(**parameters).fit(X.assign(time=x**2), x)


@pytest.mark.parametrize(("seed", "shared"), [(1, ["E", "d"]), (5, "auto")])
def test_one_wild_row_in_a_small_group_misleads_no_robust_fit(seed, shared):
    rng, groups = np.random.default_rng(seed), np.arange(180) % 12
    x = rng.uniform(1, 3, 180)
    y = rng.uniform(1, 3, 12)[groups] * np.exp(-0.7 * x) + 0.6 + rng.normal(0, 0.01, 180)
    y[::23] += 3
    model = SymbolicRegressor(template="k*exp(-E*x0) + d", shared=shared, loss="huber")
    constants = model.fit(x[:, None], y, groups=groups).constants_
    assert [constants[name].value for name in "Ed"] == pytest.approx([0.7, 0.6], abs=0.04)


@pytest.mark.parametrize("seed", range(2))
def test_many_small_groups_share_what_is_common(seed):
    rng, groups = np.random.default_rng(seed), np.arange(600) % 40
    x = rng.uniform(1, 3, 600)
    y = rng.uniform(1, 3, 40)[groups] * np.exp(-0.7 * x) + 0.6 + rng.normal(0, 0.01, 600)
    model = SymbolicRegressor(template="k*exp(-E*x0) + d", shared="auto")
    assert list(model.fit(x[:, None], y, groups=groups).constants_)[40:] == ["E", "d"]


def test_error_bars_that_are_too_small_are_told_the_way_out():
    x = np.linspace(0.5, 20, 30)
    y = 5 * x / (3 + x) + np.random.default_rng(0).normal(0, 0.2, 30)

    def lines(**options):
        model = SymbolicRegressor(template="a*x0/(b + x0)", **options)
        return " ".join(goodness(model.fit(x[:, None], y, sigma=np.full(30, 0.01)).equation()))

    assert "--noise scatter" in lines()
    assert "too small" not in lines(noise="scatter")
