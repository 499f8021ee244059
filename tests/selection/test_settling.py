"""Settling the shortlist: who does the work, and how much of it there is."""

from functools import partial

import numpy as np
import pytest

from eqseek.data.dataset import Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.selection.front import Front
from eqseek.selection.scorer import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = np.linspace(1, 4, 80)
Y = 3 * X / (1.5 + X) + np.random.default_rng(0).normal(0, 0.02, 80)


def front_of(texts, max_size=50):
    front = Front(Scorer(Dataset.build(X[:, None], Y)), DEFAULT_OPERATORS, max_size)
    front.offer([parse(text, "x", dict.fromkeys("abc", 1.0)) for text in texts])
    return front


def test_workers_settle_the_front_as_it_would_itself():
    texts = [
        "a*x",
        "a*x + b",
        "a*x**b",
        "a*x/(b + x)",
        "x/(a + b*x)",
        "a*log(x) + b",
        "a*tanh(b*x)",
    ]
    texts += ["a*x**2 + b*x + c", "a - b*exp(-c*x)", "a/(b + c/x)"]
    alone, helped, asked = front_of(texts), front_of(texts), []

    def at_once(screened, nlls):
        asked.append(refined := front_of([]).assessor.refine(screened, nlls))
        return lambda: refined

    alone.settle(rivals=5)
    helped.settle(rivals=5, delegate=at_once)
    lengths = [{form: fit.length for form, fit in f.admitted.items()} for f in (alone, helped)]
    assert lengths[0] == lengths[1]
    assert len(asked) >= len(helped.admitted) > 3


def test_long_formulas_do_not_pile_up():
    """They are too long to be admitted, so none sets a bar for the others."""
    tail = " + ".join(f"sin({k}*x)" for k in range(2, 7))
    front, refined = front_of([f"a*x + b*cos({k}*x) + {tail}" for k in range(20, 80)], 32), []

    def delegate(screened, nlls):
        refined.append(screened)
        return partial(front.assessor.refine, screened, nlls)

    front.settle(delegate=delegate)
    assert 0 < len(refined) < 20
