"""A formula that is right but for one part is mended. The laws are made up for these tests."""

import numpy as np
import pytest
import sympy
from laws import NAMES
from reference import reference

from eqseek.data.dataset import Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.expression.text import to_text
from eqseek.kernels.evaluate import evaluate, gradient
from eqseek.search import strategies
from eqseek.search.context import PreparedProblem
from eqseek.search.strategies.reduction.symmetry import find_inputs
from eqseek.selection.front import Front
from eqseek.selection.proposer import Problem, Snapshot, Task
from eqseek.selection.scorer import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = np.random.default_rng(0).uniform(0.3, 2.5, (600, 4))
BEYOND = np.random.default_rng(1).uniform(2.5, 6, (50, 4))


def settled(law, start, noise):
    """A front whose pick is `start`, in which p, q, r and s are constants to fit."""
    y = reference(parse(law, NAMES), X) * np.random.default_rng(2).normal(1, noise, len(X))
    front = Front(Scorer(Dataset.build(X, y)), DEFAULT_OPERATORS, 50)
    front.offer([parse(start, NAMES, {"p": 1.0, "q": 0.5, "r": 0.1, "s": 0.01})])
    front.settle()
    return front


def is_mended(strategy, law, start, noise):
    """Whether some turns of one strategy give a pick that holds far beyond the rows."""
    front, truth = settled(law, start, noise), reference(parse(law, NAMES), BEYOND)

    def holds():
        return evaluate(front.pick.formula, BEYOND) == pytest.approx(truth, rel=3 * noise + 1e-9)

    assert not holds()
    proposer = strategy(PreparedProblem(Problem(front.scorer.data, DEFAULT_OPERATORS, 50)))
    verdict = "noise-level" if noise else "approximate"
    for turn in range(25):
        now = Snapshot(tuple(front.members), front.pick, verdict, 10_000, front.leads)
        front.offer(proposer.propose(Task(None, turn, 100, now, turn)).candidates)
        front.settle()
        if holds():
            return True
    return False


@pytest.mark.parametrize(
    ("law", "start", "noise"),
    [
        ("b*c**2*log(1 + a)", "p*b*c**2*a/(1 + q*a - s*a**2)", 0.01),
        ("d/(b + c*(2 + sin(a)))", "d/(b + c*(r + p*a - q*a**2 + s*a**3))", 0.01),
        ("sqrt(c + b*(log(a) + 3*a**2 + 1/a))", "sqrt(c + b*(p*a**q + r*a**3 + s*a**2 + 1))", 0),
    ],
)
def test_a_tangled_part_is_exchanged(law, start, noise):
    assert is_mended(strategies.Exchanges, law, start, noise)


@pytest.mark.parametrize(
    ("law", "inner"),
    [
        ("tanh(a*b + c)", "a*b + c"),
        ("cos((a - b)**2 + (c + d)**2)", "(a - b)**2 + (c + d)**2"),
        ("exp(sin(1/a + 1/b))", "1/a + 1/b"),
    ],
)
def test_nested_sums_and_products_are_read_from_slopes(law, inner):
    values, slopes = gradient(parse(law, NAMES), X)
    finds = (
        find_inputs(X, values, slopes, values, np.ones(len(X)), np.random.default_rng(seed))
        for seed in range(8)
    )
    (found,) = min((each.formulas for each in finds), key=len)
    assert sympy.expand(sympy.sympify(f"{to_text(found, NAMES)} - ({inner})")) == 0


@pytest.mark.parametrize(("rate", "constants"), [(1, 1), (1.003, 2)])
def test_a_precise_one_within_a_function_is_snapped_under_noise(rate, constants):
    front = settled(f"b*cos({rate}*a)", "q*b*cos(p*a)", 0.002)
    assert len(front.pick.formula.constants) == constants  # the overall scale stays fitted
