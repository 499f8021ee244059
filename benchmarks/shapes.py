"""Measures what telling the search a law's shape gains beyond the data, and what it costs.

python benchmarks/shapes.py SUITE.json [--laws 40] [--evaluations 20000] [--seeds 0 1]

Each law gives 50 rows with 5% relative noise, from the middle 60% of each input's range. The facts
come from the law itself, over the whole ranges: the inputs in which it is monotone, its sign, and
whether it is at most one. A law that has none, or has a pole, is passed over. A formula *holds* if,
beyond the rows, nine values in ten are right to 10%, or to 3% of the typical value.
"""

import argparse
import json
import logging
import time
import warnings
import zlib
from itertools import islice
from pathlib import Path

import numpy as np
import sympy

from eqseek import SymbolicRegressor

ROWS, NOISE, CHECK_ROWS, FACT_POINTS, TEST_POINTS = 50, 0.05, 600, 20_000, 1_000_000
WAYS = ("plain", "told", "bends")  # the last is also told where the law is convex or concave
POLE = 1e8  # times a law's median size


def draw(variable, count, rng, shares=(0, 1)):
    if variable.get("integer"):
        return rng.integers(int(variable["low"]), int(variable["high"]) + 1, count).astype(float)
    forth, back = (np.log, np.exp) if variable["sampling"] == "log" else (float, np.asarray)
    low, high = forth(variable["low"]), forth(variable["high"])
    return back(rng.uniform(*(low + share * (high - low) for share in shares), count))


def table(spec, count, rng, shares=(0, 1)):
    return np.column_stack([draw(each, count, rng, shares) for each in spec["variables"]])


def in_box(spec, count, rng):
    """A fifth of the coordinates are at an end of their range."""
    low, high = np.array([[each["low"], each["high"]] for each in spec["variables"]]).T
    X, chance = table(spec, count, rng), rng.random((count, len(low)))
    return np.where(chance < 0.1, low, np.where(chance > 0.9, high, X))


def rises(function, X, other, column):
    """The changes as one input grows, less what rounding could explain."""
    moved = X.copy()
    moved[:, column] = other[:, column]
    first, second = function(X), function(moved)
    changes = (second - first) * np.sign(moved[:, column] - X[:, column])
    return np.where(np.abs(changes) > 1e-11 * np.abs(first), changes, 0)


def law_of(spec):
    symbols = {each["name"]: sympy.Symbol(each["name"]) for each in spec["variables"]}
    law = sympy.lambdify(list(symbols.values()), sympy.sympify(spec["formula"], locals=symbols))
    return lambda X: law(*X.T)


def facts_of(spec):
    if any(each.get("sign") for each in spec["variables"]):
        return None
    law, rng = law_of(spec), np.random.default_rng(0)
    X, other = in_box(spec, FACT_POINTS, rng), in_box(spec, FACT_POINTS, rng)
    y, facts = law(X), {"increasing": [], "decreasing": []}
    changes = [rises(law, X, other, k) for k in range(X.shape[1])]
    if not np.abs(y).max() < POLE * np.median(np.abs(y)):
        return None
    for k, own in enumerate(changes):
        if own.any() and not own.min() < 0 < own.max():
            facts["increasing" if own.max() > 0 else "decreasing"].append(f"x{k}")
    low = 0 if y.min() >= 0 else None
    facts["within"] = low, 0 if y.max() <= 0 else 1 if low == 0 and 0.9 < y.max() <= 1 else None
    if not (facts["increasing"] or facts["decreasing"] or facts["within"] != (None, None)):
        return None
    spans = ((each["low"], each["high"]) for each in spec["variables"])
    return facts | {"ranges": {f"x{k}": span for k, span in enumerate(spans)}}


