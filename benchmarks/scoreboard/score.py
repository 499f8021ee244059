#!/usr/bin/env python3
"""Run a solver on a suite of known formulas, or on a folder of tables, and score it."""

from __future__ import annotations

import os

for _pool in ("OMP", "OPENBLAS", "MKL", "NUMBA", "JULIA"):
    os.environ[f"{_pool}_NUM_THREADS"] = "1"

import argparse
import json
import multiprocessing
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from judge import is_recovered, parse, r_squared
from problems import Spec, load_suite, make_problem, size
from solvers import SOLVERS

Row = dict[str, Any]
DATA = Path(__file__).parents[1] / "data"
# An answer later than the limit times this, plus a second, does not count.
OWN_GRACE, PEER_GRACE = 1.1, 3.0


@cache
def warm_up(solver: str) -> None:
    """Keep imports and compilation out of the timed runs."""
    X = np.random.default_rng(0).uniform(1, 2, (300, 2))
    SOLVERS[solver](X, np.sin(7 * X[:, 0] * X[:, 1]) ** 3 + X[:, 0] ** X[:, 1], 2, 0)


def solve(
    args: argparse.Namespace, X: np.ndarray, y: np.ndarray, **given: Any
) -> tuple[list[str], Row]:
    start = time.perf_counter()
    formulas, verdict = SOLVERS[args.solver](X, y, args.seconds, args.seed, **given)
    seconds = time.perf_counter() - start
    grace = OWN_GRACE if args.solver == "eqseek" else PEER_GRACE
    return formulas, {
        "formula": formulas[0],
        "verdict": verdict,
        "size": size(parse(formulas[0], X.shape[1])[0]),
        "seconds": round(seconds, 3),
        "late": seconds > args.seconds * grace + 1,
    }


def score_formula(args: argparse.Namespace, spec: Spec) -> Row:
    problem = make_problem(
        spec, args.seed, args.noise, args.rescale, args.distractors, args.relative, args.outliers
    )
    as_saved = np.vectorize(lambda value: float(f"{value:.{args.digits}g}"))
    given = {"units": problem.units} if args.units else {}
    formulas, row = solve(args, as_saved(problem.X), as_saved(problem.y), **given)
    passes = [not row["late"] and is_recovered(formula, problem) for formula in formulas]
    r2 = r_squared(formulas[0], problem.X_check, problem.y_check)
    return {"recovered": passes[0], "on_front": any(passes), "r2": r2, **row}


def score_table(args: argparse.Namespace, spec: Spec) -> Row:
    table = np.loadtxt(spec["table"], delimiter=",", skiprows=1)
    table = np.random.default_rng(args.seed).permutation(table)
    train, test = np.split(table, [len(table) * 3 // 4])
    formulas, row = solve(args, train[:, :-1], train[:, -1])
    return {"r2": r_squared(formulas[0], test[:, :-1], test[:, -1]), **row}


def give_up(*_: object) -> None:
    raise TimeoutError("no answer")


def score_one(args: argparse.Namespace, spec: Spec) -> Row:
    try:
        warm_up(args.solver)
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(int(PEER_GRACE * args.seconds) + 30)
        row = (score_table if "table" in spec else score_formula)(args, spec)
    except Exception as error:  # a crash is a miss, and the run goes on
        row = {"r2": -1.0, "error": repr(error)[:300]}
    signal.alarm(0)
    if row.get("late"):
        row["r2"] = -1.0
    return {"name": spec["name"], **row}


def summarize(rows: list[Row]) -> Row:
    def count(key: str) -> int:
        return sum(bool(row.get(key)) for row in rows)

    def median(key: str, among: list[Row]) -> float | None:
        values = [row[key] for row in among if key in row]
        return round(float(np.median(values)), 4) if values else None

    return {
        "problems": len(rows),
        "recovered": count("recovered"),
        "on_front": count("on_front"),
        "median_seconds_recovered": median("seconds", [r for r in rows if r.get("recovered")]),
        "r2_over_0.999": sum(row["r2"] > 0.999 for row in rows),
        "median_r2": median("r2", rows),
        "mean_r2": round(float(np.mean([max(row["r2"], 0) for row in rows])), 4),
        "median_size": median("size", rows),
        "wrongly_exact": sum(r.get("verdict") == "exact" and not r.get("recovered") for r in rows),
        "late": count("late"),
        "errors": count("error"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", help="a name under data/formulas, 'tables', or a path")
    parser.add_argument("--data", type=Path, default=DATA, help="holds formulas/ and tables/")
    parser.add_argument("--solver", choices=SOLVERS, default="eqseek")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--noise", type=float, default=0)
    parser.add_argument("--relative", action="store_true", help="noise in proportion to each row")
    parser.add_argument("--digits", type=int, default=17, help="round the data, as a CSV would")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rescale", action="store_true", help="columns in arbitrary units")
    parser.add_argument("--distractors", type=int, default=0, help="irrelevant columns to add")
    parser.add_argument("--outliers", type=float, default=0, help="fraction of wild targets")
    parser.add_argument("--units", action="store_true", help="tell eqseek the units (feynman)")
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem")
    parser.add_argument("--only", default="*", help="names or patterns, separated by commas")
    parser.add_argument("--jobs", type=int, default=1, help="problems solved side by side")
    args = parser.parse_args()
    if args.solver != "eqseek" and args.seconds % 1:
        parser.error("the peers take whole seconds")

    folder = args.data / "tables" if args.suite == "tables" else Path(args.suite)
    if args.suite == "tables" or folder.is_dir():
        os.environ["PEER_REGIME"] = "table"
        specs = [{"name": path.stem, "table": path} for path in sorted(folder.glob("*.csv"))]
    else:
        os.environ["PEER_REGIME"] = "noisy" if args.noise else "clean"
        try:
            specs = load_suite(args.data, args.suite)
        except FileNotFoundError as error:
            parser.error(f"there is no {error.filename}; --data names a folder with other suites")
    specs, patterns = specs[:: args.every], args.only.split(",")
    for pattern in patterns:
        if not any(fnmatchcase(spec["name"], pattern) for spec in specs):
            parser.error(f"no problem matches {pattern!r}")
    specs = [s for s in specs if any(fnmatchcase(s["name"], pattern) for pattern in patterns)]

    rows = []
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        for row in pool.map(partial(score_one, args), specs):
            rows.append(row)
            print(json.dumps(row), flush=True)
    print(json.dumps(summarize(rows)))


if __name__ == "__main__":
    main()
