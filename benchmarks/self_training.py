"""How often `self_train`, with its defaults, recovers small laws: with and without recombination.

A law counts as recovered if the formula predicts fresh rows, from a range half as wide again,
with an R² above 1 - 1e-9; under noise, above 1 - noise**2 / 2.
"""

import argparse
import time

import numpy as np

from eqseek.expression.parser import parse
from eqseek.kernels.evaluate import evaluate
from eqseek.neural.set_lstm import SelfTraining, SymbolicRegressionModel, self_train

NAMES = ["x0", "x1", "x2"]
LAWS = [  # each with the range of its variables
    ("sin(x0)*x1 + exp(x0)", -2, 2),
    ("sin(x0)*x1 + exp(x0)", 0, 3),
    ("x0*cos(x1) + x1**2", -3, 3),
    ("log(x0)*x1 + sqrt(x1)", 0.5, 4),
    ("x0/x1 + 2*sin(x1)", 1, 5),
    ("x1*exp(-x0) + 0.5*x0**2", 0, 3),
    ("3*sin(1.7*x0)*x1 + x0", -2, 2),
    ("x0*x1 + cos(x2)*x0", -3, 3),
    ("x0**3 - 2*x0*x1 + exp(x1)", -2, 2),
    ("x0/(1 + x1**2) + cos(x0)", -3, 3),
]


def recovers(model, settings, law, low, high, seed, rows, noise):
    formula, chance = parse(law, NAMES), np.random.default_rng(seed)
    width = max(formula.columns) + 1
    X, fresh = chance.uniform(low, high, (rows, width)), chance.uniform(0, 1.5, (500, width))
    y, fresh = evaluate(formula, X), low + (high - low) * fresh
    y = y + noise * y.std() * chance.standard_normal(rows)
    result = self_train(X, y, settings, model=model, seed=seed).result
    truth, found = (evaluate(f, fresh) for f in (formula, result.front[result.pick].formula))
    return np.mean((found - truth) ** 2) / truth.var() < max(1e-9, noise**2 / 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--laws", type=int, default=len(LAWS), help="the first so many")
    parser.add_argument("--rows", type=int, default=60)
    parser.add_argument("--noise", type=float, default=0, help="as a share of the target's spread")
    parser.add_argument("--plain", action="store_true", help="without recombination")
    options = parser.parse_args()
    model = SymbolicRegressionModel.from_pretrained()
    settings = SelfTraining(recombined_share=0) if options.plain else SelfTraining()
    for law in LAWS[: options.laws]:
        began, seeds = time.process_time(), range(options.seeds)
        found = sum(recovers(model, settings, *law, k, options.rows, options.noise) for k in seeds)
        seconds = (time.process_time() - began) / options.seeds
        print(f"{law[0]:28} {law[1]:>4} to {law[2]}  {found} of {options.seeds}  {seconds:.2f} s")


if __name__ == "__main__":
    main()
