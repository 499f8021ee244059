"""Laws whose constants differ between levels, and targets that share a subexpression.

python benchmarks/categories.py levels|targets [--evaluations N] [--only NAME,...]
"""

import argparse
import logging
import time
import warnings

import numpy as np
import pandas as pd

from eqseek import SymbolicRegressor

# In each law, a and b vary with the category s, and d with the category t. After it come the
# levels of s, the rows, and the noise as a share of the target's spread.
LEVELS = {
    "offset": ("2.3*x**2/z + 5*a", 4, 200, 0.02),
    "factor": ("a*x*exp(-0.7*z)", 4, 200, 0.02),
    "crossed": ("a*d*sqrt(x) + 0.3*z", 3, 200, 0.02),
    "rate": ("2*exp(-a*x)", 3, 120, 0),
    "saturation": ("3*a*x/(b + x)", 5, 200, 0.01),
    "exponent": ("1.7*z*x**a", 4, 200, 0.01),
    "frequency": ("1.5*sin(3*a*x)", 3, 150, 0.02),
    "peak": ("2*exp(-(x - 1 - a)**2/0.8)", 4, 200, 0.01),
    "both": ("a*log(x) + d*z**2", 3, 200, 0),
    "small levels": ("a*x/(1.4 + x)", 40, 160, 0.01),
    "many levels": ("1.3*x*z + 3*a", 150, 1500, 0.02),
    "no effect": ("2.1*x/(0.8 + z)", 6, 200, 0.05),
}
_SHARED = "(x*z/(1.3 + w))"
TARGETS = {
    "bracket": ("exp(-0.4*x*z/w)", "w*exp(-0.4*x*z/w)/(1 + 2.5*z*exp(-0.4*x*z/w))"),
    "root": ("sqrt(x**2 + 2*z**2)", "w*sin(sqrt(x**2 + 2*z**2))/sqrt(x**2 + 2*z**2)"),
    "saturating": (f"2*{_SHARED}", f"log(1 + {_SHARED})*cos(z) + {_SHARED}**2"),
    "wave": ("cos(1.7*x + 0.6*w)", "z/(2.2 + cos(1.7*x + 0.6*w)) + exp(cos(1.7*x + 0.6*w))"),
    "logarithm": ("log(x + 2.4*z*w)", "tanh(x - log(x + 2.4*z*w))*w"),
    "unrelated": ("2.7*x/z", "w*exp(-0.8*x) + 0.5*sqrt(z)"),
}


def evaluated(law, names):
    return eval(law, vars(np) | dict(names))


def with_levels(name, evaluations, seed):
    law, levels, rows, noise = LEVELS[name]
    rng = np.random.default_rng(seed)
    a, b, d = (rng.uniform(0.4, 2, count) for count in (levels, levels, 3))

    def table(rows):
        s, t = np.arange(rows) % levels, rng.integers(3, size=rows)
        X = pd.DataFrame(rng.uniform(0.5, 4, (rows, 2)), columns=["x", "z"])
        y = evaluated(law, {**X, "a": a[s], "b": b[s], "d": d[t]})
        return X.assign(s=[f"s{k}" for k in s], t=[f"t{k}" for k in t]), y

    (X, y), (new, truth) = table(rows), table(1000)
    measured = y + noise * y.std() * rng.standard_normal(rows)
    model = SymbolicRegressor(max_evaluations=evaluations, n_jobs=1, random_state=seed)
    error = np.std(model.fit(X, measured).predict(new) - truth) / y.std()
    wanted = sorted("sst"["abd".index(n)] for n in compile(law, "", "eval").co_names if n in "abd")
    used = sorted(model.result_.columns[each.column] for each in model.equation().lookups.values())
    return used == wanted and error <= max(0.7 * noise, 1e-8), model


def with_targets(name, evaluations, seed):
    """Whether the second law is found beside the first, and whether it is found alone."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0.5, 3, (200, 3)), columns=["x", "z", "w"])
    Y = np.column_stack([evaluated(law, X) for law in TARGETS[name]])
    model = SymbolicRegressor(max_evaluations=evaluations, n_jobs=1, random_state=seed)
    alone = model.fit(X, Y[:, 1]).verdict_ == "exact"
    return model.fit(X, Y).verdict_[1] == "exact", alone, model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["levels", "targets"])
    parser.add_argument("--evaluations", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", type=lambda text: text.split(","))
    options = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    cases, run = (LEVELS, with_levels) if options.suite == "levels" else (TARGETS, with_targets)
    for name in options.only or cases:
        began = time.process_time()
        *found, model = run(name, options.evaluations, options.seed)
        work = f"{model.result_.evaluations:>7,} in {time.process_time() - began:4.1f} s"
        print(f"{name:<13}", *(f"{each!s:<5}" for each in found), work, model.formula_, flush=True)


if __name__ == "__main__":
    main()
