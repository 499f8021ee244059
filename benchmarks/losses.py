"""The CPU time of a search under each loss, over that of a plain search with the same evaluations.

    python benchmarks/losses.py [--rows 200 2000] [--evaluations 20000]

No search may stop early, so each law is too long to be found with so few.
"""

from __future__ import annotations

import argparse
import time
import warnings

import numpy as np

from eqseek import SymbolicRegressor

LOSSES = ("squares", "absolute", "quantile:0.9", "max", "abs(y - f)**1.5")
LAWS = (
    lambda a, b, c, d: a * np.exp(-b / 2) + np.sin(c * d) + np.log(a + c) / d,
    lambda a, b, c, d: a * b / np.sqrt(1 + (c - d) ** 2) + np.tanh(a - d),
)


def seconds(loss, X, y, evaluations):
    """For each evaluation."""
    model = SymbolicRegressor(loss=loss, max_evaluations=evaluations, n_jobs=1, random_state=0)
    began = time.process_time()
    return (model.fit(X, y), time.process_time() - began)[1] / model.result_.evaluations


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[200, 2000])
    parser.add_argument("--evaluations", type=int, default=20_000)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    warnings.simplefilter("ignore")
    for loss in LOSSES:  # so that no import is counted
        seconds(loss, X := rng.uniform(1, 3, (50, 4)), LAWS[0](*X.T), 100)
    for rows in given.rows:
        X = rng.uniform(1, 3, (rows, 4))
        targets = [law(*X.T) + 0.05 * rng.normal(size=rows) for law in LAWS]
        plain = 0.0
        for loss in LOSSES:
            own = sum(seconds(loss, X, y, given.evaluations) for y in targets) / len(targets)
            plain = plain or own
            print(f"{rows:>6} rows  {loss:<16} {own * 1e6:6.0f} µs  {own / plain:.2f}", flush=True)


if __name__ == "__main__":
    main()
