"""The gate's laws, their tables, and what counts as finding one.

The laws were made up for it, so that tuning against them flatters no benchmark. It uses only the
public estimator and imports no other test module, so a script can put `tests` on its path and
call `attempt`. `python tests/gate.py [SEED [EVALUATIONS]]` prints every miss.
"""

import sys
import warnings
import zlib
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy

from eqseek import SymbolicRegressor

EVALUATIONS = 10_000  # so few that some laws are missed, and a slower search shows
NOISE = 0.01  # of each value, or of the values' spread
MARGIN = 1.25  # formulas are compared on ranges this much wider, which no mere curve fit survives
SMALL, MEDIUM, LARGE = 25, 200, 5000


class Law(NamedTuple):
    formula: str
    rows: int
    is_relative: bool = False  # whether its noise is in proportion to it
    low: float = 0.5  # of each input
    high: float = 3.0
    idle: int = 0  # further inputs, which it does not read


LAWS = (
    # Products of powers
    Law("4.7*a**2*b/c**3", SMALL, True),
    Law("0.083*a**1.37", SMALL, True, 2, 900),
    Law("6.2e-9*sqrt(a*b**3)/c", MEDIUM, True, 10, 400, idle=2),
    Law("3.1e7*a*b*c/(d**2*e)", LARGE, True),
    # Sums of terms
    Law("41.5 - 2.6*a", SMALL, idle=1),
    Law("1.9*a**3 - 7.3*a + 4.4", SMALL, low=-3),
    Law("2.4*a*b - 0.9*c**2 + 5.1", MEDIUM, low=-3, idle=3),
    Law("3.3/a + 0.7*a**2", SMALL),
    Law("a*b/c + 2.8*c*d - 1.6/a", LARGE),
    Law("5.4*sqrt(a) - 1.2*b*log(c)", MEDIUM),
    # Ratios
    Law("7.5*a**2/(2.3 + a**2)", SMALL, high=6),
    Law("a*b/(1.7 + a + 0.6*b)", MEDIUM, True, high=8),
    Law("(2.2*a - b)/(a + 3.4*c)", LARGE),
    Law("1.8 + 4.1/(a + 0.35)", SMALL, low=0.1),
    Law("a/(b**2 + 2.9*c)", MEDIUM, True, idle=1),
    Law("6.4/(0.3 + (a - 1.7)**2)", MEDIUM),
    # Exponentials
    Law("12.5*exp(-0.85*a) + 3.2", SMALL, high=6),
    Law("840*a*exp(-2150/b)", MEDIUM, True, 280, 700),
    Law("2.7*a**2*exp(-1.3*a)", SMALL, high=7),
    Law("b*(1 - exp(-0.62*a/c))", LARGE),
    Law("9.1/(1 + 35*exp(-1.4*a))", MEDIUM, high=6),
    Law("3.6*exp(-2.4*(a - 1.9)**2) + 0.8", LARGE),
    Law("5.2*exp(-2.1*a) + 1.3*exp(-0.25*a)", MEDIUM, True, 0.05, 8),
    # Logarithms and roots
    Law("3.9*log(a) - 11.2", SMALL, low=3, high=400),
    Law("1.45*b*log(1 + 2.6*a)", MEDIUM, high=9),
    Law("c/log(4.2*a/b + 1)", MEDIUM, True),
    Law("sqrt(2.5*a**2 + 6.1*b)", SMALL),
    Law("a/sqrt(b + 0.45*c**2)", LARGE, True),
    Law("(1.6 + 0.8*a)**(-1.7)", MEDIUM, True, high=12),
    # Waves
    Law("2.9*sin(3.7*a + 0.6)", SMALL),
    Law("0.75*a + 1.4*cos(5.3*a)", MEDIUM, high=6),
    Law("4.3*exp(-0.4*a)*sin(2.9*a)", LARGE, high=8),
    Law("a*cos(b) - 2.1*sin(c)/a", MEDIUM),
    Law("1.7*b*sin(1.2*a*c)", MEDIUM),
    Law("a/(2.4 + cos(b))", SMALL, high=6),
    # Mixtures
    Law("2.3*tanh(0.8*a/b) + 0.5*c", MEDIUM),
    Law("1.1*abs(a - 2.2*b) + 0.4", MEDIUM, low=-3),
    Law("a**2*exp(-b)/(1.5 + c)", LARGE, True, idle=2),
    Law("3.5*a/(1 + b) + 2.2*exp(-c*d)", MEDIUM),
    Law("b**(0.7*a) + 1.9*c", MEDIUM),
)


class Attempt(NamedTuple):
    law: Law
    is_found: bool
    formula: str
    verdict: str

    def __str__(self):
        return f"{self.law.formula}, {self.law.rows} rows: {self.formula} ({self.verdict})"


def sample(law, rows, rng, margin=1.0):
    """Inputs and the law's values. A positive range stays positive as it widens."""
    expression = sympy.sympify(law.formula)
    names = sorted(map(str, expression.free_symbols))
    low = law.low / margin if law.low > 0 else law.low * margin
    columns = [*names, *(f"idle{k}" for k in range(law.idle))]
    X = pd.DataFrame(rng.uniform(low, law.high * margin, (rows, len(columns))), columns=columns)
    return X, sympy.lambdify(names, expression)(*X[names].to_numpy().T)


def attempt(law, is_noisy, seed=0, evaluations=EVALUATIONS):
    """A law is found if, beyond the rows too, the formula is within the noise of it.

    With no noise, it must agree to six digits.
    """
    rng = np.random.default_rng([seed, zlib.crc32(law.formula.encode())])
    X, y = sample(law, law.rows, rng)
    wider, truth = sample(law, 500, rng, MARGIN)
    sizes, wider_sizes = (np.abs(each) if law.is_relative else y.std() for each in (y, truth))
    measured = y + is_noisy * NOISE * sizes * rng.standard_normal(law.rows)
    model = SymbolicRegressor(max_evaluations=evaluations, random_state=seed, n_jobs=1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of predictions beyond the fitted range
        misses = (model.fit(X, measured).predict(wider) - truth) / wider_sizes
        error = np.sqrt(np.mean(misses**2))
    return Attempt(law, bool(error < (NOISE if is_noisy else 1e-6)), model.formula_, model.verdict_)


if __name__ == "__main__":
    for is_noisy in (False, True):
        attempts = [attempt(law, is_noisy, *map(int, sys.argv[1:])) for law in LAWS]
        misses = [each for each in attempts if not each.is_found]
        print(f"{'noisy' if is_noisy else 'clean'}: {len(LAWS) - len(misses)} of {len(LAWS)}")
        print(*misses, sep="\n")
