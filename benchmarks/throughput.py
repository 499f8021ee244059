"""Candidates fitted a second by the whole search, on one core and on two.

No formula in reach fits these tables, so every run lasts its full time.
"""

from __future__ import annotations

import argparse

import numpy as np
from scipy.special import gammaln, j0

from eqseek import SymbolicRegressor


def tables() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    X = np.random.default_rng(0).uniform(1, 4, (1000, 6))
    a, b, c, d, e, f = X.T
    return {
        "2 columns": (X[:, :2], j0(a * b) + gammaln(a + b)),
        "4 columns": (X[:, :4], a * j0(b / c) + gammaln(c + d)),
        "6 columns": (X, a * j0(b / c) * gammaln(d + e + 1) / f + j0(f)),
    }


def fit_rate(X: np.ndarray, y: np.ndarray, jobs: int, **budget: float) -> tuple[int, float]:
    result = SymbolicRegressor(n_jobs=jobs, random_state=0, **budget).fit(X, y).result_
    return result.evaluations, result.evaluations / result.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    seconds = parser.parse_args().seconds
    for name, (X, y) in tables().items():
        work, one = fit_rate(X, y, 1, time_limit=seconds)
        _, two = fit_rate(X, y, 2, max_evaluations=work)  # the very same candidates
        print(f"{name}: {one:.0f} a second; two cores {two / one:.2f} times that", flush=True)


if __name__ == "__main__":
    main()
