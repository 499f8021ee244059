#!/usr/bin/env python3
"""Give eqseek one noisy trajectory of each system, and score the equations that it returns.

The protocol is ODEBench's: 150 points from the first start, each times 1 + noise*N(0, 1), and a
share dropped at random. The equations *generalise* if, integrated from the second start, they reach
a variance-weighted R² of 0.9. They are *recovered* if every rate has the true form.
"""

from __future__ import annotations

from score import DATA, OWN_GRACE  # isort: skip  (it limits the thread pools before NumPy loads)

import argparse
import json
import statistics
import time
import zlib
from fnmatch import fnmatchcase

import numpy as np
import sympy
from judge import as_model, is_recovered, parse
from problems import Problem, Spec, size
from scipy.integrate import solve_ivp

from eqseek import SymbolicDynamics

POINTS, PROBES = 150, 400
MOST_CALLS = 60_000  # of the rates, in one integration
SLACK = 0.6  # the judge lets printed rates be off by half of this


def solve(X: np.ndarray, t: np.ndarray, seconds: float, seed: int) -> list[str]:
    model = SymbolicDynamics(time_limit=seconds, n_jobs=1, random_state=seed)
    return [str(rate) for rate in model.fit(X, t).sympy()]


def integrate(equations: list[str], start: list[float], t: np.ndarray) -> np.ndarray | None:
    parsed = [parse(equation, len(equations)) for equation in equations]
    rates = sympy.lambdify([parsed[0][1]], [rate for rate, _ in parsed], ["numpy", "scipy"])
    calls = iter(range(MOST_CALLS))

    def bounded(_: float, x: np.ndarray) -> list[float]:
        if next(calls, None) is None or not np.abs(x).max() < 1e12:
            raise OverflowError
        return rates(x)

    try:
        with np.errstate(all="ignore"):
            path = solve_ivp(bounded, t[[0, -1]], start, "LSODA", t, rtol=1e-9, atol=1e-11)
    except (OverflowError, NameError, TypeError):  # the last two, if it reads the time
        return None
    return path.y.T if path.success and np.isfinite(path.y).all() else None


def follows(equations: list[str], truth: np.ndarray, t: np.ndarray) -> bool:
    if (path := integrate(equations, list(truth[0]), t)) is None:
        return False
    return bool(np.sum((path - truth) ** 2) < 0.1 * np.sum((truth - truth.mean(axis=0)) ** 2))


def has_form(found: str, truth: str, X: np.ndarray) -> bool:
    expression, symbols = parse(truth, X.shape[1])
    model, values = as_model(expression, symbols)
    y = model(X, values)
    X, y = X[np.isfinite(y)], y[np.isfinite(y)]
    problem = Problem("", size(expression), SLACK, X[:0], y[:0], y[:0], X, y, {})
    return is_recovered(found, problem, any_offset=False)


def score(args: argparse.Namespace, spec: Spec) -> dict[str, object]:
    rng = np.random.default_rng([args.seed, zlib.crc32(spec["name"].encode())])
    t, truth = np.linspace(*spec["span"], POINTS), spec["equations"]
    first, second = (integrate(truth, start, t) for start in spec["starts"])
    X = first * (1 + args.noise * rng.standard_normal(first.shape))
    kept = np.sort(rng.permutation(POINTS)[round(POINTS * args.drop) :])
    began = time.perf_counter()
    found = solve(X[kept], t[kept], args.seconds, args.seed)
    seconds = time.perf_counter() - began
    is_prompt, both = seconds <= OWN_GRACE * args.seconds + 1, np.vstack([first, second])
    box = rng.uniform(both.min(axis=0), both.max(axis=0), (PROBES, len(truth)))
    forms = (has_form(f, g, box) for f, g in zip(found, truth, strict=True))
    return {
        "name": spec["name"],
        "generalises": is_prompt and follows(found, second, t),
        "recovered": is_prompt and all(forms),
        "seconds": round(seconds, 2),
        "equations": found,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=sorted(each.stem for each in DATA.glob("systems/*.json")))
    parser.add_argument("--noise", type=float, default=0)
    parser.add_argument("--drop", type=float, default=0, help="share of the points to leave out")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="*", help="a pattern of names")
    args, rows = parser.parse_args(), []
    t = np.linspace(0, 10, POINTS)
    solve(np.exp(-t), t, 2, 0)  # imports and compiling are not timed
    for spec in json.loads((DATA / "systems" / f"{args.suite}.json").read_text(encoding="utf-8")):
        if fnmatchcase(spec["name"], args.only):
            rows.append(score(args, spec))
            print(json.dumps(rows[-1]), flush=True)
    counts = {key: sum(row[key] for row in rows) for key in ("generalises", "recovered")}
    median = statistics.median([row["seconds"] for row in rows] or [0])
    print(json.dumps({"problems": len(rows), **counts, "median_seconds": median}))


if __name__ == "__main__":
    main()
