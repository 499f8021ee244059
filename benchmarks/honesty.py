"""Measures whether the errors and the verdicts can be believed.

python benchmarks/honesty.py coverage     how often 95% intervals and bands hold the truth
python benchmarks/honesty.py noise        how often pure noise gets nothing-found
python benchmarks/honesty.py drift        how often bands hold a line under AR(1) noise
"""

import argparse
from collections import Counter
from itertools import product

import numpy as np
from scipy.signal import lfilter

from eqseek import SymbolicRegressor

X = np.linspace(0, 5, 30)[:, None]
TRUTH = {"a": 40.0, "b": 0.9, "c": 3.0}
CURVE = TRUTH["a"] * np.exp(-TRUTH["b"] * X[:, 0]) + TRUTH["c"]
BARS = 0.1 * np.sqrt(CURVE) + 0.3
# How each kind of data is drawn, and what the estimator and its fit are told.
KINDS = {
    "Gaussian": (lambda rng: CURVE + rng.normal(0, 1, len(X)), {}, {}),
    "Gaussian, error bars": (lambda rng: rng.normal(CURVE, BARS), {}, {"sigma": BARS}),
    "Poisson": (lambda rng: rng.poisson(CURVE), {"noise": "poisson"}, {}),
}


def coverage(arguments):
    for kind, (draw, parameters, rows) in KINDS.items():
        rng, hits = np.random.default_rng(arguments.seed), Counter()
        for _ in range(arguments.fits):
            model = SymbolicRegressor(template="a*exp(-b*x0) + c", start=dict.fromkeys(TRUTH, 1))
            model.set_params(**parameters).fit(X, draw(rng), **rows)
            for name, constant in model.constants_.items():
                low, high = constant.interval()
                hits[name] += low <= TRUTH[name] <= high
            for band, values in (("confidence", CURVE), ("prediction", draw(rng))):
                low, high = model.band(X, band, **rows)
                hits[band] += np.mean((low <= values) & (values <= high))
        shares = (f"{name} {count / arguments.fits:.1%}" for name, count in hits.items())
        print(f"{kind}: {', '.join(shares)}", flush=True)


def noise(arguments):
    rng, verdicts = np.random.default_rng(arguments.seed), Counter()
    for rows in np.geomspace(5, 1000, 100).round().astype(int):
        inputs, y = (
            rng.uniform(1, 5, (rows, rng.integers(1, 6))),
            rng.normal(rng.choice([0, 5]), 1, rows),
        )
        model = SymbolicRegressor(time_limit=arguments.seconds, n_jobs=1, random_state=0)
        verdicts[model.fit(inputs, y).verdict_] += 1
        if model.verdict_ != "nothing-found":
            print(f"{rows} rows: {model.verdict_}, {model.formula_}", flush=True)
    print(dict(verdicts))


def drift(arguments):
    rng, grid = np.random.default_rng(arguments.seed), np.linspace(1, 10, 30)
    models = {
        "template": SymbolicRegressor(template="a*x0 + b"),
        "search": SymbolicRegressor(max_evaluations=8000, n_jobs=1, random_state=0),
    }
    for (route, model), order, rho in product(models.items(), (list, sorted), (0.3, 0.8, 0.95)):
        held = []
        for _ in range(arguments.fits):
            x = np.array(order(rng.uniform(1, 10, 100)))
            errors = lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(0, 0.5, 400))[300:]
            low, high = model.fit(x[:, None], 2.3 * x + 6 + errors).band(grid[:, None])
            held.append(np.mean((low <= 2.3 * grid + 6) & (2.3 * grid + 6 <= high)))
        inputs = "sorted" if order is sorted else "in no order"
        print(f"{route}, inputs {inputs}, AR({rho}): {np.mean(held):.1%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("coverage", "noise", "drift"))
    parser.add_argument("--fits", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    {"coverage": coverage, "noise": noise, "drift": drift}[given.measure](given)
