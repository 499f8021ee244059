import numpy as np
from scipy.stats import kstest

from eqseek.jit.chance import make_state, uniform
from eqseek.jit.compiler import kernel


@kernel
def fill(state, values):
    for k in range(len(values)):
        values[k] = uniform(state)


def draws(state, count):
    fill(state, values := np.empty(count))
    return values


def test_draws_are_uniform_independent_and_repeatable():
    values = draws(make_state(7), 20_000)
    assert kstest(values, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.03
    assert (draws(make_state(7), 20_000) == values).all()
