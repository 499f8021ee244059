"""Given equations: their syntax, their fit, their errors and the verdict."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

from eqseek import InputError, SymbolicDynamics

EXAMPLES = Path(__file__).parents[2] / "examples"
T = np.linspace(0, 6, 30)
DECAY = pd.DataFrame({"time": T, "level": 5 * np.exp(-0.7 * T)})


def solved(rates, start, t):
    return solve_ivp(rates, t[[0, -1]], start, "LSODA", t, rtol=1e-10, atol=1e-14).y.T


def fitted(template, X=DECAY, t="time", groups=None, **options):
    return SymbolicDynamics(template=template, **options).fit(X, t, groups)


def values(model):
    return {name: constant.value for name, constant in model.constants_.items()}


@pytest.mark.parametrize("starts", ["a(0) = 100; b(0) = 0; c(0) = 0; d(0) = 0; e(0) = 0", ""])
def test_alpha_pinene_has_its_published_constants(starts):
    """Its first row was set up, and is seen to be so."""
    table = pd.read_csv(EXAMPLES / "alpha_pinene.csv").set_axis(list("tabcde"), axis=1)
    rates = "a' = -(k1 + k2)*a; b' = k1*a; c' = k2*a - (k3 + k4)*c + k5*e; d' = k3*c"
    model = fitted([rates, "e' = k4*c - k5*e", starts], table, "t")
    published = np.array([5.926, 2.963, 2.047, 27.45, 3.998]) * 1e-5
    np.testing.assert_allclose(list(values(model).values()), published, rtol=3e-3)
    missed = model.simulate(None, table["t"]) - table[list("abcde")].to_numpy()
    assert np.sum(missed**2) == pytest.approx(19.872, abs=0.01)
    assert model.conserved_[0] == "a + b + c + d + e"


@pytest.mark.parametrize(
    "template",
    [
        "level' = -k*level",
        "dlevel/dt = -k*level",
        "x' = rate; rate = -k*x; level = x",
        ["level' = -k*level", "level(-1) = 5*exp(k)"],
    ],
)
def test_ways_to_write_a_decay(template):
    model = fitted(template)
    assert (model.equations_, model.verdict_) == ({"level": "-0.7*level"}, "exact")


@pytest.mark.parametrize(
    ("template", "options", "cause"),
    [
        ("-k*level", {}, "not an equation"),
        ("level' = -k*(level", {}, "unclosed"),
        ("levl' = -k*levl", {}, "did you mean 'level'"),
        ("x' = -k*x", {}, "level = x"),
        ("level' = 1; level' = 2", {}, "twice"),
        ("level' = a; a = b; b = 2*a", {}, "defined by itself"),
        ("level' = -k*level; level(1) = 2", {}, "at or before the first row"),
        ("level' = -k*level; level(0) = level", {}, "a start reads"),
        ("level' = -k*level; time' = 1", {}, "an input or the time"),
        ("level' = -k*level", {"start": {"q": 1}}, "not a template's constant"),
        ("level' = -level", {"units": {"level": "m", "time": "s"}}, "units are wrong"),
        ("level' = sqrt(-level)", {}, "blow up or are undefined"),
        ("level' = -k*level", {"noise": "poisson"}, "not for time courses"),
        ("level' = -k*level", {"checkpoint": "file"}, "no checkpoint"),
    ],
)
def test_faults_are_named(template, options, cause):
    with pytest.raises(InputError, match=cause):
        fitted(template, **options)


def test_each_run_keeps_a_start_that_was_set_but_not_one_that_was_measured():
    t, doses = np.tile(T[:10], 2), np.repeat([10.0, 50.0], 10)
    measured = doses * np.exp(-0.7 * t) + np.random.default_rng(0).normal(0, 0.2, 20)
    for X, is_set in ((measured, False), (np.where(t, measured, doses), True)):
        start = fitted("x0' = -k*x0", X, t, doses).starts_["50"]["x0"]
        assert (start.value == 50, start.stderr == 0) == (is_set, is_set)


def test_an_epidemic_from_its_infected_alone():
    t = np.arange(1.0, 16)

    def sir(_, y):
        return [-1.7 * y[0] * y[1] / 763, 1.7 * y[0] * y[1] / 763 - 0.45 * y[1]]

    cases = solved(sir, [761, 2], np.r_[0, t])[1:, 1] + np.random.default_rng(0).normal(0, 3, 15)
    template = "N = 763; S' = -b*S*I/N; I' = b*S*I/N - g*I; R' = g*I; I(0) = I0; S(0) = N - I0"
    model = fitted(template + "; R(0) = 0", pd.Series(cases, name="I"), t, derived="R0 = b/g")
    found = model.constants_ | model.derived_
    for name, truth in {"b": 1.7, "g": 0.45, "I0": 2, "R0": 1.7 / 0.45}.items():
        assert abs(found[name].value - truth) < 3 * found[name].stderr < truth
    assert (model.states_, model.conserved_) == (["I", "S", "R"], ["I + S + R"])


def test_a_stiff_template_fits_and_simulates():
    def robertson(_, y):
        slow, back, fast = 0.04 * y[0], 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
        return [back - slow, slow - back - fast, fast]

    t = np.r_[0, np.geomspace(1e-5, 1e4, 30)]
    X = solved(robertson, [1, 0, 0], t)
    template = "x0' = c*x1*x2 - a*x0; x1' = a*x0 - c*x1*x2 - b*x1**2; x2' = b*x1**2"
    model = fitted(template, X, t, start={"a": 0.1, "b": 1e7, "c": 3e3})
    assert values(model) == pytest.approx({"a": 0.04, "b": 3e7, "c": 1e4}, rel=1e-5)
    np.testing.assert_allclose(model.simulate([1, 0, 0], t), X, rtol=1e-4, atol=1e-12)


def test_runs_inputs_replicates_gaps_and_units_of_a_second_order_equation():
    rng, t, parts = np.random.default_rng(0), np.linspace(0, 8, 40), []
    for label, start in {"one": [1, 0], "two": [-0.5, 2]}.items():
        push = np.sin(t * start[0])

        def rates(s, y, push=push):
            return [y[1], 2 * np.interp(s, t, push) - 4 * y[0] - 0.3 * y[1]]

        x = solved(rates, start, t)[:, 0]
        parts += [pd.DataFrame({"t [s]": t, "x [m]": x, "F [N]": push, "run": label})] * 2
    table = pd.concat(parts).sample(frac=1, random_state=0)
    table["x [m]"] += np.where(rng.random(160) < 0.2, np.nan, rng.normal(0, 0.02, 160))
    model = fitted("x'' = F/m - w*x - c*x'", table, "t [s]", "run", inputs="F")
    assert values(model) == pytest.approx({"m": 0.5, "w": 4, "c": 0.3}, rel=0.03)
    assert [each.unit for each in model.constants_.values()] == ["s^2*N/m", "1/s^2", "1/s"]
    velocity = model.starts_["two"]["x_dot"]
    assert (velocity.unit, model.verdict_) == ("m/s", "noise-level")
    assert abs(velocity.value - 2) < 3 * velocity.stderr < 0.1
    path = model.simulate(None, t, {"F": push}, group="two")
    np.testing.assert_allclose(path[:, 0], x, atol=0.03)


def test_bounds_hold_and_what_the_data_cannot_fix_is_said():
    noisy = DECAY.assign(level=DECAY["level"] + np.random.default_rng(0).normal(0, 0.05, 30))
    bounded = fitted("level' = -k*level", noisy, bounds={"k": (None, 0.5)})
    assert values(bounded) == {"k": 0.5}
    assert "k is at its bound" in bounded.summary()
    assert fitted("level' = -a*b*level", noisy).tangled_ == [["a", "b"]]
    unseen = fitted("level' = -k*level; waste' = w*level", noisy)
    assert (unseen.constants_["w"].stderr, unseen.verdict_) == (np.inf, "noise-level")


@pytest.mark.filterwarnings("ignore:the sampling is too coarse")
def test_the_four_verdicts():
    t, rng = np.linspace(0, 6, 80), np.random.default_rng(0)
    x, noise = 5 * np.exp(-0.7 * t), rng.normal(0, 0.02, 80)
    wild = noise + 0.5 * (np.arange(80) == 40)
    tables = [x.round(4), x + noise, 5 / (1 + t) + noise, x + wild, 3 + noise]
    verdicts = [fitted("x0' = -k*x0", X, t).verdict_ for X in tables]
    assert verdicts == ["exact", "noise-level", "approximate", "approximate", "nothing-found"]


def test_errors_match_the_scatter_of_repeated_fits():
    t, rng, scores = np.linspace(0, 8, 60), np.random.default_rng(0), []
    x = 10 / (1 + 19 * np.exp(-t))
    for _ in range(40):
        X = x * (1 + rng.normal(0, 0.05, 60))
        model = fitted("x0' = r*x0*(1 - x0/K)", X, t, start={"r": 1, "K": 10})
        found = [*model.constants_.values(), model.starts_["x0"]]
        scores.append(
            [(c.value - true) / c.stderr for c, true in zip(found, (1, 10, 0.5), strict=True)]
        )
    np.testing.assert_allclose(np.sqrt(np.mean(np.square(scores), axis=0)), 1, atol=0.3)


def test_a_drift_widens_the_errors():
    t, rng = np.linspace(0, 6, 200), np.random.default_rng(0)
    X = 5 * np.exp(-0.7 * t) + np.convolve(rng.normal(0, 0.01, 219), np.ones(20), "valid")
    wide, plain = (fitted("x0' = -k*x0", X, t, noise=kind) for kind in ("auto", "additive"))
    assert wide.constants_["k"].stderr > 2 * plain.constants_["k"].stderr
    assert "successive rows miss alike" in wide.summary()
