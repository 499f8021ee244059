"""What counts as a standard model, and what it costs."""

import math

import numpy as np
import pytest
from scipy import integrate

from eqseek.catalogue.price import CataloguePrior
from eqseek.catalogue.recognition import recognise
from eqseek.catalogue.roles import Axis, Role, plausible
from eqseek.data.dataset import Dataset
from eqseek.expression.parser import parse
from eqseek.objectives import objectives_for
from eqseek.selection.scorer import Scorer


def read(text, **values):
    return parse(text, ["x", "z"], dict.fromkeys("abcdefg", 1.5) | values)


def scored(text, x, y, **values):
    data = Dataset.build(x[:, None], y)
    return Scorer(data).fit(read(text, **values), objectives_for(data)[0])


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("a*z/(b + z)", [["michaelis-menten"]]),
        ("a*x + b*z + c", [["line"], ["line"]]),
        ("a*x**b*z/(c + z)", [["power", "michaelis-menten"]]),
        ("a*(x - 1970) + b*sin(c*(x - 1970) + d) + e", [["line"], ["sinusoid"]]),
        ("a*x + b*x + c", None),
        ("a*x**b*x**c", None),
        ("a*exp(b*x) + c*exp(b*z)", None),
        ("a*(x - 1970)/(b + x)", None),
        ("a*x**3", None),
    ],
)
def test_recognition(text, keys):
    model = recognise(read(text))
    assert (model and [[part.entry.key for part in term] for term in model.terms]) == keys


@pytest.mark.parametrize("role", ["location", "centre", "width", "rate", "signed rate", "shape"])
def test_each_prior_is_proper(role):
    prior = plausible(Role.of(role), Axis.of(np.linspace(0, 10, 30)))
    half = np.geomspace(1e-9, 1e4, 40_000)
    values = np.concatenate([-half[::-1], half])
    density = [math.exp(-prior.surprise(value)) / prior.width(value) for value in values]
    assert integrate.trapezoid(density, values) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("origin", "unit", "level"), [(1900, 1, 0), (0, 1e6, 5000), (-300, 0.01, 0)]
)
def test_origins_and_units_do_not_change_a_price(origin, unit, level):
    x = np.linspace(0, 20, 25)
    y = 3 / (1 + np.exp(9 - x)) + np.random.default_rng(0).normal(0, 0.1, 25)
    text = "a/(1 + exp(b*(x - c))) + d"
    plain = scored(text, x, y, a=3, b=-1, c=9, d=0.1)
    moved = scored(
        text, origin + unit * x, 7 * y + level, a=21, b=-1 / unit, c=origin + 9 * unit, d=level + 1
    )
    assert moved.cost == pytest.approx(plain.cost, abs=0.05)


def test_implausible_values_cost_nats():
    x = np.linspace(1, 20, 20)
    prior = CataloguePrior(Dataset.build(x[:, None], x))
    peak, hill = "a*exp(-((x - b)/c)**2/2)", "a*x**b/(c**b + x**b)"
    usual = prior.form_cost(read(peak, b=10, c=2))
    for odd in ({"b": 30, "c": 2}, {"b": 10, "c": 0.3}, {"a": -1, "b": 10, "c": 2}):
        assert prior.form_cost(read(peak, **odd)) >= usual + 3
    assert prior.form_cost(read(hill, b=30, c=5)) > prior.form_cost(read(hill, b=2, c=5)) + 5
    assert prior.form_cost(read(hill, b=2, c=-5)) == math.inf


def test_a_plain_law_beats_a_standard_model_with_an_idle_constant():
    rng, x, wins = np.random.default_rng(0), np.linspace(1, 5, 40), 0
    for _ in range(20):
        y = 2.7 * x**2 + rng.normal(0, 0.5, 40)
        rivals = ("a*x**b", "a*x**2 + b", "a*x**2 + b*x", "a*x**2 + b*x + c")
        wins += scored("a*x**2", x, y).length < min(scored(t, x, y).length for t in rivals)
    assert wins >= 18


def test_a_twin_of_a_decay_does_not_beat_it():
    t, rng = np.arange(30.0), np.random.default_rng(0)
    for _ in range(10):
        y = 9 * np.exp(-t / 8) + rng.normal(0, 0.05, 30)
        plain = scored("a*exp(b*x)", t, y, a=9, b=-0.125)
        (size, rate), scorer = plain.formula.constants, Scorer(Dataset.build(t[:, None], y))
        twins = read("a*exp(b*x) + c*exp(d*x)", a=size / 2, b=rate, c=size / 2, d=rate * 1.0001)
        assert scorer.score(twins, plain.objective).length > plain.length + 3


def test_cancelling_twins_do_not_beat_their_limit():
    t, rng = np.arange(30.0), np.random.default_rng(0)
    for _ in range(10):
        y = 0.25 * t * np.exp(-0.128 * t) + rng.normal(0, 0.01, 30)
        twins = scored("a*(exp(b*x) - exp(c*x))", t, y, a=67.6, b=-0.1264, c=-0.1301)
        assert scored("a*x*exp(b*x)", t, y, a=0.25, b=-0.128).length < twins.length
