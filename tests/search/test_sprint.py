"""A run's first turns, on made-up laws that each need one of its steps."""

import numpy as np
import pytest
from laws import NAMES, assert_law, search
from reference import reference

from eqseek.data.dataset import Dataset
from eqseek.expression.operator_choice import select_operators
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.objectives import objectives_for
from eqseek.search.context import SPRINT_WORK
from eqseek.search.evolution.rate_scan import scan_rates
from eqseek.trees.frame import Frame
from eqseek.trees.subsample import Subsample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = np.random.default_rng(0).uniform(1, 4, (400, 4))


def seeds_for(law, operators=DEFAULT_OPERATORS):
    data = Dataset.build(X[:64, :1], reference(parse(law, NAMES), X[:64]))
    frame = Frame.of(data, np.arange(1), np.zeros(1))
    return scan_rates(Subsample(frame, data, objectives_for(data)[-1]), operators), data


@pytest.mark.parametrize(
    ("law", "rate"),
    [
        ("2.3*a**2/(exp(0.37*a) + 1)", 0.37),
        ("-a*tanh(1.9/a)**2", 1.9),
        ("5*sqrt(log(1 + 0.21*a**2))/a", 0.21),
    ],
)
def test_a_scan_finds_the_rate_of_one_function(law, rate):
    (best, *_), data = seeds_for(law)
    np.testing.assert_allclose(reference(best, data.X), data.y, rtol=5e-3)
    assert abs(best.constants[-1]) == pytest.approx(rate, rel=0.01)


def test_a_scan_keeps_to_the_operators():
    seeds, _ = seeds_for("a/(exp(0.37*a) + 1)", select_operators("+ - * / ** sin"))
    assert seeds and not any(seed.operators & {"exp", "tanh", "log"} for seed in seeds)


@pytest.mark.parametrize("law", ["a*b/(exp(0.43*b*c/d) + 1)", "(a + 2*b*sin(c))/(a + 3*b)"])
def test_the_sprint_finds_a_law_of_few_groups_or_of_an_angle(law):
    formula = parse(law, NAMES)
    inputs = X[:, : formula.columns[-1] + 1]
    y = reference(formula, X)
    runs = (search(inputs, y, max_evaluations=SPRINT_WORK, seed=seed) for seed in range(4))
    found = next((each for each in runs if each.verdict == "exact"), None)  # a sprint may miss
    assert found
    assert_law(found, law)
