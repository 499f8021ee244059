import numpy as np
from numba import njit
from scipy.stats import kstest

from eqseek.jit.chance import make_state, uniform


@njit
def draws(state, count):
    return np.array([uniform(state) for _ in range(count)])


def test_draws_are_uniform_independent_and_repeatable():
    values = draws(make_state(7), 20_000)
    assert kstest(values, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.03
    assert (draws(make_state(7), 20_000) == values).all()
