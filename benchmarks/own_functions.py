"""How often the search finds a law with the function that it holds on offer, and without."""

import argparse
import warnings

import numpy as np

from eqseek import SymbolicRegressor
from eqseek.expression.definitions import functions_of
from eqseek.expression.operator_choice import select_operators
from eqseek.kernels.evaluate import evaluate
from eqseek.model.template_reader import read_formula

ROWS = 200
LAWS = {
    "gamma": "2.5*gamma(a)/b",
    "erfc": "3.2*erfc(a/(2*sqrt(1.7*b)))",
    "sigmoid": "c*sigmoid(2.3*a - 1.4*b)",
    "j0": "1.8*j0(2.4*a)*exp(-0.3*b)",
    "j1": "(2*j1(1.5*a)/(1.5*a))**2",
    "lambertw": "b*lambertw(2*a/c)",
    "softplus(x) = log(1 + exp(x))": "2*softplus(1.5*a - 2*b) + c*softplus(3 - a)",
    "langevin(x) = 1/tanh(x) - 1/x": "2.2*c*langevin(1.7*a/b)",
    "einstein(x) = x**2*exp(x)/(exp(x) - 1)**2": "3.1*c*einstein(2.6*a/b) + 0.4*b",
    "hill(x, k, n) = x**n/(k**n + x**n)": "3*hill(a, b, 2.6) + 1/c",
    "morse(x) = (1 - exp(-x))**2": "b*morse(0.8*(a - 1.3*c))",
    "lmtd(p, q) = (p - q)/log(p/q)": "1.9*c*lmtd(a, b + 4.2)",
    "bennett(x) = (1 + x)*log(1 + x) - x": "b*bennett(1.3*a/c) - 2*a",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", type=int, default=40_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    X = np.random.default_rng(1).uniform(0.5, 4, (ROWS, 3))
    for offered, law in LAWS.items():
        functions = functions_of(select_operators(offered))
        y, verdicts = evaluate(read_formula(law, "abc", functions), X), []
        for operators in (["default", offered], "default"):
            model = SymbolicRegressor(
                operators=operators,
                max_evaluations=options.evaluations,
                random_state=options.seed,
                n_jobs=1,
            )
            verdicts.append(model.fit(X, y).verdict_)
        print(f"{law:46} with: {verdicts[0]:12} without: {verdicts[1]}", flush=True)


if __name__ == "__main__":
    main()
