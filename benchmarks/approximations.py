"""Formulas within 1e-4 of special functions, against the best polynomials and rational functions.

    python benchmarks/approximations.py [--seconds 10 | --evaluations N] [--only NAME...] [--seed 0]

The rival is the ratio of two polynomials, of any degrees, with the fewest coefficients. A linear
program says whether given degrees can meet the tolerance, so that count is exact. It includes every
polynomial, and so every Chebyshev series. Our count includes any numeral but a small whole or half.
"""

from __future__ import annotations

import argparse
import time
import warnings
from itertools import product

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special
from scipy.optimize import linprog

from eqseek import SymbolicRegressor
from eqseek.expression.operators import CONSTANT

TOLERANCE = 1e-4
# None of them is among the default operators.
FUNCTIONS = {
    "erf": (special.erf, [(0, 4)]),
    "gamma": (special.gamma, [(0.5, 4)]),
    "digamma": (special.digamma, [(0.5, 10)]),
    "lambertw": (lambda x: special.lambertw(x).real, [(0, 10)]),
    "j0": (special.j0, [(0, 10)]),
    "k0": (special.k0, [(0.05, 5)]),
    "exp1": (special.exp1, [(0.05, 5)]),
    "ellipk": (special.ellipk, [(0, 0.99)]),
    "dawson": (special.dawsn, [(0, 6)]),
    "probit": (special.ndtri, [(0.5, 0.999)]),
    "betaln": (special.betaln, [(1, 4), (1, 4)]),
    "ellipkinc": (special.ellipkinc, [(0, 1.2), (0, 0.8)]),
}
# A second set, as a check that the first was not a lucky choice.
OTHERS = {
    "zeta": (special.zeta, [(1.5, 10)]),
    "si": (lambda x: special.sici(x)[0], [(0, 10)]),
    "airy": (lambda x: special.airy(x)[0], [(-2, 5)]),
    "i0e": (special.i0e, [(0, 20)]),
    "ellipe": (special.ellipe, [(0, 1)]),
    "spence": (special.spence, [(0, 4)]),
    "erfcx": (special.erfcx, [(0, 10)]),
    "y0": (special.y0, [(0.2, 6)]),
    "gammaln": (special.gammaln, [(0.5, 20)]),
    "fresnel": (lambda x: special.fresnel(x)[0], [(0, 2)]),
    "gammainc": (special.gammainc, [(1, 3), (0.5, 5)]),
    "owens_t": (special.owens_t, [(0, 3), (0, 1)]),
}


def grid(ranges, counts=(400, 24)):
    lines = [np.linspace(low, high, counts[len(ranges) - 1]) for low, high in ranges]
    return np.array(list(product(*lines)))


def bases(X):
    """Chebyshev's, of each total degree; and for two inputs, of each pair of degrees too."""
    unit = 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1
    if X.shape[1] == 1:
        return [chebyshev.chebvander(unit[:, 0], degree) for degree in range(25)]
    totals = np.add.outer(range(9), range(9)).ravel()
    every = chebyshev.chebvander2d(*unit.T, (8, 8))
    found = [every[:, totals <= degree] for degree in range(9)]
    pairs = (each for each in product(range(7), repeat=2) if any(each))
    return found + [chebyshev.chebvander2d(*unit.T, each) for each in pairs]


def can_meet(above, below, y):
    """Whether |P - y*Q| <= tolerance*Q on every row, for some P and some Q >= 1."""
    limits = [[s * above / TOLERANCE, -(s * y / TOLERANCE + 1)[:, None] * below] for s in (1, -1)]
    matrix = np.block([*limits, [0 * above, -below]])
    ends = np.repeat([0, 0, -1], len(y))
    return linprog(np.zeros(matrix.shape[1]), matrix, ends, bounds=(None, None)).status == 0


def may_meet(above, below, y):
    """A quick necessary test: P - y*Q must be small beside Q in the mean square too."""
    own, other = np.linalg.qr(above)[0], y[:, None] * np.linalg.qr(below)[0]
    return np.linalg.svd(other - own @ (own.T @ other), compute_uv=False)[-1] <= TOLERANCE


def fewest_coefficients(X, y):
    pairs = sorted(product(bases(X), repeat=2), key=lambda pair: pair[0].size + pair[1].size)
    above, below = next(pair for pair in pairs if may_meet(*pair, y) and can_meet(*pair, y))
    return above.shape[1] + below.shape[1] - 1


def constants(formula):
    numbers = (node.value for node in formula if node.op == CONSTANT and node.role < 0)
    return len(formula.constants) + sum(abs(value) > 4 or value % 0.5 != 0 for value in numbers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--evaluations", type=int)
    parser.add_argument("--only", nargs="*", default=list(FUNCTIONS), help="names, or: others")
    parser.add_argument("--seed", type=int, default=0)
    given, wins = parser.parse_args(), 0
    names = list(OTHERS) if given.only == ["others"] else given.only
    warnings.simplefilter("ignore")
    print("function   rival  ours  size  error    between  CPU s  formula")
    for name in names:
        function, ranges = (FUNCTIONS | OTHERS)[name]
        X, dense = grid(ranges), grid(ranges, (10_001, 101))
        model = SymbolicRegressor(
            tolerance=TOLERANCE, time_limit=given.seconds, max_evaluations=given.evaluations,
            n_jobs=1, random_state=given.seed,
        )  # fmt: skip
        began, y = time.process_time(), function(*X.T)
        pick, seconds = model.fit(X, y).equation(), time.process_time() - began
        rival, ours = fewest_coefficients(X, y), constants(pick.member.formula)
        error, between = (np.abs(model.predict(x) - function(*x.T)).max() for x in (X, dense))
        wins += error <= TOLERANCE and ours < rival
        print(
            f"{name:<10} {rival:>5} {ours:>5} {pick.size:>5}  {error:.1e}  {between:.1e}  "
            f"{seconds:>5.1f}  {pick.text}",
            flush=True,
        )
    print(f"fewer constants, and within {TOLERANCE:g}: {wins} of {len(names)}")


if __name__ == "__main__":
    main()