def bends_of(spec):
    law, rng = law_of(spec), np.random.default_rng(0)
    X, other = in_box(spec, FACT_POINTS, rng), in_box(spec, FACT_POINTS, rng)
    facts = {"convex": [], "concave": []}
    for k, is_own in enumerate(np.eye(X.shape[1], dtype=bool)):
        a, b, c = (law(np.where(is_own, x, X)) for x in (X, (X + other) / 2, other))
        sags = (a - 2 * b + c)[np.abs(a - 2 * b + c) > 1e-9 * (np.abs(a) + np.abs(c))]
        for kind, side in (("convex", 1), ("concave", -1)):
            facts[kind] += [f"x{k}"] * bool(np.all(side * sags > 0))
    return facts


def breaks(predict, spec, facts):
    rng = np.random.default_rng(1)
    X, other = in_box(spec, TEST_POINTS, rng), in_box(spec, TEST_POINTS, rng)
    y, (low, high) = predict(X), facts["within"]
    broken = [not np.isfinite(y).all(), low is not None and y.min() < low]
    broken.append(high is not None and y.max() > high)
    for kind, side in (("increasing", 1), ("decreasing", -1)):
        broken += [np.any(side * rises(predict, X, other, int(n[1:])) < 0) for n in facts[kind]]
    return any(broken)


def trial(spec, facts, seed, evaluations, is_tested):
    rng, law = np.random.default_rng([seed, zlib.crc32(spec["name"].encode())]), law_of(spec)
    X, inside = np.split(table(spec, ROWS + CHECK_ROWS, rng, (0.2, 0.8)), [ROWS])
    beyond = table(spec, CHECK_ROWS, rng)
    beyond = beyond[((beyond < inside.min(axis=0)) | (beyond > inside.max(axis=0))).any(axis=1)]
    y, typical = law(X) * (1 + NOISE * rng.standard_normal(ROWS)), np.sqrt(np.mean(law(X) ** 2))
    began = time.process_time()
    model = SymbolicRegressor(max_evaluations=evaluations, n_jobs=1, random_state=seed, **facts)
    predict = model.fit(X, y).equation().predict
    seconds, allowed = time.process_time() - began, 0.1 * np.abs(law(beyond))
    is_right = np.abs(predict(beyond) - law(beyond)) <= np.maximum(allowed, 0.03 * typical)
    return {
        "fails": bool(is_right.mean() < 0.9),
        "error": float(np.sqrt(np.mean((predict(inside) - law(inside)) ** 2)) / typical),
        "seconds": seconds,
        "evaluations": model.result_.evaluations,
        "breaks": bool(facts and is_tested and breaks(predict, spec, facts)),
        "unproved": any(proof.status != "proved" for proof in model.proofs_),
        "formula": model.formula_,
    }


def summary(rows):
    counts = {key: sum(row[key] for row in rows) for key in ("fails", "breaks", "unproved")}
    error = np.exp(np.mean(np.log([row["error"] for row in rows])))
    seconds, work = (sum(row[key] for row in rows) for key in ("seconds", "evaluations"))
    return counts | {"error": round(error, 5), "microseconds": round(1e6 * seconds / work, 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path)
    parser.add_argument("--laws", type=int, default=40)
    parser.add_argument("--skip", type=int, default=0, help="laws to pass over first")
    parser.add_argument("--evaluations", type=int, default=20_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--ways", nargs="+", default=["plain", "told"], choices=WAYS)
    parser.add_argument("--untested", action="store_true", help="skip the million points")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable()
    specs = json.loads(arguments.suite.read_text(encoding="utf-8"))
    laws = ((spec, facts) for spec in specs if (facts := facts_of(spec)))
    rows = {way: [] for way in arguments.ways}
    for k, (spec, facts) in enumerate(
        islice(laws, arguments.skip, arguments.skip + arguments.laws)
    ):
        if not k:  # imports are not timed
            trial(spec, facts, 0, 2000, False)
        for seed in arguments.seeds:
            for way, own in rows.items():
                told = {} if way == "plain" else facts | (bends_of(spec) if way == "bends" else {})
                own.append(trial(spec, told, seed, arguments.evaluations, not arguments.untested))
                print(json.dumps({"name": spec["name"], "way": way, **own[-1]}), flush=True)
    for way, own in rows.items():
        print(json.dumps({"way": way, "fits": len(own), **summary(own)}))


if __name__ == "__main__":
    main()
