import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.run.state import SearchState
from eqseek.selection.scorer import Scorer


def test_an_earlier_run_s_formula_is_heard_again_when_the_sample_changes():
    X = np.random.default_rng(0).uniform(1, 3, (50, 2))
    earlier, other = parse("sin(a)", "ab"), parse("sin(b)", "ab")
    first, second = (Scorer(Dataset.build(X, np.sin(X[:, k]))) for k in (1, 0))
    state = SearchState(DEFAULT_OPERATORS, 20, [earlier])
    with np.errstate(all="ignore"):
        state.open(first, [other], 0)
        assert state.front.pick.formula == other
        state.reopen(second, inherits=True)
    assert state.front.pick.formula == earlier
