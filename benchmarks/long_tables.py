"""Time and peak memory of `fit` on long tables of ten columns, and `predict` against NumPy.

Each case has a process of its own, whose peak memory includes the table. It needs a Unix.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import time

import numpy as np

LIMIT, MAX_OVERRUN, MAX_MEMORY = 10, 1.2, 3
CASES = ("exact", "noisy", "relative", "outliers", "faint", "rough", "noise")


def make_target(case: str, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    a, b, c, d = X[:, 0], X[:, 3], X[:, 7], X[:, 5]
    if case == "noise":
        return rng.normal(size=len(X))
    if case == "rough":  # no short formula fits
        return np.sin(a * b) ** 3 / (c + np.cos(3 * d)) + np.tanh(a - c) * np.floor(X[:, 1])
    y = 2.5 * a * b / c + np.sin(d)
    if case == "relative":
        return y * rng.normal(1, 0.03, len(y))
    y += rng.normal(0, 0.3, len(y)) if case != "exact" else 0
    y += 0.03 * X[:, 9] if case == "faint" else 0
    if case == "outliers":
        y[rng.integers(len(y), size=len(y) // 100)] += 100
    return y


def run(case: str, rows: int, jobs: int, cpu: bool) -> None:
    from eqseek import SymbolicRegressor
    from eqseek.run import clock

    now = clock.now = time.process_time if cpu else time.perf_counter
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (rows, 10))
    y = np.concatenate([make_target(case, part, rng) for part in np.array_split(X, 100)])
    SymbolicRegressor(max_evaluations=1).fit(X[:9], y[:9])  # loads the kernels
    began = now()
    model = SymbolicRegressor(LIMIT, n_jobs=jobs, random_state=0).fit(X, y)
    seconds = now() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (sys.platform == "darwin" or 1024)
    names = {**vars(np), **{f"x{j}": X[:, j] for j in range(10)}}

    def best(call) -> float:
        return min(-(now() - (call(), now())[1]) for _ in range(3))

    ours = best(lambda: model.predict(X))
    theirs = best(
        lambda: np.broadcast_to(eval(model.formula_, names), rows).astype(
            float, copy=case == "noise"
        )
    )
    print(
        f"{case:<9}{rows:>11,}{seconds:7.1f} s{peak / 1e6:7.0f} MB{peak / X.nbytes:6.2f}"
        f"{theirs / ours:8.2f}{len(model.front_):6}{len(model.outliers_):9}  "
        f"{model.verdict_:<14}{model.formula_[:70]}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10**6, 10**7])
    parser.add_argument("--cases", nargs="+", default=CASES, choices=CASES)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        return run(options.cases[0], options.rows[0], options.jobs, options.cpu)
    print(f"Targets at 10 million rows: {MAX_OVERRUN * LIMIT:g} s, {MAX_MEMORY} times X, NumPy/p 1")
    print("case            rows      fit      peak    /X NumPy/p front outliers", flush=True)
    for case in options.cases:
        for rows in options.rows:
            own = ["--here", "--cases", case, "--rows", str(rows)]
            subprocess.run([sys.executable, __file__, *sys.argv[1:], *own], check=True)


if __name__ == "__main__":
    main()
