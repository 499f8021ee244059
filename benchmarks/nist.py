"""Fits NIST's certified nonlinear regressions as templates, beside SciPy's curve_fit.

python benchmarks/nist.py [PROBLEMS.json]

The file lists problems, each with a name, formula, parameters, variables, response, data, start1
(the far start), certified and certified_sd.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from scipy.optimize import curve_fit

from eqseek import SymbolicRegressor

PROBLEMS = Path(__file__).with_name("data") / "nist.json"


def digits(found, certified):
    """The fewest that agree, up to the 11 that are certified."""
    with np.errstate(all="ignore"):
        misses = np.nan_to_num(np.abs(np.asarray(found) / certified - 1), nan=1, posinf=1)
        return float(np.clip(-np.log10(misses.max()), 0, 11))


def fitted(problem, start, noise):
    table, template = pd.DataFrame(problem["data"]), f"{problem['response']} = {problem['formula']}"
    model = SymbolicRegressor(template=template, start=start, noise=noise)
    return model.fit(table[problem["variables"]], table["y"])


def by_eqseek(problem, start):
    model = fitted(problem, start, "additive")  # what is certified is plain least squares
    constants = [model.constants_[name] for name in problem["parameters"]]
    return [c.value for c in constants], [c.stderr for c in constants], model.chi_square_


def by_scipy(function, X, y, start):
    try:
        values, covariance = curve_fit(function, X, y, start)
    except RuntimeError:
        return np.nan * np.array(start), np.nan, np.inf
    return values, np.sqrt(np.diag(covariance)), np.sum((function(X, *values) - y) ** 2)


def timed(fit, *arguments):
    began = time.process_time()
    return *fit(*arguments), 1000 * (time.process_time() - began)


def measure(problem):
    X, y = pd.DataFrame(problem["data"])[problem["variables"]], np.array(problem["data"]["y"])
    y, names = np.log(y) if problem["response"] == "log(y)" else y, problem["parameters"]
    function = sympy.lambdify([problem["variables"], *names], sympy.sympify(problem["formula"]))
    start = dict(zip(names, problem["start1"], strict=True))
    plain, default = (fitted(problem, start, noise).formula_ for noise in ("additive", "auto"))
    line = {"name": problem["name"], "other noise": plain != default}
    for solver, started, bare in (
        (
            "eqseek",
            timed(by_eqseek, problem, start),
            timed(by_eqseek, problem, None),
        ),
        (
            "scipy",
            timed(by_scipy, function, X.to_numpy().T, y, problem["start1"]),
            timed(by_scipy, function, X.to_numpy().T, y, np.ones(len(names))),
        ),
    ):
        line[f"{solver} values"] = digits(started[0], problem["certified"])
        line[f"{solver} errors"] = digits(started[1], problem["certified_sd"])
        line[f"{solver} ms"] = started[3]
        # With no start, terms may come in another order, so the sum of squares decides.
        line[f"{solver} bare"] = bare[2] <= problem["certified_rss"] * (1 + 1e-6) + 1e-24
        line[f"{solver} bare ms"] = bare[3]
    return line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path, nargs="?", default=PROBLEMS)
    problems = json.loads(parser.parse_args().problems.read_text())
    warnings.simplefilter("ignore")
    measure(problems[0])  # imports and compiling are not timed
    table = pd.DataFrame(map(measure, problems)).set_index("name")
    print(table.round(1).to_string())
    for solver in ("eqseek", "scipy"):
        errors = (table[f"{solver} errors"] >= 4) | (table.index == "Lanczos1")
        print(
            f"{solver}: {((table[f'{solver} values'] >= 6) & errors).sum()} of {len(table)} to 6 "
            f"and 4 digits, median {table[f'{solver} ms'].median():.1f} ms; with no start "
            f"{table[f'{solver} bare'].sum()}, median {table[f'{solver} bare ms'].median():.0f} ms"
        )
    print("the default chooses other noise for:", ", ".join(table.index[table["other noise"]]))


if __name__ == "__main__":
    main()
