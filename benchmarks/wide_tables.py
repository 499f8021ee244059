"""How often a three-variable law is found among 200 columns, on a work budget."""

from __future__ import annotations

import argparse
import time

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.parser import parse
from eqseek.expression.text import to_text
from eqseek.kernels.evaluate import evaluate
from eqseek.run.driver import discover
from eqseek.run.job import Job
from eqseek.run.settings import Settings
from eqseek.trees.columns import UsableColumns

LAWS = {  # and the lowest value of the columns, whose highest is 3
    "2.5*a*b**2/c": 0.5,
    "a**3 + 2*b + 0.5*c": 0.5,
    "a*exp(-b/c)": 0.5,
    "a*sin(b*c)": 0.5,
    "a/((b - c)**2 + 1)": 0.5,
    "a*b*c": -3,
    "a*b + cos(2*c)": -3,
    "sqrt(a**2 + b**2 + c**2)": -3,
}
CLOSE = 0.03  # of the target's spread: how near the law a noisy pick must be on new rows


def attempt(law: str, rows: int, noise: float, options: argparse.Namespace) -> bool:
    rng = np.random.default_rng([options.seed, rows, len(law)])
    X, fresh = rng.uniform(LAWS[law], 3, (2, rows, options.columns))
    used = rng.choice(options.columns, 3, replace=False).tolist()
    truth = parse(law, ["a", "b", "c"]).with_columns(dict(enumerate(used)))
    y = evaluate(truth, X)
    data = Dataset.build(X, y + noise * y.std() * rng.normal(size=rows))
    if options.screen:
        is_found, text = set(UsableColumns(data).relevant(3)) == set(used), ""
    else:
        result = discover(Job(data, Settings(max_evaluations=options.work, seed=0, jobs=1)))
        pick = result.front[result.pick].formula
        miss = np.std(evaluate(pick, fresh) - evaluate(truth, fresh)) / y.std()
        is_close = miss < CLOSE and len(pick) <= len(truth) + 8
        is_found = pick.columns == sorted(used) and (
            is_close if noise else result.verdict == "exact"
        )
        text = to_text(pick, data.columns)[:70]
    if not is_found:
        print(f"  missed {law} of {used} on {rows} rows, noise {noise}: {text}", flush=True)
    return is_found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, default=200)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--work", type=int, default=20_000, help="evaluations for each table")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--screen", action="store_true", help="only ask if the three rank first")
    options = parser.parse_args()
    for rows in options.rows:
        for noise in (0, 0.05):
            began = time.process_time()
            found = sum(attempt(law, rows, noise, options) for law in LAWS)
            seconds = (time.process_time() - began) / len(LAWS)
            print(
                f"{rows} rows, noise {noise}: {found} of {len(LAWS)}, {seconds:.2f} s of CPU each"
            )


if __name__ == "__main__":
    main()
