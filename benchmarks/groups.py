"""What groups, counts and robust losses cost: in laws found, in time, and in a model's file.

python benchmarks/groups.py laws     thirty of the gate's laws, with constants for each group
python benchmarks/groups.py pace     the CPU time of one budget on each route, against a plain one
python benchmarks/groups.py many     1,000 groups of 10 rows, under the default time limit
"""

import argparse
import re
import sys
import tempfile
import time
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from eqseek import SymbolicRegressor

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from gate import LAWS, MARGIN, NOISE, sample

GROUPS, MOST_ROWS = 4, 100  # rows to a group
SPREAD = 0.25  # of a constant's logarithm, between groups
CHOSEN = [law for k, law in enumerate(LAWS) if k % 4 != 3]


def varied(law, rng):
    """With each decimal moved, as for another subject or specimen. Whole powers stay."""
    numbers = re.compile(r"\d+\.\d+(?:e-?\d+)?|\d{2,}")
    moved = numbers.sub(lambda m: f"{float(m[0]) * rng.lognormal(0, SPREAD):.4g}", law.formula)
    return law._replace(formula=moved)


def attempt(law, is_grouped, is_noisy, given):
    """Both have the same rows. A law is found if it holds in each group, beyond its rows too."""
    rng = np.random.default_rng([given.seed, zlib.crc32(law.formula.encode())])
    own = [varied(law, rng) for _ in range(GROUPS)]
    own = own if is_grouped else own[:1] * GROUPS
    tables = []
    for rows, margin in ((min(law.rows, MOST_ROWS), 1.0), (150, MARGIN)):
        X, y = zip(*(sample(each, rows, rng, margin) for each in own), strict=True)
        groups = np.repeat(range(GROUPS), rows) if is_grouped else None
        tables.append((pd.concat(X, ignore_index=True), np.concatenate(y), groups))
    (X, y, groups), (wider, truth, wider_groups) = tables
    spread = np.mean([line.std() for line in np.split(y, GROUPS)])
    sizes, wider_sizes = (np.abs(each) if law.is_relative else spread for each in (y, truth))
    measured = y + is_noisy * NOISE * sizes * rng.standard_normal(len(y))
    model = searcher(given).fit(X, measured, groups=groups)
    misses = (model.predict(wider, groups=wider_groups) - truth) / wider_sizes
    is_found = np.sqrt(np.mean(misses**2)) < (NOISE if is_noisy else 1e-6)
    if not is_found:
        print(f"  missed {law.formula}: {model.formula_} ({model.verdict_})", flush=True)
    return is_found


def searcher(given, **options):
    own = {"max_evaluations": given.evaluations, "random_state": given.seed, "n_jobs": 1}
    return SymbolicRegressor(**own | options)


def laws(given):
    for noise in given.noise:
        for route in given.routes:
            began, chosen = time.process_time(), CHOSEN[:: given.every]
            found = sum(attempt(law, route == "groups", noise == "noisy", given) for law in chosen)
            seconds = time.process_time() - began
            print(f"{route}, {noise}: {found} of {len(chosen)} in {seconds:.1f} s of CPU")


def routes(rng):
    """A table for each route, from one law that no short search finds."""
    X, groups = rng.uniform(0.5, 3, (300, 3)), np.arange(300) % 6
    a, b, c = X.T
    y = 40 * (3 + np.sin(2.3 * a * b) * np.exp(-c / a) + np.sqrt(a + c**3) / (1 + b**2))
    noisy = y + rng.standard_normal(300)
    wild = noisy + 200 * (rng.random(300) < 0.1)
    return X, {
        "plain": (noisy, {}, {}),
        "groups": (noisy * rng.lognormal(0, SPREAD, 6)[groups], {}, {"groups": groups}),
        "counts": (rng.poisson(100 * y), {"noise": "poisson"}, {}),
        "huber": (wild, {"loss": "huber"}, {}),
        "cauchy": (wild, {"loss": "cauchy"}, {}),
    }


def pace(given):
    X, tables = routes(np.random.default_rng(given.seed))
    paces = {}
    for name, (y, options, rows) in tables.items():
        searcher(given, max_evaluations=10, **options).fit(X, y, **rows)  # imports and kernels
        began = time.process_time()
        model = searcher(given, **options).fit(X, y, **rows)
        paces[name] = (time.process_time() - began) / model.result_.evaluations
        ratio = paces[name] / paces["plain"]
        print(f"{name}: {1e6 * paces[name]:.0f} µs an evaluation, {ratio:.2f} times the plain")


def many(given):
    rng, groups = np.random.default_rng(given.seed), np.repeat(np.arange(1000), 10)
    t = rng.uniform(0, 5, len(groups))
    height, rate = (rng.lognormal(mean, 0.3, 1000)[groups] for mean in (1.0, -0.5))
    y = height * np.exp(-rate * t) + 0.4 + 0.01 * rng.standard_normal(len(t))
    searcher(given, max_evaluations=10).fit(t[:30, None], y[:30], groups=groups[:30])
    began = time.perf_counter()
    model = SymbolicRegressor(random_state=given.seed).fit(t[:, None], y, groups=groups)
    seconds = time.perf_counter() - began
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.json"))
        megabytes = path.stat().st_size / 1e6
    print(f"{model.formula_} ({model.verdict_}) in {seconds:.1f} s; {megabytes:.2f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=("laws", "pace", "many"))
    parser.add_argument("--evaluations", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, help="take every so many laws")
    parser.add_argument("--noise", nargs="+", default=["clean", "noisy"])
    parser.add_argument("--routes", nargs="+", default=["plain", "groups"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # of predictions beyond the fitted range
    {"laws": laws, "pace": pace, "many": many}[arguments.measure](arguments)
