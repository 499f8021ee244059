"""How often the classifier recovers known log-odds from 2,000 labels, and what that costs.

    python benchmarks/log_odds.py laws [--seconds 10 | --evaluations N] [--seed 0] [--only 3,7]
    python benchmarks/log_odds.py cost       each objective's time, over a plain search's
    python benchmarks/log_odds.py million    a million labels, against the time limit

A law is recovered if the pick's form can match it exactly, with no more constants than it has.
It is "near" if that takes one constant more, as in (x0 - 1.01*x1)**2.
"""

from __future__ import annotations

import argparse
import time
import warnings

import numpy as np
from scipy.special import expit, softmax

from eqseek import SymbolicClassifier, SymbolicRegressor

ROWS, COLUMNS = 2000, 4  # each from 0.5 to 3. Those that a law does not read are distractors
LAWS = (  # with the number of constants in each
    ("2.4*x0 - 4.1", 2),
    ("1.7*x0 - 2.6*x1 + 1.4", 3),
    ("1.3*x0*x1 - 3.7", 2),
    ("3.2*x0/x1 - 3.6", 2),
    ("0.9*x0**2 - 2.3*x1 + 0.8", 3),
    ("4.3*log(x0) - 1.9", 2),
    ("3.4*log(x0/x1) + 0.7", 2),
    ("3.1*sin(2.7*x0)", 2),
    ("2.8*x0*cos(x1) + 0.6", 2),
    ("0.62*x0*x1*x2 - 2.9", 2),
    ("1.6*x0*x1/x2 - 2.7", 2),
    ("1.4*x0*x1 - 2.6*x2", 2),
    ("3.3 - 4.6*(x0 - 1.7)**2", 3),
    ("2.6 - 3.5*(x0 - x1)**2", 2),
    ("14*exp(-0.8*x0) - 4.2", 3),
    ("2.9*x0/x1**2 - 2.4", 2),
    ("3.7*sqrt(x0*x1) - 6.2", 2),
    ("2.7*x0*(x1 - x2)", 1),
    ("2.2*x0 - 5.3/x1", 2),
    ("1.3*x0 + 2.9*sin(2.3*x1) - 1.8", 4),
)


def log_odds(law: str, X: np.ndarray) -> np.ndarray:
    names = {f"x{k}": line for k, line in enumerate(X.T)}
    return eval(
        law, {name: getattr(np, name) for name in ("log", "sin", "cos", "exp", "sqrt")}, names
    )


def can_match(model: SymbolicClassifier, law: str, X: np.ndarray) -> bool:
    if not model.constants_:
        return False
    start = {name: each.value for name, each in model.constants_.items()}
    form = SymbolicRegressor(template=model.equation().form, start=start, noise="additive")
    return form.fit(X[:200], log_odds(law, X[:200])).equation().rmse < 1e-5


def laws(args: argparse.Namespace) -> None:
    limit = (
        {"max_evaluations": args.evaluations} if args.evaluations else {"time_limit": args.seconds}
    )
    chosen = [int(k) for k in args.only.split(",")] if args.only else range(len(LAWS))
    found = []
    for number in chosen:
        (law, constants), rng = LAWS[number], np.random.default_rng([args.seed, number])
        X = rng.uniform(0.5, 3, (ROWS, COLUMNS))
        labels = rng.random(ROWS) < expit(log_odds(law, X))
        model = SymbolicClassifier(n_jobs=1, random_state=args.seed, **limit).fit(X, labels)
        spare = len(model.constants_) - constants
        found.append(("yes", "near")[spare > 0] if spare < 2 and can_match(model, law, X) else "no")
        print(f"{number:2} {found[-1]:4} {law:34} {model.formula_}", flush=True)
    print(f"recovered {found.count('yes')} of {len(chosen)}, and {found.count('near')} nearly")


def cost(args: argparse.Namespace) -> None:
    """On one law with no short form, so that no run stops early."""
    rng = np.random.default_rng(args.seed)
    X = rng.uniform(0.5, 3, (ROWS, COLUMNS))
    curve = log_odds("1.2*sin(x0*x1) + x2/(1 + x0) - 0.4*x3*log(x1 + x2) - 0.3", X)
    sizes = rng.integers(5, 50, ROWS)
    means = sizes * np.exp(curve)
    cases = {
        "plain": (SymbolicRegressor, curve + rng.normal(0, 0.3, ROWS), {}),
        "labels": (SymbolicClassifier, rng.random(ROWS) < expit(2 * curve), {}),
        "trials": (SymbolicRegressor, rng.binomial(sizes, expit(curve)), {"trials": sizes}),
        "exposure": (
            SymbolicRegressor,
            rng.negative_binomial(5, 5 / (5 + means)),
            {"exposure": sizes},
        ),
    }
    seconds = {}
    for name, (estimator, y, rows) in cases.items():
        estimator(max_evaluations=500, n_jobs=1, random_state=0).fit(X, y, **rows)
        model = estimator(
            max_evaluations=args.evaluations or 100_000, n_jobs=1, random_state=args.seed
        )
        began = time.process_time()
        work = model.fit(X, y, **rows).result_.evaluations
        seconds[name] = (time.process_time() - began) / work
        ratio = seconds[name] / seconds["plain"]
        print(f"{name:9} {work:7} evaluations, {ratio:.2f} times as long for each")


def million(args: argparse.Namespace) -> None:
    rng = np.random.default_rng(args.seed)
    X = rng.uniform(0.5, 3, (1_000_000, 10))
    chances = softmax(np.column_stack([0 * X[:, 0], log_odds(LAWS[2][0], X), X[:, 2] - 2]), axis=1)
    draws = rng.random(len(X))
    SymbolicClassifier(max_evaluations=100, n_jobs=1).fit(X[:100], draws[:100] < 0.5)
    for name, labels in (
        ("two classes", draws < expit(log_odds(LAWS[11][0], X))),
        ("three classes", np.sum(draws[:, None] > chances.cumsum(axis=1)[:, :2], axis=1)),
    ):
        model, began = (
            SymbolicClassifier(args.seconds, n_jobs=1, random_state=0),
            time.perf_counter(),
        )
        model.fit(X, labels)
        print(f"{name}: {time.perf_counter() - began:.1f} s of {args.seconds:g}; {model.formula_}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["laws", "cost", "million"])
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--evaluations", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", help="the laws' numbers, with commas between")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    {"laws": laws, "cost": cost, "million": million}[args.what](args)


if __name__ == "__main__":
    main()
