"""Candidates fitted a second by the whole search: on one core, on two, and by the prototype.

No formula in reach fits these tables, so every run lasts its full time.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.special import gammaln, j0

from eqseek import SymbolicRegressor

ROWS = 64  # what the prototype is told to fit on; ours draws 64 or 128 for each episode
MIN_PROTOTYPE_RATIO, MIN_SCALING = 5, 1.7


def tables() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    X = np.random.default_rng(0).uniform(1, 4, (1000, 6))
    a, b, c, d, e, f = X.T
    return {
        "2 columns": (X[:, :2], j0(a * b) + gammaln(a + b)),
        "4 columns": (X[:, :4], a * j0(b / c) + gammaln(c + d)),
        "6 columns": (X, a * j0(b / c) * gammaln(d + e + 1) / f + j0(f)),
    }


def ours(X: np.ndarray, y: np.ndarray, jobs: int, **budget: float) -> tuple[int, float]:
    result = SymbolicRegressor(n_jobs=jobs, random_state=0, **budget).fit(X, y).result_
    return result.evaluations, result.evaluations / result.seconds


def prototype(X: np.ndarray, y: np.ndarray, seconds: float) -> float:
    from mono_search import Search

    class Counting(Search):
        fits = 0

        def fit(self, *arguments: object, **options: object) -> object:
            self.fits += 1
            return super().fit(*arguments, **options)

    Counting(X, y, 0, ROWS, False).run(0.1)  # it compiles
    search, start = Counting(X, y, 0, ROWS, False), time.perf_counter()
    search.run(seconds)
    return search.fits / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--prototype", type=Path, help="a folder that holds its mono_search.py")
    arguments = parser.parse_args()
    sys.path.append(str(arguments.prototype))
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        for name, (X, y) in tables().items():
            work, one = ours(X, y, 1, time_limit=arguments.seconds)
            _, two = ours(X, y, 2, max_evaluations=work)  # the very same candidates
            line = f"{name}: {one:.0f} a second; two cores {two / one:.2f} times that"
            if arguments.prototype:
                theirs = prototype(X, y, arguments.seconds)
                line += f"; the prototype {theirs:.0f}, a ratio of {one / theirs:.1f}"
            print(line, flush=True)
    print(f"targets: {MIN_SCALING} for two cores, and {MIN_PROTOTYPE_RATIO} against the prototype")


if __name__ == "__main__":
    main()
