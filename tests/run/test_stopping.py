"""How long a small table keeps the search going."""

import numpy as np
import pytest
from laws import search

from eqseek.data.dataset import Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.run import clock
from eqseek.run.settings import Settings
from eqseek.run.stopping import is_on_plateau
from eqseek.selection.front import Front
from eqseek.selection.proposer import Snapshot
from eqseek.selection.scorer import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def patience(rows=30, error=0.05, **settings):
    """The evaluations, to within a factor of two, for which a line with this error stands."""
    x = np.linspace(1, 3, rows)
    data = Dataset.build(x[:, None], 2.3 * x + error * np.sin(40 * x))
    front = Front(Scorer(data), DEFAULT_OPERATORS, 50)
    front.inherit([parse("a*x", "x", {"a": 2.0})])
    for waited in (2**k for k in range(40)):
        snapshot = Snapshot(tuple(front.members), front.pick, "approximate", waited)
        if is_on_plateau(snapshot, 0, data, Settings(**settings)):
            return waited
    return np.inf


def test_patience_grows_with_the_rows_and_with_the_precision():
    assert 8000 < patience() < 60_000
    assert patience(rows=1000) > 400_000
    assert patience(error=1e-5) > 1_000_000


def test_whoever_asks_for_a_longer_search_gets_it():
    assert patience(time_limit=80) == 8 * patience(time_limit=10) == 8 * patience(time_limit=2)
    assert patience(max_evaluations=10**9) == patience(time_limit=np.inf) == np.inf


def test_thirty_rows_of_noise_end_early_and_replay(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: 0.0)  # so that only counted work can end it
    X, y = np.random.default_rng(0).normal(size=(2, 30))
    result = search(X, y, max_evaluations=None)
    assert (result.stop, result.verdict) == ("plateau", "nothing-found")
    assert result.evaluations < 60_000
    assert search(X, y, max_evaluations=result.evaluations).front == result.front
